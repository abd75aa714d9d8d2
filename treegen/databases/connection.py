"""What every driver offers, and how its errors reach the user."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, ClassVar

from treegen.databases.address import Address
from treegen.dialects.spelling import identifier
from treegen.errors import EngineError, NotInstalled, TreegenError
from treegen.model import Kind

Rows = Sequence[Sequence[Any]]


class Connection(ABC):
    # The driver's module, and the extra that installs it.
    module: ClassVar[str]
    extra: ClassVar[str]
    # The engine's column type for each type of feature.
    types: ClassVar[Mapping[Kind, str]]

    def __init__(self, address: Address) -> None:
        self.address, self.dialect = address, address.dialect
        try:
            driver = import_module(self.module)
        except ImportError:
            raise NotInstalled(
                f"{self.dialect.title} needs {self.module.partition('.')[0]}; "
                f'in the treegen folder, run pip install ".[{self.extra}]"'
            ) from None
        with self._reporting():
            self.handle = self._open(driver)

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        with self._reporting():
            return self._query(sql)

    @contextmanager
    def temporary(self, table: str, columns: Mapping[str, str], rows: Rows) -> Iterator[None]:
        """A table that only this connection sees. `columns` maps names to the engine's types."""
        name = identifier(self.dialect, table)
        schema = ", ".join(f"{identifier(self.dialect, c)} {type_}" for c, type_ in columns.items())
        with self._reporting():
            self._create(name, schema)
        try:
            with self._reporting():
                self._insert(name, columns, rows)
            yield
        finally:
            self.query(self._drop(name))

    def holds(self, value: object) -> bool:
        """Whether a column can store this value."""
        return True

    def close(self) -> None:
        self.handle.close()

    @abstractmethod
    def _open(self, driver: Any) -> Any: ...

    @abstractmethod
    def _insert(self, table: str, columns: Mapping[str, str], rows: Rows) -> None: ...

    def _query(self, sql: str) -> list[tuple[Any, ...]]:
        cursor = self.handle.execute(sql)
        return cursor.fetchall() if cursor.description else []

    def _create(self, table: str, schema: str) -> None:
        self._query(f"CREATE TEMPORARY TABLE {table} ({schema})")

    def _drop(self, table: str) -> str:
        """Spelled so that it can never reach a user's table of the same name."""
        return f"DROP TABLE temp.{table}"

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except TreegenError:
            raise
        except Exception as error:  # noqa: BLE001 (each driver has a family of its own)
            lines = self.address.scrub(str(error)).strip().splitlines() or [type(error).__name__]
            raise EngineError(f"{self.address}: {lines[0][:300]}") from None
