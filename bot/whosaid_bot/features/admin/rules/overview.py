"""Opting a channel in, and the counts that admins are shown."""

from dataclasses import dataclass

from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import backfills, config, label_counts, message_queries
from whosaid_bot.storage.backfills import BackfillJob
from whosaid_bot.storage.label_counts import LabelCount


@dataclass(frozen=True)
class GuildOverview:
    """A guild's message counts, unfinished backfills and label counts, each keyed by channel id."""

    message_counts: dict[str, int]
    """Imported messages can be in a channel that is not opted in."""
    backfills: dict[str, BackfillJob]
    label_counts: dict[str, LabelCount]


async def add_channel(guild_context: GuildContext, channel: str, since: int) -> None:
    """Opt `channel` in, so that messages sent from the timestamp `since` onward are learned."""
    async with guild_context.begin_config_write() as tx:
        await config.add_channel(tx, channel, since)
    guild_context.synced_channel_ids.add(channel)


async def get_overview(guild_context: GuildContext) -> GuildOverview:
    """Return the counts of messages and labels, and the backfills in progress."""
    async with guild_context.database.begin_read() as tx:
        counts = await message_queries.count_messages_by_channel(tx)
        return GuildOverview(
            counts, await backfills.get_unfinished_jobs(tx), await label_counts.count_labels_by_channel(tx)
        )


async def count_unassigned_messages(guild_context: GuildContext) -> int:
    """Return how many messages are stored outside the opted-in channels."""
    counts = (await get_overview(guild_context)).message_counts
    return sum(count for channel, count in counts.items() if channel not in guild_context.config.channels)


async def has_messages(guild_context: GuildContext) -> bool:
    """Return whether any message is stored."""
    async with guild_context.database.begin_read(urgent=True) as tx:
        return await config.has_messages(tx)
