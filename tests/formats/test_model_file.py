import contextlib
import copy
import csv
import difflib
import json
import pickle
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests import trees
from tests.model.ranking import ranking_model
from treegen.formats import loads
from treegen.formats.model_file import to_text
from treegen.model import Feature
from treegen.model.interpreter import find_leaf
from treegen.model.rules import rules

# Saved by the releases that defined the formats. Never rewrite them: later ones must open them.
VERSION_1 = Path(__file__).with_name("version-1.model.json")
VERSION_2 = Path(__file__).with_name("version-2.model.json")


def test_a_version_2_file_opens_whole():
    model = treegen.load(VERSION_2)
    assert json.loads(to_text(model)) == json.loads(VERSION_2.read_bytes()) | {"version": 3}
    assert (model.objective, model.positive, model.cutoff) == ("probability", "decline", 0.2)
    override, first_leaf, *_ = rules(model)
    assert (override.id, override.name) == ("r74096e20", "nobody under 18")
    assert (first_leaf.id, first_leaf.leaf.probabilities) == ("rf82b6f48", (0.98406, 0.01594))
    row = {"age": 17, "employment": "salaried", "debt_ratio": 10, "late_payments": 0}
    assert treegen.classify(model, row) == "decline"
    assert treegen.classify(model, row | {"age": 18}) == "approve"


def test_version_2_told_the_origin_of_a_rule_by_a_flag_and_by_its_name():
    model = treegen.load(VERSION_2.with_name("version-2-list.model.json"))
    assert [rule.origin for rule in model.ordered] == ["written", "unseen", "learned"]
    assert [rule.id for rule in rules(model)] == [
        "r74096e20",
        "rad0338a9",
        "rd6d7fe57",
        "re3b0c442",
    ]
    cells = [("UK", 12), ("MX", 30), ("UK", 30), ("US", 70), ("EU", 30)]
    labels = [treegen.classify(model, {"region": region, "age": age}) for region, age in cells]
    assert labels == ["deny", "review", "approve", "approve", "deny"]
    assert model.overall.rows == 1200
    assert loads(to_text(model).encode(), "file") == model


def test_a_version_1_file_opens_whole():
    model = treegen.load(VERSION_1)
    saved = json.loads(VERSION_1.read_bytes()) | {"version": 3}
    del saved["options"]["algorithm"], saved["options"]["prune"]
    written = json.loads(to_text(model))
    del written["counted"]
    assert written == saved
    assert (model.objective, model.positive, model.cutoff) == ("label", None, None)
    rows = [
        {"amount": "1.234,5", "region": "EU", "member": "TRUE", "visits": 1},
        {"amount": " NA", "region": "EU", "member": None, "visits": 1},
        {"amount": 5, "region": " 東京 ", "member": False, "visits": 1},
        {"amount": 5, "region": "Mars", "member": False, "visits": 0},
        {"amount": 2000, "region": "", "member": False, "visits": None},
    ]
    assert [treegen.classify(model, row) for row in rows] == ["yes", "no", "yes", "no", "no"]


@given(trees.models())
def test_any_model_survives_saving(model):
    assert loads(to_text(model).encode(), "file") == model


def test_the_deepest_model_saves_copies_and_pickles(tmp_path):
    model = trees.chain(200, "<=")
    treegen.save(model, tmp_path / "deep.json")
    assert treegen.load(tmp_path / "deep.json") == model
    assert copy.deepcopy(model) == pickle.loads(pickle.dumps(model)) == model
    with pytest.raises(treegen.TreegenError, match="limit is 200"):
        trees.chain(1200, "<=")


def test_a_changed_leaf_is_a_one_line_diff():
    old = trees.example("lenses")
    new = replace(old, nodes=(*old.nodes[:-1], replace(old.nodes[-1], label="soft")))
    changes = difflib.ndiff(to_text(old).splitlines(), to_text(new).splitlines())
    assert [line[0] for line in changes if line[0] in "+-"] == ["-", "+"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 999', "version 999.*upgrade treegen"),
        ('"treegen-model"', '"treegen-rules"', "not a model"),
        ('"target"', '"goal"', "'target' is missing"),
        ('"label": "yes"', '"label": "maybe"', "not a listed class"),
        ('"le": 1000', '"le": 999', "do not join up"),
        ('"le": 1000', '"le": NaN', "finite"),
        ('"unseen": true, ', "", "exactly one 'unseen'"),
        ('"counts": [', '"counts": [1, ', "counts do not match"),
        ('"split": "region"', '"split": "country"', "no listed feature"),
        ('"weight": "w"', '"weight": 1e999', "'weight' must be text"),
        ('"missing": ["-999"]', '"missing": ["\\ud800"]', "could not be saved again"),
        ('"trim": " "', '"trim": "\\u0000"', "cleaned wrongly"),
        ('"decimal": ","', '"decimal": "."', "wrong decimal mark"),
        ('"algorithm"', '"method"', "newer release.*option 'method'"),
        ('"trim"', '"fold"', "newer release.*key 'fold'"),
        ('"counts"', '"frozen": true, "counts"', "newer release.*key 'frozen'"),
        ('"thousands": "."', '"thousands": "]"', "cleaned wrongly"),
        ("\n}\n", "", "cut short"),
    ],
)
def test_a_damaged_file_is_refused(old, new, message):
    text = VERSION_1.read_text("utf-8")
    assert old in text
    with pytest.raises(treegen.TreegenError, match=f"^m.json: .*{message}"):
        loads(text.replace(old, new, 1).encode(), "m.json")


def _places(document):
    keys = document if isinstance(document, dict) else range(len(document))
    for key in keys:
        yield document, key
        if isinstance(document[key], dict | list):
            yield from _places(document[key])


ODD = [None, True, -1, 0, 1.5, 10**400, "", "x", "\ud800", [], [[]], [1], ["x"], {}, {"in": []}]


@settings(max_examples=500)
@given(st.data())
def test_any_edit_gives_a_clear_error_or_a_model_that_works(data):
    document = json.loads(
        data.draw(st.sampled_from([VERSION_1.read_bytes(), to_text(_version_2())]))
    )
    places = list(_places(document))
    parent, key = places[data.draw(st.integers(0, len(places) - 1))]
    if data.draw(st.booleans()):
        parent[key] = data.draw(st.sampled_from(ODD))
    else:
        del parent[key]
    with contextlib.suppress(treegen.TreegenError):
        model = loads(json.dumps(document).encode(), "file")
        assert loads(to_text(model).encode(), "file") == model
        assert all(result.ok for result in treegen.verify(model, ["python", "json", "sqlite"]))


@pytest.mark.parametrize("name", ["postgresql://me:SECRET@db/x", "host=db password=SECRET"])
def test_a_password_given_as_a_model_is_not_repeated(name):
    with pytest.raises(treegen.TreegenError, match="name a file") as error:
        treegen.load(name)
    assert "SECRET" not in str(error.value)


@pytest.mark.parametrize("name", ["weighted", "ignore-case"])
def test_a_version_1_file_scores_as_it_did_when_it_was_written(name):
    model = treegen.load(VERSION_1.with_name(f"version-1-{name}.model.json"))
    assert loads(to_text(model).encode(), "file") == model
    by_leaf = {rule.position: rule for rule in rules(model)}
    with VERSION_1.with_name(f"version-1-{name}.scored.csv").open() as scored:
        for row in csv.DictReader(scored):
            rule = by_leaf[find_leaf(model, row)]
            found = [rule.leaf.label, *map(repr, rule.leaf.probabilities), rule.id]
            assert found == list(row.values())[2:]


def _version_2():
    model = treegen.edit(ranking_model(), cutoff=0.1)
    sky = Feature("sky", "text", True, ("fog", "sun"), spellings=(("Sun", "sun"),), n_rare=3)
    return replace(model, features=(*model.features, sky))


def test_the_keys_of_version_2_survive_saving():
    text = to_text(_version_2())
    assert loads(text.encode(), "file") == _version_2()
    assert '"options": {"cutoff": 0.1},' in text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"probability"', '"cost"', "newer release.*objective 'cost'"),
        ('"type": "number"', '"type": "date"', "newer release.*type 'date'"),
        ('{"cutoff": 0.1}', '{"algorithm": "cart"}', "newer release.*algorithm 'cart'"),
        ('"positive": "yes"', '"positive": "maybe"', "not a listed class"),
        ('"positive": "yes",', "", "needs a positive class"),
        ('"cutoff": 0.1,', '"cutoff": 0.3,', "disagrees with the cutoff"),
        ("[0.8, 0.2]", "[0.8, 0.3]", "sum to 1"),
        ("[0.8, 0.2]", "[1.2, -0.2]", "sum to 1"),
        ("[0.8, 0.2]", "[1]", "does not match the classes"),
        ('"Sun": "sun"', '"Sun": "moon"', "not a listed category"),
        ('"Sun": "sun"', '"fog": "sun"', "'fog' cannot be a value"),
        ('"n_rare": 3', '"n_rare": "3"', "not a number of rows"),
    ],
)
def test_a_damaged_key_of_version_2_is_refused(old, new, message):
    text = to_text(_version_2())
    assert old in text
    with pytest.raises(treegen.TreegenError, match=message):
        loads(text.replace(old, new, 1).encode(), "m.json")
