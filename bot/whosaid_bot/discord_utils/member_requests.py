"""Requests for guild members by id, which need no members intent."""

from collections.abc import Iterable
from itertools import batched

import discord

IDS_PER_QUERY = 100


async def query_members(guild: discord.Guild, member_ids: Iterable[int]) -> list[discord.Member]:
    """Query the gateway, which returns many members at once."""
    members: list[discord.Member] = []
    for batch in batched(member_ids, IDS_PER_QUERY, strict=False):
        members += await guild.query_members(user_ids=list(batch), limit=IDS_PER_QUERY, cache=False)
    return members


async def request_member(guild: discord.Guild, member_id: int) -> discord.Member | None:
    """Return the member from the HTTP API, or None if they are not in `guild`."""
    try:
        return await guild.fetch_member(member_id)
    except discord.NotFound as error:
        # Unknown Member or Unknown User. Unknown Guild says nothing about membership.
        if error.code in (10007, 10013):
            return None
        raise
