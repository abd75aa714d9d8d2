"""Models for tests: from tiny tables, of set shapes, and at random."""

from dataclasses import replace

from hypothesis import strategies as st

import treegen
from tests.engines import EXAMPLES
from treegen.formats.sql.case import read_case, read_condition
from treegen.formats.sql.file import SqlFile
from treegen.model import (
    PADDING,
    Cut,
    Feature,
    Match,
    Model,
    Node,
    OrderedRule,
    preorder,
    rounded_estimate,
)
from treegen.model.assembling.binding import bound_to
from treegen.model.assembling.cutoffs import with_cutoff
from treegen.model.assembling.ordered import Entry, with_ordered
from treegen.model.assembling.overrides import with_overrides
from treegen.model.conditions import Condition
from treegen.model.expressions import ALWAYS, NEVER, Predicate, all_of, any_of, predicate

AWKWARD = [
    "a,b",
    "it's",
    '6" pipe',
    "C:\\new",
    "東京",
    "${x}",
    "{{ x }}",
    "*/",
    "--",
    '"""',
    "a\nb",
]
AWKWARD += [
    "a\rb",
    "%s",
    ":x",
    "?",
    "??/",
    "{% raw %}",
    "</script>",
    "\\",
    "\\'",
    "😀",
    "é",
    "e\u0301",
]
AWKWARD += ["a", "A", "a|", "ß", "ss", "# noqa", "None", "NULL", "\u2028", "\u202e", "$1", "`", "]"]
NAMES = ['size "cm"', "select", "class", "2nd try", "Sepal.Length", "row", "prediction", "a\nb"]
NAMES += [
    "float",
    "math",
    "it's",
    "a`b",
    "a\\b",
    "50%",
    "東京",
    "ﬁ",
    "fi",
    "__proto__",
    "user",
    "true",
    "x",
]
NUMBERS = [0.38120423768821243, 6.529e-05, 0.1, 0.3, 2.0**53, 1.4e308, -1e-300, 5e-324, 0.0, 1e22]
# The doubles just below 18 and 0, which print as `< 18` and `< 0`.
NUMBERS += [17.999999999999996, -5e-324]
PLAIN_MEANS = [415.0, -182.4, 0.0, 3.125e-05, 0.00012345678901234567, 9007199254740994.0, 1 / 3]
EXTREME_MEANS = [1e300, -1e-300, 1e22, 1.2345678901234567e-07, 5e-324, -1.7976931348623157e308]
MEANS = PLAIN_MEANS + EXTREME_MEANS


def from_sql(text, default=None, column=None):
    file = SqlFile(text)
    return read_case(file, file.case(column), default)


def example(name):
    return treegen.train(EXAMPLES / name / f"{name}.csv")


def parse_condition(text, features):
    return bound_to(read_condition(text)[0], {feature.name: feature for feature in features})


def trained(folder, text, **options):
    """A model from a CSV file written with ` / ` between its lines."""
    path = folder / "case.csv"
    path.write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
    return treegen.train(path, **options)


POLICY = """CASE
    WHEN windy AND (age < 18 OR outlook = 'foggy') THEN 'no'  -- it's not safe */
    WHEN windy THEN 'maybe'
    WHEN windy OR age BETWEEN 80 AND 90.5 THEN 'no'  -- seniors
    WHEN outlook = 'sunny' AND (outlook = 'rainy' OR age IS NULL) THEN 'yes'
END"""


def with_policy():
    """Overrides without counts, some of whose tests an earlier one decides, before a tree."""
    policy = from_sql(POLICY, None)
    return replace(with_overrides(example("weather"), policy), outdated_counts=False)


def chain(depth, deep_side):
    """Each level asks another column than its parent, so that no two splits fuse."""
    tree = "end"
    for level in range(depth):
        bound = level if deep_side == "<=" else -level
        keys = {"<=": ("<=", bound), ">": (">", bound)}
        deep = keys.pop(deep_side)
        tree = {f"x{level % 3}": {deep: tree, (*keys.popitem()[1], "or missing"): f"exit{level}"}}
    return treegen.from_dict(tree)


def balanced(depth, path=""):
    if not depth:
        return f"leaf{int(path, 2) % 7}"
    low, high = balanced(depth - 1, path + "0"), balanced(depth - 1, path + "1")
    return {f"x{depth}": {("<=", 0.5): low, (">", 0.5, "or missing"): high}}


@st.composite
def features(draw, name):
    kind = draw(st.sampled_from(["text", "text", "cut", "cut", "value", "boolean"]))
    cleaning = draw(st.sampled_from([{}, {}, {"missing": ("N/A", "-999")}, {"trim": " "}, None]))
    if kind == "text" and cleaning is not None and draw(st.booleans()):
        cleaning = cleaning | {"trim": PADDING}
    if cleaning is None:
        cleaning = {"trim": "\t \xa0"}
        if kind == "cut":
            cleaning |= {"thousands": ".", "decimal": ","}
    if kind == "cut" and not draw(st.integers(0, 4)):
        cleaning = cleaning | {"booleans": True}
    if kind == "text":
        words = st.sampled_from(AWKWARD + ["a ", " a"] * ("trim" not in cleaning))
        values = draw(st.lists(words, min_size=2, max_size=9, unique=True))
        others = st.sampled_from([word for word in AWKWARD if word not in values])
        spellings = sorted(
            draw(st.dictionaries(others, st.sampled_from(values), max_size=3)).items()
        )
        categories = tuple(sorted(values))
        return Feature(name, "text", True, categories, spellings=tuple(spellings), **cleaning)
    if kind == "boolean":
        return Feature(name, "boolean", True, (False, True), **cleaning)
    values = (-1, 0, 1, 2.5, 7) if kind == "value" else ()
    return Feature(name, "number", bool(values), values, **cleaning)


@st.composite
def splits(draw, feature):
    """A split and its number of branches."""
    if feature.categorical:
        count = draw(st.integers(2, 4))
        places = [draw(st.integers(0, count)) for _ in feature.categories]
        groups = [
            tuple(
                value for value, at in zip(feature.categories, places, strict=True) if at == branch
            )
            for branch in range(count)
        ]
        routes = draw(st.integers(0, count - 1)), draw(st.integers(0, count - 1))
        kept = [branch for branch in range(count) if groups[branch] or branch in routes]
        groups = tuple(groups[branch] for branch in kept)
        return Match(feature.name, groups, *map(kept.index, routes), draw(st.booleans())), len(kept)
    numbers = st.sampled_from(NUMBERS) | st.floats(-100, 100) | st.integers(-3, 3).map(float)
    thresholds = tuple(sorted(draw(st.sets(numbers.map(lambda x: x + 0.0), max_size=3))))
    missing = draw(st.integers(not thresholds, len(thresholds) + 1))
    return Cut(feature.name, thresholds, missing, draw(st.booleans())), max(
        len(thresholds), missing
    ) + 1


@st.composite
def models(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True))
    columns = tuple(draw(features(name)) for name in names)
    labels = st.lists(st.sampled_from(AWKWARD), min_size=2, max_size=3, unique=True)
    others = st.sampled_from([[0, 1, 7], [False, True], [-0.5, 2.25]])
    classes = tuple(sorted(draw(labels | others)))
    for_probabilities = draw(st.booleans())
    nodes = []

    def grow(depth):
        if depth and (depth == 3 or draw(st.integers(0, 3))):
            split, count = draw(splits(draw(st.sampled_from(columns))))
            children = tuple(grow(depth - 1) for _ in range(count))
            counts = tuple(map(sum, zip(*(nodes[at].counts for at in children), strict=True)))
            nodes.append(Node(None, counts, (), split, children))
        else:
            counts = tuple(draw(st.integers(1, 3)) for _ in classes)
            smoothed = [(count + 0.1) / (sum(counts) + 0.1 * len(counts)) for count in counts]
            estimate = rounded_estimate(smoothed) if for_probabilities else ()
            nodes.append(Node(draw(st.sampled_from(classes)), counts, estimate=estimate))
        return len(nodes) - 1

    root = grow(3)
    model = Model(draw(st.sampled_from(AWKWARD)), classes, columns, preorder(nodes, root))
    if not for_probabilities:
        return model
    model = replace(model, objective="probability", positive=draw(st.sampled_from(classes)))
    return with_cutoff(model, draw(st.sampled_from([None, 0.3, 0.5])))


@st.composite
def conditions(draw, feature):
    missing = draw(st.booleans())
    listed = feature.categories or (-1, 0, 1, 2.5)
    values = frozenset(draw(st.sets(st.sampled_from(listed), max_size=3)))
    form = draw(st.sampled_from(["only", "excluded", "range", "range"]))
    if form == "range" and feature.kind == "number":
        bounds = st.sampled_from(NUMBERS) | st.integers(-3, 3).map(float)
        ends = draw(st.dictionaries(st.sampled_from(["gt", "le"]), bounds, min_size=1))
        return Condition(**ends, missing=missing) & Condition(excluded=values)
    return (
        Condition(excluded=values, missing=missing)
        if form == "excluded"
        else Condition(values, missing=missing)
    )


@st.composite
def expressions(draw, columns, depth=2):
    if depth and draw(st.integers(0, 2)):
        parts = draw(st.lists(expressions(columns, depth - 1), min_size=2, max_size=3))
        return draw(st.sampled_from([all_of, any_of]))(parts)
    feature = draw(st.sampled_from(columns))
    return predicate(feature.name, draw(conditions(feature)))


@st.composite
def ordered_models(draw):
    """A random tree after rules with and without names, rows and answers."""
    model = draw(models())
    entries = []
    for _ in range(draw(st.integers(1, 5))):
        when = draw(expressions(model.features))
        if when in (ALWAYS, NEVER) and draw(st.integers(0, 3)) < 3:
            continue
        counts = tuple(draw(st.integers(1, 3)) for _ in model.classes)
        label = draw(st.sampled_from(model.classes))
        leaves = [Node(label, counts), Node(label)]
        if isinstance(label, str):
            leaves.append(Node())
        name = draw(st.none() | st.sampled_from([word for word in AWKWARD if word.strip()]))
        entries.append(Entry(when, draw(st.sampled_from(leaves)), name))
    return with_ordered(model, entries)


@st.composite
def any_models(draw, of_classes=None):
    """A random model of classes, or one time in four its like for the mean."""
    model = draw(models() | ordered_models() if of_classes is None else of_classes)
    if draw(st.integers(0, 3)) < 3:
        return model
    means = st.sampled_from([*MEANS, None]) | st.floats(allow_nan=False, allow_infinity=False)
    counted = draw(st.booleans())
    nodes = tuple(
        Node(
            label=None if node.split else draw(means),
            counts=(node.rows,) if counted and node.counts else (),
            split=node.split,
            children=node.children,
        )
        for node in model.nodes
    )
    return Model(model.target, (), model.features, nodes, objective="mean", ordered=model.ordered)


def rows(model):
    def cells(feature):
        if feature.kind == "number":
            return st.floats() | st.sampled_from([*NUMBERS, *map(float, feature.categories), None])
        if feature.kind == "boolean":
            return st.sampled_from([True, False, None])
        return st.sampled_from([*feature.categories, *AWKWARD, "", "a\0", None])

    row = st.fixed_dictionaries({name: cells(feature) for name, feature in model.tested.items()})
    return st.lists(row, min_size=5, max_size=10)


def staircase(means):
    """A model of the mean, without counts, whose leaves answer x = 0, 1, 2 and so on."""
    cut = Cut("x", tuple(at + 0.5 for at in range(len(means) - 1)), 0)
    nodes = (Node(split=cut, children=tuple(range(1, len(means) + 1))), *map(Node, means))
    return Model("y", (), (Feature("x", "number", False),), nodes, objective="mean")


def prices():
    """A model of the mean, with an override."""
    features = (
        Feature("area", "number", False, n_missing=0),
        Feature("zone", "text", True, ("centre", "coast", "suburb"), n_missing=0, n_rare=0),
    )
    nodes = (
        Node(counts=(400,), split=Cut("area", (85.5,), 0), children=(1, 2)),
        Node(182.4, (220,)),
        Node(
            counts=(180,),
            split=Match("zone", (("centre", "coast"), ("suburb",)), 1, 1),
            children=(3, 4),
        ),
        Node(415.0, (70,)),
        Node(296.7, (110,)),
        Node(0.0, (6,)),
    )
    no_house = OrderedRule("no house", Predicate("area", Condition(le=5.0, missing=False)), 5)
    return Model(
        "price", (), features, nodes, objective="mean", ordered=(no_house,), deviation=112.5
    )
