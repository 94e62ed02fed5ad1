"""The n-grams of a batch's streams, each identified by a hash (the hashing trick).

They form a grid with an entry for each column (the starting symbol) and extent (the length minus one). A position is an
index into the flattened grid: `column * EXTENT_COUNT + extent`.
"""

from enum import IntEnum
from functools import lru_cache
from itertools import accumulate, cycle, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.authors.arrays import Integers
from whosaid_classifier.authors.streams import STREAM_COUNT, Stream, Streams

VERSION = 3
"""Changes whenever features, traces, saved counts or saved weights change meaning."""

MAX_NGRAM_LENGTH = 5
EXTENT_COUNT = MAX_NGRAM_LENGTH + 1
"""The last extent is never a feature, so a step to a shorter or longer n-gram needs no bounds check."""
_MULTIPLIER = np.array(0x9E3779B97F4A7C15, np.uint64)  # 2⁶⁴ over the golden ratio, as in Fibonacci hashing
_SEED_BY_STREAM = {
    Stream.CHARACTERS: 1,
    Stream.WORDS: 2,
    Stream.SHAPE: 3,
    Stream.FRAME: 4,
    Stream.HABITS: 5,
    Stream.OUTLINES: 6,
}


class FeatureType(IntEnum):
    """A group of features that share one total for each author. Traces and saved weights depend on the values."""

    SHORT_NGRAMS = 0
    LONG_NGRAMS = 1
    STARTS = 2
    ENDS = 3
    WORDS = 4
    PHRASES = 5
    SHAPE = 6
    FRAME = 7
    HABITS = 8
    OUTLINES = 9


FEATURE_TYPE_COUNT = len(FeatureType)
NO_FEATURE = FEATURE_TYPE_COUNT
"""The feature type of an n-gram that is not counted."""


class SymbolContext(NamedTuple):
    """Everything that determines the feature types of the n-grams that start at a symbol."""

    stream: Stream
    is_first: bool
    remaining_count: int
    """The number of symbols from this one to the end of the stream, capped at `EXTENT_COUNT`."""


def _get_feature_type(context: SymbolContext, length: int) -> int:
    """Return the type of the n-gram of `length` symbols that starts in `context`, or `NO_FEATURE`."""
    stream, is_first, remaining_count = context
    is_last = length == remaining_count
    if stream in (Stream.HABITS, Stream.OUTLINES):
        return FeatureType[stream.name] if length == 1 else NO_FEATURE
    is_boundary_symbol = length == 1 and (is_first or is_last)
    if length > min(remaining_count, MAX_NGRAM_LENGTH) or is_boundary_symbol:
        return NO_FEATURE
    if stream is Stream.WORDS:
        return {1: FeatureType.WORDS, 2: FeatureType.PHRASES}.get(length, NO_FEATURE)
    if stream is Stream.SHAPE:
        return FeatureType.SHAPE if length > 1 else NO_FEATURE
    if stream is Stream.FRAME:
        return FeatureType.FRAME if length in (2, 3) else NO_FEATURE
    if is_first or is_last:
        return FeatureType.ENDS if is_last else FeatureType.STARTS
    # Inner 5-grams would take a fifth of the memory and add almost no accuracy.
    if length == MAX_NGRAM_LENGTH:
        return NO_FEATURE
    return FeatureType.SHORT_NGRAMS if length <= 2 else FeatureType.LONG_NGRAMS


CONTEXTS = [
    SymbolContext(stream, is_first, remaining_count)
    for stream in Stream
    for is_first in (False, True)
    for remaining_count in range(1, EXTENT_COUNT + 1)
]
FEATURE_TYPES = np.array(
    [[_get_feature_type(context, extent + 1) for extent in range(EXTENT_COUNT)] for context in CONTEXTS], np.uint8
)
"""(contexts, extents)"""
_SEEDS = np.array([_SEED_BY_STREAM[context.stream] << 40 for context in CONTEXTS], np.uint64)
_CONTEXT_IDS: dict[tuple[int, bool, int], int] = {context: index for index, context in enumerate(CONTEXTS)}


# Erasure: the cache holds only lengths.
@lru_cache(maxsize=2048)
def _get_context_ids(stream: int, length: int) -> bytes:
    """Return the index into `CONTEXTS` of each symbol of a stream of `length` symbols."""
    return bytes(_CONTEXT_IDS[stream, index == 0, min(length - index, EXTENT_COUNT)] for index in range(length))


class NgramGrid(NamedTuple):
    """Every n-gram of a batch."""

    hashes: NDArray[np.uint64]
    """(positions,): the high 32 bits are the key. Undefined where the type is `NO_FEATURE`."""
    feature_types: NDArray[np.uint8]
    """(positions,)"""
    context_ids: Integers
    """(columns,): indexes into `CONTEXTS`."""
    message_indexes: Integers
    """(columns,)"""
    stream_starts: list[int]
    """(messages × streams + 1,): the first column of each stream, then the column count."""


def hash_ngrams(streams: Streams) -> NgramGrid:
    """Return the n-grams of `streams`.

    The hash of an n-gram is (the hash of its prefix + its last symbol) × a constant, modulo 2⁶⁴. The hash of the empty
    prefix is a seed for the stream.
    """
    symbols, _, lengths = streams
    context_bytes = b"".join(map(_get_context_ids, cycle(range(STREAM_COUNT)), lengths, strict=False))
    context_ids = np.frombuffer(context_bytes, np.uint8).astype(np.int64)
    hashes = np.empty((len(symbols), EXTENT_COUNT), np.uint64)
    prefix_hashes = _SEEDS.take(context_ids)
    for extent in range(MAX_NGRAM_LENGTH):
        count = len(symbols) - extent
        prefix_hashes = np.multiply(prefix_hashes[:count] + symbols[extent:], _MULTIPLIER, hashes[:count, extent])
    stream_starts = list(accumulate(lengths, initial=0))
    message_widths = [stop - start for start, stop in pairwise(stream_starts[::STREAM_COUNT])]
    message_indexes = np.arange(len(message_widths)).repeat(message_widths)
    return NgramGrid(
        hashes.ravel(), FEATURE_TYPES.take(context_ids, 0).ravel(), context_ids, message_indexes, stream_starts
    )
