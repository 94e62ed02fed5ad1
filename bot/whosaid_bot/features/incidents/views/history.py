"""Formats the moderation history."""

from whosaid_bot.clock import SECOND
from whosaid_bot.features.incidents.views.evidence import list_cause_descriptions
from whosaid_bot.locales import Catalogue
from whosaid_bot.storage.moderation_history import HistoryEntry

_MAX_CAUSE_COUNT = 2


def format_history_entry(translate: Catalogue, entry: HistoryEntry) -> str:
    """Return one line of at most 300 characters. Send it as message content, where clients resolve its mentions."""
    actor = translate("history-actor-automatic" if entry.source == "automatic" else "action-by-unnamed")
    description = translate(
        f"history-action-{entry.action.replace('_', '-')}",
        actor=f"<@{entry.moderator}>" if entry.moderator else actor,
        member=f"<@{entry.member}>" if entry.member else translate("history-member-unnamed"),
        amount=entry.amount,
    )
    shows_causes = entry.action in ("alert", "delete", "time_out", "ban")
    causes = list_cause_descriptions(translate, entry.causes)[:_MAX_CAUSE_COUNT] if shows_causes else []
    parts = [
        f"<t:{entry.created_at // SECOND}:f>",
        f"#{entry.incident}" if entry.incident else "",
        description,
        f"({' / '.join(causes)})" if causes else "",
    ]
    return " ".join(filter(None, parts))
