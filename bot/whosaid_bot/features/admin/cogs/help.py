"""/whosaid-help: the commands available to the requester, what is stored, and how to opt out."""

import discord
from discord import app_commands

from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.base import WhosaidCog, handle_errors
from whosaid_bot.discord_utils.replies import EMBED_COLOUR, UserFacingError, get_user_catalogue, send_reply
from whosaid_bot.discord_utils.setup_hint import get_setup_hint_key
from whosaid_bot.features.admin.views import notices
from whosaid_bot.locales import Catalogue
from whosaid_bot.settings import Feature, Settings
from whosaid_bot.storage.config import Config
from whosaid_bot.translator import make_locale_str

_SECTIONS: dict[str, dict[str, Feature | None]] = {
    "about": {"help-about": None, "help-about-guess": Feature.GUESS, "help-about-moderation": Feature.MODERATION},
    "member": {
        "help-guess": Feature.GUESS,
        "help-game": Feature.GAME,
        "help-imitate": Feature.GAME,
        "help-profile": None,
        "help-stats": Feature.GUESS,
        "help-spam-check": Feature.MODERATION,
    },
    "admin": {"help-admin": None, "help-admin-labels": Feature.MODERATION},
    "stored": {
        "help-stored": None,
        "help-stored-game": Feature.GAME,
        "help-stored-moderation": Feature.MODERATION,
        "help-export": None,
    },
}
"""The catalogue keys of each section's lines, with the feature that each line describes, if any."""
_MENU_FEATURES = {
    "menu-whosaid": Feature.GUESS,
    "menu-spam-check": Feature.MODERATION,
    "menu-report": Feature.MODERATION,
}


class HelpCog(WhosaidCog, name="whosaid help"):
    """Sends ephemeral help in the requester's language."""

    @app_commands.command(name="whosaid-help", description=make_locale_str("command-help"))
    @app_commands.guild_only()
    @handle_errors()
    async def show_help(self, interaction: discord.Interaction) -> None:
        """Reply with the help sections that match the requester's permissions."""
        member = interaction.user
        if not isinstance(member, discord.Member):
            raise UserFacingError("error-not-in-server")
        # The help command must not create a database.
        guild_context = await self.app.find_guild(interaction.guild_id)
        config = guild_context.config if guild_context else Config()
        translate = get_user_catalogue(interaction)
        embed = build_help_embed(
            translate,
            config,
            self.app.settings,
            is_moderator=access.is_moderator(config, member, access.get_parent_channel(interaction.channel)),
            is_admin=interaction.permissions.manage_guild,
        )
        next_step = None if config.monitored_channels else translate(get_setup_hint_key(interaction))
        await send_reply(interaction, next_step, embed=embed, buttons=notices.build_consent_buttons(translate, config))


def build_help_embed(
    translate: Catalogue, config: Config, settings: Settings, *, is_moderator: bool, is_admin: bool
) -> discord.Embed:
    """Return the help embed. `is_moderator` and `is_admin` each add a section of commands."""
    features = settings.features

    def get_lines(section: str) -> list[str]:
        return [translate(key) for key, feature in _SECTIONS[section].items() if feature is None or feature in features]

    embed = discord.Embed(title="whosaid", description="\n".join(get_lines("about")), colour=EMBED_COLOUR)

    def add_field(name: str, *lines: str) -> None:
        embed.add_field(name=name, value="\n".join(lines), inline=False)

    menus = " · ".join(translate(key) for key, feature in _MENU_FEATURES.items() if feature in features)
    menu_lines = [translate("help-menus", menus=menus)] if menus else []
    add_field(translate("help-member-title"), *get_lines("member"), *menu_lines)
    if is_moderator and Feature.MODERATION in features:
        add_field(
            translate("help-moderator-title"), translate("help-moderator", spam=config.spam_emoji, ham=config.ham_emoji)
        )
    if is_admin:
        add_field(translate("help-admin-title"), *get_lines("admin"))
    days = config.retention_days
    retention = translate("help-retention", days=days) if days else translate("help-no-retention")
    add_field(translate("help-stored-title"), *get_lines("stored"), retention)
    consent_lines = [translate("help-join-first" if config.join_first else "help-opt-out")]
    if privacy_url := settings.privacy_url:
        consent_lines.append(translate("notice-policy", url=f"<{privacy_url}>"))
    add_field(translate("help-choice-title"), *consent_lines)
    return embed
