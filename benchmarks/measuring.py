"""Timing whole commands, with the memory of every process that they start."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

KEY = "test key"


class Measurement(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the resident memory, summed over the process and its children, sampled every 20 ms."""
    output: str


def get_resident_megabytes(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]) / 1e6
    return 0


def measure_command(*command: object, data: Path | None = None) -> Measurement:
    environment = os.environ | ({"WHOSAID_DATA_DIR": str(data), "WHOSAID_KEY": KEY} if data else {})
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        start, peak_megabytes = time.perf_counter(), 0.0
        child = psutil.Popen(list(map(str, command)), env=environment, stdout=output, stderr=subprocess.STDOUT)
        while child.poll() is None:
            peak_megabytes = max(peak_megabytes, get_resident_megabytes(child))
            time.sleep(0.02 if time.perf_counter() - start > 1 else 0.005)
        seconds = time.perf_counter() - start
        output.seek(0)
        if child.returncode:
            raise SystemExit(output.read())
        return Measurement(seconds, peak_megabytes, output.read())


def run_whosaid(*arguments: object, data: Path) -> Measurement:
    return measure_command(sys.executable, "-m", "whosaid_bot.cli", *arguments, data=data)


def get_disk_megabytes(data_directory: Path) -> float:
    return sum(file.stat().st_size for file in data_directory.iterdir()) / 1e6
