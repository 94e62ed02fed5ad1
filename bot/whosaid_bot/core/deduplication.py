"""Deduplication: matches imported rows that have no message id with the Discord messages that they duplicate.

A row may use any time zone, may be truncated to the minute, and writes mentions as names. So duplicates have the same
author, the same timestamp in some zone, and the same fingerprint: the text before the first mention plus the last few
characters.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from unicodedata import normalize

from whosaid_bot.clock import MINUTE, SECOND
from whosaid_bot.message import Message, MessageSource, is_snowflake
from whosaid_bot.storage import duplicate_queries, tombstones
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.duplicate_queries import MAX_TIME_DIFFERENCE, MAX_UTC_OFFSET
from whosaid_bot.storage.tombstones import MAX_TIMESTAMP, WILDCARD_DIGEST, MessageDigest

_ZONE_OFFSET_STEP = 15 * MINUTE
_SUFFIX_LENGTH = 4
_MIN_DISTINCTIVE_BYTES = 10
"""Without a timestamp, a shorter text such as "lol" is indistinguishable from its author's other uses of it."""
_MAX_ROWS_PER_ERASED_MESSAGE = 2
"""A text with more undated rows than this per erased message is a stock phrase, such as a greeting."""

_CUSTOM_EMOJI = re.compile(r"<a?(:\w+:)\d+>")
_FROM_FIRST_MENTION = re.compile(r"<?[@#].*", re.DOTALL)
_MENTION_OR_TIMESTAMP = re.compile(r"<(?:[@#]|t:)[^<>]*>")


def has_discord_id(message: Message) -> bool:
    """Return whether `message.id` is a Discord message id."""
    return message.source in (MessageSource.DISCORD, MessageSource.JSON_EXPORT) or message.id.isdecimal()


def is_idless_member_row(message: Message) -> bool:
    """Return whether `message` is an imported row without a Discord id that may duplicate a member's Discord
    message.
    """
    return is_snowflake(message.author) and not has_discord_id(message) and message.source != MessageSource.OTHER_APP


def has_seconds(timestamp: int) -> bool:
    """Return whether `timestamp` has sub-minute precision."""
    return timestamp % MINUTE != 0


def get_zone_offset(first_timestamp: int, second_timestamp: int) -> int | None:
    """Return the time zone offset that makes the timestamps equal at the coarser one's precision, or None."""
    precision = SECOND if has_seconds(first_timestamp) and has_seconds(second_timestamp) else MINUTE
    offset = (first_timestamp // precision - second_timestamp // precision) * precision
    return offset if offset % _ZONE_OFFSET_STEP == 0 and abs(offset) <= MAX_UTC_OFFSET else None


def may_share_channel(row: Message, message: Message) -> bool:
    """Return whether `row` and `message` share a channel or thread, or either one's channel is unknown."""
    if not row.channel or not message.channel:
        return True
    return bool({row.channel, row.thread} & {message.channel, message.thread} - {""})


def match_duplicates(rows: Iterable[Message], messages: Iterable[Message]) -> dict[str, Message]:
    """Return the message that each of `rows` duplicates, by row id. Matching is greedy and one-to-one."""
    messages_by_key: defaultdict[tuple[str, int, str | None], list[Message]] = defaultdict(list)
    for message in messages:
        messages_by_key[*_get_bucket_key(message), _compute_fingerprint(message.text)].append(message)
        if _may_text_differ(message):
            messages_by_key[*_get_bucket_key(message), None].append(message)
    if not messages_by_key:
        return {}
    candidates = [
        (distance, row.id, message)
        for row in rows
        for fingerprint in (*_compute_possible_fingerprints(row.text), None)
        for message in messages_by_key.get((*_get_bucket_key(row), fingerprint), ())
        if (distance := _compute_distance(row, message, has_same_fingerprint=fingerprint is not None)) is not None
    ]
    duplicates: dict[str, Message] = {}
    matched_ids: set[str] = set()
    for _, row_id, message in sorted(candidates, key=lambda candidate: candidate[:2]):
        if row_id not in duplicates and message.id not in matched_ids:
            duplicates[row_id] = message
            matched_ids.add(message.id)
    return duplicates


def compute_digests(erased_message: Message) -> list[MessageDigest]:
    """Return the tombstone digests by which `find_erased_row_ids` recognizes duplicates of `erased_message`."""
    hashes = {
        _hash_parts("text", erased_message.author, _compute_fingerprint(erased_message.text)),
        _hash_whole_text(erased_message),
    }
    digests = [MessageDigest(hash_value, erased_message.sent_at) for hash_value in hashes]
    return [*digests, compute_author_digest(erased_message)] if _may_text_differ(erased_message) else digests


def compute_author_digest(message: Message) -> MessageDigest:
    """Return the tombstone digest that matches duplicates of `message` by author and timestamp, regardless of text."""
    return MessageDigest(_hash_parts("author", message.author), message.sent_at)


def compute_channel_digests(erased_message: Message) -> list[MessageDigest]:
    """Return the tombstone digests of a deleted message of which only the channel and timestamp are known."""
    channel_ids = {erased_message.channel, erased_message.thread} - {""}
    return [
        MessageDigest(hash_value, erased_message.sent_at)
        for hash_value in (WILDCARD_DIGEST, *(_hash_parts("place", channel_id) for channel_id in channel_ids))
    ]


async def find_erased_row_ids(tx: Transaction, rows: Sequence[Message]) -> set[str]:
    """Return the ids of the `rows` that duplicate an erased message."""
    if not rows or not await tombstones.has_digests(tx):
        return set()
    dated_rows, undated_rows = [row for row in rows if row.sent_at], [row for row in rows if not row.sent_at]
    return await _find_erased_dated_row_ids(tx, dated_rows) | await _find_erased_undated_row_ids(tx, undated_rows)


async def _find_erased_dated_row_ids(tx: Transaction, rows: Sequence[Message]) -> set[str]:
    row_queries = [(row, query) for row in rows for query in _build_digest_queries(row)]
    query_results = await tombstones.find_digests_in_ranges(tx, [query for _, query in row_queries])
    matches = [(row_queries[query_index][0], erased_at) for query_index, erased_at in query_results]
    return {row.id for row, erased_at in matches if get_zone_offset(row.sent_at, erased_at) is not None}


async def _find_erased_undated_row_ids(tx: Transaction, rows: Sequence[Message]) -> set[str]:
    """Return the ids of the `rows` with the author and text of an erased message, unless the text is common."""
    digest_by_row = {row: _hash_whole_text(row) for row in rows if len(row.text.encode()) >= _MIN_DISTINCTIVE_BYTES}
    row_by_digest = {digest: row for row, digest in digest_by_row.items()}
    digests = list(row_by_digest)
    query_results = await tombstones.find_digests_in_ranges(tx, [(digest, 0, MAX_TIMESTAMP) for digest in digests])
    erased_counts = Counter(digests[query_index] for query_index, _ in query_results)

    matching_rows = [row for row, digest in digest_by_row.items() if digest in erased_counts]
    stored_rows = await duplicate_queries.find_undated_rows_by_text(
        tx, [row_by_digest[digest] for digest in erased_counts]
    )
    rows_by_id = {row.id: row for row in (*matching_rows, *(stored_row.message for stored_row in stored_rows))}
    copy_counts = Counter(_hash_whole_text(row) for row in rows_by_id.values())
    uncommon_digests = {
        digest
        for digest, erased_count in erased_counts.items()
        if copy_counts[digest] <= _MAX_ROWS_PER_ERASED_MESSAGE * erased_count
    }
    return {row.id for row in matching_rows if digest_by_row[row] in uncommon_digests}


def _build_digest_queries(row: Message) -> list[tuple[int, int, int]]:
    """Return a `(digest, start time, end time)` query for each tombstone that could match `row`."""
    queries = [
        (
            _hash_parts("text", row.author, fingerprint),
            row.sent_at - MAX_TIME_DIFFERENCE,
            row.sent_at + MAX_TIME_DIFFERENCE,
        )
        for fingerprint in _compute_possible_fingerprints(row.text)
    ]
    if has_seconds(row.sent_at):
        end_time = row.sent_at if row.sent_at % SECOND else row.sent_at + SECOND - 1
        queries.append((_hash_parts("author", row.author), row.sent_at, end_time))
        # A millisecond timestamp identifies a message in the guild. A second-precision one does so only in its channel.
        channel_digest = WILDCARD_DIGEST if row.sent_at == end_time else _hash_parts("place", row.thread or row.channel)
        queries.append((channel_digest, row.sent_at, end_time))
    return queries


def _get_bucket_key(message: Message) -> tuple[str, int]:
    """Return a key that duplicates share in every time zone: the author and the minute within the quarter hour."""
    return message.author, message.sent_at % _ZONE_OFFSET_STEP // MINUTE


def _compute_distance(row: Message, message: Message, *, has_same_fingerprint: bool) -> tuple[bool, bool, int] | None:
    """Return a sort key for how much `row` and `message` differ, or None if they cannot be duplicates."""
    offset = get_zone_offset(row.sent_at, message.sent_at)
    if offset is None or not may_share_channel(row, message):
        return None
    # Different fingerprints match only at an identical time: to the second, or to the minute in the same zone.
    is_same_time = offset == 0 or (has_seconds(row.sent_at) and has_seconds(message.sent_at))
    if not has_same_fingerprint and not is_same_time:
        return None
    return not has_same_fingerprint, _normalize_text(row.text) != _normalize_text(message.text), abs(offset)


def _may_text_differ(message: Message) -> bool:
    """Return whether an export may have different text for `message`: an earlier version or a rendered timestamp."""
    return bool(message.edited_at) or "<t:" in message.text


def _normalize_text(text: str) -> str:
    return " ".join(_CUSTOM_EMOJI.sub(r"\1", normalize("NFC", text)).split())


def _compute_fingerprint(text: str) -> str:
    """Return the part of `text` that is independent of how mentions are rendered: the prefix before them and a
    suffix.
    """
    normalized_text = _normalize_text(text)
    prefix = _FROM_FIRST_MENTION.sub("@", normalized_text)
    after_mentions = _MENTION_OR_TIMESTAMP.split(normalized_text)[-1]
    may_end_with_name = len(after_mentions) < _SUFFIX_LENGTH or _FROM_FIRST_MENTION.search(after_mentions)
    return prefix if prefix == normalized_text or may_end_with_name else prefix + normalized_text[-_SUFFIX_LENGTH:]


def _compute_possible_fingerprints(text: str) -> set[str]:
    """Return the fingerprints that a row's original message may have. A row does not show where a mention ends."""
    normalized_text = _normalize_text(text)
    prefix = _FROM_FIRST_MENTION.sub("@", normalized_text)
    return {prefix} if prefix == normalized_text else {prefix, prefix + normalized_text[-_SUFFIX_LENGTH:]}


def _hash_whole_text(message: Message) -> int:
    return _hash_parts("text", message.author, _normalize_text(message.text))


def _hash_parts(*parts: str) -> int:
    """Return a 32-bit hash of `parts`: enough to distinguish one author's messages, too short to recover their text."""
    return int.from_bytes(blake2b("\0".join(parts).encode(), digest_size=4).digest())
