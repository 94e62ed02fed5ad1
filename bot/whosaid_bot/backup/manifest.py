"""The list of databases that a backup must contain. It is written first, so that a restore detects a missing one."""

import os
from pathlib import Path

from whosaid_bot.storage.cipher import translate_storage_errors
from whosaid_bot.storage.data_directory import UNFINISHED_SUFFIX, find_database_names

_FILENAME = "manifest.txt"


def write_manifest(backup_directory: Path, names: list[str]) -> None:
    """Record that `backup_directory` is complete once it contains the databases `names`."""
    path = backup_directory / _FILENAME
    with translate_storage_errors(path), path.open("w", encoding="ascii") as file:
        file.writelines(f"{name}\n" for name in names)
        file.flush()
        os.fsync(file.fileno())


def find_missing_names(backup_directory: Path) -> list[str]:
    """Return the names of the databases that `backup_directory` should contain and does not.

    Backups by earlier releases have no manifest, so only the database that was being copied is known to be missing.
    """
    with translate_storage_errors(backup_directory):
        expected_names = {file.stem for file in backup_directory.glob(f"*{UNFINISHED_SUFFIX}")}
        for path in backup_directory.glob(_FILENAME):
            expected_names.update(path.read_text(encoding="utf-8-sig", errors="replace").split())
        return sorted(expected_names.difference(find_database_names(backup_directory)))
