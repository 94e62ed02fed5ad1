"""Feature extraction for queries: the distinct n-grams of a batch, and their occurrences in each message."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.authors.arrays import Integers, Keys, find_run_starts, iter_batches, measure_runs
from whosaid_classifier.authors.ngrams import EXTENT_COUNT, NO_FEATURE, hash_ngrams
from whosaid_classifier.authors.records import Post
from whosaid_classifier.authors.streams import STREAM_COUNT, Stream, encode_streams
from whosaid_classifier.markup import mask_markup, sanitize_text
from whosaid_classifier.words import tokenize_masked_texts

MAX_QUERY_LENGTH = 600
NULL_FEATURE = -1
"""The id of a feature that nobody has used. Arrays by feature id have a last element for it."""
_NULL_POSITION = np.zeros(1, np.int64)  # a start symbol, which is no feature
_MAX_REPEAT_COUNT = 6
_MESSAGE_OVERHEAD = 8
"""The number of characters that yield as many features as a message's habits, outlines and boundaries."""

type WordLists = Sequence[Sequence[str] | None]
"""The words of each text, or None where it must be tokenized."""


def iter_text_batches[T](
    items: Iterable[T], get_text: Callable[[T], str], max_character_count: int
) -> Iterator[list[T]]:
    """Yield lists of `items` whose texts add up to about `max_character_count`, to bound the memory of a batch."""
    return iter_batches(items, lambda item: len(get_text(item)) + _MESSAGE_OVERHEAD, max_character_count)


def mask_and_tokenize(
    texts: Sequence[str], word_lists: WordLists, max_length: int
) -> tuple[list[str], list[Sequence[str]]]:
    """Return the masked texts and their words. A text over `max_length` keeps its two ends, where habits show most."""
    masked_texts, known_word_lists = list(map(mask_markup, texts)), list(word_lists)
    for index, masked_text in enumerate(masked_texts):
        if len(masked_text) > max_length:
            masked_texts[index] = mask_markup(f"{texts[index][: max_length // 2]} {texts[index][-max_length // 2 :]}")
            known_word_lists[index] = None
    pairs = zip(masked_texts, known_word_lists, strict=True)
    new_word_lists = iter(tokenize_masked_texts([text for text, words in pairs if words is None]))
    return masked_texts, [next(new_word_lists) if words is None else words for words in known_word_lists]


class MessageFeatures(NamedTuple):
    """One message of a `FeatureBatch`. Its columns are counted from its own start."""

    text: str
    words: Sequence[str]
    feature_ids: NDArray[np.int32]
    """(columns, extents)"""
    stream_starts: list[int]
    """The first column of each stream, then the column count."""


@dataclass(frozen=True, slots=True)
class FeatureBatch:
    """The features of several messages. A feature id is an index into `keys`.

    An occurrence is the first position of a feature in a message. Occurrences are in order of position, and each
    message begins with one of `NULL_FEATURE`, so that no segmented sum over them is empty.
    """

    texts: Sequence[str]
    """(messages,), masked."""
    word_lists: Sequence[Sequence[str]]
    stream_starts: list[int]
    """(messages × streams + 1,)"""
    keys: Keys
    """(features,), sorted. Features whose hashes collide have equal keys."""
    feature_positions: Integers
    """(features + 1,): the first position of each feature in the batch."""
    feature_ids: NDArray[np.int32]
    """(positions,)"""
    feature_types: NDArray[np.uint8]
    """(positions,)"""
    repeat_counts: NDArray[np.uint8]
    """(positions,): at an occurrence, how often the feature appears in the message, up to `_MAX_REPEAT_COUNT`."""
    context_ids: Integers
    """(columns,)"""
    properties: NDArray[np.uint8]
    """(columns,)"""
    message_indexes: Integers
    """(columns,)"""
    occurrence_positions: Integers
    """(occurrences,)"""

    def get_message(self, index: int) -> MessageFeatures:
        """Return the features of the message at `index`."""
        starts = self.stream_starts[index * STREAM_COUNT : (index + 1) * STREAM_COUNT + 1]
        feature_ids = self.feature_ids.reshape(-1, EXTENT_COUNT)[starts[0] : starts[-1]]
        relative_starts = [start - starts[0] for start in starts]
        return MessageFeatures(self.texts[index], self.word_lists[index], feature_ids, relative_starts)


def extract_features(texts: Sequence[str], word_lists: WordLists | None = None) -> FeatureBatch:
    """Return the features of one or more raw `texts`."""
    masked_texts, all_word_lists = mask_and_tokenize(texts, word_lists or [None] * len(texts), MAX_QUERY_LENGTH)
    streams = encode_streams(masked_texts, all_word_lists)
    hashes, feature_types, context_ids, message_indexes, stream_starts = hash_ngrams(streams)
    # Whether an n-gram starts its stream is a meta-feature. Only for habits does the hash not already determine it.
    hashes[::EXTENT_COUNT][np.array(stream_starts[Stream.HABITS :: STREAM_COUNT])] ^= 1 << 31

    # One sort of (hash, position) groups equal n-grams in the batch, and within that, in each message. The hash keeps
    # more than the key's 32 bits, so that colliding keys do not make one message's scores depend on another's text.
    position_bit_count = len(hashes).bit_length()
    positions = (feature_types != NO_FEATURE).nonzero()[0]
    packed = hashes.take(positions)
    packed &= 2**64 - 2**position_bit_count
    packed |= positions.view(np.uint64)
    packed.sort()
    positions = (packed & 2**position_bit_count - 1).view(np.int64)
    packed >>= position_bit_count
    is_new_feature = find_run_starts(packed)
    feature_starts, feature_lengths = measure_runs(is_new_feature)
    feature_ids = np.empty(len(hashes), np.int32)
    feature_ids.fill(NULL_FEATURE)
    feature_ids[positions] = np.arange(len(feature_starts), dtype=np.int32).repeat(feature_lengths)

    is_occurrence = is_new_feature | find_run_starts(message_indexes.take(positions // EXTENT_COUNT))
    occurrence_starts, occurrence_lengths = measure_runs(is_occurrence)
    repeat_counts = np.zeros(len(hashes), np.uint8)
    repeat_counts[positions.take(occurrence_starts)] = np.minimum(occurrence_lengths, _MAX_REPEAT_COUNT)
    repeat_counts[::EXTENT_COUNT][np.array(stream_starts[:-1:STREAM_COUNT])] = 1  # the occurrences of `NULL_FEATURE`
    return FeatureBatch(
        texts=masked_texts,
        word_lists=all_word_lists,
        stream_starts=stream_starts,
        keys=(packed.take(feature_starts) >> 32 - position_bit_count).astype(np.uint32),
        feature_positions=np.concatenate([positions.take(feature_starts), _NULL_POSITION]),
        feature_ids=feature_ids,
        feature_types=feature_types,
        repeat_counts=repeat_counts,
        context_ids=context_ids,
        properties=streams.properties,
        message_indexes=message_indexes,
        occurrence_positions=repeat_counts.astype(np.bool_).nonzero()[0],
    )


def extract_post_features(posts: Sequence[Post]) -> FeatureBatch:
    """Return the features of one or more `posts`, without tokenizing those that have `words`."""
    return extract_features([post.text for post in posts], [post.words for post in posts])


def hash_words(words: Sequence[str]) -> Keys:
    """Return the key of each word's `FeatureType.WORDS` feature."""
    grid = hash_ngrams(encode_streams([""], [list(map(sanitize_text, words))]))
    first_column = grid.stream_starts[Stream.WORDS] + 1
    hashes = grid.hashes[first_column * EXTENT_COUNT :: EXTENT_COUNT][: len(words)]
    return (hashes >> 32).astype(np.uint32)
