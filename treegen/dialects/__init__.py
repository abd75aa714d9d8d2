"""SQL dialects: each is a row of facts, from which names, values and columns are spelled."""

from treegen.dialects.facts import DIALECTS, Dialect
from treegen.errors import unknown

__all__ = ["DIALECTS", "Dialect", "dialect_named"]

_ALIASES = {"postgres": "postgresql", "mariadb": "mysql", "mssql": "sqlserver", "tsql": "sqlserver"}


def dialect_named(name: str) -> Dialect:
    dialect = DIALECTS.get(_ALIASES.get(key := str(name).lower(), key))
    if dialect is None:
        raise unknown("dialect", str(name), DIALECTS)
    return dialect
