"""The protection modes of the setup panel, and the permissions that automatic actions require."""

from typing import Any, Literal

from whosaid_bot.storage.config import Config

PROTECT_PERMISSIONS = ("manage_messages", "moderate_members")
"""For deletions and timeouts, whether automatic or from an alert's buttons."""
AUTOMOD_PERMISSIONS = ("manage_guild",)

DEFAULT_TIMEOUT_MINUTES = 24 * 60
MAX_TIMEOUT_MINUTES = 28 * 24 * 60
"""Discord's limit."""

ProtectionMode = Literal["alert", "protect", "custom"]
"""In "custom", only one of `auto_delete` and `auto_timeout` is enabled. The panel shows it but can't set it."""


def get_mode(config: Config) -> ProtectionMode:
    """Return the mode that `config.auto_delete` and `config.auto_timeout` amount to."""
    if config.auto_delete != bool(config.auto_timeout):
        return "custom"
    return "protect" if config.auto_delete else "alert"


def get_timeout_minutes(config: Config) -> int:
    """Return the `auto_timeout` of the "protect" mode, which keeps a duration that an admin has set."""
    return config.auto_timeout or DEFAULT_TIMEOUT_MINUTES


def get_mode_settings(config: Config, mode: ProtectionMode) -> dict[str, Any]:
    """Return the `Config` values that select `mode`."""
    is_protected = mode == "protect"
    return {"auto_delete": is_protected, "auto_timeout": get_timeout_minutes(config) if is_protected else 0}
