"""/spamcheck and the "Spam check" message menu."""

import re

import discord
from discord import app_commands

from whosaid_bot.core import labels
from whosaid_bot.discord_utils import access, convert, message_links, permissions
from whosaid_bot.discord_utils.base import WhosaidCog, handle_errors, on_button
from whosaid_bot.discord_utils.replies import (
    EMBED_COLOUR,
    UserFacingError,
    defer_reply,
    format_block_quote,
    get_user_catalogue,
    make_button,
    send_reply,
)
from whosaid_bot.features.spam import attachments, image_text
from whosaid_bot.features.spam.cogs.flags import FlagResponder, FlagResponse
from whosaid_bot.features.spam.rules import images
from whosaid_bot.features.spam.views.reasons import format_reasons
from whosaid_bot.locales import Catalogue
from whosaid_bot.message import MAX_TEXT_LENGTH, Message, is_snowflake
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.config import Config
from whosaid_bot.translator import make_locale_str
from whosaid_classifier.markup import sanitize_text
from whosaid_classifier.spam import Check

COOLDOWN = (10, 30)
"""`(check count, period in seconds)` per member."""

_COLOURS = {"spam": discord.Colour.red(), "unsure": discord.Colour.gold()}
_MAX_QUOTE_LENGTH = 300
# Shift-clicking Copy Message ID puts the channel's id in front.
_MESSAGE_ID = re.compile(r"(?:([0-9]{17,20})-)?([0-9]{17,20})")


class SpamCheckCog(WhosaidCog, name="whosaid spam check"):
    """Checks a text or a message for any member, and lets a moderator label it."""

    async def cog_load(self) -> None:
        self.add_context_menu("menu-spam-check", self.check_message)

    @app_commands.command(description=make_locale_str("command-spamcheck"))
    @app_commands.describe(message=make_locale_str("option-spamcheck-message"))
    @app_commands.guild_only()
    @handle_errors(cooldown=COOLDOWN)
    async def spamcheck(
        self, interaction: discord.Interaction, message: app_commands.Range[str, 1, MAX_TEXT_LENGTH]
    ) -> None:
        """Check typed text, or the message that it identifies by link or id."""
        guild_context, member = await self.app.resolve_caller(interaction)
        await defer_reply(interaction)
        reference = await _expand_message_id(guild_context, interaction, message)
        if linked := await message_links.fetch_linked_message(self.app.bot, member, interaction.channel, reference):
            checked_message = await _convert_with_images(guild_context, linked.message, linked.channel_ref)
        else:
            text = sanitize_text(message)
            channel_ref = (
                convert.get_channel_ref(interaction.channel) if interaction.channel else convert.ChannelRef("")
            )
            checked_message = Message(labels.make_text_target(text), "", text, *channel_ref)
        await self._reply_with_check(interaction, guild_context, member, checked_message)

    @handle_errors(cooldown=COOLDOWN)
    async def check_message(self, interaction: discord.Interaction, message: discord.Message) -> None:
        """Check the message whose menu was used."""
        guild_context, member = await self.app.resolve_caller(interaction)
        await defer_reply(interaction)
        channel_ref = convert.get_channel_ref(interaction.channel or message.channel)
        await self._reply_with_check(
            interaction, guild_context, member, await _convert_with_images(guild_context, message, channel_ref)
        )

    @on_button("checked")
    async def label_checked_message(self, interaction: discord.Interaction, token: str, verdict: str) -> None:
        """Label the checked message cached under `token` with `verdict`. Requires a moderator of its channel."""
        guild_context, member = await self.app.resolve_caller(interaction)
        message = guild_context.checked_messages.get(token)
        if message is None:
            raise UserFacingError("check-expired")
        permissions.require_moderator(guild_context.config, member, message.channel)
        await defer_reply(interaction)
        label = await labels.label_message(
            guild_context, message, spam=verdict == "spam", moderator=str(member.id), via="button"
        )
        translate, response = get_user_catalogue(interaction), FlagResponse()
        is_flag_on_real_message = label and label.is_spam and is_snowflake(message.id)
        responder = self.app.get_cog(FlagResponder)
        if is_flag_on_real_message and responder and guild_context.config.alert_channel:
            response = await responder.respond_to_flag(guild_context, member, message, translate)
        is_label_stored = label is not None or verdict == "spam"
        confirmation = translate(f"labelled-{verdict}" if is_label_stored else "labelled-flags-lifted")
        await send_reply(interaction, "\n".join([confirmation, *response.lines]), buttons=response.buttons)

    async def _reply_with_check(
        self, interaction: discord.Interaction, guild_context: GuildContext, member: discord.Member, message: Message
    ) -> None:
        def can_read(channel_id: str) -> bool:
            channel = access.get_channel_by_id(member.guild, channel_id)
            return not channel_id or access.can_read_channel(member, channel, interaction.channel)

        translate = get_user_catalogue(interaction)
        check = await guild_context.spam_filter.check_for_reader(message.text, can_read)
        check = await images.apply_image_verdict(guild_context, message, check, can_read)
        if check.verdict != "spam":
            ocr_evidence = await image_text.check_image_text(guild_context, message.image_hashes, can_read=can_read)
            check = check.add_evidence(*ocr_evidence)
        buttons = []
        if check.verdict != "empty" and permissions.can_moderate_channel(guild_context.config, member, message.channel):
            guild_context.checked_messages.put(str(interaction.id), message)
            buttons = [
                make_button(
                    translate("button-spam"), "checked", interaction.id, "spam", style=discord.ButtonStyle.danger
                ),
                make_button(
                    translate("button-ham"), "checked", interaction.id, "ham", style=discord.ButtonStyle.success
                ),
            ]
        await send_reply(
            interaction, embed=build_check_embed(translate, guild_context.config, message.text, check), buttons=buttons
        )


async def _expand_message_id(guild_context: GuildContext, interaction: discord.Interaction, text: str) -> str:
    """Return the message link if `text` is a message id, else `text`. An unknown id means the current channel."""
    match = _MESSAGE_ID.fullmatch(text.strip())
    if match is None:
        return text
    channel_id, message_id = match.groups()
    if not channel_id and (known_message := await labels.find_last_known_message(guild_context, message_id)):
        channel_id = known_message.thread or known_message.channel
    # An imported message's channel may be a name.
    channel_id = channel_id if channel_id and is_snowflake(channel_id) else interaction.channel_id
    return f"https://discord.com/channels/{interaction.guild_id}/{channel_id}/{message_id}"


async def _convert_with_images(
    guild_context: GuildContext, message: discord.Message, channel_ref: convert.ChannelRef
) -> Message:
    return await attachments.add_image_hashes(guild_context, convert.to_visible_message(message, channel_ref), message)


def build_check_embed(translate: Catalogue, config: Config, text: str, check: Check) -> discord.Embed:
    """Return the embed for `check`: the verdict, the quoted `text` and the reasons."""
    detail = translate(f"check-{check.verdict}-detail", spam_emoji=config.spam_emoji, ham_emoji=config.ham_emoji)
    embed = discord.Embed(
        title=translate(f"check-{check.verdict}"),
        description=f"{format_block_quote(text, _MAX_QUOTE_LENGTH)}\n\n{detail}" if text.strip() else detail,
        colour=_COLOURS.get(check.verdict, EMBED_COLOUR),
    )
    if check.evidence:
        embed.add_field(name=translate("check-reasons"), value=format_reasons(translate, check))
    return embed
