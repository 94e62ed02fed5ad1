"""Finding members who have left, and erasing them after the grace period."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from itertools import batched

from whosaid_bot.clock import DAY, HOUR
from whosaid_bot.core import erasure
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import members
from whosaid_bot.storage.members import MemberRecord

MAX_LOOKUP_COUNT = 3000
_LOOKUP_BATCH_SIZE = 100

FindPresentMembers = Callable[[Sequence[str]], Awaitable[Collection[str]]]
"""Returns the subset of the given member ids that are still in the guild."""


async def check_departures(guild_context: GuildContext, find_present_members: FindPresentMembers) -> None:
    """Look up the members who are due, about once a day each, and erase those still gone after the grace period."""
    now = guild_context.get_grace_start_time()
    left_before = guild_context.get_confirmed_time() - erasure.GRACE_DAYS * DAY
    async with guild_context.database.begin_read() as tx:
        due_members = await members.list_least_recently_checked(tx, now - DAY + HOUR // 2, now, MAX_LOOKUP_COUNT)
    overdue_members: list[MemberRecord] = []
    for batch in batched(due_members, _LOOKUP_BATCH_SIZE, strict=False):
        present_ids = await find_present_members([member.id for member in batch])
        absent_members = [member for member in batch if member.id not in present_ids]
        async with guild_context.database.begin_write() as tx:
            await members.mark_present(tx, present_ids, now)
            await members.mark_left(tx, [member.id for member in absent_members], now)
        overdue_members += [member for member in absent_members if 0 < member.left_at <= left_before]
    for member in overdue_members:
        # A batch query may be incomplete. A single-member fetch returns an explicit Unknown Member error.
        if not await find_present_members([member.id]):
            async with guild_context.database.begin_write() as tx:
                await erasure.request_departure(guild_context, tx, member.id, guild_context.get_confirmed_time())
    if overdue_members:
        await erasure.execute_pending_erasures(guild_context)
