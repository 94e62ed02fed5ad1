"""A guild's configuration: its settings and its opted-in channels."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields

from whosaid_bot.clock import DAY
from whosaid_bot.storage import meta
from whosaid_bot.storage.database import Transaction, to_json


@dataclass(frozen=True)
class Config:
    """A guild's settings and channels. An id of 0 means unset.

    Field names other than `channels` are stored as JSON keys, so renaming one needs a migration.
    """

    language: str = ""
    join_first: bool = False
    retention_days: int = 0
    spam_emoji: str = "🚫"
    ham_emoji: str = "🕊️"
    emoji_changed_at: int = 0
    moderator_role: int = 0
    exempt_roles: Sequence[int] = ()
    alert_channel: int = 0
    auto_delete: bool = False
    watch: Mapping[str, bool] = field(default_factory=dict)
    """Per-channel overrides of spam checking, which by default covers the opted-in channels."""
    application: int = 0
    """The id of the Discord application last seen in this guild. Only that application may purge the database."""
    removed_at: int = 0
    alert_role: int = 0
    """The role that is pinged once for each incident."""
    daily_quote_channel: int = 0
    auto_timeout: int = 0
    """The duration of an automatic timeout in minutes, or 0 for none."""
    honeypot_channel: int = 0
    """A channel in which any member's message is confirmed evidence."""
    honeypot_warning: int = 0
    """The id of the bot's warning message in `honeypot_channel`."""
    honeypot_armed_at: int = 0
    """The timestamp of `honeypot_warning`, or 0 while no warning is posted."""
    invite_alerts: bool = True
    """Whether a newcomer's invite to another guild is suspicious."""
    automod: bool = False
    """Whether blocked links are mirrored into an AutoMod rule."""
    automod_rule: int = 0
    """The id of the AutoMod rule that the bot created."""
    channel_languages: Mapping[str, str] = field(default_factory=dict)
    """Per-channel overrides of `language`."""
    watched_categories: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The categories whose new channels are watched, each with the roles that its admin treats like @everyone."""
    known_category_channels: Sequence[str] = ()
    """The channels of `watched_categories` that are not new, so that an admin's later removal of one is final."""
    channels: Mapping[str, int] = field(default_factory=dict)
    """The opt-in timestamp of each opted-in channel, by channel id."""

    @property
    def monitored_channels(self) -> list[str]:
        """The ids of the channels that are opted in or checked for spam."""
        candidate_ids = dict.fromkeys([*self.channels, *self.watch, str(self.honeypot_channel)])
        return list(filter(self.is_monitored, candidate_ids))

    def is_honeypot(self, channel: str, sent_at: int) -> bool:
        """Return whether a message sent in `channel` at `sent_at` followed the honeypot's warning."""
        return channel == str(self.honeypot_channel) and 0 < self.honeypot_armed_at <= sent_at

    def is_watched(self, channel: str) -> bool:
        """Return whether `channel` is checked for spam when `alert_channel` is set."""
        if self.honeypot_channel and channel == str(self.honeypot_channel):
            return True
        return self.watch.get(channel, channel in self.channels)

    def is_monitored(self, channel: str) -> bool:
        """Return whether `channel` is opted in or checked for spam."""
        return channel in self.channels or self.is_watched(channel)

    def get_retention_cutoff(self, now: int) -> int:
        """Return the timestamp before which messages are erased, or 0 if `retention_days` is 0."""
        return now - self.retention_days * DAY if self.retention_days else 0


_SETTING_KEYS = frozenset(setting.name for setting in fields(Config)) - {"channels"}


async def load_config(tx: Transaction) -> Config:
    """Return the guild's `Config`, ignoring stored keys that this release does not define."""
    [(settings_json, channels_json)] = await tx.fetch_rows(
        "SELECT (SELECT value FROM meta WHERE key = 'settings'), (SELECT json_group_object(id, since) FROM channels)"
    )
    known_settings = {key: value for key, value in json.loads(settings_json or "{}").items() if key in _SETTING_KEYS}
    return Config(**known_settings, channels=json.loads(channels_json))


async def save_settings(tx: Transaction, config: Config) -> None:
    """Write the settings in `config`, preserving stored keys that another release defines."""
    stored_settings = json.loads(await tx.fetch_value("SELECT value FROM meta WHERE key = 'settings'") or "{}")
    known_settings = {key: value for key, value in asdict(config).items() if key in _SETTING_KEYS}
    await meta.set_value(tx, "settings", to_json(stored_settings | known_settings))


async def add_channel(tx: Transaction, channel: str, since: int) -> None:
    """Opt `channel` in at timestamp `since`. A channel that is already opted in keeps its timestamp."""
    await tx.execute("INSERT OR IGNORE INTO channels VALUES (?1, ?2, ?2)", channel, since)


async def remove_channel(tx: Transaction, channel: str) -> None:
    """Delete the opt-in of `channel`."""
    await tx.execute("DELETE FROM channels WHERE id = ?", channel)


async def reset_opt_in_times(tx: Transaction, since: int) -> None:
    """Set every channel's opt-in and sync timestamps to `since`, so that catch-up reads nothing older."""
    await tx.execute("UPDATE channels SET since = ?1, synced_at = ?1", since)


async def get_synced_at(tx: Transaction, channel: str) -> int:
    """Return the timestamp up to which every message in `channel` was received, or 0."""
    return await tx.fetch_value("SELECT synced_at FROM channels WHERE id = ?", channel) or 0


async def mark_synced(tx: Transaction, channels: Sequence[str], synced_at: int) -> None:
    """Record that every message in `channels` up to `synced_at` was received."""
    await tx.execute(
        "UPDATE channels SET synced_at = ?1 WHERE synced_at < ?1 AND id IN (SELECT value FROM json_each(?2))",
        synced_at,
        to_json(channels),
    )


async def has_messages(tx: Transaction) -> bool:
    """Return whether the database contains any message, which a stricter setting could erase."""
    return bool(await tx.fetch_value("SELECT EXISTS (SELECT 1 FROM messages)"))
