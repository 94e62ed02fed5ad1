"""Queries over learned messages and word counts."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping

from whosaid_bot.storage import meta
from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.messages import StoredMessage, select_messages
from whosaid_bot.storage.row_positions import NEWEST_FIRST_ORDER, sort_oldest_first


def _encode_channel_filter(channels: Collection[str] | None) -> str | None:
    return None if channels is None else to_json(list(channels))


async def list_newest_by_author(
    tx: Transaction, quotas: Mapping[str, int], channels: Collection[str] | None, last_seq: int
) -> list[StoredMessage]:
    """Return each author's newest `quotas[author]` counted messages with `seq <= last_seq`, oldest first.

    `channels` restricts the result unless it is None.
    """
    condition = f"""seq IN (
        SELECT newest.value FROM json_each(?1) quota, json_each((
            SELECT json_group_array(seq) FROM (
                SELECT seq FROM messages WHERE author = quota.key AND counted AND +seq <= ?3
                AND (?2 IS NULL OR +channel IN (SELECT value FROM json_each(?2)))
                ORDER BY {NEWEST_FIRST_ORDER} LIMIT ?4
            )
        )) newest WHERE newest.key < quota.value
    )"""
    # LIMIT can't vary by row, so authors whose quotas have the same bit length share a statement.
    quotas_by_bit_length: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for author, quota in quotas.items():
        quotas_by_bit_length[quota.bit_length()][author] = quota
    stored_messages: list[StoredMessage] = []
    for quota_group in quotas_by_bit_length.values():
        stored_messages += await select_messages(
            tx, condition, to_json(quota_group), _encode_channel_filter(channels), last_seq, max(quota_group.values())
        )
    return await sort_oldest_first(tx, stored_messages)


async def list_channels_with_messages(tx: Transaction) -> list[str]:
    """Return the channels that have stored messages."""
    # A loose index scan: seeks from one channel to the next, whereas DISTINCT would read the whole index.
    return [
        channel
        for (channel,) in await tx.fetch_rows(
            """WITH RECURSIVE hop (channel) AS (
                SELECT min(channel) FROM messages UNION ALL
                SELECT (SELECT min(channel) FROM messages WHERE channel > hop.channel) FROM hop WHERE channel NOTNULL
            ) SELECT channel FROM hop WHERE channel NOTNULL"""
        )
    ]


async def count_messages_by_channel(tx: Transaction) -> dict[str, int]:
    """Return how many messages are stored from each channel."""
    return dict(await tx.select_rows("channel, count(*)", "FROM messages GROUP BY channel"))


async def list_expired_messages(tx: Transaction, channel: str, cutoff: int, limit: int) -> list[StoredMessage]:
    """Return up to `limit` messages in `channel` sent before `cutoff`. Undated messages use `learned_at`."""
    condition = "channel = ?1 AND sent_at < ?2 AND (sent_at OR learned_at < ?2) LIMIT ?3"
    return await select_messages(tx, condition, channel, cutoff, limit)


async def list_most_frequent_words(
    tx: Transaction, author: str, channels: Collection[str] | None, limit: int
) -> list[str]:
    """Return up to `limit` words that `author` used more than once in `channels` (None for all), most frequent
    first.
    """
    from_clause = """FROM word_counts WHERE author = ?1 AND (?2 IS NULL OR channel IN (SELECT value FROM json_each(?2)))
        GROUP BY word HAVING sum(count) > 1 ORDER BY sum(count) DESC, word LIMIT ?3"""
    return [
        word for (word,) in await tx.select_rows("word", from_clause, author, _encode_channel_filter(channels), limit)
    ]


async def list_messages_to_retokenize(
    tx: Transaction, tokenizer_id: str, after_seq: int, last_seq: int, limit: int
) -> tuple[list[StoredMessage], int]:
    """Return up to `limit` messages with `after_seq < seq <= last_seq` that `tokenizer_id` did not tokenize.

    The second value is the `seq` up to which the scan is complete.
    """
    # Bound the scan, so that a long range of up-to-date messages does not block the connection.
    last_seq = min(last_seq, after_seq + 20 * limit)
    stored_messages = await select_messages(
        tx, "seq > ? AND seq <= ? AND splitter != ? ORDER BY seq LIMIT ?", after_seq, last_seq, tokenizer_id, limit
    )
    return stored_messages, stored_messages[-1].seq if len(stored_messages) == limit else last_seq


async def get_retokenize_progress(tx: Transaction, tokenizer_id: str) -> int:
    """Return the `seq` up to which every message is known to have been tokenized by `tokenizer_id`, or 0."""
    saved_tokenizer_id, seq = json.loads(await meta.get_value(tx, "split_progress") or '["", 0]')
    return int(seq) if saved_tokenizer_id == tokenizer_id else 0


async def save_retokenize_progress(tx: Transaction, tokenizer_id: str, seq: int) -> None:
    """Record that every message up to `seq` has been tokenized by `tokenizer_id`."""
    await meta.set_value(tx, "split_progress", to_json([tokenizer_id, seq]))
