"""Like tests.support.loopback_main, but the process sends itself SIGKILL at the crash point in `CRASH_POINT`.

`CRASH_POINT=NAME` stops it at the first call of that point's function, and `NAME:N` at call number N.
"""

import os
import pkgutil
import runpy
import signal
from itertools import count

from whosaid_bot.storage import connections

FUNCTION_BY_CRASH_POINT = {
    "messages inserted": "members.upsert_members",
    "edit begun": "tombstones.record_edits",
    "deletion tombstoned": "erasure_rules.apply_erasure",
    "erasure batch": "erasure_requests.list_matching_messages",
    "removals journaled": "messages.delete_messages",
    "messages erased": "erasure_requests.delete_request",
    "index written": "journal.set_checkpoint",
    "checkpoint set": "index_file.IndexFiles.delete_all_except",
    "before vacuum": "database.Database.vacuum",
    "after vacuum": "vacuum_state.mark_vacuumed",
    "before schema": "connections.apply_migrations",
    "database created": "connections.fsync_directory",
    "merging authors": "migrations.format3.authors._apply_mapping_or_erasure",
    "staging": "data_directory.DataDirectory.verify_database",
    "files staged": "atomic_replace.commit_staged_files",
    "replacing files": "atomic_replace.fsync_directory",
    "files replaced": "keys.KeyFile.promote_next_secret",
}
"""The function in `whosaid_bot.storage` before whose call each crash point lies."""


def install_crash_point(crash_point):
    name, _, fatal_call = crash_point.partition(":")
    owner_name, _, attribute = FUNCTION_BY_CRASH_POINT[name].rpartition(".")
    owner = pkgutil.resolve_name(f"whosaid_bot.storage.{owner_name}")
    function, call_numbers = getattr(owner, attribute), count(1)

    def crash_or_call(*arguments, **options):
        if next(call_numbers) == int(fatal_call or 1):
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments, **options)

    setattr(owner, attribute, crash_or_call)


if __name__ == "__main__":
    # A small page cache makes uncommitted pages reach the disk, as they do in a large database.
    connections._PRAGMAS += ("cache_size = 10",)
    install_crash_point(os.environ["CRASH_POINT"])
    runpy.run_module("tests.support.loopback_main", run_name="__main__")
