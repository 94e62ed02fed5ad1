"""Whose messages may be learned: each member's choice, and the guild's consent setting."""

from copy import replace

from whosaid_bot.clock import HOUR
from whosaid_bot.core import erasure
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import config, erasure_requests, members, tombstones

UNJOINED_CAUSE = "unjoined"
"""The cause under which a switch to join-first is logged."""


async def opt_out(guild_context: GuildContext, member_id: str) -> None:
    """Erase the data of `member_id`, and exclude the member from future learning."""
    async with guild_context.database.begin_write() as tx:
        member = await members.get_member(tx, member_id)
        if member.consent == "out" and not await erasure_requests.list_pending_requests(tx):
            return
        await erasure.request_opt_out(guild_context, tx, member_id)
    # Scrubbing the index and database file is expensive, so repeatedly opting in and out must not trigger it.
    has_recently_opted_in = member.learn_from > guild_context.clock() - HOUR
    await erasure.execute_pending_erasures(guild_context, scrub=not has_recently_opted_in)


async def opt_in(guild_context: GuildContext, member_id: str, timestamp: int) -> None:
    """Opt `member_id` in. After an opt-out, only messages sent from `timestamp` on are learned."""
    async with guild_context.database.begin_write() as tx:
        await members.record_opt_in(tx, member_id, timestamp)


async def enable_join_first(guild_context: GuildContext) -> None:
    """Learn only from members who have joined, and erase the messages of the others."""
    async with guild_context.begin_config_write() as tx:
        await config.save_settings(tx, replace(await config.load_config(tx), join_first=True))
        await erasure_requests.insert_request(tx, "unjoined")
        await tombstones.log_erasure(tx, UNJOINED_CAUSE, "", guild_context.clock())
    await erasure.execute_pending_erasures(guild_context)


async def disable_join_first(guild_context: GuildContext) -> None:
    """Learn from every member who has not opted out. Earlier messages are learned only by a backfill."""
    async with guild_context.begin_config_write() as tx:
        await config.save_settings(tx, replace(await config.load_config(tx), join_first=False))
        await config.reset_opt_in_times(tx, guild_context.clock())
