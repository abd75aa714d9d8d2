"""SQL dialects: each is a row of facts, from which names, values and columns are spelled."""

from treegen.dialects.facts import DIALECTS, Dialect
from treegen.errors import unknown

__all__ = ["DIALECTS", "Dialect", "dialect_named"]

_ALIASES = {"postgres": "postgresql", "mariadb": "mysql", "mssql": "sqlserver", "tsql": "sqlserver"}


def dialect_named(name: str) -> Dialect:
    dialect = DIALECTS.get(_ALIASES.get(name.lower(), name.lower()))
    if dialect is None:
        raise unknown("dialect", name, DIALECTS)
    return dialect
