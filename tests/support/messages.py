"""Factories for Discord messages and imported rows, for the service tests."""

from dataclasses import replace
from hashlib import sha256

from whosaid_bot.clock import HOUR, MINUTE
from whosaid_bot.features.admin.rules import overview
from whosaid_bot.message import Message, MessageSource

ANN, BEN, CHANNEL = "1" * 18, "2" * 18, "3" * 18
START_TIME = 1_700_000_005_123


def make_message(number, text, author=ANN, **fields):
    """Return a Discord message whose id and timestamp derive from `number`. Consecutive ones are 61 seconds apart."""
    fields = {"channel": CHANNEL, "sent_at": START_TIME + number * 61_000, **fields}
    return Message(str(10**17 + number), author, text, **fields)


def to_imported_row(message, time_format="exact", **changes):
    """Return `message` as an id-less imported row.

    `time_format` is "exact", "local" (Tokyo time, truncated to the minute) or "undated".
    """
    sent_at = {"exact": message.sent_at, "local": (message.sent_at + 9 * HOUR) // MINUTE * MINUTE, "undated": 0}[
        time_format
    ]
    row = replace(message, sent_at=sent_at, edited_at=0, source=MessageSource.CSV_EXPORT, **changes)
    return replace(row, id="r" + sha256(repr(row).encode()).hexdigest()[:20])


async def open_test_guild(guild_registry, name="1"):
    """Return a guild context in which `CHANNEL` is opted in."""
    guild_context = await guild_registry.open(name)
    await overview.add_channel(guild_context, CHANNEL, 0)
    return guild_context


async def get_stored_texts(guild_context):
    """Return the stored texts, sorted."""
    async with guild_context.database.begin_read() as tx:
        return sorted(text for (text,) in await tx.fetch_rows("SELECT text FROM messages"))
