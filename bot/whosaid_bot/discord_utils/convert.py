"""Converts discord.py messages to `Message`, for learning, spam watching, labels and checks."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

import discord

from whosaid_bot.clock import to_milliseconds
from whosaid_bot.discord_utils.retries import retry_server_errors
from whosaid_bot.message import MAX_TEXT_LENGTH, Message
from whosaid_classifier.markup import sanitize_text

_MessageBody = discord.Message | discord.MessageSnapshot

# `is_system()` is insufficient: it returns False for thread starter messages and poll results.
_USER_MESSAGE_TYPES = (discord.MessageType.default, discord.MessageType.reply)
_COMMAND_REPLY_TYPES = (discord.MessageType.chat_input_command, discord.MessageType.context_menu_command)

_MEDIA_TYPES = ("image/", "video/", "audio/")
_LONG_TEXT_FILENAME = "message.txt"
_DATE_OR_SERIAL_NUMBER = re.compile(r"\d{4}|\d[a-fA-F]+\d")
_WORD = re.compile(r"[^\W\d_]{2,}")
_MIN_CAPTION_WORD_COUNT = 3


class ChannelRef(NamedTuple):
    """The channel and thread ids of a message. For a message in a thread, `channel` is the thread's parent."""

    channel: str
    thread: str = ""


def get_channel_ref(channel: discord.abc.Snowflake) -> ChannelRef:
    """Return the `ChannelRef` of a channel or thread.

    A private thread is its own `channel`, so it inherits neither its parent's opt-in nor its parent's readers.
    """
    if not isinstance(channel, discord.Thread):
        return ChannelRef(str(channel.id))
    return ChannelRef(str(channel.id if channel.is_private() else channel.parent_id), str(channel.id))


async def resolve_channel(guild: discord.Guild, channel_id: int) -> discord.abc.GuildChannel | discord.Thread | None:
    """Return the channel or thread, or None if inaccessible.

    Fetches on a cache miss: archived threads are not cached.
    """
    try:
        return guild.get_channel_or_thread(channel_id) or await retry_server_errors(
            partial(guild.fetch_channel, channel_id)
        )
    except discord.NotFound, discord.Forbidden, discord.InvalidData:
        return None


async def fetch_message(
    bot: discord.Client, guild: discord.Guild, channel_id: str | int, message_id: str | int
) -> discord.Message | None:
    """Fetch the current version of a message. Returns None if it was deleted or the bot cannot read it."""
    messageable: discord.abc.Messageable = bot.get_partial_messageable(int(channel_id), guild_id=guild.id)
    # A forum post's first message has the thread's id, and only the `Thread` object has the title.
    if int(channel_id) == int(message_id) and isinstance(
        thread := await resolve_channel(guild, int(channel_id)), discord.Thread
    ):
        messageable = thread
    try:
        return await retry_server_errors(partial(messageable.fetch_message, int(message_id)))
    except discord.NotFound, discord.Forbidden:
        return None


def is_member_message(message: discord.Message) -> bool:
    """Return whether a member typed the message. Only such messages show a member's style."""
    return message.type in _USER_MESSAGE_TYPES and not _is_automated(message)


def is_webhook_message(message: discord.Message) -> bool:
    """Return whether an incoming webhook sent the message. An app's replies have a `webhook_id` too."""
    is_app_reply = message.interaction_metadata is not None or message.application_id == message.webhook_id
    return message.webhook_id is not None and not is_app_reply and not is_system_notice(message)


def is_system_notice(message: discord.Message) -> bool:
    """Return whether Discord wrote the message, as it does for a join, a pin or a new thread."""
    return message.type not in (*_USER_MESSAGE_TYPES, *_COMMAND_REPLY_TYPES)


def get_sender(message: discord.Message) -> discord.User | discord.Member | None:
    """Return the member responsible for `message`: its author, or the user who sent it through a user-installed app.

    Returns None for system notices, webhooks and guild-installed bots.
    """
    if is_member_message(message):
        return message.author
    metadata = message.interaction_metadata
    if metadata is None or is_system_notice(message):
        return None
    # A member who clicks a button of another user's app is not its installer, and is not held responsible.
    return metadata.user if metadata.is_user_integration() and not metadata.is_guild_integration() else None


def to_authored_message(message: discord.Message, channel_ref: ChannelRef) -> Message:
    """Convert `message` with only its typed `content`, for learning and guessing authors."""
    return _build_message(message, message.author, channel_ref, message.content)


def to_visible_message(message: discord.Message, channel_ref: ChannelRef) -> Message:
    """Convert `message` with all text that its sender supplied, for spam checks and labels.

    This includes content, forwards, polls, a forum post's title, components and an app's embeds. Link previews, default
    file names and system notices are excluded, because the sender did not write them.
    """
    parts = [] if is_system_notice(message) else [part for part in _iter_visible_text(message) if part]
    return _build_message(message, get_sender(message) or message.author, channel_ref, _join_within_limit(parts))


def get_attachments(message: discord.Message) -> list[discord.Attachment]:
    """Return the files of a message, and of the message that it forwards."""
    return [attachment for body in get_bodies(message) for attachment in body.attachments]


def get_stickers(message: discord.Message) -> list[discord.StickerItem]:
    """Return the stickers of a message, and of the message that it forwards."""
    return [sticker for body in get_bodies(message) for sticker in body.stickers]


def get_bodies(message: discord.Message) -> list[_MessageBody]:
    """Return `message`, followed by the messages that it forwards."""
    return [message, *message.message_snapshots]


def get_authored_embeds(message: discord.Message) -> list[discord.Embed]:
    """Return the embeds that an app or a webhook wrote, in `message` or a message that it forwards."""
    return [
        embed
        for body in get_bodies(message)
        # Users cannot send embeds, so all embeds on a user's own message are link previews.
        if body is not message or _is_automated(message)
        for embed in body.embeds
        if not _is_link_preview(embed, body.content)
    ]


def _build_message(
    message: discord.Message, author: discord.abc.Snowflake, channel_ref: ChannelRef, text: str
) -> Message:
    sent_at, edited_at = to_milliseconds(message.created_at), to_milliseconds(message.edited_at)
    return Message(str(message.id), str(author.id), sanitize_text(text), *channel_ref, sent_at, edited_at)


def _is_automated(message: discord.Message) -> bool:
    return bool(message.author.bot or message.author.system or message.webhook_id)


def _join_within_limit(parts: list[str]) -> str:
    """Join `parts` within `MAX_TEXT_LENGTH`, truncating the longest first, so that padding one cannot hide another."""
    max_part_length = MAX_TEXT_LENGTH
    while max_part_length > 1 and sum(min(len(part), max_part_length) + 1 for part in parts) > MAX_TEXT_LENGTH + 1:
        max_part_length = max_part_length * 9 // 10
    return "\n".join(part[:max_part_length] for part in parts)


def _iter_visible_text(message: discord.Message) -> Iterator[str | None]:
    thread = message.channel
    if isinstance(thread, discord.Thread) and thread.id == message.id:
        yield thread.name
    for body in get_bodies(message):
        yield body.content
        # discord.py sets no attribute when Discord leaves this optional field out.
        yield from _iter_component_text(getattr(body, "components", ()))
        yield from (attachment.filename for attachment in body.attachments if _has_custom_filename(attachment))
    for embed in get_authored_embeds(message):
        yield from _iter_embed_text(embed)
    if message.poll:
        yield message.poll.question
        yield from (answer.text for answer in message.poll.answers)


def _is_link_preview(embed: discord.Embed, content: str) -> bool:
    """Return whether Discord made the embed from a link. Some previews have the type "rich", as apps' embeds do."""
    return embed.type not in ("rich", None) or bool(embed.url and "://" in content)


def _iter_embed_text(embed: discord.Embed) -> Iterator[str | None]:
    yield from (embed.author.name, embed.title, embed.url, embed.description)
    for field in embed.fields:
        yield from (field.name, field.value)
    yield embed.footer.text


def _iter_component_text(components: Iterable[discord.Component]) -> Iterator[str | None]:
    for component in components:
        if isinstance(component, discord.TextDisplay):
            yield component.content
        elif isinstance(component, discord.Button):
            yield " ".join(filter(None, (component.label, component.url)))
        elif isinstance(component, discord.SelectMenu):
            yield component.placeholder
            yield from (text for option in component.options for text in (option.label, option.description))
        elif isinstance(component, discord.MediaGalleryComponent):
            yield from (item.description for item in component.items)
        elif isinstance(component, discord.ThumbnailComponent):
            yield component.description
        elif isinstance(component, discord.SectionComponent):
            yield from _iter_component_text([*component.children, component.accessory])
        elif isinstance(component, discord.ActionRow | discord.Container):
            yield from _iter_component_text(component.children)


def _has_custom_filename(attachment: discord.Attachment) -> bool:
    """Return whether the sender wrote the file name of `attachment`.

    Devices generate the names of media files, and clients hide them, so a media file's name counts only if it is a
    phrase.
    """
    if not (attachment.content_type or "").startswith(_MEDIA_TYPES):
        return attachment.filename != _LONG_TEXT_FILENAME
    stem = PurePosixPath(attachment.filename.removeprefix("SPOILER_")).stem
    return len(_WORD.findall(stem)) >= _MIN_CAPTION_WORD_COUNT and not _DATE_OR_SERIAL_NUMBER.search(stem)
