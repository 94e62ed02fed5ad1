"""File locks that stop two `whosaid run` processes from serving one guild from one data directory.

The operating system releases them if their holder dies.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import gcd
from pathlib import Path

from filelock import FileLock, Timeout

from whosaid_bot.errors import WhosaidError
from whosaid_bot.settings import Settings
from whosaid_bot.storage.cipher import translate_storage_errors

_LOCK_NAME = re.compile(r"shard-(\d+)-of-(\d+)\.lock")


@contextmanager
def hold_shard_locks(settings: Settings) -> Iterator[None]:
    """Lock this process's shards, or raise `WhosaidError` if a running process shares a guild with one of them."""
    data_dir = settings.data_dir
    # A process that runs every shard covers the same guilds as an unsharded one.
    shard_ids, shard_count = (settings.shard_ids, settings.shard_count or 1) if settings.shard_ids else ((0,), 1)
    with ExitStack() as exit_stack:
        with translate_storage_errors(data_dir):
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(data_dir / "shards.lock"):
                for path, other_id, other_count in _list_lock_files(data_dir):
                    # By the Chinese remainder theorem, some guild is then in both shards.
                    if any((shard_id - other_id) % gcd(shard_count, other_count) == 0 for shard_id in shard_ids):
                        _require_unlocked(path, other_id, other_count)
                for shard_id in shard_ids:
                    exit_stack.enter_context(FileLock(data_dir / f"shard-{shard_id}-of-{shard_count}.lock"))
        yield


def _list_lock_files(data_dir: Path) -> list[tuple[Path, int, int]]:
    """Return `(path, shard id, shard count)` for each shard lock file in `data_dir`, locked or not."""
    matches = ((path, _LOCK_NAME.fullmatch(path.name)) for path in data_dir.iterdir())
    return [(path, int(match[1]), int(match[2])) for path, match in matches if match]


def _require_unlocked(path: Path, shard_id: int, shard_count: int) -> None:
    try:
        with FileLock(path, blocking=False):
            pass
    except Timeout:
        shards = f"shard {shard_id} of {shard_count}" if shard_count > 1 else "all servers"
        raise WhosaidError(
            f"Another `whosaid run` is already serving {shards} from {path.parent}, so every alert would come twice. "
            "Stop it first, or give each process its own WHOSAID_SHARD_IDS."
        ) from None
