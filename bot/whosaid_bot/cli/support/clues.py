"""Formats a clue for terminal output and for `--json`."""

from whosaid_bot.locales import get_catalogue
from whosaid_classifier.authors import Clue


def format_clue_line(clue: Clue) -> str:
    """Return `clue` as a bulleted line in English."""
    return f"  • {get_catalogue('en').format_clue(clue, clue.text)}"


def serialize_clue(clue: Clue) -> dict[str, object]:
    """Return `clue` as the object that `--json` prints."""
    return {"kind": clue.kind, "text": clue.text, "ratio": round(clue.ratio, 2), "weight": round(clue.weight, 3)}
