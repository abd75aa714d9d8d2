"""Seeded random models, and cells that sit on and beside everything those models test."""

import random
from dataclasses import replace

from treegen.model import Cut, Feature, Match, Model, Node, preorder

TEXT = Feature("colour", "text", True, ("1", "NA", "blue", "red", "true"))
NUMBER = Feature("size", "number", False, (0, 1, 2.5))
BOOLEAN = Feature("flag", "boolean", True, (False, True))
THRESHOLDS = (-1.0, 0.5, 1.0, 2.5, 1500.0)

CELLS = {
    "colour": [None, "1", "NA", "blue", "red", "true", "mauve"],
    "size": [None, float("-inf"), -1, 0, 0.5, 0.7, 1, 2, 2.5, 3, 1500, 1501, float("inf")],
    "flag": [None, False, True],
}

# The ways in which a model might read one column.
READINGS = [
    replace(TEXT, name="x"),
    replace(TEXT, name="x", trim=" "),
    replace(TEXT, name="x", trim="\t", categories=("1", "blue", "red "), missing=("NA",)),
    replace(NUMBER, name="x"),
    replace(NUMBER, name="x", missing=("NA", "-999")),
    replace(NUMBER, name="x", trim=" $", thousands=","),
    replace(BOOLEAN, name="x"),
    replace(BOOLEAN, name="x", trim=" ", missing=("?",)),
    replace(TEXT, name="x", trim=" ", spellings=(("TRUE", "true"), ("mauve", "red"))),
    replace(TEXT, name="x", categories=("blue", "mauve", "true"), spellings=(("red", "mauve"),)),
    replace(NUMBER, name="x", decimal=",", thousands="."),
    replace(NUMBER, name="x", booleans=True),
    replace(TEXT, name="x", categories=("", " blue", "red"), verbatim=True),
]
_WORDS = ["", "NA", "?", "blue", "red", "mauve", "true", "TRUE", "False", "nan", "0", "1", "1.0"]
_NUMBERS = ["01", "-3", "-999", "-999.0", "0.7", "2.5", "2,5", "7", "1,500", "1.500", "$2", "1e9"]
RAW_CELLS = [form.format(cell) for cell in _WORDS + _NUMBERS for form in ("{}", " {}", "{}\t")]


def random_model(seed, features=(TEXT, NUMBER, BOOLEAN), labels=("a", "b", None), depth=4):
    rng, nodes = random.Random(seed), []

    def grow(levels):
        if not levels or (levels < depth and rng.random() < 0.2):
            nodes.append(Node(rng.choice(labels)))
        else:
            split, branches = _random_split(rng, rng.choice(features))
            children = tuple(grow(levels - 1) for _ in range(branches))
            nodes.append(Node(split=split, children=children))
        return len(nodes) - 1

    root = grow(depth)
    classes = tuple(label for label in labels if label is not None)
    return Model("y", classes, tuple(features), preorder(nodes, root))


def _random_split(rng, feature):
    if feature.kind == "number" and rng.random() < 0.7:
        thresholds = tuple(sorted(rng.sample(THRESHOLDS, rng.randint(1, 2))))
        missing = rng.randint(0, len(thresholds) + 1)
        return Cut(feature.name, thresholds, missing), max(len(thresholds), missing) + 1
    values = rng.sample(feature.categories, rng.randint(2, len(feature.categories)))
    count = rng.randint(2, min(3, len(values)))
    groups = [tuple(sorted(values[start::count])) for start in range(count)]
    unseen, missing = rng.randint(0, count), rng.randint(0, count)
    groups += [()] * (count in (unseen, missing))
    return Match(feature.name, tuple(groups), unseen, missing), len(groups)


def cut(name, at, low, high):
    return {name: {("<=", at, "or missing"): low, (">", at): high}}
