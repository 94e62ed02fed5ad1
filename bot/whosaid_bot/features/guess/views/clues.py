"""Formats the evidence for an author as a bulleted list for an embed."""

from collections.abc import Sequence

from whosaid_bot.discord_utils.replies import escape_text, format_bullets
from whosaid_bot.locales import Catalogue
from whosaid_classifier.authors import Clue

_MAX_CLUE_COUNT = 8
_MAX_CLUE_LENGTH = 24


def format_clue_list(translate: Catalogue, clues: Sequence[Clue]) -> str:
    """Return the first `_MAX_CLUE_COUNT` of `clues`, one per line, truncated to fit an embed field."""
    return format_bullets(
        translate.format_clue(clue, escape_text(clue.text, _MAX_CLUE_LENGTH)) for clue in clues[:_MAX_CLUE_COUNT]
    )
