"""Measures elapsed time without the time spent waiting for a CPU, so that a busy machine can't fail a deadline."""

import time
from contextlib import suppress
from pathlib import Path


class Stopwatch:
    def __init__(self, process_ids):
        """Start measuring. The run queue delay of every thread of `process_ids` is excluded."""
        self._process_ids = process_ids
        self._initial_delays = _read_run_queue_delays(process_ids)
        self._started_at = time.monotonic()

    def get_elapsed_seconds(self):
        delays = _read_run_queue_delays(self._process_ids)
        delay_seconds = sum(delay - self._initial_delays.get(path, 0) for path, delay in delays.items())
        return time.monotonic() - self._started_at - delay_seconds


def _read_run_queue_delays(process_ids):
    """Return the seconds that each thread has been runnable but not running. Only Linux reports them."""
    delays = {}
    for process_id in process_ids:
        for path in Path(f"/proc/{process_id}/task").glob("*/schedstat"):
            with suppress(OSError):  # The thread has exited.
                delays[path] = int(path.read_text().split()[1]) / 1e9
    return delays
