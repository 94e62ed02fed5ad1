"""The queue of a guild's live messages that await a database write."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from whosaid_bot.message import Message
from whosaid_bot.metrics import QUEUE_DEPTH

_INDEX_BATCH_SIZE = 500
_QUEUE_DEPTH = QUEUE_DEPTH.labels("ingestion")


class IngestionQueue:
    """Group commit: messages that arrive during one write are batched into the next."""

    def __init__(self) -> None:
        self._pending_messages: list[Message] = []
        self._lock = asyncio.Lock()
        self._unindexed_count = 0

    @asynccontextmanager
    async def acquire_batch(self, message: Message) -> AsyncIterator[list[Message]]:
        """Enqueue `message`, acquire the write lock and yield all pending messages.

        The batch is empty if an earlier batch has taken them all.
        """
        self._pending_messages.append(message)
        _QUEUE_DEPTH.inc()
        async with self._lock:
            batch, self._pending_messages = self._pending_messages, []
            _QUEUE_DEPTH.dec(len(batch))
            yield batch

    @asynccontextmanager
    async def drain_and_pause(self) -> AsyncIterator[None]:
        """Wait until the pending messages are written, and block later writes until the context exits."""
        # `asyncio.Lock` is FIFO, so earlier writers finish first.
        async with self._lock:
            yield

    def record_stored_count(self, count: int) -> bool:
        """Add `count` to the unindexed messages, and return whether an author model update is due."""
        self._unindexed_count += count
        is_due = self._unindexed_count >= _INDEX_BATCH_SIZE
        if is_due:
            self._unindexed_count = 0
        return is_due
