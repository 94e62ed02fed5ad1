"""Watches channels for spam and raids, and keeps the alerts about them up to date."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import discord

from whosaid_bot.clock import DAY, MINUTE, to_milliseconds
from whosaid_bot.discord_utils import access, convert
from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.base import WhosaidCog, listener
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS
from whosaid_bot.discord_utils.unknown_components import keep_unknown_components
from whosaid_bot.features.incidents.intake import build_incoming_message, build_thread_name
from whosaid_bot.features.incidents.publisher import AlertPublisher
from whosaid_bot.features.incidents.rules.tracker import IncidentTracker
from whosaid_bot.features.incidents.rules.watched_messages import IncomingMessage
from whosaid_bot.features.incidents.watcher import MessageWatcher
from whosaid_bot.features.spam import attachments
from whosaid_bot.runtime.caches import ExpiringCache
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.incidents import INCIDENT_RETENTION_DAYS


class _WatchedChannel(NamedTuple):
    guild_context: GuildContext
    guild: discord.Guild
    channel_ref: convert.ChannelRef

    def enqueue(self, incoming: IncomingMessage | None) -> None:
        if incoming is not None:
            self.guild_context.get_state(MessageWatcher).enqueue(self.guild, incoming)


class _Sender(NamedTuple):
    member: discord.Member | None
    is_staff: bool


def _has_new_image_preview(message: discord.Message) -> bool:
    age = to_milliseconds(discord.utils.utcnow()) - to_milliseconds(message.created_at)
    return age < MINUTE and attachments.has_image_preview(message)


class AlertsCog(WhosaidCog, name="whosaid alerts"):
    """Queues watched messages for detection, and retries pending alerts when permissions or settings change."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._member_cache: ExpiringCache[tuple[int, int], list[discord.Member | None]] = ExpiringCache(
            app.guild_registry.clock, MINUTE, 1000
        )

    async def cog_load(self) -> None:
        self._restore_component_parsing = keep_unknown_components()

    async def cog_unload(self) -> None:
        self._restore_component_parsing()
        await super().cog_unload()

    async def resume_tasks(self, guild_context: GuildContext, guild: discord.Guild) -> None:
        """Publish pending alerts. Runs even without an alert channel, since old alerts may need redacting."""
        guild_context.get_state(AlertPublisher).schedule_publish(guild, retry_rejected=True)

    async def check_missed_messages(self, messages: Sequence[discord.Message]) -> None:
        """Judge `messages`, all of one channel or thread, as if they had just arrived. Skips those judged before."""
        if not messages or not (channel := await self._find_watched_channel(messages[0].guild, messages[0].channel.id)):
            return
        judged_ids = await channel.guild_context.get_state(IncidentTracker).find_judged_ids(
            [convert.to_authored_message(message, channel.channel_ref) for message in messages]
        )
        # An older message may have been in an incident that has expired.
        cutoff = channel.guild_context.clock() - INCIDENT_RETENTION_DAYS * DAY
        missed_messages = [
            message
            for message in messages
            if str(message.id) not in judged_ids and to_milliseconds(message.edited_at or message.created_at) > cutoff
        ]
        await self._prefetch_senders(missed_messages)
        for message in sorted(missed_messages, key=lambda message: message.id):
            channel.enqueue(await self._convert_message(channel, message))

    async def convert_messages(
        self, guild_context: GuildContext, messages: Sequence[discord.Message]
    ) -> list[IncomingMessage]:
        """Return `messages` as detection sees them, without those of exempt roles, guild bots and Discord itself."""
        await self._prefetch_senders(messages)
        converted = [
            await self._convert_message(
                _WatchedChannel(guild_context, message.guild, convert.get_channel_ref(message.channel)),
                message,
                on_request=True,
            )
            for message in messages
            if message.guild
        ]
        return [incoming for incoming in converted if incoming is not None]

    @listener
    async def on_message(self, message: discord.Message) -> None:
        await self._enqueue_if_watched(message, is_edit=False)

    @listener
    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        message = event.message
        if not convert.is_member_message(message):
            # An app's deferred response arrives as an update without `edited_at`.
            await self._enqueue_if_watched(message, is_edit=message.edited_at is not None)
        elif message.edited_at is not None or _has_new_image_preview(message):
            # Any other update without `edited_at` is a link preview or a pin.
            await self._enqueue_if_watched(message, is_edit=True)

    @listener
    async def on_thread_create(self, thread: discord.Thread) -> None:
        # A forum post's title is judged with its first message.
        if not isinstance(thread.parent, discord.ForumChannel):
            await self._enqueue_thread_name(thread, is_rename=False)

    @listener
    async def on_thread_join(self, thread: discord.Thread) -> None:
        """Judge the name of a thread that was not cached, such as one that was renamed as it was unarchived."""
        await self._enqueue_thread_name(thread, is_rename=True)

    @listener
    async def on_thread_update(self, before: discord.Thread, thread: discord.Thread) -> None:
        if before.name != thread.name:
            await self._enqueue_thread_name(thread, is_rename=True)

    @listener
    async def on_guild_channel_update(self, _: object, channel: discord.abc.GuildChannel) -> None:
        await self._retry_alerts(channel.guild)

    @listener
    async def on_guild_role_update(self, _: object, role: discord.Role) -> None:
        await self._retry_alerts(role.guild)

    @listener
    async def on_member_update(self, _: object, member: discord.Member) -> None:
        if member == member.guild.me:
            await self._retry_alerts(member.guild)

    @listener
    async def on_app_command_completion(self, interaction: discord.Interaction, _: object) -> None:
        """Retry pending alerts, since an admin's command may have fixed the alert channel."""
        if interaction.guild is not None and interaction.permissions.manage_guild:
            await self._retry_alerts(interaction.guild)

    async def _retry_alerts(self, guild: discord.Guild) -> None:
        if guild_context := await self.app.find_guild(guild.id):
            await self.resume_tasks(guild_context, guild)

    async def _enqueue_if_watched(self, message: discord.Message, *, is_edit: bool) -> None:
        if channel := await self._find_watched_channel(message.guild, message.channel.id):
            incoming = await self._convert_message(channel, message)
            channel.enqueue(incoming and incoming._replace(is_edit=is_edit))

    async def _enqueue_thread_name(self, thread: discord.Thread, *, is_rename: bool) -> None:
        channel = await self._find_watched_channel(thread.guild, thread.id)
        sender = channel and await self._resolve_sender(channel, discord.Object(thread.owner_id))
        if channel and sender and not (sender.member and sender.member.bot):
            renamed_at = to_milliseconds(discord.utils.utcnow()) if is_rename else 0
            incoming = await build_thread_name(channel.guild_context, thread, sender.member, renamed_at)
            channel.enqueue(incoming._replace(is_staff=sender.is_staff))

    async def _find_watched_channel(self, guild: discord.Guild | None, channel_id: int) -> _WatchedChannel | None:
        guild_context = await self.app.find_guild(guild.id if guild else None)
        if guild is None or guild_context is None or not guild_context.config.alert_channel:
            return None
        channel_ref = await self.app.resolve_monitored_channel(guild_context, guild, channel_id)
        is_watched = channel_ref and guild_context.config.is_watched(channel_ref.channel)
        return _WatchedChannel(guild_context, guild, channel_ref) if channel_ref and is_watched else None

    async def _convert_message(
        self, channel: _WatchedChannel, message: discord.Message, *, on_request: bool = False
    ) -> IncomingMessage | None:
        user = convert.get_sender(message)
        webhook_sender = _Sender(None, is_staff=True) if convert.is_webhook_message(message) else None
        sender = await self._resolve_sender(channel, user) if user else webhook_sender
        if sender is None:
            return None
        incoming = await build_incoming_message(
            channel.guild_context, message, channel.channel_ref, sender.member, on_request=on_request
        )
        return incoming._replace(is_staff=sender.is_staff)

    async def _resolve_sender(self, channel: _WatchedChannel, user: discord.abc.Snowflake) -> _Sender | None:
        """Return the membership of `user`, or None if their messages are not judged."""
        config = channel.guild_context.config
        try:
            member = user if isinstance(user, discord.Member) else await self._find_member(channel.guild, user.id)
        except REQUEST_ERRORS:
            # Without the member's roles, a moderator could be misclassified as a newcomer.
            return None
        if member is None:
            return _Sender(None, is_staff=False)
        is_staff = access.is_exempt(
            config, member, access.get_channel_by_id(channel.guild, channel.channel_ref.channel)
        )
        # Moderators discuss scams in the alert channel.
        is_in_alert_channel = is_staff and channel.channel_ref.channel == str(config.alert_channel)
        return (
            None if is_in_alert_channel or any(map(member.get_role, config.exempt_roles)) else _Sender(member, is_staff)
        )

    async def _prefetch_senders(self, messages: Sequence[discord.Message]) -> None:
        """Cache the senders of one guild's `messages` in bulk, since history comes without members."""
        if not messages or (guild := messages[0].guild) is None:
            return
        senders = filter(None, map(convert.get_sender, messages))
        member_ids = {
            sender.id
            for sender in senders
            if not isinstance(sender, discord.Member) and self._member_cache.get((guild.id, sender.id)) is None
        }
        # Whoever is missing afterwards is fetched individually.
        with suppress(TimeoutError, *REQUEST_ERRORS):
            for member in await self.app.fetch_members(guild, member_ids):
                self._member_cache.put((guild.id, member.id), [member])

    async def _find_member(self, guild: discord.Guild, member_id: int) -> discord.Member | None:
        """Return the member, or None. Cached for a minute, since a raid through an app repeats the same senders."""
        cached = self._member_cache.get((guild.id, member_id))
        if cached is None:
            cached = [await self.app.fetch_member(guild, member_id)]
            self._member_cache.put((guild.id, member_id), cached)
        return cached[0]
