"""Selects the tokens that a reader would recognize as whole words, by how they occur in real messages.

The tokenizer also yields fragments: the P of :P, the 년에 of 2020년에, the 観覧 of 観覧車.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

import regex

from whosaid_bot.core.spoiler_text import extract_spoilers, has_spoiler
from whosaid_classifier.authors import Post
from whosaid_classifier.markup import mask_markup

_JAPANESE = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_WORD = regex.compile(r"(?!(.)\1*$)[\p{L}'’--[ㄱ-ㆎ]]{2,20}", regex.VERSION1)
"""Two or more different letters. Runs of one letter and bare jamo are laughter, which is a habit."""
_UNSPACED_KOREAN = regex.compile("[가-힣]{8}")
"""A sentence that was typed without spaces."""
_JAPANESE_WORD = regex.compile(f"[{_JAPANESE}]+")
_JAPANESE_FRAGMENT = regex.compile(r"[\p{Hiragana}ー]{1,2}|[ぁぃぅぇぉっゃゅょんーァィゥェォッャュョン].*|.*[っッ]")
_AFFIX = regex.compile(r"\p{Han}|\d+|[\p{Katakana}ー]{1,2}")
_INFLECTION = regex.compile("[たてず]|ま[すしせ]|ましょ|な[いくき]|なかっ|なけれ|た[いらりく]|てる|ちゃ[うっ]|られる?")
"""The token before one of these is a stem, such as 出来 in 出来ます."""
_BOUND_FORM = regex.compile("づらい|にくい|がたい|すぎる|過ぎる|っぽい|[くぐ]らい|ながら|[만힘]들|..+[할될]|.+[까러]울")
"""Japanese suffixes and Korean modifier forms, which never stand alone."""
_COMPOUND_EDGE = regex.compile(r"[\p{Han}\p{Katakana}]")
_ATTACHED_BEFORE = regex.compile(rf"(?:[\w:;/\\@#$=<&-]|\w\.)(?<![{_JAPANESE}ㄱ-ㆎ])$")
_ATTACHED_AFTER = regex.compile(r"[\d_/=(@-]|\.[a-z]")
_KOREAN_BOUND_NOUN = regex.compile(r" (?:[수줄뻔듯]|때[가는도에]?|[것거건게걸]\w{0,2})(?![가-힣])")
"""The word before one of these is a verb's modifier form, such as 만들 in 만들 수."""
_KOREAN_PARTICLE = regex.compile("(?<=[가-힣]{2})(?:[은는이가을의에도로와과만]|이다|(?P<certain>를|에서|에게|으로))$")
"""Only the `certain` ones are never the last syllable of a word, as 이 is in 고양이."""
_MIN_STANDALONE_FRACTION = 2 / 3


def find_whole_words(messages: Iterable[Post]) -> Counter[str]:
    """Return the words that mostly stand alone in `messages`, each with the number of times that it does.

    A word that occurs inside a spoiler is left out.
    """
    standalone_counts: Counter[str] = Counter()
    total_counts: Counter[str] = Counter()
    spoiler_texts = []
    for message in messages:
        if has_spoiler(message.text):
            spoiler_texts.append(message.text)
        for word, is_standalone in _iter_occurrences(message):
            total_counts[word] += 1
            standalone_counts[word] += is_standalone
    spoilers = extract_spoilers(spoiler_texts).casefold()
    return Counter(
        {
            word: count
            for word, count in standalone_counts.items()
            if count >= _MIN_STANDALONE_FRACTION * total_counts[word] and word.casefold() not in spoilers
        }
    )


def get_headword(word: str, whole_words: Counter[str]) -> str:
    """Return `word` without its Korean particle, if that is certainly one or the rest is in `whole_words` too."""
    particle = _KOREAN_PARTICLE.search(word)
    stem = word[: particle.start()] if particle else word
    return stem if stem in whole_words or (particle and particle["certain"]) else word


def _iter_occurrences(message: Post) -> Iterator[tuple[str, bool]]:
    """Yield `(token, is_standalone)` for each token of `message` that has the form of a word."""
    text, tokens, end = mask_markup(message.text), ["", *(message.words or ()), ""], 0
    for previous_token, token, next_token in zip(tokens, tokens[1:], tokens[2:], strict=False):
        start = max(text.find(token, end), end)
        end = start + len(token)
        if not _WORD.fullmatch(token) or _UNSPACED_KOREAN.match(token) or _BOUND_FORM.fullmatch(token):
            continue
        if not _JAPANESE_WORD.fullmatch(token):
            is_attached = _ATTACHED_BEFORE.search(text[max(0, start - 2) : start]) or _ATTACHED_AFTER.match(text, end)
            yield token, not (is_attached or _KOREAN_BOUND_NOUN.match(text, end))
        elif not _JAPANESE_FRAGMENT.fullmatch(token):
            has_prefix = _COMPOUND_EDGE.match(token) and _AFFIX.fullmatch(previous_token)
            has_suffix = _COMPOUND_EDGE.match(token[-1]) and _AFFIX.fullmatch(next_token)
            is_stem = _INFLECTION.fullmatch(next_token) and text.startswith(next_token, end)
            yield token, not (has_prefix or has_suffix or is_stem)
