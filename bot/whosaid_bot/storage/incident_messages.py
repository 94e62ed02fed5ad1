"""The messages of incidents. Only a few sample messages of each incident keep their content."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple
from typing import Any, Literal, NamedTuple

from whosaid_bot.storage.database import Transaction, to_json
from whosaid_classifier.spam import Detector, Evidence, Reason, Strength

DetectionCause = Literal[
    "spam",
    "picture",
    "honeypot",
    "speed",
    "crowd",
    "spread",
    "repeat",
    "flood",
    "mentions",
    "copy",
    "report",
    "flag",
    "thread_name",
    "first_post",
]
"""Why a message is in an incident. `thread_name` and `first_post` occur only together with another cause."""
DeletedBy = Literal["", "rule", "button", "other"]
"""Empty while the message exists. `rule` is automatic deletion, and `other` is anyone but the bot."""
ActionFailure = Literal["permission", "two_factor", "refused", "unavailable", "rate_limit"]
"""Why a moderation request to Discord failed, or was skipped because it would fail."""

CLEAR_CONTENT_SQL = "text = '', pictures = '', files = '', evidence = '[]'"


class IncidentMessage(NamedTuple):
    """One message of an incident. `author` and the content are empty for a member who opted out."""

    incident: int
    id: str
    author: str
    channel: str
    thread: str
    edited_at: int
    causes: tuple[DetectionCause, ...]
    is_sample: bool = False
    is_comment: bool = False
    text: str = ""
    images: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    by_regular: bool = False
    deleted_by: DeletedBy = ""
    failure: ActionFailure | Literal[""] = ""
    seq: int = 0
    """A sequence number that increases across all incidents."""
    author_name: str = ""
    evidence: tuple[Evidence, ...] = ()
    """Strongest first. Reasons can quote the text, so it is cleared with the content."""

    @property
    def has_content(self) -> bool:
        """Whether any of `text`, `images` and `files` is stored."""
        return bool(self.text or self.images or self.files)

    @property
    def is_by_integration(self) -> bool:
        """Whether a webhook or a bot sent it. An erased author leaves neither an id nor a name."""
        return bool(self.author_name) and not self.author

    def strip_content(self) -> IncidentMessage:
        """Return a copy with `text`, `images`, `files` and `evidence` empty."""
        return self._replace(text="", images=(), files=(), evidence=())


_COLUMNS = """incident message author channel thread edited_at causes is_sample is_comment text pictures files
    by_regular deleted_by failure seq author_name evidence""".split()  # noqa: SIM905
_SPACE_SEPARATED_COLUMNS = ("causes", "pictures", "files")
_IN_JSON_ARRAY = "IN (SELECT value FROM json_each(?))"


def _parse_row(row: list[Any]) -> IncidentMessage:
    for index in map(_COLUMNS.index, _SPACE_SEPARATED_COLUMNS):
        row[index] = tuple(row[index].split())
    *fields, evidence_json = row
    evidence = tuple(
        Evidence(Detector(detector), Strength(strength), Reason(*reason))
        for detector, strength, reason in json.loads(evidence_json)
    )
    return IncidentMessage(*fields)._replace(evidence=evidence)


def _format_row(message: IncidentMessage) -> dict[str, object]:
    row: dict[str, Any] = dict(zip(_COLUMNS, message, strict=True))
    joined_values = {column: " ".join(row[column]) for column in _SPACE_SEPARATED_COLUMNS}
    return row | joined_values | {"evidence": [astuple(item) for item in message.evidence]}


async def _select_messages(tx: Transaction, condition: str, *parameters: object) -> list[IncidentMessage]:
    rows = await tx.select_rows(", ".join(_COLUMNS), f"FROM incident_posts WHERE {condition} ORDER BY seq", *parameters)
    return [_parse_row(row) for row in rows]


async def upsert_messages(tx: Transaction, messages: Sequence[IncidentMessage]) -> None:
    """Insert `messages`, or update the causes and content of existing rows. A non-sample never overwrites a sample."""
    columns = [column for column in _COLUMNS if column not in ("deleted_by", "failure", "seq")]
    updates = ", ".join(f"{column} = excluded.{column}" for column in columns[columns.index("edited_at") :])
    await tx.execute(
        f"""INSERT INTO incident_posts ({", ".join(columns)})
        SELECT {", ".join(f"value->>'{column}'" for column in columns)} FROM json_each(?) WHERE true
        ON CONFLICT (incident, message) DO UPDATE SET {updates} WHERE excluded.is_sample OR NOT is_sample""",
        to_json([_format_row(message) for message in messages]),
    )


async def append_evidence(tx: Transaction, message_id: str, edited_at: int, evidence: Evidence) -> None:
    """Add `evidence` to the rows that still have the images of this version of the message, and lack it."""
    await tx.execute(
        """UPDATE incident_posts SET evidence = json_insert(evidence, '$[#]', json(?3))
        WHERE message = ?1 AND edited_at = ?2 AND pictures != '' AND NOT instr(evidence, ?3)""",
        message_id,
        edited_at,
        to_json(astuple(evidence)),
    )


async def list_by_incident_ids(tx: Transaction, incident_ids: Collection[int]) -> list[IncidentMessage]:
    """Return the messages of the incidents `incident_ids`, in insertion order."""
    return await _select_messages(tx, f"incident {_IN_JSON_ARRAY}", to_json(list(incident_ids)))


async def list_by_message_ids(tx: Transaction, message_ids: Collection[str]) -> list[IncidentMessage]:
    """Return the rows for `message_ids` in every incident, in insertion order."""
    return await _select_messages(tx, f"message {_IN_JSON_ARRAY}", to_json(list(message_ids)))


async def record_deletions(
    tx: Transaction, failure_by_message_id: Mapping[str, ActionFailure | None], deleted_by: DeletedBy
) -> None:
    """Record the result of the bot's attempt to delete each message: None for success, or the failure."""
    await tx.execute(
        """UPDATE incident_posts SET failure = coalesce(outcome.value, ''),
            deleted_by = iif(outcome.value IS NULL, ?, deleted_by)
        FROM json_each(?) outcome WHERE message = outcome.key AND (outcome.value IS NULL OR deleted_by = '')""",
        deleted_by,
        to_json(failure_by_message_id),
    )


async def clear_content(tx: Transaction, incident_id: int) -> None:
    """Clear the content and any deletion failure of every message in the incident."""
    await tx.execute(f"UPDATE incident_posts SET {CLEAR_CONTENT_SQL}, failure = '' WHERE incident = ?", incident_id)


async def count_failures(tx: Transaction) -> dict[ActionFailure, int]:
    """Return the number of messages that still exist after a failed deletion, by failure type."""
    return dict(await tx.select_rows("failure, count(*)", "FROM incident_posts WHERE failure != '' GROUP BY failure"))
