import json

import pytest

import treegen
from treegen.errors import TreegenError
from treegen.formats import loads
from treegen.formats.model_file import to_text

ROWS = [{"x": x, "y": "yes" if x > 40 else "no"} for x in range(0, 100, 20)] * 10
TEXT = to_text(treegen.train(ROWS, cutoff=0.5, positive="yes"))


def edited(*pairs, text=TEXT):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return loads(text.encode(), "m.json")


def line_of(part):
    return TEXT[: TEXT.index(part)].count("\n") + 1


def test_an_edited_threshold_opens_without_counts(caplog):
    model = edited((": 50", ": 70"))
    assert treegen.classify(model, {"x": 60}) == "no"
    assert not any(node.counts for node in model.nodes)
    assert "m.json: an edit has changed" in caplog.text


def test_an_added_branch_opens_without_counts():
    branch = '{"gt": 90, "label": "no"},\n{"gt": 50, "le": 90,'
    document = json.loads(TEXT.replace('{"gt": 50,', branch))
    low, high, middle = document["tree"]["branches"]
    document["tree"]["branches"] = [low, middle, high]
    del document["counted"]
    model = edited(text=json.dumps(document))
    assert [treegen.classify(model, {"x": x}) for x in (0, 60, 95)] == ["no", "yes", "no"]
    assert not model.has_counts


def test_a_label_a_lock_and_a_formatter_leave_the_counts():
    model = edited(('"label": "no"', '"label": "yes", "locked": true'))
    assert model.has_counts
    assert treegen.classify(treegen.edit(model, cutoff=0.9), {"x": 0}) == "yes"
    formatted = json.dumps(json.loads(TEXT), indent=4, sort_keys=True)
    assert edited(text=formatted) == edited()


@pytest.mark.parametrize(
    ("old", "new", "at", "message"),
    [
        ('"le": 50', '"le": 70', '"split"', "node 0: the ranges of a split on 'x' do not join up"),
        ('"label": "no"', '"label": "nope"', '"label": "no"', "node 1 .* not a listed class"),
        ('"label": "no"', '"label": "yes"', '"label": "no"', 'node 1 .* add "locked": true'),
        ('"label": "yes"', '"label": "yes", "lock": true', '"label": "yes"', "node 2"),
    ],
)
def test_a_slip_is_placed_by_line_and_node(old, new, at, message):
    with pytest.raises(TreegenError, match=f"line {line_of(at)}, {message}") as caught:
        edited((old, new))
    assert "damaged" not in str(caught.value)


@pytest.mark.parametrize(
    ("key", "beside"),
    [
        ("categorical", '"name": "x"'),
        ("booleans", '"name": "x"'),
        ("any_type", '"name": "x"'),
        ("saw_missing", '"split": "x"'),
        ("missing", '"le": 50'),
    ],
)
def test_a_flag_in_quotes_is_refused(key, beside):
    text = TEXT.replace(', "missing": true', "")
    text = text.replace('"gt": 50', '"gt": 50, "missing": true')
    with pytest.raises(TreegenError, match=f"'{key}' should be true or false"):
        edited((beside, f'{beside}, "{key}": "true"'), text=text)
