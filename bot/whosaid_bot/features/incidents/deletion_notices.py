"""Tells a regular, in the channel, that their message was deleted automatically, and later deletes that notice."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

import discord
from discord.app_commands import Cooldown

from whosaid_bot.clock import DAY, MINUTE, SECOND
from whosaid_bot.discord_utils import access, convert
from whosaid_bot.discord_utils.replies import build_payload, get_channel_catalogue, make_button
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import deletion_notices, incidents
from whosaid_bot.storage.deletion_notices import DeletionNotice
from whosaid_bot.storage.incident_messages import IncidentMessage

NOTICE_TTL = 15 * MINUTE
"""Counted from the end of the incident's timeouts, if any, since a timed-out member can't click the button."""
MAX_NOTICE_TTL = DAY
MAX_NOTICES_PER_MINUTE = 5


class DeletionNotifier:
    """Sends and deletes one guild's notices. Each `GuildContext` has one instance."""

    def __init__(self, guild_context: GuildContext) -> None:
        self._guild_context = guild_context
        self._rate_limit = Cooldown(MAX_NOTICES_PER_MINUTE, MINUTE)

    def schedule_notices(self, guild: discord.Guild, deleted_messages: Iterable[IncidentMessage]) -> None:
        """Send a notice about one of `deleted_messages` for each of their incidents that has had none."""
        for message in deleted_messages:
            channel = guild.get_channel_or_thread(int(message.thread or message.channel))
            if isinstance(channel, discord.abc.Messageable) and not access.get_missing_permissions(
                channel, ["view_channel", "send_messages"]
            ):
                self._guild_context.tasks.start(
                    f"Sending the deletion notice for incident {message.incident} of server {guild.id}",
                    partial(self._send_notice, guild, channel, message),
                )

    async def resume_expiry(self, guild: discord.Guild) -> None:
        """Schedule the deletion of every stored notice, after a restart or a failed attempt."""
        async with self._guild_context.database.begin_read() as tx:
            notices = await deletion_notices.list_notices(tx)
        for notice in notices:
            self._schedule_expiry(guild, notice)

    async def _send_notice(
        self, guild: discord.Guild, channel: discord.abc.Messageable, message: IncidentMessage
    ) -> None:
        guild_context, channel_id = self._guild_context, message.thread or message.channel
        async with guild_context.database.begin_write() as tx:
            is_first = await deletion_notices.reserve_notice(tx, message.incident)
        if not is_first or self._rate_limit.update_rate_limit(guild_context.clock()):
            return
        translate = get_channel_catalogue(guild_context, guild, int(message.channel))
        lines = [translate("deletion-notice", member=f"<@{message.author}>")]
        if guild_context.config.auto_timeout:
            lines.append(translate("deletion-notice-timeout"))
        button = make_button(translate("button-request-review"), "request-review", message.incident, message.author)
        payload = build_payload("\n".join(lines), buttons=[button])
        payload["allowed_mentions"].users = [discord.Object(message.author)]
        sent_message = await channel.send(**payload)
        notice = DeletionNotice(str(sent_message.id), channel_id, message.incident, guild_context.clock())
        async with guild_context.database.begin_write() as tx:
            await deletion_notices.insert_notice(tx, notice)
        self._schedule_expiry(guild, notice)

    def _schedule_expiry(self, guild: discord.Guild, notice: DeletionNotice) -> None:
        self._guild_context.tasks.start(
            f"Deleting notice {notice.message} of server {guild.id}", partial(self._delete_when_expired, guild, notice)
        )

    async def _delete_when_expired(self, guild: discord.Guild, notice: DeletionNotice) -> None:
        database = self._guild_context.database
        await self._sleep_until(notice.sent_at + NOTICE_TTL)
        async with database.begin_read() as tx:
            timeout_end = max((await incidents.get_timeouts(tx, notice.incident)).values(), default=0)
        await self._sleep_until(min(timeout_end + NOTICE_TTL, notice.sent_at + MAX_NOTICE_TTL))
        channel = await convert.resolve_channel(guild, int(notice.channel))
        if isinstance(channel, discord.abc.Messageable):
            with suppress(discord.NotFound, discord.Forbidden):
                await channel.get_partial_message(int(notice.message)).delete()
        async with database.begin_write() as tx:
            await deletion_notices.delete_notice(tx, notice)

    async def _sleep_until(self, timestamp: int) -> None:
        await asyncio.sleep(max(0, timestamp - self._guild_context.clock()) / SECOND)
