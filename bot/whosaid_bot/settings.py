"""Process settings, read from environment variables. Per-guild settings are in each guild's database."""

import os
import re
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Self

import platformdirs

from whosaid_bot.errors import WhosaidError

REQUIRED_INTENTS = ("guilds", "guild_messages", "guild_reactions", "message_content")
PATH_VARIABLES = ("WHOSAID_DATA_DIR", "WHOSAID_KEY_FILE")
ENVIRONMENT_VARIABLES = (
    "DISCORD_TOKEN",
    *PATH_VARIABLES,
    "WHOSAID_KEY",
    "WHOSAID_NEW_KEY",
    "WHOSAID_PRIVACY_URL",
    "WHOSAID_SHARD_COUNT",
    "WHOSAID_SHARD_IDS",
    "WHOSAID_FEATURES",
    "WHOSAID_LOG_LEVEL",
    "WHOSAID_METRICS_PORT",
    "WHOSAID_METRICS_HOST",
)
_LOG_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR")
_LOOPBACK_ADDRESS = "127.0.0.1"


class Feature(StrEnum):
    """An optional part of the bot. Set-up, learning and the privacy commands always load."""

    GUESS = "guess"
    GAME = "game"
    MODERATION = "moderation"


@dataclass(frozen=True)
class Settings:
    """The process's settings. `.env.example` explains each."""

    data_dir: Path
    key_file: Path
    key: str = field(default="", repr=False)
    token: str = field(default="", repr=False)
    privacy_url: str = ""
    shard_count: int | None = None
    shard_ids: tuple[int, ...] | None = None
    new_key: str = field(default="", repr=False)
    features: frozenset[Feature] = frozenset(Feature)
    log_level: str = "INFO"
    metrics_port: int | None = None
    metrics_host: str = _LOOPBACK_ADDRESS

    @classmethod
    def from_environment(cls) -> Self:
        """Read the settings from `os.environ`. Raises `WhosaidError` for an invalid value."""
        shard_count, shard_ids = _parse_shards(_get_variable("WHOSAID_SHARD_COUNT"), _get_variable("WHOSAID_SHARD_IDS"))
        return cls(
            # On Windows and macOS the user data and config directories are the same, so a subdirectory keeps the data
            # apart from the key.
            data_dir=_get_path_variable("WHOSAID_DATA_DIR")
            or platformdirs.user_data_path("whosaid", appauthor=False) / "stores",
            key_file=_get_path_variable("WHOSAID_KEY_FILE")
            or platformdirs.user_config_path("whosaid", appauthor=False) / "key",
            key=_get_variable("WHOSAID_KEY"),
            new_key=_get_variable("WHOSAID_NEW_KEY"),
            token=_get_variable("DISCORD_TOKEN"),
            privacy_url=_get_url_variable("WHOSAID_PRIVACY_URL"),
            shard_count=shard_count,
            shard_ids=shard_ids,
            features=_parse_features(_get_variable("WHOSAID_FEATURES")),
            log_level=_parse_log_level(_get_variable("WHOSAID_LOG_LEVEL")),
            metrics_port=_parse_port(_get_variable("WHOSAID_METRICS_PORT")),
            metrics_host=_get_variable("WHOSAID_METRICS_HOST") or _LOOPBACK_ADDRESS,
        )


def _get_variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _get_path_variable(name: str) -> Path | None:
    if not (value := _get_variable(name)):
        return None
    try:
        return Path(value).expanduser().absolute()
    except RuntimeError:
        raise WhosaidError(f"{name} starts with a ~ that is nobody's home folder. Give the full path.") from None


def _get_url_variable(name: str) -> str:
    """Return the URL in the variable `name`, validated to be short enough for a channel notice."""
    value = _get_variable(name)
    if value and not re.fullmatch(r"https?://[^\s<>]{1,300}", value):
        raise WhosaidError(f"{name} must be a link of up to 300 characters, such as https://example.org/privacy.")
    return value


def _parse_shards(raw_count: str, raw_ids: str) -> tuple[int | None, tuple[int, ...] | None]:
    """Return `(shard_count, shard_ids)`. A None count means no sharding, and None ids mean all shards."""
    if not raw_count and not raw_ids:
        return None, None
    if not _is_number(raw_count) or int(raw_count) < 1:
        raise WhosaidError("WHOSAID_SHARD_COUNT must be the number of shards over all processes, such as 4.")
    parts = [part.strip() for part in raw_ids.split(",")] if raw_ids else []
    if not all(_is_number(part) and int(part) < int(raw_count) for part in parts):
        raise WhosaidError(f"WHOSAID_SHARD_IDS must list numbers from 0 to {int(raw_count) - 1}, separated by commas.")
    return int(raw_count), tuple(sorted({int(part) for part in parts})) or None


def _parse_features(raw_names: str) -> frozenset[Feature]:
    """Return the features that `raw_names` lists, or all of them if it is empty."""
    try:
        return frozenset(map(Feature, raw_names.lower().replace(",", " ").split() or Feature))
    except ValueError:
        raise WhosaidError(f"WHOSAID_FEATURES must list some of {', '.join(Feature)}, separated by commas.") from None


def _parse_log_level(raw_level: str) -> str:
    level = raw_level.upper() or "INFO"
    if level not in _LOG_LEVELS:
        raise WhosaidError(f"WHOSAID_LOG_LEVEL must be one of {', '.join(_LOG_LEVELS)}.")
    return level


def _parse_port(raw_port: str) -> int | None:
    if not raw_port:
        return None
    if not _is_number(raw_port) or not 0 < int(raw_port) < 2**16:
        raise WhosaidError("WHOSAID_METRICS_PORT must be a port number from 1 to 65535, such as 9464.")
    return int(raw_port)


def _is_number(text: str) -> bool:
    return text.isdecimal() and len(text) <= 6
