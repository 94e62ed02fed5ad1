"""Each real-world variant of `.env` gives the correct settings, or an error that names the line."""

import os
import re
from pathlib import Path
from unittest import mock

import pytest

from tests.support.sandbox import REPOSITORY_ROOT
from whosaid_bot.cli.support.environment import load_settings
from whosaid_bot.errors import WhosaidError
from whosaid_bot.settings import ENVIRONMENT_VARIABLES


def load_from_dotenv(content, **environment):
    Path(".env").write_bytes(content if isinstance(content, bytes) else content.encode())
    with mock.patch.dict(os.environ, dict.fromkeys(ENVIRONMENT_VARIABLES, "") | environment):
        return load_settings()


def test_the_example_lists_every_variable_and_sets_none():
    example = (REPOSITORY_ROOT / ".env.example").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^(\w+)=", example, re.MULTILINE)) == sorted(ENVIRONMENT_VARIABLES)
    assert load_from_dotenv(example) == load_from_dotenv("")


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffWHOSAID_KEY=合言葉#1",
        "# mine\r\n\r\nWHOSAID_KEY=合言葉#1\r\n",
        "  export whosaid_key = '合言葉#1'  # mine",
        "OTHER_PROGRAM=1\nWHOSAID_KEY=old\nWHOSAID_KEY=合言葉#1 \nWHOSAID_KEY=",
    ],
)
def test_syntax_variants_give_the_same_setting(content):
    assert load_from_dotenv(content).key == "合言葉#1"


def test_the_environment_overrides_the_file():
    assert load_from_dotenv("WHOSAID_KEY=file", WHOSAID_KEY="environment").key == "environment"


def test_paths_are_relative_to_the_file_or_the_home_directory(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("WHOSAID_DATA_DIR=my\u00a0data\nWHOSAID_KEY_FILE=~/key", encoding="utf-8")
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    with mock.patch.dict(os.environ, dict.fromkeys(ENVIRONMENT_VARIABLES, "")):
        settings = load_settings()
    assert (settings.data_dir, settings.key_file) == (tmp_path / "my\u00a0data", Path.home() / "key")


def test_shard_settings_are_parsed():
    settings = load_from_dotenv("WHOSAID_SHARD_COUNT=4\nWHOSAID_SHARD_IDS=3, 1")
    assert (settings.shard_count, settings.shard_ids) == (4, (1, 3))


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("\n\nWHOSAID_KEY: secret", "line 3: write it as NAME=value"),
        ("WHOSAID_KEY='secret", "line 1: .* close any quotation mark"),
        ("secret", "line 1: write it as NAME=value"),
        ("WHOSAID_KEY=secret".encode("utf-16"), "Save it again as UTF-8"),
        ("WHOSAID_KEY=secret".encode("utf-16-le"), "in UTF-8"),
        ("WHOSAID_DATADIR=secret", "line 1: there is no such setting"),
        ('WHOSAID_DATA_DIR="C:\\new"', "backslash"),
        ("WHOSAID_DATA_DIR=$HOME/data", "not expanded"),
        pytest.param(
            "WHOSAID_DATA_DIR=~no-such-user/data",
            "Give the full path",
            marks=pytest.mark.skipif(os.name == "nt", reason="Windows guesses the folder"),
        ),
        ("WHOSAID_PRIVACY_URL=example.org", "must be a link"),
        ("WHOSAID_FEATURES=guess,spam", "guess, game, moderation"),
        ("WHOSAID_LOG_LEVEL=verbose", "DEBUG, INFO, WARNING, ERROR"),
        ("WHOSAID_METRICS_PORT=65536", "from 1 to 65535"),
        ("# note\n\nA='two\nlines'\n\n\nWHOSAID_DATADIR=secret", "line 7: there is no such setting"),
        ("WHOSAID_SHARD_IDS=0", "WHOSAID_SHARD_COUNT must be"),
        ("WHOSAID_SHARD_COUNT=0", "WHOSAID_SHARD_COUNT must be"),
        ("WHOSAID_SHARD_COUNT=2\nWHOSAID_SHARD_IDS=2", "from 0 to 1"),
        ("WHOSAID_SHARD_COUNT=2\nWHOSAID_SHARD_IDS=,", "from 0 to 1"),
    ],
)
def test_errors_are_explained_without_quoting_a_secret(content, expected_message):
    with pytest.raises(WhosaidError, match=expected_message) as exception_info:
        load_from_dotenv(content)
    assert "secret" not in str(exception_info.value).replace(str(Path.cwd()), "")


def test_a_value_that_the_locale_cannot_encode_is_reported(monkeypatch):
    monkeypatch.setattr(os, "fsencode", lambda text: text.encode("ascii"))
    with pytest.raises(WhosaidError, match=r"line 2: .* PYTHONUTF8"):
        load_from_dotenv("OTHER_PROGRAM=他\nWHOSAID_KEY=合言葉")
