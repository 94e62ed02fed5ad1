"""Recovers from missed gateway events: rereads recent history at once, and reconciles the rest at a limited rate."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import discord

from whosaid_bot.clock import get_min_snowflake, to_milliseconds
from whosaid_bot.core import erasure, messages
from whosaid_bot.discord_utils import access, convert, history
from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.base import WhosaidCog, listener
from whosaid_bot.discord_utils.rate_limiter import RateLimiter
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS
from whosaid_bot.errors import WhosaidError, log_failure
from whosaid_bot.features.history.rules import catch_up, reconciliation
from whosaid_bot.features.history.rules.screening import screen_messages
from whosaid_bot.features.incidents.cogs.alerts import AlertsCog
from whosaid_bot.features.spam.cogs.flags import FlagsCog
from whosaid_bot.features.spam.rules.flags import get_emoji_verdict
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.settings import Feature
from whosaid_bot.storage.reconciliations import Reconciliation

RECONCILIATION_REQUESTS_PER_MINUTE = 120
"""Shared by all guilds. Even 100,000 messages that each need their own request take less than a day."""
RECONCILIATION_DELAY_SECONDS = 60
"""Reserves the first minute after startup for reading recent history."""

_BATCH_SIZE = 500


class CatchUpCog(WhosaidCog, name="whosaid catch-up"):
    """Resynchronizes channels after a restart, an outage, a storage error or a lost permission."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._rate_limiter = RateLimiter(RECONCILIATION_REQUESTS_PER_MINUTE)
        self._stale_channel_ids: set[str] = set()
        """Channels that were hidden from the bot, so their cached `last_message_id` and threads may be stale."""

    async def resume_tasks(self, guild_context: GuildContext, guild: discord.Guild) -> None:
        """Start synchronizing the unsynced channels, then resume the unfinished reconciliations."""
        guild_context.tasks.start(
            f"Catching up in server {guild.id}", partial(self._sync_channels, guild_context, guild.id)
        )

    @listener
    async def on_guild_channel_update(self, _: object, channel: discord.abc.GuildChannel) -> None:
        await self._check_permissions(channel.guild)

    @listener
    async def on_guild_role_update(self, _: object, role: discord.Role) -> None:
        await self._check_permissions(role.guild)

    @listener
    async def on_member_update(self, _: object, member: discord.Member) -> None:
        if member == member.guild.me:
            await self._check_permissions(member.guild)

    async def _check_permissions(self, guild: discord.Guild) -> None:
        """Mark hidden channels as unsynced, since they send no events, and synchronize those that are visible again."""
        if guild_context := await self.app.find_guild(guild.id):
            hidden_channel_ids = {
                channel_id for channel_id in guild_context.synced_channel_ids if not _is_visible(guild, channel_id)
            }
            self._stale_channel_ids |= hidden_channel_ids
            guild_context.synced_channel_ids -= hidden_channel_ids
            if any(
                _is_visible(guild, channel_id) for channel_id in await catch_up.get_unsynced_channels(guild_context)
            ):
                await self.resume_tasks(guild_context, guild)

    async def _sync_channels(self, guild_context: GuildContext, guild_id: int) -> None:
        await catch_up.save_live_progress(guild_context)
        skipped_channel_ids: set[str] = set()
        while unsynced_channel_ids := await catch_up.get_unsynced_channels(guild_context) - skipped_channel_ids:
            for channel_id in sorted(unsynced_channel_ids):
                async with self.app.history_semaphore:
                    if (guild := self._get_available_guild(guild_id)) is None:
                        return
                    if not await self._sync_channel(guild_context, guild, channel_id):
                        skipped_channel_ids.add(channel_id)
        if await reconciliation.get_next_reconciliation(guild_context):
            guild_context.tasks.start(
                f"Comparing history in server {guild_id}", partial(self._run_reconciliations, guild_context, guild_id)
            )

    async def _sync_channel(self, guild_context: GuildContext, guild: discord.Guild, channel_id: str) -> bool:
        """Read the recent history of `channel_id` and queue its reconciliation.

        Return whether it is now synchronized.
        """
        # Add it before reading, so that an outage during the read marks the channel as unsynced again.
        guild_context.synced_channel_ids.add(channel_id)
        try:
            if await history.HistoryReader(self.app.bot, guild, channel_id).is_deleted():
                await erasure.remove_channel(guild_context, channel_id, is_deleted=True)
                return False
            await reconciliation.request_reconciliation(guild_context, channel_id)
            await self._read_recent_history(guild_context, guild, channel_id)
        except (WhosaidError, *REQUEST_ERRORS) as error:
            guild_context.synced_channel_ids.discard(channel_id)
            self._stale_channel_ids.add(channel_id)
            log_failure(f"Catching up in channel {channel_id}", error)
            return False
        if not _is_visible(guild, channel_id):
            guild_context.synced_channel_ids.discard(channel_id)
            return False
        return True

    async def _read_recent_history(self, guild_context: GuildContext, guild: discord.Guild, channel_id: str) -> None:
        """Check the missed messages of `channel_id` and its threads for spam, learn them, and apply missed changes."""
        is_opted_in = channel_id in guild_context.config.channels
        is_watched = guild_context.config.alert_channel and guild_context.config.is_watched(channel_id)
        alerts_cog = self.app.get_cog(AlertsCog) if is_watched else None
        reader, started_at = history.HistoryReader(self.app.bot, guild, channel_id), guild_context.get_confirmed_time()
        if is_opted_in or alerts_cog:
            since, missed_since, expected_versions = await catch_up.get_catch_up_window(guild_context, channel_id)
            stream = reader.iter_messages(since, is_cache_stale=channel_id in self._stale_channel_ids)
            async for batch in discord.utils.as_chunks(stream, _BATCH_SIZE):
                if alerts_cog:
                    await _check_missed_messages(alerts_cog, batch, missed_since)
                if is_opted_in:
                    await self._ingest_batch(guild_context, batch)
                    await self._reconcile_reactions(guild_context, guild, channel_id, batch)
                for message in batch:
                    expected_versions.pop(str(message.id), None)
            await reconciliation.reconcile_messages(guild_context, reader, channel_id, expected_versions.values())
        await catch_up.mark_caught_up(guild_context, channel_id, started_at)
        self._stale_channel_ids.discard(channel_id)

    async def _ingest_batch(self, guild_context: GuildContext, batch: Sequence[discord.Message]) -> None:
        member_messages = [
            convert.to_authored_message(message, convert.get_channel_ref(message.channel))
            for message in filter(convert.is_member_message, batch)
        ]
        if Feature.MODERATION in self.app.settings.features:
            member_messages = await screen_messages(guild_context, member_messages)
        await messages.ingest_messages(guild_context, member_messages)

    async def _reconcile_reactions(
        self, guild_context: GuildContext, guild: discord.Guild, channel_id: str, batch: Sequence[discord.Message]
    ) -> None:
        labelled_ids = await catch_up.find_reaction_labelled_ids(guild_context, [str(message.id) for message in batch])
        # Reactions from before the opt-in were not meant as labels, and those from before a reset were erased.
        min_id = get_min_snowflake(guild_context.config.channels.get(channel_id, 0))
        for message in batch:
            has_label_emoji = any(
                get_emoji_verdict(guild_context.config, reaction.emoji) is not None for reaction in message.reactions
            )
            may_have_changed = str(message.id) in labelled_ids or (has_label_emoji and message.id >= min_id)
            if may_have_changed and message.author != guild.me and (flags_cog := self.app.get_cog(FlagsCog)):
                channel_ref = convert.get_channel_ref(message.channel)
                await flags_cog.reconcile_labels(guild_context, guild, channel_ref, str(message.id))

    async def _run_reconciliations(self, guild_context: GuildContext, guild_id: int) -> None:
        """Run the unfinished reconciliations. One that fails is postponed until the next `resume_tasks`."""
        await asyncio.sleep(RECONCILIATION_DELAY_SECONDS)
        postponed_channel_ids: set[str] = set()
        while (
            pending_reconciliation := await reconciliation.get_next_reconciliation(guild_context, postponed_channel_ids)
        ) and (guild := self._get_available_guild(guild_id)):
            if not await self._reconcile_batch(guild_context, guild, pending_reconciliation):
                postponed_channel_ids.add(pending_reconciliation.channel)

    async def _reconcile_batch(
        self, guild_context: GuildContext, guild: discord.Guild, pending_reconciliation: Reconciliation
    ) -> bool:
        """Reconcile the channel's next batch of messages, and return whether that succeeded."""
        channel = access.get_channel_by_id(guild, pending_reconciliation.channel)
        # Discord blocks a bot after too many 403 responses, so skip requests that cached permissions show will fail.
        if channel and access.get_missing_permissions(channel, access.READ_PERMISSIONS):
            return False
        reader = history.HistoryReader(self.app.bot, guild, pending_reconciliation.channel, self._rate_limiter)
        try:
            await reconciliation.reconcile_next_batch(guild_context, reader, pending_reconciliation)
        except (WhosaidError, *REQUEST_ERRORS) as error:
            log_failure(f"Comparing channel {pending_reconciliation.channel} with its history", error)
            return False
        return True

    def _get_available_guild(self, guild_id: int) -> discord.Guild | None:
        """Return the currently cached guild, or None if unavailable. A new gateway session replaces the object."""
        guild = self.app.bot.get_guild(guild_id)
        return None if guild is None or guild.unavailable else guild


async def _check_missed_messages(alerts_cog: AlertsCog, batch: Sequence[discord.Message], missed_since: int) -> None:
    """Check the messages of `batch` that were sent or edited at or after `missed_since` for spam."""
    messages_by_channel: defaultdict[int, list[discord.Message]] = defaultdict(list)
    for message in batch:
        if to_milliseconds(message.edited_at or message.created_at) >= missed_since:
            messages_by_channel[message.channel.id].append(message)
    for missed_messages in messages_by_channel.values():
        await alerts_cog.check_missed_messages(missed_messages)


def _is_visible(guild: discord.Guild, channel_id: str) -> bool:
    """Return whether the bot receives events for the channel or private thread `channel_id`."""
    parent_channel = access.get_parent_channel(guild.get_channel_or_thread(int(channel_id)))
    return parent_channel is not None and parent_channel.permissions_for(guild.me).view_channel
