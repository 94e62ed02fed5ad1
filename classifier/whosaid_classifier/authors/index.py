"""Counts by feature and slot, in an LSM tree sharded by key, so that no single update takes long.

New cells go to a write buffer: a stack of segments that merge when they are of similar size. A full buffer is flushed
by key to shards, each also such a stack, and a shard that is full splits. So no merge handles more than one shard.
"""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from whosaid_classifier.authors.arrays import Keys
from whosaid_classifier.authors.lookup import SegmentSearch
from whosaid_classifier.authors.segment import Segment

_MAX_BUFFER_CELL_COUNT = 300_000
_MAX_SHARD_CELL_COUNT = 3_000_000
_MAX_OPTIMIZED_SHARD_COUNT = 5
_SIZE_RATIO = 2


class _SegmentStack:
    """Segments, each more than twice as large as the next.

    The counts in a stack never change, so copies of an index share stacks, even across threads. Compacting changes
    only their form, in one assignment, so it frees memory for every copy at once.
    """

    def __init__(self, *segments: Segment) -> None:
        self.segments = tuple(segment for segment in segments if len(segment))

    def __len__(self) -> int:
        return sum(map(len, self.segments))

    def push(self, segment: Segment) -> _SegmentStack:
        """Return a stack that also has `segment`, merged with those of similar size."""
        unmerged, merging, size = list(self.segments), [segment], len(segment)
        while unmerged and len(unmerged[-1]) <= _SIZE_RATIO * size:
            size += len(unmerged[-1])
            merging.append(unmerged.pop())
        return _SegmentStack(*unmerged, Segment.merge(merging))

    def compact(self) -> tuple[Segment, ...]:
        """Merge the segments and return the one that is left, or none if the counts cancel out."""
        segments = self.segments
        if len(segments) > 1:
            segments = self.segments = _SegmentStack(Segment.merge(segments)).segments
        return segments


class CellIndex:
    """The cells of all features: a write buffer over all keys, and shards that each hold a range of keys."""

    def __init__(self, shards: Sequence[Segment] = ()) -> None:
        self._buffer = _SegmentStack()
        self._shards = [_SegmentStack(segment) for segment in shards] or [_SegmentStack()]
        self._bounds = np.array([segment.keys[0] for segment in shards[1:]], np.uint32)
        """The lowest key of each shard but the first."""

    def copy(self) -> Self:
        """Return an index that is independent of this one, without copying any cell."""
        clone = object.__new__(type(self))
        clone._buffer, clone._shards, clone._bounds = self._buffer, self._shards.copy(), self._bounds
        return clone

    def add(self, segment: Segment) -> None:
        """Add the counts of `segment`, which are negative for what is forgotten."""
        self._buffer = self._buffer.push(segment)
        if len(self._buffer) > _MAX_BUFFER_CELL_COUNT:
            self._flush_buffer()

    def optimize(self) -> None:
        """Make lookups faster by leaving one segment in each shard.

        A large index keeps its write buffer: flushing it would replace every shard that it shares with its
        copies, and the merged shards would then take as much memory again.
        """
        if len(self._shards) <= _MAX_OPTIMIZED_SHARD_COUNT:
            self._flush_buffer()
        for shard in self._shards:
            shard.compact()

    def compact_shard(self, step: int) -> bool:
        """Merge the shard at `step` with its buffered cells, and return whether later shards exist."""
        remaining_parts = []
        for shard_index, part in self._iter_buffer_parts():
            if shard_index == step:
                self._shards[shard_index] = _SegmentStack(*self._shards[shard_index].segments, part)
            else:
                remaining_parts.append(part)
        self._buffer = _SegmentStack(Segment.concatenate(remaining_parts)) if remaining_parts else _SegmentStack()
        for shard in self._shards[step : step + 1]:
            shard.compact()
        return step + 1 < len(self._shards)

    def iter_merged_shards(self) -> Iterator[Segment]:
        """Yield all counts as one segment for each shard, without the cells of forgotten posts."""
        self.optimize()
        buffer_parts = dict(self._iter_buffer_parts())
        for shard_index, shard in enumerate(self._shards):
            segments = shard.compact()
            if shard_index in buffer_parts:
                segments = _SegmentStack(*segments, buffer_parts[shard_index]).compact()
            yield from segments

    @property
    def nbytes(self) -> int:
        segments = [segment for stack in (self._buffer, *self._shards) for segment in stack.segments]
        return sum(array.nbytes for segment in segments for array in segment.arrays)

    def plan_searches(self, keys: Keys) -> list[SegmentSearch]:
        """Return each segment that may hold some of the sorted keys, with the range of those keys."""
        searches = [SegmentSearch(segment, 0, len(keys)) for segment in self._buffer.segments]
        for shard_index, start, stop in self._partition_keys(keys):
            searches += [SegmentSearch(segment, start, stop) for segment in self._shards[shard_index].segments]
        return searches

    def _partition_keys(self, keys: Keys) -> list[tuple[int, int, int]]:
        """Return the index of each shard that some of the sorted keys belong to, and the range of those keys."""
        split_indexes = keys.searchsorted(self._bounds).tolist()
        ranges = enumerate(zip([0, *split_indexes], [*split_indexes, len(keys)], strict=True))
        return [(shard_index, start, stop) for shard_index, (start, stop) in ranges if start < stop]

    def _iter_buffer_parts(self) -> Iterator[tuple[int, Segment]]:
        """Yield the buffered cells partitioned by shard, each part with its shard's index."""
        for buffered in self._buffer.compact():
            for shard_index, start, stop in self._partition_keys(buffered.keys):
                yield shard_index, buffered.copy_range(start, stop)

    def _flush_buffer(self) -> None:
        for shard_index, part in self._iter_buffer_parts():
            self._shards[shard_index] = self._shards[shard_index].push(part)
        self._buffer = _SegmentStack()
        for shard_index in reversed(range(len(self._shards))):
            if len(self._shards[shard_index]) > _MAX_SHARD_CELL_COUNT:
                self._split_shard(shard_index)

    def _split_shard(self, shard_index: int) -> None:
        for segment in self._shards[shard_index].compact():
            # Uneven halves fill at different times, so the shards never all merge in one call.
            split_index = len(segment.keys) * 2 // 5
            if split_index:
                self._shards[shard_index : shard_index + 1] = (
                    _SegmentStack(segment.copy_range(0, split_index)),
                    _SegmentStack(segment.copy_range(split_index, len(segment.keys))),
                )
                self._bounds = np.insert(self._bounds, shard_index, segment.keys[split_index])
