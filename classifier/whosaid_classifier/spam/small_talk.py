"""Recognition of greetings and other messages that are too generic to identify spam."""

import re

from whosaid_classifier.spam.parser import EVERYONE_MARK, MENTION_MARK, ParsedMessage

_ENGLISH_GREETINGS = """
hello hi hey hiya heya howdy yo sup greetings welcome bye goodbye thanks thank good morning afternoon evening night day
nice glad happy to meet see be you u ya all everyone everybody guys folks friends friend there here anyone anybody new
i im am is are how hows whats up it going doing so much again back just joined the server year birthday congrats
congratulations please help me can someone online today lol
"""
_CJK_GREETINGS = """
こんにちは こんにちわ こんばんは こんばんわ おはよう おやすみ はじめまして 初めまして よろしく 宜しく お願い おねがい
いたします 致します します ございます ございました なさい ありがとう どうも どうぞ お疲れ おつかれ 様 さま です でした
みなさん 皆さん みんな 皆様 お久しぶり 久しぶり ただいま お邪魔 失礼 あけまして おめでとう 今年も 誰かいますか
参加しました 入りました 仲良くして ください
안녕하세요 안녕하십니까 안녕 반갑습니다 반가워요 처음 뵙겠습니다 잘 부탁드립니다 부탁드려요 부탁해요 감사합니다
고맙습니다 여러분 모두 다들 좋은 아침 저녁 입니다 이에요 만나서 새로 왔어요 왔습니다 들어왔어요 축하해요 축하합니다
"""
_MAX_PHRASE_WIDTH = 36
_MAX_EXTRA_WIDTH = 6
_WIDE_LETTER = re.compile("[ぁ-ヿ一-鿿가-힣]")
_NON_LETTERS = re.compile(r"[\W_]+")
_REPEATED_LETTER = re.compile(r"(\D)\1{2,}")
_ONE_LATIN_WORD = re.compile(r"\W*[a-z]{1,15}\W*")


def _build_alternation(words: str) -> str:
    return "|".join(sorted(words.split(), key=len, reverse=True))


_GREETING = re.compile(
    f"(?<![a-z])(?:{_build_alternation(_ENGLISH_GREETINGS)})(?![a-z])|{_build_alternation(_CJK_GREETINGS)}"
)


def remove_greetings(folded_text: str) -> str:
    """Return `folded_text` without greetings, thanks and the function words around them.

    >>> remove_greetings("hi, i'm new here! はじめまして、副業です").split()
    [',', '!', '、副業']
    """
    return _GREETING.sub("", folded_text.replace("'", "").replace("’", ""))


def _measure_width(letters: str) -> float:
    """Return the length in Latin letters. A Japanese or Korean letter counts as 1.5."""
    return len(letters) + len(_WIDE_LETTER.findall(letters)) / 2


def _get_remainder(message: ParsedMessage) -> str:
    return remove_greetings(_REPEATED_LETTER.sub(r"\1", message.text))


def has_generic_wording(message: ParsedMessage) -> bool:
    """Return whether the words of `message` are greetings plus at most one word or a few letters."""
    if _measure_width(message.letters) > _MAX_PHRASE_WIDTH:
        return False
    remainder = _get_remainder(message)
    is_one_word = not message.has_letter_spacing and _ONE_LATIN_WORD.fullmatch(remainder) is not None
    return is_one_word or _measure_width(_NON_LETTERS.sub("", remainder)) <= _MAX_EXTRA_WIDTH


def is_short_phrase(message: ParsedMessage) -> bool:
    """Return whether `message` is a few words, with no link and no mass mention."""
    has_mass_mention = EVERYONE_MARK in message.cased_text or message.cased_text.count(MENTION_MARK) > 1
    return not message.links and not has_mass_mention and _measure_width(message.letters) <= _MAX_PHRASE_WIDTH


def is_small_talk(message: ParsedMessage) -> bool:
    """Return whether `message` is a short phrase with generic wording."""
    return is_short_phrase(message) and has_generic_wording(message)


def is_greeting(message: ParsedMessage) -> bool:
    """Return whether `message` consists only of greetings or thanks."""
    return bool(message.letters) and is_short_phrase(message) and not _NON_LETTERS.sub("", _get_remainder(message))
