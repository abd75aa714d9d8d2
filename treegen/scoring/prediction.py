"""A model's answer for each row of a table: as arrays, or written as CSV or Parquet."""

import io
import logging
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data import AS_FOUND, RawTable, Reading, open_table
from treegen.data.cells import holds_numbers, map_columns, series_of, spell, spell_cell
from treegen.data.files.leaves import score
from treegen.errors import TreegenError, option
from treegen.model import Label, Model
from treegen.model.describing.wording import count_in_words
from treegen.model.outputs import OutputColumn, check_outputs, output_values
from treegen.model.rules import rules
from treegen.system.files import writing_to

log = logging.getLogger("treegen")

_FORMULA = r"""(?xs)
      ^\s* = .* [^\s=+\-@]
    | ^\s* [+\-@] .* (?:
          \p{L} [\w.]* [\s\p{C}]* \(    # a function: SUM(
        | \|                            # another program: cmd|
        | \[ | !\s*[\w$'] | '\s*\#      # another file or sheet: [book]sheet!A1, 'file'#sheet.A1
      )
"""
# In a Parquet file's metadata, so that the next run may replace the file.
_SIGNATURE = "treegen-predictions"


def predict(model: Model, data: Any, reading: Reading = AS_FOUND) -> list[Label | None]:
    """One label per row."""
    labels = np.array([node.label for node in model.nodes], object)
    found: list[Label | None] = labels.take(find_leaves(model, data, reading)).tolist()
    return found


def predict_proba(model: Model, data: Any, reading: Reading = AS_FOUND) -> NDArray[np.float64]:
    """Shape (rows, classes), in the order of `model.classes`. NaN where a rule has none."""
    check_outputs(model, ["probability"])
    return node_probabilities(model).take(find_leaves(model, data, reading), axis=0)


def node_probabilities(model: Model) -> NDArray[np.float64]:
    """Shape (nodes, classes). NaN for an ordered rule without training rows."""
    unknown = [np.nan] * len(model.classes)
    return np.array([node.probabilities or unknown for node in model.nodes], np.float64)


def find_leaves(model: Model, data: Any, reading: Reading = AS_FOUND) -> NDArray[np.int32]:
    """For each row, the position in `model.nodes` of the leaf that it reaches."""
    parts = [np.empty(0, np.int32)]
    if not (isinstance(data, list | tuple) and not data):
        parts += (leaves for _, leaves in score(model, open_table(data, reading)))
    return np.concatenate(parts)


class ScoredTable:
    """The input's cells as they came, then the model's outputs."""

    def __init__(self, model: Model, source: RawTable, outputs: Sequence[OutputColumn]) -> None:
        for output in outputs:
            if output.name in source.names:
                raise TreegenError(
                    f"{source.where} already has a column {output.name!r}; "
                    f"give the output another name with {option('output_name')}"
                )
        self._model, self._source, self._outputs = model, source, outputs
        self.names = [*source.names, *(output.name for output in outputs)]

    def _batches(self, labels: pl.Series) -> Iterator[list[pl.Series]]:
        """The columns, some rows at a time. `labels` holds the label of each node."""
        by_node = [self._by_node(output, labels) for output in self._outputs]
        source, is_empty = self._source, True
        for batch, leaves in score(self._model, source, source.names):
            if len(batch):
                is_empty = False
                carried = [batch.columns[name] for name in source.names]
                yield [*carried, *(column.gather(leaves) for column in by_node)]
        if is_empty:
            raise TreegenError(f"{source.where} has no rows")

    def _by_node(self, output: OutputColumn, labels: pl.Series) -> pl.Series:
        nodes = self._model.nodes
        if output.kind == "label" and output.is_double:
            return pl.Series([node.label for node in nodes], dtype=pl.Float64)
        if output.kind == "label":
            return labels
        if output.kind == "probability":
            return pl.Series(self._probabilities[:, output.index], nan_to_null=True)
        texts = {rule.position: output_values(rule, [output])[0] for rule in rules(self._model)}
        return pl.Series([texts.get(at) for at in range(len(nodes))], dtype=pl.String)

    @cached_property
    def _probabilities(self) -> NDArray[np.float64]:
        return node_probabilities(self._model)

    def csv_header(self, verbatim: bool) -> tuple[bytes, int]:
        return _csv([pl.Series([name or None], dtype=pl.String) for name in self.names], verbatim)

    def write_csv(self, file: BinaryIO, verbatim: bool) -> None:
        """Nothing is written until the first rows have been scored."""
        labels = pl.Series([spell_cell(node.label) for node in self._model.nodes], dtype=pl.String)
        header, guarded = self.csv_header(verbatim)
        for columns in self._batches(labels):
            text, cells = _csv(columns, verbatim)
            file.writelines((header, text))
            header, guarded = b"", guarded + cells
        file.flush()
        if guarded:
            log.warning(
                f"put ' before {count_in_words(guarded, 'cell')} that a spreadsheet would run as "
                f"a formula; {option('verbatim', True)} writes cells as they are"
            )

    def write_parquet(self, file: BinaryIO) -> None:
        """Polars cannot append to a Parquet file, so the batches wait in a temporary folder."""
        labels = series_of([node.label for node in self._model.nodes])
        with tempfile.TemporaryDirectory(prefix="treegen-") as folder:
            parts = []
            for number, columns in enumerate(self._batches(labels)):
                storable = [spell(each) if each.dtype == pl.Object else each for each in columns]
                buffer, part = io.BytesIO(), Path(folder, str(number))
                pl.DataFrame(dict(zip(self.names, storable, strict=True))).write_parquet(buffer)
                with writing_to(f"the temporary folder {tempfile.gettempdir()}"):
                    part.write_bytes(buffer.getbuffer())
                parts.append(pl.scan_parquet(part, glob=False, hive_partitioning=False))
            try:
                # A column of JSON may be all null in one batch, and typed in the next.
                whole = pl.concat(parts, how="vertical_relaxed")
                whole.sink_parquet(file, metadata={_SIGNATURE: "1"})
            except pl.exceptions.PolarsError as error:
                cause = str(error).partition("\n")[0]
                raise TreegenError(f"the Parquet file could not be written: {cause}") from None


def is_scored_parquet(path: Path) -> bool:
    try:
        return path.is_file() and _SIGNATURE in pl.read_parquet_metadata(path)
    except pl.exceptions.PolarsError:
        return False


def _csv(columns: Sequence[pl.Series], verbatim: bool) -> tuple[bytes, int]:
    """The rows as CSV, and the number of cells that were escaped against formula injection."""

    def written(column: pl.Series) -> tuple[pl.Series, int]:
        if holds_numbers(column):
            return column, 0
        text = spell(column).cast(pl.String)
        return (text, 0) if verbatim else _guard(text)

    results = map_columns(written, columns, len(columns[0]))
    frame = pl.DataFrame({str(at): column for at, (column, _) in enumerate(results)})
    buffer = io.BytesIO()
    frame.write_csv(buffer, include_header=False)
    return buffer.getvalue(), sum(cells for _, cells in results)


def _guard(text: pl.Series) -> tuple[pl.Series, int]:
    """The cells with a quote before each that would run as a formula, and how many those are."""
    rows = text.str.contains(_FORMULA).arg_true()
    if not len(rows):
        return text, 0
    return text.clone().scatter(rows, "'" + text.gather(rows)), len(rows)
