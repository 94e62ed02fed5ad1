"""Runs `whosaid` on the loopback server, and writes one line of timestamp and event loop lag per sample to LAG_FILE."""

import asyncio
import os
import runpy
import time
from pathlib import Path
from typing import TextIO

from whosaid_bot.cli.run import Bot

SAMPLE_INTERVAL_SECONDS = 0.01


async def record_loop_lag(output: TextIO) -> None:
    while True:
        started_at = time.perf_counter()
        await asyncio.sleep(SAMPLE_INTERVAL_SECONDS)
        print(time.time(), time.perf_counter() - started_at - SAMPLE_INTERVAL_SECONDS, file=output)


if __name__ == "__main__":
    with Path(os.environ["LAG_FILE"]).open("w", buffering=1) as lags:
        set_up = Bot.setup_hook

        async def set_up_and_watch(bot: Bot) -> None:
            await set_up(bot)
            bot.watcher = asyncio.create_task(record_loop_lag(lags))

        Bot.setup_hook = set_up_and_watch
        runpy.run_module("tests.support.loopback_main", run_name="__main__")
