"""Tokenization: a tokenizer for Japanese, and patterns for every other script, emoji and symbols.

No text or word is cached beyond the call that tokenized it.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import islice

import regex

from whosaid_classifier.markup import CHANNEL, LINK, MENTION, TIME, mask_markup
from whosaid_classifier.tokenizers import get_tokenizer

WORDS_VERSION = 2
"""Incremented whenever `split_words` or `own_words` changes for any text, so that stored messages are retokenized."""

_MAX_RUN_LENGTH = 200
"""A longer run of Japanese is split in parts, since janome's time on katakana grows with the square of its length."""
_JAPANESE = r"ぁ-ゖゝ-ゟァ-ヺー-ヿㇰ-ㇿｦ-ﾝ〆\p{Han}"
_KANA_AND_KANJI_MARKS = r"\u3099\u309aﾞﾟ\ufe00-\ufe0d\U000e0100-\U000e01ef"
_HANGUL = r"가-힣\u1100-\u11ff"
_JAMO = r"ㄱ-ㆎﾡ-ￜ"
_FULL_WIDTH = "０-９Ａ-Ｚａ-ｚ"
_OTHER_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_JAPANESE}{_HANGUL}{_JAMO}{_FULL_WIDTH}ﾞﾟ]]"
_OTHER_LETTERS = rf"(?:{_OTHER_LETTER}++\p{{M}}*+)++"
_PICTOGRAPH = r"\p{Extended_Pictographic}[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]*+"

_JAPANESE_LETTER_OR_MARK = f"[{_JAPANESE}{_KANA_AND_KANJI_MARKS}]"
_JAPANESE_RUN = f"[{_JAPANESE}]{_JAPANESE_LETTER_OR_MARK}{{0,{_MAX_RUN_LENGTH - 1}}}+[{_KANA_AND_KANJI_MARKS}]*+"
_OTHER_WORD = "|".join(
    [
        r"[0-9#*]\ufe0f?\u20e3",  # keycap emoji
        rf"{_OTHER_LETTERS}(?:['’](?=[A-Za-z]){_OTHER_LETTERS})*+",
        f"[{_HANGUL}]++",
        f"[{_JAMO}]++",
        f"[{_FULL_WIDTH}]++",
        r":(?!\d\d:\d)[A-Za-z0-9_]{2,32}+:",  # custom emoji, but not the middle of 12:30:45
        rf"{_PICTOGRAPH}(?:\u200d{_PICTOGRAPH})*+",
        r"\p{Regional_Indicator}{1,2}",
        f"[{MENTION}{CHANNEL}{LINK}{TIME}]",
        r"(?P<symbol>[^\s\x1c-\x1f])(?P=symbol)*+\p{M}*+",  # Python counts \x1c to \x1f as white space too.
    ]
)
_TOKEN = regex.compile(f"({_JAPANESE_RUN})|({_OTHER_WORD})", regex.VERSION1)
_UNUSUAL_SPELLING = re.compile(f"[ｦ-ﾝ{_KANA_AND_KANJI_MARKS}]")
_WRITTEN_LETTER = regex.compile(f".[{_KANA_AND_KANJI_MARKS}]*")


def split_words(text: str) -> list[str]:
    """Return the words and symbols of `mask_markup(text)` in order, exactly as written. None contains whitespace.

    >>> split_words("公園で花見したｗｗｗ don't 좋네요ㅋㅋ!!")
    ['公園', 'で', '花見', 'し', 'た', 'ｗｗｗ', "don't", '좋네요', 'ㅋㅋ', '!!']
    """
    return _tokenize_text(mask_markup(text), _tokenize_japanese)


def tokenize_texts(texts: Iterable[str]) -> list[list[str]]:
    """Return `split_words` of each of `texts`."""
    return tokenize_masked_texts(map(mask_markup, texts))


def tokenize_masked_texts(masked_texts: Iterable[str]) -> list[list[str]]:
    """Return the words of each result of `mask_markup`. Each distinct run of Japanese is tokenized only once."""
    # Erasure: this cache ends with the call.
    words_by_run: dict[str, list[str]] = {}

    def tokenize_run(run: str) -> list[str]:
        if run not in words_by_run:
            words_by_run[run] = _tokenize_japanese(run)
        return words_by_run[run]

    return [_tokenize_text(text, tokenize_run) for text in masked_texts]


def lemmatize_words(text: str) -> list[str]:
    """Return the words like `split_words`, with Japanese words in their dictionary form.

    >>> lemmatize_words("花見した")
    ['花見', 'する', 'た']
    """
    return _tokenize_text(mask_markup(text), lambda run: get_tokenizer().lemmatize(_normalize_spelling(run)))


def _tokenize_text(masked_text: str, tokenize_run: Callable[[str], list[str]]) -> list[str]:
    words: list[str] = []
    # Releasing the GIL at every word would cost more than the matching.
    for japanese_run, word, _ in _TOKEN.findall(masked_text, concurrent=False):
        if word:
            words.append(word)
        else:
            words += tokenize_run(japanese_run)
    return words


def _tokenize_japanese(run: str) -> list[str]:
    """Tokenize `run` in its normalized spelling, and return the words as they were written."""
    normalized_run = _normalize_spelling(run)
    words = [normalized_run] if len(normalized_run) == 1 else get_tokenizer().tokenize(normalized_run)
    if normalized_run == run:
        return words
    letters = iter(_WRITTEN_LETTER.findall(run))
    return ["".join(islice(letters, len(word))) for word in words]


def _normalize_spelling(run: str) -> str:
    """Return one character for each written letter, since the dictionary has no half-width kana or variant marks."""
    if not _UNUSUAL_SPELLING.search(run):
        return run
    return "".join(unicodedata.normalize("NFKC", letter[:2])[0] for letter in _WRITTEN_LETTER.findall(run))
