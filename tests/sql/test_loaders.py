"""A raw file, loaded by each engine's own loader into its natural types, beside `predict`.

Each column gives the right labels or stops the query. Those in WORKS must give the labels.
"""

import re
import subprocess
from contextlib import contextmanager

import pytest

import treegen
from tests.engines import address, program
from treegen.errors import EngineError
from treegen.sql.drivers import connect

UUIDS = ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "b1ffcd00-0d1c-4ef8-bb6d-6bb9bd380a22"]
# Two cells, then the type that a person would give them on PostgreSQL, MySQL and SQLite.
COLUMNS = {
    "words": (["red", "blue"], "varchar(9)", "ENUM('red', 'blue')", "TEXT"),
    "amounts": (["1.5", "20"], "numeric", "DECIMAL(9, 2)", "REAL"),
    "counts": (["1", "20"], "int", "INT", "INTEGER"),
    "flags": (["true", "false"], "boolean", "CHAR(5)", "BOOLEAN"),
    "days": (["2024-01-31", "2024-02-01"], "date", "DATE", "DATE"),
    "uuids": (UUIDS, "uuid", "CHAR(36)", "TEXT"),
    "letters": (["Y", "N"], "boolean", "CHAR(1)", "BOOLEAN"),
    "switches": (["on", "off"], "boolean", "CHAR(3)", "BOOLEAN"),
    "answers": (["Yes", "No"], "boolean", "CHAR(3)", "BOOLEAN"),
    "capitals": ([each.upper() for each in UUIDS], "uuid", "CHAR(36)", "TEXT"),
    "hosts": (["10.0.0.1", "10.0.0.2"], "inet", "CHAR(15)", "TEXT"),
    "sizes": (["1D", "2D"], "interval", "CHAR(2)", "NUMERIC"),
    "codes": (["007", "010"], "int", "INT", "INTEGER"),
    "hours": (["09:00", "17:30"], "time", "TIME", "TIME"),
    "slashes": (["2024/01/31", "2024/02/01"], "date", "DATE", "DATE"),
    "doses": (["0.1", "0.2"], "real", "FLOAT", "REAL"),
    "readings": (["-99.9", "3", "-200"], "real", "FLOAT", "REAL"),
}
WORKS = ["words", "amounts", "counts", "flags", "days", "uuids"]
OPTIONS = {"doses": {"categorical": ["doses"]}, "readings": {"missing": ["-99.9"]}}
TYPE_AT = {"postgresql": 1, "mysql": 2, "mysql8": 2, "sqlite": 3}


@pytest.fixture(scope="module")
def raw_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("loaders") / "raw.csv"
    rows = [[str(n), *(cells[n % len(cells)] for cells, *_ in COLUMNS.values())] for n in range(6)]
    path.write_text("".join(",".join(row) + "\n" for row in [["n", *COLUMNS], *rows]))
    return path


@contextmanager
def load(engine, path):
    """A connection on which the file is the table `loaded`."""
    types = (f"{name} {column[TYPE_AT.get(engine, 1)]}" for name, column in COLUMNS.items())
    table = f"TABLE loaded (n int, {', '.join(types)})"
    url = address(engine)
    if engine == "sqlite":
        file = path.with_suffix(".db")
        commands = [f"CREATE {table}", f".import --csv --skip 1 '{path}' loaded"]
        subprocess.run([program("sqlite3"), file, *commands], check=True)
        url = f"sqlite:///{file}"
    elif engine.startswith("mysql"):
        url += "&local_infile=true"
    with connect(url) as database:
        if engine == "postgresql":
            database.query(f"CREATE TEMPORARY {table}")
            with database.handle.cursor().copy("COPY loaded FROM STDIN CSV HEADER") as copy:
                copy.write(path.read_bytes())
        elif engine.startswith("mysql"):
            database.query(f"CREATE TEMPORARY {table}")
            options = "FIELDS TERMINATED BY ',' IGNORE 1 LINES"
            database.query(f"LOAD DATA LOCAL INFILE '{path}' INTO TABLE loaded {options}")
        elif engine == "duckdb":
            database.query(f"CREATE TABLE loaded AS FROM read_csv('{path}')")
        elif engine == "clickhouse":
            source = f"file('{path}', CSVWithNames)"
            database.query(f"CREATE TEMPORARY TABLE loaded AS SELECT * FROM {source}")
        elif engine == "spark":
            frame = database.handle.read.csv(str(path), header=True, inferSchema=True)
            frame.createOrReplaceTempView("loaded")
        yield database


@pytest.fixture(scope="module", params=[*TYPE_AT, "duckdb", "clickhouse", "spark"])
def loaded(request, raw_file):
    with load(request.param, raw_file) as database:
        yield database


@pytest.mark.parametrize("name", COLUMNS)
def test_the_right_labels_or_an_error(loaded, raw_file, tmp_path, name):
    cells = COLUMNS[name][0]
    rows = [f"{cell},label{at}\n" for at, cell in enumerate(cells)] * 9
    (tmp_path / "train.csv").write_text(f"{name},y\n" + "".join(rows))
    options = OPTIONS.get(name, {} if name in WORKS[:4] else {"categorical": [name]})
    model = treegen.train(tmp_path / "train.csv", **options)
    expected = list(treegen.predict(model, raw_file))
    assert len(set(expected)) == len(cells)
    sql = treegen.compile(model, "sql", dialect=loaded.dialect.name, table="loaded", keep=["n"])
    try:
        found = sorted(loaded.query(sql))
    except EngineError as error:
        assert name not in WORKS
        assert re.search(f"(?i){name} is not|trim|collate", str(error))
    else:
        assert [label for _, label in found] == expected
