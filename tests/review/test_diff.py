"""The regions of a diff, against the interpreter on every kind of input."""

import itertools
import math
from dataclasses import replace

import pytest

from tests.review.trees import (
    BOOLEAN,
    CELLS,
    RAW_CELLS,
    READINGS,
    cut,
    random_model,
)
from treegen.errors import TreegenError
from treegen.formats.nested import from_dict
from treegen.model.describing.wording import region_in_words
from treegen.model.interpreter import classify, read_value
from treegen.review import diff as diff_module
from treegen.review.diff import diff

GRID = [dict(zip(CELLS, cells, strict=True)) for cells in itertools.product(*CELLS.values())]


def value(feature, cell):
    try:
        return read_value(feature, cell)
    except TreegenError:
        return TreegenError


def is_read_alike(result, row):
    features = result.reading_changes.items()
    return all(value(old, row[name]) == value(new, row[name]) for name, (old, new) in features)


def holds(result, change, row):
    features = {**result.old.tested, **result.new.tested}
    return all(read_value(features[name], row[name]) in each for name, each in change.when.items())


def assert_exact(result, rows):
    """A row lies in one region, of its own two labels, if they differ; otherwise in none."""
    for row in [*rows, *map(result.example, result.changes)]:
        labels = classify(result.old, row), classify(result.new, row)
        found = [(each.old, each.new) for each in result.changes if holds(result, each, row)]
        assert found == [labels] * (labels[0] != labels[1]), row
    assert all(holds(result, change, result.example(change)) for change in result.changes)


def listed(old, new):
    return [(each.old, each.new, region_in_words(each.when)) for each in diff(old, new).changes]


def reading(model, **cleaning):
    return replace(model, features=tuple(replace(each, **cleaning) for each in model.features))


@pytest.mark.parametrize("seed", range(60))
def test_a_label_changes_exactly_in_the_listed_regions(seed):
    assert_exact(diff(random_model(seed), random_model(-seed - 1)), GRID)


@pytest.mark.parametrize(("first", "second"), [*itertools.permutations(range(len(READINGS)), 2)])
def test_a_column_that_is_read_differently(first, second):
    features = READINGS[first], READINGS[second]
    cells = [
        cell for cell in RAW_CELLS if all(value(f, cell) is not TreegenError for f in features)
    ]
    rows = [{"x": cell, "flag": flag} for cell in cells for flag in (None, True)]
    for seed in range(2):
        # One pair shares a seed, and so may differ in nothing but its reading.
        old = random_model(1, (features[0], BOOLEAN), depth=3)
        new = random_model(1 + seed, (features[1], BOOLEAN), depth=3)
        result = diff(old, new, rows)
        assert list(result.reading_changes) == ["x"]
        assert not result.complete and not result.equivalent
        assert "Read differently: x was" in str(result)
        changed = [row for row in rows if classify(old, row) != classify(new, row)]
        assert result.impact.rows_changed == len(changed)
        if features[0].kind != features[1].kind:
            assert not result.changes
            continue
        alike = [row for row in rows if is_read_alike(result, row)]
        assert_exact(result, alike)
        assert result.impact.rows_read_differently == len(rows) - len(alike)
        for change in result.changes:
            assert change.rows == sum(holds(result, change, row) for row in alike)


def test_a_new_meaning_of_the_point_is_told_and_its_rows_counted():
    new = from_dict(cut("x", 1000, "low", "high"))
    old = reading(new, decimal=",", thousands=".")
    assert str(diff(old, new, [{"x": cell} for cell in ("1.500", "7", "2000")])).splitlines() == [
        "Model diff: 1 column is read differently; apart from that, no label changes",
        "Rows changed: 1 of 3 (33.3%)",
        "Rows read differently: 1 of 3 (33.3%); the label changes in 1 of them",
        "Rules: the same 2",
        (
            "Read differently: x was a number, with '.' between thousands, "
            "with the decimal mark ','; now a number"
        ),
        "A row with a cell that is read differently may change, and is in no region.",
    ]


def test_another_shape_is_equivalent():
    first = cut("x", 1, cut("y", 2, "a", "b"), cut("y", 2, "c", "b"))
    second = cut("y", 2, cut("x", 1, "a", cut("x", 0, "never", cut("z", 5, "c", "c"))), "b")
    assert diff(from_dict(first), from_dict(second)).equivalent


def test_a_moved_threshold_is_one_region():
    old = cut("x", 30, cut("y", 1, "a", cut("z", 2, "a", "a")), "b")
    new = cut(
        "y", 7, cut("x", 35, "a", "b"), cut("z", 3, cut("x", 35, "a", "b"), cut("x", 35, "a", "b"))
    )
    assert listed(from_dict(old), from_dict(new)) == [("b", "a", "30 < x <= 35")]


def test_regions_merge_across_branches():
    old = {"c": {"p": cut("x", 1, "a", "b"), "q": cut("x", 1, "a", "c"), "r": "d"}}
    new = {"c": {"p": cut("x", 1, "e", "b"), "q": cut("x", 1, "e", "c"), "r": "d"}}
    assert listed(from_dict(old), from_dict(new)) == [
        ("a", "e", "c in {p, q} and (x <= 1 or missing)")
    ]


def test_only_the_route_for_missing_values_changes():
    new = from_dict({"x": {("<=", 1): "a", (">", 1, "or missing"): "b"}})
    assert listed(from_dict(cut("x", 1, "a", "b")), new) == [("a", "b", "x is missing")]


def test_a_default_answers_for_unseen_and_missing_values():
    tree = {"c": {"p": "a", "q": "b"}}
    assert listed(from_dict(tree), from_dict(tree, "a")) == [
        (None, "a", "c not in {p, q} or missing")
    ]


def test_a_boolean_has_no_third_value():
    old = {"f": {("in", (True,)): "a", ("not in", (True,), "or missing"): "b"}}
    new = {"f": {("in", (False,), "or missing"): "b", ("not in", (False,)): "a"}}
    assert diff(from_dict(old), from_dict(new)).equivalent


def test_labels_differ_by_type_but_not_by_spelling():
    assert not diff(from_dict(1), from_dict(True)).equivalent
    assert not diff(from_dict(1), from_dict("1")).equivalent
    assert diff(from_dict(1), from_dict(1.0)).equivalent


def test_neighbouring_doubles():
    above = math.nextafter(0.3, 1)
    result = diff(from_dict(cut("x", 0.3, "a", "b")), from_dict(cut("x", above, "a", "b")))
    assert [result.example(change) for change in result.changes] == [{"x": above}]
    # Listing that one double leaves nothing between the two thresholds.
    patched = cut("x", 0.3, "a", {"x": {above: "a", ("not in", (above,)): "b"}})
    assert diff(from_dict(patched), from_dict(cut("x", above, "a", "b"))).equivalent


def test_the_deepest_trees():
    old, new = "a", "b"
    for level in reversed(range(200)):
        old, new = cut("x", level, level % 2, old), cut("x", level, level % 2, new)
    assert listed(from_dict(old), from_dict(new)) == [("a", "b", "x > 199")]


def test_a_split_of_many_categories():
    old = {f"c{i}": cut("x", i, "a", "b") for i in range(3000)}
    new = old | {"c7": "a"}
    assert listed(from_dict({"c": old}), from_dict({"c": new})) == [("b", "a", "c = c7 and x > 7")]


def assert_rows_counted(result, rows):
    changed = [row for row in rows if classify(result.old, row) != classify(result.new, row)]
    assert (result.impact.rows, result.impact.rows_changed) == (len(rows), len(changed))
    counts = [sum(holds(result, change, row) for row in changed) for change in result.changes]
    assert [change.rows for change in result.changes] == counts == sorted(counts, reverse=True)
    assert sum(counts) == len(changed)


@pytest.mark.parametrize("seed", range(15))
def test_rows_per_region(seed):
    rows = GRID + GRID[::3]
    assert_rows_counted(diff(random_model(seed), random_model(-seed - 1), rows), rows)


def test_a_search_that_is_cut_short_still_places_every_row(monkeypatch):
    old, new, rows = random_model(3), random_model(4), GRID[::9]
    monkeypatch.setattr(diff_module, "MOST_REGIONS", 2)
    result = diff(old, new, rows)
    assert not result.complete and not result.equivalent
    assert_rows_counted(result, rows)
    assert "the search stopped" in str(result)


def test_accuracy_is_of_the_labelled_rows():
    old, new = from_dict(cut("x", 1, "a", "b")), from_dict("a")
    rows = [{"x": x, "y": y} for x, y in [(0, "a"), (2, "b"), (3, "b"), (4, "a"), (5, None)]]
    assert diff(old, new, rows, target="y").impact.accuracy == (0.75, 0.5)
    assert diff(old, new, rows).impact.accuracy is None
    assert [change.rows for change in diff(old, new, rows).changes] == [4]


def test_a_bad_cell_names_the_side():
    with pytest.raises(TreegenError, match=r"for the new model: .*'x': 'tall' is not a number"):
        diff(from_dict("a"), from_dict(cut("x", 1, "a", "b")), [{"x": "tall"}])
