"""Kills a process at each crash point, and compares the recovered state with that of an uninterrupted run.

From the checkout: python -m benchmarks.kill_recovery [SCENARIO_CLASS…]
"""

import asyncio
import sys

from tests.support import killed_work, kills

MESSAGE_COUNT = 3000
SCENARIO_CLASSES = (
    killed_work.LearningScenario,
    killed_work.OptOutScenario,
    killed_work.ChannelRemovalScenario,
    killed_work.ImportScenario,
    killed_work.ForgetScenario,
    killed_work.MigrationScenario,
    killed_work.RestoreScenario,
    killed_work.RekeyScenario,
)


async def main() -> bool:
    all_equal = True
    for scenario_class in [getattr(killed_work, name) for name in sys.argv[1:]] or SCENARIO_CLASSES:
        mismatches = await kills.find_mismatches(scenario_class, MESSAGE_COUNT, scenario_class.CRASH_POINTS)
        for crash_point, keys in mismatches.items():
            verdict = f"DIFFERENT in {keys}" if keys else "equal to the uninterrupted run"
            print(f"{scenario_class.__name__}, {crash_point}: {verdict}", flush=True)
            all_equal &= not keys
    return all_equal


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
