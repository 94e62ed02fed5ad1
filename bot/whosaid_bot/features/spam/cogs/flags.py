"""Converts moderators' reactions to spam labels, and sends a notice of each to the alert channel."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

import discord

from whosaid_bot.core import labels
from whosaid_bot.discord_utils import convert
from whosaid_bot.discord_utils.access import can_audience_read, get_channel_by_id
from whosaid_bot.discord_utils.account_format import format_account
from whosaid_bot.discord_utils.alert_channel import get_alert_channel
from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.base import WhosaidCog, listener, on_button
from whosaid_bot.discord_utils.permissions import can_moderate_channel, require_moderator
from whosaid_bot.discord_utils.replies import (
    EMBED_COLOUR,
    REQUEST_ERRORS,
    UserFacingError,
    build_payload,
    format_block_quote,
    get_channel_catalogue,
    get_user_catalogue,
    make_button,
    make_jump_url,
    send_reply,
)
from whosaid_bot.discord_utils.retries import retry_server_errors
from whosaid_bot.features.spam import attachments
from whosaid_bot.features.spam.rules import flags
from whosaid_bot.features.spam.rules.flags import LabelReaction, get_emoji_key, get_emoji_verdict
from whosaid_bot.locales import Catalogue
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.config import Config
from whosaid_bot.storage.labels import Label, LabelSource


class FlagResponse(NamedTuple):
    """The `lines` and `buttons` that a `FlagResponder` adds to the notice of a spam label."""

    lines: Sequence[str] = ()
    buttons: Sequence[discord.ui.Button[discord.ui.View]] = ()


class FlagResponder(WhosaidCog):
    """Base class for a cog that acts on spam labels. The incidents feature, which this one can't import, has one."""

    async def respond_to_flag(
        self, guild_context: GuildContext, moderator: discord.Member, message: Message, translate: Catalogue
    ) -> FlagResponse:
        """Act on `message`, which `moderator` has just labelled spam."""
        raise NotImplementedError


class FlagsCog(WhosaidCog, name="whosaid flags"):
    """Listens to the raw reaction events, which also cover messages that are not cached."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        # Per-message locks: the add handler awaits a fetch, and a later remove event must not run before it finishes.
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    @listener
    async def on_raw_reaction_add(self, event: discord.RawReactionActionEvent) -> None:
        async with self._get_lock(event.message_id):
            guild_context, member = await self.app.find_guild(event.guild_id), event.member
            if (
                guild_context is None
                or member is None
                or (reaction := _parse_reaction(guild_context.config, event)) is None
            ):
                return
            channel_ref = await self.app.resolve_monitored_channel(guild_context, member.guild, event.channel_id)
            if channel_ref is None or not can_moderate_channel(guild_context.config, member, channel_ref.channel):
                return
            if message := await self._fetch_reacted_message(guild_context, member.guild, channel_ref, event):
                await self._label_message(guild_context, member, message, reaction)

    @listener
    async def on_raw_reaction_remove(self, event: discord.RawReactionActionEvent) -> None:
        async with self._get_lock(event.message_id):
            guild_context = await self.app.find_guild(event.guild_id)
            if guild_context and (reaction := _parse_reaction(guild_context.config, event)):
                await flags.remove_reaction(guild_context, str(event.message_id), reaction)

    @listener
    async def on_raw_reaction_clear_emoji(self, event: discord.RawReactionClearEmojiEvent) -> None:
        async with self._get_lock(event.message_id):
            guild_context = await self.app.find_guild(event.guild_id)
            if guild_context and (spam := get_emoji_verdict(guild_context.config, event.emoji)) is not None:
                await flags.clear_reactions(guild_context, str(event.message_id), spam=spam)

    @listener
    async def on_raw_reaction_clear(self, event: discord.RawReactionClearEvent) -> None:
        async with self._get_lock(event.message_id):
            if guild_context := await self.app.find_guild(event.guild_id):
                await flags.clear_reactions(guild_context, str(event.message_id))

    @on_button("undo")
    async def undo_label(self, interaction: discord.Interaction, label_id: str) -> None:
        """Remove the label `label_id`, from the Undo button on its notice in the alert channel."""
        guild_context, member = await self.app.resolve_caller(interaction)
        await interaction.response.defer()
        label = await labels.find_label(guild_context, int(label_id))
        if label is None:
            raise UserFacingError("label-gone")
        require_moderator(guild_context.config, member, label.channel)
        await labels.remove_labels(guild_context, [label], moderator=str(member.id))
        undone_text = get_channel_catalogue(guild_context, member.guild, interaction.channel)(
            "label-undone", moderator=member.mention
        )
        await interaction.edit_original_response(**build_payload(undone_text))
        await send_reply(interaction, get_user_catalogue(interaction)("labels-removed"))

    async def reconcile_labels(
        self, guild_context: GuildContext, guild: discord.Guild, channel_ref: convert.ChannelRef, message_id: str
    ) -> None:
        """Make a message's labels match the reactions that it has now."""
        async with self._get_lock(int(message_id)):
            message = await convert.fetch_message(
                self.app.bot, guild, channel_ref.thread or channel_ref.channel, message_id
            )
            if message is None:
                return
            for reaction in await flags.reconcile_labels(
                guild_context, message_id, await _fetch_reactions(guild_context.config, message)
            ):
                member = await self.app.fetch_member(guild, int(reaction.member))
                if member and can_moderate_channel(guild_context.config, member, channel_ref.channel):
                    converted_message = await attachments.add_image_hashes(
                        guild_context, convert.to_visible_message(message, channel_ref), message
                    )
                    await self._label_message(guild_context, member, converted_message, reaction)

    def _get_lock(self, message_id: int) -> asyncio.Lock:
        return self._locks.setdefault(message_id, asyncio.Lock())

    async def _fetch_reacted_message(
        self,
        guild_context: GuildContext,
        guild: discord.Guild,
        channel_ref: convert.ChannelRef,
        event: discord.RawReactionActionEvent,
    ) -> Message | None:
        """Return the message to label, even if it has just been deleted. Returns None if the reaction is gone."""
        try:
            message = await convert.fetch_message(self.app.bot, guild, event.channel_id, event.message_id)
        except REQUEST_ERRORS:
            message = None
        if message is None:
            return await labels.find_last_known_message(guild_context, str(event.message_id))
        # Events arrive in any order: the remove event may already have been handled.
        has_reaction = any(
            get_emoji_key(reaction.emoji) == get_emoji_key(event.emoji) for reaction in message.reactions
        )
        if not has_reaction or message.author == guild.me:
            return None
        return await attachments.add_image_hashes(
            guild_context, convert.to_visible_message(message, channel_ref), message
        )

    async def _label_message(
        self, guild_context: GuildContext, moderator: discord.Member, message: Message, reaction: LabelReaction
    ) -> None:
        if not message.text.strip() and not message.image_hashes:
            return
        label = await labels.label_message(
            guild_context, message, spam=reaction.spam, moderator=reaction.member, via=reaction.via
        )
        if label is None or (channel := get_alert_channel(guild_context, moderator.guild)) is None:
            return
        translate, response = get_channel_catalogue(guild_context, moderator.guild, channel), FlagResponse()
        if label.is_spam and (responder := self.app.get_cog(FlagResponder)):
            response = await responder.respond_to_flag(guild_context, moderator, message, translate)
        # The label is valid without its notice, and can also be undone from the label list.
        with suppress(*REQUEST_ERRORS):
            await _send_label_notice(translate, channel, moderator, label, response)


async def _send_label_notice(
    translate: Catalogue, channel: discord.TextChannel, moderator: discord.Member, label: Label, response: FlagResponse
) -> None:
    guild = channel.guild
    link = make_jump_url(guild.id, label.channel, label.thread, label.target)
    key = "label-noted-spam" if label.is_spam else "label-noted-ham"
    lines = [translate(key, moderator=format_account(label.moderator, moderator.name), link=link)]
    # Erasure does not reach notices, so they quote only text that is labelled spam.
    if label.is_spam and label.text and can_audience_read(channel, get_channel_by_id(guild, label.channel)):
        lines.append(format_block_quote(label.text, 300))
    embed = discord.Embed(description="\n".join([*lines, *response.lines]), colour=EMBED_COLOUR)
    undo_button = make_button(translate("button-undo"), "undo", label.id)
    await retry_server_errors(
        partial(channel.send, **build_payload(embed=embed, buttons=[*response.buttons, undo_button]))
    )


def _parse_reaction(config: Config, event: discord.RawReactionActionEvent) -> LabelReaction | None:
    spam = get_emoji_verdict(config, event.emoji)
    via: LabelSource = "super-reaction" if event.burst else "reaction"
    return None if spam is None else LabelReaction(str(event.user_id), spam, via)


async def _fetch_reactions(config: Config, message: discord.Message) -> set[LabelReaction]:
    """Fetch the spam and not-spam reactions on `message`. Discord lists super reactions separately."""
    label_reactions = set()
    for reaction in message.reactions:
        spam = get_emoji_verdict(config, reaction.emoji)
        if spam is None:
            continue
        if reaction.normal_count:
            users = reaction.users(type=discord.ReactionType.normal)
            label_reactions |= {LabelReaction(str(user.id), spam, "reaction") async for user in users}
        if reaction.burst_count:
            users = reaction.users(type=discord.ReactionType.burst)
            label_reactions |= {LabelReaction(str(user.id), spam, "super-reaction") async for user in users}
    return label_reactions
