"""A member's distinctive words and habits, and the author model's accuracy on their messages.

It reads only that member's messages in the given channels, and caches nothing.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from copy import replace
from typing import NamedTuple

import regex

from whosaid_bot.core.spoiler_text import has_spoiler
from whosaid_bot.features.guess.rules import topics, vocabulary
from whosaid_bot.features.guess.rules.guess import MIN_MEMBER_COUNT
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import message_queries
from whosaid_classifier.authors import AuthorModel, Clue, Post

_MAX_CANDIDATE_WORD_COUNT = 800
_MAX_WORD_COUNT = 40
_MAX_HABIT_COUNT = 5
_CONTEXT_SAMPLE_SIZE = 1000
"""The newest messages, which show whether a token is a whole word."""
_HABIT_SAMPLE_SIZE = 60
"""The sample only selects candidate habits. Each is then counted over all of the member's messages."""
_MAX_HELD_OUT_COUNT = 100
_MIN_TEST_COUNT = 5
"""An accuracy from fewer messages, such as 1 of 1, is not meaningful."""
_CONTENT_CHARACTER = regex.compile(r"[\p{Han}\p{Katakana}\d--[笑草泣汗私僕俺]]", regex.VERSION1)
_PARTIAL_KOREAN_ENDING = regex.compile("[었았였]")
_QUOTATION_MARKS = regex.compile(r"[\p{Quotation_Mark}]+")
_SPACED_WORD = regex.compile(r"(?<![:;\p{Latin}\d_])(?![wｗWＷ]+\b)[\p{Latin}\p{Cyrillic}'’]+|[가-힣]+")
"""Not laughter, nor the letters of an emoticon or a custom emoji."""
_HIRAGANA_WORD = regex.compile(r"[\p{Hiragana}ー]{2,}")


class MemberAccuracy(NamedTuple):
    """Top-1 results on a member's held-out recent messages. Both counts are 0 below `_MIN_TEST_COUNT`."""

    correct_count: int = 0
    test_count: int = 0


class MemberProfile(NamedTuple):
    """One member's writing style in a set of channels. `words` and `habits` are in descending order of weight."""

    message_count: int
    words: Sequence[Clue] = ()
    habits: Sequence[Clue] = ()
    accuracy: MemberAccuracy = MemberAccuracy()
    other_words: Sequence[str] = ()
    """Topics of the member's that are not distinctive, to fill the word cloud of a member with few `words`."""


async def build_profile(
    guild_context: GuildContext, member: str, channels: Collection[str] | None, excluded_authors: frozenset[str]
) -> MemberProfile:
    """Return the profile of `member` in `channels`, or in all of them for None."""
    if member in excluded_authors:
        return MemberProfile(0)
    snapshot = await guild_context.author_sync.get_snapshot()
    async with guild_context.database.begin_read(urgent=True) as tx:
        words = await message_queries.list_most_frequent_words(tx, member, channels, _MAX_CANDIDATE_WORD_COUNT)
        recent_messages = await snapshot.fetch_newest_messages(tx, {member: _CONTEXT_SAMPLE_SIZE}, channels)
    model_copy = await guild_context.executors.run_foreground(snapshot.model.snapshot)
    return await guild_context.executors.run_background(
        _compute_profile, model_copy, member, channels, excluded_authors, words, recent_messages
    )


def _compute_profile(
    model: AuthorModel,
    member: str,
    channels: Collection[str] | None,
    excluded_authors: frozenset[str],
    frequent_words: Sequence[str],
    recent_messages: Sequence[Post],
) -> MemberProfile:
    message_count = model.message_count(member, channels)
    if not message_count or model.totals(channels, excluded_authors).members < MIN_MEMBER_COUNT:
        return MemberProfile(message_count)
    whole_words = vocabulary.find_whole_words(recent_messages)
    candidates = [word for word in frequent_words if word in whole_words and not topics.is_function_word(word)]
    words = _merge_headwords(
        model.telling_words(member, candidates, channels=channels, top=len(candidates)), whole_words
    )

    habit_sample = [message for message in recent_messages if not has_spoiler(message.text)][-_HABIT_SAMPLE_SIZE:]
    phrases = model.habits(member, habit_sample, channels=channels, top=10 * _MAX_HABIT_COUNT)
    tokens = {token for message in habit_sample for token in message.words or ()}
    habits = [clue for clue in phrases if _is_style(clue.text, tokens)][:_MAX_HABIT_COUNT]

    shown_words = {clue.text.casefold() for clue in words}
    other_words = [
        word for word in topics.rank_topics(whole_words, _MAX_WORD_COUNT) if word.casefold() not in shown_words
    ]

    held_out_count = min(_MAX_HELD_OUT_COUNT, message_count // 3)
    held_out = recent_messages[max(0, len(recent_messages) - held_out_count) :]
    guesses = model.predict_many(
        [message.text for message in held_out], channels=channels, exclude=excluded_authors, without=held_out, top=1
    )
    correct_count = sum(candidate.author == member for guess in guesses for candidate in guess.ranking)
    accuracy = MemberAccuracy(correct_count, len(guesses)) if len(guesses) >= _MIN_TEST_COUNT else MemberAccuracy()
    return MemberProfile(message_count, words[:_MAX_WORD_COUNT], habits, accuracy, other_words)


def _merge_headwords(clues: Iterable[Clue], whole_words: Counter[str]) -> list[Clue]:
    """Return the first of `clues` for each headword, whatever its case."""
    clues_by_headword: dict[str, Clue] = {}
    for clue in clues:
        headword = vocabulary.get_headword(clue.text, whole_words)
        clues_by_headword.setdefault(headword.casefold(), replace(clue, text=headword))
    return list(clues_by_headword.values())


def _is_style(phrase: str, tokens: Collection[str]) -> bool:
    """Return whether `phrase` shows how a member writes. One with a content word shows what they write about.

    A part of `phrase` that is not among the member's `tokens` is a sentence ending.
    """
    if _CONTENT_CHARACTER.search(phrase) or _PARTIAL_KOREAN_ENDING.match(phrase) or _QUOTATION_MARKS.fullmatch(phrase):
        return False
    words = [word for word in _SPACED_WORD.findall(phrase) if word in tokens]
    words += [word for word in _HIRAGANA_WORD.findall(phrase) if word in tokens and topics.is_japanese_noun(word)]
    if not all(topics.is_function_word(word) or topics.is_interjection(word) for word in words):
        return False
    # Pairs such as "with the" are everyone's, and stand out only by chance.
    return len(words) < 2 or any(map(topics.is_interjection, words))
