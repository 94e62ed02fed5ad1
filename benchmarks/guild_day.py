"""A whole day in several guilds with latency, rate limits and 503s, compared with the same day without them.

python -m benchmarks.guild_day --guilds 5 --messages 1000 --raiders 20 --seeds 3

Exits with status 1 if an outcome differs.
"""

import argparse
import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.day_scenario import IDEAL_NETWORK, UNRELIABLE_NETWORK, DayPlan, run_day


async def compare_days(plan: DayPlan) -> bool:
    """Print how the two days of `plan` compare, and return whether their outcomes are equal."""
    started_at = time.perf_counter()
    with TemporaryDirectory() as root:
        expected = await run_day(Path(root, "ideal"), plan, IDEAL_NETWORK)
        actual = await run_day(Path(root, "unreliable"), plan, UNRELIABLE_NETWORK)
    differences = [
        f"Guild {index}, {key}: expected {expected_outcome[key]}, got {outcome[key]}"
        for index, (expected_outcome, outcome) in enumerate(zip(expected.outcomes, actual.outcomes, strict=True))
        for key in outcome
        if outcome[key] != expected_outcome[key]
    ]
    print(
        f"Seed {plan.seed}: {len(differences)} differences after {time.perf_counter() - started_at:.0f} s. "
        f"{actual.status_counts.total():,} requests, by status: {dict(sorted(actual.status_counts.items()))}",
        *differences,
        sep="\n",
        flush=True,
    )
    return not differences


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--guilds", type=int, default=5)
    parser.add_argument("--messages", type=int, default=1000, help="in each of a guild's four periods of chat")
    parser.add_argument("--raiders", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    plans = [DayPlan(seed, options.guilds, options.messages, options.raiders) for seed in range(options.seeds)]
    results = [asyncio.run(compare_days(plan)) for plan in plans]
    raise SystemExit(not all(results))
