"""The state that all cogs share, and lookups from Discord objects to guild contexts and members."""

import asyncio
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

import discord
from discord.ext import commands

from whosaid_bot.clock import to_milliseconds
from whosaid_bot.core.eligible_authors import NameLookup
from whosaid_bot.discord_utils import convert
from whosaid_bot.discord_utils.channel_cache import ChannelCache
from whosaid_bot.discord_utils.member_requests import query_members, request_member
from whosaid_bot.discord_utils.pacing import Pacer
from whosaid_bot.discord_utils.replies import UserFacingError
from whosaid_bot.discord_utils.retries import retry_server_errors
from whosaid_bot.runtime.guilds import GuildContext, GuildRegistry
from whosaid_bot.settings import Settings
from whosaid_bot.storage.data_directory import DataDirectory

_FETCH_BURST_SIZE = 5
"""Discord's rate limit delays member requests beyond about this many, while a gateway query returns 100 at once."""
_MAX_FETCH_COUNT = 25


class App:
    """The bot, its settings and its guild registry. Every cog receives the same instance."""

    def __init__(self, bot: commands.Bot, settings: Settings, data_directory: DataDirectory) -> None:
        self.bot = bot
        self.settings = settings
        self.guild_registry = GuildRegistry(data_directory, clock=lambda: to_milliseconds(discord.utils.utcnow()))
        self.history_semaphore = asyncio.Semaphore(4)
        self.pacer = Pacer(bot)
        self.channel_cache = ChannelCache(bot, self.pacer)
        self._member_fetch_tasks: dict[tuple[int, int], asyncio.Task[discord.Member | None]] = {}

    def get_cog[CogT: commands.Cog](self, cog_class: type[CogT]) -> CogT | None:
        """Return the loaded instance of `cog_class`, or None if its feature is disabled."""
        return next((cog for cog in self.bot.cogs.values() if isinstance(cog, cog_class)), None)

    async def open_guild(self, guild: discord.Guild) -> GuildContext:
        """Return the context of `guild`, creating its database if it does not exist."""
        await self.channel_cache.load_flags(guild.id)
        return await self._claim_guild(await self.guild_registry.open(str(guild.id)))

    async def find_guild(self, guild_id: int | None) -> GuildContext | None:
        """Return the context of `guild_id`, or None if it has no database. Events must not create one."""
        if not guild_id or (guild_context := await self.guild_registry.find(str(guild_id))) is None:
            return None
        await self.channel_cache.load_flags(guild_id)
        return guild_context

    async def locate_message(self, message: discord.Message) -> tuple[GuildContext, convert.ChannelRef] | None:
        """Return `(guild context, channel ref)` for a member's `message` in an opted-in or watched channel, else
        None.
        """
        if message.guild is None or not convert.is_member_message(message):
            return None
        if (guild_context := await self.find_guild(message.guild.id)) and (
            channel_ref := await self.resolve_monitored_channel(guild_context, message.guild, message.channel.id)
        ):
            return guild_context, channel_ref
        return None

    async def resolve_monitored_channel(
        self, guild_context: GuildContext, guild: discord.Guild, channel_id: int
    ) -> convert.ChannelRef | None:
        """Return the `ChannelRef` of the channel or thread `channel_id` if it is opted in or watched, else None."""
        config = guild_context.config
        if not (config.channels or config.watch or config.honeypot_channel):
            return None
        channel = await convert.resolve_channel(guild, channel_id)
        channel_ref = convert.get_channel_ref(channel) if channel else None
        return channel_ref if channel_ref and config.is_monitored(channel_ref.channel) else None

    async def resolve_caller(self, interaction: discord.Interaction) -> tuple[GuildContext, discord.Member]:
        """Return `(guild context, member)` for `interaction`. Raises `UserFacingError` outside the bot's guilds."""
        if not isinstance(interaction.user, discord.Member) or self.bot.get_guild(interaction.user.guild.id) is None:
            raise UserFacingError("error-not-in-server")
        return await self.open_guild(interaction.user.guild), interaction.user

    async def fetch_member(self, guild: discord.Guild, member_id: int) -> discord.Member | None:
        """Return the member, or None if they left.

        The cache is used only with the members intent, which keeps it fresh.
        """
        if self.bot.intents.members and (cached_member := guild.get_member(member_id)):
            return cached_member
        key = (guild.id, member_id)
        if key not in self._member_fetch_tasks:
            self._member_fetch_tasks[key] = asyncio.create_task(
                retry_server_errors(partial(request_member, guild, member_id))
            )
            self._member_fetch_tasks[key].add_done_callback(lambda _: self._member_fetch_tasks.pop(key))
        return await asyncio.shield(self._member_fetch_tasks[key])

    async def fetch_members(self, guild: discord.Guild, member_ids: Collection[int]) -> list[discord.Member]:
        """Return those of `member_ids` who are in `guild`, through the gateway if that is quicker."""
        limiter = self.pacer.member_query_limiter
        if len(member_ids) > _FETCH_BURST_SIZE and limiter.has_capacity():
            async with limiter:
                return await query_members(guild, member_ids)
        if len(member_ids) > _MAX_FETCH_COUNT:
            return await query_members(guild, member_ids)
        return list(filter(None, await asyncio.gather(*(self.fetch_member(guild, id_) for id_ in member_ids))))

    def make_name_lookup(self, guild: discord.Guild) -> NameLookup:
        """Return a function that maps member ids in `guild` to their current display names."""
        return partial(self._fetch_display_names, guild)

    async def find_present_members(self, guild: discord.Guild, ids: Sequence[str]) -> set[str]:
        """Return those of at most 100 `ids` that are human members of `guild`, at the pace of background work.

        Only the answer for a single id is certain, since a gateway query may be incomplete.
        """
        if len(ids) == 1:
            member = await self.pacer.send_request(partial(request_member, guild, int(ids[0])))
            return set(_get_display_names([member]))
        async with self.pacer.member_query_limiter:
            return set(_get_display_names(await query_members(guild, map(int, ids))))

    async def _fetch_display_names(self, guild: discord.Guild, ids: Sequence[str]) -> Mapping[str, str]:
        return _get_display_names(await self.fetch_members(guild, [int(member_id) for member_id in ids]))

    async def _claim_guild(self, guild_context: GuildContext) -> GuildContext:
        """Record that this application is in the guild, which cancels the erasure scheduled by a removal."""
        if (guild_context.config.application, guild_context.config.removed_at) != (self.bot.application_id, 0):
            await guild_context.update_config(application=self.bot.application_id, removed_at=0)
        return guild_context


def _get_display_names(members: Iterable[discord.Member | None]) -> dict[str, str]:
    return {str(member.id): member.display_name for member in members if member and not member.bot}
