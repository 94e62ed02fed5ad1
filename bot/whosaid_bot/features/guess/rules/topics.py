"""Tells topics from the words that every chat uses."""

import tomllib
from collections import Counter
from functools import cache
from importlib.resources import files
from itertools import islice

import regex

from whosaid_bot.features.guess.rules import vocabulary
from whosaid_classifier.tokenizers import get_tokenizer

_JAPANESE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_NOUN_TAGS = ("名詞,一般", "名詞,固有名詞", "名詞,サ変接続")
_UNKNOWN_TAG = "*"
_HIRAGANA_ENDING = regex.compile(r"\p{Hiragana}ー*$")
_SPACED_NOUN_FORM = regex.compile(
    r"[\p{Latin}\p{Cyrillic}]{3,}|[가-힣]+(?<![다요고서면데게지네냐는던한할인음을은든닌어봐래]|지만|[었았였겠].?)"
)
"""A Korean word with one of these endings is usually inflected."""


@cache
def _load_word_lists() -> dict[str, frozenset[str]]:
    lists = tomllib.loads(files(__package__).joinpath("common_words.toml").read_text("utf-8"))
    return {name: frozenset(words.split()) for name, words in lists.items()}


def is_function_word(word: str) -> bool:
    """Return whether `word` is grammar, such as an article, a pronoun or an auxiliary."""
    return word.casefold().replace("’", "").replace("'", "") in _load_word_lists()["function_words"]


def is_interjection(word: str) -> bool:
    """Return whether `word` is a filler or a reaction, such as "lol"."""
    return word.casefold() in _load_word_lists()["interjections"]


def is_japanese_noun(word: str) -> bool:
    """Return whether `word` names a thing. An unknown word does unless it ends in hiragana, as slang usually does."""
    if not _JAPANESE.search(word):
        return False
    tag = get_tokenizer().tag(word)[-1]
    return not _HIRAGANA_ENDING.search(word) if tag == _UNKNOWN_TAG else tag in _NOUN_TAGS


def rank_topics(word_counts: Counter[str], max_count: int) -> list[str]:
    """Return up to `max_count` topics among `word_counts`, most frequent first, each in its most frequent spelling."""
    headword_counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for word, count in word_counts.most_common():
        headword = vocabulary.get_headword(word, word_counts)
        headword_counts[spellings.setdefault(headword.casefold(), headword)] += count
    return list(islice(filter(_is_topic, (headword for headword, _ in headword_counts.most_common())), max_count))


def _is_topic(word: str) -> bool:
    if is_function_word(word) or is_interjection(word) or word.casefold() in _load_word_lists()["everyday_words"]:
        return False
    return bool(_SPACED_NOUN_FORM.fullmatch(word)) or is_japanese_noun(word)
