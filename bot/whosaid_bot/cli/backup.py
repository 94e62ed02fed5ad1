"""`whosaid backup`."""

import asyncio
from contextlib import suppress
from pathlib import Path

import click

from whosaid_bot.backup.manifest import write_manifest
from whosaid_bot.cli.support.databases import finish_interrupted_erasures
from whosaid_bot.cli.support.environment import load_settings
from whosaid_bot.cli.support.options import guild_option
from whosaid_bot.cli.support.terminal import print_diagnostic, print_lines
from whosaid_bot.errors import StorageError, WhosaidError
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.storage import database_files
from whosaid_bot.storage.cipher import translate_storage_errors
from whosaid_bot.storage.data_directory import DataDirectory


@click.command()
@click.argument("destination", metavar="DEST", type=click.Path(file_okay=False, path_type=Path))
@guild_option
def command(destination: Path, guild: str | None) -> None:
    """Copy the stores to a new folder, even while the bot runs."""
    data_directory = DataDirectory.from_settings(load_settings())
    with data_directory.hold_lock():
        names = [name for name in data_directory.list_database_names() if guild in (None, name)]
        if not names:
            description = f"store {guild}" if guild else "store"
            raise WhosaidError(f"There is no {description} in {data_directory.path} to back up.")
        _create_empty_directory(destination)
        write_manifest(destination, names)
        copied_names = [name for name in names if _try_back_up(data_directory, name, destination)]
    print_lines(f"Copied {len(copied_names)} of {len(names)} stores to {destination}.")
    print_diagnostic("The copies need the same key, which is not among them. Keep it somewhere else.")
    if copied_names != names:
        raise WhosaidError("The backup is incomplete. Restoring it will need --partial or --guild.")


def _create_empty_directory(destination: Path) -> None:
    with translate_storage_errors(destination):
        destination.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(destination.iterdir()):
            raise WhosaidError(f"{destination} is not empty. Name a new folder, so that no backup is overwritten.")


def _try_back_up(data_directory: DataDirectory, name: str, destination: Path) -> bool:
    """Back up database `name`, and return whether it succeeded. One failure must not abort the other databases."""
    print_diagnostic(f"Store: {data_directory.get_database_path(name)}")
    # A backup is most needed when the data directory can't be written. It then carries the erasure request along.
    with suppress(StorageError):
        if database_files.has_unfinished_erasure(data_directory, name):
            asyncio.run(_finish_erasures(data_directory, name))
    try:
        data_directory.back_up_database(name, destination)
    except StorageError as error:
        print_diagnostic(f"Not copied: {error}")
        return False
    return True


async def _finish_erasures(data_directory: DataDirectory, name: str) -> None:
    async with GuildRegistry(data_directory) as guild_registry:
        await finish_interrupted_erasures(await guild_registry.open(name))
