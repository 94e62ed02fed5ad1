"""Summarizes each incident in the moderation history in a few lines."""

from collections.abc import Iterable, Sequence

from whosaid_bot.clock import SECOND
from whosaid_bot.features.incidents.views.evidence import list_cause_descriptions
from whosaid_bot.locales import Catalogue
from whosaid_bot.storage.moderation_history import HistoryEntry

_SUMMARIZED_ACTIONS = ("delete", "time_out", "ban", "lift_timeout", "lift_ban", "label_ham", "request_review")
_MAX_MENTION_COUNT = 3
_MAX_CAUSE_COUNT = 2


def format_incident_summary(translate: Catalogue, entries: Sequence[HistoryEntry]) -> str:
    """Return when, where and why one incident's `entries` began, and who took which action."""
    causes = list_cause_descriptions(translate, {cause for entry in entries for cause in entry.causes})
    heading = [
        f"**#{entries[0].incident}** <t:{min(entry.created_at for entry in entries) // SECOND}:f>",
        _join_mentions(f"<@{entry.member}>" for entry in entries if entry.member),
        _join_mentions(f"<#{entry.channel}>" for entry in entries if entry.channel),
        " / ".join(causes[:_MAX_CAUSE_COUNT]),
    ]
    outcomes = []
    for action in _SUMMARIZED_ACTIONS:
        if matches := [entry for entry in entries if entry.action == action]:
            count = sum(entry.amount for entry in matches) if action == "delete" else len(matches)
            actors = _join_mentions(filter(None, (_format_actor(translate, entry) for entry in matches)))
            outcome = translate(f"incidents-outcome-{action.replace('_', '-')}", count=count)
            outcomes.append(f"{outcome} ({actors})" if actors else outcome)
    return f"{' · '.join(filter(None, heading))}\n> {' · '.join(outcomes) or translate('incidents-no-outcome')}"


def _format_actor(translate: Catalogue, entry: HistoryEntry) -> str:
    if entry.source == "automatic":
        return translate("history-actor-automatic")
    return entry.moderator and f"<@{entry.moderator}>"


def _join_mentions(mentions: Iterable[str]) -> str:
    unique_mentions = list(dict.fromkeys(mentions))
    omitted_count = len(unique_mentions) - _MAX_MENTION_COUNT
    return " ".join(unique_mentions[:_MAX_MENTION_COUNT]) + (f" +{omitted_count}" if omitted_count > 0 else "")
