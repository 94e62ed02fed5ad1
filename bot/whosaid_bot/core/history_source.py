"""The interface through which rules read a channel's messages from Discord."""

from collections.abc import Sequence
from typing import Protocol

from whosaid_bot.message import Message


class UnknownChannelError(Exception):
    """Discord reports that the channel or thread does not exist."""


class HistorySource(Protocol):
    """Reads one channel's messages from Discord, with one request per call. `thread` is empty for the channel itself.

    Methods raise `UnknownChannelError` if the channel or thread was deleted. Any other error is inconclusive.
    """

    async def fetch_page(self, thread: str, message_id: str) -> Sequence[Message]:
        """Return consecutive messages, newest first, from `message_id` backwards."""

    async def fetch_message(self, thread: str, message_id: str) -> Message | None:
        """Return the message `message_id`, or None if Discord returns Unknown Message."""
