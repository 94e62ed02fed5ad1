"""Determines which authors may be named in Discord, and resolves their display names."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from heapq import nlargest

from whosaid_bot.message import is_snowflake
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import author_eligibility, members

NameLookup = Callable[[Sequence[str]], Awaitable[Mapping[str, str]]]
"""Maps member ids to current display names, omitting members who have left the guild."""

_MAX_LOOKUP_COUNT = 3000
"""Discord returns 100 members per request, and allows about 100 such requests per minute."""


class _ExcludedAuthorCache:
    """The ids of authors who may not be named, cached until the members' revision or `join_first` changes."""

    def __init__(self, guild_context: GuildContext) -> None:
        self._guild_context = guild_context
        self._excluded_authors: frozenset[str] = frozenset()
        self._version: tuple[int, bool] | None = None
        self._unsaved_departures: set[str] = set()

    async def get_excluded_authors(self) -> frozenset[str]:
        """Return the excluded ids. The object is the same until a member's consent or membership changes."""
        join_first = self._guild_context.config.join_first
        # These may be committed during the read transaction, whose snapshot would not include them.
        unsaved_before = set(self._unsaved_departures)
        async with self._guild_context.database.begin_read(urgent=True) as tx:
            version = (await author_eligibility.get_revision(tx), join_first)
            if version != self._version:
                stored_ids = await author_eligibility.get_ineligible_authors(tx, join_first=join_first)
                self._excluded_authors, self._version = stored_ids | unsaved_before | self._unsaved_departures, version
            return self._excluded_authors

    def record_departures(self, departed_ids: Collection[str]) -> None:
        """Exclude `departed_ids` immediately, and write them to the database in a background task."""
        self._unsaved_departures.update(departed_ids)
        self._excluded_authors = self._excluded_authors.union(departed_ids)
        self._guild_context.tasks.start(
            f"Recording departures in guild {self._guild_context.name}", self._save_departures
        )

    async def _save_departures(self) -> None:
        while batch := set(self._unsaved_departures):
            try:
                async with self._guild_context.database.begin_write() as tx:
                    await members.mark_left(tx, batch, self._guild_context.clock())
            finally:
                self._unsaved_departures -= batch
                self._version = None


async def get_excluded_authors(guild_context: GuildContext) -> frozenset[str]:
    """Return the authors who opted out, have not joined, have left, or have no Discord account."""
    return await guild_context.get_state(_ExcludedAuthorCache).get_excluded_authors()


async def fetch_member_names(
    guild_context: GuildContext, ids: Iterable[str], name_lookup: NameLookup
) -> dict[str, str]:
    """Return the display names of the `ids` still in the guild, and record the rest as departed.

    The bot receives no event when a member leaves, so it queries Discord.
    """
    account_ids = [member for member in dict.fromkeys(ids) if is_snowflake(member)]
    names = dict(await name_lookup(account_ids))
    if departed_ids := [member for member in account_ids if member not in names]:
        guild_context.get_state(_ExcludedAuthorCache).record_departures(departed_ids)
    return names


async def fetch_author_names(
    guild_context: GuildContext,
    ids: Iterable[str],
    name_lookup: NameLookup,
    known_names: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """Return the names of the eligible authors in `ids` and `known_names`.

    An opt-out during the lookup is respected.
    """
    names = {**(known_names or {}), **await fetch_member_names(guild_context, ids, name_lookup)}
    excluded_authors = await get_excluded_authors(guild_context)
    return {member: name for member, name in names.items() if member not in excluded_authors}


async def fetch_most_active_names(
    guild_context: GuildContext, message_counts: Mapping[str, int], name_lookup: NameLookup
) -> dict[str, str]:
    """Return the names of the eligible authors among the `_MAX_LOOKUP_COUNT` with the highest `message_counts`."""
    candidates = message_counts.keys() - await get_excluded_authors(guild_context)
    return await fetch_author_names(
        guild_context, nlargest(_MAX_LOOKUP_COUNT, candidates, key=message_counts.__getitem__), name_lookup
    )
