"""What discord.py's cache lacks about channels: their flags, which it drops, and their audiences.

Gateway payloads update both in the same step as discord.py's own cache, so neither is ever stale or briefly unknown.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import partial
from typing import cast

import discord
from discord.abc import GuildChannel

from whosaid_bot.discord_utils.audience import AudienceCache
from whosaid_bot.discord_utils.gateway_payloads import Payload, observe_payloads
from whosaid_bot.discord_utils.pacing import Pacer
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS
from whosaid_bot.errors import log_failure

OBFUSCATED_CHANNEL_FLAG = 1 << 17
"""The bot can't view the channel, so its name, overwrites and other flags are stand-ins."""
SPOILER_CHANNEL_FLAG = 1 << 21

_CONNECTION_ATTRIBUTE = "whosaid_channel_cache"


class ChannelCache:
    """The flags and audiences of the channels of one bot's guilds."""

    def __init__(self, bot: discord.Client, pacer: Pacer) -> None:
        self._bot = bot
        self._pacer = pacer
        self._flags: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """By guild id, then channel id."""
        self._loaded_guild_ids: set[int] = set()
        self._fetch_tasks: dict[int, asyncio.Task[None]] = {}
        self._audiences: dict[int, AudienceCache] = {}
        # Every discord.py object refers to the connection, so access checks need no argument but the channel.
        setattr(bot._connection, _CONNECTION_ATTRIBUTE, self)

    def observe_gateway(self) -> AbstractContextManager[None]:
        """Return a context manager within which gateway events update the cache."""
        return observe_payloads(
            self._bot,
            {
                "GUILD_CREATE": self._replace_guild,
                "GUILD_DELETE": self._remove_guild,
                "GUILD_UPDATE": partial(self._invalidate_audiences, id_key="id"),
                "CHANNEL_CREATE": self._update_channel,
                "CHANNEL_UPDATE": self._update_channel,
                "CHANNEL_DELETE": self._remove_channel,
                "GUILD_ROLE_CREATE": self._invalidate_audiences,
                "GUILD_ROLE_UPDATE": self._invalidate_audiences,
                "GUILD_ROLE_DELETE": self._invalidate_audiences,
            },
        )

    def get_flags(self, channel: GuildChannel) -> int | None:
        """Return the flags of `channel`, or None if they are unknown."""
        return self._flags[channel.guild.id].get(channel.id)

    def get_audiences(self, guild: discord.Guild) -> AudienceCache:
        """Return the audience results for the current roles and overwrites of `guild`."""
        # A new gateway session replaces the `Guild`, and a running task may still hold the old one.
        if guild.id not in self._audiences or self._audiences[guild.id].guild is not guild:
            self._audiences[guild.id] = AudienceCache(guild)
        return self._audiences[guild.id]

    async def load_flags(self, guild_id: int) -> None:
        """Fetch the flags of a guild that the bot received before the extension was loaded, if not done yet."""
        if guild_id in self._loaded_guild_ids or (guild := self._bot.get_guild(guild_id)) is None or guild.unavailable:
            return
        if guild_id not in self._fetch_tasks:
            self._fetch_tasks[guild_id] = asyncio.create_task(self._fetch_flags(guild_id))
            self._fetch_tasks[guild_id].add_done_callback(lambda _: self._fetch_tasks.pop(guild_id))
        await asyncio.shield(self._fetch_tasks[guild_id])

    async def _fetch_flags(self, guild_id: int) -> None:
        try:
            payloads = await self._pacer.send_request(partial(self._bot.http.get_all_guild_channels, guild_id))
        except REQUEST_ERRORS as error:
            log_failure(f"Fetching the channels of server {guild_id}", error)
            return
        # What the gateway has sent is at least as new as the response.
        self._flags[guild_id] = _extract_flags(payloads) | self._flags[guild_id]
        self._loaded_guild_ids.add(guild_id)

    def _replace_guild(self, payload: Payload) -> None:
        self._remove_guild(payload)
        if not payload.get("unavailable"):
            self._flags[int(payload["id"])] = _extract_flags(payload.get("channels", ()))
            self._loaded_guild_ids.add(int(payload["id"]))

    def _remove_guild(self, payload: Payload) -> None:
        # During an outage discord.py keeps the guild's channels, so their flags stay too.
        if not payload.get("unavailable"):
            self._flags.pop(int(payload["id"]), None)
            self._loaded_guild_ids.discard(int(payload["id"]))
        self._invalidate_audiences(payload, id_key="id")

    def _update_channel(self, payload: Payload) -> None:
        if "guild_id" in payload:
            self._flags[int(payload["guild_id"])] |= _extract_flags([payload])
            self._invalidate_audiences(payload)

    def _remove_channel(self, payload: Payload) -> None:
        if "guild_id" in payload:
            self._flags[int(payload["guild_id"])].pop(int(payload["id"]), None)
            self._invalidate_audiences(payload)

    def _invalidate_audiences(self, payload: Payload, id_key: str = "guild_id") -> None:
        self._audiences.pop(int(payload[id_key]), None)


def get_channel_cache(channel: GuildChannel) -> ChannelCache:
    """Return the cache of the app whose bot received `channel`."""
    return cast(ChannelCache, getattr(channel._state, _CONNECTION_ATTRIBUTE))


def _extract_flags(channel_payloads: Iterable[Payload]) -> dict[int, int]:
    return {int(payload["id"]): payload.get("flags") or 0 for payload in channel_payloads}
