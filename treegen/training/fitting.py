"""One training run: the model, and what there is to say about it."""

from dataclasses import dataclass

from treegen.model import Model
from treegen.options import Options
from treegen.tables.table import Table
from treegen.training.draft import to_model
from treegen.training.grow import Progress
from treegen.training.learn import learn
from treegen.training.memory import MemorySource
from treegen.training.source import Source


@dataclass(frozen=True)
class Fit:
    model: Model
    # On held-out rows; None where none were held out.
    accuracy: float | None


def fit(
    table: Table,
    options: Options,
    *,
    old: Model | None = None,
    progress: Progress | None = None,
    explain: bool = False,
    report: bool = True,
) -> Fit:
    source = MemorySource(table, options)
    return fit_source(source, options, old=old, progress=progress, explain=explain, report=report)


def fit_source(
    source: Source,
    options: Options,
    *,
    old: Model | None = None,
    progress: Progress | None = None,
    explain: bool = False,
    report: bool = True,
) -> Fit:
    learned = learn(source, options, progress or (lambda *_: None), explain=explain, measure=report)
    return Fit(to_model(learned.root, source.schema, options), learned.accuracy)
