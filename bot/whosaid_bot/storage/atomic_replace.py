"""Atomically replaces several files in the data directory, for a restore or a rekey.

The new files are written to a staging directory, and renaming that directory is the commit point. They are then moved
into the data directory. If this process is killed, the next one to open it moves them (roll-forward recovery).
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from whosaid_bot.storage.cipher import translate_storage_errors

_STAGING_DIRECTORY_NAME = "whosaid-staging"
_COMMITTED_DIRECTORY_NAME = "whosaid-committed"
_SIDECAR_SUFFIXES = ("db-wal", "db-shm", "db-journal", "*.index")


@contextmanager
def create_staging_directory(data_dir: Path) -> Iterator[Path]:
    """Yield an empty staging directory in `data_dir`. Its files are deleted unless `commit_staged_files` is called."""
    staging_directory = data_dir / _STAGING_DIRECTORY_NAME
    with translate_storage_errors(staging_directory):
        staging_directory.mkdir(mode=0o700)
    try:
        yield staging_directory
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def commit_staged_files(data_dir: Path) -> None:
    """Replace files in `data_dir` with the staged files of the same names. The caller must hold the exclusive lock."""
    with translate_storage_errors(data_dir):
        for file in (data_dir / _STAGING_DIRECTORY_NAME).iterdir():
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
        fsync_directory(data_dir / _STAGING_DIRECTORY_NAME)
        (data_dir / _STAGING_DIRECTORY_NAME).rename(data_dir / _COMMITTED_DIRECTORY_NAME)
        fsync_directory(data_dir)
        _move_committed_files(data_dir)


def recover_replacement(data_dir: Path) -> None:
    """Roll an interrupted replacement forward if it was committed, and discard it otherwise."""
    shutil.rmtree(data_dir / _STAGING_DIRECTORY_NAME, ignore_errors=True)
    if (data_dir / _COMMITTED_DIRECTORY_NAME).exists():
        with translate_storage_errors(data_dir):
            _move_committed_files(data_dir)


def fsync_directory(directory: Path) -> None:
    """Make the renames and deletions in `directory` durable. Does nothing on Windows, which has no such call."""
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _move_committed_files(data_dir: Path) -> None:
    """Move the committed files into `data_dir`. Every step is idempotent."""
    committed_directory = data_dir / _COMMITTED_DIRECTORY_NAME
    database_paths = sorted(committed_directory.glob("*.db"))
    # A stale write-ahead log would corrupt the new database, and a stale index would retain erased data.
    for database_path, suffix in product(database_paths, _SIDECAR_SUFFIXES):
        for file in list(data_dir.glob(f"{database_path.stem}.{suffix}")):
            file.unlink()
    fsync_directory(data_dir)
    for database_path in database_paths:
        database_path.replace(data_dir / database_path.name)
    # Move these after the databases, so that a retry never deletes a new index as stale.
    for file in list(committed_directory.iterdir()):
        file.replace(data_dir / file.name)
    fsync_directory(data_dir)
    committed_directory.rmdir()
