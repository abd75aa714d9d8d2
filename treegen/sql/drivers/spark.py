"""Spark, through PySpark."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from treegen.errors import EngineError, TreegenError
from treegen.sql.address import Address
from treegen.sql.connection import Countable, Records, as_text, interruptibly, types_by_kind


class Spark(Countable):
    """The session that is already running, or else a local one."""

    module, extra = "pyspark.sql", "spark"
    types = types_by_kind("STRING", "DOUBLE", "BOOLEAN")

    def __init__(self, address: Address, session: Any = None) -> None:
        self._borrowed = session
        super().__init__(address)

    def _open(self, driver: Any) -> Any:
        if self.address.host:
            raise TreegenError("Spark takes no URL; use `spark`, or call treegen in your session")
        self._borrowed = self._borrowed or driver.SparkSession.getActiveSession()
        if self._borrowed:
            return self._borrowed
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        local = {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1", "log.level": "OFF"}
        local |= {"ui.enabled": "false", "ui.showConsoleProgress": "false", "driver.memory": "3g"}
        local["sql.shuffle.partitions"] = str(os.cpu_count() or 1)
        settings = {f"spark.{key}": value for key, value in local.items()}
        return driver.SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()

    def _query(self, sql: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self._run(lambda: self.handle.sql(sql).collect())]

    def _run(self, job: Callable[[], list[Any]]) -> list[Any]:
        """With the caller's job group and tags. On Ctrl-C, a classic session cancels by itself."""
        from pyspark import inheritable_thread_target

        # It reads the tags, which a session may refuse.
        with suppress(Exception):
            job = inheritable_thread_target(self.handle)(job)
        return interruptibly(job, lambda: self.handle.interruptTag(self._kept))

    def _create(self, table: str, schema: str) -> None:
        self._query(f"CREATE TEMPORARY VIEW {table} AS SELECT 1")

    def _insert(self, table: str, columns: Mapping[str, str], rows: Records) -> None:
        staged = ", ".join(f"c{index} STRING" for index in range(len(columns)))
        casts = (f"CAST(c{index} AS {type_})" for index, type_ in enumerate(columns.values()))
        frame = self.handle.createDataFrame(as_text(rows), staged).selectExpr(*casts)
        frame.toDF(*columns).createOrReplaceTempView(table)

    def _drop(self, table: str) -> str:
        return f"DROP VIEW {table}"

    def view(self, frame: Any) -> str:
        """A name for a DataFrame's rows, until `close`."""
        name = f"{self._kept}_given"
        renamed = frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))
        # Unpivoting one constant changes no row, but constraint propagation stops at it. That would
        # copy a filter for every subset of the aliased columns that it names, be it our sampling
        # filter or the caller's dropna(). It also sets the plan apart from the caller's, which
        # would be uncached when an equal view is dropped.
        marked = renamed.selectExpr("*", f"0 AS {name}")
        unpivoted = marked.unpivot(renamed.columns, name, "variable", "value")
        unpivoted.select(renamed.columns).createTempView(name)
        self._undo.callback(self.handle.catalog.dropTempView, name)
        return name

    def begin_snapshot(self) -> None:
        """Spark has none, so `keep` has to do."""
        # Java never compiles a longer method to machine code; with this limit Spark splits it.
        key, settings = "spark.sql.codegen.hugeMethodLimit", self.handle.conf
        # Serverless sessions refuse settings and tags, and neither changes a result.
        with suppress(Exception):
            before = settings.get(key)
            settings.set(key, 8000)
            self._undo.callback(settings.set, key, before)
        with suppress(Exception):
            self.handle.addTag(self._kept)
            self._undo.callback(self.handle.removeTag, self._kept)

    def keep(self, sql: str) -> str:
        self.handle.catalog.dropTempView(self._kept)
        self._undo.callback(self.handle.catalog.dropTempView, self._kept)
        try:
            self.query(f"CACHE LAZY TABLE {self._kept} AS {sql}")
        except EngineError:
            # Serverless sessions cannot cache. Any other fault comes up again here.
            self.query(f"CREATE OR REPLACE TEMPORARY VIEW {self._kept} AS {sql}")
        return self._kept

    def _numbers(self, sql: str) -> list[Any]:
        columns = self._run(lambda: self.handle.sql(sql).toArrow().columns)
        return [column.to_numpy() for column in columns]

    def close(self) -> None:
        with self._reporting():
            self._undo.close()
        if not self._borrowed:
            self.handle.stop()
