"""Aho-Corasick search for the phrases of `keywords.toml`, ignoring whatever separates their letters."""

import tomllib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from ahocorasick_rs import AhoCorasick

from whosaid_classifier.spam.batch import CharacterClass, MessageBatch
from whosaid_classifier.spam.parser import ParsedMessage

_DIGITS_TO_ZERO = [(str(digit), "0") for digit in range(1, 10)]
_MAX_DIGIT_COUNT = 4


class _Keyword(NamedTuple):
    group: str
    is_prefix: bool
    """Whether a Latin word may continue after it."""


@cache
def _build_automaton() -> tuple[AhoCorasick, list[list[_Keyword]]]:
    """Return the automaton, and the keywords for each of its patterns."""
    keywords_by_pattern = defaultdict(list)
    for group, phrases in tomllib.loads((files(__package__) / "keywords.toml").read_text("utf-8")).items():
        for phrase in phrases.split(","):
            letters = "".join(phrase.split())
            patterns = {letters.removesuffix("*").replace("0", "0" * (count + 1)) for count in range(_MAX_DIGIT_COUNT)}
            for pattern in sorted(patterns):
                keywords_by_pattern[pattern.replace("ー", "")].append(_Keyword(group, letters.endswith("*")))
    return AhoCorasick(list(keywords_by_pattern)), list(keywords_by_pattern.values())


def _replace_digits(text: str) -> str:
    for digit, zero in _DIGITS_TO_ZERO:
        text = text.replace(digit, zero)
    return text


def find_keywords(batch: MessageBatch) -> Iterator[tuple[str, int]]:
    """Yield `(group, position)` for each keyword in `batch`. Latin keywords match only at word boundaries."""
    automaton, keywords = _build_automaton()
    matches = automaton.find_matches_as_indexes(_replace_digits(batch.letters), overlapping=True)
    if not matches:
        return
    is_latin = batch.classes == CharacterClass.LATIN.value
    continues_word = np.zeros(len(is_latin), dtype=np.bool_)
    np.logical_and(is_latin[1:], is_latin[:-1], out=continues_word[1:])
    # Memory views index several times faster than arrays.
    is_inside_word, positions, rows = continues_word.data, batch.letter_positions.data, batch.row_by_position.data
    for pattern_index, start, end in matches:
        position = positions[start]
        has_boundaries = not batch.messages[rows[position]].has_letter_spacing
        if has_boundaries and is_inside_word[position]:
            continue
        for group, is_prefix in keywords[pattern_index]:
            if is_prefix or not (has_boundaries and is_inside_word[positions[end]]):
                yield group, position


def find_keyword_groups(message: ParsedMessage) -> set[str]:
    """Return the groups of the keywords in `message`."""
    return {group for group, _ in find_keywords(MessageBatch([message]))}


def find_keyword_groups_in_name(name: str) -> set[str]:
    """Return the groups of the keywords in a host name or an invite code, which has no word boundaries."""
    automaton, keywords = _build_automaton()
    matches = automaton.find_matches_as_indexes("".join(filter(str.isalpha, name.lower())), overlapping=True)
    return {keyword.group for pattern_index, _, _ in matches for keyword in keywords[pattern_index]}
