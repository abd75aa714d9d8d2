"""A file scores as its clean copy does, or stops. It never gets a second answer."""

import datetime
from contextlib import suppress

import polars as pl
import pytest

import treegen
from treegen.data import Reading
from treegen.errors import TreegenError
from treegen.formats.nested import from_dict
from treegen.scoring import predict
from treegen.verification import checked_rows, verify

ANSWERS = ["yes", "no", "no", "yes"]


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("city,amount\nKöln,99.5\nKöln,1200\nParis,1\nKöln,\n", None),
        ("amount,more,city\n99.5,,Köln\n1200,,Köln\nunknown,,Paris\n,,Köln\n", None),
        ("city,amount\nKöln,99.5\nKöln,1200\nParis,1\nKöln,N/A\n", "N/A read as missing"),
        ("city;amount\nKöln;99,5\nKöln;1.200,0\nParis;1\nKöln;\n", "decimal comma"),
        ("city;amount\nKöln;99,5\nKöln;200,125\nParis;1\nKöln;\n", "decimal comma"),
        ('city,amount\nKöln,99.5\nKöln,"1,200"\nParis,1\nKöln,\n', "thousands separators"),
        ("CITY,amount\nKöln,99.5\nKöln,1200\nParis,1\nKöln,\n", "took column 'CITY' for 'city'"),
    ],
)
def test_cleaning_that_the_model_does_not_record(model, save, caplog, text, notice):
    assert predict(model, save(text)) == ANSWERS
    assert len(caplog.messages) == (notice is not None)
    assert all(notice in message and "generated code" in message for message in caplog.messages)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("city,amount\n Paris ,1\n", "' Paris ' has padding.* retrain with old="),
        ("city,amount\nKo\u0308ln,1\n", "accents stored another way"),
        ("city;amount\nKöln;1.200\nKöln;99,5\n", "'1.200' is not written as.* decimal="),
        ("city;amount;z\nKöln;1.200;0,5\nKöln;99;1\n", "'1.200' is not written as"),
        ('city,amount\nKöln,"1,200"\nKöln,"99,5"\n', "'1,200' is not a number as the model"),
    ],
)
def test_a_cell_that_generated_code_would_read_differently_is_an_error(model, save, text, problem):
    with pytest.raises(TreegenError, match=f"line 2: .*{problem}"):
        predict(model, save(text))


def test_a_trained_model_trims_text_in_every_interface(save):
    model = treegen.train(save("job,y\nemployed,ok\nemployed,ok\nunemployed,review\n"))
    path = save("job,y\n unemployed,review\nunemployed\xa0,review\n")
    assert treegen.predict(model, path) == ["review", "review"]
    assert treegen.classify(model, {"job": "\tunemployed"}) == "review"
    assert treegen.evaluate(model, path).accuracy == 1
    assert all(result.ok for result in treegen.verify(model, ["python", "sqlite"], path))


def test_recorded_notation_is_not_guessed_again(save):
    model = treegen.train(save("amount;y\n1.200,50;low\n900,25;low\n5.000,75;high\n"))
    assert predict(model, save("amount;id\n5.000;a\n")) == ["high"]
    assert treegen.classify(model, {"amount": "5.000"}) == "high"
    for cell in ("0.5", "900.75"):
        with pytest.raises(TreegenError, match=f"line 3: .*'{cell}' is not a number"):
            predict(model, save(f"amount;id\n5.000;a\n{cell};b\n"))
        with pytest.raises(TreegenError, match="is not a number"):
            treegen.classify(model, {"amount": cell})
    assert predict(model, save("amount,id\n900.75,a\n"), Reading(decimal=".")) == ["low"]


def test_verify_compares_with_what_predict_says(model, save):
    path = save("city;amount\nKöln;1.200\n")
    rows = checked_rows(model, path, Reading(decimal=","))
    [result] = verify(model, ["python"], rows)
    assert [(each.expected, each.got) for each in result.mismatches] == [(["no"], ["yes"])]


CELLS = ["5", "1.200", "1,200", "99,5", "99.5", "1.200,5", "1,200.5", "1 200", "NA", " 7 ", "0.500"]


@pytest.mark.parametrize("delimiter", ";\t")
@pytest.mark.parametrize("trained_on", ["1;2000", "0,5;2.000,5", "0,5;2000,5", "0.5;2,000.5"])
def test_other_rows_never_change_a_label(save, trained_on, delimiter):
    low, high = trained_on.split(";")
    model = treegen.train(save(f"x;y\n{low};low\n{high};high\n"))
    for cell in CELLS:
        labels = set()
        with suppress(TreegenError):
            labels.add(treegen.classify(model, {"x": cell}))
        for other in CELLS:
            with suppress(TreegenError):
                text = f"x;id\n{cell};a\n{other};b\n".replace(";", delimiter)
                labels.add(predict(model, save(text))[0])
        assert len(labels) <= 1, cell


def test_a_table_in_memory_is_not_cleaned(model):
    assert predict(model, [{"city": " Paris", "amount": 1}]) == ["yes"]


def test_a_blank_line_in_a_table_of_one_column_is_counted(save, caplog):
    model = from_dict({"city": {"Paris": "no", "New\nYork": "yes"}})
    assert predict(model, save('city\nParis\n\n"New\nYork"\n""\n')) == ["no", "yes", None]
    assert caplog.messages == ["skipped 1 empty row"]


def test_parquet(model, tmp_path):
    frame = pl.DataFrame({"city": ["Köln", "Köln", "Paris", None], "amount": [1, 200, 1, None]})
    frame.cast({"city": pl.Categorical}).write_parquet(tmp_path / "new")
    assert predict(model, tmp_path / "new") == ANSWERS


@pytest.mark.parametrize("cell", ["12 kg", "12%", "1,5"])
def test_a_cell_that_is_not_a_number(model, save, cell):
    path = save(f"city;amount\nKöln;1,200.5\n\nKöln;2.5\nKöln;{cell}\n")
    with pytest.raises(TreegenError, match=f"line 5: column 'amount': '{cell}' is not"):
        predict(model, path)


def test_a_doubtful_number_is_not_guessed(model, save):
    path = save("city;amount\nKöln;1,200\n")
    with pytest.raises(TreegenError, match=r"line 2: .* decimal="):
        predict(model, path)
    assert predict(model, path, Reading(decimal=",")) == ["yes"]
    assert predict(model, path, Reading(decimal=".")) == ["no"]


def test_unseen_categories_are_counted_across_batches(model, save, caplog, monkeypatch):
    monkeypatch.setattr("treegen.data.files.text.CHUNK", 500)
    predict(model, save("city,amount\n" + "paris,1\n" * 700 + "Oslo,1\nKöln,1\n"))
    assert caplog.messages == [
        (
            "column 'city' has categories that the model never saw, in 701 rows: "
            "'paris' (700 rows), 'Oslo' (1 row)"
        )
    ]


def test_a_share_beside_percentages_is_refused(save, caplog):
    model = treegen.train(save("r,y\n5%,low\n6%,low\n60%,high\n70%,high\n"), prune=False)
    assert predict(model, save("r\n60%\n0\n")) == ["high", "low"]
    for rows in (save("r\n60%\n0.7\n"), [{"r": "60%"}, {"r": 0.7}]):
        with pytest.raises(TreegenError, match=r"'0\.7' has no % sign and '60%' has"):
            predict(model, rows)
    assert predict(model, save("r\n0.7\n")) == ["low"]
    assert "so '0.7' is read as 0.7%" in caplog.text


def test_a_named_decimal_mark_applies_to_a_frame(model):
    rows = [{"city": "Köln", "amount": "100,5"}]
    with pytest.raises(TreegenError, match="decimal="):
        treegen.predict(model, rows)
    assert treegen.predict(model, rows, decimal=",") == ["no"]


@pytest.mark.parametrize("cell", [True, datetime.time(9, 30), b"raw"])
def test_objects_that_training_read_as_text(cell):
    rows = [{"c": "a", "y": "p"}, {"c": cell, "y": "q"}] * 20
    assert predict(treegen.train(rows), rows) == ["p", "q"] * 20
