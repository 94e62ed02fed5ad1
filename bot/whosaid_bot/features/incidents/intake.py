"""Converts Discord messages to `IncomingMessage`, and refetches the content that must not be stored."""

from collections.abc import Iterable
from copy import replace

import discord

from whosaid_bot.clock import to_milliseconds
from whosaid_bot.discord_utils import convert
from whosaid_bot.features.incidents.invites import OwnInvites
from whosaid_bot.features.incidents.rules.watched_messages import IncomingMessage
from whosaid_bot.features.spam import attachments
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.incident_messages import IncidentMessage


async def build_incoming_message(
    guild_context: GuildContext,
    message: discord.Message,
    channel_ref: convert.ChannelRef,
    sender: discord.Member | None,
    *,
    on_request: bool = False,
) -> IncomingMessage:
    """Convert `message` and hash its images. `sender` is None for a former member, a bot or a webhook."""
    converted_message = convert.to_visible_message(message, channel_ref)
    user = convert.get_sender(message)
    referenced_message = message.reference.resolved if message.reference else None
    return IncomingMessage(
        replace(converted_message, author=str(user.id) if user else "", author_name=(user or message.author).name),
        await attachments.read_media(guild_context, message, on_request=on_request),
        joined_at=to_milliseconds(sender.joined_at) if sender else 0,
        pings_everyone=message.mention_everyone,
        is_forward=bool(message.message_snapshots),
        is_join_reply=isinstance(referenced_message, discord.Message)
        and referenced_message.type is discord.MessageType.new_member,
        own_invite_codes=await _find_own_invites(guild_context, sender, converted_message.text),
    )


async def build_thread_name(
    guild_context: GuildContext, thread: discord.Thread, owner: discord.Member | None, renamed_at: int
) -> IncomingMessage:
    """Return the name of `thread` as a message by its `owner`. `renamed_at` is 0 for the name it was created with."""
    message = Message(
        str(thread.id),
        str(thread.owner_id),
        thread.name,
        *convert.get_channel_ref(thread),
        sent_at=to_milliseconds(thread.created_at or discord.utils.snowflake_time(thread.id)),
        edited_at=renamed_at,
        author_name=owner.name if owner else "",
    )
    return IncomingMessage(
        message,
        joined_at=to_milliseconds(owner.joined_at) if owner else 0,
        is_thread_name=True,
        own_invite_codes=await _find_own_invites(guild_context, owner, thread.name),
    )


async def _find_own_invites(guild_context: GuildContext, sender: discord.Member | None, text: str) -> frozenset[str]:
    return await guild_context.get_state(OwnInvites).find_codes(sender.guild, text) if sender else frozenset()


async def refetch_messages(
    bot: discord.Client, guild_context: GuildContext, guild: discord.Guild, rows: Iterable[IncidentMessage]
) -> list[IncidentMessage]:
    """Return the `rows` whose messages still exist, with the author restored, and the content too unless it was
    edited.
    """
    restored_rows = []
    for row in rows:
        message = await convert.fetch_message(bot, guild, row.thread or row.channel, row.id)
        if message is None:
            continue
        channel_ref = convert.ChannelRef(row.channel, row.thread)
        converted_message, media, *_ = await build_incoming_message(
            guild_context, message, channel_ref, None, on_request=True
        )
        restored_row = row._replace(author=converted_message.author, author_name=converted_message.author_name)
        if converted_message.edited_at == row.edited_at:
            restored_row = restored_row._replace(text=converted_message.text, images=media.images, files=media.files)
        restored_rows.append(restored_row)
    return restored_rows
