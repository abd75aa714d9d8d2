import ast
import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests import trees
from treegen.formats import loads
from treegen.model import Match
from treegen.model.describing.display import as_dict, as_tree

FISH = {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}}
WINDY = {"windy": {False: "yes", True: "no"}}


@pytest.mark.parametrize("tree", [FISH, WINDY])
@pytest.mark.parametrize(
    "save",
    [
        lambda tree: json.dumps(tree).encode(),
        lambda tree: repr(tree).encode(),
        lambda tree: f"\ufeff# mine\r\ntree = {tree!r}\r\n".encode(),
        *(lambda tree, protocol=protocol: pickle.dumps(tree, protocol) for protocol in range(6)),
    ],
)
def test_opens_a_dict_however_it_was_saved(tree, save):
    assert repr(loads(save(tree), "file").to_dict()) == repr(tree)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_opens_a_pickle_from_python_2(newline):
    lines = [
        b"(dp0",
        rb"S'\xe9\xb1\xbc'",
        b"p1",
        b"(dp2",
        b"I0",
        b"S'no'",
        b"p3",
        b"sI1",
        b"S'yes'",
    ]
    data = newline.join([*lines, b"p4", b"ss."])
    assert loads(data, "file").to_dict() == {"鱼": {0: "no", 1: "yes"}}
    binary = b"\x80\x02}q\x00U\x03\xe9\xb1\xbcq\x01}q\x02K\x00U\x02noq\x03ss."
    assert loads(binary, "file").to_dict() == {"鱼": {0: "no"}}


@pytest.mark.parametrize("protocol", range(6))
def test_nothing_in_a_pickle_runs(tmp_path, protocol):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    for content in ({"a": {"b": Trap()}}, Trap()):
        with pytest.raises(treegen.TreegenError, match=r"plain values|not a model"):
            loads(pickle.dumps(content, protocol), "file")
    assert not (tmp_path / "ran").exists()


def test_the_dict_of_a_mean_comes_back_as_one():
    tree = ast.literal_eval(as_dict(trees.prices()))
    again = treegen.from_dict(tree, objective="mean")
    assert again.predicts_mean and not treegen.from_dict(tree).predicts_mean
    rows = [{"area": area, "zone": "coast"} for area in (1, 50, 100)]
    assert repr([treegen.classify(again, row) for row in rows]) == "[0.0, 182.4, 415.0]"
    with pytest.raises(treegen.TreegenError, match=r"tree\['a'\]\['b'\]: 'c' should be a number"):
        treegen.from_dict({"a": {"b": "c"}}, objective="mean")


@settings(max_examples=200)
@given(trees.models(), st.data())
def test_the_dict_of_any_model_labels_rows_alike(model, data):
    tree = ast.literal_eval(as_dict(model))
    assert tree == model.to_dict()
    again = treegen.from_dict(tree)
    # The dict holds no cleaning, and its textbook keys no route for what training did not see.
    uncleaned = {"trim": "", "missing": (), "thousands": "", "decimal": ".", "spellings": ()}
    plain = [replace(feature, **uncleaned) for feature in model.features]
    model = replace(model, features=tuple(plain))
    for row in data.draw(trees.rows(model)):
        listed = all(
            row[node.split.feature] in node.split.branch_of
            for node in model.nodes
            if isinstance(node.split, Match)
        )
        label = treegen.classify(again, row)
        assert label == treegen.classify(model, row) or (label is None and not listed)


def test_the_dict_labels_every_training_row_alike(tmp_path):
    table = "c,n,t,y / 1,1,p,a / 2,,p,b / 2,5,,c / ,5,q,a / 2,5,p,d / x,9,p,a / 1,9,q,d"
    for algorithm in ("auto", "id3"):
        model = trees.trained(tmp_path, table, algorithm=algorithm)
        again, path = treegen.from_dict(model.to_dict()), tmp_path / "case.csv"
        assert treegen.predict(again, path) == treegen.predict(model, path)


def test_a_bare_dict_answers_its_default_where_it_has_no_branch():
    assert treegen.classify(FISH, {"no surfacing": "1", "flippers": np.int64(1)}) == "yes"
    assert treegen.classify(FISH, {"no surfacing": 7}) is None
    model = treegen.from_dict(FISH, default="maybe")
    assert treegen.classify(model, {"no surfacing": None}) == "maybe"
    assert model.to_dict() == FISH
    assert treegen.from_dict({"a": {"p": 1}}, default="0").classes == (0, 1)


def _holds_itself():
    tree = {"a": {}}
    tree["a"]["p"] = tree
    return tree


def _shares_subtrees():
    tree = "x"
    for level in range(60):
        tree = {f"c{level}": {"p": tree, "q": tree}}
    return tree


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ({"a": {"p": {"b": "x"}}}, r"at tree\['a'\]\['p'\]: a split should be"),
        ({"a": {"p": "x"}, "b": {"p": "x"}}, "a split should be"),
        ({"a": {"p": ["x"]}}, "a list should be text"),
        ({"a": {"p": "x", 1: "y"}}, "mix number and text"),
        ({"a": {1: "x", "1": "y"}}, "overlap"),
        ({"a": {("<=", 1): "x", (">", 2): "y"}}, "cover every number once"),
        ({"a": {("~", 1): "x"}}, "a tuple key"),
        ({"a": {("<=", float("inf")): "x"}}, "finite"),
        ({"a": {"p": True, "q": 1}}, "equal in Python"),
        ({"a": {"\ud800": "x"}}, "not valid Unicode"),
        (_holds_itself(), "too many levels"),
        (_shares_subtrees(), "too many leaves"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_dict_is_refused_with_its_cause(tree, message):
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.from_dict(tree)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"a": {"p": "x", "p": "y"}}', "'p' is given twice"),
        (b"{'a': {1: 'x', 1.0: 'y'}}", "is given twice"),
        (b"{'a': {'p': open('x')}}", "only plain values"),
        (b"a,b\n1,2\n", "not a model file"),
        (b"", "not a model file"),
        (b"\xff\xfe{\x00", "not UTF-8"),
        (b'{"a": {"p": ' * 1200 + b'"x"' + b"}}" * 1200, "limit is 200"),
        (b"\x80\x04}r\xff\xff\xff\x7f.", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_name(data, message):
    with pytest.raises(treegen.TreegenError, match=f"^my.json: .*{message}"):
        loads(data, "my.json")


def test_json_keys_that_were_floats_and_gaps():
    tree = {"x": {1.0: 0.5, 2.5: 1.5, None: 3.5}}
    model = loads(json.dumps(tree).encode(), "file", default="2.5")
    assert [treegen.classify(model, {"x": x}) for x in (1, 2.5, None, 9)] == [0.5, 1.5, 3.5, 2.5]


def test_the_dict_of_a_single_leaf_opens_again():
    assert loads(as_dict(treegen.from_dict("ok")).encode(), "file").to_dict() == "ok"


@pytest.mark.parametrize("default", [None, "no", "maybe"])
def test_leaves_are_counted_as_the_textbook_counts_them(default):
    fish = {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}}
    model = treegen.from_dict(fish, default)
    assert model.n_leaves == 3
    assert as_tree(model).startswith("label: 3 leaves, depth 2")
    assert treegen.from_dict({"x": {("<=", 1): "a", (">", 1): "b"}}, default).n_leaves == 2
    assert treegen.from_dict({"x": {"p": "a", None: "b"}}, default).n_leaves == 2


def test_text_is_trimmed_unless_a_key_has_padding():
    assert treegen.classify({"x": {"p": "a", "q": "b"}}, {"x": " p\t"}) == "a"
    assert treegen.classify({"x": {"p": "a", " p": "b"}}, {"x": " p"}) == "b"
