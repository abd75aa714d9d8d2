"""The `RowCounter` for a table in memory."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.binning import find_bins
from treegen.data.counting.counter import (
    ALL_FOLDS,
    FOLDS,
    Bins,
    Result,
    Schema,
    Sifted,
    Window,
    count_branches,
)
from treegen.data.counting.counts import (
    MOST_DENSE_STRATA,
    AnyCounts,
    Counts,
    Floats,
    Ints,
    SparseCounts,
    rows_and_mass,
)
from treegen.data.counting.folds import deal_counts, deal_folds
from treegen.data.counting.histograms import PIECE, HistogramBuilder, occupied, tally, tally_sparse
from treegen.data.counting.moments import as_statistics
from treegen.data.counting.weights import row_masses
from treegen.data.matching import first_met
from treegen.data.routing import CategoryRoutes, branches_of_numbers, divide_rows
from treegen.data.sampling import Sampler, sampler_of
from treegen.data.table import Column, Table
from treegen.model import Cut, Split, Value
from treegen.model.expressions import Expression
from treegen.system.threads import batches, in_parallel


@dataclass(eq=False, slots=True)
class MemoryPart:
    index: Ints
    # Shape (amounts, rows of the table): how many rows each counts as, and then its mass or the
    # statistics that this is divided into. None where each counts once and has a mass of 1.
    amounts: Floats | None = None
    # Kept for a large part, so that its largest child need not be counted.
    histogram: Floats | None = None
    # On that child: the parent's histogram, and the sibling to take from it.
    remainder: "tuple[Floats, MemoryPart] | None" = None
    # The feature last inspected and its values, which dividing is about to need again.
    gathered: tuple[int, NDArray[Any]] | None = None

    def amounts_of(self, rows: Ints) -> Floats | None:
        return None if self.amounts is None else self.amounts.take(rows, axis=1)


class MemoryCounter:
    def __init__(
        self,
        table: Table,
        folds: NDArray[np.uint8] | None = None,
        stratum_weights: Floats | None = None,
    ) -> None:
        self.table, self._given_folds = table, folds
        self._n_strata = table.n_strata
        self._strata = table.strata.astype(np.min_scalar_type(self._n_strata))
        self._masses, unit = None, None
        if table.weights is not None or stratum_weights is not None or table.span:
            self._masses, unit = row_masses(table, stratum_weights)
        self._amounts = _amounts(table, table.counts, self._masses)
        self._codes: dict[int, Mapping[Value, int]] = {}
        self.schema = Schema(
            table.n_strata,
            tuple(column.feature for column in table.columns),
            cache(partial(_find_bins, table)),
            cache(partial(_count_categories, table)),
            table.total_rows,
            unit,
            table.held_out,
            table.span,
        )

    @cached_property
    def _folds(self) -> NDArray[np.uint8]:
        return deal_folds(self.table) if self._given_folds is None else self._given_folds

    @cached_property
    def _counts_by_fold(self) -> Ints:
        return deal_counts(self.table)

    @cached_property
    def builder(self) -> HistogramBuilder:
        return HistogramBuilder(self.table, self.schema.bins)

    @cached_property
    def _sampler(self) -> Sampler:
        return sampler_of(self.table)

    def sample(self, shares: Floats) -> Table:
        return self.table.expanded() if shares.min() >= 1 else self._sampler.sample(shares)

    def sift(
        self, counted: Sequence[MemoryPart], read: Sequence[MemoryPart], features: Sequence[int]
    ) -> Sifted:
        columns = tuple(self.table.columns[at] for at in features)
        table = replace(self.table, columns=columns, weights=self._masses, groups=None, times=None)
        rows = np.concatenate([np.empty(0, np.intp), *(part.index for part in read)])
        return Sifted(*self.total(counted), table.take(rows))

    def weighted(self, stratum_weights: Floats) -> "MemoryCounter":
        return MemoryCounter(self.table, self._given_folds, stratum_weights)

    def select(self, folds: Collection[int], amounts: Floats | None = None) -> MemoryPart:
        """With `amounts`, the part sums those in place of the table's weights."""
        amounts = self._amounts if amounts is None else amounts
        if len(folds) == FOLDS:
            return MemoryPart(np.arange(len(self._strata)), amounts)
        if self.table.counts is not None:
            counts = self._counts_by_fold[list(folds)].sum(axis=0)
            return MemoryPart(np.flatnonzero(counts), _amounts(self.table, counts, self._masses))
        wanted = np.array([fold in folds for fold in range(FOLDS)])
        return MemoryPart(np.flatnonzero(wanted.take(self._folds)), amounts)

    def select_masses(self) -> MemoryPart:
        """Every row of a table whose weights are masses already, as those of `Sifted` are."""
        return self.select(ALL_FOLDS, _amounts(self.table, self.table.counts, self.table.weights))

    def fork(self, parts: Sequence[MemoryPart]) -> list[MemoryPart]:
        return [MemoryPart(part.index, part.amounts) for part in parts]

    def divide(
        self, parts: Sequence[MemoryPart], splits: Sequence[Split]
    ) -> list[list[MemoryPart]]:
        def work(batch: list[int]) -> list[list[MemoryPart]]:
            return [self._divide(parts[position], splits[position]) for position in batch]

        return [children for done in _part_by_part(work, parts, PIECE) for children in done]

    def gather(self, part: MemoryPart, feature: int) -> NDArray[Any]:
        gathered = part.gathered
        if gathered is None or gathered[0] != feature:
            values = self.table.columns[feature].values.take(part.index)
            part.gathered = gathered = feature, values
        return gathered[1]

    def _divide(self, part: MemoryPart, split: Split) -> list[MemoryPart]:
        feature = self.schema.positions[split.feature]
        branches = self._branches(feature, split, self.gather(part, feature))
        divided = divide_rows(part.index, branches, count_branches(split))
        children = [MemoryPart(index, part.amounts) for index in divided]
        if part.histogram is not None and len(children) == 2:
            smaller, larger = sorted(children, key=lambda child: len(child.index))
            larger.remainder = part.histogram, smaller
        part.histogram = part.gathered = None
        return children

    def _branches(self, feature: int, split: Split, values: NDArray[Any]) -> NDArray[Any]:
        if isinstance(split, Cut):
            return branches_of_numbers(split, values)
        categories = self.schema.features[feature].categories
        if feature not in self._codes:
            self._codes[feature] = {category: code for code, category in enumerate(categories)}
        return CategoryRoutes(split, self._codes[feature]).branches(values)

    def total(self, parts: Sequence[MemoryPart]) -> tuple[Floats, Floats]:
        sums = [self._tally(part, part.index, 0, 1) for part in parts]
        rows, mass = rows_and_mass(np.concatenate(sums, axis=2))
        return rows.T, mass.T

    def total_first_met(self, whens: Sequence[Expression]) -> tuple[Floats, Floats]:
        whole, slots = self.select(ALL_FOLDS), first_met(self.table, whens)
        rows, mass = rows_and_mass(self._tally(whole, whole.index, slots, len(whens) + 1))
        return rows.T, mass.T

    def _tally(self, part: MemoryPart, rows: Ints, codes: NDArray[Any] | int, width: int) -> Floats:
        """Shape (amounts, strata, width): the sums of some of the part's rows, by their code."""
        keys = self._strata.take(rows).astype(np.min_scalar_type(self._n_strata * width))
        keys *= width
        np.add(keys, codes, out=keys, casting="unsafe")
        sums = tally(keys, part.amounts_of(rows), self._n_strata * width)
        return sums.reshape(-1, self._n_strata, width)

    def count(
        self, parts: Sequence[MemoryPart], use: Callable[[AnyCounts], Result]
    ) -> list[Result]:
        builder, features = self.builder, len(self.schema.features)
        sizes = [len(part.index) for part in parts]
        # A histogram is worth its memory once the part's values far outnumber its cells.
        n_amounts = max((len(p.amounts) for p in parts if p.amounts is not None), default=1)
        least = max(2 * n_amounts * self._n_strata * builder.width, PIECE // 16) // features
        order = sorted(range(len(parts)), key=sizes.__getitem__)
        large = [position for position in order if sizes[position] > least]
        self._fill_histograms([parts[position] for position in large])

        def cost(position: int) -> tuple[int, int]:
            values = sizes[position] * features
            if builder.sparse and sizes[position] <= least:
                return position, values + self._n_strata * features
            scored = min(values, builder.width) * min(sizes[position], self._n_strata)
            return position, scored if sizes[position] > least else max(values, scored)

        def work(batch: list[int]) -> Result:
            kept = [h for position in batch if (h := parts[position].histogram) is not None]
            if len(kept) == len(batch):
                return use(builder.from_histograms(np.array(batch), kept))
            some = [parts[at] for at in batch]
            rows = [part.index for part in some]
            return use(builder.from_rows(np.array(batch), rows, _amounts_end_to_end(some)))

        small = order[: len(order) - len(large)]
        jobs = [batch for run in (large, small) for batch in batches(map(cost, run), 2 * PIECE)]
        return in_parallel(work, jobs)

    def _fill_histograms(self, parts: Sequence[MemoryPart]) -> None:
        direct = dict.fromkeys(part.remainder[1] if part.remainder else part for part in parts)
        builder = self.builder
        step = max(8 * PIECE, 16 * self._n_strata * builder.width) // len(self.schema.features)
        pieces = [
            (part, part.index[start : start + step])
            for part in direct
            for start in range(0, len(part.index), step)
        ]
        jobs = list(batches(enumerate(len(rows) for _, rows in pieces), step))

        def work(batch: list[int]) -> list[Floats]:
            some = (pieces[at] for at in batch)
            return [builder.histogram(rows, part.amounts_of(rows)) for part, rows in some]

        done = in_parallel(work, jobs)
        found: dict[MemoryPart, Floats] = {}
        for (part, _), histogram in zip(pieces, (h for some in done for h in some), strict=True):
            found[part] = found[part] + histogram if part in found else histogram
        for part in parts:
            if part.remainder:
                whole, sibling = part.remainder
                part.histogram, part.remainder = whole - found[sibling], None
            else:
                part.histogram = found[part]

    def inspect(
        self, windows: Sequence[Window], use: Callable[[AnyCounts], Result]
    ) -> list[Result]:
        sparse = self._n_strata > MOST_DENSE_STRATA
        inspect = self._inspect_sparse if sparse else self._inspect_dense

        def work(batch: list[int]) -> Result:
            return use(inspect(np.array(batch), [windows[at] for at in batch]))

        parts = [window.part for window in windows]
        return _part_by_part(work, parts, 8 * PIECE // self._n_strata)

    def _inspect_dense(self, asked: Ints, windows: Sequence[Window]) -> Counts:
        values, sums = zip(*map(self._tally_window, windows), strict=True)
        cells, rows, mass = occupied(np.concatenate(sums, axis=2))
        starts = np.searchsorted(cells, np.cumsum([0, *map(len, values)]))
        return Counts(asked, starts, np.concatenate(values)[cells], rows, mass)

    def _inspect_sparse(self, asked: Ints, windows: Sequence[Window]) -> SparseCounts:
        values, codes = zip(*map(self._encode_window, windows), strict=True)
        bounds = np.cumsum([0, *map(len, values)])
        rows = np.concatenate([window.part.index for window in windows])
        cells = np.concatenate(codes) + np.repeat(bounds[:-1], list(map(len, codes)))
        keys = cells * self._n_strata + self._strata.take(rows)
        amounts = _amounts_end_to_end([window.part for window in windows])
        cells, entries = tally_sparse(keys, amounts, self._n_strata)
        starts = np.searchsorted(cells, bounds)
        return SparseCounts(asked, starts, np.concatenate(values)[cells], *entries, self._n_strata)

    def _encode_window(self, window: Window) -> tuple[Floats, NDArray[Any]]:
        """The window's values, of which some may be on no row, and each row's position in them."""
        part, feature, low, high = window
        column = self.gather(part, feature)
        if self.schema.categorical[feature]:
            size = len(self.schema.features[feature].categories)
            codes = np.minimum(column.astype(np.min_scalar_type(size)), size)
            present = np.arange(size + 1)
            if size > len(codes):
                present, codes = np.unique(codes, return_inverse=True)
            return np.where(present == size, np.nan, present), codes
        values, inside, inside_codes = _inside_window(column, low, high)
        codes = (column >= high).astype(np.min_scalar_type(len(values)))
        codes *= len(values) - 2
        codes[inside] = inside_codes
        codes[np.isnan(column)] = len(values) - 1
        return values, codes

    def _tally_window(self, window: Window) -> tuple[Floats, Floats]:
        """The window's values, and their sums. A part's histogram saves most counting."""
        part, feature, low, high = window
        bins = self.schema.bins[feature]
        if part.histogram is None or (bins and low not in bins.edges):
            values, codes = self._encode_window(window)
            return values, self._tally(part, part.index, codes, len(values))
        first = self.builder.offsets[feature]
        if bins is None:
            cells = slice(first, first + len(self.schema.features[feature].categories) + 1)
            return self.builder.values[cells], part.histogram[..., cells]
        values, inside, codes = _inside_window(self.gather(part, feature), low, high)
        counts = self._tally(part, part.index.take(inside), codes, len(values))
        binned = part.histogram[..., first : first + len(bins.edges) + 2]
        counts[..., 0] = binned[..., : bins.edges.searchsorted(low, "right")].sum(axis=-1)
        counts[..., -1] = binned[..., -1]
        counts[..., -2] = binned.sum(axis=-1) - counts.sum(axis=-1)
        return values, counts


def _amounts(table: Table, counts: Ints | None, masses: Floats | None) -> Floats | None:
    """See `MemoryPart.amounts`. A row's mass is that of each of the rows that it stands for."""
    if masses is None:
        return None if counts is None else counts.astype(np.float64)[None]
    statistics = as_statistics(masses, table.span.scaled(table.labels)) if table.span else [masses]
    amounts = np.array([np.ones(len(masses)), *statistics])
    return amounts if counts is None else amounts * counts


def _amounts_end_to_end(parts: Sequence[MemoryPart]) -> Floats | None:
    taken = [part.amounts.take(part.index, axis=1) for part in parts if part.amounts is not None]
    return np.concatenate(taken, axis=1) if taken else None


def _find_bins(table: Table) -> tuple[Bins | None, ...]:
    def find(column: Column) -> Bins | None:
        return None if column.feature.categorical else find_bins(column.values, table.counts)

    return tuple(in_parallel(find, table.columns))


def _count_categories(table: Table) -> tuple[Floats | None, ...]:
    def count(column: Column) -> Floats | None:
        if not column.feature.categorical:
            return None
        # A missing value is -1, and so lands in the spare place at the end.
        rows = np.zeros(len(column.feature.categories) + 1)
        np.add.at(rows, column.values, 1.0 if table.counts is None else table.counts)
        return rows[:-1]

    return tuple(in_parallel(count, table.columns))


def _inside_window(numbers: Floats, low: float, high: float) -> tuple[Floats, Ints, Ints]:
    """The window's values, the rows strictly inside it, and their positions in those values."""
    inside = ((numbers > low) & (numbers < high)).nonzero()[0]
    between = numbers.take(inside)
    # `np.unique` has an overhead that outweighs the work on a small part.
    ordered = np.sort(between)
    later = ordered[1:].compress(ordered[1:] != ordered[:-1])
    values = np.concatenate([[low], ordered[:1], later, [high, np.nan]])
    return values, inside, values.searchsorted(between)


def _part_by_part(
    work: Callable[[list[int]], Result], parts: Sequence[MemoryPart], budget: int
) -> list[Result]:
    """Run `work` on batches of positions that hold about `budget` rows."""
    sizes = [len(part.index) for part in parts]
    # With small parts the time goes on Python itself, and threads only get in each other's way.
    if sum(sizes) < len(sizes) * PIECE // 16:
        return [work(batch) for batch in batches(enumerate(sizes), budget)]
    return in_parallel(work, list(batches(enumerate(sizes), min(budget, PIECE))))
