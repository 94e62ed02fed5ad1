"""Rules for moderation actions: which accounts an action skips, and which messages it labels."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple
from weakref import WeakValueDictionary

from whosaid_bot.clock import DAY, HOUR, SECOND
from whosaid_bot.core import labels
from whosaid_bot.features.incidents.rules.grouping import CONTENT_CAUSES
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.incident_messages import IncidentMessage

TIMEOUT_DURATION = DAY
MIN_TIMEOUT_EXTENSION = HOUR
MIN_NON_ECHO_MESSAGE_COUNT = 3

SkipReason = Literal[
    "exempt",
    "echo",
    "not_your_channel",
    "outranks_you",
    "outranks_me",
    "left",
    "unknown",
    "already",
    "changed",
    "cannot_delete",
    "cannot_rename",
    "cannot_lift",
    "cannot_unban",
]
"""Why an action skips a message or an account. The last four values mean that the moderator lacks a permission."""


class AccountStatus(NamedTuple):
    """An incident account's current membership, exemption and role hierarchy, relative to the moderator and the bot."""

    id: str
    is_member: bool = False
    is_exempt: bool = False
    is_below_moderator: bool = True
    is_below_bot: bool = True
    timed_out_until: int = 0
    """Timestamp at which the active timeout ends, or 0 if there is none."""
    has_visible_message: bool = True
    """Whether any of the account's messages is in a channel that the moderator can view."""
    may_be_echo: bool = False


class IncidentLocks:
    """One lock per incident, so that Not spam and Release wait for timeouts that are still being requested."""

    def __init__(self, _: GuildContext) -> None:
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    def get_lock(self, incident_id: int) -> asyncio.Lock:
        return self._locks.setdefault(incident_id, asyncio.Lock())


def find_echoing_regulars(messages: Sequence[IncidentMessage]) -> set[str]:
    """Return the ids of regulars, other than the first author, with fewer than `MIN_NON_ECHO_MESSAGE_COUNT` messages.

    Members often repeat spam once or twice to mock it or ask about it.
    """
    message_counts = Counter(message.author for message in messages if message.by_regular and message.author)
    return {
        author
        for author, count in message_counts.items()
        if count < MIN_NON_ECHO_MESSAGE_COUNT and author != messages[0].author
    }


def get_ban_skip_reason(account: AccountStatus) -> SkipReason | None:
    """Return why `account` must not be banned, or None. A former member can be banned, since it could rejoin."""
    if not account.id:
        return "unknown"
    if not account.has_visible_message:
        return "not_your_channel"
    if account.is_exempt:
        return "exempt"
    if account.may_be_echo:
        return "echo"
    return _get_hierarchy_skip_reason(account)


def get_timeout_skip_reason(account: AccountStatus, until: int, recorded_until: int) -> SkipReason | None:
    """Return why `account` must not be timed out until the timestamp `until`, or None.

    An active timeout is kept, unless it is the incident's own, which ends at `recorded_until`, and ends sooner.
    """
    if skip_reason := get_ban_skip_reason(account):
        return skip_reason
    if not account.is_member:
        return "left"
    is_extension = _has_recorded_timeout(account, recorded_until) and recorded_until < until - MIN_TIMEOUT_EXTENSION
    return "already" if account.timed_out_until and not is_extension else None


def get_timeout_removal_skip_reason(account: AccountStatus, recorded_until: int) -> SkipReason | None:
    """Return why the timeout of `account` must not be removed, or None.

    If its end differs from `recorded_until`, a moderator has changed it and it no longer belongs to the incident.
    """
    if not account.is_member:
        return "left"
    if not _has_recorded_timeout(account, recorded_until):
        return "changed"
    return _get_hierarchy_skip_reason(account)


async def label_samples(
    guild_context: GuildContext, rows: Sequence[IncidentMessage], *, spam: bool, moderator: str
) -> None:
    """Label each distinct content (text and images) among `rows` once.

    Flood messages are not labelled: they were flagged for their rate, and may be ordinary sentences.
    """
    causes_to_label = CONTENT_CAUSES | {"report", "flag"}
    targets_by_content: dict[object, labels.MessageToLabel] = {}
    for row in rows:
        if (row.text or row.images) and not causes_to_label.isdisjoint(row.causes):
            message = Message(
                row.id,
                row.author,
                row.text,
                row.channel,
                row.thread,
                edited_at=row.edited_at,
                image_hashes=row.images,
            )
            removed_by_bot = row.deleted_by in ("rule", "button")
            targets_by_content.setdefault(
                (row.text, row.images), labels.MessageToLabel(message, removed_by_bot=removed_by_bot)
            )
    if targets_by_content:
        await labels.label_messages(
            guild_context,
            list(targets_by_content.values()),
            spam=spam,
            moderator=moderator,
            via="button",
            incident_id=rows[0].incident,
        )


def _has_recorded_timeout(account: AccountStatus, recorded_until: int) -> bool:
    return abs(account.timed_out_until - recorded_until) <= SECOND


def _get_hierarchy_skip_reason(account: AccountStatus) -> SkipReason | None:
    if not account.is_below_moderator:
        return "outranks_you"
    return None if account.is_below_bot else "outranks_me"
