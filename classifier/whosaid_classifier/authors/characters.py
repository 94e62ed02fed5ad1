"""Tables for `str.translate` that classify characters by script."""

import unicodedata
from collections.abc import Callable

SCRIPT_BITS = 0b111
IS_LETTER = 1 << 3
IS_VISIBLE = 1 << 4
"""Set for every character but whitespace."""
IS_WORD = 1 << 5
"""Set for a symbol that stands for a word, never for a character."""

_SHAPE_BY_NAME = {"HIRAGANA": "ぁ", "KATAKANA": "ァ", "CJK": "一", "HANGUL SYLLABLE": "가", "FULLWIDTH": "ａ"}
_SHAPES_BY_SCRIPT = ("ぁー가", "ァ一", "aａ", "A", "0", " ")
SCRIPT_COUNT = len(_SHAPES_BY_SCRIPT) + 1
"""The last script stands for all other symbols."""
_SCRIPT_BY_SHAPE = {shape: script for script, shapes in enumerate(_SHAPES_BY_SCRIPT) for shape in shapes}
_MAX_TABLE_SIZE = 60_000
_BLOCK_SIZE = 64


class _TranslationTable(dict[int, int]):
    """A table of `classify(character)` by code point, which is filled on demand."""

    def __init__(self, classify: Callable[[str], int]) -> None:
        self._classify = classify

    def __missing__(self, code_point: int) -> int:
        if len(self) > _MAX_TABLE_SIZE:
            self.clear()
        # Erasure: a dict keeps its insertion order, so filling it by the character would spell out the first texts.
        start = code_point - code_point % _BLOCK_SIZE
        block = {each: self._classify(chr(each)) for each in range(start, start + _BLOCK_SIZE)}
        self.update(block)
        return block[code_point]


def _get_shape(character: str) -> str:
    if not character.isalnum() or character == "ー" or "ㄱ" <= character <= "ㅣ":
        return character
    name = unicodedata.name(character, "")
    for script_name, shape in _SHAPE_BY_NAME.items():
        if name.startswith(script_name):
            return shape
    if character.isdigit():
        return "0"
    return "A" if character.isupper() else "a"


def _get_properties(character: str) -> int:
    script = _SCRIPT_BY_SHAPE.get(character.translate(SHAPES), SCRIPT_COUNT - 1)
    return script | IS_LETTER * character.isalpha() | IS_VISIBLE * (not character.isspace())


SHAPES = _TranslationTable(lambda character: ord(_get_shape(character)))
"""Maps a letter or digit to one that represents its script. Symbols, emoji and jamo (ㅋ, ㅠ) map to themselves."""
PROPERTIES = _TranslationTable(_get_properties)
"""Maps a character to a bit field: its script index under `SCRIPT_BITS`, and `IS_LETTER` and `IS_VISIBLE`."""
WORD_PROPERTIES = _TranslationTable(lambda character: _get_properties(character) & SCRIPT_BITS | IS_WORD)
"""Maps the first character of a word to the word's script and `IS_WORD`."""
