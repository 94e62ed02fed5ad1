"""/whosaid-admin status: each channel's state, and what an admin should do next."""

import discord
from discord import app_commands

from whosaid_bot.discord_utils.base import handle_errors
from whosaid_bot.discord_utils.long_replies import reply_with_lines
from whosaid_bot.discord_utils.replies import defer_reply, format_bullets, get_user_catalogue
from whosaid_bot.features.admin.cogs.base import AdminBaseCog
from whosaid_bot.features.admin.rules import overview as overview_rules
from whosaid_bot.features.admin.views import status
from whosaid_bot.features.admin.views.protection import format_honeypot_warnings
from whosaid_bot.features.admin.views.settings import PROTECTION_SETTINGS, format_settings
from whosaid_bot.features.incidents.automod import AutoModMirror
from whosaid_bot.features.incidents.views import status as incident_status
from whosaid_bot.features.spam.rules.ocr import is_ocr_available
from whosaid_bot.locales import Catalogue
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.translator import make_locale_str

_MAX_CHANNEL_COUNT = 20


class StatusCommands(AdminBaseCog):
    """The status command."""

    @app_commands.command(name="status", description=make_locale_str("command-status"))
    @handle_errors()
    async def show_status(self, interaction: discord.Interaction) -> None:
        """Show each channel's state, the totals for channels that the admin can read, and the remaining setup steps."""
        guild_context, admin = await self.resolve_admin(interaction)
        await defer_reply(interaction)
        translate, overview = get_user_catalogue(interaction), await overview_rules.get_overview(guild_context)
        config, features = guild_context.config, self.app.settings.features
        lines = status.format_channel_statuses(translate, config, features, admin, overview, _MAX_CHANNEL_COUNT)
        if self.has_moderation:
            lines += ["", status.format_label_counts(translate, admin, overview)]
            lines += await _format_moderation_status(translate, guild_context, admin)
        if steps := format_bullets(status.iter_next_steps(translate, config, features, admin, overview)):
            lines += ["", translate("status-next"), *steps.splitlines()]
        await reply_with_lines(interaction, lines)


async def _format_moderation_status(
    translate: Catalogue, guild_context: GuildContext, admin: discord.Member
) -> list[str]:
    config = guild_context.config
    can_read_alerts = admin.guild_permissions.administrator or status.can_read_channel_id(
        admin, str(config.alert_channel)
    )
    automod_mirror = guild_context.get_state(AutoModMirror)
    await automod_mirror.sync(admin.guild)
    return [
        " · ".join(format_settings(translate, config, PROTECTION_SETTINGS)),
        *format_honeypot_warnings(translate, config, admin.guild),
        *automod_mirror.format_warnings(translate),
        translate("status-ocr-on" if is_ocr_available() else "status-ocr-off"),
        *await incident_status.format_incident_status(
            guild_context, admin.guild, translate, include_counts=can_read_alerts
        ),
    ]
