"""What every driver offers, and how its errors reach the user."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

from treegen.errors import EngineError, NotInstalled, TreegenError
from treegen.model import Kind
from treegen.sql.address import Address
from treegen.sql.spelling import identifier

if TYPE_CHECKING:
    from numpy.typing import NDArray

Records = Sequence[Sequence[Any]]


class Connection(ABC):
    # The driver's module, and the extra that installs it.
    module: ClassVar[str]
    extra: ClassVar[str]
    # The engine's column type for each type of feature.
    types: ClassVar[Mapping[Kind, str]]

    def __init__(self, address: Address) -> None:
        self.address, self.dialect = address, address.dialect
        # What `close` undoes.
        self._undo = ExitStack()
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
    def temporary(self, table: str, columns: Mapping[str, str], rows: Records) -> Iterator[None]:
        """A table that only this connection sees. `columns` maps names to the engine's types."""
        name = identifier(self.dialect, table)
        schema = ", ".join(f"{identifier(self.dialect, c)} {type_}" for c, type_ in columns.items())
        with self._empty_table(name, schema):
            with self._reporting():
                self._insert(name, columns, rows)
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keeps queries together, on an engine whose sessions other clients may share."""
        yield

    def holds(self, value: object) -> bool:
        """Whether a column can store this value."""
        return True

    def close(self) -> None:
        with self._undo:
            self.handle.close()

    @abstractmethod
    def _open(self, driver: Any) -> Any: ...

    @abstractmethod
    def _insert(self, table: str, columns: Mapping[str, str], rows: Records) -> None: ...

    def _query(self, sql: str) -> list[tuple[Any, ...]]:
        cursor = self.handle.execute(sql)
        return cursor.fetchall() if cursor.description else []

    @contextmanager
    def _empty_table(self, table: str, schema: str) -> Iterator[None]:
        with self._reporting():
            self._create(table, schema)
        try:
            yield
        finally:
            self.query(self._drop(table))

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


class Countable(Connection):
    """An engine that a tree can be trained in. It is asked only to read."""

    @cached_property
    def _kept(self) -> str:
        return f"treegen_{os.urandom(6).hex()}"

    @abstractmethod
    def begin_snapshot(self) -> None:
        """From here until `close`, queries see the same rows, if the engine can promise that."""

    def describe(self, sql: str) -> list[tuple[str, str]]:
        """The name and the type of each column of a query."""
        return [(name, type_) for name, type_, *_ in self.query(f"DESCRIBE {sql}")]

    @abstractmethod
    def keep(self, sql: str) -> str:
        """A name or subquery for a query's rows, until the next call or `close`.

        They are stored if that takes no more than the right to read.
        """

    def numbers(self, sql: str) -> list["NDArray[Any]"]:
        """The columns of a result that may be long, and holds numbers but no NULL."""
        with self._reporting():
            return self._numbers(sql)

    @abstractmethod
    def _numbers(self, sql: str) -> list["NDArray[Any]"]: ...


def interruptibly(query: Callable[[], list[Any]], cancel: Callable[[], object]) -> list[Any]:
    """Run a query on another thread, for a driver that cannot heed Ctrl-C while it waits."""
    with ThreadPoolExecutor(1) as worker:
        running = worker.submit(query)
        try:
            # Once Polars is imported, a signal no longer ends a wait that has no timeout.
            while wait([running], timeout=0.1).not_done:
                pass
        except KeyboardInterrupt:
            cancel()
            raise
        return running.result()


def types_by_kind(text: str, number: str, boolean: str) -> Mapping[Kind, str]:
    return MappingProxyType({"text": text, "number": number, "boolean": boolean})


def database_file(database: str) -> Path | None:
    if database in ("", ":memory:"):
        return None
    if not Path(database).is_file():
        raise TreegenError(f"there is no database file {database}; an absolute path takes ////")
    return Path(database).resolve()


def as_text(rows: Records) -> list[list[str | None]]:
    """Text carries every double exactly, NaN included, where a driver's conversions may not."""
    return [[None if cell is None else str(cell) for cell in row] for row in rows]
