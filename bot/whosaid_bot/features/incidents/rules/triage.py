"""Applies the behaviour detector, the policy and grouping to a batch. It accesses neither the database nor Discord."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from whosaid_bot.features.incidents.rules import behaviour, grouping
from whosaid_bot.features.incidents.rules.assessment import AssessedMessage
from whosaid_bot.features.incidents.rules.grouping import IncidentSample, OpenIncident, SuspectsByCause
from whosaid_bot.features.incidents.rules.policy import Action, Standing, decide_action
from whosaid_bot.features.incidents.rules.watched_messages import IncomingMessage, WatchedMessage, find_copies
from whosaid_bot.storage.incident_messages import DetectionCause, IncidentMessage
from whosaid_classifier.spam import Detector, Evidence, Strength


class Assignment(NamedTuple):
    """A message's incident and action. `row.incident` is set when the row is stored."""

    incident: OpenIncident
    row: IncidentMessage
    sent_at: int
    action: Action = Action.ALERT
    is_escalation: bool = False
    """Whether the incident already has the row, and only the action is new."""

    @property
    def should_delete(self) -> bool:
        return self.action >= Action.DELETE

    @property
    def should_time_out(self) -> bool:
        return self.action == Action.TIME_OUT


def assign_messages(
    batch: Iterable[AssessedMessage], earlier: Iterable[WatchedMessage], incidents: list[OpenIncident]
) -> list[Assignment]:
    """Return the assignments that `batch` causes, also of `earlier` messages. Updates and extends `incidents`."""
    recent = {message.id: message for message in earlier}
    assignments = []
    for assessed in batch:
        message = assessed.message
        incidents[:] = [item for item in incidents if item.last_message_at >= message.timestamp - grouping.IDLE_TIMEOUT]
        # Neither a thread's name nor a row without a time of day can be part of a pattern.
        if assessed.incoming.is_thread_name or message.time_resolution > behaviour.RECENT_WINDOW:
            assignments += _assign_message(assessed, [message], incidents)
            continue
        recent[message.id] = message
        window = behaviour.filter_within_period(behaviour.RECENT_WINDOW, message, recent.values())
        assignments += _assign_message(assessed, window, incidents)
    return assignments


def assign_manually(
    assessed: AssessedMessage,
    causes: Sequence[DetectionCause],
    recent: Sequence[WatchedMessage],
    incident: OpenIncident,
) -> list[Assignment]:
    """Add a reported or flagged message to `incident` with its author's copies, and for a flag with newcomers' too."""
    message = assessed.message
    candidates = [
        other
        for other in recent
        if other.id != message.id
        and not other.action
        and (other.author == message.author or ("flag" in causes and other.is_newcomer))
    ]
    copies = [] if message.content.is_brief else find_copies(message, candidates)
    return [
        _add_to_incident(incident, message, causes, message.evidence, Action.ALERT, assessed.incoming),
        *(_add_to_incident(incident, copy, ["copy"], (), Action.ALERT) for copy in copies),
    ]


def _assign_message(
    assessed: AssessedMessage, recent: Sequence[WatchedMessage], incidents: list[OpenIncident]
) -> list[Assignment]:
    incoming, message = assessed.incoming, assessed.message
    patterns = behaviour.detect_patterns(message, recent, pings_everyone=incoming.pings_everyone)
    evidence = [*message.evidence, *(pattern.evidence for pattern in patterns)]
    # The author model may have learned the text from another copy.
    is_own_style = assessed.is_own_style and find_copies(message, recent) == [message]
    action = decide_action(evidence, message.standing, is_quote=message.content.is_quote, is_own_style=is_own_style)
    if incoming.is_thread_name:
        # Only deleting the thread would remove its name, and other members' messages with it.
        action = min(action, Action.ALERT)
    if not action and message.standing == Standing.STAFF:
        return []

    suspects: SuspectsByCause = {}
    if action:
        suspects = {"picture" if item.detector == Detector.IMAGE else "spam": [message] for item in message.evidence}
        suspects |= {pattern.cause: pattern.messages for pattern in patterns}
    incident = grouping.find_incident_for_copy(message, incidents, is_suspect=bool(action))
    causes: list[DetectionCause] = [*suspects] if incident is None else [*suspects, "copy"]
    if incident is not None:
        # A second account makes it a raid, so a first author who was left out may be part of it after all.
        should_add_copies = len(incident.authors) == 1 and message.author not in incident.authors
    elif action:
        incident = grouping.find_or_create_incident(message, suspects, incidents)
        should_add_copies = not grouping.CONTENT_CAUSES.isdisjoint(suspects)
    else:
        return []
    suspects["copy"] = _find_cohort_copies(message, recent, incident) if should_add_copies else [message]
    incident.last_message_at = max(incident.last_message_at, message.timestamp)

    causes += ["thread_name"] if incoming.is_thread_name else ["first_post"] if assessed.is_first_message else []
    newest = _add_to_incident(incident, message, causes, evidence, max(action, Action.ALERT), incoming)
    burst = [other for pattern in patterns if pattern.strength >= Strength.STRONG for other in pattern.messages]
    imitated = grouping.find_imitated_message(message, suspects, recent)
    earlier = []
    for cause, messages in suspects.items():
        for other in messages:
            other_action = action if other.action < Action.DELETE and other in burst else Action.ALERT
            if other.action < other_action and other is not imitated:
                owner = next((item for item in incidents if other.id in item.message_ids), incident)
                other_evidence = [*other.evidence, *(item.evidence for item in patterns if other in item.messages)]
                earlier.append(_add_to_incident(owner, other, [cause], other_evidence, other_action))
    return [*earlier, newest]


def _find_cohort_copies(
    message: WatchedMessage, recent: Sequence[WatchedMessage], incident: OpenIncident
) -> list[WatchedMessage]:
    """Return `message` and its earlier copies that would have joined `incident` had they come later."""
    includes_newcomers = message.is_newcomer and incident.matches_cohort(message) and not message.content.is_brief
    return find_copies(
        message,
        (other for other in recent if other.author == message.author or (includes_newcomers and other.is_newcomer)),
    )


def _add_to_incident(
    incident: OpenIncident,
    message: WatchedMessage,
    causes: Sequence[DetectionCause],
    evidence: Sequence[Evidence],
    action: Action,
    incoming: IncomingMessage | None = None,
) -> Assignment:
    """Add `message` to `incident`. It can become a sample only with `incoming`, which has its text."""
    row = IncidentMessage(
        0,
        message.id,
        message.author,
        message.channel,
        message.thread,
        message.edited_at,
        tuple(causes),
        by_regular=not message.is_newcomer,
        author_name=message.author_name,
        evidence=tuple(sorted(evidence, key=lambda item: -item.strength)),
    )
    if incoming is not None and incident.should_keep_sample(message, causes):
        incident.samples.append(IncidentSample(message.author, message.channel, message.content, causes))
        row = row._replace(
            is_sample=True,
            is_comment=message.content.is_quote,
            text=incoming.message.text,
            images=incoming.media.images,
            files=incoming.media.files,
        )
    is_escalation = incoming is None and message.id in incident.message_ids
    message.action = action
    incident.add_message(message)
    return Assignment(incident, row, message.sent_at, action, is_escalation)
