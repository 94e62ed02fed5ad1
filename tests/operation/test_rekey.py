"""`whosaid rekey` re-encrypts either every file or none."""

import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.command import run_cli
from tests.support.databases import dump_tables, query_database
from tests.support.files import SimulatedKillError, kill_at_step, read_directory_files, run_guess
from tests.support.sandbox import KEY
from whosaid_bot.settings import Settings
from whosaid_bot.storage.data_directory import DataDirectory, InvalidKeyError
from whosaid_bot.storage.index_file import IndexFiles


@pytest.fixture
def key_file(populated_data_directory, monkeypatch):
    """The path of a key file with the databases' secret. WHOSAID_KEY is unset."""
    monkeypatch.delenv("WHOSAID_KEY")
    path = Settings.from_environment().key_file
    path.parent.mkdir()
    path.write_text(KEY + "\n")
    return path


def open_data_directory():
    return DataDirectory.from_settings(Settings.from_environment())


def dump_comparable_rows(name):
    """Return the rows of database `name` by table, except the checkpoint row, whose index token a rekey changes."""
    return dump_tables(name) | {"meta": query_database(name, "SELECT * FROM meta WHERE key != 'index'")}


def test_rekey_reencrypts_every_database_and_index(populated_data_directory, key_file):
    expected = dump_comparable_rows("1"), dump_comparable_rows("2"), run_guess()
    assert "key.old-1" in run_cli("rekey")

    rekeyed_directory = open_data_directory()
    assert not any(populated_data_directory.can_decrypt(name) for name in "12")
    for name in "12":
        [index_path] = rekeyed_directory.path.glob(f"{name}.*.index")
        token = index_path.name.split(".")[1]
        assert token in str(query_database(name, "SELECT value FROM meta WHERE key = 'index'"))
        assert IndexFiles(rekeyed_directory, name).read_index(token, list)
    assert (dump_comparable_rows("1"), dump_comparable_rows("2"), run_guess()) == expected
    assert sorted(file.name for file in key_file.parent.iterdir()) == ["key", "key.old-1"]
    assert key_file.with_name("key.old-1").read_text() == KEY + "\n"
    assert len(key_file.read_text()) > 40
    assert "wrong key" in run_guess(status=1, WHOSAID_KEY=KEY)


def test_every_retired_key_is_kept_for_any_key_file_name(populated_data_directory, key_file, monkeypatch):
    key_file = key_file.rename(key_file.with_name("鍵 [prod]"))
    monkeypatch.setenv("WHOSAID_KEY_FILE", str(key_file))
    secrets = []
    for _ in range(2):
        secrets.append(key_file.read_text())
        run_cli("rekey")
    assert [Path(f"{key_file}.old-{number}").read_text() for number in (1, 2)] == secrets


def test_empty_retired_key_file_blocks_neither_rekey_nor_restore(populated_data_directory, key_file):
    run_cli("backup", "backup")
    key_file.with_name("key.old-1").touch()
    assert "key.old-2" in run_cli("rekey")
    assert "Stores restored: 2" in run_cli("restore", "backup", "--yes")


def test_a_key_in_the_environment_is_changed_to_the_one_given(populated_data_directory):
    expected, original_contents = run_guess(), read_directory_files(populated_data_directory.path)
    assert "give the new one in WHOSAID_NEW_KEY" in run_cli("rekey", status=1)
    assert "the same as" in run_cli("rekey", status=1, WHOSAID_NEW_KEY=KEY)
    assert read_directory_files(populated_data_directory.path) == original_contents

    assert "Now set WHOSAID_KEY" in run_cli("rekey", WHOSAID_NEW_KEY="新しい鍵")
    assert "have the new key already" in run_cli("rekey", WHOSAID_NEW_KEY="新しい鍵")
    assert "wrong key" in run_cli("rekey", status=1, WHOSAID_NEW_KEY="a third")
    assert run_guess(WHOSAID_KEY="新しい鍵") == expected
    assert not Settings.from_environment().key_file.exists()


def test_rekey_loses_no_data_and_can_be_retried_after_a_crash_at_any_step(populated_data_directory, key_file):
    expected, step = dump_comparable_rows("2"), 0
    while True:
        with suppress(SimulatedKillError), kill_at_step(step := step + 1):
            run_cli("rekey")
            break
        assert dump_comparable_rows("2") == expected
        assert open_data_directory().can_decrypt("1")
        assert not [file for file in populated_data_directory.path.iterdir() if file.is_dir()]
    assert step > 10
    assert dump_comparable_rows("2") == expected
    assert KEY in [file.read_text().strip() for file in key_file.parent.glob("key.old-*")]


@pytest.mark.parametrize(
    ("failure_mode", "expected_error"), [("damaged", "2.db is damaged"), ("newer", "Upgrade whosaid")]
)
def test_one_unreadable_database_aborts_rekey_without_changes(
    populated_data_directory, key_file, failure_mode, expected_error
):
    if failure_mode == "newer":
        query_database("2", "PRAGMA user_version = 99")
    else:
        populated_data_directory.get_database_path("2").write_bytes(b"\x55" * 8192)
    expected = read_directory_files(populated_data_directory.path), read_directory_files(key_file.parent)
    assert expected_error in run_cli("rekey", status=1)
    assert (read_directory_files(populated_data_directory.path), read_directory_files(key_file.parent)) == expected


def test_rekey_fails_while_another_program_has_a_database_open(populated_data_directory, key_file):
    with populated_data_directory.open_connection("2") as unlocked_connection:
        unlocked_connection.execute("SELECT 1 FROM messages").fetchall()
        assert "Another program keeps" in run_cli("rekey", status=1)
    assert key_file.read_text() == KEY + "\n"


def test_error_names_the_retired_key_of_a_directory_that_shared_the_key_file(populated_data_directory, key_file):
    other_directory = shutil.copytree(populated_data_directory.path, Path("other").resolve())
    run_cli("rekey")
    assert f"has the earlier key in {key_file}.old-1" in run_guess(status=1, WHOSAID_DATA_DIR=str(other_directory))


def test_directory_opened_before_a_rekey_cannot_be_locked_after_it(populated_data_directory, key_file):
    run_cli("rekey")
    with pytest.raises(InvalidKeyError, match="was changed a moment ago"), populated_data_directory.hold_lock():
        pass
