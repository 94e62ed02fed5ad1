"""One crash point for each workload. benchmarks/kill_recovery.py runs them all, on larger databases."""

import sys

import pytest

from tests.support import kills
from tests.support.killed_work import (
    ForgetScenario,
    LearningScenario,
    MigrationScenario,
    OptOutScenario,
    RekeyScenario,
    RestoreScenario,
)


@pytest.mark.skipif(sys.platform == "win32", reason="stops the bot with POSIX signals")
@pytest.mark.parametrize(
    "scenario_class",
    [LearningScenario, OptOutScenario, ForgetScenario, MigrationScenario, RestoreScenario, RekeyScenario],
)
async def test_a_killed_process_recovers_to_the_state_of_an_uninterrupted_run(scenario_class):
    crash_point = scenario_class.CRASH_POINTS[0]
    assert await kills.find_mismatches(scenario_class, 600, [crash_point]) == {crash_point: []}
