"""Disk and file errors produce a clear message, and no committed data is lost."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from unittest.mock import AsyncMock

import pytest

from tests.support.chat import write_chat
from tests.support.command import run_cli
from tests.support.databases import dump_tables, query_database
from tests.support.files import PAGE_SIZE, corrupt_file, corrupt_table, run_guess
from whosaid_bot.core import erasure
from whosaid_bot.storage import cipher, connections
from whosaid_bot.storage.data_directory import DataDirectory


@pytest.fixture
def extra_chat_path(tmp_path):
    return write_chat(tmp_path / "more.jsonl", 200, seed=1)


@pytest.fixture
def expected_guess(populated_data_directory):
    """The output of `whosaid guess`, which is the same for databases 1 and 2."""
    output = run_guess()
    assert '[{"author": "ben"' in output
    return output


def test_full_database_keeps_committed_data(data_directory, extra_chat_path, expected_guess, monkeypatch):
    original_rows = dump_tables("1", data_directory)
    with monkeypatch.context() as patch:
        page_count = data_directory.get_database_path("1").stat().st_size // PAGE_SIZE
        patch.setattr(connections, "_PRAGMAS", (*connections._PRAGMAS, f"max_page_count = {page_count + 2}"))
        assert "is full. Free some space" in run_cli("import", extra_chat_path, "--guild", "1", status=1)
        assert run_guess() == expected_guess
    assert dump_tables("1", data_directory) == original_rows
    assert "Learned 200" in run_cli("import", extra_chat_path, "--guild", "1")


@pytest.mark.skipif(sys.platform == "win32", reason="needs RLIMIT_FSIZE")
def test_file_size_limit_causes_no_data_loss(data_directory, extra_chat_path, expected_guess, tmp_path):
    import resource

    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10 * PAGE_SIZE, original_limits[1]))
    try:
        import_output = run_cli("import", extra_chat_path, "--guild", "1", status=1)
        backup_output = run_cli("backup", tmp_path / "backup", status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
    assert "free space" in import_output
    assert "The backup is incomplete" in backup_output
    assert not list((tmp_path / "backup").glob("[12].*"))
    assert run_guess() == expected_guess


def test_locked_database_rejects_writes_and_serves_reads(data_directory, extra_chat_path, expected_guess, monkeypatch):
    monkeypatch.setattr(cipher, "BUSY_TIMEOUT_SECONDS", 0.05)
    with closing(cipher.open_connection(data_directory.get_database_path("1"), data_directory.key)) as other_connection:
        other_connection.execute("BEGIN IMMEDIATE")
        assert "1.db locked" in run_cli("import", extra_chat_path, "--guild", "1", status=1)
        assert run_guess() == expected_guess
        assert "Learned 200" in run_cli("import", extra_chat_path, "--guild", "2")
    assert "Learned 200" in run_cli("import", extra_chat_path, "--guild", "1")


@pytest.mark.parametrize("corruption", ["header", "middle", "cut short"])
def test_corrupt_database_is_reported_and_left_unchanged(
    data_directory, extra_chat_path, expected_guess, tmp_path, corruption
):
    database_path = data_directory.get_database_path("1")
    if corruption == "cut short":
        os.truncate(database_path, database_path.stat().st_size // 2)
    elif corruption == "header":
        corrupt_file(database_path, 0)
    else:
        corrupt_table(data_directory, "1", "messages")
    corrupt_bytes = database_path.read_bytes()

    for command in (["import", extra_chat_path, "--guild", "1"], ["doctor"], ["backup", tmp_path / "backup"]):
        assert f"{database_path} is damaged" in run_cli(*command, status=1)
    assert database_path.read_bytes() == corrupt_bytes
    assert run_guess("2") == expected_guess == run_guess("2", WHOSAID_DATA_DIR=str(tmp_path / "backup"))


def test_database_from_a_newer_release_is_left_unchanged(data_directory, extra_chat_path, expected_guess):
    query_database("1", "PRAGMA user_version = 99")
    original_bytes = data_directory.get_database_path("1").read_bytes()
    assert "Upgrade whosaid" in run_guess(status=1)
    for command in (["doctor"], ["import", extra_chat_path, "--guild", "1"], ["backup", "copy"]):
        assert "Upgrade whosaid" in run_cli(*command, status=1)
    assert data_directory.get_database_path("1").read_bytes() == original_bytes
    assert run_guess("2") == expected_guess


@pytest.mark.parametrize(
    "corruption",
    [
        lambda index: corrupt_file(index, 0),
        lambda index: corrupt_file(index, index.stat().st_size - 200),
        lambda index: os.truncate(index, index.stat().st_size // 2),
        lambda index: os.truncate(index, 0),
        lambda index: index.unlink(),
    ],
    ids=["header", "last page", "cut short", "empty", "missing"],
)
def test_corrupt_index_is_rebuilt_with_the_same_results(data_directory, expected_guess, corruption):
    [index_path] = data_directory.path.glob("1.*.index")
    corruption(index_path)
    assert run_guess() == expected_guess


@pytest.mark.parametrize("variable", ["WHOSAID_DATA_DIR", "WHOSAID_KEY_FILE"])
def test_error_names_a_path_that_cannot_be_created(extra_chat_path, variable):
    path = extra_chat_path / "below a file"
    assert f"Can't read or write {path}" in run_cli(
        "import", extra_chat_path, status=1, WHOSAID_KEY="", **{variable: str(path)}
    )


def test_a_backup_overwrites_nothing(expected_guess, tmp_path):
    run_cli("backup", tmp_path / "backup", "--guild", "2")
    assert "is not empty" in run_cli("backup", tmp_path / "backup", status=1)
    assert [file.name for file in (tmp_path / "backup").glob("*.db")] == ["2.db"]


@pytest.mark.parametrize("size", [0, 1, 100, PAGE_SIZE, -1])
def test_truncated_database_is_reported_and_left_unchanged(populated_data_directory, extra_chat_path, size):
    run_cli("backup", "before")
    run_cli("forget", "ben", "--guild", "1", "--yes")
    path = populated_data_directory.get_database_path("1")
    truncated_bytes = path.read_bytes()[:size]
    path.write_bytes(truncated_bytes)
    for command in (
        ["import", extra_chat_path, "--guild", "1"],
        ["stats", "--guild", "1"],
        ["doctor"],
        ["backup", "after"],
    ):
        assert "1.db is damaged" in run_cli(*command, status=1)
    assert "1.db is damaged" in run_cli("rekey", status=1, WHOSAID_NEW_KEY="new")
    assert path.read_bytes() == truncated_bytes
    assert "erasures could not be carried over" in run_cli("restore", "before", "--yes")


def test_emptied_database_keeps_its_write_ahead_log(populated_data_directory):
    os.truncate(populated_data_directory.get_database_path("1"), 0)
    (wal_path := populated_data_directory.path / "1.db-wal").write_bytes(b"last commits")
    for command in (["stats", "--guild", "1"], ["doctor"], ["backup", "backup"]):
        assert "empty or truncated" in run_cli(*command, status=1)
    assert wal_path.read_bytes() == b"last commits"


def test_backup_needs_no_new_file_beside_the_database(populated_data_directory, expected_guess, tmp_path):
    """A directory in place of the shared-memory file fails its creation, as a full disk does."""
    (populated_data_directory.path / "1.db-shm").mkdir()
    run_cli("backup", "backup")
    assert run_guess("1", WHOSAID_DATA_DIR=str(tmp_path / "backup")) == expected_guess


@pytest.mark.parametrize("command", [["stats", "--guild", "1"], ["backup", "backup"]], ids=lambda command: command[0])
@pytest.mark.parametrize("failing_step", ["erase_stored_messages", "_scrub_erased_data"])
def test_next_command_finishes_an_interrupted_erasure(populated_data_directory, monkeypatch, failing_step, command):
    original_indexes = set(populated_data_directory.path.glob("1.*.index"))
    with monkeypatch.context() as patch:
        patch.setattr(erasure, failing_step, AsyncMock(side_effect=cipher.build_storage_error("full", None)))
        output = run_cli("forget", "ben", "--guild", "1", "--yes", status=1)
    assert "The erasure is unfinished" in output and "intact" not in output
    run_cli(*command)
    assert query_database("1", "SELECT 1 FROM messages WHERE author = 'ben' UNION ALL SELECT 1 FROM removals") == []
    assert original_indexes.isdisjoint(populated_data_directory.path.glob("1.*.index"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")
@pytest.mark.parametrize("name", ["file:monday?mode=ro", "日本 語'%#", "caf\udce9"], ids=ascii)
def test_a_backups_directory_may_have_any_name(populated_data_directory, name):
    run_cli("backup", name)
    assert "Stores restored: 2" in run_cli("restore", name, "--yes")


WRITER_SCRIPT = """
import asyncio, pathlib, sys
from whosaid_bot.storage.connections import ConnectionPool
from whosaid_bot.storage.database import Database

async def write(path):
    database = Database(path, ConnectionPool(bytes(32)))
    async with database.begin_write() as tx:
        await tx.execute("INSERT INTO meta VALUES (?, 1)", sys.argv[1])
    await database.close()

print(flush=True)
for line in sys.stdin:
    asyncio.run(write(pathlib.Path(line.strip())))
    print(flush=True)
"""


def test_processes_can_create_the_same_database_concurrently(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with ExitStack() as stack:
        command_prefix = [sys.executable, "-c", WRITER_SCRIPT]
        children = [stack.enter_context(subprocess.Popen([*command_prefix, f"process {n}"], **pipes)) for n in range(4)]
        assert all(child.stdout.readline() for child in children)
        for number in range(15):
            for child in children:
                print(tmp_path / f"{number}.db", file=child.stdin)
            assert all(child.stdout.readline() for child in children)
    data_directory = DataDirectory(tmp_path, bytes(32))
    for name in data_directory.list_database_names():
        assert query_database(
            name, "SELECT count(*) FROM meta WHERE key LIKE 'process%'", data_directory=data_directory
        ) == [(4,)]


def test_import_waits_for_another_connection_before_enabling_wal_mode(populated_data_directory, extra_chat_path):
    """SQLite skips its busy timeout for a journal mode change while another connection holds a reserved lock."""
    with populated_data_directory.open_connection("1") as other_connection, ThreadPoolExecutor(1) as executor:
        other_connection.execute("PRAGMA journal_mode = DELETE")
        other_connection.execute("BEGIN IMMEDIATE")
        import_future = executor.submit(run_cli, "import", extra_chat_path, "--guild", "1")
        assert not wait([import_future], timeout=0.5).done
        other_connection.execute("ROLLBACK")
        assert "Learned 200" in import_future.result()
