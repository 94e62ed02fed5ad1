"""The rules of a guild's settings: which values are allowed, and which changes erase something."""

from copy import replace
from dataclasses import dataclass
from typing import Any, Literal

import regex

from whosaid_bot.core import erasure
from whosaid_bot.features.spam.rules.flags import get_emoji_key
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.config import Config

MAX_EXEMPT_ROLES = 25

CLEARED_VALUES: dict[str, dict[str, Any]] = {
    # Automatic actions require an alert channel, so that moderators see each one.
    "alert-channel": {"alert_channel": 0, "auto_delete": False, "auto_timeout": 0},
    "honeypot-channel": {"honeypot_channel": 0},
    "alert-role": {"alert_role": 0},
    "moderator-role": {"moderator_role": 0},
    "exempt-roles": {"exempt_roles": []},
    "daily-quote-channel": {"daily_quote_channel": 0},
}
"""The `Config` values to set for each choice of the `clear` option."""

_PASSTHROUGH_FIELDS = (
    "language",
    "alert_channel",
    "alert_role",
    "auto_delete",
    "auto_timeout",
    "honeypot_channel",
    "invite_alerts",
    "automod",
    "moderator_role",
    "daily_quote_channel",
)
_CUSTOM_EMOJI = r"<a?:\w{2,32}:\d{17,20}>"
_STANDARD_EMOJI = r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}]|.\ufe0f?\u20e3)\X"
_EMOJI = regex.compile(f"{_CUSTOM_EMOJI}|{_STANDARD_EMOJI}")

SettingErrorCode = Literal["bad-emoji", "needs-alert-channel", "too-many-roles", "honeypot-in-use"]


class InvalidSettingError(Exception):
    """A request would leave the settings in a state that is not allowed."""

    def __init__(self, code: SettingErrorCode) -> None:
        super().__init__(code)
        self.code = code


@dataclass(frozen=True)
class SettingsRequest:
    """The setting changes that an admin requested. None leaves a setting unchanged."""

    language: str | None = None
    join_first: bool | None = None
    retention_days: int | None = None
    alert_channel: int | None = None
    alert_role: int | None = None
    auto_delete: bool | None = None
    auto_timeout: int | None = None
    honeypot_channel: int | None = None
    invite_alerts: bool | None = None
    automod: bool | None = None
    spam_emoji: str | None = None
    ham_emoji: str | None = None
    moderator_role: int | None = None
    exempt_role: int | None = None
    """A role id to toggle in `Config.exempt_roles`."""
    daily_quote_channel: int | None = None
    clear: str | None = None
    """A key of `CLEARED_VALUES`. It is applied before the other fields."""


@dataclass(frozen=True)
class SettingsUpdate:
    """A validated request.

    `changes` and `disables_join_first` apply immediately; `enables_join_first` and
    `shortened_retention_days` erase data and need confirmation.
    """

    changes: dict[str, Any]
    disables_join_first: bool
    enables_join_first: bool
    shortened_retention_days: int | None
    honeypot_channel: int | None
    """The requested honeypot, or 0 to clear it. It is not in `changes`, since its warning must be posted first."""


def resolve_request(config: Config, request: SettingsRequest, now: int) -> SettingsUpdate:
    """Validate `request` against `config` and return the update. Raise `InvalidSettingError` if any part is invalid."""
    changes = dict(CLEARED_VALUES[request.clear]) if request.clear else {}
    changes |= {name: value for name in _PASSTHROUGH_FIELDS if (value := getattr(request, name)) is not None}
    changes |= _get_emoji_changes(config, request, now)
    if request.exempt_role:
        exempt_role_ids = set(changes.get("exempt_roles", config.exempt_roles))
        changes["exempt_roles"] = sorted(exempt_role_ids.symmetric_difference([request.exempt_role]))
    shortens_retention = _is_retention_shortened(config.retention_days, request.retention_days)
    if request.retention_days is not None and not shortens_retention:
        changes["retention_days"] = request.retention_days

    new_config = replace(config, **changes)
    if (new_config.auto_delete or new_config.auto_timeout or request.honeypot_channel) and not new_config.alert_channel:
        raise InvalidSettingError("needs-alert-channel")
    if new_config.honeypot_channel and is_channel_in_use(new_config, new_config.honeypot_channel):
        raise InvalidSettingError("honeypot-in-use")
    if len(new_config.exempt_roles) > MAX_EXEMPT_ROLES:
        raise InvalidSettingError("too-many-roles")
    honeypot_channel = changes.pop("honeypot_channel", None)
    return SettingsUpdate(
        changes,
        disables_join_first=request.join_first is False and config.join_first,
        enables_join_first=request.join_first is True and not config.join_first,
        shortened_retention_days=request.retention_days if shortens_retention else None,
        honeypot_channel=honeypot_channel,
    )


def is_channel_in_use(config: Config, channel_id: int) -> bool:
    """Return whether `channel_id` is learned or receives the bot's posts, so that it can't be the honeypot."""
    return str(channel_id) in config.channels or channel_id in (config.alert_channel, config.daily_quote_channel)


async def limit_retention(guild_context: GuildContext, days: int) -> None:
    """Set the retention period to `days`, and erase older messages immediately."""
    await guild_context.update_config(retention_days=days)
    await erasure.run_maintenance(guild_context)


def _is_retention_shortened(current_days: int, requested_days: int | None) -> bool:
    """Return whether `requested_days` is a shorter retention period than `current_days`. 0 means unlimited."""
    if not requested_days:
        return False
    return current_days == 0 or requested_days < current_days


def _get_emoji_changes(config: Config, request: SettingsRequest, now: int) -> dict[str, Any]:
    if not request.spam_emoji and not request.ham_emoji:
        return {}
    spam_emoji = (request.spam_emoji or config.spam_emoji).strip()
    ham_emoji = (request.ham_emoji or config.ham_emoji).strip()
    if (
        not _EMOJI.fullmatch(spam_emoji)
        or not _EMOJI.fullmatch(ham_emoji)
        or get_emoji_key(spam_emoji) == get_emoji_key(ham_emoji)
    ):
        raise InvalidSettingError("bad-emoji")
    return {"spam_emoji": spam_emoji, "ham_emoji": ham_emoji, "emoji_changed_at": now}
