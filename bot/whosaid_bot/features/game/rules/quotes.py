"""Criteria for game quotes, and the search for one author's quotable messages."""

import random
import re
import unicodedata
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from whosaid_bot.clock import HOUR
from whosaid_bot.core import identical_messages, messages
from whosaid_bot.core.spoiler_text import has_spoiler
from whosaid_bot.message import Message
from whosaid_bot.runtime.author_snapshot import AuthorSnapshot, to_training_post
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import quotes
from whosaid_bot.storage.messages import StoredMessage
from whosaid_classifier.authors import Clue
from whosaid_classifier.markup import CHANNEL, LINK, MENTION, TIME, mask_markup
from whosaid_classifier.own_words import own_words
from whosaid_classifier.spam import remove_greetings

MAX_QUOTE_LENGTH = 300
_MIN_TEXT_SIZE = 14
_MIN_SIZE_WITHOUT_GREETINGS = 10
_MIN_DISTINCT_LETTER_COUNT = 5
_TARGET_QUOTE_COUNT = 6
_PAGE_SIZE = 40
_MAX_PAGE_COUNT = 12
_CUSTOM_EMOJI = re.compile(r":\w+:")
_REPEATS = re.compile(r"(.{1,2}?)\1{2,}")
_WORD = re.compile(r"[^\W\d_]+")


class OriginalMessage(NamedTuple):
    """A message as fetched from Discord, with its author's username and global name."""

    message: Message
    account_names: Sequence[str] = ()


FetchOriginal = Callable[[Message], Awaitable[OriginalMessage | Literal["deleted", "unreadable"]]]


class Quote(NamedTuple):
    """A verified message, and the stored messages with the same text, including itself."""

    stored: StoredMessage
    copies: Sequence[StoredMessage]


def get_display_text(message: Message) -> str:
    """Return `message` as the game shows it: without commands, quotes or code, and with custom emoji as `:name:`."""
    return mask_markup(own_words(message.text))


def is_quotable(message: Message) -> bool:
    """Return whether the display text of `message` is long and varied enough, and has no mention, link or spoiler.

    A mention or a link can identify the author, and a spoiler must stay hidden.
    """
    text = get_display_text(message)
    has_mention_or_link = not {MENTION, CHANNEL, LINK, TIME, "@"}.isdisjoint(text)
    if len(text) > MAX_QUOTE_LENGTH or has_spoiler(message.text) or has_mention_or_link:
        return False
    normalized_text = _REPEATS.sub(r"\1", _CUSTOM_EMOJI.sub("", _normalize_text(text)))
    is_varied = len(set(filter(str.isalpha, normalized_text))) >= _MIN_DISTINCT_LETTER_COUNT
    is_more_than_a_greeting = (
        identical_messages.get_weighted_length(remove_greetings(normalized_text)) >= _MIN_SIZE_WITHOUT_GREETINGS
    )
    return (
        identical_messages.get_weighted_length(normalized_text) >= _MIN_TEXT_SIZE
        and is_varied
        and is_more_than_a_greeting
    )


def mentions_any_name(text: str, names: Iterable[str]) -> bool:
    """Return whether `text` contains one of `names`, or a word of one. An ASCII name matches only as a whole word."""
    normalized_text = _normalize_text(text)
    latin_words = set(re.findall("[a-z]+", normalized_text))
    for name in map(_normalize_text, names):
        for word in _WORD.findall(name):
            is_distinctive = word == name or identical_messages.get_weighted_length(word) >= 3
            if is_distinctive and word in (latin_words if word.isascii() else normalized_text):
                return True
    return False


async def find_unused_quotes(
    guild_context: GuildContext, author: str, channels: Collection[str], rng: random.Random
) -> list[StoredMessage]:
    """Return a few quotable messages by `author` in `channels` that were never shown, in the order to try them.

    The scan starts at a random timestamp in the author's history and wraps around to its beginning.
    """
    async with guild_context.database.begin_read() as tx:
        first_sent_at, last_sent_at = await quotes.get_time_range(tx, author)
    start = rng.randint(first_sent_at - 1, last_sent_at)
    time_ranges = [(0, start), (start, last_sent_at)]
    candidates: list[StoredMessage] = []
    for _ in range(_MAX_PAGE_COUNT):
        if not time_ranges or len(candidates) >= _TARGET_QUOTE_COUNT:
            break
        after, until = time_ranges.pop()
        async with guild_context.database.begin_read() as tx:
            page = await quotes.list_unshown_messages(tx, author, channels, after=after, until=until, limit=_PAGE_SIZE)
        if len(page) == _PAGE_SIZE:
            time_ranges.append((page[-1].message.sent_at, until))
        candidates += await guild_context.executors.run_foreground(_filter_quotable, page)
    now = guild_context.clock()
    return sorted(candidates, key=lambda stored: (is_recent(stored.message, now), rng.random()))


def is_recent(message: Message, now: int) -> bool:
    """Return whether `message` is from the past hour, so that it may still be on screen."""
    return message.sent_at > now - HOUR


def find_clues(
    snapshot: AuthorSnapshot, quote: StoredMessage, copies: Iterable[StoredMessage], channels: Collection[str]
) -> Sequence[Clue]:
    """Return the features of `quote` that are typical of its author in `channels`, with `copies` held out."""
    held_out = [to_training_post(copy) for copy in copies if snapshot.includes_message(copy)]
    message = quote.message
    return snapshot.model.predict_one(
        message.text, channels=channels, among=[message.author], without=held_out, with_evidence=True
    ).evidence


async def verify_quote(
    guild_context: GuildContext, stored: StoredMessage, channels: Collection[str], fetch: FetchOriginal
) -> Quote | None:
    """Return `stored` as a `Quote` if no other author has the same text and it is unchanged on Discord, else None.

    A deletion or an edit that the database missed is applied to it.
    """
    message = stored.message
    async with guild_context.database.begin_read() as tx:
        duplicates = await identical_messages.find_copies(tx, stored.own_text, channels)
    if not duplicates or any(other.message.author != message.author for other in duplicates):
        return None
    original = await fetch(message)
    if original == "deleted":
        await messages.erase_deleted_messages(guild_context, [message.id])
    if isinstance(original, str):
        return None
    if mask_markup(original.message.text) != mask_markup(message.text):
        await messages.ingest_messages(guild_context, [original.message])
        return None
    return None if mentions_any_name(get_display_text(message), original.account_names) else Quote(stored, duplicates)


def _filter_quotable(page: Iterable[StoredMessage]) -> list[StoredMessage]:
    return [stored for stored in page if is_quotable(stored.message)]


def _normalize_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
