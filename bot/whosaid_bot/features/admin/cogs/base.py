"""The base cog and helpers of the /whosaid-admin mixins."""

import discord
from discord import app_commands

from whosaid_bot.discord_utils.base import WhosaidCog
from whosaid_bot.discord_utils.permissions import require_admin
from whosaid_bot.features.admin import category_watch
from whosaid_bot.features.admin.rules import setup
from whosaid_bot.features.admin.rules.channels import SendNotice
from whosaid_bot.features.admin.rules.setup import SetupPlan, SetupResult
from whosaid_bot.features.admin.views import notices
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.settings import Feature
from whosaid_bot.translator import make_locale_str


def build_choices(option: str, *values: str) -> list[app_commands.Choice[str]]:
    """Return a localized choice for each of `option`'s `values`."""
    return [app_commands.Choice(name=make_locale_str(f"choice-{option}-{value}"), value=value) for value in values]


class AdminBaseCog(WhosaidCog):
    """A cog whose every command and button needs Manage Server."""

    @property
    def has_moderation(self) -> bool:
        """Whether the moderation feature is loaded."""
        return Feature.MODERATION in self.app.settings.features

    async def resolve_admin(self, interaction: discord.Interaction) -> tuple[GuildContext, discord.Member]:
        """Return the guild context and the invoking member.

        Raise `UserFacingError` if the member lacks Manage Server.
        """
        require_admin(interaction)
        return await self.app.resolve_caller(interaction)

    def create_notice_sender(self, guild_context: GuildContext, guild: discord.Guild) -> SendNotice:
        """Return the callback that sends a privacy notice to a channel of `guild`."""
        return notices.create_notice_sender(guild_context, guild, self.app.settings)

    async def apply_plan(self, guild_context: GuildContext, guild: discord.Guild, plan: SetupPlan) -> SetupResult:
        """Apply `plan`, except for its backfills."""
        result = await setup.apply_plan(guild_context, plan, self.create_notice_sender(guild_context, guild))
        await category_watch.remove_unused_categories(guild_context, guild, [*plan.remove, *plan.unwatch])
        await category_watch.add_categories(guild_context, guild, plan.categories, plan.category_roles)
        return result
