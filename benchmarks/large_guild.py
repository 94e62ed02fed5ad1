"""A loopback guild of any size, filled with generated chat and served by a real `whosaid run` process."""

import json
import time
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

import psutil

from benchmarks.generated_chat import generate_chat
from tests.support.loopback import wait_until
from tests.support.sandbox import Sandbox, open_sandbox
from whosaid_bot.cli.demo import load_demo_data


def open_benchmark_sandbox(root: Path):
    """Open a sandbox with no latency or rate limits, so that the measured times are the bot's own."""
    return open_sandbox(root, latency=(0, 0), rate_limits=False)


class BenchmarkGuild:
    def __init__(self, sandbox: Sandbox, member_count: int, channel_count: int) -> None:
        self.sandbox, self.discord = sandbox, sandbox.discord
        self.sandbox_guild = sandbox_guild = sandbox.add_sandbox_guild()
        self.members = [self.discord.add_member(sandbox_guild.guild, f"member{index}") for index in range(member_count)]
        self.channels = [
            self.discord.add_channel(sandbox_guild.guild, f"room{index}") for index in range(channel_count)
        ]
        self.alert_channel = self.discord.add_channel(sandbox_guild.guild, "alerts")
        self._requesters = cycle(self.members)
        self.live_chat = self.iter_chat(10**9)

    def iter_chat(self, count: int):
        for message in generate_chat(count, len(self.members), len(self.channels)):
            yield self.channels[int(message.channel) - 1], self.members[int(message.author) - 1], message.text

    def write_history(self, path: Path, count: int) -> None:
        """Write `count` messages to `path` as JSON Lines, ten seconds apart and ending two days ago."""
        start = datetime.now(UTC) - timedelta(days=2, seconds=10 * count)
        with path.open("w") as file:
            for index, (channel, member, text) in enumerate(self.iter_chat(count)):
                timestamp = start + timedelta(seconds=10 * index)
                row = {"id": str(10**18 + index), "author": member["user"]["id"], "channel": channel["id"]}
                print(json.dumps(row | {"timestamp": timestamp.isoformat(), "text": text}), file=file)

    def write_spam_labels(self, path: Path) -> None:
        path.write_text(
            "".join(json.dumps({"label": "spam", "text": text}) + "\n" for text in load_demo_data()["flagged"])
        )

    async def start_bot(self) -> None:
        await self.sandbox_guild.opt_in(*self.channels)
        self.lag_file = self.sandbox.root / "lags"
        self.bot = await self.sandbox.start_bot(main="benchmarks.lagging_main", LAG_FILE=str(self.lag_file))
        await self.bot.wait_for_output("Ready as")
        await self.invoke_as_admin("settings", alert_channel=self.alert_channel)

    def send_next_message(self):
        return self.discord.send_message(*next(self.live_chat))

    def generate_text(self) -> str:
        return next(self.live_chat)[2]

    def invoke_as_member(self, command: str, **options):
        """Invoke `command` as the next member in round-robin order, to stay within the cooldowns."""
        return self.discord.invoke_command(self.channels[0], next(self._requesters), command, **options)

    async def invoke_as_admin(self, command: str, **options):
        return await wait_for_replies(
            self.discord.invoke_command(
                self.alert_channel, self.sandbox_guild.admin, f"whosaid-admin {command}", **options
            )
        )

    def read_lags_since(self, started_at: float) -> list[float]:
        lines = [line.split() for line in self.lag_file.read_text().splitlines()[:-1]]
        return [float(lag) for timestamp, lag in lines if float(timestamp) >= started_at]

    def get_peak_megabytes(self) -> float:
        """Return the bot's peak resident memory in MB on Linux, or its current resident memory elsewhere."""
        status = Path(f"/proc/{self.bot.process.pid}/status")
        if not status.exists():
            return psutil.Process(self.bot.process.pid).memory_info().rss / 1e6
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    async def time_until_row(self, sql: str, *parameters: object) -> float:
        """Return the seconds until `sql` returns a row. Each poll opens the database, which adds a few milliseconds."""
        started_at = time.perf_counter()
        await wait_until(lambda: self.sandbox_guild.query(sql, *parameters), 600)
        return time.perf_counter() - started_at


async def wait_for_replies(interaction, message_count: int = 1):
    await wait_until(lambda: sum(reply.message is not None for reply in interaction.replies) >= message_count, 900)
    reply_text = interaction.replies[-1].message.get("content") or ""
    if any(error_text in reply_text for error_text in ("Try again", "went wrong", "try again")):
        raise SystemExit(f"The bot replied with an error: {reply_text}")
    return interaction
