"""Assigns messages to incidents.

One button click acts on every message and account of an incident, so the criteria are strict. A regular is added only
for their own behaviour, as is a newcomer in an incident of regulars. A report adds no other account.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from whosaid_bot.clock import DISCORD_EPOCH, HOUR, MINUTE
from whosaid_bot.features.incidents.rules.policy import Action, Standing
from whosaid_bot.features.incidents.rules.watched_messages import (
    MessageContent,
    WatchedMessage,
    extract_content,
    is_copy,
)
from whosaid_bot.features.spam.rules.media import MediaKeys
from whosaid_bot.message import is_snowflake
from whosaid_bot.storage.incident_messages import DetectionCause, IncidentMessage
from whosaid_bot.storage.incidents import Cohort, Incident
from whosaid_classifier.spam import Detector

IDLE_TIMEOUT = HOUR
"""An incident accepts no more messages once it has received none for this long."""
MAX_INCIDENTS_PER_MINUTE = 5
MAX_SAMPLE_COUNT = 50
_MAX_COPY_SAMPLE_COUNT = 10

CONTENT_CAUSES: frozenset[DetectionCause] = frozenset(
    {"spam", "picture", "honeypot", "speed", "crowd", "spread", "repeat", "mentions"}
)
"""Causes that implicate the message's content. A flood may consist of harmless lines, and a report may be false."""
MANUAL_COHORTS = ("reported", "flagged")

type SuspectsByCause = dict[DetectionCause, Sequence[WatchedMessage]]


class IncidentSample(NamedTuple):
    """A message whose content the incident retains, for matching copies and for display."""

    author: str
    channel: str
    content: MessageContent
    causes: Collection[DetectionCause]

    def has_same_content(self, message: WatchedMessage) -> bool:
        return is_copy(message, self.author, self.channel, self.content)


@dataclass(eq=False)
class OpenIncident:
    """An incident that still accepts messages. `id` is 0 until it is stored."""

    id: int
    cohort: Cohort
    opened_at: int
    last_message_at: int
    is_cleaned: bool = False
    samples: list[IncidentSample] = field(default_factory=list)
    authors: set[str] = field(default_factory=set)
    newcomers: set[str] = field(default_factory=set)
    message_ids: set[str] = field(default_factory=set)

    def add_message(self, message: WatchedMessage) -> None:
        if message.is_newcomer and self.cohort not in MANUAL_COHORTS:
            self.newcomers.add(message.author)
            if self.cohort == "regulars":
                self.cohort = "newcomers"
        self.is_cleaned = False
        self.authors.add(message.author)
        self.message_ids.add(message.id)

    def matches_cohort(self, message: WatchedMessage) -> bool:
        """Return whether the author of `message` belongs to the incident's cohort."""
        return self.cohort in (("newcomers", "surge") if message.is_newcomer else ("regulars",))

    def has_original_of(self, message: WatchedMessage, *, is_suspect: bool) -> bool:
        """Return whether `message` is a copy of a sample with one of the `CONTENT_CAUSES`.

        Different authors often send the same brief text by chance, so that needs a crowd or a suspect `message`.
        """
        return any(
            not CONTENT_CAUSES.isdisjoint(sample.causes)
            and (
                is_suspect or sample.author == message.author or not sample.content.is_brief or "crowd" in sample.causes
            )
            and sample.has_same_content(message)
            for sample in self.samples
        )

    def should_keep_sample(self, message: WatchedMessage, causes: Collection[DetectionCause]) -> bool:
        """Return whether to retain the content of `message`: once per content and cause, and for a few channels."""
        known_causes = {cause for sample in self.samples if sample.has_same_content(message) for cause in sample.causes}
        if (CONTENT_CAUSES | {"flag"}).intersection(causes) - known_causes:
            return len(self.samples) < MAX_SAMPLE_COUNT
        is_new_channel = all(sample.channel != message.channel for sample in self.samples)
        return is_new_channel and len(self.samples) < _MAX_COPY_SAMPLE_COUNT


def restore_incidents(
    stored_incidents: Iterable[Incident], rows: Iterable[IncidentMessage]
) -> tuple[list[OpenIncident], list[WatchedMessage]]:
    """Return `stored_incidents` as open incidents, given the `rows` of their messages.

    Also return their undeleted samples, which still count towards a burst that a restart interrupted.
    """
    undeleted_samples = []
    incidents = {
        stored.id: OpenIncident(
            stored.id, stored.cohort, stored.opened_at, stored.last_message_at, stored.status == "cleaned"
        )
        for stored in stored_incidents
    }
    for row in rows:
        incident = incidents[row.incident]
        incident.authors.add(row.author)
        incident.message_ids.add(row.id)
        if not row.by_regular and incident.cohort not in MANUAL_COHORTS:
            incident.newcomers.add(row.author)
        if row.has_content:
            content = extract_content(row.text, MediaKeys(row.images, row.files), is_forward=row.is_comment)
            incident.samples.append(IncidentSample(row.author, row.channel, content, row.causes))
            if not row.deleted_by and "thread_name" not in row.causes and is_snowflake(row.id):
                undeleted_samples.append(_restore_message(row, content))
    return list(incidents.values()), undeleted_samples


def _restore_message(row: IncidentMessage, content: MessageContent) -> WatchedMessage:
    sent_at = DISCORD_EPOCH + (int(row.id) >> 22)
    return WatchedMessage(
        row.id,
        row.author,
        row.author_name,
        row.channel,
        row.thread,
        sent_at,
        row.edited_at,
        max(sent_at, row.edited_at),
        content,
        Standing.REGULAR if row.by_regular else Standing.NEWCOMER,
        tuple(item for item in row.evidence if item.detector != Detector.BEHAVIOUR),
        # A row does not say which kind of quote it is, and a forward's speed must not count.
        is_forward=row.is_comment,
        action=Action.ALERT,
    )


def get_newcomer_ids(incidents: Iterable[OpenIncident]) -> set[str]:
    """Return the newcomers in `incidents`. They stay newcomers, so that posting more cannot raise their standing."""
    return {author for incident in incidents for author in incident.newcomers}


def find_incident_for_copy(
    message: WatchedMessage, incidents: Iterable[OpenIncident], *, is_suspect: bool
) -> OpenIncident | None:
    """Return the incident that has the original of `message`, or None.

    The message must also be suspect, be by one of the incident's authors, or be a newcomer's in an incident of
    newcomers.
    """
    for incident in incidents:
        can_join = (
            is_suspect
            or message.author in incident.authors
            or (message.is_newcomer and incident.matches_cohort(message))
        )
        if can_join and incident.has_original_of(message, is_suspect=is_suspect):
            return incident
    return None


def find_or_create_incident(
    message: WatchedMessage, suspects: SuspectsByCause, incidents: list[OpenIncident]
) -> OpenIncident:
    """Return the incident for a suspect `message` that is not a copy. A new one is appended to `incidents`."""
    now = message.timestamp
    cohort: Cohort = "newcomers" if message.is_newcomer else "regulars"
    suspect_ids = {suspect.id for messages in suspects.values() for suspect in messages}
    for incident in incidents:
        if not incident.is_cleaned and not incident.message_ids.isdisjoint(suspect_ids):
            if incident.cohort in MANUAL_COHORTS:
                incident.cohort = cohort
            if incident.matches_cohort(message):
                return incident
    cohort_incidents = [incident for incident in incidents if incident.matches_cohort(message)]
    for incident in cohort_incidents:
        if message.author in incident.authors:
            return incident
    if message.is_newcomer and not message.content.is_quote:
        for incident in cohort_incidents:
            if incident.cohort == "surge" and abs(now - incident.last_message_at) <= MINUTE:
                return incident
        if sum(abs(now - incident.opened_at) <= MINUTE for incident in cohort_incidents) >= MAX_INCIDENTS_PER_MINUTE:
            cohort = "surge"
    incidents.append(OpenIncident(0, cohort, now, now))
    return incidents[-1]


def find_incident_for_report(message: WatchedMessage, incidents: Sequence[OpenIncident]) -> OpenIncident | None:
    """Return the incident with a report or flag of the same author and content as `message`, or with its original."""
    for incident in incidents:
        if incident.cohort in MANUAL_COHORTS and any(
            sample.author == message.author and sample.has_same_content(message) for sample in incident.samples
        ):
            return incident
    return find_incident_for_copy(message, incidents, is_suspect=False)


def find_imitated_message(
    message: WatchedMessage, suspects: SuspectsByCause, recent_messages: Sequence[WatchedMessage]
) -> WatchedMessage | None:
    """Return the earliest of `suspects` if the others only imitate it, so that its author is the victim; else None.

    It must be plain text that its author sent once, and either only one account repeats it or its author has other
    recent chat.
    """
    messages = {candidate.id: candidate for messages in suspects.values() for candidate in messages}.values()
    earliest = min(messages, key=lambda candidate: candidate.sent_at)
    other_authors = {candidate.author for candidate in messages if candidate is not earliest}
    is_plain = not earliest.content.has_link and not any(earliest.content.media)
    if "spam" in suspects or not is_plain or earliest.author in other_authors or earliest is message:
        return None
    has_chatted = any(
        candidate.author == earliest.author and candidate is not earliest and not candidate.content.is_brief
        for candidate in recent_messages
    )
    return earliest if len(other_authors) == 1 or has_chatted else None
