"""Checks that an imitation is a sentence of the player's own, since a copy or a repeated word would always win."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

from whosaid_bot.core.identical_messages import get_weighted_length

_MIN_WEIGHTED_LENGTH = 12
_MIN_SOURCE_WEIGHTED_LENGTH = 8
"""Shorter messages, such as "lol", are habits that a line may use freely."""
_MIN_CONTAINMENT = 0.7
"""The fraction of trigrams at which one text contains another, which tolerates a changed word."""
_MAX_COPIED_FRACTION = 0.5
_MAX_COPIED_TRIGRAM_COUNT = 20
_NON_LETTERS = re.compile(r"[\W\d_]+")
_LETTER_RUN = re.compile(r"(.)\1+")
_REPEATED_SEQUENCE = re.compile(r"(.+?)\1+")


def find_form_error(line: str) -> Literal["short", "repetitive"] | None:
    """Return why `line` is not a sentence, or None."""
    letters = _extract_letters(line)
    without_repeats = _REPEATED_SEQUENCE.sub(r"\1", letters)
    if len(_extract_trigrams(letters)) < (len(letters) - 2) * 2 / 3:
        return "repetitive"
    return "short" if get_weighted_length(without_repeats) < _MIN_WEIGHTED_LENGTH else None


def is_copied(line: str, source_texts: Iterable[str]) -> bool:
    """Return whether much of `line` is `source_texts`: one, an excerpt of one, or several joined."""
    trigrams = _extract_trigrams(_extract_letters(line))
    copied_trigrams: set[str] = set()
    for letters in map(_extract_letters, source_texts):
        shared_trigrams = {trigram for trigram in trigrams if trigram in letters}
        is_contained = len(shared_trigrams) >= _MIN_CONTAINMENT * min(len(trigrams), len(letters) - 2)
        if is_contained and get_weighted_length(letters) >= _MIN_SOURCE_WEIGHTED_LENGTH:
            copied_trigrams |= shared_trigrams
    return len(copied_trigrams) > min(_MAX_COPIED_FRACTION * len(trigrams), _MAX_COPIED_TRIGRAM_COUNT)


def _extract_letters(text: str) -> str:
    """Return the letters of `text`, case-folded and with each run of one letter collapsed."""
    return _LETTER_RUN.sub(r"\1", _NON_LETTERS.sub("", unicodedata.normalize("NFKC", text).casefold()))


def _extract_trigrams(letters: str) -> set[str]:
    return {letters[index : index + 3] for index in range(len(letters) - 2)}
