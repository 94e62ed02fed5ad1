"""Process-wide settings. Only the CLI applies them, since the extension must not change a host bot's process."""

import ctypes
import io
import os
import platform
import signal
import sys

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

pending_stop_signals: list[int] = []
"""The stop signals that `whosaid run` received before its event loop installed its own handlers."""

_M_ARENA_MAX = -8


def configure_process(subcommand: str = "") -> None:
    """Configure signals, stream encoding, BLAS threads and malloc.

    Call it before the slow import of `subcommand`'s module.
    """
    if subcommand == "run":
        for signal_number in STOP_SIGNALS:
            signal.signal(signal_number, lambda received, _: pending_stop_signals.append(received))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Before numpy loads: its matrices here are too small to gain from threads, which cost time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # With one malloc arena per thread, an index built in one thread and merged in another uses twice the memory.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL("libc.so.6").mallopt(_M_ARENA_MAX, 1)
