"""Atomically changes the key of every database."""

from collections.abc import Callable

from whosaid_bot.storage import atomic_replace, database_files
from whosaid_bot.storage.data_directory import DataDirectory
from whosaid_bot.storage.keys import KeyFile, derive_key


def rekey_databases(
    data_directory: DataDirectory, new_secret: str, key_file: KeyFile | None, on_database: Callable[[str], None]
) -> KeyFile | None:
    """Re-encrypt the databases and their indexes under `new_secret`, and save it in `key_file` if one is given.

    `on_database` is called with each database's name. Returns the file that keeps the old secret for older backups, or
    None without a `key_file`.
    """
    with (
        data_directory.hold_lock(exclusive=True),
        atomic_replace.create_staging_directory(data_directory.path) as staging_path,
    ):
        staging_directory = DataDirectory(staging_path, derive_key(new_secret))
        for name in data_directory.list_database_names():
            on_database(name)
            _stage_database(data_directory, staging_directory, name)
        staging_directory.write_key_check()
        if key_file is None:
            atomic_replace.commit_staged_files(data_directory.path)
            return None
        key_file.write_next_secret(new_secret)
        retired_key_file = key_file.retire_secret()
        atomic_replace.commit_staged_files(data_directory.path)
        key_file.promote_next_secret()
        return retired_key_file


def _stage_database(data_directory: DataDirectory, staging_directory: DataDirectory, name: str) -> None:
    database_files.ensure_replaceable(data_directory, name)
    data_directory.back_up_database(name, staging_directory.path)
    database_files.change_key(DataDirectory(staging_directory.path, data_directory.key), name, staging_directory.key)
    database_files.copy_indexes(name, data_directory, staging_directory)
    staging_directory.verify_database(name)
