"""Parses Discord's `||spoiler||` markup."""

from collections.abc import Iterable

_SPOILER_DELIMITER = "||"


def has_spoiler(text: str) -> bool:
    """Return whether `text` contains a spoiler delimiter."""
    return _SPOILER_DELIMITER in text


def extract_spoilers(texts: Iterable[str]) -> str:
    """Return the contents of all spoilers in `texts`, joined by newlines."""
    return "\n".join(spoiler for text in texts for spoiler in text.split(_SPOILER_DELIMITER)[1:-1:2])
