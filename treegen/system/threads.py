"""Spreading array work over the processor's cores. Results never depend on how many there are."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from threading import current_thread
from typing import TypeVar

from treegen.errors import TreegenError

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")

# More threads than this mostly wait for the GIL.
_MOST_THREADS = 8
_NAME = "treegen-worker"


def check_not_forked() -> None:
    """Call before using Polars or an engine: a fork inherits their thread pools, but no threads."""
    if _first_process() != os.getpid():
        raise TreegenError(
            "this process was forked after treegen had read a table, and would hang; "
            'start workers with multiprocessing.get_context("spawn")'
        )


@cache
def _first_process() -> int:
    return os.getpid()


def in_parallel(work: Callable[[_Input], _Output], jobs: Sequence[_Input]) -> list[_Output]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = min(cores or 1, _MOST_THREADS)
    # A worker that submitted jobs to its own pool could deadlock.
    if min(threads, len(jobs)) < 2 or current_thread().name.startswith(_NAME):
        return [work(job) for job in jobs]
    # A worker does not inherit the caller's context variables.
    context = copy_context()
    return list(_pool(threads, os.getpid()).map(lambda job: context.copy().run(work, job), jobs))


def read_ahead(items: Iterator[_Output]) -> Iterator[_Output]:
    """Each item is made on another thread while the caller works on the one before."""
    take_next = partial(copy_context().run, next, items, None)
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(take_next)
        while (item := coming.result()) is not None:
            coming = reader.submit(take_next)
            yield item


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Reused, as a new pool for each tree level costs 10% of a run. A fork needs its own pool."""
    return ThreadPoolExecutor(threads, _NAME)


def batches(costs: Iterable[tuple[int, int]], budget: int) -> Iterator[list[int]]:
    """Runs of positions, from (position, cost) pairs, each within the budget or of one item."""
    batch: list[int] = []
    spent = 0
    for position, cost in costs:
        if batch and spent + cost > budget:
            yield batch
            batch, spent = [], 0
        batch.append(position)
        spent += cost
    if batch:
        yield batch
