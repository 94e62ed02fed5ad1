"""Hashed features of a batch of messages, each with the position that it comes from."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache
from itertools import combinations
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.spam.batch import (
    FIRST_WIDE_CODE_POINT,
    SEPARATOR,
    CharacterClass,
    MessageBatch,
    split_into_batches,
)
from whosaid_classifier.spam.hashing import (
    Hashes,
    Indices,
    encode_code_points,
    hash_ngrams,
    hash_segments,
    mark_run_starts,
)
from whosaid_classifier.spam.keywords import find_keyword_groups_in_name, find_keywords
from whosaid_classifier.spam.links import Link
from whosaid_classifier.spam.parser import EVERYONE_MARK, LINK_MARK, MENTION_MARK, ParsedMessage
from whosaid_classifier.spam.perceptron import SparseMatrix
from whosaid_classifier.spam.sites import find_lure_words, has_cheap_tld

COLUMN_BITS = 22


class FeatureType(IntEnum):
    """An index into `_VALUE_BY_TYPE`."""

    NGRAM = 0
    WIDE_NGRAM = 1
    SHAPE = 2
    WORD = 3
    KEYWORD = 4
    KEYWORD_PAIR = 5
    SIGNAL = 6


# A word has a dozen n-grams and only one keyword feature.
_VALUE_BY_TYPE = np.array([0.6, 1.0, 0.7, 1.0, 2.0, 0.8, 3.0])
_TYPE_BITS = 3
_TYPICAL_SQUARED_NORM = 100.0
_MAX_SQUARED_NORM = 300.0

_SHAPE_RANGES = ["az", "AZ", "09", "ぁゖ", "ァー", "一鿿", "가힣", "ㄱㅣ", "ая", "АЯ"]
_SHAPE_SALT = np.array(0x5BD1E995, np.uint32)
_FORMS_WORD = np.isin(
    list(CharacterClass), [CharacterClass.LATIN, CharacterClass.HANGUL, CharacterClass.DIGIT, CharacterClass.SYMBOL]
)
# One pattern that starts with a character set, so that the text is scanned once and quickly.
_MARKER = re.compile(
    rf"[0-9$£€¥₩₽{MENTION_MARK}{EVERYONE_MARK}{LINK_MARK}](?:"
    rf"(?P<mention>(?<={MENTION_MARK}))|(?P<everyone>(?<={EVERYONE_MARK}))|(?P<link>(?<={LINK_MARK}))"
    r"|(?P<number>(?<=[0-9])(?:[ -]?[0-9]){7,})"
    r"|(?P<money>(?<![0-9]) ?[0-9]|(?<=[0-9]) ?(?:[$€万만円원]|[千億천억][円원]|usd|dollars)))"
)
_MENTION_COUNTS = (1, 3, 6)
_MAX_COUNTED_GROUPS = 6
_UNCOUNTED_GROUPS = frozenset({"community", "invite", "known link"})
_GROUPS_IN_LINK_NAMES = frozenset({"free", "prize", "goods", "claim", "adult"})


class Features(NamedTuple):
    """Every occurrence of a feature in a batch, sorted by column and then by position."""

    rows: Indices
    distinct_columns: Indices
    column_indices: Indices
    """Indices into `distinct_columns`, so that each weight is looked up once in a batch."""
    positions: Indices
    values: NDArray[np.float64]
    """Before scaling."""
    is_first: NDArray[np.bool_]
    """Whether it is the feature's first occurrence in its row. A feature counts once in each row."""


def compute_scales(squared_norms: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the factor for each row's feature values.

    Short rows are only partly normalised, or one unusual word would weigh as much as a whole advert. Beyond
    `_MAX_SQUARED_NORM` the score is proportional to the mean weight, so it does not grow with length.
    """
    capped = np.minimum(squared_norms, _MAX_SQUARED_NORM)
    scales: NDArray[np.float64] = (np.maximum(capped, 1) * _TYPICAL_SQUARED_NORM) ** -0.25
    return scales * _MAX_SQUARED_NORM / np.maximum(squared_norms, _MAX_SQUARED_NORM)


def extract_features(batch: MessageBatch) -> Features:
    """Return the features of `batch`. A link contributes its type and not its spelling."""
    codes = np.where(batch.classes == CharacterClass.DIGIT.value, ord("0"), batch.codes)
    ngrams, ngram_tags = _extract_ngrams(batch, codes)
    shapes, shape_tags = _extract_shapes(batch)
    words, word_tags = _extract_words(batch, codes)
    names, name_tags = _extract_named(batch)
    # A tag is a position and a type. One sort by (column, tag) makes a row's repeats adjacent.
    keys = np.concatenate([ngrams.ravel(), shapes.ravel(), words, names], dtype=np.int64)
    keys >>= 32 - COLUMN_BITS
    keys <<= 32
    keys |= np.concatenate([*[ngram_tags] * len(ngrams), *[shape_tags] * len(shapes), word_tags, name_tags])
    keys.sort()
    columns, positions = keys >> 32, (keys & 0xFFFFFFFF) >> _TYPE_BITS
    rows = batch.row_by_position[positions]
    starts_column = mark_run_starts(columns)
    is_first = starts_column | mark_run_starts(rows)
    values = _VALUE_BY_TYPE[keys & (1 << _TYPE_BITS) - 1]
    column_indices = starts_column.astype(np.intp).cumsum() - 1
    return Features(rows, columns.compress(starts_column), column_indices, positions, values, is_first)


def build_matrix(messages: Iterable[ParsedMessage]) -> SparseMatrix:
    """Return the scaled feature vectors of `messages`, for training."""
    matrices = []
    for batch in split_into_batches(messages):
        features = extract_features(batch)
        indices = features.is_first.nonzero()[0]
        indices = indices[features.rows[indices].astype(np.uint16).argsort(kind="stable")]
        rows, values = features.rows[indices], features.values[indices]
        values *= compute_scales(np.bincount(rows, values * values))[rows]
        columns = features.distinct_columns[features.column_indices[indices]].astype(np.int32)
        matrices.append(SparseMatrix(rows.astype(np.int32), columns, values.astype(np.float32), len(batch.messages)))
    return SparseMatrix.stack(matrices)


def _extract_ngrams(batch: MessageBatch, codes: NDArray[np.uint32]) -> tuple[Hashes, Indices]:
    """Return the letter 3- to 5-grams, or the 1- to 3-grams where they start in Japanese or Korean."""
    letter_codes = codes[batch.letter_positions]
    indices = (letter_codes != ord(SEPARATOR[0])).nonzero()[0]
    table, is_wide = hash_ngrams(letter_codes, 5), letter_codes >= FIRST_WIDE_CODE_POINT
    tags = batch.letter_positions << _TYPE_BITS | is_wide
    return np.where(is_wide, table[:3], table[2:]).take(indices, axis=1), tags[indices]


def _extract_words(batch: MessageBatch, codes: NDArray[np.uint32]) -> tuple[Hashes, Indices]:
    """Return the Latin and Korean words, the numbers and the single symbols."""
    starts = (mark_run_starts(batch.classes) | (batch.classes == CharacterClass.SYMBOL.value)).nonzero()[0]
    indices = _FORMS_WORD.take(batch.classes[starts]).nonzero()[0]
    return hash_segments(codes, starts)[indices], starts[indices] << _TYPE_BITS | FeatureType.WORD.value


@cache
def _build_shape_table() -> NDArray[np.uint32]:
    """Return each code point's shape: the first letter of its script and case, or itself. Emoji share the last."""
    table = np.arange(1 << 16, dtype=np.uint32)
    for first, last in (map(ord, letters) for letters in _SHAPE_RANGES):
        table[first : last + 1] = first
    return table


def _extract_shapes(batch: MessageBatch) -> tuple[Hashes, Indices]:
    """Return the 2- to 4-grams of the layout: "WIN $500!!" has the shape "A $0!"."""
    shapes = _build_shape_table().take(encode_code_points(batch.cased_text), mode="clip")
    is_separator = shapes == ord(SEPARATOR[0])
    starts = (mark_run_starts(shapes) | is_separator).nonzero()[0]
    indices = (~is_separator[starts]).nonzero()[0]
    table = hash_ngrams(shapes[starts] + _SHAPE_SALT, 4)
    return table[1:].take(indices, axis=1), starts[indices] << _TYPE_BITS | FeatureType.SHAPE.value


# Erasure: the names come from a fixed vocabulary, not from any text.
@cache
def _hash_name(*name: str | int) -> int:
    return crc32(repr(name).encode())


def _extract_named(batch: MessageBatch) -> tuple[Hashes, Indices]:
    """Return the signals, and each row's keyword groups with their pairs and their count."""
    hashes: list[int] = []
    tags: list[int] = []
    position_by_group_by_row: defaultdict[int, dict[str, int]] = defaultdict(dict)
    rows = batch.row_by_position.data
    for name, position, is_group in _find_groups_and_signals(batch):
        if is_group:
            position_by_group_by_row[rows[position]].setdefault(name, position)
        hashes.append(_hash_name(name, is_group))
        tags.append(position << _TYPE_BITS | (FeatureType.KEYWORD if is_group else FeatureType.SIGNAL))
    for position_by_group in position_by_group_by_row.values():
        for (group, position), (other_group, other_position) in combinations(sorted(position_by_group.items()), 2):
            hashes.append(_hash_name(group, other_group))
            tags.append(max(position, other_position) << _TYPE_BITS | FeatureType.KEYWORD_PAIR)
        positions = [position for group, position in position_by_group.items() if group not in _UNCOUNTED_GROUPS]
        for count, position in enumerate(positions[:_MAX_COUNTED_GROUPS], 1):
            hashes.append(_hash_name(count))
            tags.append(position << _TYPE_BITS | FeatureType.KEYWORD)
    return np.array(hashes, dtype=np.uint32), np.array(tags, dtype=np.intp)


def _find_groups_and_signals(batch: MessageBatch) -> Iterator[tuple[str, int, bool]]:
    """Yield `(name, position, is_group)`. Money, `@everyone`, styling and links count as keyword groups."""
    for group, position in find_keywords(batch):
        if group != "warning":
            yield group, position, True
    links = (link for message in batch.messages for link in message.links)
    mention_counts: defaultdict[int, int] = defaultdict(int)
    for match in _MARKER.finditer(batch.text):
        name, position = str(match.lastgroup), match.start()
        if name == "link":
            link = next(links)
            yield from ((group, position, True) for group in _get_link_groups(link))
            yield from ((signal, position, False) for signal in _get_link_signals(link))
        elif name == "mention":
            row = batch.row_by_position.data[position]
            mention_counts[row] += 1
            if mention_counts[row] in _MENTION_COUNTS:
                yield f"{mention_counts[row]} mentions", position, False
        else:
            yield name, position, name != "number"
    for message, position in zip(batch.messages, batch.row_starts.tolist(), strict=True):
        if message.styles:
            yield "styled", position, True
            yield from ((style, position, False) for style in message.styles)


def _get_link_groups(link: Link) -> list[str]:
    """Return the link's own groups, and those of the keywords in its name, as in discord.gg/freegift."""
    if link.is_download:
        return ["other link", "run_this"]
    if link.is_well_known:
        return ["known link"]
    if link.site_type == "shortener":
        return ["other link"]
    name = link.domain.rpartition(".")[0] if link.site_type == "unknown" else link.page.rpartition("/")[2]
    own_groups = ["other link", "invite"] if link.site_type == "invite" else ["other link"]
    return own_groups + sorted(find_keyword_groups_in_name(name) & _GROUPS_IN_LINK_NAMES)


def _get_link_signals(link: Link) -> list[str]:
    is_unknown = link.site_type == "unknown"
    is_present_by_signal = {
        link.site_type: True,
        "lure": is_unknown and bool(find_lure_words(link.host)),
        "cheap TLD": is_unknown and has_cheap_tld(link.host),
        "download": link.is_download,
        "deceptive": link.is_deceptive,
    }
    return [signal for signal, is_present in is_present_by_signal.items() if is_present]
