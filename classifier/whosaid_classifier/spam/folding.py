"""Text normalisation that removes obfuscation, so that texts which read the same compare equal."""

import re
import unicodedata

import regex

from whosaid_classifier.spam.confusables import KANJI_TO_KATAKANA, replace_homoglyphs

# Characters that folding never changes. Text made of them skips the Unicode steps.
_STABLE = "\n -~×‒-‖‘-‣※←-↙─-⟿、-〃々-】〜ぁ-ゖァ-ー一-鿿ㄱ-ㅣ가-힣\U0001f300-\U0001faff\ue000\ue001"
_UNSTABLE = re.compile(f"[^{_STABLE}]")
_KANJI_BEFORE_KATAKANA = re.compile(f"[{''.join(KANJI_TO_KATAKANA)}][ァ-ヺー]")
_WIDTH_VARIANT = re.compile("[！-～…\u3000\ufe0f]")
_NARROW_FORMS = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | {
    "…": "...",
    "\u3000": " ",
    "\ufe0f": "",
}

# U+2800 is the blank Braille cell. Surrogates and U+FFFD come from broken encodings.
_INVISIBLE = regex.compile(r"[[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Cc}\p{Cs}\u2800\ufffd]--\s]+", regex.V1)
# NFKD would join the jamo of "ㅋㅠ" into a syllable, and expand ㌖ and two Arabic ligatures up to 18-fold.
_DECOMPOSABLE = regex.compile("[^ㄱ-ㆎ\u3300-\u33ff\ufdfa\ufdfb]+")
# Normalisation sorts a run of marks in quadratic time, and no script needs more than a few on a letter.
_EXCESS_MARKS = regex.compile(r"(?<=[\p{M}ﾞﾟ゛゜]{3})[\p{M}ﾞﾟ゛゜]+")
_UNMARKED_SCRIPTS = r"\p{Latin}\p{Cyrillic}\p{Greek}\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Common}"
_LETTER_WITH_MARKS = regex.compile(rf"([{_UNMARKED_SCRIPTS}]|^)(\p{{M}}+)")
_PRECOMPOSED_LETTER = regex.compile("[ぁ-ヾйЙёЁїЇўЎ]")
# NFKD would separate a spacing dakuten from its kana, and turn ǫ, the usual small capital Q, into o.
_SUBSTITUTIONS = str.maketrans("゛゜ǫ", "\u3099\u309aq")
_MARKDOWN = re.compile(r"[*_~|`\\]+")

_LETTER = r"[a-zA-Z\p{Cyrillic}\p{Han}\p{Hiragana}\p{Katakana}가-힣]"
_OBFUSCATION = regex.compile(
    # A variation selector after a kanji selects its glyph, and soft hyphens occur in pasted text.
    rf"{_LETTER}[[\p{{Default_Ignorable_Code_Point}}\p{{Cf}}]--[\p{{Variation_Selector}}\xad]]++{_LETTER}"
    r"|[a-zA-Z][аеорсухіјѕοАЕОРСХ][a-zA-Z]"
    r"|[\U0001d400-\U0001d6a3ⓐ-ⓩⒶ-Ⓩ]{4}"
    r"|(?:[a-zA-Z][\u0305\u030d-\u031a\u0332-\u036f]{1,8}+){3}",
    regex.V1,
)
_MARKDOWN_IN_WORD = re.compile(r"(?<=[a-zA-Z])(\*{1,3}|__|~~|\|\||`)([a-zA-Z]++)\1(?=[a-zA-Z])")
_MARKDOWN_AFTER_LETTER = re.compile(r"[*_~|`](?<=[a-zA-Z].)")
_MIN_SPLIT_WORD_COUNT = 3


def _remove_marks(match: regex.Match[str]) -> str:
    """Keep a combining mark only if it forms another letter, as dakuten and the breve of й do."""
    base = match[1]
    for mark in match[2]:
        letter = unicodedata.normalize("NFC", base + mark)
        if _PRECOMPOSED_LETTER.fullmatch(letter):
            return letter
    return base


def normalize_width(text: str) -> str:
    """Return `text` with full-width ASCII narrowed and without emoji presentation selectors."""
    return _WIDTH_VARIANT.sub(lambda match: _NARROW_FORMS[match[0]], text)


def needs_unicode_folding(text: str) -> bool:
    """Return whether `text` may contain invisible characters, marks, compatibility forms or homoglyphs."""
    return bool(_UNSTABLE.search(text) or (not text.isascii() and _KANJI_BEFORE_KATAKANA.search(text)))


def remove_invisible(text: str) -> str:
    """Return `text` without invisible characters."""
    return _INVISIBLE.sub("", text)


def remove_markdown_in_words(text: str) -> str:
    """Return `text` without markdown that opens and closes inside words, if several words are split that way.

    >>> remove_markdown_in_words("f**re**e n__itr__o e~~veryon~~e"), remove_markdown_in_words("x*y*z + a*b*c + i*j*k")
    ('free nitro everyone', 'x*y*z + a*b*c + i*j*k')
    """
    if not _MARKDOWN_AFTER_LETTER.search(text):
        return text
    # A single letter between the delimiters is a product, or letter spacing.
    split_word_count = sum(len(content) > 1 for _, content in _MARKDOWN_IN_WORD.findall(text))
    return _MARKDOWN_IN_WORD.sub(r"\2", text) if split_word_count >= _MIN_SPLIT_WORD_COUNT else text


def fold_keeping_case(text: str) -> str:
    """Return `fold(text)` with the original case."""
    if needs_unicode_folding(text):
        folded = _EXCESS_MARKS.sub("", _MARKDOWN.sub("", text := remove_invisible(text))).translate(_SUBSTITUTIONS)
        folded = _MARKDOWN.sub("", _DECOMPOSABLE.sub(lambda run: unicodedata.normalize("NFKD", run[0]), folded))
        folded = replace_homoglyphs(unicodedata.normalize("NFC", _LETTER_WITH_MARKS.sub(_remove_marks, folded)))
    else:
        folded = _MARKDOWN.sub("", text)
    # A message of only "***" is not empty.
    return " ".join(folded.split() or text.split())


def fold(text: str) -> str:
    """Return `text` without case, width, styling, markdown, invisible characters or homoglyphs.

    >>> fold("𝐅𝐑𝐄𝐄  Ni\u200b**trо** ﾌﾟﾚｾﾞﾝﾄ")
    'free nitro プレゼント'
    """
    return fold_keeping_case(text).lower()


def is_obfuscated(text: str) -> bool:
    """Return whether `text` hides its words with characters that ordinary writing does not use."""
    return _OBFUSCATION.search(text) is not None
