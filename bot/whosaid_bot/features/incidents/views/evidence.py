"""Formats why messages are in an incident."""

from collections.abc import Collection, Iterable
from typing import get_args

from whosaid_bot.clock import SECOND
from whosaid_bot.discord_utils.replies import escape_text, format_bullets
from whosaid_bot.locales import Catalogue
from whosaid_bot.locales.spam_reasons import format_reason
from whosaid_bot.storage.incident_messages import DetectionCause
from whosaid_classifier.spam import Detector, Evidence

_MAX_REASON_TEXT_LENGTH = 44


def list_cause_descriptions(translate: Catalogue, causes: Collection[str]) -> list[str]:
    """Return the localized description of each of `causes`, other than being a copy."""
    return [
        translate(f"cause-{cause.replace('_', '-')}")
        for cause in get_args(DetectionCause)
        if cause in causes and cause != "copy"
    ]


def format_evidence(translate: Catalogue, evidence: Iterable[Evidence], causes: Collection[str]) -> list[str]:
    """Return a line for each type of `evidence`, strongest first, and for each of `causes` that none explains."""
    strongest_by_reason: dict[str, Evidence] = {}
    for item in sorted(evidence, key=lambda item: -item.strength):
        strongest_by_reason.setdefault(item.reason.kind, item)
    lines = [_format_item(translate, item) for item in strongest_by_reason.values()]
    explained_causes = set(map(_get_cause, strongest_by_reason.values()))
    return format_bullets(lines + list_cause_descriptions(translate, set(causes) - explained_causes)).splitlines()


def _format_item(translate: Catalogue, item: Evidence) -> str:
    reason = item.reason
    text, date = escape_text(reason.text, _MAX_REASON_TEXT_LENGTH), f"<t:{reason.labelled_at // SECOND}:D>"
    return translate(f"evidence-{item.strength.name.lower()}", reason=format_reason(translate, reason, text, date))


def _get_cause(item: Evidence) -> str:
    """Return the `DetectionCause` that `item` explains."""
    if item.detector == Detector.BEHAVIOUR:
        return item.reason.kind
    return "picture" if item.detector == Detector.IMAGE else "spam"
