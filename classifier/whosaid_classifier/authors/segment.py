"""An immutable table of counts by feature and slot, in compressed sparse rows, at about three bytes a cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.authors.arrays import Keys, find_run_starts

type PackedCells = NDArray[np.uint64]
"""One integer a cell: 32 bits of key, 24 of slot and 8 of count, so that a plain sort orders them by key and slot."""

_SLOT_BITS, _COUNT_BITS = 24, 8
_MAX_COUNT_PER_CELL = 127
"""A larger count takes several cells, which keeps every cell's count in one byte."""
_MERGE_BLOCK_CELL_COUNT = 50_000


def pack_cells(keys: Keys, slots: NDArray[Any], counts: NDArray[np.int8]) -> PackedCells:
    """Return each cell as one integer."""
    cells = keys.astype(np.uint64)
    cells <<= _SLOT_BITS
    cells |= slots
    cells <<= _COUNT_BITS
    cells |= counts.view(np.uint8)
    return cells


@dataclass(frozen=True, slots=True)
class Segment:
    """The cells of `keys[i]` are `offsets[i]:offsets[i + 1]` of `slots` and `counts`, in order of slot."""

    keys: Keys
    """Sorted and distinct."""
    offsets: NDArray[np.int32]
    slots: NDArray[np.unsignedinteger]
    """Of the narrowest type that holds them."""
    counts: NDArray[np.int8]
    """Negative for what is forgotten, until it is merged with the segment that learned it."""

    @classmethod
    def from_sorted(cls, cells: PackedCells) -> Segment:
        """Sum cells of the same key and slot, and drop those whose sum is zero. Overwrites `cells`."""
        counts = cells.astype(np.int8)
        cells >>= _COUNT_BITS
        group_starts = find_run_starts(cells).nonzero()[0]
        # Most groups are one cell, on which `reduceat` is slower than differences of a running sum.
        running_sums = np.zeros(len(counts) + 1, np.int32)
        running_sums[1:] = counts
        np.add.accumulate(running_sums, dtype=np.int32, out=running_sums)
        sums = np.diff(running_sums.take(group_starts), append=running_sums[-1:])
        if sums.all() and np.abs(sums).max(initial=0) <= _MAX_COUNT_PER_CELL:
            counts = sums.astype(np.int8)
        else:
            counts, cells_per_sum = _split_large_counts(sums)
            group_starts = group_starts.repeat(cells_per_sum)
        cells = cells.take(group_starts)
        slots = cells.astype(np.uint32) & (2**_SLOT_BITS - 1)
        cells >>= _SLOT_BITS
        key_starts = find_run_starts(cells).nonzero()[0]
        offsets = np.append(key_starts, len(cells)).astype(np.int32)
        slot_dtype = np.min_scalar_type(slots.max(initial=0))
        return cls(cells.take(key_starts).astype(np.uint32), offsets, slots.astype(slot_dtype), counts)

    @classmethod
    def merge(cls, segments: Sequence[Segment]) -> Segment:
        """Return the sum of `segments`.

        It works on one range of keys at a time, since merging takes ten times the memory of its input, and so that
        other threads never wait long for the GIL.
        """
        if len(segments) == 1:
            return segments[0]
        largest = max(segments, key=len)
        block_key_count = len(largest.keys) * _MERGE_BLOCK_CELL_COUNT // sum(map(len, segments)) + 1
        bounds = largest.keys[block_key_count::block_key_count]
        ranges = [pairwise([0, *segment.keys.searchsorted(bounds).tolist(), len(segment.keys)]) for segment in segments]
        pieces = []
        for spans in zip(*ranges, strict=True):
            cells = np.concatenate([segment._pack_range(*span) for segment, span in zip(segments, spans, strict=True)])
            cells.sort(kind="stable")  # timsort, which only has to merge the sorted parts
            pieces.append(cls.from_sorted(cells))
        return cls.concatenate(pieces)

    @classmethod
    def concatenate(cls, pieces: Sequence[Segment]) -> Segment:
        """Return one segment for `pieces`, which cover successive ranges of keys."""
        piece_offsets = accumulate(map(len, pieces), initial=0)
        offsets = [piece.offsets[1:] + offset for piece, offset in zip(pieces, piece_offsets, strict=False)]
        return cls(
            np.concatenate([piece.keys for piece in pieces]),
            np.concatenate([pieces[0].offsets[:1], *offsets]),
            np.concatenate([piece.slots for piece in pieces]),
            np.concatenate([piece.counts for piece in pieces]),
        )

    def _pack_range(self, start: int, stop: int) -> PackedCells:
        offsets = self.offsets[start : stop + 1]
        cells = slice(offsets[0], offsets[-1])
        return pack_cells(self.keys[start:stop].repeat(np.diff(offsets)), self.slots[cells], self.counts[cells])

    def __len__(self) -> int:
        """Return the number of cells."""
        return len(self.counts)

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        return self.keys, self.offsets, self.slots, self.counts

    def copy_range(self, start: int, stop: int) -> Segment:
        """Return a copy of `keys[start:stop]` and their cells. A view would keep the whole segment alive."""
        offsets = self.offsets[start : stop + 1]
        cells = slice(offsets[0], offsets[-1])
        return Segment(
            self.keys[start:stop].copy(), offsets - offsets[0], self.slots[cells].copy(), self.counts[cells].copy()
        )


def _split_large_counts(sums: NDArray[np.int32]) -> tuple[NDArray[np.int8], NDArray[np.int32]]:
    """Return one-byte counts that add up to each of `sums`, and their number: 300 is 127, 127 and 46; 0 is none."""
    cells_per_sum = (np.abs(sums) + _MAX_COUNT_PER_CELL - 1) // _MAX_COUNT_PER_CELL
    counts = sums.clip(-_MAX_COUNT_PER_CELL, _MAX_COUNT_PER_CELL).astype(np.int8).repeat(cells_per_sum)
    large = (cells_per_sum > 1).nonzero()[0]
    last_cells = cells_per_sum.cumsum().take(large) - 1
    counts[last_cells] = sums[large] - counts[last_cells] * (cells_per_sum[large] - 1)
    return counts, cells_per_sum
