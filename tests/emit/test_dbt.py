"""The dbt model and its tests, run by dbt on DuckDB."""

import os
import subprocess

import duckdb
import pytest

import treegen
from tests import trees
from tests.engines import missing

PROJECT = "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n"
PROFILE = "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}\n"


def test_dbt_builds_the_model_and_its_tests_check_the_labels(cli, tmp_path):
    dbt = os.environ.get("TREEGEN_TEST_DBT") or missing("TREEGEN_TEST_DBT is not set")
    column = "{{ c }}{% x"
    treegen.save(
        treegen.from_dict({column: {w: w for w in trees.AWKWARD}}, "?"), tmp_path / "m.json"
    )
    options = "--dialect=duckdb", "--table=words", "--outputs=label,reason"
    cli("compile", "m.json", "--to=dbt", *options, "-omodels/scored.sql")
    treegen.save(trees.prices(), tmp_path / "p.json")
    cli("compile", "p.json", "--to=dbt", "--dialect=duckdb", "-omodels/priced.sql")
    (tmp_path / "models" / "p.sql").write_text("SELECT 90 AS area, 'coast' AS zone")
    (tmp_path / "dbt_project.yml").write_text(PROJECT)
    (tmp_path / "profiles.yml").write_text(PROFILE)
    (tmp_path / "models" / "words.sql").write_text("SELECT * FROM raw")
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.execute(f'CREATE TABLE raw AS SELECT unnest(?) AS "{column}"', [trees.AWKWARD])

    def run(*command):
        return subprocess.run(
            [dbt, *command], cwd=tmp_path, capture_output=True, text=True, check=False
        )

    built = run("build", "--warn-error")
    assert "PASS=7" in built.stdout, built.stdout
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        scored = database.sql("SELECT * EXCLUDE (reason) FROM scored").fetchall()
        assert sorted(scored) == sorted((word, word) for word in trees.AWKWARD)
        assert repr(database.sql("SELECT prediction FROM priced").fetchall()) == "[(415.0,)]"
        database.execute("CREATE OR REPLACE VIEW scored AS SELECT 'stranger' AS prediction")
    assert "FAIL 1" in run("test").stdout


@pytest.mark.parametrize("schema", ["--schema-file", "--no-schema-file"])
def test_a_model_may_not_select_from_itself(cli, tmp_path, schema):
    (tmp_path / "m.json").write_text('{"a": {"b": "c"}}')
    assert "itself" in cli("compile", "m.json", "--to=dbt", schema, "-om.sql", code=2).stderr
    assert not (tmp_path / "m.sql").exists()
    with pytest.raises(treegen.TreegenError, match="table="):
        treegen.compile({"a": {"b": "c"}}, "dbt", table="{{ x }}")


def test_the_schema_file_can_be_left_to_the_user(cli, tmp_path):
    (tmp_path / "m.json").write_text('{"a": {"b": "c"}}')
    config = '[[model]]\nfile = "m.json"\n[[model.output]]\nfile = "scored.sql"\nto = "dbt"\n'
    (tmp_path / "treegen.toml").write_text(config + "schema_file = false\n")
    (tmp_path / "scored.yml").write_text("# Ours")
    cli("compile", "m.json", "--to=dbt", "--no-schema-file", "-o", "scored.sql")
    assert cli("check").stderr == "1 file is up to date.\n"
    assert (tmp_path / "scored.yml").read_text() == "# Ours"
