"""The read-write lock that gives a restore or rekey exclusive access to the data directory.

The operating system releases it if its holder dies.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock, ReadWriteLock, Timeout

from whosaid_bot.errors import WhosaidError
from whosaid_bot.storage import atomic_replace
from whosaid_bot.storage.cipher import build_storage_error, translate_storage_errors

# Long enough to wait for another process that is only verifying the key.
_LOCK_TIMEOUT_SECONDS = 0.3


@contextmanager
def hold_directory_lock(data_dir: Path, *, exclusive: bool) -> Iterator[None]:
    """Hold a shared or `exclusive` lock on `data_dir`, and first recover any interrupted file replacement."""
    with ExitStack() as exit_stack:
        with translate_storage_errors(data_dir):
            try:
                lock = exit_stack.enter_context(closing(ReadWriteLock(data_dir / "use.lock", is_singleton=False)))
                acquire = lock.acquire_write if exclusive else lock.acquire_read
                acquire(timeout=_LOCK_TIMEOUT_SECONDS)
            except Timeout:
                raise _build_in_use_error(data_dir, exclusive=exclusive) from None
            except sqlite3.Error as error:
                raise build_storage_error("unwritable", data_dir, error) from error
        with hold_recovery_lock(data_dir):
            atomic_replace.recover_replacement(data_dir)
        yield


@contextmanager
def hold_recovery_lock(data_dir: Path) -> Iterator[None]:
    """Serialize recovery of `data_dir` between processes, such as shards that start concurrently."""
    with translate_storage_errors(data_dir), FileLock(data_dir / "recovery.lock"):
        yield


def _build_in_use_error(data_dir: Path, *, exclusive: bool) -> WhosaidError:
    if exclusive:
        return WhosaidError(
            f"The bot is running on {data_dir}, or another whosaid command is using it. Stop it first. "
            "Nothing was changed."
        )
    return WhosaidError(f"A restore or a rekey is under way in {data_dir}. Try again when it has finished.")
