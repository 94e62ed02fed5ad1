"""A dry run: replays messages through the live detectors, policy and grouping, and stores nothing."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from whosaid_bot.features.incidents.rules import grouping, triage
from whosaid_bot.features.incidents.rules.assessment import AssessedMessage, assess_messages
from whosaid_bot.features.incidents.rules.author_trust import REGULAR_MIN_MESSAGE_COUNT
from whosaid_bot.features.incidents.rules.behaviour import MAX_RECENT_MESSAGE_COUNT, RECENT_WINDOW
from whosaid_bot.features.incidents.rules.grouping import OpenIncident
from whosaid_bot.features.incidents.rules.policy import Action
from whosaid_bot.features.incidents.rules.watched_messages import IncomingMessage
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import aliases
from whosaid_classifier.spam import Detector, Evidence, Reason, Strength

_MAX_OPEN_INCIDENT_COUNT = 100
_COPY_EVIDENCE = (Evidence(Detector.BEHAVIOUR, Strength.SUSPICIOUS, Reason("incident_copy")),)


class Finding(NamedTuple):
    """A message that would have been in an incident, with the highest action for it."""

    incoming: IncomingMessage
    action: Action
    evidence: tuple[Evidence, ...]


async def resolve_authors(guild_context: GuildContext, batch: Sequence[IncomingMessage]) -> list[IncomingMessage]:
    """Return `batch`, read from a file, with each name that `whosaid map` knows replaced by the member's id."""
    async with guild_context.database.begin_read() as tx:
        messages = await aliases.resolve_aliases(tx, [incoming.message for incoming in batch])
    return [incoming._replace(message=message) for incoming, message in zip(batch, messages, strict=True)]


class Scanner:
    """Judges consecutive batches of history in bounded memory.

    Authors start with the standing that they have today, and become regulars by chatting, as they would in the guild.
    """

    def __init__(self, guild_context: GuildContext) -> None:
        self.message_count = 0
        self.newcomer_message_count = 0
        self.action_counts: Counter[Action] = Counter()
        """The number of returned findings, by action."""
        self._guild_context = guild_context
        self._recent: dict[str, AssessedMessage] = {}
        self._clean_message_counts: Counter[str] = Counter()
        self._incidents: list[OpenIncident] = []
        self._pending_findings: dict[str, Finding] = {}

    async def scan_batch(self, batch: Sequence[IncomingMessage]) -> list[Finding]:
        """Judge `batch`, and return the findings whose action no later message can raise."""
        if not batch:
            return []
        authors = {incoming.message.author for incoming in batch}
        regulars = {author for author in authors if self._clean_message_counts[author] >= REGULAR_MIN_MESSAGE_COUNT}
        assessed = await assess_messages(
            self._guild_context, batch, known_regulars=regulars, standing_at=self._guild_context.clock()
        )
        self.message_count += len(batch)
        self.newcomer_message_count += sum(item.message.is_newcomer for item in assessed)
        earlier = [item.message for item in self._recent.values()]
        self._recent |= {item.message.id: item for item in assessed}
        assignments = await self._guild_context.executors.run_background(
            triage.assign_messages, assessed, earlier, self._incidents
        )
        for _, row, _, action, _ in assignments:
            self._pending_findings[row.id] = Finding(
                self._recent[row.id].incoming, action, row.evidence or _COPY_EVIDENCE
            )
        self._evict_old_state(batch[-1].timestamp)
        return self._pop_findings(
            [message_id for message_id in self._pending_findings if message_id not in self._recent]
        )

    async def finish(self) -> list[Finding]:
        """Return the remaining findings. Call it after the last batch."""
        return self._pop_findings(list(self._pending_findings))

    def _evict_old_state(self, now: int) -> None:
        # Some exports list the newest message first, so age is a distance in either direction.
        recent = [item for item in self._recent.values() if abs(now - item.message.timestamp) <= RECENT_WINDOW]
        previous, self._recent = self._recent, {item.message.id: item for item in recent[-MAX_RECENT_MESSAGE_COUNT:]}
        evicted = [previous[message_id].message for message_id in previous.keys() - self._recent.keys()]
        self._clean_message_counts.update(message.author for message in evicted if not message.action)
        self._incidents = [
            incident for incident in self._incidents if abs(now - incident.last_message_at) <= grouping.IDLE_TIMEOUT
        ][-_MAX_OPEN_INCIDENT_COUNT:]
        for incident in self._incidents:
            incident.message_ids &= self._recent.keys()

    def _pop_findings(self, message_ids: Sequence[str]) -> list[Finding]:
        findings = [self._pending_findings.pop(message_id) for message_id in message_ids]
        self.action_counts.update(finding.action for finding in findings)
        return sorted(findings, key=lambda finding: finding.incoming.timestamp)
