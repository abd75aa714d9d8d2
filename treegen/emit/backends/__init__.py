"""The table of back ends."""

from dataclasses import dataclass

from treegen.errors import TreegenError, option, unknown
from treegen.sql.dialects import is_dialect


@dataclass(frozen=True, slots=True)
class Backend:
    # Its module in this package, whose `prepare(forms, settings)` gives a `TemplateInput`.
    module: str
    template: str
    suffix: str
    # A second back end whose file belongs beside this one's.
    companion: str | None = None
    # Whether the code holds a class that must have its file's name.
    named_after_file: bool = False
    # The kinds of feature that it can write. A new kind is an error until it is listed here.
    kinds: tuple[str, ...] = ("text", "number", "boolean")
    # Whether it shows each leaf apart, whatever the outputs.
    lists_rules: bool = False
    # Whether a rule's id always comes with its words.
    explains: bool = False


BACKENDS = {
    "python": Backend("python", "python.py.jinja", ".py", explains=True),
    "pytest": Backend("pytest_file", "pytest.py.jinja", ".py"),
    "sql": Backend("sql", "sql.sql.jinja", ".sql"),
    "json": Backend("json_rules", "rules.json.jinja", ".rules.json", lists_rules=True),
    "json-schema": Backend("json_rules", "rules.schema.json.jinja", ".schema.json"),
    "jsonlogic": Backend("jsonlogic", "jsonlogic.json.jinja", ".jsonlogic.json"),
    "dbt": Backend("dbt", "dbt.sql.jinja", ".sql", companion="dbt-schema"),
    "dbt-schema": Backend("dbt", "dbt.yml.jinja", ".yml"),
    "javascript": Backend("javascript", "javascript.mjs.jinja", ".mjs", explains=True),
    "typescript": Backend("typescript", "typescript.ts.jinja", ".ts", explains=True),
    "java": Backend("java", "java.java.jinja", ".java", named_after_file=True, explains=True),
    "go": Backend("go", "go.go.jinja", ".go", explains=True),
    "c": Backend("c", "c.h.jinja", ".h"),
    "table": Backend("table", "table.csv.jinja", ".csv", lists_rules=True),
    "markdown": Backend("markdown", "markdown.md.jinja", ".md", lists_rules=True),
    "mermaid": Backend("mermaid", "mermaid.mmd.jinja", ".mmd", lists_rules=True),
    "dot": Backend("dot", "dot.dot.jinja", ".dot", lists_rules=True),
    "svg": Backend("svg", "svg.svg.jinja", ".svg", lists_rules=True),
}


def backend_named(name: str) -> Backend:
    if name in BACKENDS:
        return BACKENDS[name]
    if is_dialect(name):
        raise TreegenError(
            f"{name!r} is a dialect; pass {option('to', 'sql')} and {option('dialect', name)}"
        )
    raise unknown("back end", name, BACKENDS)
