"""Formats a spam check's reasons for Discord."""

from whosaid_bot.clock import SECOND
from whosaid_bot.discord_utils.replies import escape_text, format_bullets
from whosaid_bot.locales import Catalogue
from whosaid_bot.locales.spam_reasons import format_reason
from whosaid_classifier.spam import Check

_MAX_REASON_COUNT = 5
_MAX_REASON_TEXT_LENGTH = 44


def format_reasons(translate: Catalogue, check: Check) -> str:
    """Return the reasons as a bulleted list of under 1,000 characters, or "" if there are none."""
    return format_bullets(
        format_reason(
            translate,
            reason,
            escape_text(reason.text, _MAX_REASON_TEXT_LENGTH),
            f"<t:{reason.labelled_at // SECOND}:D>",
        )
        for reason in check.evidence[:_MAX_REASON_COUNT]
    )
