"""Tracks a guild's incidents: adds messages and reports to them, loads them, and closes them."""

import asyncio
from collections.abc import Collection, Sequence
from typing import Literal

from whosaid_bot.clock import HOUR
from whosaid_bot.core.ingestion import find_ids_erased_with_author
from whosaid_bot.features.incidents.rules import grouping, triage
from whosaid_bot.features.incidents.rules.assessment import assess_messages
from whosaid_bot.features.incidents.rules.behaviour import MAX_RECENT_MESSAGE_COUNT, RECENT_WINDOW
from whosaid_bot.features.incidents.rules.grouping import OpenIncident
from whosaid_bot.features.incidents.rules.policy import Action, Standing
from whosaid_bot.features.incidents.rules.scan import Finding
from whosaid_bot.features.incidents.rules.triage import Assignment
from whosaid_bot.features.incidents.rules.watched_messages import IncomingMessage, WatchedMessage
from whosaid_bot.message import Message
from whosaid_bot.runtime.caches import MessageCache
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import incident_messages, incidents, members
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.erasure_rules import Erasure, ErasureCause
from whosaid_bot.storage.incident_messages import IncidentMessage
from whosaid_classifier.spam import Detector, Evidence

_MAX_CAPTION_LENGTH = 80
MAX_REPORTED_INCIDENTS_PER_HOUR = 20
MAX_NEWCOMER_REPORTED_INCIDENTS_PER_HOUR = 5
"""Above this count only regulars' reports open new incidents, so that raiders cannot exhaust the hourly limit."""


class TooManyReportsError(Exception):
    """The hourly limit on incidents opened by reports has been reached."""


class IncidentTracker:
    """Assigns one guild's messages to incidents, and caches the open ones. Each `GuildContext` has one instance."""

    def __init__(self, guild_context: GuildContext) -> None:
        self._guild_context = guild_context
        self._lock = asyncio.Lock()
        self._open_incidents_cache: list[OpenIncident] | None = None
        """None when invalidated; it is then reloaded from the database."""
        self._erasure_count = 0
        self._has_restored_recent_messages = False
        # `process_batch` replaces an edited message, and `erase` handles deletions.
        self._recent_messages: MessageCache[str, WatchedMessage] = guild_context.create_cache(
            RECENT_WINDOW,
            MAX_RECENT_MESSAGE_COUNT,
            get_origin=lambda message: message,
            ignored_causes={ErasureCause.EDIT, ErasureCause.DELETION},
        )
        self._memory_only_messages: MessageCache[tuple[int, str], IncidentMessage] = guild_context.create_cache(
            HOUR,
            MAX_RECENT_MESSAGE_COUNT,
            get_origin=lambda message: message,
            ignored_causes={ErasureCause.EDIT, ErasureCause.DELETION},
        )
        """Messages of opted-out members, whose database rows have neither author nor content."""

    def erase(self, erasure: Erasure) -> None:
        """Forget deleted messages, and invalidate the cache of open incidents if `erasure` may change their rows."""
        for message_id in erasure.ids if erasure.cause == ErasureCause.DELETION else ():
            # A deleted message of an incident still counts towards its author's burst.
            if (message := self._recent_messages.get(message_id)) and message.action:
                message.action = max(message.action, Action.DELETE)
            else:
                self._recent_messages.pop(message_id)
        if erasure.cause in (ErasureCause.EDIT, ErasureCause.DELETION, ErasureCause.UNLEARNING):
            reported_incidents = (
                incident for incident in self._open_incidents_cache or () if incident.cohort == "reported"
            )
            if all(incident.message_ids.isdisjoint(erasure.ids) for incident in reported_incidents):
                return
        self._open_incidents_cache = None
        self._erasure_count += 1

    async def process_batch(self, batch: Sequence[IncomingMessage]) -> list[Assignment]:
        """Judge the new or edited messages in `batch`, then store and return the resulting assignments."""
        guild_context = self._guild_context
        async with self._lock:
            # A pin or a link preview also arrives as an edit.
            known_versions = await self._find_stored_versions([item.message for item in batch if item.is_edit])
            batch = [item for item in batch if self._is_current(item, known_versions)]
            if not batch:
                return []
            open_incidents = await self._load_open_incidents(min(incoming.timestamp for incoming in batch))
            assessed = await assess_messages(guild_context, batch, grouping.get_newcomer_ids(open_incidents))
            assessed = [item for item in assessed if guild_context.config.is_watched(item.message.channel)]
            recent_messages = self._list_recent_messages()
            for item in assessed:
                if not item.incoming.is_thread_name:
                    self._recent_messages.put(item.message.id, item.message)
            assignments = await guild_context.executors.run_background(
                triage.assign_messages, assessed, recent_messages, open_incidents
            )
            await self._save_assignments(assignments)
        return assignments

    async def add_findings(self, findings: Sequence[Finding]) -> list[Assignment]:
        """Raise incidents for the `findings` of a dry run that are in none, and return alert-only assignments."""
        guild_context = self._guild_context
        async with self._lock:
            batch = sorted((finding.incoming for finding in findings), key=lambda incoming: incoming.timestamp)
            known_versions = await self._find_stored_versions([incoming.message for incoming in batch])
            batch = [item for item in batch if self._is_current(item, known_versions)]
            if not batch:
                return []
            now = guild_context.clock()
            assessed = await assess_messages(guild_context, batch, standing_at=now)
            assignments = await guild_context.executors.run_background(triage.assign_messages, assessed, [], [])
            for assignment in assignments:
                # Retention counts from this time, and the messages may be older than its period.
                assignment.incident.last_message_at = now
            await self._save_assignments(assignments)
            self._open_incidents_cache = None
        return [assignment._replace(action=Action.ALERT) for assignment in assignments if not assignment.is_escalation]

    def should_read_image_text(self, incoming: IncomingMessage) -> bool:
        """Return whether the slow OCR is worth running on `incoming`, which `process_batch` has just judged."""
        message = self._recent_messages.get(incoming.message.id)
        if message is None or not incoming.media.images or message.standing == Standing.STAFF:
            return False
        # OCR's own result is discarded if it comes too late, and must not cause another request.
        if incoming.extra_evidence or message.action >= Action.DELETE:
            return False
        if any(item.detector == Detector.IMAGE for item in message.evidence):
            return False
        is_mostly_images = len(incoming.media.images) > 1 and len(incoming.message.text) <= _MAX_CAPTION_LENGTH
        return message.is_newcomer or is_mostly_images or message.action == Action.ALERT

    async def find_judged_ids(self, messages: Sequence[Message]) -> set[str]:
        """Return the ids of `messages` whose current version is in an incident or was judged recently."""
        versions = await self._find_stored_versions(messages)
        versions |= {(message.id, message.edited_at) for _, message in self._recent_messages.items()}
        return {message.id for message in messages if (message.id, message.edited_at) in versions}

    async def add_report(self, incoming: IncomingMessage, reporter: str, *, by_newcomer: bool, now: int) -> int:
        """Store the report of `incoming` by `reporter`, and return the id of the message's new or existing incident."""
        limit = MAX_NEWCOMER_REPORTED_INCIDENTS_PER_HOUR if by_newcomer else MAX_REPORTED_INCIDENTS_PER_HOUR
        async with self._lock:
            row = await self._find_row(incoming.message)
            incident_id = (
                row.incident if row else await self._add_manually(incoming, "report", now, max_reported_count=limit)
            )
            async with self._guild_context.database.begin_write() as tx:
                has_opted_out = (await members.get_member(tx, reporter)).consent == "out"
                await incidents.add_report(tx, incident_id, "" if has_opted_out else reporter)
        return incident_id

    async def append_evidence(self, message: Message, evidence: Evidence) -> None:
        """Store `evidence` about the images of `message` for its alert. It changes no action."""
        async with self._guild_context.database.begin_write() as tx:
            await incident_messages.append_evidence(tx, message.id, message.edited_at, evidence)

    async def add_flagged_message(self, incoming: IncomingMessage, *, now: int) -> int:
        """Add a message that a moderator flagged, and its copies, to an incident. Return the incident's id.

        If the message's incident was dismissed, it is reopened.
        """
        async with self._lock:
            row = await self._find_row(incoming.message)
            async with self._guild_context.database.begin_write() as tx:
                if row and (incident := await incidents.find_incident(tx, row.incident)):
                    await incidents.extend_incident(tx, incident.id, incident.cohort, now)
                    self._open_incidents_cache = None
                    if incident.status == "dismissed":
                        await self._set_dismissed(tx, incident.id, is_dismissed=False)
            return await self._add_manually(incoming, "flag", now, stored_row=row)

    async def load_messages(self, tx: Transaction, incident_ids: Collection[int]) -> list[IncidentMessage]:
        """Return the messages of `incident_ids`, with the authors and content that are cached only in memory."""
        cached_messages = dict(self._memory_only_messages.items())
        return [
            _merge_cached_fields(row, cached_messages.get((row.incident, row.id)))
            for row in await incident_messages.list_by_incident_ids(tx, incident_ids)
        ]

    def cache_message(self, message: IncidentMessage) -> None:
        """Cache for an hour a `message` whose author and content must not be stored in the database."""
        is_only_reported = message.causes == ("report",)
        self._memory_only_messages.put(
            (message.incident, message.id), message.strip_content() if is_only_reported else message
        )

    async def close_if_cleaned(self, incident_id: int, exempt_ids: Collection[str]) -> int:
        """Return the count of undeleted messages outside `exempt_ids`, and close the incident if it is 0."""
        async with self._lock, self._guild_context.database.begin_write() as tx:
            messages = await incident_messages.list_by_incident_ids(tx, [incident_id])
            remaining_count = sum(not message.deleted_by and message.id not in exempt_ids for message in messages)
            if not remaining_count:
                await incidents.set_status(tx, incident_id, "cleaned")
                self._open_incidents_cache = None
        return remaining_count

    async def dismiss_incident(self, incident_id: int) -> None:
        """Close the incident as a false positive, and erase its messages' content."""
        async with self._lock, self._guild_context.database.begin_write() as tx:
            for key, cached_message in self._memory_only_messages.items():
                if cached_message.incident == incident_id:
                    self._memory_only_messages.put(key, cached_message.strip_content())
            await incident_messages.clear_content(tx, incident_id)
            await self._set_dismissed(tx, incident_id, is_dismissed=True)

    async def reset_behaviour(self, author_ids: Collection[str]) -> None:
        """Stop counting the recent messages of `author_ids`, so that a released owner's warning extends no burst."""
        async with self._lock:
            for message_id, message in self._recent_messages.items():
                if message.author in author_ids:
                    self._recent_messages.pop(message_id)

    async def _set_dismissed(self, tx: Transaction, incident_id: int, *, is_dismissed: bool) -> None:
        for row in await incident_messages.list_by_incident_ids(tx, [incident_id]):
            if message := self._recent_messages.get(row.id):
                message.is_dismissed = is_dismissed
        await incidents.set_status(tx, incident_id, "dismissed" if is_dismissed else "open")
        self._open_incidents_cache = None

    def _list_recent_messages(self) -> list[WatchedMessage]:
        return sorted((message for _, message in self._recent_messages.items()), key=lambda message: message.timestamp)

    def _is_current(self, incoming: IncomingMessage, known_versions: Collection[tuple[str, int]]) -> bool:
        """Return whether `incoming` is new. Late evidence counts if its message was not edited or deleted meanwhile."""
        message = incoming.message
        if not incoming.extra_evidence:
            return (message.id, message.edited_at) not in known_versions
        cached = self._recent_messages.get(message.id)
        return (
            cached is not None
            and cached.edited_at == message.edited_at
            and cached.action < Action.DELETE
            and not cached.is_dismissed
        )

    async def _find_stored_versions(self, messages: Sequence[Message]) -> set[tuple[str, int]]:
        """Return `(id, edited_at)` of every incident row for `messages`."""
        if not messages:
            return set()
        async with self._guild_context.database.begin_read() as tx:
            rows = await incident_messages.list_by_message_ids(tx, [message.id for message in messages])
        return {(row.id, row.edited_at) for row in rows}

    async def _find_row(self, message: Message) -> IncidentMessage | None:
        """Return the newest incident row for this version of `message`, or None."""
        async with self._guild_context.database.begin_read() as tx:
            rows = await incident_messages.list_by_message_ids(tx, [message.id])
        return next((row for row in reversed(rows) if row.edited_at >= message.edited_at), None)

    async def _add_manually(
        self,
        incoming: IncomingMessage,
        cause: Literal["report", "flag"],
        now: int,
        *,
        stored_row: IncidentMessage | None = None,
        max_reported_count: int | None = None,
    ) -> int:
        """Add `incoming` to the incident of `stored_row`, a matching one or a new one, and return its id."""
        open_incidents = await self._load_open_incidents(now)
        [assessed] = await assess_messages(self._guild_context, [incoming])
        incident = next((other for other in open_incidents if stored_row and other.id == stored_row.incident), None)
        incident = incident or grouping.find_incident_for_report(assessed.message, open_incidents)
        if incident is None:
            reported_count = sum(other.cohort == "reported" and not other.is_cleaned for other in open_incidents)
            if max_reported_count is not None and reported_count >= max_reported_count:
                raise TooManyReportsError
            incident = OpenIncident(0, "reported" if cause == "report" else "flagged", now, now)
            open_incidents.append(incident)
        if cached := self._recent_messages.get(assessed.message.id):
            cached.action = max(cached.action, Action.ALERT)
        causes = list(dict.fromkeys([*(stored_row.causes if stored_row else ()), cause]))
        await self._save_assignments(triage.assign_manually(assessed, causes, self._list_recent_messages(), incident))
        return incident.id

    async def _load_open_incidents(self, now: int) -> list[OpenIncident]:
        since = now - grouping.IDLE_TIMEOUT
        if self._open_incidents_cache is not None:
            self._open_incidents_cache = [
                incident for incident in self._open_incidents_cache if incident.last_message_at >= since
            ]
            return self._open_incidents_cache
        initial_erasure_count = self._erasure_count
        async with self._guild_context.database.begin_read() as tx:
            stored_incidents = await incidents.list_active_incidents(tx, since)
            messages = await self.load_messages(tx, [incident.id for incident in stored_incidents])
        restored_incidents, recent_messages = await self._guild_context.executors.run_background(
            grouping.restore_incidents, stored_incidents, messages
        )
        if self._erasure_count == initial_erasure_count:
            self._open_incidents_cache = restored_incidents
            if not self._has_restored_recent_messages:
                self._has_restored_recent_messages = True
                for message in recent_messages:
                    self._recent_messages.put(message.id, message)
        return restored_incidents

    async def _save_assignments(self, assignments: Sequence[Assignment]) -> None:
        if not assignments:
            return
        try:
            async with self._guild_context.database.begin_write() as tx:
                for incident in dict.fromkeys(assignment.incident for assignment in assignments):
                    if not await incidents.extend_incident(tx, incident.id, incident.cohort, incident.last_message_at):
                        incident.id = await incidents.insert_incident(tx, incident.cohort, incident.last_message_at)
                await incident_messages.upsert_messages(tx, await self._build_storable_rows(tx, assignments))
        except BaseException:
            self._open_incidents_cache = None
            raise

    async def _build_storable_rows(self, tx: Transaction, assignments: Sequence[Assignment]) -> list[IncidentMessage]:
        """Return the rows of `assignments`.

        The author and content of opted-out members' messages are moved to the cache.
        """
        messages = [Message(item.row.id, item.row.author, "", sent_at=item.sent_at) for item in assignments]
        opted_out_ids = await find_ids_erased_with_author(tx, messages)
        rows = [_build_row(assignment) for assignment in assignments if not assignment.is_escalation]
        for row in rows:
            if row.id in opted_out_ids:
                self.cache_message(row)
        return [
            row.strip_content()._replace(author="", author_name="") if row.id in opted_out_ids else row for row in rows
        ]


def _build_row(assignment: Assignment) -> IncidentMessage:
    """Return the row to store. Only a sample keeps the evidence that can quote its text."""
    row = assignment.row
    evidence = tuple(item for item in row.evidence if row.is_sample or item.detector == Detector.BEHAVIOUR)
    return row._replace(incident=assignment.incident.id, evidence=evidence)


def _merge_cached_fields(row: IncidentMessage, cached_message: IncidentMessage | None) -> IncidentMessage:
    if cached_message is None or row.author or row.has_content:
        return row
    return cached_message._replace(deleted_by=row.deleted_by, failure=row.failure, seq=row.seq, causes=row.causes)
