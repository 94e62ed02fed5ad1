"""Reading the cells of many features from many segments, with few array operations for each segment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.authors.arrays import Integers, Keys, Mask, concatenate_ranges
from whosaid_classifier.authors.segment import Segment

_MIN_SLICED_RUN_LENGTH = 150
"""From this mean length on, slicing each run is faster than indexing every cell."""
_BLOCK_CELL_COUNT = 100_000


class SegmentSearch(NamedTuple):
    """A segment, and the range of the requested keys that it may contain."""

    segment: Segment
    start: int
    stop: int


class Cells(NamedTuple):
    """Three arrays with an element for each cell. A feature and a slot may have several cells, which add up."""

    key_indexes: Integers
    """Indexes into the requested keys."""
    slots: Integers
    counts: NDArray[np.int8]


_NO_CELLS = Cells(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int8))


@dataclass(frozen=True, slots=True)
class CellRuns:
    """The locations of some features' cells. A run is one feature's cells in one segment; each array is by run."""

    key_count: int
    segments: Sequence[Segment]
    segment_indexes: Integers
    """In ascending order."""
    key_indexes: Integers
    starts: Integers
    lengths: Integers

    @classmethod
    def find(cls, keys: Keys, searches: Sequence[SegmentSearch]) -> CellRuns:
        """Return the runs of the sorted `keys`. A key that a segment lacks gets an empty run."""
        if not searches:
            return cls(len(keys), [], *[_NO_CELLS.key_indexes] * 4)
        all_key_indexes = np.arange(len(keys))
        searched_indexes, nearest_keys, run_starts, run_stops = [], [], [], []
        for segment, start, stop in searches:
            indexes = segment.keys.searchsorted(keys[start:stop])
            searched_indexes.append(all_key_indexes[start:stop])
            nearest_keys.append(segment.keys.take(indexes, mode="clip"))
            run_starts.append(segment.offsets.take(indexes))
            run_stops.append(segment.offsets[1:].take(indexes, mode="clip"))
        key_indexes, starts = np.concatenate(searched_indexes), np.concatenate(run_starts, dtype=np.int64)
        is_found = np.concatenate(nearest_keys) == keys.take(key_indexes)
        lengths = (np.concatenate(run_stops) - starts) * is_found
        segment_indexes = np.arange(len(searches)).repeat(list(map(len, searched_indexes)))
        return cls(len(keys), [search.segment for search in searches], segment_indexes, key_indexes, starts, lengths)

    def select(self, selector: Mask | slice) -> CellRuns:
        """Return the runs that `selector` selects."""
        arrays = self.segment_indexes, self.key_indexes, self.starts, self.lengths
        return CellRuns(self.key_count, self.segments, *[array[selector] for array in arrays])

    def iter_blocks(self) -> Iterator[CellRuns]:
        """Yield consecutive parts of about `_BLOCK_CELL_COUNT` cells, to bound the memory that reading them takes."""
        ends = np.add.accumulate(self.lengths)
        start = 0
        while start < len(ends):
            stop = ends.searchsorted(ends[start] + _BLOCK_CELL_COUNT).item()
            yield self if stop - start == len(ends) else self.select(slice(start, stop))
            start = stop

    def read_cells(self, is_slot_selected: Mask | None = None) -> Cells:
        """Return the cells in order of run: all of them, or those of the slots in `is_slot_selected`."""
        ends = np.add.accumulate(self.lengths)
        if not len(ends) or not ends[-1]:
            return _NO_CELLS
        selections: list[tuple[Segment, slice | Integers]]
        if ends[-1] > _MIN_SLICED_RUN_LENGTH * len(ends):
            runs = zip(self.segment_indexes.tolist(), self.starts.tolist(), self.lengths.tolist(), strict=True)
            selections = [
                (self.segments[index], slice(start, start + length)) for index, start, length in runs if length
            ]
        else:
            indexes = concatenate_ranges(self.starts, self.lengths)
            segment_sizes = np.bincount(self.segment_indexes, self.lengths).astype(np.int64).tolist()
            spans = zip(self.segments, pairwise(accumulate(segment_sizes, initial=0)), strict=False)
            selections = [(segment, indexes[start:stop]) for segment, (start, stop) in spans if start < stop]
        slots = np.concatenate([segment.slots[cells] for segment, cells in selections], dtype=np.int64)
        counts = np.concatenate([segment.counts[cells] for segment, cells in selections])
        if is_slot_selected is None:
            return Cells(self.key_indexes.repeat(self.lengths), slots, counts)
        kept = is_slot_selected.take(slots).nonzero()[0]
        kept_lengths = kept.searchsorted(ends)
        kept_lengths[1:] -= kept_lengths[:-1]
        return Cells(self.key_indexes.repeat(kept_lengths), slots.take(kept), counts.take(kept))
