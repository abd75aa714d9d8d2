"""The regions of a diff, against the interpreter on every kind of input."""

import itertools
import math
from dataclasses import replace

import pytest

from tests.review.trees import (
    BOOLEAN,
    CELLS,
    DECIMAL_COMMA,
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
from treegen.review.reading_change import Outcome

GRID = [dict(zip(CELLS, cells, strict=True)) for cells in itertools.product(*CELLS.values())]


def answer(model, row):
    try:
        return classify(model, row)
    except TreegenError:
        return Outcome.ERROR


def holds(result, change, row):
    features = {**result.old.tested, **result.new.tested}
    for name, spelling in change.written.items():
        if result.reading_changes[name].class_of(row[name]) not in spelling:
            return False
    return all(read_value(features[name], row[name]) in each for name, each in change.when.items())


def assert_exact(result, rows):
    """A row lies in one region, of its own two labels, if they differ; otherwise in none."""
    for row in [*rows, *map(result.example, result.changes)]:
        labels = answer(result.old, row), answer(result.new, row)
        if Outcome.ERROR in labels:
            labels = tuple(each if each is Outcome.ERROR else Outcome.ANY_LABEL for each in labels)
        found = [(each.old, each.new) for each in result.changes if holds(result, each, row)]
        assert found == [labels] * (labels[0] != labels[1]), row
    assert all(holds(result, change, result.example(change)) for change in result.changes)


def readable(cell, features):
    def reads(feature):
        try:
            return read_value(feature, cell) or True
        except TreegenError:
            return False

    return any(map(reads, features))


def listed(old, new):
    return [(each.old, each.new, region_in_words(each.when)) for each in diff(old, new).changes]


def reading(model, **cleaning):
    return replace(model, features=tuple(replace(each, **cleaning) for each in model.features))


@pytest.mark.parametrize("seed", range(60))
def test_a_label_changes_exactly_in_the_listed_regions(seed):
    assert_exact(diff(random_model(seed), random_model(-seed - 1)), GRID)


@pytest.mark.parametrize(("first", "second"), [*itertools.permutations(range(len(READINGS)), 2)])
def test_raw_cells_of_a_column_that_is_read_differently(first, second):
    features = READINGS[first], READINGS[second]
    cells = [cell for cell in RAW_CELLS if readable(cell, features)]
    rows = [{"x": cell, "flag": flag} for cell in cells for flag in (None, True)]
    for seed in range(4):
        # Half of the pairs share a seed, and so may differ in nothing but their reading.
        old = random_model(seed, (features[0], BOOLEAN), depth=3)
        new = random_model(seed + seed % 2, (features[1], BOOLEAN), depth=3)
        if "x" in old.tested and "x" in new.tested:
            assert_exact(diff(old, new), rows)


@pytest.mark.parametrize("other", READINGS)
def test_a_change_of_decimal_mark_is_never_equivalent(other):
    old, new = (random_model(1, (feature,)) for feature in (other, DECIMAL_COMMA))
    result = diff(old, new)
    assert not result.equivalent
    assert_exact(result, [])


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


def test_a_missing_token_that_takes_the_same_branch_changes_nothing():
    model = from_dict({"c": {("in", ("p",)): "a", ("not in", ("p",), "or missing"): "b"}})
    assert diff(model, reading(model, missing=("NA",))).equivalent
    assert not diff(model, reading(model, trim="")).equivalent


def test_text_that_only_the_old_model_could_read():
    old = from_dict({"x": {("in", ("1",)): "a", ("not in", ("1",), "or missing"): "b"}})
    result = diff(reading(old, categories=("1", "2")), from_dict(cut("x", 1, "a", "b")))
    assert_exact(result, [{"x": cell} for cell in RAW_CELLS])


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
    changed = [row for row in rows if answer(result.old, row) != answer(result.new, row)]
    assert (result.impact.rows, result.impact.rows_changed) == (len(rows), len(changed))
    counts = [sum(holds(result, change, row) for row in changed) for change in result.changes]
    assert [change.rows for change in result.changes] == counts == sorted(counts, reverse=True)
    assert sum(counts) == len(changed)


@pytest.mark.parametrize("seed", range(15))
def test_rows_per_region(seed):
    rows = GRID + GRID[::3]
    assert_rows_counted(diff(random_model(seed), random_model(-seed - 1), rows), rows)


@pytest.mark.parametrize(
    ("first", "second"), [(0, 1), (1, 2), (3, 4), (0, 4), (6, 3), (5, 10), (1, 8), (8, 9)]
)
def test_rows_per_region_of_a_column_that_is_read_differently(first, second):
    features = [[*READINGS, DECIMAL_COMMA][each] for each in (first, second)]
    cells = [cell for cell in RAW_CELLS if all(readable(cell, [each]) for each in features)]
    rows = [{"x": cell, "flag": flag} for cell in cells for flag in (None, True)]
    for seed in range(4):
        old, new = (random_model(seed + i, (each, BOOLEAN)) for i, each in enumerate(features))
        assert_rows_counted(diff(old, new, rows), rows)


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


def test_a_model_that_only_starts_to_trim_is_summed_up():
    new = from_dict({"c": {"p": "a", "q": {"d": {"r": "b", "s": "c"}}}}, default="c")
    result = diff(reading(new, trim=""), new)
    assert not result.equivalent
    assert str(result).splitlines() == [
        "Model diff: the label changes only for text with padding",
        "Rules: the same 5",
        "Now trimmed: c, d",
        "Not listed: changes for text with padding, e.g. c = 'p ': c -> a",
    ]
    cells = [None, " ", "p", "p ", "q", "\tq", "r", " r", "s", "s ", "t"]
    rows = [{"c": c, "d": d} for c in cells for d in cells]
    assert_exact(result, rows)


def test_padding_does_not_hide_or_divide_another_change():
    def tree(depth, last):
        if not depth:
            return last
        others = {value: tree(depth - 1, f"{last[:1]}{value}") for value in "qr"}
        return {f"c{depth}": {"p": tree(depth - 1, last), **others}}

    old, new = (from_dict(tree(6, last)) for last in ("xold", "xnew"))
    result = diff(reading(old, trim=""), new)
    assert not result.complete
    lines = str(result).splitlines()
    assert lines[0] == "Model diff: the label changes in 1 region"
    assert lines[-8:] == str(diff(old, new)).splitlines()[-8:]


def test_a_separator_is_found_in_negative_numbers_too():
    old = from_dict(cut("x", 5, "a", "b"))
    result = diff(old, reading(from_dict(cut("x", 5, "a", "b")), thousands=","))
    assert_exact(result, [{"x": cell} for cell in ("-1,000", "1,000", "1,5", "7")])


def test_a_number_that_also_reads_true_and_false():
    old = from_dict(cut("x", 0.5, "a", "b"))
    result = diff(old, reading(old, booleans=True))
    assert not result.equivalent
    assert_exact(result, [{"x": cell} for cell in ("True", "false", "1", "0.3")])
