"""`diff` and `check`, on models of 10 to 50,000 leaves."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import treegen
from benchmarks.measure import duration, print_table, process, seconds
from treegen import project
from treegen.emit import BACKENDS, Settings
from treegen.project.config import FILE_NAME
from treegen.project.editing import with_outputs

# A command exits 1 on a difference, which is no failure here.
COMMAND = """
from treegen.cli import main
try:
    main()
except SystemExit as exit:
    assert exit.code in (0, 1)
"""


def noisy_table(rows: int, seed: int) -> pl.DataFrame:
    """Eight numbers and four categories. A fifth of the labels are random."""
    rng = np.random.default_rng(seed)
    numbers, codes = rng.normal(size=(8, rows)).round(3), rng.integers(0, 8, (4, rows))
    score = numbers[0] + numbers[1] * numbers[2] + np.sin(3 * numbers[3]) + codes[0] % 3 - 1
    label = np.where(rng.random(rows) < 0.2, rng.random(rows) < 0.5, score > 0)
    columns = {f"x{i}": column for i, column in enumerate(numbers)}
    columns |= {f"c{i}": np.array(list("abcdefgh"))[column] for i, column in enumerate(codes)}
    return pl.DataFrame(columns | {"y": np.where(label, "yes", "no")})


def write_project(folder: Path, leaves: int) -> None:
    """Trees on a table, on 5% more of it and on another sample, and the first one's outputs."""
    rows = max(2000, 9 * leaves)
    table = noisy_table(rows + rows // 20, seed=0)
    for name, part in {"old": table[:rows], "more": table, "other": noisy_table(rows, 1)}.items():
        model = treegen.train(part, max_leaves=leaves, prune=False)
        treegen.save(model, folder / f"{name}.model.json")
    noisy_table(100_000, seed=2).write_parquet(folder / "rows.parquet")
    outputs = [("old" + BACKENDS[to].suffix, to, Settings()) for to in ("python", "sql", "json")]
    (folder / FILE_NAME).write_text(with_outputs(folder, "old.model.json", outputs))
    project.write_files(project.all_files(project.open_project(folder)))


def figures(folder: Path, leaves: int) -> Iterator[tuple[str, ...]]:
    old, more, other = (folder / f"{name}.model.json" for name in ("old", "more", "other"))
    repeats = 15 if leaves <= 10 else 3 if leaves <= 1000 else 1
    jobs = {
        "check: Python, SQL and JSON": ("check", folder),
        "diff: with itself": ("diff", old, old),
        "diff: retrained on 5% more rows": ("diff", old, more),
        "diff: trained on another sample": ("diff", old, other),
        "the same, with 100,000 rows": ("diff", old, other, "--data", folder / "rows.parquet"),
    }
    for what, arguments in jobs.items():
        floor, _ = process("-c", "import typer, jinja2", repeats=max(repeats, 3))
        time, memory = process("-c", COMMAND, *arguments, repeats=repeats)
        yield what, f"{leaves:,}", duration(time), f"{time / floor:.2f}x", f"{memory:.0f} MB"
    models = treegen.load(old), treegen.load(other)
    time = seconds(lambda: treegen.diff(*models), repeats)
    yield "`treegen.diff`: another sample", f"{leaves:,}", duration(time), "", ""


def every_figure() -> Iterator[tuple[str, ...]]:
    for leaves in (10, 1000, 5000, 50_000):
        with tempfile.TemporaryDirectory() as folder:
            write_project(Path(folder), leaves)
            yield from figures(Path(folder), leaves)


def main() -> None:
    header = ("What", "Leaves", "Time", "Against `import typer, jinja2`", "Peak memory")
    print_table("Review: whole processes, on unpruned noisy trees", header, every_figure())


if __name__ == "__main__":
    main()
