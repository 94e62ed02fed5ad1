"""/whosaid-admin settings: showing and changing a guild's settings."""

from typing import cast

import discord
from discord import app_commands

from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.base import handle_errors, on_button
from whosaid_bot.discord_utils.channel_lists import ChannelListFormatter
from whosaid_bot.discord_utils.command_options import get_option_descriptions
from whosaid_bot.discord_utils.confirmation import request_confirmation, show_confirmed_progress
from whosaid_bot.discord_utils.long_replies import reply_with_lines
from whosaid_bot.discord_utils.permissions import format_permission_names, require_permissions
from whosaid_bot.discord_utils.replies import (
    UserFacingError,
    build_payload,
    defer_reply,
    edit_reply,
    get_user_catalogue,
)
from whosaid_bot.features.admin.cogs.base import AdminBaseCog, build_choices
from whosaid_bot.features.admin.rules import channels, settings
from whosaid_bot.features.admin.rules.protection import AUTOMOD_PERMISSIONS, MAX_TIMEOUT_MINUTES
from whosaid_bot.features.admin.views import protection, setup_summary, status
from whosaid_bot.features.admin.views.settings import SETTING_FEATURES, format_settings, get_loaded_settings
from whosaid_bot.features.game.cogs.game import GameCog
from whosaid_bot.features.incidents import honeypot
from whosaid_bot.features.incidents.automod import AutoModMirror
from whosaid_bot.features.incidents.honeypot import Honeypot
from whosaid_bot.locales import LANGUAGES, Catalogue
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.settings import Feature
from whosaid_bot.translator import make_locale_str


def _get_optional_id(snowflake: discord.abc.Snowflake | None) -> int | None:
    return snowflake.id if snowflake else None


class SettingsCommands(AdminBaseCog):
    """The settings command. A change that erases data needs confirmation; other changes apply immediately."""

    @app_commands.command(name="settings", description=make_locale_str("command-settings"))
    @app_commands.describe(**get_option_descriptions("settings", *SETTING_FEATURES, "clear"))
    @app_commands.choices(
        language=build_choices("language", *LANGUAGES),
        consent=build_choices("consent", "opt-out", "join-first"),
        clear=build_choices("clear", *settings.CLEARED_VALUES),
    )
    @handle_errors()
    async def change_settings(
        self,
        interaction: discord.Interaction,
        language: str | None = None,
        consent: str | None = None,
        retention_days: app_commands.Range[int, 0, 36500] | None = None,
        alert_channel: discord.TextChannel | None = None,
        alert_role: discord.Role | None = None,
        auto_delete: bool | None = None,
        auto_timeout: app_commands.Range[int, 0, MAX_TIMEOUT_MINUTES] | None = None,
        honeypot_channel: discord.TextChannel | None = None,
        invite_alerts: bool | None = None,
        automod: bool | None = None,
        spam_emoji: app_commands.Range[str, 1, 64] | None = None,
        ham_emoji: app_commands.Range[str, 1, 64] | None = None,
        moderator_role: discord.Role | None = None,
        exempt_role: discord.Role | None = None,
        daily_quote_channel: discord.TextChannel | None = None,
        clear: str | None = None,
    ) -> None:
        """Change the settings that are given, and show them all."""
        guild_context, admin = await self.resolve_admin(interaction)
        for channel in filter(None, (alert_channel, daily_quote_channel)):
            require_permissions(interaction, channel, access.SEND_PERMISSIONS)
        if honeypot_channel:
            _require_honeypot_permissions(interaction, admin, honeypot_channel)
        if automod and (missing := protection.get_missing_guild_permissions(admin.guild, AUTOMOD_PERMISSIONS)):
            permission_names = format_permission_names(get_user_catalogue(interaction), missing)
            raise UserFacingError("automod-bot-lacks", permissions=permission_names)
        if any(role and role.is_default() for role in (alert_role, moderator_role, exempt_role)):
            raise UserFacingError("settings-not-everyone")
        request = settings.SettingsRequest(
            language=language,
            join_first=consent == "join-first" if consent else None,
            retention_days=retention_days,
            alert_channel=_get_optional_id(alert_channel),
            alert_role=_get_optional_id(alert_role),
            auto_delete=auto_delete,
            auto_timeout=auto_timeout,
            honeypot_channel=_get_optional_id(honeypot_channel),
            invite_alerts=invite_alerts,
            automod=automod,
            spam_emoji=spam_emoji,
            ham_emoji=ham_emoji,
            moderator_role=_get_optional_id(moderator_role),
            exempt_role=_get_optional_id(exempt_role),
            daily_quote_channel=_get_optional_id(daily_quote_channel),
            clear=clear,
        )
        try:
            update = settings.resolve_request(guild_context.config, request, guild_context.clock())
        except settings.InvalidSettingError as error:
            raise UserFacingError(f"settings-{error.code}", most=settings.MAX_EXEMPT_ROLES) from None
        await defer_reply(interaction)
        await self._apply_update(interaction, guild_context, admin.guild, update)
        if daily_quote_channel and (game_cog := self.app.get_cog(GameCog)):
            await game_cog.resume_tasks(guild_context, admin.guild)

    @on_button("honeypot")
    async def confirm_honeypot(self, interaction: discord.Interaction, channel_id: str) -> None:
        """Make `channel_id` the honeypot although members have posted there recently."""
        guild_context, admin = await self.resolve_admin(interaction)
        channel = admin.guild.get_channel(int(channel_id))
        if not isinstance(channel, discord.TextChannel):
            raise UserFacingError("error-option")
        _require_honeypot_permissions(interaction, admin, channel)
        if settings.is_channel_in_use(guild_context.config, channel.id):
            raise UserFacingError("settings-honeypot-in-use")
        await interaction.response.defer()
        await guild_context.get_state(Honeypot).set_channel(admin.guild, channel)
        text = get_user_catalogue(interaction)("honeypot-armed", channel=channel.mention)
        await edit_reply(interaction, **build_payload(text))

    @on_button("join-first")
    async def confirm_join_first(self, interaction: discord.Interaction) -> None:
        """Switch to join-first consent, and erase the messages of members who have not joined."""
        guild_context, admin = await self.resolve_admin(interaction)
        async with show_confirmed_progress(interaction, "settings-join-first-done"):
            failed_channel_ids = await channels.set_consent_mode(
                guild_context, self.create_notice_sender(guild_context, admin.guild), join_first=True
            )
        if failed_channel_ids:
            lines = ChannelListFormatter(get_user_catalogue(interaction)).format_lines(
                "notice-not-renewed", channels=failed_channel_ids
            )
            await reply_with_lines(interaction, lines)

    @on_button("retention")
    async def confirm_retention(self, interaction: discord.Interaction, days: str) -> None:
        """Set the retention period to `days`, and erase older messages."""
        guild_context, _ = await self.resolve_admin(interaction)
        async with show_confirmed_progress(interaction, "settings-retention-done", days=int(days)):
            await settings.limit_retention(guild_context, int(days))

    async def _apply_update(
        self,
        interaction: discord.Interaction,
        guild_context: GuildContext,
        guild: discord.Guild,
        update: settings.SettingsUpdate,
    ) -> None:
        translate, failed_channel_ids = get_user_catalogue(interaction), []
        # First, so that nothing changes if Discord refuses the warning.
        needs_honeypot_confirmation = await _apply_honeypot(guild_context, guild, update.honeypot_channel)
        if update.changes:
            await guild_context.update_config(**update.changes)
        if update.disables_join_first:
            failed_channel_ids = await channels.set_consent_mode(
                guild_context, self.create_notice_sender(guild_context, guild), join_first=False
            )
        if self.has_moderation:
            await guild_context.get_state(AutoModMirror).sync(guild)
        lines = [
            translate("settings-title"),
            *format_settings(translate, guild_context.config, get_loaded_settings(self.app.settings.features)),
            *self._format_warnings(translate, guild_context, guild),
            *ChannelListFormatter(translate).format_lines("notice-not-renewed", channels=failed_channel_ids),
        ]
        await reply_with_lines(interaction, lines)
        if needs_honeypot_confirmation:
            prompt = translate("honeypot-question", channel=f"<#{update.honeypot_channel}>")
            await request_confirmation(interaction, prompt, "honeypot", update.honeypot_channel, label_key="button-arm")
        if days := update.shortened_retention_days:
            await request_confirmation(
                interaction, translate("settings-retention-question", days=days), "retention", days
            )
        if update.enables_join_first:
            await request_confirmation(interaction, translate("settings-join-first-question"), "join-first")

    def _format_warnings(self, translate: Catalogue, guild_context: GuildContext, guild: discord.Guild) -> list[str]:
        config, lines = guild_context.config, []
        if self.has_moderation:
            lines += setup_summary.format_public_alerts_warning(translate, guild.get_channel(config.alert_channel))
            lines += protection.format_honeypot_warnings(translate, config, guild)
            lines += guild_context.get_state(AutoModMirror).format_warnings(translate)
            if config.auto_delete or config.auto_timeout:
                lines += protection.format_permission_warnings(translate, config, guild, is_automatic=True)
        if Feature.GAME in self.app.settings.features:
            lines += status.format_daily_quote_warnings(translate, config, guild)
        return lines


def _require_honeypot_permissions(
    interaction: discord.Interaction, admin: discord.Member, channel: discord.TextChannel
) -> None:
    require_permissions(interaction, channel, honeypot.REQUIRED_PERMISSIONS)
    if not access.can_read_channel(admin, channel, channel):
        raise UserFacingError("channels-not-yours", channels=channel.mention)


async def _apply_honeypot(guild_context: GuildContext, guild: discord.Guild, channel_id: int | None) -> bool:
    """Set the honeypot to `channel_id` unless it is None. Return True if that needs confirmation first."""
    if channel_id is None:
        return False
    channel = cast(discord.TextChannel | None, guild.get_channel(channel_id))
    if channel and channel.id != guild_context.config.honeypot_channel and await honeypot.has_recent_chat(channel):
        return True
    await guild_context.get_state(Honeypot).set_channel(guild, channel)
    return False
