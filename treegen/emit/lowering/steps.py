"""Lowering: a model -> the flat list of `if`, `elif`, `else` and `end` that a template prints.

The `else` branch is the one that takes unseen categories, or a threshold's missing values. A
missing value fails every plain test, so most splits need not mention it at all. Ordered rules
come first in the outermost chain, and the tree goes on from them at the same depth.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from treegen.code import Code, comment
from treegen.emit.lowering.simplify import Simplified, Subtree
from treegen.emit.lowering.terms import (
    IsIn,
    Junction,
    Missing,
    Term,
    Test,
    junction,
    term_for,
    tests_for,
)
from treegen.model import Cut, Feature, Match, Model, Node, Split
from treegen.model.describing.rates import percent_in_words
from treegen.model.describing.wording import count_in_words, value_in_words
from treegen.model.expressions import And, Expression, Predicate, predicates

# Parsers recurse on each `elif`.
_LONGEST_CHAIN = 40
_MOST_EXAMPLES = 3


class Leaf(NamedTuple):
    # What the output returns here: see `returns`.
    result: Any
    # Training rows, and those of them with the leaf's label; None where they are not shown.
    # No row is right or wrong about a mean.
    rows: int | None
    right: int | None
    # For a comment: the rule's name, then those figures, or the rate in a probability model.
    note: Code = Code()


class Step(NamedTuple):
    # "answer" is the whole of a tree that has no split.
    kind: Literal["if", "elif", "else", "end", "answer"]
    depth: int
    # Every test in the condition. Only an ordered rule, or a tree too deep to nest, has several.
    tests: tuple[Test, ...] = ()
    # The tests as the language must write them.
    condition: Term | None = None
    # None where the branch goes on to a deeper `if`.
    leaf: Leaf | None = None
    # Whether to write an `elif` as a plain `if`, which means the same since every branch returns.
    # A long chain needs it, and it lets an ordered rule be added without changing the next line.
    plain_if: bool = False
    # On an `else`: some known categories that come here, in words.
    examples: str = ""
    # Equal for branches with the same body.
    shape: int = -1
    # In place of a leaf, the function that goes on from here: see `split_steps`.
    call: int | None = None


def steps_of(
    model: Model,
    simplified: Simplified,
    *,
    missing: Callable[[Feature], Missing] = lambda _: Missing(),
    counts: bool = True,
    rates: bool = True,
    max_depth: int = 20,
) -> list[Step]:
    """Steps nested at most `max_depth` deep. The default fits any model with one test a step.

    `rates` is false where the code itself shows each leaf's probability.
    """
    counts = counts and model.has_counts
    held_as = {name: missing(feature) for name, feature in model.tested.items()}
    steps: list[Step] = []

    def leaf(tree: Subtree) -> Leaf | None:
        return None if tree.split else _leaf(model, tree, counts, rates)

    def chain(tree: Subtree, depth: int) -> None:
        branches, last = _branches(model, tree, max_depth - depth - 1, ())
        is_long = len(branches) > _LONGEST_CHAIN
        for index, (tests, child) in enumerate(branches):
            if tests:
                term = junction(
                    "and", (term_for(each, held_as[each.feature.name]) for each in tests)
                )
                follows_rules = bool(steps) and not (index or depth)
                kind: Literal["if", "elif"] = "elif" if index or follows_rules else "if"
                plain_if = is_long or follows_rules
                step = Step(kind, depth, tests, term, leaf(child), plain_if, "", child.shape)
            else:
                examples = _examples(last, child) if counts else ""
                step = Step("else", depth, (), None, leaf(child), is_long, examples, child.shape)
            steps.append(step)
            if child.split:
                chain(child, depth + 1)
        steps.append(Step("end", depth))

    ordered, tree = simplified
    if not ordered and not tree.split:
        return [Step("answer", 0, leaf=leaf(tree))]
    for when, end in ordered:
        tests = tuple(test for each in predicates(when) for test in _tests_of(model, each))
        term = _term(model, when, held_as)
        steps.append(
            Step("elif" if steps else "if", 0, tests, term, leaf(end), True, "", end.shape)
        )
    chain(tree, 0)
    return steps


def _leaf(model: Model, tree: Subtree, counts: bool, rates: bool) -> Leaf:
    name = comment(tree.name.strip()) if tree.name else Code()
    nodes = [model.nodes[position] for position in tree.leaves]
    if not counts or not nodes[0].counts:
        return Leaf(tree.result, None, None, name)
    rows = sum(node.rows for node in nodes)
    right = None if model.predicts_mean else sum(map(model.correct_rows, nodes))
    figures = count_in_words(rows, "row")
    if rates and model.objective == "probability" and all(node.probabilities for node in nodes):
        figures += f", {_rate(model, nodes)}"
    elif rates and right is not None:
        figures += f", {right:,} right"
    return Leaf(tree.result, rows, right, Code(f"{name}: {figures}" if name else figures))


def without_first(steps: list[Step], count: int) -> list[Step]:
    """What follows the first `count` ordered rules, as a chain of its own."""
    first, *rest = steps[count:]
    if first.kind == "else" and first.leaf:
        return [Step("answer", 0, leaf=first.leaf)]
    return [first._replace(kind="if") if first.condition else first, *rest]


def with_spellings_listed(step: Step) -> Step:
    """The step with each category followed by its other spellings."""
    if step.condition is None or not any(test.feature.spellings for test in step.tests):
        return step

    def listed(feature: Feature, values: tuple[Any, ...]) -> tuple[Any, ...]:
        spellings = {value: [value] for value in values}
        for spelling, category in feature.spellings:
            if category in spellings:
                spellings[category].append(spelling)
        return tuple(each for group in spellings.values() for each in group)

    def widened(term: Term) -> Term:
        if isinstance(term, Junction):
            return term._replace(terms=tuple(map(widened, term.terms)))
        if isinstance(term, IsIn):
            return term._replace(values=listed(term.feature, term.values))
        return term

    tests = tuple(test._replace(values=listed(test.feature, test.values)) for test in step.tests)
    return step._replace(tests=tests, condition=widened(step.condition))


def features_in(features: Iterable[Feature], steps: Iterable[Step]) -> list[Feature]:
    """Those of the features that the steps test, in the order given."""
    names = {test.feature.name for step in steps for test in step.tests}
    return [feature for feature in features if feature.name in names]


def _tests_of(model: Model, predicate: Predicate) -> list[Test]:
    return list(tests_for(model.tested[predicate.feature], predicate.condition))


def _term(model: Model, when: Expression, held_as: Mapping[str, Missing]) -> Term:
    if not isinstance(when, Predicate):
        parts = (_term(model, part, held_as) for part in when.parts)
        return junction("and" if isinstance(when, And) else "or", parts)
    tests, missing = _tests_of(model, when), held_as[when.feature]
    if len(tests) == 1 or not when.condition.missing:
        return junction("and", (term_for(test, missing) for test in tests))
    # A range asks about a missing value once, and not at each of its ends.
    present = junction("and", (term_for(test._replace(missing=False), missing) for test in tests))
    return junction("or", [present, term_for(Test(tests[0].feature, "in", (), True), missing)])


def _branches(
    model: Model, tree: Subtree, spare: int, given: tuple[Test, ...]
) -> tuple[list[tuple[tuple[Test, ...], Subtree]], Subtree]:
    """One chain's branches, with `spare` levels of nesting below it, and its last split."""
    branches: list[tuple[tuple[Test, ...], Subtree]] = []
    last = tree
    while split := tree.split:
        children = tree.children
        rest = min(split.missing, len(split.thresholds)) if isinstance(split, Cut) else split.unseen
        if any(child.nesting > spare for child in children[:rest] + children[rest + 1 :]):
            # The `else` branch costs no nesting, so it goes to the one that needs the most.
            rest = max(range(len(children)), key=lambda branch: children[branch].nesting)
        for branch, test in _tests(model.tested[split.feature], split, rest):
            if spare or not children[branch].split:
                branches.append(((*given, test), children[branch]))
            else:
                branches += _branches(model, children[branch], 0, (*given, test))[0]
        last, tree = tree, children[rest]
    return [*branches, (given, tree)], last


def _tests(feature: Feature, split: Split, rest: int) -> Iterator[tuple[int, Test]]:
    """Tests that, tried in order, pick out each branch but `rest`."""
    if isinstance(split, Match):
        for branch, group in enumerate(split.groups):
            if branch == rest:
                continue
            if branch == split.unseen:
                yield branch, Test(feature, "not in", split.groups[rest], branch == split.missing)
            else:
                yield branch, Test(feature, "in", group, branch == split.missing)
        return
    top = len(split.thresholds)
    if split.missing > top and split.missing != rest:
        yield split.missing, Test(feature, "in", (), True)
    for branch in range(min(rest, top)):
        yield branch, Test(feature, "<=", (split.thresholds[branch],), branch == split.missing)
    for branch in range(top, rest, -1):
        yield branch, Test(feature, ">", (split.thresholds[branch - 1],), branch == split.missing)
    if rest > top:
        yield top, Test(feature, "not in", (), False)


def _rate(model: Model, leaves: Sequence[Node]) -> str:
    """The probability of the positive class, or else of the leaves' label, as in `11.2% yes`."""
    label = leaves[0].label if model.positive is None else model.positive
    if label is None:
        return "no answer"
    index = model.classes.index(label)
    total = sum(leaf.weight for leaf in leaves)
    rate = leaves[0].probabilities[index]
    if total:
        rate = sum(leaf.weight * leaf.probabilities[index] for leaf in leaves) / total
    return f"{percent_in_words(rate)} {comment(value_in_words(label))}"


def _examples(parent: Subtree, child: Subtree) -> str:
    if not isinstance(parent.split, Match) or child is not parent.children[-1]:
        return ""
    known = parent.split.groups[-1]
    words = ", ".join(map(value_in_words, known[:_MOST_EXAMPLES]))
    # Only words that any comment can hold unchanged.
    return words if known and isinstance(known[0], str) and comment(words) == words else ""
