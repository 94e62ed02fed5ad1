"""/whosaid-me: a member's consent, data export and profile. Replies are ephemeral, except a shared profile."""

import io

import discord
from discord import app_commands
from discord.ext import commands

from whosaid_bot.clock import to_milliseconds
from whosaid_bot.core import consent, eligible_authors, exports
from whosaid_bot.discord_utils import scope
from whosaid_bot.discord_utils.base import WhosaidCog, handle_errors, on_button
from whosaid_bot.discord_utils.replies import (
    UserFacingError,
    defer_reply,
    escape_text,
    get_channel_catalogue,
    get_user_catalogue,
    make_button,
    send_reply,
)
from whosaid_bot.features.guess.rules.profile import MemberProfile, build_profile
from whosaid_bot.features.guess.views.profile import build_profile_embed, render_profile_file
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.translator import make_locale_str

_MAX_UPLOAD_BYTES = 8 * 2**20


@app_commands.guild_only()
class PrivacyCog(
    WhosaidCog,
    commands.GroupCog,
    name="whosaid me",
    group_name="whosaid-me",
    group_description=make_locale_str("command-me"),
):
    """A member's consent, export and profile."""

    @app_commands.command(description=make_locale_str("command-me-optout"))
    @handle_errors()
    async def optout(self, interaction: discord.Interaction) -> None:
        """Opt out by command."""
        await self.handle_opt_out(interaction)

    @app_commands.command(description=make_locale_str("command-me-optin"))
    @handle_errors()
    async def optin(self, interaction: discord.Interaction) -> None:
        """Opt in by command."""
        await self.handle_opt_in(interaction)

    @on_button("optout")
    async def handle_opt_out(self, interaction: discord.Interaction) -> None:
        """Erase the member's data, and learn no more from them."""
        # Defer first: opening a database can exceed Discord's response timeout, and the opt-out would be lost.
        await defer_reply(interaction)
        guild_context, member = await self.app.resolve_caller(interaction)
        await consent.opt_out(guild_context, str(member.id))
        await send_reply(interaction, get_user_catalogue(interaction)("optout-done"))

    @on_button("optin")
    async def handle_opt_in(self, interaction: discord.Interaction) -> None:
        """Learn from what the member writes from now on."""
        await defer_reply(interaction)
        guild_context, member = await self.app.resolve_caller(interaction)
        await consent.opt_in(guild_context, str(member.id), to_milliseconds(interaction.created_at))
        await send_reply(interaction, get_user_catalogue(interaction)("optin-done"))

    @app_commands.command(description=make_locale_str("command-me-export"))
    @handle_errors(cooldown=(2, 300))
    async def export(self, interaction: discord.Interaction) -> None:
        """Send the member all data stored about them, split into files within the upload limit."""
        await defer_reply(interaction)
        guild_context, member = await self.app.resolve_caller(interaction)
        translate, part_number = get_user_catalogue(interaction), 0
        async for data in exports.export_member_files(guild_context, str(member.id), get_upload_limit(interaction)):
            part_number += 1
            file = discord.File(io.BytesIO(data), f"whosaid-{part_number}.jsonl")
            await send_reply(interaction, translate("export-part", part=part_number), file=file)
        if not part_number:
            await send_reply(interaction, translate("export-nothing"))

    @app_commands.command(name="profile", description=make_locale_str("command-me-profile"))
    @handle_errors(cooldown=(2, 60))
    async def show_profile(self, interaction: discord.Interaction) -> None:
        """Show the member their profile, from the channels that they can read."""
        await defer_reply(interaction)
        guild_context, member = await self.app.resolve_caller(interaction)
        channel_scope = scope.get_channel_scope(interaction, guild_context, member)
        member_profile = await _build_profile(guild_context, member, channel_scope.readable_channels, "profile-nothing")
        translate = get_user_catalogue(interaction)
        embed, buttons = build_profile_embed(translate, translate("profile-title"), member_profile), []
        if channel_scope.shared_channels:
            buttons.append(make_button(translate("button-post-profile"), "post-profile"))
            embed.set_footer(text=None if channel_scope.is_public else translate("profile-post-differs"))
        file = await render_profile_file(guild_context.executors, translate, member, member_profile)
        await send_reply(interaction, embed=embed, buttons=buttons, file=file)

    @on_button("post-profile")
    async def share_profile(self, interaction: discord.Interaction) -> None:
        """Send the clicking member's profile publicly, rebuilt from the channels that everyone here can read."""
        guild_context, member = await self.app.resolve_caller(interaction)
        scope.require_send_permission(interaction)
        channels = scope.get_channel_scope(interaction, guild_context, member).shared_channels
        await interaction.response.edit_message(view=None)
        member_profile = await _build_profile(guild_context, member, channels, "profile-nothing-shared")
        translate = get_channel_catalogue(guild_context, member.guild, interaction.channel)
        title = translate("profile-title-public", name=escape_text(member.display_name))
        file = await render_profile_file(guild_context.executors, translate, member, member_profile)
        await send_reply(
            interaction, embed=build_profile_embed(translate, title, member_profile), file=file, public=True
        )


async def _build_profile(
    guild_context: GuildContext, member: discord.Member, channels: list[str], empty_error_key: str
) -> MemberProfile:
    """Return the profile of `member`, or raise `UserFacingError(empty_error_key)` if `channels` has none."""
    excluded_authors = await eligible_authors.get_excluded_authors(guild_context)
    member_profile = await build_profile(guild_context, str(member.id), channels, excluded_authors)
    if not member_profile.message_count:
        raise UserFacingError(empty_error_key)
    return member_profile


def get_upload_limit(interaction: discord.Interaction) -> int:
    """Return the maximum size of a reply's attachment, in bytes."""
    return min(interaction.filesize_limit, _MAX_UPLOAD_BYTES)
