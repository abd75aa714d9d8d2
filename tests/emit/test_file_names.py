"""Names under which a language's tools would pass over a generated file."""

import os
import subprocess
from pathlib import Path

from tests.engines import EXAMPLES, program
from treegen.emit import check_file_name
from treegen.errors import TreegenError


def is_accepted(name, to="go"):
    try:
        check_file_name(to, Path(name))
    except TreegenError:
        return False
    return True


def test_a_name_is_accepted_where_go_builds_it_on_every_platform(tmp_path):
    def go(*arguments, **variables):
        command, variables = [program("go"), *arguments], os.environ | variables
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).split()

    platforms = {part for pair in go("tool", "dist", "list") for part in pair.split("/")}
    stems = "_a .a a_test test linux a_unix b_Linux a_linux_b a_linux.b a.b_linux a.b_test".split()  # noqa: SIM905
    stems += ["a_test.b", "a_ios_test.b", "a_b_test", "linux_arm", "a-linux", "a_"]
    names = {f"{stem}.go" for stem in (*stems, *(f"a_{each}" for each in platforms))}
    (tmp_path / "go.mod").write_text("module rules\n")
    for name in names:
        (tmp_path / name).write_text("package rules\n")
    listing = ("list", "-f", '{{join .GoFiles " "}}')
    built = set(go(*listing, GOOS="linux", GOARCH="amd64"))
    built &= set(go(*listing, GOOS="windows", GOARCH="arm64"))
    assert set(filter(is_accepted, names)) == built


def test_typescript_makes_no_code_of_a_declaration_file():
    assert not is_accepted("rules.d.ts", "typescript")
    assert is_accepted("d.ts", "typescript")


def test_every_command_gives_the_reason(cli, tmp_path):
    (tmp_path / "m.model.json").write_text('{"a": {"b": "c"}}')
    (tmp_path / "treegen.toml").write_text(
        '[[model]]\nfile = "m.model.json"\n[[model.output]]\nfile = "ab_test.go"\nto = "go"\n'
    )
    for command in (
        ["compile", "m.model.json", "-o", "ab_test.go"],
        ["generate"],
        ["build", EXAMPLES / "weather/weather.csv", "--name", "m"],
    ):
        [error] = cli(*command, code=2).stderr.splitlines()
        assert "only for tests" in error and "try ab_test_rules.go" in error
    assert not list(tmp_path.glob("*.go"))
