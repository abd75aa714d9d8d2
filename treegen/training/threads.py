"""Spreading array work over the processor's cores. Results never depend on how many there are."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

# Beyond this many, threads mostly wait for the interpreter's lock.
_MOST_THREADS = 8


def in_parallel(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = min(cores or 1, len(jobs), _MOST_THREADS)
    if threads < 2:
        return [work(job) for job in jobs]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, jobs))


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
