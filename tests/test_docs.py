"""The commands and snippets in the docs do what the docs say.

In a `console` block each `$` line is run, and the lines under it must appear in its output, in
order; `...` stands for any text. `python` blocks run one after another.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.engines import EXAMPLES, ROOT, program
from treegen import project

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *EXAMPLES.glob("**/README.md")])
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def run_console(block):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for session in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, *expected = session.replace("\\\n", "").splitlines()
        if ".svg" in command or "--to svg" in command:
            program("dot")
        done = subprocess.run(
            [program("bash"), "-o", "pipefail", "-c", command],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=os.environ | {"PATH": path},
            check=False,
        )
        assert done.returncode == 0 or expected, f"{command}\n{done.stdout}"
        assert "Traceback" not in done.stdout
        rest = done.stdout
        for piece in (piece.strip() for line in expected for piece in line.split("...")):
            assert piece in rest, f"{command}\n{done.stdout}"
            rest = rest[rest.index(piece) + len(piece) :]


@pages
def test_what_a_page_shows_runs(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    names = {}
    text = page.read_text("utf-8")
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        if language == "console":
            run_console(block)
        elif language == "python":
            exec(compile(block, page.name, "exec"), names)  # noqa: S102


@pages
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize(("language", "suffix"), [("py", ".py"), ("sql", ".sql")])
def test_the_readme_quotes_real_output(language, suffix):
    [quoted] = re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL
    )
    real = (EXAMPLES / "weather" / f"weather{suffix}").read_text("utf-8")
    assert " ".join(quoted.split()) in " ".join(real.split())


@pytest.mark.parametrize("name", ["fish", "weather", "lenses", "penguins"])
def test_an_example_is_what_build_makes_today(cli, tmp_path, name):
    cli("build", EXAMPLES / name / f"{name}.csv")
    for built in tmp_path.glob(f"{name}.*"):
        assert built.read_bytes() == (EXAMPLES / name / built.name).read_bytes()


@pytest.mark.parametrize(
    "config", sorted(EXAMPLES.glob("*/treegen.toml")), ids=lambda p: p.parent.name
)
def test_examples_pass_check(config):
    assert project.check(project.all_files(project.open_project(config))) == []
