"""A per-minute quota for low-priority requests."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class RateLimiter:
    """Serializes requests in FIFO order, and allows at most `requests_per_minute` of them per minute."""

    def __init__(self, requests_per_minute: int) -> None:
        self._requests_per_minute = requests_per_minute
        self._remaining_count = requests_per_minute
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def acquire(self) -> AsyncIterator[None]:
        """Wait for permission to make one request. Sleeps for 60 seconds when the quota is exhausted."""
        async with self._lock:
            if not self._remaining_count:
                await asyncio.sleep(60)
                self._remaining_count = self._requests_per_minute
            self._remaining_count -= 1
            yield
