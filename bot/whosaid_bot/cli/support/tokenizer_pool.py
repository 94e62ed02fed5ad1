"""A process pool for tokenizing Japanese. janome is pure Python, so the GIL would limit threads to one core."""

import gc
import multiprocessing
import os
import re
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from itertools import chain
from typing import Any

from whosaid_classifier.tokenizers import tokenizer_name

_JAPANESE_CHARACTER = re.compile("[ぁ-ヿ一-鿿]")
_MIN_CHARACTERS_FOR_PROCESSES = 40_000
"""The number of Japanese characters that janome tokenizes in about the time that it takes to start a process."""
_MAX_PROCESS_COUNT = 4
_CHUNK_SIZE = 100
_ALLOCATIONS_PER_COLLECTION = 100_000


def create_tokenizer_executor(sample: Sequence[str], count: int) -> Executor:
    """Return the faster executor, a process pool or one thread, for tokenizing `count` texts like those in `sample`."""
    estimated_character_count = (
        sum(len(_JAPANESE_CHARACTER.findall(text)) for text in sample) * count / max(len(sample), 1)
    )
    process_count = min(os.cpu_count() or 1, _MAX_PROCESS_COUNT)
    should_use_processes = (
        tokenizer_name() == "janome"
        and estimated_character_count >= _MIN_CHARACTERS_FOR_PROCESSES
        and process_count > 1
    )
    return TokenizerPool(process_count) if should_use_processes else ThreadPoolExecutor(1)


def raise_gc_threshold() -> None:
    """Run the cyclic garbage collector less often.

    Its passes over a growing heap take up to a third of the run time.
    """
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)


class TokenizerPool(Executor):
    """Runs a function from a list to a list of the same length, in chunks that are spread over processes."""

    def __init__(self, process_count: int) -> None:
        self._process_pool = ProcessPoolExecutor(
            process_count, multiprocessing.get_context("spawn"), _initialize_worker
        )
        self._collector = ThreadPoolExecutor(1)
        # The parent handles SIGINT. A child spawned while it is ignored inherits that, even during its imports.
        previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            for _ in range(process_count):
                self._process_pool.submit(int)
        finally:
            signal.signal(signal.SIGINT, previous_handler)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        [items] = arguments
        chunks = [items[start : start + _CHUNK_SIZE] for start in range(0, len(items), _CHUNK_SIZE)]
        return self._collector.submit(list, chain.from_iterable(self._process_pool.map(function, chunks)))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        # Futures that are still pending at shutdown belong to an interrupted import.
        self._process_pool.shutdown(wait, cancel_futures=True)
        self._collector.shutdown(wait)


def _initialize_worker() -> None:
    raise_gc_threshold()
    # If the parent is killed, nothing else would tell this process to stop.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
