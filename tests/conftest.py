import hashlib
import logging
import os
from functools import cache

import pytest
import simcord
from hypothesis import HealthCheck, settings

from tests.support.guild_fixture import GuildFixture, unload_extension
from whosaid_bot import errors
from whosaid_bot.cli.run import Bot
from whosaid_bot.features.spam import image_sources
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.settings import Settings
from whosaid_bot.storage.data_directory import DataDirectory
from whosaid_classifier.tokenizers import tokenizer_name, use_tokenizer

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--tokenizer", default=tokenizer_name(), help="janome or fugashi; child processes use the fastest")


@pytest.fixture(autouse=True, scope="session")
def selected_tokenizer(pytestconfig):
    with use_tokenizer(pytestconfig.getoption("tokenizer")):
        yield


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    """Replace the whosaid and Discord environment variables, so that no test uses the developer's token, key or
    data.
    """
    unrelated_variables = {
        name: value for name, value in os.environ.items() if not name.startswith(("WHOSAID_", "DISCORD_"))
    }
    for name in os.environ.keys() - unrelated_variables.keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("WHOSAID_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("WHOSAID_KEY", "test key")
    monkeypatch.setenv("WHOSAID_KEY_FILE", str(tmp_path / "config" / "key"))


@pytest.fixture(autouse=True)
def fail_on_logged_error(caplog):
    """Fail the test if anything is logged at ERROR level.

    The bot logs unexpected exceptions instead of raising them.
    """
    # Reset the log rate limit: simcord gives every test the same ids, so warnings repeat across tests.
    errors._recently_logged.clear()
    yield
    records = caplog.get_records("setup") + caplog.get_records("call")
    assert [record.getMessage() for record in records if record.levelno >= logging.ERROR] == []


@pytest.fixture(autouse=True, scope="session")
def cached_key_derivation():
    """Cache scrypt, which is slow by design and would otherwise run for every bot and command."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hashlib, "scrypt", cache(hashlib.scrypt))
        yield


@pytest.fixture(autouse=True)
def block_image_downloads(monkeypatch):
    """Allow no origin for linked and embedded images, so that no test connects to Discord."""
    monkeypatch.setattr(image_sources, "DISCORD_ORIGINS", frozenset())


@pytest.fixture
def data_directory():
    return DataDirectory.from_settings(Settings.from_environment())


@pytest.fixture
async def guild_registry(data_directory):
    async with GuildRegistry(data_directory) as registry:
        yield registry


@pytest.fixture
def anyio_backend():
    """anyio runs a test and its fixtures in one task, which simcord's context variables need."""
    return "asyncio"


@pytest.fixture
async def guild_fixture():
    # `settle_timeout` is shorter than a game round, whose timer simcord would otherwise wait for.
    async with simcord.run(Bot(), settle_timeout=25) as env:
        try:
            fixture = GuildFixture(env)
            await env.settle()
            yield fixture
        finally:
            await unload_extension(env.bot)
