"""Homoglyph replacement, from Unicode's character names and its confusables table."""

import unicodedata
from functools import cache, lru_cache

import regex

KANJI_TO_KATAKANA = dict(zip("口力工二卜夕八一", "ロカエニトタハー", strict=True))

_LATIN_NAME = regex.compile(
    r"(?:LATIN (?:SMALL |CAPITAL )?LETTER(?: SMALL CAPITAL| SCRIPT| DOTLESS)?|INDICATOR SYMBOL LETTER) ([A-Z])(?: |$)"
)
_ALPHABETS = r"\p{Cyrillic}\p{Greek}\p{Armenian}\p{Cherokee}\p{Coptic}\p{Lisu}\p{Canadian_Aboriginal}"
_NON_LATIN_LETTER = regex.compile(f"[{_ALPHABETS}]")
_WORD = regex.compile(f"[a-zA-Z{_ALPHABETS}]+")
_ASCII_LETTER = regex.compile("[a-zA-Z]")
_STYLED_LETTER = regex.compile(r"[[\p{Latin}\U0001f150-\U0001f189\U0001f1e6-\U0001f1ff]--\p{ASCII}]", regex.V1)
_RUSSIAN_LETTERS = "абвгдежзийклмнопрстуфхцчшщъыьэюя"
_KANJI_IN_KATAKANA = regex.compile(f"(?<=[ァ-ヺー])[{''.join(KANJI_TO_KATAKANA)}](?=[ァ-ヺー])")


# Erasure: it holds single letters, which reveal nothing about any text.
@lru_cache(maxsize=4096)
def _find_ascii_homoglyph(letter: str) -> str | None:
    """Return the ASCII letter that Unicode lists as confusable with `letter`, or None."""
    # Imported here because it parses a large table, and most messages do not need it.
    from confusable_homoglyphs.confusables import is_confusable  # type: ignore[import-untyped]

    for entry in is_confusable(letter, greedy=True) or ():
        for homoglyph in entry["homoglyphs"]:
            if _ASCII_LETTER.fullmatch(homoglyph["c"]):
                # The table lists capital I under l.
                return "i" if homoglyph["c"] == "l" and letter.isupper() else str(homoglyph["c"])
    return None


# Erasure: as above.
@lru_cache(maxsize=4096)
def _convert_to_latin(letter: str) -> str:
    """Return the ASCII homoglyph of `letter`, or `letter` if it has none."""
    if letter.isascii():
        return letter
    if match := _LATIN_NAME.search(unicodedata.name(letter, "")):
        return match[1].lower()
    base = unicodedata.normalize("NFD", letter)[0]
    return _find_ascii_homoglyph(base) or _find_ascii_homoglyph(base.swapcase()[0]) or letter


@cache
def _build_russian_table() -> dict[int, str]:
    """Return a translation table from Latin letters to their Russian homoglyphs."""
    homoglyphs = {_find_ascii_homoglyph(letter): letter for letter in _RUSSIAN_LETTERS + _RUSSIAN_LETTERS.upper()}
    return {ord(latin): letter for latin, letter in homoglyphs.items() if latin}


def _unify_script(match: regex.Match[str]) -> str:
    """Return the word in one script. Adjacent words are ignored, so that added text cannot change the result."""
    word = match[0]
    latin = "".join(map(_convert_to_latin, word))
    # "нет" has look-alikes only in capitals, so on its own it is Russian.
    if latin.isascii() and (_ASCII_LETTER.search(word) or all(map(_find_ascii_homoglyph, word))):
        return latin
    russian = word.translate(_build_russian_table())
    return latin if _ASCII_LETTER.search(russian) else russian


def replace_homoglyphs(text: str) -> str:
    """Return `text` with each homoglyph replaced by the letter that it resembles.

    >>> replace_homoglyphs("ꜰʀᴇᴇ, привет, ア力ウント")
    'free, привет, アカウント'
    """
    text = _STYLED_LETTER.sub(lambda letter: _convert_to_latin(letter[0]), text)
    text = _KANJI_IN_KATAKANA.sub(lambda kanji: KANJI_TO_KATAKANA[kanji[0]], text)
    return _WORD.sub(_unify_script, text) if _NON_LATIN_LETTER.search(text) else text
