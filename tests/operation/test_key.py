"""The key is generated once, and existing data is never opened or reinitialized with another key."""

import errno
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.chat import write_chat
from tests.support.command import run_cli
from tests.support.files import read_directory_files
from whosaid_bot.errors import StorageError
from whosaid_bot.settings import Settings
from whosaid_bot.storage.data_directory import DataDirectory


@pytest.fixture
def settings(monkeypatch):
    monkeypatch.delenv("WHOSAID_KEY")
    return Settings.from_environment()


@pytest.fixture
def imported_chat_path(settings, tmp_path):
    """The path of a chat file that has been imported under the key in the key file."""
    path = write_chat(tmp_path / "chat.jsonl", 20)
    run_cli("import", path)
    return path


def test_concurrent_startups_create_one_key(settings):
    with ThreadPoolExecutor(4) as executor:
        keys = {data_directory.key for data_directory in executor.map(DataDirectory.from_settings, [settings] * 4)}
    assert keys == {DataDirectory.from_settings(settings).key}
    assert list(settings.key_file.parent.iterdir()) == [settings.key_file]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes")
def test_the_key_file_and_the_data_directory_are_private(settings):
    DataDirectory.from_settings(settings)
    assert settings.key_file.stat().st_mode & 0o777 == 0o600
    assert settings.data_dir.stat().st_mode & 0o777 == 0o700


def test_failed_key_write_leaves_no_file(settings, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(StorageError, match="is full"):
        DataDirectory.from_settings(settings)
    assert not list(settings.key_file.parent.iterdir())


@pytest.mark.parametrize("is_restored", [False, True], ids=["in place", "restored"])
def test_a_wrong_key_changes_nothing(settings, imported_chat_path, is_restored):
    if is_restored:
        (settings.data_dir / "key-check").unlink()
    original_contents = read_directory_files(settings.data_dir)
    assert "WHOSAID_KEY is the wrong key" in run_cli(
        "import", imported_chat_path, "--guild", "1", status=1, WHOSAID_KEY="another"
    )
    assert read_directory_files(settings.data_dir) == original_contents
    assert "already learned" in run_cli("import", imported_chat_path)


def test_a_missing_key_is_not_replaced(settings, imported_chat_path):
    key = settings.key_file.read_text()
    settings.key_file.unlink()
    assert "its key is missing" in run_cli("import", imported_chat_path, status=1)
    assert not settings.key_file.exists()
    assert "already learned" in run_cli("import", imported_chat_path, WHOSAID_KEY=key)


def test_empty_key_file_is_rejected(settings, imported_chat_path):
    settings.key_file.write_text("\n")
    assert "is empty" in run_cli("import", imported_chat_path, status=1)
