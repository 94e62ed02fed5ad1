"""A wrong system clock neither erases data nor skips messages."""

from contextlib import asynccontextmanager
from datetime import timedelta
from unittest import mock

import discord
import pytest

DAY = 24 * 3600


@asynccontextmanager
async def run_with_wrong_clock(guild_fixture, days):
    """Restart the bot with its clock `days` ahead of Discord's, and restart it with the right time afterwards."""
    get_true_time = discord.utils.utcnow
    patch = mock.patch.object(discord.utils, "utcnow", lambda: get_true_time() + timedelta(days=days))
    async with guild_fixture.simulate_downtime():
        patch.start()
    try:
        yield
    finally:
        patch.stop()
    await guild_fixture.restart_bot()


async def advance_days_offline(guild_fixture, days):
    async with guild_fixture.simulate_downtime():
        await guild_fixture.env.advance_time(days * DAY)


@pytest.fixture(autouse=True)
async def learned_message(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.send(guild_fixture.general, "first")


@pytest.mark.parametrize("cause", ["this release", "an earlier release"])
async def test_outage_after_a_fast_clock_is_caught_up(guild_fixture, cause):
    if cause == "this release":
        async with run_with_wrong_clock(guild_fixture, 365):
            pass
    else:
        guild_fixture.query_rows("UPDATE channels SET synced_at = synced_at + ?", 365 * DAY * 1000)
    async with guild_fixture.simulate_downtime():
        for day in range(3):
            guild_fixture.create_message(guild_fixture.general, guild_fixture.maya, f"missed {day}")
            await guild_fixture.env.advance_time(DAY + 60)
    assert guild_fixture.get_counted_texts() == ["first", "missed 0", "missed 1", "missed 2"]


async def test_fast_clock_expires_and_rejects_nothing(guild_fixture, caplog):
    guild_fixture.query_rows("UPDATE meta SET value = json_set(value, '$.retention_days', 365) WHERE key = 'settings'")
    async with run_with_wrong_clock(guild_fixture, 730):
        assert guild_fixture.get_counted_texts() == ["first"]
        await guild_fixture.maya.send(guild_fixture.general, "second")
        await guild_fixture.env.advance_time(3600)
    assert guild_fixture.get_counted_texts() == ["first", "second"]
    assert "The system clock is off by +630" in caplog.text
    await advance_days_offline(guild_fixture, 366)
    assert guild_fixture.get_counted_texts() == []


@pytest.mark.parametrize("days", [-365, 9, 365])
async def test_wrong_clock_neither_ends_nor_extends_a_grace_period(guild_fixture, days):
    guild_fixture.backend.remove_member(guild_fixture.guild.id, guild_fixture.maya.id)
    for _ in range(2):
        async with run_with_wrong_clock(guild_fixture, days):
            pass
        await advance_days_offline(guild_fixture, 2)
    assert guild_fixture.get_counted_texts() == ["first"]
    await advance_days_offline(guild_fixture, 6)
    assert guild_fixture.get_counted_texts() == []


async def test_fast_clock_purges_no_database(guild_fixture):
    guild_fixture.backend.remove_guild(guild_fixture.guild.id)
    async with run_with_wrong_clock(guild_fixture, 365):
        pass
    assert guild_fixture.data_directory.list_database_names() == [str(guild_fixture.guild.id)]
    await advance_days_offline(guild_fixture, 8)
    assert guild_fixture.data_directory.list_database_names() == []


async def test_channel_added_under_a_fast_clock_is_learned(guild_fixture):
    async with run_with_wrong_clock(guild_fixture, 365):
        await guild_fixture.opt_in_channels(other_channel := guild_fixture.guild.create_text_channel("other"))
    await guild_fixture.maya.send(other_channel, "second")
    assert guild_fixture.get_counted_texts() == ["first", "second"]
