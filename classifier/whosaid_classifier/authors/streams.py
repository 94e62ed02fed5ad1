"""Six views of a message, each a sequence of 32-bit symbols from which n-grams are extracted."""

import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import chain, count
from operator import eq
from struct import pack
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.authors.characters import PROPERTIES, SCRIPT_COUNT, SHAPES, WORD_PROPERTIES
from whosaid_classifier.authors.records import ClueKind


class Stream(IntEnum):
    """The views of a message. The first four are enclosed in a start symbol and an end symbol."""

    CHARACTERS = 0
    WORDS = 1
    FRAME = 2
    """The words, with content words masked."""
    SHAPE = 3
    """The characters, with each run of one script collapsed to one symbol."""
    HABITS = 4
    """Properties of the whole message, such as its length."""
    OUTLINES = 5
    """Conjunctions of properties that lie too far apart for an n-gram to join them."""


STREAM_COUNT = len(Stream)
_SYMBOL_SIZE = 4
_START, _END = pack("<I", 0x110000), pack("<I", 0x110001)  # beyond Unicode, so no text contains them
_END_AND_START = _END + _START
_NO_SCRIPT = chr(SCRIPT_COUNT)
_MAX_SHORT_MESSAGE_LENGTH, _MIN_LONG_MESSAGE_LENGTH = 8, 60
_REPEATED_SHAPE = re.compile(r"([aAぁァ一가0ａ])\1++")
_FUNCTION_WORD = re.compile(r"[ぁ-ゖー]++|[a-zA-Z]{1,3}+|\w++['’]\w++|[\W_]++")
_LETTERS = re.compile(r"[\w\s]+")
_SEPARATOR = "\0"  # `mask_markup` removes it from every text


class Streams(NamedTuple):
    """The streams of a batch, concatenated message by message. The index of a symbol is called its column."""

    symbols: NDArray[np.uint64]
    """(columns,)"""
    properties: NDArray[np.uint8]
    """(columns,): a character's `PROPERTIES`, a word's `WORD_PROPERTIES`, or else `SCRIPT_COUNT`."""
    lengths: list[int]
    """(messages × streams,), including the start and end symbols."""


def encode_streams(texts: Sequence[str], word_lists: Sequence[Sequence[str]]) -> Streams:
    """Return the streams of the masked `texts`, whose words are `word_lists`."""
    all_words = _encode_words(list(chain.from_iterable(word_lists)))
    joined_texts = _SEPARATOR.join(texts)
    # Splitting on the group keeps one symbol of each run.
    shapes = "".join(_REPEATED_SHAPE.split(joined_texts.translate(SHAPES))).split(_SEPARATOR)
    punctuation_patterns = _LETTERS.sub("_", joined_texts).split(_SEPARATOR)

    lengths: list[int] = []
    symbols: list[bytes] = []
    properties: list[str] = []
    stop = 0
    for text, words, shape, punctuation in zip(texts, word_lists, shapes, punctuation_patterns, strict=True):
        start, stop = stop, stop + len(words)
        habits = _list_habits(text, punctuation)
        outlines = _list_outlines(text, words, shape, all_words.frame[start:stop])
        lengths += len(text) + 2, len(words) + 2, len(words) + 2, len(shape) + 2, len(habits), len(outlines)
        enclosed_streams = (
            text.encode("utf-32-le"),
            all_words.symbols[start * _SYMBOL_SIZE : stop * _SYMBOL_SIZE],
            all_words.frame_symbols[start * _SYMBOL_SIZE : stop * _SYMBOL_SIZE],
            shape.encode("utf-32-le"),
        )
        symbols += _START, _END_AND_START.join(enclosed_streams), _END, _hash_strings(habits + outlines)
        word_properties = f"{_NO_SCRIPT}{all_words.properties[start:stop]}{_NO_SCRIPT}"
        other_properties = _NO_SCRIPT * (len(shape) + 2 + len(habits) + len(outlines))
        properties += _NO_SCRIPT, text.translate(PROPERTIES), _NO_SCRIPT, word_properties * 2, other_properties
    return Streams(
        np.frombuffer(b"".join(symbols), "<u4").astype(np.uint64),
        np.frombuffer("".join(properties).encode(), np.uint8),
        lengths,
    )


class _EncodedWords(NamedTuple):
    """Each field has an element for each word."""

    symbols: bytes
    frame: list[str]
    frame_symbols: bytes
    properties: str


def _encode_words(words: Sequence[str]) -> _EncodedWords:
    """Return the contents of `Stream.WORDS` and `Stream.FRAME`. Each distinct word is masked and hashed once."""
    vocabulary = dict(zip(dict.fromkeys(words), count()))
    word_ids = list(map(vocabulary.__getitem__, words))
    initials = "".join([word[:1] or " " for word in vocabulary])
    frame = [
        word if _FUNCTION_WORD.fullmatch(word) else "*" + shape if word else "*"
        for word, shape in zip(vocabulary, initials.translate(SHAPES), strict=True)
    ]
    symbols = np.frombuffer(_hash_strings([*vocabulary, *frame]), "<u4").reshape(2, -1).take(word_ids, axis=1)
    return _EncodedWords(
        symbols[0].tobytes(),
        list(map(frame.__getitem__, word_ids)),
        symbols[1].tobytes(),
        "".join(map(initials.translate(WORD_PROPERTIES).__getitem__, word_ids)),
    )


def find_named_habits(text: str) -> list[ClueKind]:
    """Return the habits of the masked `text` that can be shown as clues. They come first in `Stream.HABITS`."""
    habits: list[ClueKind] = []
    if text[:1].islower():
        habits.append("lower_case")
    if text.isascii() and text.isupper():
        habits.append("upper_case")
    if text[-1:].isalnum():
        habits.append("no_end_mark")
    if 0 < len(text) <= _MAX_SHORT_MESSAGE_LENGTH:
        habits.append("short")
    if len(text) >= _MIN_LONG_MESSAGE_LENGTH:
        habits.append("long")
    if "\n" in text:
        habits.append("lines")
    return habits


# The strings below are hashed into saved counts: changing one changes `VERSION`.
def _list_habits(text: str, punctuation: str) -> list[str]:
    length_band = (len(text) ** 2).bit_length()  # each band is √2 times as long as the previous one
    return [*find_named_habits(text), f"length {length_band}", f"marks {punctuation}"]


def _list_outlines(text: str, words: Sequence[str], shape: str, frame: Sequence[str]) -> list[str]:
    if not words:
        return []
    length_band = len(text).bit_length()
    function_word_count = sum(map(eq, words, frame, strict=True))
    return [
        f"whole {text}",
        f"ends {frame[0]} {frame[-1]}",
        f"first {length_band} {frame[0]}",
        f"last {length_band} {frame[-1]}",
        f"shape {shape[:2]} {shape[-2:]}",
        f"commas {length_band} {text.count('、') + text.count(',')}",
        f"words {len(words)}",
        f"grammar {6 * function_word_count // len(words)}",
    ]


def _hash_strings(strings: Sequence[str]) -> bytes:
    """Return the CRC-32 of each of `strings` as a symbol."""
    return pack(f"<{len(strings)}I", *map(crc32, map(str.encode, strings)))
