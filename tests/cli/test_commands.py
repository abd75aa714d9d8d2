"""The commands, run as a user runs them."""

import ast
import re
import shutil
import sqlite3

import duckdb
import pytest

import treegen
from tests import trees
from tests.engines import EXAMPLES, address

FILES = ["weather.model.json", "weather.py", "weather.rules.json", "weather.sql"]


@pytest.fixture(autouse=True)
def weather(tmp_path):
    shutil.copy(EXAMPLES / "weather" / "weather.csv", tmp_path)
    treegen.save(trees.example("weather"), tmp_path / "m.json")


def listing(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def test_build_trains_writes_and_verifies(cli, tmp_path):
    done = cli("build", "weather.csv", "--out", "out")
    assert "play (the last column" in done.stderr
    assert "outlook = overcast → yes" in done.stdout
    assert done.stdout.count("5 of 5 leaves reached, 0 mismatches") == 3
    first = listing(tmp_path / "out")
    assert list(first) == ["treegen.toml", *FILES]
    cli("check", "out")
    assert (
        cli("compile", "out/weather.model.json", "--to", "sql").stdout.encode() == first[FILES[3]]
    )
    cli("build", "weather.csv", "--out", "out", LC_ALL="C", PYTHONHASHSEED="7")
    assert listing(tmp_path / "out") == first


def test_the_same_utf8_bytes_under_any_locale(cli, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1.25,bas\n1.75,élevé\n", "utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    runs = [
        cli("train", "t.csv", **each).stdout for each in (ascii_only, {"LC_ALL": "de_DE.UTF-8"})
    ]
    assert runs[0] == runs[1]
    assert '"le": 1.5' in runs[0]
    assert "élevé" in runs[0]


def test_build_writes_nothing_if_the_code_disagrees(cli, tmp_path):
    (tmp_path / "t").mkdir()
    (tmp_path / "t" / "python.py.jinja").write_text("def predict(row):\n    return 'yes'\n")
    done = cli("build", "weather.csv", "--out", "out", "--templates", "t", code=1)
    assert "the model says ['no'], the code ['yes']" in done.stdout
    assert not (tmp_path / "out").exists()


def test_no_command_replaces_an_input_or_a_strangers_file(cli, tmp_path):
    (tmp_path / "weather.sql").write_text("-- mine")
    before = listing(tmp_path)
    assert "--force" in cli("build", "weather.csv", code=2).stderr
    assert "--force" in cli("compile", "m.json", "-o", "weather.sql", code=2).stderr
    assert "input" in cli("train", "weather.csv", "-o", "./weather.csv", "--force", code=2).stderr
    assert "input" in cli("compile", "m.json", "-o", "m.json", "--force", code=2).stderr
    other = EXAMPLES / "fish" / "fish.model.json"
    assert "trained model" in cli("compile", other, "-o", "m.json", code=2).stderr
    assert listing(tmp_path) == before
    cli("train", "weather.csv", "-o", "m.json")
    cli("compile", "m.json", "-o", "weather.sql", "--force")
    assert "CASE" in (tmp_path / "weather.sql").read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build nope.csv", "nope.csv: no such file"),
        ("train weather.csv --target paly", "did you mean 'play'"),
        ("train weather.csv --max-depth 1200", "from 0 to 200"),
        ("train weather.csv --class-weight yes", "yes=5,no=1"),
        ("train empty.csv", "empty.csv"),
        ("compile nope.json", "nope.json: No such file"),
        ("compile cut.json", "cut short"),
        ("compile m.json --to pyton", "did you mean 'python'"),
        ("compile m.json --to sql --dialect postgress", "did you mean 'postgresql'"),
        ("compile m.json -o weather.csv/x.py", "weather.csv"),
        ("show weather.csv", "not a decision table"),
        ("verify m.json --engine sqllite", "did you mean 'sqlite'"),
        ("verify m.json --engine duckdb:///nope.duckdb", "no database file"),
        ("verify m.json --table t", "--engine URL"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_2(cli, tmp_path, command, message):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "cut.json").write_bytes((tmp_path / "m.json").read_bytes()[:300])
    done = cli(*command.split(), code=2)
    [line] = done.stderr.splitlines()
    assert message in line
    assert not done.stdout


def test_build_sees_a_clash_with_a_column_that_the_model_leaves_out(cli, tmp_path):
    (tmp_path / "t.csv").write_text("prediction,x,y\np,1,a\nq,9,b\n")
    assert "--output-name" in cli("build", "t.csv", "--ignore", "prediction", code=2).stderr
    cli("build", "t.csv", "--ignore", "prediction", "--output-name", "guess")


def test_build_says_when_a_column_must_be_converted_on_loading(cli, tmp_path):
    (tmp_path / "t.csv").write_text("x;y\n1.200;a\n950;a\n12.500;b\n15.000;b\n")
    assert "'x' must be loaded as text" in cli("build", "t.csv", "--decimal", ",").stderr


def test_the_library_takes_a_models_path(tmp_path):
    for path in (tmp_path / "m.json", str(tmp_path / "m.json")):
        assert treegen.classify(path, {"outlook": "overcast"}) == "yes"
    with pytest.raises(FileNotFoundError):
        treegen.classify("nope.model.json", {})


def test_show(cli):
    tree = ast.literal_eval(cli("show", "m.json", "--as", "dict").stdout)
    assert tree["outlook"]["rainy"] == {"windy": {False: "yes", True: "no"}}
    assert cli("show", "m.json", "--as", "rules").stdout.count("→") == 5


@pytest.mark.parametrize("command", ["train", "build"])
def test_help_begins_with_the_few_options_that_most_people_need(cli, command):
    text = cli(command, "--help", COLUMNS="120", NO_COLOR="1").stdout
    first = text[text.index(" Options ") : text.index("Ranking a rare event")]
    assert "--target" in first
    assert "--from" in first
    assert first.count(" --") <= 8


def test_version_help_and_completion(cli):
    assert cli("--version").stdout == f"treegen {treegen.__version__}\n"
    assert "--install-completion" in cli("--help", COLUMNS="120", NO_COLOR="1").stdout
    words = {"_TREEGEN_COMPLETE": "complete_bash", "COMP_WORDS": "treegen ve", "COMP_CWORD": "1"}
    assert cli(**words).stdout.split() == ["verify"]


def test_verify_tries_every_embedded_engine_and_the_users_rows(cli):
    lines = cli("verify", "m.json", "--data", "weather.csv").stdout.splitlines()
    assert {"python", "json", "sqlite", "duckdb"} < {line.split()[0] for line in lines}
    assert all("0 mismatches" in line or "skipped" in line for line in lines)


def test_verify_checks_a_real_table_and_leaves_the_database_as_it_was(cli, tmp_path):
    with duckdb.connect(tmp_path / "w.duckdb") as database:
        database.execute(f"CREATE TABLE w AS FROM '{tmp_path / 'weather.csv'}'")
        database.execute("INSERT INTO w SELECT 'Sunny', 'hot', 'high', true, true FROM range(3)")
        database.execute("CREATE TABLE coded AS SELECT * REPLACE (1 AS outlook) FROM w")
    before = listing(tmp_path)
    done = cli("verify", "m.json", "--engine", "duckdb:///w.duckdb", "--table", "w")
    assert "17 rows tried" in done.stdout
    assert "never saw, in 3 rows: 'Sunny' (3 rows)" in done.stdout
    done = cli("verify", "m.json", "--engine", "duckdb:///w.duckdb", "--table", "coded", code=1)
    assert "trim(INTEGER" in done.stdout
    assert listing(tmp_path) == before


def test_verify_never_touches_a_table_that_shares_its_probes_name(cli, tmp_path):
    database = sqlite3.connect(tmp_path / "w.db")
    database.execute("CREATE TABLE treegen_probes AS SELECT 1")
    cli("verify", "m.json", "--engine", "sqlite:///w.db")
    assert database.execute("SELECT * FROM treegen_probes").fetchall() == [(1,)]
    database.close()


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
def test_verify_on_a_server_never_prints_the_password(cli, engine):
    url = address(engine)
    assert "0 mismatches" in cli("verify", "m.json", "--engine", url).stdout
    wrong = url.replace("://", "://nobody", 1).replace("@", ":s3/cr?t@", 1)
    done = cli("verify", "m.json", "--engine", wrong, code=2)
    assert "s3" not in done.stdout + done.stderr


def test_a_missing_driver_names_its_extra(cli, tmp_path):
    (tmp_path / "duckdb.py").write_text("raise ImportError")
    assert '".[duckdb]"' in cli("verify", "m.json", "--engine", "duckdb", code=2).stderr


@pytest.mark.parametrize(
    ("table", "lost"),
    [
        ("x,y\n1,a\n2,a\n9,b\n", []),
        ("x,y\n" + "p,a\nq,a\nr,b\ns,b\n" * 100, []),
        ("x,y\ntrue,a\ntrue,a\nfalse,b\n", ["missing values"]),
        ("x,y\np,a\np,a\nq,b\n", ["unseen categories"]),
        ("x,y\n1,a\n2,a\n9,b\nNA,b\n", ["cells that need cleaning"]),
    ],
    ids=["numbers", "groups", "boolean", "textbook", "cleaned"],
)
def test_show_says_when_the_dict_answers_differently(cli, tmp_path, table, lost):
    (tmp_path / "t.csv").write_text(table)
    treegen.save(treegen.train(tmp_path / "t.csv"), tmp_path / "m.json")
    notices = cli("show", "m.json", "--as", "dict").stderr
    assert re.findall("differently.* for (.*?), (?:as )?in ", notices) == lost


def test_build_never_writes_a_constant_for_a_tree_that_ranks(cli, tmp_path):
    rows = [
        f"{x},{'yes' if n % every == 0 else 'no'}"
        for x, every in (("a", 50), ("b", 5))
        for n in range(500)
    ]
    (tmp_path / "rare.csv").write_text("\n".join(["x,y", *rows]))
    refused = cli("build", "rare.csv", "--out", "out", "--outputs", "label", code=2)
    assert "the same label" in refused.stderr
    assert not (tmp_path / "out").exists()
    cli("build", "rare.csv", "--out", "out")
    assert "probability_yes" in (tmp_path / "out" / "rare.sql").read_text()
    assert "def predict_proba" in (tmp_path / "out" / "rare.py").read_text()
    cli("check", "out")


def test_a_suggested_command_can_be_pasted(cli, tmp_path):
    rows = "".join(f"{n % 7},{'moved' if n % 2 else 'none'},{n % 2}\n" for n in range(1000))
    (tmp_path / "t.csv").write_text(f"x,why they left,y\n{rows}")
    assert "pass --ignore 'why they left'" in cli("build", "t.csv", "-o", "my rules").stderr
    edited = cli("edit", "my rules/t.model.json", "--cutoff", "0.3")
    assert "Run `treegen generate 'my rules'`" in edited.stderr
    assert "Run `treegen generate 'my rules'`" in cli("check", "my rules", code=1).stderr


@pytest.mark.parametrize(
    "given",
    ["--dialect sqlite", "--view v", "--keep windy", "--fold-case upper", "--output-name z"],
)
def test_any_sql_option_implies_sql(cli, given):
    implied = cli("compile", "m.json", *given.split()).stdout
    assert implied == cli("compile", "m.json", "--to", "sql", *given.split()).stdout


def test_training_rows_are_not_called_unseen(cli, tmp_path):
    plans = ["basic,stay"] * 500 + ["trial,leave"] * 500 + ["family,stay"] * 9
    rows = [f"user{at}@example.com,{plan}\n" for at, plan in enumerate(plans)]
    (tmp_path / "plans.csv").write_text("".join(["email,plan,y\n", *rows]))
    (tmp_path / "listed.sql").write_text(
        "CASE WHEN email IN ('user1@example.com', 'usr2@example.com') THEN 'leave' END"
    )
    built = cli("build", "plans.csv", "--overrides", "listed.sql", "-o", "out").stderr
    assert "names 'usr2@example.com', which no row has in 'email'\n" in built
    assert "has categories" not in built and "user2" not in built
    assert not cli("predict", "out/plans.model.json", "plans.csv").stderr
    (tmp_path / "later.csv").write_text("email,plan\nnew@example.com,family\n")
    assert cli("predict", "out/plans.model.json", "later.csv").stderr.strip() == (
        "column 'plan' has categories that were rare or absent in training, in 1 row: "
        "'family' (1 row)"
    )
