"""The base cog of the /whosaid-mod mixins."""

import discord

from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.base import WhosaidCog
from whosaid_bot.discord_utils.replies import UserFacingError
from whosaid_bot.runtime.guilds import GuildContext


class ModeratorBaseCog(WhosaidCog):
    """A cog whose commands and buttons are for moderators of the whole guild."""

    async def resolve_moderator(self, interaction: discord.Interaction) -> tuple[GuildContext, discord.Member]:
        """Return the guild context and the caller. Raise `UserFacingError` unless a role makes them a moderator.

        A channel overwrite does not suffice, since link lists and labels affect every channel.
        """
        guild_context, member = await self.app.resolve_caller(interaction)
        if not access.is_moderator(guild_context.config, member, None):
            raise UserFacingError("mod-not-moderator")
        return guild_context, member
