"""What ten times the leaves or rules costs, in the library and on the command line.

Usage: python -m benchmarks.growth [LEAVES]

The large tree has LEAVES leaves, by default 1,000, and the large list 30% as many rules.
Library times are CPU time, and memory is Python's peak. A diff is weighed by the regions that it
finds, as two unrelated trees differ in up to the product of their leaves.
"""

import logging
import random
import sys
import tempfile
import time
import timeit
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import treegen
from benchmarks.measure import duration, print_table, process
from benchmarks.review import COMMAND, noisy_table

BACKENDS = ("python", "sql", "json", "typescript", "java", "go", "table", "pytest")
CONDITION = "x0 > 1 AND x1 > 2"


class Files(NamedTuple):
    model: Path
    # An unrelated model of the same size.
    other: Path
    case: Path
    table: Path
    rows: Path


def random_case(rules: int, seed: int) -> str:
    """Rules of three to five tests on the columns of `noisy_table`. Most of them overlap."""
    rng = random.Random(seed)
    columns = [f"x{at}" for at in range(8)] + [f"c{at}" for at in range(4)]

    def test(column: str) -> str:
        if column.startswith("c"):
            values = rng.sample("abcdefgh", rng.randint(1, 3))
            return f"{column} IN ({', '.join(map(repr, values))})"
        bound = round(rng.gauss(0, 1), 2)
        between = f"BETWEEN {bound} AND {bound + 0.5:.2f}"
        return f"{column} {rng.choice([f'> {abs(bound)}', f'<= {-abs(bound)}', between])}"

    def rule() -> str:
        tests = map(test, rng.sample(columns, rng.randint(3, 5)))
        return f"WHEN {' AND '.join(tests)} THEN '{rng.choice(['yes', 'no', 'maybe'])}'"

    return "\n".join(["CASE", *(rule() for _ in range(rules)), "ELSE 'no' END"])


def write_files(folder: Path, shape: str, size: int) -> Files:
    folder.mkdir()
    names = "a.model.json", "b.model.json", "case.sql", "table.csv", "rows.parquet"
    files = Files(*(folder / name for name in names))
    for seed, path in enumerate([files.other, files.model]):
        if shape == "list":
            files.case.write_text(random_case(size, seed))
            model = treegen.load(files.case)
        else:
            table = noisy_table(30 * size, seed)
            model = treegen.train(table, prune=False, max_leaves=size, objective="probability")
        treegen.save(model, path)
    files.table.write_text(treegen.compile(model, "table"))
    noisy_table(100 * size, seed=2).write_parquet(files.rows)
    return files


def jobs(shape: str, files: Files) -> dict[str, tuple[Callable[[], object], list[object]]]:
    """Each job in the library and as a command. Both start from the files."""
    model = files.model
    found: dict[str, tuple[Callable[[], object], list[object]]] = {
        f"compile to {to}": (
            lambda to=to: treegen.compile(model, to),
            ["compile", model, "--to", to],
        )
        for to in BACKENDS
    }
    found["read a decision table"] = lambda: treegen.load(files.table), ["show", files.table]
    if shape == "list":
        found["read a CASE"] = lambda: treegen.load(files.case), ["show", files.case]
    else:
        drift = ["drift", model, files.rows]
        found["drift, on 100 rows a leaf"] = lambda: treegen.drift(model, files.rows), drift
    found["prove"] = (
        lambda: treegen.prove(model, CONDITION, never="yes"),
        ["prove", model, "--when", CONDITION, "--never", "yes"],
    )
    found["verify on Python"] = (
        lambda: treegen.verify(model, "python"),
        ["verify", model, "--engine", "python"],
    )
    found["diff"] = lambda: treegen.diff(model, files.other), ["diff", model, files.other]
    return found


def cpu_seconds(job: Callable[[], object], repeats: int) -> float:
    return min(timeit.repeat(job, timer=time.process_time, repeat=repeats, number=1))


def peak_bytes(job: Callable[[], object]) -> int:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def regions_between(files: Files) -> int:
    found = treegen.diff(files.model, files.other)
    return len(found.changes) + len(found.moves)


def figures(folder: Path, shape: str, size: int) -> Iterator[tuple[str, ...]]:
    small, large = (write_files(folder / f"{shape}{n}", shape, n) for n in (size // 10, size))
    floor = process("-c", "import typer, jinja2")[0]
    large_jobs = jobs(shape, large)
    for name, (small_job, small_command) in jobs(shape, small).items():
        large_job, large_command = large_jobs[name]
        # Scales a ratio to ten times the size.
        scale = 10 * regions_between(small) / regions_between(large) if name == "diff" else 1
        before, after = cpu_seconds(small_job, 3), cpu_seconds(large_job, 1)
        memory = peak_bytes(large_job) / peak_bytes(small_job)
        commands = (
            process("-c", COMMAND, *each, repeats=1) for each in (small_command, large_command)
        )
        yield (
            name,
            duration(before),
            duration(after),
            f"{after / before * scale:.1f}x",
            f"{memory * scale:.1f}x",
            *(f"{seconds / floor:.1f}x" for seconds, _ in commands),
        )


def main() -> None:
    logging.getLogger("treegen").setLevel(logging.ERROR)
    leaves = int(sys.argv[1]) if sys.argv[1:] else 1000
    header = ["What", "Small", "Large", "Time for 10x", "Memory for 10x"]
    header += ["Small command, beside `import typer, jinja2`", "Large command"]
    with tempfile.TemporaryDirectory() as folder:
        for shape, size, parts in (("tree", leaves, "leaves"), ("list", leaves * 3 // 10, "rules")):
            title = f"A {shape} of {size // 10:,} and of {size:,} {parts}"
            print_table(title, header, figures(Path(folder), shape, size))


if __name__ == "__main__":
    main()
