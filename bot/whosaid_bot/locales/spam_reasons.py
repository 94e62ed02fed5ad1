"""Formats a spam check's reasons for Discord and the CLI."""

from whosaid_bot.locales import Catalogue
from whosaid_classifier.spam import Reason


def format_reason(translate: Catalogue, reason: Reason, escaped_text: str, formatted_date: str) -> str:
    """Return the localized description of `reason`, given its escaped text and the formatted date of its label."""
    direction = "spam" if reason.weight > 0 else "ham"
    description = translate(f"reason-{reason.kind.replace('_', '-')}", text=escaped_text, leaning=direction)
    return translate("reason-dated", reason=description, date=formatted_date) if reason.labelled_at else description
