"""Data from every release opens without loss. formats/make.py generates the fixtures; never regenerate released
ones.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.storage.formats.make import ALERTED_TEXT, KEY, SPAM_TEXTS
from tests.support.command import run_cli
from tests.support.databases import find_tables_containing, query_database
from whosaid_bot.settings import Settings
from whosaid_bot.storage.data_directory import DataDirectory, find_database_names
from whosaid_bot.storage.keys import derive_key
from whosaid_bot.storage.migrations import MIGRATIONS

FORMATS_DIRECTORY = Path(__file__).parent / "formats"
VERSIONS = sorted(int(directory.name.partition("-")[0]) for directory in FORMATS_DIRECTORY.glob("*-data"))
SETTINGS_QUERY = "SELECT key, value FROM json_each((SELECT value FROM meta WHERE key = 'settings'))"
PRESERVED_DATA_QUERIES = (
    "SELECT id, author, text, channel, thread, sent_at, edited_at, source, counted FROM messages ORDER BY id",
    "SELECT id, target, text, spam, via, moderator, author, channel, thread, created_at FROM labels ORDER BY id",
    "SELECT id, name, consent, learn_from, left_at FROM members ORDER BY id",
    "SELECT id, since FROM channels ORDER BY id",
    "SELECT id, kind FROM deleted ORDER BY id",
    SETTINGS_QUERY,
    "SELECT player, won, played FROM scores ORDER BY player",
)


@pytest.fixture(autouse=True)
def fixture_key(tmp_path, monkeypatch):
    monkeypatch.setenv("WHOSAID_KEY", KEY)
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").touch()


def query_unmigrated_fixture(fixture_directory, statements):
    """Return the name of the only database in `fixture_directory`, and the rows of each of `statements` before
    migration.
    """
    fixture_copy = DataDirectory(shutil.copytree(fixture_directory, Path("unmigrated")), derive_key(KEY))
    [name] = find_database_names(fixture_directory)
    return name, [query_database(name, sql, data_directory=fixture_copy) for sql in statements]


def assert_migrated(name, statements, expected):
    assert query_database(name, "PRAGMA user_version") == [(len(MIGRATIONS),)]
    assert all(expected)
    for sql, rows in zip(statements, expected, strict=True):
        if sql == SETTINGS_QUERY:
            assert set(query_database(name, sql)) >= set(rows)
        else:
            assert query_database(name, sql) == rows
    assert query_database(name, "PRAGMA foreign_key_check") == []


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("operation", ["upgrade", "restore", "restore over its own store", "rekey"])
def test_released_database_or_backup_migrates_without_data_loss(version, operation, monkeypatch):
    data_fixture, backup_fixture = FORMATS_DIRECTORY / f"{version}-data", FORMATS_DIRECTORY / f"{version}-backup"
    name, expected = query_unmigrated_fixture(data_fixture, PRESERVED_DATA_QUERIES)
    assert list(data_fixture.glob("*.index"))
    if operation != "restore":
        shutil.copytree(data_fixture, Settings.from_environment().data_dir)
    if operation.startswith("restore"):
        run_cli("restore", backup_fixture, "--yes")
    elif operation == "rekey":
        run_cli("rekey", WHOSAID_NEW_KEY="another")
        monkeypatch.setenv("WHOSAID_KEY", "another")

    [(author,)] = query_database(name, "SELECT DISTINCT author FROM messages WHERE text LIKE '%桜餅%'")
    assert json.loads(run_cli("guess", "お花見と桜餅〜", "--json"))["ranking"][0]["author"] == author
    assert json.loads(run_cli("spam", "check", SPAM_TEXTS[0], "--json"))["verdict"] == "spam"
    assert_migrated(name, PRESERVED_DATA_QUERIES, expected)
    assert find_tables_containing(name, ALERTED_TEXT)
    assert not find_tables_containing(name, "regretted") | find_tables_containing(name, "rather not be learned")


def test_migration_preserves_unfinished_format_1_work():
    statements = (
        *PRESERVED_DATA_QUERIES,
        "SELECT channel, before, since, most, read, learned FROM backfills",
        "SELECT target, moderator, undone_at FROM undone_reactions",
    )
    name, expected = query_unmigrated_fixture(FORMATS_DIRECTORY / "1", statements)
    shutil.copytree(FORMATS_DIRECTORY / "1", Settings.from_environment().data_dir)
    assert "さくら" in run_cli("guess", "公園でお花見〜")
    assert_migrated(name, statements, expected)


@pytest.mark.parametrize("version", VERSIONS)
def test_migrated_schema_equals_a_new_schema(version):
    shutil.copytree(FORMATS_DIRECTORY / f"{version}-data", Settings.from_environment().data_dir)
    [name] = find_database_names(FORMATS_DIRECTORY / f"{version}-data")
    run_cli("guess", "hello")
    Path("chat.jsonl").write_text('{"author": "aki", "text": "hello"}')
    run_cli("import", "chat.jsonl", "--guild", "1")
    schema_query = "SELECT name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite_stat%' ORDER BY name"
    assert query_database(name, schema_query) == query_database("1", schema_query)
