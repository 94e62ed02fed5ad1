from whosaid_bot.core import erasure
from whosaid_bot.features.admin.rules import overview
from whosaid_bot.features.history.rules import backfill
from whosaid_bot.storage.backfills import BackfillJob, BackfillRun


async def test_a_backfill_from_before_a_reset_does_not_move_the_cursor_of_the_next(guild_registry):
    guild_context = await guild_registry.open("1")
    await overview.add_channel(guild_context, "10", 0)
    [stale_job] = await backfill.start_backfills(
        guild_context, [BackfillJob("10", "900", 0, 0)], BackfillRun("first", "20")
    )
    await erasure.reset_guild(guild_context, guild_context.clock())
    await backfill.start_backfills(guild_context, [BackfillJob("10", "999", 0, 0)], BackfillRun("second", "20"))
    assert await backfill.advance_backfill(guild_context, stale_job, [], "500") is None
    assert (await backfill.find_backfill(guild_context, "10")).before_id == "999"


async def test_a_channel_that_is_not_opted_in_gets_no_backfill(guild_registry):
    guild_context = await guild_registry.open("1")
    assert await backfill.start_backfills(guild_context, [BackfillJob("10", "900", 0, 0)], BackfillRun("first")) == []
    assert await backfill.get_runs(guild_context) == {}
