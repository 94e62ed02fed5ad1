"""/whosaid, its modal and its context menu. Each uses only the channels that the requester can read."""

from collections.abc import Sequence
from copy import replace

import discord
from discord import app_commands

from whosaid_bot.core.spoiler_text import has_spoiler
from whosaid_bot.discord_utils import convert, message_links, scope
from whosaid_bot.discord_utils.base import WhosaidCog, handle_errors, on_button
from whosaid_bot.discord_utils.modals import build_text_modal, get_modal_text
from whosaid_bot.discord_utils.replies import (
    UserFacingError,
    defer_reply,
    escape_text,
    get_channel_catalogue,
    get_user_catalogue,
    make_button,
    make_custom_id,
    send_reply,
)
from whosaid_bot.features.guess.rules import guess, sharing
from whosaid_bot.features.guess.rules.guess import GuessRequest, GuessResult
from whosaid_bot.features.guess.views import embeds
from whosaid_bot.locales import Catalogue
from whosaid_bot.message import MAX_TEXT_LENGTH
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.translator import make_locale_str
from whosaid_classifier.authors import MAX_POOLED_TEXTS
from whosaid_classifier.markup import sanitize_text
from whosaid_classifier.own_words import own_words

COOLDOWN_GUESS_COUNT, COOLDOWN_SECONDS = 5, 30
_MAX_FORM_LENGTH = 4000


class GuessCog(WhosaidCog, name="whosaid guesses"):
    """Predicts the author of one text, several texts or an existing message."""

    async def cog_load(self) -> None:
        self.add_context_menu("menu-whosaid", self.guess_message)

    @app_commands.command(name="whosaid", description=make_locale_str("command-whosaid"))
    @app_commands.describe(text=make_locale_str("option-whosaid-text"))
    @app_commands.guild_only()
    @handle_errors()
    async def guess_author(
        self, interaction: discord.Interaction, text: app_commands.Range[str, 1, MAX_TEXT_LENGTH] | None = None
    ) -> None:
        """Guess the author of `text`, which may be a message link. If `text` is None, open the modal."""
        guild_context, member = await self.app.resolve_caller(interaction)
        channel_scope = scope.get_channel_scope(interaction, guild_context, member)
        if text is None:
            await interaction.response.send_modal(_build_modal(get_user_catalogue(interaction)))
        elif message_links.is_message_link(text):
            await self._defer_with_cooldown(interaction, public=False)
            linked_message = await message_links.fetch_linked_message(self.app.bot, member, interaction.channel, text)
            assert linked_message is not None
            await self._send_guess(
                interaction,
                _build_message_request(linked_message.message, linked_message.channel_ref),
                channel_scope,
                public=False,
            )
        else:
            await self._guess_texts(interaction, [text], channel_scope)

    @on_button("guess-form")
    async def guess_lines(self, interaction: discord.Interaction) -> None:
        """Guess the common author of the lines submitted in the modal."""
        guild_context, member = await self.app.resolve_caller(interaction)
        lines = [line for line in get_modal_text(interaction).splitlines() if line.strip()]
        if len(lines) > MAX_POOLED_TEXTS:
            raise UserFacingError("guess-too-many-lines", limit=MAX_POOLED_TEXTS, lines=len(lines))
        if any(map(message_links.is_message_link, lines)):
            raise UserFacingError("guess-link-in-form")
        await self._guess_texts(interaction, lines, scope.get_channel_scope(interaction, guild_context, member))

    @handle_errors()
    async def guess_message(self, interaction: discord.Interaction, message: discord.Message) -> None:
        """Guess the author of the context menu's target `message`."""
        await self._defer_with_cooldown(interaction, public=False)
        guild_context, member = await self.app.resolve_caller(interaction)
        channel_scope = scope.get_channel_scope(interaction, guild_context, member)
        channel_ref = convert.get_channel_ref(interaction.channel or message.channel)
        await self._send_guess(interaction, _build_message_request(message, channel_ref), channel_scope, public=False)

    @on_button("share")
    async def share_guess(self, interaction: discord.Interaction, token: str, share_mode: str) -> None:
        """Send an ephemeral guess publicly, recomputed from the channels that the destination's whole audience can
        read.
        """
        guild_context, member = await self.app.resolve_caller(interaction)
        scope.require_send_permission(interaction)
        shared_channels = scope.get_channel_scope(interaction, guild_context, member).shared_channels
        pending_share = sharing.pop_pending_share(guild_context, token)
        await interaction.response.edit_message(view=None)
        with_text = share_mode == "text"
        if (
            pending_share is None
            or not shared_channels
            or not _can_share(interaction, member.guild, pending_share, with_text=with_text)
        ):
            raise UserFacingError("share-outdated")
        result = await self._compute_guess(guild_context, member.guild, pending_share.request, shared_channels)
        if not embeds.has_result(result):
            raise UserFacingError("share-nothing")
        translate = get_channel_catalogue(guild_context, member.guild, interaction.channel)
        if with_text:
            embed = embeds.build_guess_embed(
                translate, pending_share.request.texts, result, footer=translate("guess-footer")
            )
        else:
            embed = embeds.build_result_embed(translate, result)
        await send_reply(
            interaction, translate("share-title", name=escape_text(member.display_name)), embed=embed, public=True
        )

    async def _guess_texts(
        self, interaction: discord.Interaction, texts: Sequence[str], channel_scope: scope.ChannelScope
    ) -> None:
        request = _build_text_request(texts)
        await self._defer_with_cooldown(interaction, public=channel_scope.is_public)
        await self._send_guess(interaction, request, channel_scope, public=channel_scope.is_public)

    async def _defer_with_cooldown(self, interaction: discord.Interaction, *, public: bool) -> None:
        self.check_cooldown(interaction, "guess", (COOLDOWN_GUESS_COUNT, COOLDOWN_SECONDS))
        await defer_reply(interaction, public=public)

    async def _send_guess(
        self,
        interaction: discord.Interaction,
        request: GuessRequest,
        channel_scope: scope.ChannelScope,
        *,
        public: bool,
    ) -> None:
        guild_context, member = await self.app.resolve_caller(interaction)
        translate = scope.get_reply_catalogue(interaction, guild_context, member.guild, public=public)
        result = await self._compute_guess(guild_context, member.guild, request, channel_scope.readable_channels)
        buttons = []
        if not public and channel_scope.shared_channels and embeds.has_result(result):
            token = str(interaction.id)
            pending_share = sharing.put_pending_share(
                guild_context, token, str(member.id), request, result.excluded_messages
            )
            buttons = _build_share_buttons(interaction, member.guild, token, pending_share)
        footer = translate("guess-footer" if channel_scope.is_public else "guess-footer-private")
        embed = embeds.build_guess_embed(translate, request.texts, result, footer=footer)
        await send_reply(interaction, embed=embed, buttons=buttons, public=public)

    async def _compute_guess(
        self, guild_context: GuildContext, guild: discord.Guild, request: GuessRequest, channels: list[str]
    ) -> GuessResult:
        try:
            return await guess.guess_author(guild_context, request, channels, self.app.make_name_lookup(guild))
        except guess.IneligibleAuthorError:
            raise UserFacingError("guess-unknown-writer") from None
        except guess.ActiveQuoteError:
            raise UserFacingError("guess-in-play") from None


def _build_text_request(texts: Sequence[str]) -> GuessRequest:
    """Return a request for `texts` without quotes, code and bot commands.

    Raises `UserFacingError` if nothing remains.
    """
    if not any(text.strip() for text in texts):
        raise UserFacingError("guess-no-text")
    own_texts = [own_text for text in texts if (own_text := own_words(sanitize_text(text)).strip())]
    if not own_texts:
        raise UserFacingError("guess-no-own-words")
    return GuessRequest(list(dict.fromkeys(own_texts)))


def _build_message_request(message: discord.Message, channel_ref: convert.ChannelRef) -> GuessRequest:
    """Return a request for a member's `message`.

    Rejects bot and webhook messages, which may relay the text of a member who opted out.
    """
    if not convert.is_member_message(message):
        raise UserFacingError("guess-not-a-member")
    converted_message = convert.to_authored_message(message, channel_ref)
    if not converted_message.text.strip():
        raise UserFacingError("guess-no-own-words")
    return replace(_build_text_request([converted_message.text]), message=converted_message)


def _can_share(
    interaction: discord.Interaction, guild: discord.Guild, pending_share: sharing.PendingShare, *, with_text: bool
) -> bool:
    """Return whether `pending_share` may be sent to the interaction's channel.

    Text from an existing message requires that the whole audience can read its channel. A message with a spoiler is
    never shared, because the reply would reveal it.
    """
    if not with_text and pending_share.request.message is None:
        return True
    if pending_share.request.message and has_spoiler(pending_share.request.message.text):
        return False
    return all(scope.is_shared_channel(guild, channel, interaction.channel) for channel in pending_share.channels)


def _build_share_buttons(
    interaction: discord.Interaction, guild: discord.Guild, token: str, pending_share: sharing.PendingShare
) -> list[discord.ui.Button[discord.ui.View]]:
    translate, buttons = get_user_catalogue(interaction), []
    if pending_share.request.message is None:
        buttons.append(make_button(translate("button-share-result"), "share", token, "result"))
    if _can_share(interaction, guild, pending_share, with_text=True):
        label = "button-share-message" if pending_share.request.message else "button-share-text"
        buttons.append(make_button(translate(label), "share", token, "text"))
    return buttons


def _build_modal(translate: Catalogue) -> discord.ui.Modal:
    text_input: discord.ui.TextInput[discord.ui.Modal] = discord.ui.TextInput(
        custom_id="lines",
        style=discord.TextStyle.paragraph,
        placeholder=translate("guess-form-placeholder"),
        max_length=_MAX_FORM_LENGTH,
    )
    return build_text_modal(
        make_custom_id("guess-form"), translate("guess-title"), translate("guess-form-label"), text_input
    )
