"""Tracks how far each channel is synchronized, and which history to read after missed gateway events."""

from collections.abc import Collection
from typing import NamedTuple

from whosaid_bot.clock import DAY, HOUR, MINUTE
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import config, labels, reconciliations, sync_progress
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.labels import REACTION_SOURCES
from whosaid_bot.storage.reconciliations import MAX_TIMESTAMP, StoredVersion

RECENT_WINDOW = DAY
"""Catch-up rereads messages up to this age. Older ones are left to the rate-limited reconciliation."""

_CLOCK_SKEW = MINUTE


class CatchUpWindow(NamedTuple):
    """The start time of the history to read, and the stored message versions expected in it, by id."""

    since: int
    missed_since: int
    """Messages sent or edited from this time on may not have been checked for spam."""
    expected_versions: dict[str, StoredVersion]


async def get_unsynced_channels(guild_context: GuildContext) -> set[str]:
    """Return the channels whose stored data may be stale because of missed events."""
    async with guild_context.database.begin_read() as tx:
        moderated_channels = await reconciliations.get_moderated_channels(tx)
    return {*guild_context.config.monitored_channels, *moderated_channels} - guild_context.synced_channel_ids


async def get_catch_up_window(guild_context: GuildContext, channel: str) -> CatchUpWindow:
    """Return the window to read in `channel`.

    It is the time since the last sync, and at least `RECENT_WINDOW` for an opted-in channel.
    """
    async with guild_context.database.begin_read() as tx:
        if (opted_in_at := guild_context.config.channels.get(channel)) is None:
            # Progress is saved hourly, so a channel without any has been watched for less than an hour of uptime.
            watched_until = await sync_progress.find_watched_until(tx, channel)
            since = watched_until or guild_context.get_confirmed_time() - HOUR
            return CatchUpWindow(since, since, {})
        synced_at = await config.get_synced_at(tx, channel) - _CLOCK_SKEW
        since = min(synced_at, guild_context.clock() - RECENT_WINDOW)
        versions = await reconciliations.list_stored_versions(tx, channel, since, MAX_TIMESTAMP)
    return CatchUpWindow(since, max(synced_at, opted_in_at), {version.id: version for version in versions})


async def find_reaction_labelled_ids(guild_context: GuildContext, ids: Collection[str]) -> set[str]:
    """Return the `ids` that have a label made by a reaction, which removing that reaction retracts."""
    async with guild_context.database.begin_read() as tx:
        return {label.target for label in await labels.list_by_targets(tx, ids) if label.via in REACTION_SOURCES}


async def mark_caught_up(guild_context: GuildContext, channel: str, started_at: int) -> None:
    """Record that `channel` is synchronized up to `started_at`, the confirmed start time of a completed read."""
    async with guild_context.database.begin_write() as tx:
        await _mark_synced(guild_context, tx, [channel], started_at - _CLOCK_SKEW)


async def save_live_progress(guild_context: GuildContext) -> None:
    """Record that the synchronized channels are current up to the newest message received from the gateway."""
    watched_channels = _filter_watched_only(guild_context, guild_context.config.monitored_channels)
    async with guild_context.database.begin_write() as tx:
        await sync_progress.discard_invalid_progress(tx, watched_channels, guild_context.clock() + HOUR)
        if guild_context.last_message_at:
            await _mark_synced(guild_context, tx, list(guild_context.synced_channel_ids), guild_context.last_message_at)


async def _mark_synced(guild_context: GuildContext, tx: Transaction, channels: list[str], synced_at: int) -> None:
    await config.mark_synced(tx, channels, synced_at)
    await sync_progress.mark_watched(tx, _filter_watched_only(guild_context, channels), synced_at)


def _filter_watched_only(guild_context: GuildContext, channels: Collection[str]) -> list[str]:
    guild_config = guild_context.config
    return [
        channel for channel in channels if guild_config.is_watched(channel) and channel not in guild_config.channels
    ]
