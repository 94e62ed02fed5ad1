"""How long a stolen account's scam stays up, with `auto_delete` and `auto_timeout` on.

python -m benchmarks.containment

A regular posts one scam in five channels of the loopback Discord, and stops if timed out. The account is contained when
the server has timed it out and has no copy left. Each trial uses a new account and a new scam site.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.support.loopback import LoopbackServer
from tests.support.sandbox import open_sandbox
from whosaid_bot.runtime.guilds import GuildRegistry

CHANNEL_COUNT = 5
LATENCY_SECONDS = 0.1
POLL_INTERVAL_SECONDS = 0.005
PAUSE_SECONDS = 5
"""Between trials, so that Discord's per-route rate limits have reset."""
INTERVALS_SECONDS = (0.1, 1, 3)


class Trial(NamedTuple):
    seconds_from_first: float
    seconds_from_third: float
    sent_count: int


async def run_trial(discord: LoopbackServer, channels: list[dict], member: dict, interval_seconds: float) -> Trial:
    text = f"@everyone steam gift 50$ - https://steamcommunlty.gift-{member['user']['id']}.example/pay"
    message_ids, send_times = [], []

    async def send_copies() -> None:
        for channel in channels:
            if member.get("communication_disabled_until"):
                return
            send_times.append(time.perf_counter())
            message_ids.append(discord.send_message(channel, member, text, mention_everyone=True)["id"])
            await asyncio.sleep(interval_seconds)

    sender = asyncio.create_task(send_copies())
    async with asyncio.timeout(60):
        while not member.get("communication_disabled_until") or any(id_ in discord.messages for id_ in message_ids):  # noqa: ASYNC110
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
    contained_at = time.perf_counter()
    await sender
    return Trial(contained_at - send_times[0], contained_at - send_times[2], len(message_ids))


async def run_benchmark(root: Path, trial_count: int) -> None:
    async with open_sandbox(root, latency=(LATENCY_SECONDS, LATENCY_SECONDS)) as sandbox:
        discord, sandbox_guild = sandbox.discord, sandbox.add_sandbox_guild()
        discord.grant_bot_permissions(sandbox_guild.guild, manage_messages=True, moderate_members=True)
        channels = [discord.add_channel(sandbox_guild.guild, f"room{index}") for index in range(CHANNEL_COUNT)]
        alert_channel = discord.add_channel(sandbox_guild.guild, "alerts")
        await sandbox_guild.opt_in(*channels)
        async with GuildRegistry(sandbox.data_directory) as guild_registry:
            guild_context = await guild_registry.open(sandbox_guild.id)
            await guild_context.update_config(alert_channel=int(alert_channel["id"]), auto_delete=True, auto_timeout=60)
        await (await sandbox.start_bot()).wait_for_output("Ready as")

        async def run_new_trial(interval_seconds: float) -> Trial:
            await asyncio.sleep(PAUSE_SECONDS)
            return await run_trial(
                discord, channels, discord.add_member(sandbox_guild.guild, "victim"), interval_seconds
            )

        print("| Seconds between messages | From the third: median | Worst | From the first: median | Messages sent |")
        print("|---|---|---|---|---|")
        _print_row("1, the first check after a start", [await run_new_trial(1)])
        for interval_seconds in INTERVALS_SECONDS:
            _print_row(str(interval_seconds), [await run_new_trial(interval_seconds) for _ in range(trial_count)])
        print(
            f"Rejected requests: {len(discord.refused_requests)}. Rate-limited: {len(discord.rate_limited_requests)}."
        )


def _print_row(name: str, trials: list[Trial]) -> None:
    from_first, from_third, sent_counts = zip(*trials, strict=True)
    print(
        f"| {name} | {median(from_third):.2f} s | {max(from_third):.2f} s | {median(from_first):.2f} s "
        f"| {max(sent_counts)} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5)
    with tempfile.TemporaryDirectory() as directory:
        asyncio.run(run_benchmark(Path(directory), parser.parse_args().trials))


if __name__ == "__main__":
    main()
