"""Kills a process at a crash point, recovers, and compares the final state with that of an uninterrupted run."""

import shutil
import signal
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import crash_points
from tests.support.sandbox import open_sandbox


async def find_mismatches(scenario_class, size, crash_point_names):
    """Return the keys of the captured state that differ from an uninterrupted run's, for each crash point."""
    mismatches = {}
    with TemporaryDirectory() as seed_root:
        async with _open_scenario(scenario_class, size, Path(seed_root)) as seed:
            await seed.seed()
        async with _open_trial(seed) as scenario:
            await scenario.run_uninterrupted()
            expected_state = await scenario.capture_state()
        for crash_point in crash_point_names:
            async with _open_trial(seed) as scenario:
                child = await scenario.start(main=crash_points.__name__, CRASH_POINT=crash_point)
                await child.wait_for_exit(-signal.SIGKILL)
                await scenario.recover()
                state = await scenario.capture_state()
            mismatches[crash_point] = [key for key in state if state[key] != expected_state[key]]
    return mismatches


@asynccontextmanager
async def _open_trial(seed):
    with TemporaryDirectory() as root:
        async with _open_scenario(type(seed), seed.size, Path(root)) as scenario:
            shutil.copytree(seed.sandbox.data_directory.path, scenario.sandbox.data_directory.path, dirs_exist_ok=True)
            yield scenario


@asynccontextmanager
async def _open_scenario(scenario_class, size, root):
    async with open_sandbox(root, latency=(0, 0)) as sandbox:
        yield scenario_class(sandbox, size)
