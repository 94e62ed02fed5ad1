"""`whosaid restore` restores the backup without any data that was erased after it was made."""

import asyncio
import os
import shutil
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from tests.storage.formats import make
from tests.support.chat import write_chat
from tests.support.command import run_cli
from tests.support.databases import find_tables_containing, query_database
from tests.support.files import SimulatedKillError, corrupt_table, kill_at_step, read_directory_files, run_guess
from tests.support.messages import ANN, BEN, CHANNEL, make_message
from tests.support.sandbox import KEY
from whosaid_bot.clock import DAY, get_system_time
from whosaid_bot.core import consent, erasure, messages
from whosaid_bot.features.admin.rules import overview
from whosaid_bot.features.privacy.rules import departures
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.settings import Settings
from whosaid_bot.storage.data_directory import DataDirectory

AUTHORS_QUERY = "SELECT DISTINCT author FROM messages ORDER BY 1"
OTHER_CHANNEL = "4" * 18


@pytest.fixture
def backup_directory(populated_data_directory):
    run_cli("backup", "backup")
    return Path("backup").resolve()


def run_in_guild(data_directory, name, action, clock=get_system_time):
    async def run_action():
        async with GuildRegistry(data_directory, clock) as guild_registry:
            await action(await guild_registry.open(name))

    asyncio.run(run_action())


def count_messages(name):
    return query_database(name, "SELECT count(*) FROM messages")[0][0]


def import_extra_messages(name):
    run_cli("import", write_chat(Path("more.jsonl"), 20, seed=1), "--guild", name)


def learn_in_channel(data_directory, channel, numbers, author=ANN):
    """Opt `channel` in for database 1, and learn one message by `author` for each of `numbers`."""
    run_in_guild(data_directory, "1", lambda guild_context: overview.add_channel(guild_context, channel, 0))
    new_messages = [make_message(number, f"post {number}", author, channel=channel) for number in numbers]
    run_in_guild(data_directory, "1", lambda guild_context: messages.ingest_messages(guild_context, new_messages))


def delete_erasure_records():
    """Delete the erasure records of database 1, to simulate format 1, which had none."""
    for table in ("erasure_log", "erased_authors"):
        query_database("1", f"DELETE FROM {table}")


def test_restore_prints_the_plan_and_requires_confirmation(populated_data_directory, backup_directory):
    import_extra_messages("1")
    original_contents = read_directory_files(populated_data_directory.path), read_directory_files(backup_directory)
    for typed in ("n\n", "\n", ""):
        output = run_cli("restore", backup_directory, status=1, stdin=typed)
        assert "Messages: 620 now, 600 after the restore" in output
        assert (
            read_directory_files(populated_data_directory.path),
            read_directory_files(backup_directory),
        ) == original_contents
    assert "Stores restored: 2" in run_cli("restore", backup_directory, stdin="y\n")
    assert (count_messages("1"), run_guess("1"), read_directory_files(backup_directory)) == (
        600,
        run_guess("2"),
        original_contents[1],
    )


def test_opt_outs_and_deletions_since_the_backup_are_kept(populated_data_directory, backup_directory):
    [(message_id, text)] = query_database("1", "SELECT id, text FROM messages WHERE author = 'aki' LIMIT 1")
    run_in_guild(populated_data_directory, "1", lambda guild_context: consent.opt_out(guild_context, "ben"))
    run_in_guild(
        populated_data_directory,
        "1",
        lambda guild_context: messages.erase_deleted_messages(guild_context, [message_id]),
    )
    expected = count_messages("1")
    output = run_cli("restore", backup_directory, "--yes")
    assert "Carried over: opt-outs (1), deleted messages (1)." in output and "could not" not in output
    assert (count_messages("1"), find_tables_containing("1", text)) == (expected, set())
    run_cli("import", write_chat(Path("again.jsonl"), 600), "--guild", "1")
    assert query_database("1", AUTHORS_QUERY) == [("aki",), ("chul",), ("dana",)]
    assert count_messages("2") == 600


def test_wal_and_index_of_the_replaced_database_are_deleted(populated_data_directory, backup_directory):
    with populated_data_directory.open_connection("1") as connection:
        connection.execute("DELETE FROM messages")
        crashed_files = {
            path: path.read_bytes()
            for path in (populated_data_directory.get_database_path("1"), populated_data_directory.path / "1.db-wal")
        }
    for path, file_bytes in crashed_files.items():
        path.write_bytes(file_bytes)
    stale_index = populated_data_directory.path / "1.0123456789abcdef.index"
    stale_index.touch()
    assert "Messages: 0 now, 600 after" in run_cli("restore", backup_directory, "--yes")
    populated_data_directory.verify_database("1")
    assert (count_messages("1"), stale_index.exists()) == (600, False)


def test_restoring_one_database_leaves_the_others_unchanged(populated_data_directory, backup_directory):
    for name in "12":
        import_extra_messages(name)
    assert "stay as they are: 1" in run_cli("restore", backup_directory, "--guild", "2", "--yes")
    assert (count_messages("1"), count_messages("2")) == (620, 600)


@pytest.mark.parametrize("failure_mode", ["header", "emptied", "missing"])
def test_restore_warns_when_erasures_cannot_be_replayed(populated_data_directory, backup_directory, failure_mode):
    if failure_mode == "missing":
        populated_data_directory.get_database_path("1").unlink()
    else:
        populated_data_directory.get_database_path("1").write_bytes(b"\x55" * 8192 if failure_mode == "header" else b"")
    populated_data_directory.path.joinpath("1.db-wal").write_bytes(b"\x55" * 8192)
    assert "opt-outs and erasures could not be carried over" in run_cli("restore", backup_directory, "--yes")
    assert run_guess("1") == run_guess("2")


@pytest.mark.parametrize("table", ["messages", "deleted"])
def test_opt_outs_are_salvaged_from_a_partly_corrupt_database(populated_data_directory, backup_directory, table):
    run_in_guild(populated_data_directory, "1", lambda guild_context: consent.opt_out(guild_context, "ben"))
    corrupt_table(populated_data_directory, "1", table)
    output = run_cli("restore", backup_directory, "--yes")
    assert ("ben",) not in query_database("1", AUTHORS_QUERY)
    assert ("Other erasures could not be carried over" in output) == (table == "deleted")
    populated_data_directory.verify_database("1")


@pytest.mark.parametrize("table", ["messages_by_channel", "messages", "labels", "sqlite_autoindex_labels_1"])
def test_corruption_outside_the_tombstone_tables_loses_no_erasure(populated_data_directory, backup_directory, table):
    run_cli("forget", "ben", "--guild", "1", "--yes")
    corrupt_table(populated_data_directory, "1", table)
    assert "erased writers (1)" in run_cli("restore", backup_directory, "--yes")
    assert ("ben",) not in query_database("1", AUTHORS_QUERY)


def test_salvaged_opt_out_applies_to_an_alias_added_after_the_backup(populated_data_directory, backup_directory):
    run_cli("map", f"ben={BEN}", "--guild", "1")
    run_cli("forget", BEN, "--guild", "1", "--yes")
    corrupt_table(populated_data_directory, "1", "deleted")
    assert "Its opt-outs (1) are carried over" in run_cli("restore", backup_directory, "--yes")
    assert query_database("1", AUTHORS_QUERY) == [("aki",), ("chul",), ("dana",)]


@pytest.mark.parametrize("erased", [None, "the owner", "the wrong member"])
@pytest.mark.parametrize(("correction", "owner"), [([f"ben={BEN}"], BEN), (["--remove", "ben"], "ben")])
def test_alias_correction_after_the_backup_is_replayed(populated_data_directory, correction, owner, erased):
    run_cli("map", f"ben={ANN}", "--guild", "1")
    run_cli("backup", "backup")
    run_cli("map", *correction, "--guild", "1")
    if erased == "the owner":
        run_cli("forget", owner, "--guild", "1", "--yes")
    elif erased:
        run_in_guild(populated_data_directory, "1", lambda guild_context: consent.opt_out(guild_context, ANN))
    statements = (
        "SELECT id, author, alias, place FROM messages LEFT JOIN row_places ON row_seq = seq ORDER BY id",
        "SELECT * FROM aliases",
    )
    expected = [query_database("1", sql) for sql in statements]
    run_cli("restore", "backup", "--yes")
    assert [query_database("1", sql) for sql in statements] == expected


def test_recreated_database_erases_nothing_from_the_backup(populated_data_directory):
    run_cli("map", f"ben={BEN}", "--guild", "1")
    learn_in_channel(populated_data_directory, CHANNEL, range(3))
    run_cli("backup", "backup")
    expected = query_database("1", AUTHORS_QUERY)
    populated_data_directory.get_database_path("1").unlink()
    run_cli("import", write_chat(Path("again.jsonl"), 900), "--guild", "1")
    assert "may not continue this backup" in run_cli("restore", "backup", "--yes", "--guild", "1")
    assert (count_messages("1"), query_database("1", AUTHORS_QUERY)) == (603, expected)


def test_restoring_an_older_backup_first_erases_nothing_from_a_newer_one(populated_data_directory):
    learn_in_channel(populated_data_directory, CHANNEL, range(3))
    run_cli("backup", "monday")
    learn_in_channel(populated_data_directory, OTHER_CHANNEL, range(3, 6), BEN)
    run_cli("backup", "tuesday")
    run_cli("restore", "monday", "--yes")
    learn_in_channel(populated_data_directory, CHANNEL, range(6, 12))
    run_cli("restore", "tuesday", "--yes")
    assert query_database("1", "SELECT count(*) FROM messages WHERE channel = ?", OTHER_CHANNEL) == [(3,)]


def test_older_opt_in_does_not_override_the_backups_opt_out(populated_data_directory):
    run_in_guild(populated_data_directory, "1", lambda guild_context: consent.opt_out(guild_context, BEN))
    run_in_guild(
        populated_data_directory,
        "1",
        lambda guild_context: consent.opt_in(guild_context, BEN, guild_context.clock() - DAY),
    )
    older_database_bytes = populated_data_directory.get_database_path("1").read_bytes()
    import_extra_messages("1")
    run_in_guild(populated_data_directory, "1", lambda guild_context: consent.opt_out(guild_context, BEN))
    run_cli("backup", "backup")
    populated_data_directory.get_database_path("1").write_bytes(older_database_bytes)
    run_cli("restore", "backup", "--yes")
    assert query_database("1", "SELECT consent FROM members WHERE id = ?", BEN) == [("out",)]


def test_an_opt_in_since_the_backup_ends_its_opt_out(populated_data_directory):
    run_in_guild(populated_data_directory, "1", lambda guild_context: consent.opt_out(guild_context, BEN))
    run_cli("backup", "backup")
    run_in_guild(
        populated_data_directory,
        "1",
        lambda guild_context: consent.opt_in(guild_context, BEN, guild_context.clock() + DAY),
    )
    run_cli("restore", "backup", "--yes")
    assert query_database("1", "SELECT consent FROM members WHERE id = ?", BEN) == [("in",)]


@pytest.mark.parametrize(
    "restart", [lambda server: erasure.reset_guild(server, server.clock()), consent.disable_join_first]
)
def test_catch_up_skips_messages_before_a_later_opt_in_time_reset(populated_data_directory, restart):
    learn_in_channel(populated_data_directory, CHANNEL, [0])
    run_in_guild(populated_data_directory, "1", lambda guild_context: consent.opt_in(guild_context, ANN, 1))
    run_cli("backup", "backup")
    skipped_message = make_message(2, "left out")
    run_in_guild(populated_data_directory, "1", consent.enable_join_first, lambda: skipped_message.sent_at - 1)
    run_in_guild(populated_data_directory, "1", restart, lambda: skipped_message.sent_at + 1)
    run_cli("restore", "backup", "--yes")
    run_in_guild(
        populated_data_directory, "1", lambda guild_context: messages.ingest_messages(guild_context, [skipped_message])
    )
    assert find_tables_containing("1", "left out") == set()


async def erase_departed_member(guild_context):
    async with guild_context.database.begin_write() as tx:
        await erasure.request_departure(guild_context, tx, ANN, guild_context.clock())
    await erasure.execute_pending_erasures(guild_context)


@pytest.mark.parametrize(
    "erase",
    [
        erase_departed_member,
        consent.enable_join_first,
        lambda server: erasure.remove_channel(server, CHANNEL, is_deleted=False),
    ],
)
def test_unlogged_format_1_erasures_are_replayed(populated_data_directory, erase):
    learn_in_channel(populated_data_directory, CHANNEL, range(3))
    run_cli("backup", "backup")
    run_in_guild(populated_data_directory, "1", erase)
    delete_erasure_records()
    expected = count_messages("1")
    assert "Carried over" in run_cli("restore", "backup", "--yes")
    assert (count_messages("1"), find_tables_containing("1", "post 1")) == (expected, set())


@pytest.mark.parametrize("version", [1, 2])
def test_restore_warns_about_unlogged_format_1_erasures(version, monkeypatch):
    monkeypatch.setenv("WHOSAID_KEY", make.KEY)
    formats_directory = Path(make.__file__).parent
    shutil.copytree(formats_directory / f"{version}-data", Settings.from_environment().data_dir)
    output = run_cli("restore", formats_directory / f"{version}-backup", "--yes")
    assert ("left no record" in output) == (version == 1)


def test_unrelated_files_in_the_data_directory_are_preserved(populated_data_directory, backup_directory):
    for directory_name in ("staging", "committed"):
        (populated_data_directory.path / directory_name).mkdir()
    names = ("1.db.bak", "1.tar.gz", "staging/1.db", "committed/1.db")
    unrelated_files = [
        shutil.copy(populated_data_directory.get_database_path("1"), populated_data_directory.path / name)
        for name in names
    ]
    run_cli("restore", backup_directory, "--yes")
    run_cli("rekey", WHOSAID_NEW_KEY="new")
    assert all(file.exists() for file in unrelated_files)


def test_corrupt_line_in_the_deletion_log_is_skipped(populated_data_directory, backup_directory):
    (populated_data_directory.path / "erased-stores").write_bytes(b"\xff\xfe \xb2\n")
    populated_data_directory.delete_database("1")
    assert "Not restored: this store was erased" in run_cli("restore", backup_directory, "--yes")


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/fd")
def test_backup_key_can_be_read_from_a_pipe(populated_data_directory, backup_directory):
    run_cli("rekey", WHOSAID_NEW_KEY="new")
    read_fd, write_fd = os.pipe()
    with os.fdopen(read_fd):
        with os.fdopen(write_fd, "w") as pipe:
            pipe.write(KEY)
        output = run_cli("restore", backup_directory, "--yes", "--key-file", f"/dev/fd/{read_fd}", WHOSAID_KEY="new")
    assert "Stores restored: 2" in output


def test_deleted_database_is_not_restored(populated_data_directory, backup_directory):
    populated_data_directory.delete_database("1")
    assert "Not restored: this store was erased" in run_cli("restore", backup_directory, "--yes")
    assert populated_data_directory.list_database_names() == ["2"]
    assert "nothing to restore" in run_cli("restore", backup_directory, "--guild", "1", "--yes", status=1)

    import_extra_messages("1")
    run_cli("backup", "later")
    assert "Stores restored: 2" in run_cli("restore", "later", "--yes")
    assert count_messages("1") == 20


@pytest.mark.parametrize(
    ("failure_mode", "expected_error"),
    [
        ("a page", "backup/2.db is damaged. Try an earlier"),
        ("empty", "backup/2.db is damaged, or was made with another key"),
        ("newer backup", "backup/2.db was written by a newer whosaid"),
        ("newer store", "data/2.db was written by a newer whosaid"),
    ],
)
def test_corrupt_backup_or_newer_database_is_rejected_without_changes(
    populated_data_directory, backup_directory, failure_mode, expected_error
):
    import_extra_messages("1")
    backup_databases = DataDirectory(backup_directory, populated_data_directory.key)
    if failure_mode == "a page":
        corrupt_table(backup_databases, "2", "messages")
    elif failure_mode == "empty":
        backup_databases.get_database_path("2").write_bytes(b"")
    else:
        query_database(
            "2",
            "PRAGMA user_version = 99",
            data_directory=backup_databases if failure_mode == "newer backup" else populated_data_directory,
        )
    original_contents = read_directory_files(populated_data_directory.path)
    assert expected_error in run_cli("restore", backup_directory, "--yes", status=1).replace("\\", "/")
    assert read_directory_files(populated_data_directory.path) == original_contents


def test_permission_error_names_the_backup_file(populated_data_directory, backup_directory, monkeypatch):
    """The permission error is mocked, since file modes do not restrict root."""
    exists = Path.exists

    def deny_backup_access(path):
        if path.parent == backup_directory:
            raise PermissionError(13, "Permission denied")
        return exists(path)

    monkeypatch.setattr(Path, "exists", deny_backup_access)
    assert f"{backup_directory / '1.db'} (Permission denied)" in run_cli("restore", backup_directory, "--yes", status=1)


def test_path_that_is_not_a_backup_is_rejected(populated_data_directory, backup_directory):
    assert "is the data folder itself" in run_cli("restore", populated_data_directory.path, "--yes", status=1)
    assert "Name the backup's folder" in run_cli("restore", backup_directory / "1.db", "--yes", status=1)
    assert "There is no store in" in run_cli("restore", ".", "--yes", status=1)
    assert "There is no store 3 in" in run_cli("restore", backup_directory, "--guild", "3", "--yes", status=1)


def test_backup_from_before_a_rekey_is_restored_under_the_current_key(
    populated_data_directory, backup_directory, monkeypatch
):
    expected, key_file = run_guess(), Settings.from_environment().key_file
    monkeypatch.delenv("WHOSAID_KEY")
    key_file.parent.mkdir()
    key_file.write_text(KEY)
    run_cli("rekey")
    run_cli("restore", backup_directory, "--yes")
    assert run_guess() == expected

    shutil.move(key_file.with_name("key.old-1"), "kept elsewhere")
    assert "--key-file" in run_cli("restore", backup_directory, "--yes", status=1)
    run_cli("restore", backup_directory, "--yes", "--key-file", "kept elsewhere")
    assert run_guess() == expected


def test_restore_is_atomic_under_a_crash_at_any_step(populated_data_directory, backup_directory):
    for name in "12":
        import_extra_messages(name)
    original_directory, outcomes, step = shutil.copytree(populated_data_directory.path, Path("present")), set(), 0
    while True:
        with suppress(SimulatedKillError), kill_at_step(step := step + 1):
            run_cli("restore", backup_directory, "--yes")
            break
        outcomes.add((count_messages("1"), count_messages("2")))
        assert not [file for file in populated_data_directory.path.iterdir() if file.is_dir()]
        shutil.copytree(original_directory, populated_data_directory.path, dirs_exist_ok=True)
    assert outcomes == {(620, 620), (600, 600)}


async def test_neither_a_restore_nor_a_rekey_starts_while_the_extension_is_loaded(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await asyncio.to_thread(run_cli, "backup", "backup")
    for command in (["restore", "backup", "--yes"], ["rekey"]):
        assert "The bot is running" in await asyncio.to_thread(run_cli, *command, status=1, WHOSAID_NEW_KEY="new")
    await guild_fixture.maya.send(guild_fixture.general, "after the backup")
    async with guild_fixture.simulate_downtime():
        await asyncio.to_thread(run_cli, "restore", "backup", "--yes")
        assert guild_fixture.get_counted_texts() == []
    assert guild_fixture.get_counted_texts() == ["after the backup"]


def test_no_command_uses_the_directory_during_a_restore_or_a_rekey(populated_data_directory):
    with populated_data_directory.hold_lock(exclusive=True):
        for command in (["guess", "hello", "--guild", "1"], ["backup", "copy"]):
            assert "is under way" in run_cli(*command, status=1)


def test_backup_killed_at_any_step_is_refused(populated_data_directory, tmp_path):
    step, refusals = 0, []
    while True:
        destination = tmp_path / f"backup{(step := step + 1)}"
        with suppress(SimulatedKillError), kill_at_step(step):
            run_cli("backup", destination)
            break
        if len(list(destination.glob("*.db"))) == 1:
            refusals.append(run_cli("restore", destination, "--yes", status=1))
    assert refusals and all("is incomplete: it lacks 1 store, such as 2" in output for output in refusals)


@pytest.mark.parametrize("has_manifest", [True, False])
def test_incomplete_backup_is_restored_only_on_request(backup_directory, has_manifest):
    if has_manifest:
        (backup_directory / "2.db").unlink()
    else:
        (backup_directory / "manifest.txt").unlink()
        (backup_directory / "2.db").rename(backup_directory / "2.unfinished")
    assert "is incomplete" in run_cli("restore", backup_directory, "--yes", status=1)
    for options in (["--partial"], ["--guild", "1"]):
        assert "Stores restored: 1" in run_cli("restore", backup_directory, "--yes", *options)


@pytest.mark.parametrize("corrupted_table", [None, "deleted"])
def test_restore_keeps_a_departed_members_grace_period(populated_data_directory, corrupted_table):
    async def find_nobody(_):
        return ()

    def check_departures_on(day):
        check = partial(departures.check_departures, find_present_members=find_nobody)
        run_in_guild(populated_data_directory, "1", check, lambda: started_at + day * DAY)
        return (ANN,) in query_database("1", AUTHORS_QUERY)

    started_at = get_system_time()
    learn_in_channel(populated_data_directory, CHANNEL, range(3))
    run_cli("backup", "backup")
    assert check_departures_on(0)
    if corrupted_table:
        corrupt_table(populated_data_directory, "1", corrupted_table)
    run_cli("restore", "backup", "--yes")
    assert (check_departures_on(6), check_departures_on(7)) == (True, False)


def test_restore_keeps_the_time_of_the_bots_removal(populated_data_directory, backup_directory):
    run_in_guild(populated_data_directory, "1", lambda context: context.update_config(application=5, removed_at=123))
    run_cli("restore", backup_directory, "--yes")
    assert query_database("1", "SELECT value->>'removed_at' FROM meta WHERE key = 'settings'") == [(123,)]


def test_restore_does_not_repeat_an_erasure_by_a_fast_clock(populated_data_directory):
    now = get_system_time()
    learn_in_channel(populated_data_directory, CHANNEL, [])
    recent_messages = [make_message(1, "recent", sent_at=now)]
    run_in_guild(populated_data_directory, "1", lambda context: messages.ingest_messages(context, recent_messages))
    run_in_guild(populated_data_directory, "1", lambda context: context.update_config(retention_days=365))
    run_cli("backup", "backup")
    run_in_guild(populated_data_directory, "1", lambda context: erasure.apply_retention(context, now + 365 * DAY))
    assert not find_tables_containing("1", "recent")
    run_cli("restore", "backup", "--yes")
    assert "messages" in find_tables_containing("1", "recent")
