"""Keeps spam out of the history that is learned."""

from collections.abc import Sequence

from whosaid_bot.core import messages
from whosaid_bot.features.incidents.rules.screening import drop_spam
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import labels
from whosaid_bot.storage import messages as stored_messages


async def screen_messages(guild_context: GuildContext, history_batch: Sequence[Message]) -> list[Message]:
    """Return `history_batch` without new or changed spam. The version that an edit into spam replaced is erased."""
    async with guild_context.database.begin_read() as tx:
        stored_by_id = await stored_messages.find_messages(tx, [message.id for message in history_batch])
        own_labels = await labels.list_by_targets(tx, [message.id for message in history_batch])
    # A labelled message is stored as usual. Its label decides whether it is counted, and can be retracted.
    known_versions = {
        *((stored.message.id, stored.message.text) for stored in stored_by_id.values()),
        *((label.target, label.text) for label in own_labels),
    }
    if not (new_messages := [message for message in history_batch if (message.id, message.text) not in known_versions]):
        return list(history_batch)
    spam_messages = set(new_messages).difference(await drop_spam(guild_context, new_messages))
    await messages.record_edits(guild_context, list(spam_messages))
    return [message for message in history_batch if message not in spam_messages]
