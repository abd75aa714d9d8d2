"""PostgreSQL databases whose encoding lacks some of the characters that pad text."""

import os
from contextlib import contextmanager

import polars as pl
import pytest

import treegen
from tests.data.sql.test_safety import with_option
from tests.engines import address
from tests.verification.test_sql import scored
from treegen.errors import EngineError
from treegen.sql.drivers import connect

ROWS = pl.DataFrame({"x": ["a", " a\t", "b", "b ", None] * 20, "y": list("ppqqr") * 20})
# Cells that each encoding can hold. In UTF-8, à ends in the last byte of a no-break space, and in
# WIN866 that byte is a letter.
CELLS = {
    "UTF8": ["\xa0a\u3000", "\u3000\xa0", "aà", "、a"],
    "SQL_ASCII": ["\xa0a\u3000", "\u3000\xa0", "aà", "、a"],
    "LATIN1": ["\xa0a \xa0", "\xa0", "aà", "Â\xa0a"],
    "WIN1252": ["\xa0a \xa0", "\xa0", "a€", "ã€€a"],
    "WIN866": ["\xa0a \xa0", "\xa0", "a\u0430", "\u0430a"],
    "EUC_JP": ["\u3000a \u3000", "\u3000", "aあ", "、a"],
}


@contextmanager
def database_in(encoding):
    name = f"treegen_{os.getpid()}_{encoding.lower()}"
    with connect(address("postgresql")) as server:
        server.query(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'")
        try:
            yield with_option(address("postgresql"), f"dbname={name}")
        finally:
            server.query(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.parametrize("encoding", CELLS)
def test_padding_is_trimmed_as_in_memory(encoding):
    model = treegen.from_dict({"x": {"a": "is a", "b": "is b", None: "gap"}}, "other")
    cells = ["a", "\tb ", "", "2", *CELLS[encoding]]
    expected = ["is a", "is b", "gap", "other", "is a", "gap", "other", "other"]
    assert treegen.predict(model, [{"x": cell} for cell in cells]) == expected
    with database_in(encoding) as url, connect(url) as database:
        assert scored(database, model, "text", cells) == expected
        assert scored(database, model, "text", cells, expression=True) == expected


@pytest.mark.parametrize("encoding", ["WIN1252", "SQL_ASCII"])
def test_commands_on_plain_rows(encoding, cli, tmp_path):
    with database_in(encoding) as url, connect(url) as database:
        database.query("CREATE TABLE t (x text, y text)")
        database.handle.cursor().executemany("INSERT INTO t VALUES (%s, %s)", ROWS.rows())
        assert "skipped" not in cli("build", url, "--table", "t").stdout
        assert "0 mismatches" in cli("verify", "t.model.json", "--engine", url).stdout
        model = treegen.load(tmp_path / "t.model.json")
        assert model == treegen.train(ROWS)
        assert treegen.evaluate(model, url, table="t") == treegen.evaluate(model, ROWS)
        assert treegen.drift(model, url, table="t") == treegen.drift(model, ROWS)


def test_a_category_that_the_encoding_lacks_stops_the_query():
    model = treegen.from_dict({"x": {"東京": "yes"}}, "no")
    with (
        database_in("LATIN1") as url,
        connect(url) as database,
        pytest.raises(EngineError, match="no equivalent"),
    ):
        scored(database, model, "text", ["a"])
