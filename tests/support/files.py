"""Helpers that inspect or corrupt a data directory, and interrupt the commands that replace its files."""

import os
import shutil
from contextlib import ExitStack, contextmanager
from itertools import count
from unittest import mock

from tests.support.chat import QUERY_TEXTS
from tests.support.command import run_cli
from tests.support.databases import query_database

PAGE_SIZE = 4096


class SimulatedKillError(BaseException):
    """Simulates SIGKILL."""


def read_directory_files(data_directory):
    """Return the bytes of every file but the empty lock files, by name."""
    return {file.name: file.read_bytes() for file in data_directory.iterdir() if file.suffix != ".lock"}


def corrupt_file(path, offset):
    """Overwrite 64 bytes of `path` at `offset`."""
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\x55" * 64)


def corrupt_table(data_directory, name, table):
    """Corrupt the root page of `table` in the database `name`."""
    [(page,)] = query_database(
        name, "SELECT rootpage FROM sqlite_schema WHERE name = ?", table, data_directory=data_directory
    )
    corrupt_file(data_directory.get_database_path(name), (page - 1) * PAGE_SIZE + 100)


def run_guess(database_name="1", **options):
    """Run `whosaid guess` on a fixed text against `database_name`."""
    return run_cli("guess", QUERY_TEXTS[1], "--json", "--guild", database_name, **options)


@contextmanager
def kill_at_step(fatal_step):
    """Raise `SimulatedKillError` instead of rename or deletion number `fatal_step` and all later ones."""
    step_counter, is_killed = count(1), False

    def wrap_function(function):
        def wrapper(*arguments, **options):
            nonlocal is_killed
            is_lock = ".lock" in str(arguments[0]) or "filelock" in str(arguments[0])
            if not is_lock and (is_killed := is_killed or next(step_counter) == fatal_step):
                raise SimulatedKillError
            return function(*arguments, **options)

        return wrapper

    with ExitStack() as patches:
        for module, name in ((os, "rename"), (os, "replace"), (os, "unlink"), (os, "rmdir"), (shutil, "rmtree")):
            patches.enter_context(mock.patch.object(module, name, wrap_function(getattr(module, name))))
        yield
