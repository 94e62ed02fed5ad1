"""Finds learned copies of a text, which the model would recognize by memorization instead of by style."""

import unicodedata
from collections.abc import Collection

from whosaid_bot.storage import text_search
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.messages import StoredMessage

MAX_COPY_COUNT = 20
"""A text with more copies is a stock phrase, and therefore part of its authors' style."""
_MIN_WEIGHTED_LENGTH = 8


def get_weighted_length(text: str) -> int:
    """Return the number of letters in `text`, counting each wide (Japanese or Korean) letter as two."""
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in text if letter.isalpha())


async def find_copies(tx: Transaction, text: str, channels: Collection[str]) -> list[StoredMessage]:
    """Return the stored copies of `text` in `channels`, or [] if it is too short or too common to identify an
    author.
    """
    if get_weighted_length(text[:200]) < _MIN_WEIGHTED_LENGTH:
        return []
    stored_copies = await text_search.find_messages_by_text(tx, text, channels, MAX_COPY_COUNT + 1)
    return stored_copies if len(stored_copies) <= MAX_COPY_COUNT else []
