"""Parsed messages as one concatenated array with row offsets, which every detector reads."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.spam.hashing import Indices, encode_code_points
from whosaid_classifier.spam.parser import STROKE_LETTERS, ParsedMessage

FIRST_WIDE_CODE_POINT = 0x2E80
"""From here on a character is a syllable or a word, as in Japanese and Korean, and counts as about two letters."""
SEPARATOR = "\n" * 4
"""Follows every message. It is long enough that no 5-gram spans two messages."""

_MAX_BATCH_LENGTH = 32_000
_FIRST_UNCLASSIFIED_CODE_POINT = 0x33480


class CharacterClass(IntEnum):
    """Classes up to `SEPARATOR` make up the letter sequence. Classes from `LATIN` to `SYMBOL` form words."""

    OTHER_LETTER = 0
    LATIN = 1
    HANGUL = 2
    DIGIT = 3
    SEPARATOR = 4
    SYMBOL = 5
    SPACE = 6


@cache
def _build_class_table() -> NDArray[np.uint8]:
    characters = np.arange(_FIRST_UNCLASSIFIED_CODE_POINT, dtype=np.uint32).view("U1")
    table = np.where(np.strings.isalnum(characters), np.uint8(CharacterClass.OTHER_LETTER), CharacterClass.SYMBOL.value)
    for first, last, character_class in (
        ("a", "z", CharacterClass.LATIN),
        ("가", "힣", CharacterClass.HANGUL),
        ("0", "9", CharacterClass.DIGIT),
        ("\n", "\n", CharacterClass.SEPARATOR),
        (" ", " ", CharacterClass.SPACE),
    ):
        table[ord(first) : ord(last) + 1] = character_class
    table[encode_code_points(STROKE_LETTERS)] = CharacterClass.SPACE
    return table


class MessageBatch:
    """One or more messages, concatenated. A position is an index into `text`, and a row is an index into `messages`."""

    def __init__(self, messages: Sequence[ParsedMessage]) -> None:
        cased_texts = [message.cased_text for message in messages]
        self.messages = messages
        self.cased_text = SEPARATOR.join(cased_texts) + SEPARATOR
        self.text = self.cased_text.lower()
        self.codes = encode_code_points(self.text)
        self.classes = _build_class_table().take(self.codes, mode="clip")
        self.row_lengths: Indices = np.array(list(map(len, cased_texts))) + len(SEPARATOR)
        self.row_starts: Indices = self.row_lengths.cumsum() - self.row_lengths
        self.row_by_position: Indices = np.arange(len(messages)).repeat(self.row_lengths)
        # The letter sequence omits spaces and punctuation, so inserting them changes no n-gram.
        self.letter_positions: Indices = (self.classes <= CharacterClass.SEPARATOR.value).nonzero()[0]
        self.letter_codes = self.codes[self.letter_positions]
        self.letters = self.letter_codes.tobytes().decode("utf-32-le")


def split_into_batches(messages: Iterable[ParsedMessage]) -> Iterator[MessageBatch]:
    """Yield `messages` in batches of bounded length, which bounds memory and keeps the arrays in the CPU cache."""
    pending: list[ParsedMessage] = []
    length = 0
    for message in messages:
        pending.append(message)
        length += len(message.cased_text) + len(SEPARATOR)
        if length >= _MAX_BATCH_LENGTH:
            yield MessageBatch(pending)
            pending, length = [], 0
    if pending:
        yield MessageBatch(pending)
