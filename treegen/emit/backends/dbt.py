"""A dbt model around the SQL back end's query, and a schema file that tests its labels."""

import re
from dataclasses import replace

from treegen.code import Code
from treegen.emit.backends import sql
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.settings import Settings
from treegen.errors import TreegenError, option
from treegen.model.values import is_visible, to_json
from treegen.sql import spelling
from treegen.sql.dialects import dialect_named

_INPUT = "treegen_input"


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    model = forms.model
    if settings.expression:
        raise TreegenError(
            f"a dbt model is a whole query; use {option('to', 'sql')} "
            f"with {option('expression', True)}"
        )
    source = spelling.name_parts(settings.table or settings.name)
    name = settings.view or f"{settings.name}_predictions"
    # dbt reads each of these as Jinja, in places where nothing can be escaped.
    named = {
        option("table"): source,
        f"the file's name or {option('view')}": [name],
        option("output_name"): [settings.output_name],
    }
    for place, parts in named.items():
        if len(parts) > 2 or not all(re.fullmatch(r"[\w-]+", part) for part in parts):
            raise TreegenError(f"dbt cannot take the name {'.'.join(parts)!r}; change {place}")
    if [name] == source:
        raise TreegenError(
            f"the dbt model {name!r} would select from itself; pass {option('table')}"
        )
    query = sql.prepare(forms, replace(settings, table=_INPUT, view=None), from_with=True)
    dialect = dialect_named(settings.dialect)
    fields = {
        "source": [Code(part) for part in source],
        "name": name,
        "column": query.fields["label_column"],
        # The test pastes these into SQL after Jinja has seen them, so no brace may be in them.
        "accepted": [spelling.literal(dialect, label, "{}") for label in model.classes],
    }
    filters = {"without_jinja": _without_jinja, "yaml": _yaml}
    return TemplateInput({**query.filters, **filters}, {**query.fields, **fields}, query.review)


def _yaml(text: str) -> Code:
    """A JSON string is YAML too, except that YAML does not join a pair of surrogate escapes."""
    escaped = (
        to_json(each)[1:-1] if is_visible(each) or ord(each) <= 0xFFFF else f"\\U{ord(each):08x}"
        for each in text
    )
    return Code(f'"{"".join(escaped)}"')


def _without_jinja(query: Code) -> Code:
    """Have dbt print what it would otherwise run, or turn into a line feed."""
    return Code(re.sub(r"\{(?=[{%#\r])", '{{ "{" }}', query).replace("\r", '{{ "\\r" }}'))
