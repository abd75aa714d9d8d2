"""Projects as a real `git merge` leaves them."""

import subprocess

import pytest

import treegen
from tests.engines import program
from tests.project.test_project import MODEL, files, output
from tests.review.trees import cut
from treegen import project
from treegen.emit import BACKENDS
from treegen.errors import TreegenError
from treegen.project.policy import saved_policy, violations
from treegen.system.files import check_writable

# Each back end but SVG, which is slow to draw.
EVERY_OUTPUT = "".join(
    output(f"{to}/Rules{backend.suffix}", to) for to, backend in BACKENDS.items() if to != "svg"
)


def git(folder, *arguments, code=0):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    command = [program("git"), *identity, "-c", "commit.gpgsign=false", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == code, done.stdout + done.stderr


def merge(folder, write, style="merge"):
    """Two branches each `write` their own number over that of the first commit."""
    git(folder, "init", "--initial-branch=ours")
    for number, next_step in ((30, ["-c", "theirs"]), (40, ["ours"]), (50, ["ours"])):
        write(number)
        git(folder, "add", ".")
        git(folder, "commit", "-m", str(number))
        git(folder, "switch", *next_step)
    git(folder, "-c", f"merge.conflictStyle={style}", "merge", "theirs", code=1)


def save(folder, threshold):
    treegen.save(treegen.from_dict(cut("age", threshold, "no", "yes")), folder / "m.model.json")


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_the_way_out_of_a_conflict_in_the_model_and_every_output(cli, tmp_path, style):
    def write(threshold):
        save(tmp_path, threshold)
        project.write_files(files(tmp_path, MODEL + EVERY_OUTPUT))

    merge(tmp_path, write, style)
    error = cli("generate", code=2).stderr
    assert "m.model.json has git conflict marks" in error
    git(tmp_path, *error.split("`")[1].split()[1:])
    assert "Rules.py: has git conflict marks, from line 1" in cli("check", code=1).stdout
    cli("generate")
    # The project is now as our branch had it.
    git(tmp_path, "diff", "--exit-code", "ours")


def test_a_model_in_conflict_is_not_replaced(tmp_path):
    merge(tmp_path, lambda threshold: save(tmp_path, threshold))
    with pytest.raises(TreegenError, match="is a trained model"):
        check_writable(tmp_path / "m.model.json")
    with pytest.raises(TreegenError, match="git checkout --ours"):
        saved_policy(tmp_path / "m.model.json", force=True)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("file", "text", "key"),
    [
        ("treegen.toml", "depth = NUMBER\n", ""),
        ("p.sql", "CASE\nWHEN age < NUMBER THEN 'no'\nEND\n", 'overrides = "p.sql"\n'),
        ("p.csv", "age,label\n< NUMBER,no\n", 'overrides = "p.csv"\n'),
        ("python.py.jinja", "# NUMBER\n", 'templates = "."\n'),
    ],
)
def test_an_input_in_conflict_is_named(tmp_path, file, text, key, end):
    save(tmp_path, 30)
    (tmp_path / "treegen.toml").write_text(MODEL + key + output("m.py"))
    path = tmp_path / file
    merge(
        tmp_path, lambda number: path.write_text(text.replace("NUMBER", str(number)), newline=end)
    )
    with pytest.raises(TreegenError, match=f"{file} has git conflict marks.*remove the marks"):
        opened = project.open_project(tmp_path)
        project.all_files(opened)
        violations(opened, opened.models[0], *project.load_models(opened), force=False)


@pytest.mark.parametrize(("file", "to"), [("m.py", "python"), ("m.csv", "table")])
def test_a_foreign_file_in_conflict_is_not_replaced(tmp_path, file, to):
    save(tmp_path, 30)
    merge(tmp_path, lambda number: (tmp_path / file).write_text(f"# {number}\n"))
    with pytest.raises(TreegenError, match="was not written by treegen"):
        project.write_files(files(tmp_path, MODEL + output(file, to)))
