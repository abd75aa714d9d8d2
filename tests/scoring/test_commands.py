import csv
import io
import json

import polars as pl
import pytest
from typer.testing import CliRunner

from treegen.cli import make_app
from treegen.errors import TreegenError
from treegen.formats import save as save_model
from treegen.model.rules import rules

NEW = 'id,city,amount\n007,Köln, 1.50\n"a,""b""\nc",Paris,\n'
SCORED = 'id,city,amount,prediction\n007,Köln, 1.50,yes\n"a,""b""\nc",Paris,,no\n'


@pytest.fixture
def run(model, tmp_path):
    """A command's standard output, with the model as its first argument."""
    save_model(model, tmp_path / "model.json")

    def run(command, *arguments, stdin=None):
        words = [command, *map(str, (tmp_path / "model.json", *arguments))]
        result = CliRunner().invoke(make_app(), words, stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


@pytest.mark.parametrize("chunk", [4, 1000])
def test_predict_keeps_cells_and_order(run, save, monkeypatch, chunk):
    monkeypatch.setattr("treegen.data.files.text.CHUNK", chunk)
    monkeypatch.setattr("treegen.data.files.leaves._ROWS_PER_LEAF", 0)
    assert run("predict", save(NEW)) == SCORED
    assert run("predict", "-", stdin=NEW) == SCORED


def test_an_index_column_is_kept(run, save):
    assert (
        run("predict", save(",city,amount\n0,Köln,1\n"))
        == ",city,amount,prediction\n0,Köln,1,yes\n"
    )


def test_typed_columns(run, tmp_path):
    frame = pl.DataFrame({"city": ["Köln"], "amount": [-1.5], "ok": [True], "tags": [["a"]]})
    frame.with_columns(day=pl.date(2024, 1, 2)).write_parquet(tmp_path / "new")
    assert run("predict", tmp_path / "new").endswith('Köln,-1.5,true,"[""a""]",2024-01-02,yes\n')


def test_outputs(run, save, model):
    text = run("predict", save("city,amount\nKöln,1\n"), "--outputs", "rule,probability,label")
    assert text == (
        "city,amount,prediction,probability_no,probability_yes,rule\n"
        f"Köln,1,yes,0.25,0.75,{rules(model)[0].id}\n"
    )


def test_a_name_that_is_taken(run, save):
    with pytest.raises(TreegenError, match=r"already has a column 'prediction'.*output.name"):
        run("predict", save(SCORED))
    assert run("predict", save(SCORED), "--output-name", "again").startswith(
        "id,city,amount,prediction,again\n"
    )


def test_formulas_stay_text(run, save, caplog):
    formulas = [
        "=1+1",
        "=A1",
        "@SUM(A1)",
        "+SUM(1)",
        "\t=x",
        " =x",
        "-1+\nLOG10 (2)",
        "-[a.xls]b!A1",
    ]
    formulas += ["=cmd|' /C calc'!A0", "-2+cmd|' /C calc'!A0", "+'file:///a.ods'#$b.A1"]
    harmless = ["+", "-", "--", "-5", "+1e3", "-1,234.5", "-$3", "-5%", "a=b", "==", "@home"]
    harmless += ["+ve", "-ve", "+44 20 7946 0001", "+44 (0)20 7946 0001", "-2+3", "- good!"]
    text = io.StringIO()
    rows = [(cell, "Paris", 1) for cell in formulas + harmless]
    csv.writer(text).writerows([("=note", "city", "amount"), *rows])

    def notes(*options):
        scored = run("predict", save(text.getvalue()), *options)
        return [row[0] for row in csv.reader(io.StringIO(scored))]

    assert notes() == ["'=note", *("'" + cell for cell in formulas), *harmless]
    assert "before 12 cells" in caplog.text
    assert notes("--verbatim") == ["=note", *formulas, *harmless]


@pytest.mark.parametrize("chunk", [4, 1000])
def test_parquet_is_never_altered(run, save, tmp_path, monkeypatch, chunk):
    monkeypatch.setattr("treegen.data.files.text.CHUNK", chunk)
    monkeypatch.setattr("treegen.data.files.leaves._ROWS_PER_LEAF", 0)
    data, output = save("^a$,city,amount\n=A1,Köln, 1.50\n007,Paris,2\n"), tmp_path / "out.parquet"
    for _ in range(2):
        run("predict", data, "-o", output, "--outputs", "label,probability")
        assert pl.read_parquet(output).rows() == [
            ("=A1", "Köln", " 1.50", "yes", 0.25, 0.75),
            ("007", "Paris", "2", "no", 1.0, 0.0),
        ]
    before = output.read_bytes()
    with pytest.raises(TreegenError, match="line 5"):
        run("predict", save(NEW + "3,Köln,lots\n"), "-o", output)
    assert output.read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 3


def test_parquet_keeps_types_and_spares_a_strangers_file(run, tmp_path):
    (tmp_path / "model.json").write_text("{'city': {'Oslo': 1, 'Paris': 0}}")
    frame = pl.DataFrame({"city": ["Oslo"], "tags": [["a"]]}).with_columns(day=pl.date(2024, 1, 2))
    data, output = tmp_path / "new", tmp_path / "out.parquet"
    frame.write_parquet(data)
    for content in (data.read_bytes(), b"precious"):
        output.write_bytes(content)
        with pytest.raises(TreegenError, match="--force"):
            run("predict", data, "-o", output)
    run("predict", data, "-o", output, "--force")
    assert pl.read_parquet(output).equals(frame.with_columns(prediction=1))


def test_only_its_own_output_is_replaced(run, save, tmp_path):
    data, output = save(NEW), tmp_path / "out.csv"
    for _ in range(2):
        run("predict", data, "-o", output)
        assert output.read_bytes() == SCORED.encode()
    with pytest.raises(TreegenError, match="is an input"):
        run("predict", data, "-o", data, "--force")
    output.write_text("precious\n")
    with pytest.raises(TreegenError, match="--force"):
        run("predict", data, "-o", output)


def test_a_failed_run_leaves_nothing(run, save, tmp_path, monkeypatch):
    monkeypatch.setattr("treegen.data.files.text.CHUNK", 4)
    monkeypatch.setattr("treegen.data.files.leaves._ROWS_PER_LEAF", 0)
    with pytest.raises(TreegenError, match="line 5"):
        run("predict", save(NEW + "3,Köln,lots\n"), "-o", tmp_path / "out.csv")
    with pytest.raises(TreegenError, match="has no rows"):
        run("predict", save("city,amount\n"), "-o", tmp_path / "out.csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.json", "new.csv"]


def test_reading_options(run, save):
    options = "--columns", "city, amount", "--delimiter", "tab", "--decimal", ","
    assert run("predict", save("Köln\t1,200\n"), *options).endswith('Köln,"1,200",yes\n')


def test_evaluate(run, save):
    data = save("city,amount,buys\nKöln,1,yes\nParis,1,yes\n")
    assert run("evaluate", data).startswith("Accuracy: 50.0% (1 of 2 rows)")
    report = json.loads(run("evaluate", data, "--format", "json"))
    assert (report["accuracy"], len(report["rules"])) == (0.5, 3)
    assert report["confusion"][0] == {"label": "yes", "prediction": "no", "rows": 1}


def test_a_nested_dict(run, save, tmp_path):
    (tmp_path / "model.json").write_text("{'city': {'Köln': 1, 'Paris': 0}}", encoding="utf-8")
    data = save("city,truth\nKöln,1\nOslo,0\n")
    assert run("predict", data) == "city,truth,prediction\nKöln,1,1\nOslo,0,\n"
    assert "(no answer)" in run("evaluate", data)
    assert run("evaluate", data, "--default", "0").startswith("Accuracy: 100.0%")
