"""Finds the invites that lead to the guild itself. An invite from a message is never resolved."""

import asyncio

import discord

from whosaid_bot.clock import SECOND
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS
from whosaid_bot.errors import log_failure
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_classifier.spam import parse_message

_REFRESH_INTERVAL = 10 * SECOND


class OwnInvites:
    """Caches a guild's invite codes. Listing them needs Manage Server; without it only the vanity code is known."""

    def __init__(self, guild_context: GuildContext) -> None:
        self._guild_context = guild_context
        self._lock = asyncio.Lock()
        self._codes: frozenset[str] = frozenset()
        self._fetched_at = 0

    async def find_codes(self, guild: discord.Guild, text: str) -> frozenset[str]:
        """Return the invite codes in `text` that are known to belong to `guild`."""
        if not self._guild_context.config.invite_alerts or "discord" not in text.lower():
            return frozenset()
        links = await self._guild_context.executors.run_foreground(lambda: parse_message(text).links)
        codes = frozenset(link.invite_code for link in links if link.invite_code)
        vanity_codes = {code for code in codes if code.lower() == (guild.vanity_url_code or "").lower()}
        if codes - vanity_codes - self._codes and guild.me.guild_permissions.manage_guild:
            await self._refresh(guild)
        return codes & (self._codes | vanity_codes)

    async def _refresh(self, guild: discord.Guild) -> None:
        async with self._lock:
            now = self._guild_context.clock()
            if abs(now - self._fetched_at) >= _REFRESH_INTERVAL:
                self._fetched_at = now
                try:
                    self._codes = frozenset(invite.code for invite in await guild.invites())
                except REQUEST_ERRORS as error:
                    log_failure(f"Listing the invites of server {guild.id}", error)
