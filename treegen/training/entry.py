"""Training on a dataset, wherever its rows lie."""

import logging
import math
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from treegen.data import Dataset, infer_schema, open_table
from treegen.data.cells import spell
from treegen.data.counting.memory import MemoryCounter
from treegen.data.counting.weights import without_gone_classes
from treegen.data.dataset import TableSchema
from treegen.errors import TreegenError
from treegen.model import PADDING, Model
from treegen.model.describing.rates import percent_in_words
from treegen.model.options import Options
from treegen.training.fitting import fit
from treegen.training.growing.grower import Progress
from treegen.training.growing.information import entropy_of_counts, information_gains
from treegen.training.policy.overriding import Overrides, Policy, without_overrides
from treegen.training.result import Fit
from treegen.training.samples.source import Source

log = logging.getLogger("treegen")

# A number's exact gain takes the counts of all its distinct values.
_MOST_EXPLAINED = 5_000_000


def train(
    dataset: Dataset,
    target: str | None,
    options: Options,
    *,
    old: Model | None = None,
    overrides: Model | None = None,
    progress: Progress | None = None,
    explain: bool = False,
    report: bool = True,
) -> Fit:
    """Infer the schema, then `fit`. Without new `overrides`, those of `old` stay."""
    rules = Overrides(overrides, old)
    old = old and without_overrides(old)
    schema = infer_schema(dataset, target, options, old, rules.columns)
    policy = Policy(rules, dataset, schema, options)
    source = _open_source(dataset, policy.schema, options, old, explain=explain)
    if dataset.in_engine:
        progress = _log_progress
    result = fit(
        source, policy.tree_options, old=old, progress=progress, explain=explain, report=report
    )
    return replace(result, model=policy.put_before(result.model))


def information_gain(dataset: Dataset, target: str | None, options: Options) -> dict[str, float]:
    """Class weights play no part."""
    options = replace(options, class_weight=None, all_rows=True)
    schema = infer_schema(dataset, target, options)
    return information_gains(_open_source(dataset, schema, options, None, explain=True).counter)


def entropy(data: Any) -> float:
    """The entropy of some labels, or of the last column of a table or of a list of rows."""
    labels: Iterable[Hashable]
    if isinstance(data, str | os.PathLike | Mapping) or hasattr(type(data), "columns"):
        table = open_table(data)
        last = table.names[-1]
        cells = (cell for batch in table.batches([last]) for cell in spell(batch.columns[last]))
        labels = (cell.strip(PADDING) for cell in cells if cell)
    elif isinstance(data, Iterable):
        labels = (label for label in map(_label_of, data) if not _is_missing(label))
    else:
        raise TreegenError(f"entropy takes labels, rows or a table, not {data!r:.40}")
    return entropy_of_counts(Counter(labels).values())


def _is_missing(label: Any) -> bool:
    return label is None or (isinstance(label, float) and math.isnan(label))


def _label_of(row: Any) -> Any:
    if isinstance(row, Mapping):
        row = list(row.values())
    return row[-1] if isinstance(row, list | tuple | np.ndarray) else row


def _open_source(
    dataset: Dataset,
    schema: TableSchema,
    options: Options,
    old: Model | None,
    *,
    explain: bool,
) -> Source:
    classes = schema.labels.feature.categories
    source = Source.of_dataset(dataset, schema, without_gone_classes(options, classes, old))
    if not explain or isinstance(source.counter, MemoryCounter):
        return source
    numbers = schema.rows * sum(not bins.exact for bins in source.counter.schema.bins if bins)
    if numbers > _MOST_EXPLAINED:
        raise TreegenError(
            f"every feature's exact gain would take up to {numbers:,} numbers out of the engine, "
            f"and the limit is {_MOST_EXPLAINED:,}; ask for gains on a sample of the rows"
        )
    return source


def _log_progress(stage: str, done: int, total: int) -> None:
    """In an engine a level takes a while, so each is logged as it starts."""
    log.info(f"{stage} ({percent_in_words(done / total)} done)" if done else stage)
