"""Through PgBouncer in transaction mode, where other clients get the sessions that we used."""

import os
from contextlib import ExitStack

import pytest

import treegen
from tests.engines import address
from treegen.errors import EngineError
from treegen.sql.drivers import connect

SESSION = """SELECT
    pg_backend_pid(),
    pg_my_temp_schema(),
    ARRAY(SELECT name FROM pg_prepared_statements),
    ARRAY(SELECT name || setting FROM pg_settings WHERE source = 'session' AND setting <> reset_val
        AND name NOT IN ('application_name', 'client_encoding') ORDER BY name)"""


def sessions(url):
    """The state of both sessions in the pool. Each open transaction holds one."""
    with ExitStack() as stack:
        clients = [stack.enter_context(connect(url)) for _ in range(2)]
        for client in clients:
            client.query("BEGIN")
        return sorted(client.query(SESSION) for client in clients)


@pytest.fixture
def pool():
    """The URL. Afterwards the same sessions must be there, unchanged."""
    url = address("pgbouncer")
    before = sessions(url)
    yield url
    assert sessions(url) == before


@pytest.fixture
def table():
    name = f"treegen_pooled_{os.getpid()}"
    with connect(address("postgresql")) as database:
        database.query(
            f"CREATE TABLE {name} AS SELECT i % 50 AS age, chr(97 + i % 3) AS plan, "
            "CASE WHEN i % 50 > 20 AND i % 3 > 0 THEN 'yes' ELSE 'no' END AS y "
            "FROM generate_series(1, 300) AS i"
        )
        yield name
        database.query(f"DROP TABLE {name}")


def test_no_command_leaves_anything_in_the_pool(pool, table, cli, tmp_path):
    cli("build", pool, "--table", table, "--target", "y", "--out", ".", "--name", "m")
    cli("verify", "m.model.json", "--engine", pool, "--table", table)
    cli("drift", "m.model.json", pool, "--table", table)
    model = treegen.train(pool, table=table, target="y", all_rows=True)
    assert treegen.evaluate(model, pool, table=table).accuracy == 1


def test_a_repeated_query_is_not_prepared(pool):
    with connect(pool) as database:
        assert [database.query("SELECT 1") for _ in range(9)] == [[(1,)]] * 9


def test_a_failed_query_leaves_nothing_and_the_next_one_runs(pool):
    with connect(pool) as database:
        with (
            pytest.raises(EngineError, match="division by zero"),
            database.temporary("t", {"x": "int"}, [[0]]),
        ):
            database.query("SELECT 1 / x FROM t")
        with database.temporary("t", {"x": "int"}, [[1]]):
            assert database.query("SELECT x, current_setting('jit') FROM t") == [(1, "off")]
    with pytest.raises(EngineError, match="division by zero"):
        treegen.train(pool, query="SELECT 1 / i AS x, i AS y FROM generate_series(0, 9) AS i")
