"""Latency, rate limits and 503s change nothing that members and moderators see."""

import asyncio
import sys

import pytest

from tests.support.day_scenario import IDEAL_NETWORK, UNRELIABLE_NETWORK, DayPlan, run_day
from tests.support.loopback import wait_until
from tests.support.loopback.rate_limits import GLOBAL_LIMIT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="stops the bot with POSIX signals")


async def test_a_day_ends_as_it_does_on_an_ideal_network(tmp_path):
    expected, actual = await asyncio.gather(
        run_day(tmp_path / "ideal", DayPlan(), IDEAL_NETWORK),
        run_day(tmp_path / "unreliable", DayPlan(), UNRELIABLE_NETWORK),
    )
    assert actual.outcomes == expected.outcomes
    assert actual.status_counts[503] > 1
    assert not actual.status_counts.keys() & {400, 401, 403, 429}
    [outcome] = actual.outcomes
    assert outcome["scores"] == [(0, 1), (0, 1), (0, 1), (1, 1)]
    assert outcome["open_rounds"] == [(1,)]
    assert outcome["timed_out_names"] == ["latecomer", "spoiler"]
    assert outcome["alert_phrases"] == ["accidentally reported", "first hundred"]


async def test_starting_in_1000_guilds_paces_the_requests_of_those_that_need_any(sandbox):
    discord = sandbox.discord
    discord.latency = (0, 0.01)
    sandbox_guilds = [sandbox.add_sandbox_guild() for _ in range(1000)]
    # Catching up takes two requests for each channel, which together exceed the global limit.
    active_guilds = sandbox_guilds[:10]
    for sandbox_guild in active_guilds:
        channels = [discord.add_channel(sandbox_guild.guild) for _ in range(GLOBAL_LIMIT.request_count // 10)]
        await sandbox_guild.opt_in(*channels)
        for channel in channels:
            discord.send_message(channel, sandbox_guild.members[0], "hello")
    bot = await sandbox.start_bot()
    for sandbox_guild in active_guilds:
        await wait_until(lambda query=sandbox_guild.query: query("SELECT count(*) FROM messages") == [(5,)])
    await bot.wait_for_output("in 1000 servers")
    await bot.stop()
    assert not discord.rate_limited_requests
    idle_ids = {id_ for sandbox_guild in sandbox_guilds[10:] for id_ in (sandbox_guild.id, sandbox_guild.channel["id"])}
    assert not [request for request in discord.requests if idle_ids & set(request.path.split("/"))]


async def test_a_moderator_of_a_channel_hidden_from_the_bot_can_handle_its_report(sandbox):
    discord, sandbox_guild = sandbox.discord, sandbox.add_sandbox_guild()
    reporter, author, *_ = sandbox_guild.members
    alerts, hidden = sandbox_guild.channel, discord.add_channel(sandbox_guild.guild, "hidden")
    discord.set_overwrite(hidden, discord.get_bot_member(hidden), view_channel=False)
    bot = await sandbox.start_bot()
    await sandbox_guild.invoke_admin_command("whosaid-admin settings", alert_channel=alerts).wait_for_reply()
    message = discord.send_message(hidden, author, "cheap followers for sale")
    await discord.invoke_message_command(message, reporter, "Report to moderators").wait_for_reply()
    alert = discord.messages[str((await wait_until(lambda: discord.history[alerts["id"]]))[0])]
    assert "followers" not in str(alert)

    await discord.click_button(alert, reporter, "Not spam").wait_for_reply()
    assert sandbox_guild.query("SELECT status FROM incidents") == [("open",)]
    await discord.click_button(alert, sandbox_guild.admin, "Not spam").wait_for_reply()
    assert sandbox_guild.query("SELECT status FROM incidents") == [("dismissed",)]
    await bot.stop()
