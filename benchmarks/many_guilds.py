"""One `whosaid run` in 1,000 small guilds, with latency, rate limits and 1,024 open files. Not for Windows.

python -m benchmarks.many_guilds

Every guild starts with messages to catch up on. Unless `--start-only` is given, each then chats and asks for a guess.
"""

import argparse
import asyncio
import resource
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.support.loopback import LoopbackServer, wait_until
from tests.support.sandbox import SandboxGuild, open_sandbox

OPEN_FILE_LIMIT = 1024
MISSED_MESSAGE_COUNT = 5
MESSAGES_PER_GUILD = 50
MAX_CONCURRENCY = 5


async def record_peak_usage(process: psutil.Process, peaks: Counter[str]) -> None:
    while True:
        peaks |= Counter(rss=process.memory_info().rss, threads=process.num_threads(), files=process.num_fds())
        await asyncio.sleep(0.05)


async def chat_and_guess(sandbox_guild: SandboxGuild, seed: int, semaphore: asyncio.Semaphore) -> bool:
    async with semaphore:
        sandbox_guild.send_chat(MESSAGES_PER_GUILD, seed)
        await asyncio.sleep(0.5)
        await wait_until(sandbox_guild.is_learned)
        return await sandbox_guild.request_guess() in {member["user"]["username"] for member in sandbox_guild.members}


def print_phase(name: str, started_at: float, discord: LoopbackServer, peaks: Counter[str]) -> None:
    requests = [request for request in discord.requests if request.received_at >= started_at]
    print(
        f"{name} in {time.monotonic() - started_at:.0f} s: {len(requests):,} requests, "
        f"{sum(request.status == 429 for request in requests)} answered with 429. "
        f"Peaks so far: {peaks['rss'] / 1e6:.0f} MB resident, {peaks['threads']} threads, {peaks['files']} open files",
        flush=True,
    )


async def run_benchmark(root: Path, guilds: int, *, start_only: bool) -> None:
    async with open_sandbox(root) as sandbox:
        sandbox_guilds = [sandbox.add_sandbox_guild() for _ in range(guilds)]
        for seed, sandbox_guild in enumerate(sandbox_guilds):
            await sandbox_guild.opt_in()
            sandbox_guild.send_chat(MISSED_MESSAGE_COUNT, -seed - 1)
        started_at = time.monotonic()
        bot, peaks, semaphore = await sandbox.start_bot(), Counter[str](), asyncio.Semaphore(MAX_CONCURRENCY)
        monitor_task = asyncio.create_task(record_peak_usage(psutil.Process(bot.process.pid), peaks))
        for sandbox_guild in sandbox_guilds:
            await wait_until(sandbox_guild.is_learned, 600)
        print_phase(f"{guilds:,} guilds caught up", started_at, sandbox.discord, peaks)
        if not start_only:
            started_at = time.monotonic()
            guess_results = await asyncio.gather(
                *(chat_and_guess(sandbox_guild, seed, semaphore) for seed, sandbox_guild in enumerate(sandbox_guilds))
            )
            name = f"{guilds * MESSAGES_PER_GUILD:,} messages learned and {sum(guess_results):,} guesses made"
            print_phase(name, started_at, sandbox.discord, peaks)
        monitor_task.cancel()
        print(await bot.stop())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--guilds", type=int, default=1000)
    parser.add_argument("--start-only", action="store_true")
    # The bot's process inherits the limit.
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILE_LIMIT, OPEN_FILE_LIMIT))
    with TemporaryDirectory() as root:
        asyncio.run(run_benchmark(Path(root), **vars(parser.parse_args())))
