"""A post's trace: its hashed features as bytes, which suffice to count it or to forget it.

A trace is little-endian 32-bit integers: the number of features of each type, then the keys in ascending order.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import attrgetter

import numpy as np

from whosaid_classifier.authors.arrays import Integers, Keys, find_run_starts
from whosaid_classifier.authors.features import iter_text_batches, mask_and_tokenize
from whosaid_classifier.authors.ngrams import EXTENT_COUNT, FEATURE_TYPE_COUNT, NO_FEATURE, hash_ngrams
from whosaid_classifier.authors.records import Post
from whosaid_classifier.authors.streams import encode_streams

_MAX_LEARNED_TEXT_LENGTH = 6000
_BATCH_CHARACTER_COUNT = 10_000
_INTEGER_SIZE = 4
_HEADER_SIZE = _INTEGER_SIZE * FEATURE_TYPE_COUNT


def traces(posts: Iterable[Post]) -> list[bytes]:
    """Return the trace of each post."""
    batches = iter_text_batches(posts, attrgetter("text"), _BATCH_CHARACTER_COUNT)
    return [trace for batch in batches for trace in _encode_traces(batch)]


def _encode_traces(posts: Sequence[Post]) -> list[bytes]:
    texts, word_lists = [post.text for post in posts], [post.words for post in posts]
    grid = hash_ngrams(encode_streams(*mask_and_tokenize(texts, word_lists, _MAX_LEARNED_TEXT_LENGTH)))
    # The post's index, 32 bits of key and 8 of type make one integer, so that one sort orders the whole batch.
    positions = (grid.feature_types != NO_FEATURE).nonzero()[0]
    packed = grid.message_indexes.take(positions // EXTENT_COUNT)
    packed <<= 32
    packed |= (grid.hashes.take(positions) >> 32).view(np.int64)
    packed <<= 8
    packed |= grid.feature_types.take(positions)
    packed.sort()
    packed = packed.compress(find_run_starts(packed >> 8))

    type_bins = (packed >> 40) * FEATURE_TYPE_COUNT + (packed & 0xFF)
    feature_counts = np.bincount(type_bins, minlength=len(posts) * FEATURE_TYPE_COUNT).reshape(len(posts), -1)
    headers, keys = feature_counts.astype("<u4").tobytes(), (packed >> 8).astype("<u4").tobytes()
    spans = pairwise([0, *(_INTEGER_SIZE * feature_counts.sum(axis=1).cumsum()).tolist()])
    return [
        headers[index * _HEADER_SIZE : (index + 1) * _HEADER_SIZE] + keys[start:stop]
        for index, (start, stop) in enumerate(spans)
    ]


def decode_traces(batch: Sequence[bytes]) -> tuple[Integers, Keys]:
    """Return the number of features by trace and type, and all the keys concatenated."""
    if all(len(trace) >= _HEADER_SIZE for trace in batch):
        headers = np.frombuffer(b"".join([trace[:_HEADER_SIZE] for trace in batch]), "<u4")
        feature_counts = headers.reshape(-1, FEATURE_TYPE_COUNT).astype(np.int64)
        expected_sizes = _HEADER_SIZE + _INTEGER_SIZE * feature_counts.sum(axis=1)
        if expected_sizes.tolist() == list(map(len, batch)):
            return feature_counts, np.frombuffer(b"".join([trace[_HEADER_SIZE:] for trace in batch]), "<u4")
    raise ValueError("A trace is damaged or was made by another version: its length disagrees with its header.")
