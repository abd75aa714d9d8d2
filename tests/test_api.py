"""What every library function takes alike."""

import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import treegen
from tests.engines import EXAMPLES

FISH = {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}}


def test_the_old_model_may_be_a_path():
    folder = EXAMPLES / "fish"
    assert treegen.train(folder / "fish.csv", old=folder / "fish.model.json").to_dict() == FISH


def test_verify_takes_reading_options(tmp_path):
    (path := tmp_path / "cities.csv").write_text("city,y\nKöln,a\nOslo,b\n", "cp1252")
    model = treegen.train(path, encoding="cp1252")
    [result] = treegen.verify(model, "python", path, encoding="cp1252")
    assert result.ok


def test_classify_takes_names_and_values():
    assert treegen.classify(FISH, ["no surfacing", "flippers"], [1, 1]) == "yes"
    with pytest.raises(treegen.TreegenError, match="2 names and 1 value;"):
        treegen.classify(FISH, ["no surfacing", "flippers"], [1])


def test_a_token_in_a_stray_argument_is_not_printed(cli):
    done = cli("train", "a.csv", "duckdb:///none.db?token=SECRET", code=2)
    assert "SECRET" not in done.stderr


@pytest.mark.parametrize("function", [treegen.train, treegen.information_gain])
@pytest.mark.parametrize("second", [["a", "b"], pd.Series(["yes", "no"])])
def test_names_or_labels_in_the_targets_place_are_explained(function, second):
    with pytest.raises(treegen.TreegenError, match=r"columns=\[...\].*fit\(X, y\)$"):
        function(pd.DataFrame({"a": [0, 1], "b": [1, 1]}), second)


def test_what_is_given_in_a_models_place_is_explained():
    rows, labels = [[0], [1]], ["no", "yes"]
    for given, fix in [
        (DecisionTreeClassifier().fit(rows, labels), "pass treegen.from_sklearn"),
        (treegen.TreegenClassifier().fit(rows, labels), "pass its model_"),
        (pd.DataFrame(rows), "the model first"),
        (rows, "the model first"),
    ]:
        with pytest.raises(treegen.TreegenError, match=fix):
            treegen.predict(given, FISH)


def test_a_proof_about_a_misspelt_category_gets_a_notice(caplog):
    treegen.prove(EXAMPLES / "weather" / "weather.model.json", "outlook = 'Sunny'", never="no")
    assert "'Sunny' is not among the model's categories" in caplog.text


ROWS = [{"no surfacing": 1, "flippers": 1, "y": "yes"}]


@pytest.mark.parametrize(
    ("function", "arguments", "name", "value"),
    [
        ("train", [ROWS], "prune", "false"),
        ("train", [ROWS], "max_depth", "3"),
        ("train", [ROWS], "max_depth", True),
        ("train", [ROWS], "ignore", 5),
        ("train", [ROWS], "group", ["y"]),
        ("train", [ROWS], "header_line", "2"),
        ("compile", [FISH], "counts", "false"),
        ("edit", [FISH], "no_cutoff", "false"),
        ("predict", [FISH, ROWS], "sheet", 1),
    ],
)
def test_an_option_of_the_wrong_type_is_refused(function, arguments, name, value):
    with pytest.raises(treegen.TreegenError, match=f"the option '{name}' must be"):
        getattr(treegen, function)(*arguments, **{name: value})


def test_an_option_of_the_wrong_type_is_refused_in_a_model_file(tmp_path):
    treegen.save(treegen.train(ROWS, prune=False), path := tmp_path / "m.json")
    path.write_text(path.read_text().replace('"prune": false', '"prune": "false"'))
    with pytest.raises(treegen.TreegenError, match=r"m\.json: .*'prune' must be true or"):
        treegen.load(path)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [(name, [FISH]) for name in ("compile", "edit", "verify")]
    + [(name, [FISH, ROWS]) for name in ("evaluate", "drift", "predict")]
    + [("diff", [FISH, FISH]), ("prove", [FISH, "flippers = 1"])],
)
def test_an_unknown_keyword_is_refused(function, arguments):
    with pytest.raises((treegen.TreegenError, TypeError), match="'tolerence'"):
        getattr(treegen, function)(*arguments, tolerence=0.5)
