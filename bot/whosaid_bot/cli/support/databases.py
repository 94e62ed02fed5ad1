"""Selects and opens the database that a subcommand uses."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from whosaid_bot.cli.support.environment import load_settings
from whosaid_bot.cli.support.terminal import print_diagnostic
from whosaid_bot.core import erasure
from whosaid_bot.errors import WhosaidError
from whosaid_bot.runtime.guilds import GuildContext, GuildRegistry
from whosaid_bot.storage import erasure_requests
from whosaid_bot.storage.data_directory import LOCAL_DATABASE_NAME, DataDirectory


def unlock_data_directory() -> DataDirectory:
    """Return the data directory that the settings name, with its key."""
    return DataDirectory.from_settings(load_settings())


@asynccontextmanager
async def open_or_create_guild(data_directory: DataDirectory, name: str) -> AsyncIterator[GuildContext]:
    """Yield the `GuildContext` of the database `name`, creating the database if it does not exist."""
    async with _open_guild_registry(data_directory) as guild_registry:
        print_diagnostic(f"Store: {data_directory.get_database_path(name)}")
        guild_context = await guild_registry.open(name)
        await finish_interrupted_erasures(guild_context)
        yield guild_context


@asynccontextmanager
async def open_existing_guild(guild: str | None, *, should_print_path: bool = True) -> AsyncIterator[GuildContext]:
    """Yield the `GuildContext` of `guild`, or of the only database if `guild` is None.

    If the database does not exist, yield an empty context and create no file.
    """
    data_directory = unlock_data_directory()
    names = data_directory.list_database_names()
    if guild is None and len(names) > 1:
        listed_names = ", ".join(names[:10]) + (", …" if len(names) > 10 else "")
        raise WhosaidError(f"{data_directory.path} holds several stores. Choose one with --guild: {listed_names}")
    name = guild or next(iter(names), LOCAL_DATABASE_NAME)
    async with _open_guild_registry(data_directory) as guild_registry:
        guild_context = await guild_registry.find(name)
        if should_print_path:
            print_diagnostic(
                f"Store: {data_directory.get_database_path(name)}"
                + ("" if guild_context else " (nothing has been learned into it yet)")
            )
        if guild_context:
            await finish_interrupted_erasures(guild_context)
        yield guild_context or guild_registry.create_placeholder(name)


async def finish_interrupted_erasures(guild_context: GuildContext) -> None:
    """Finish any erasure that a crash or a disk error interrupted, so that no command uses the erased data."""
    async with guild_context.database.begin_read() as tx:
        is_unfinished = await erasure_requests.has_unfinished_erasure(tx)
    if is_unfinished:
        print_diagnostic("Finishing an earlier erasure.")
        await erasure.execute_pending_erasures(guild_context)
        await guild_context.author_sync.flush(refit=True)


@asynccontextmanager
async def _open_guild_registry(data_directory: DataDirectory) -> AsyncIterator[GuildRegistry]:
    """Yield a `GuildRegistry` for `data_directory`, holding the lock that blocks restore and rekey."""
    with data_directory.hold_lock():
        async with GuildRegistry(data_directory) as guild_registry:
            yield guild_registry
