"""Per-guild in-memory caches, and their invalidation on erasure."""

import asyncio
from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol, runtime_checkable

from cachetools import TTLCache

from whosaid_bot.clock import Clock
from whosaid_bot.storage.erasure_rules import Erasure, ErasureCause

DEFAULT_MAX_SIZE = 20_000
_SWEEP_INTERVAL_SECONDS = 30


@runtime_checkable
class Erasable(Protocol):
    """In-memory state that is notified of erasures."""

    def erase(self, erasure: Erasure) -> None:
        """Remove the entries that `erasure` applies to. Called for every edit and deletion, so it must be fast."""


class MessageOrigin(NamedTuple):
    """The ids of the message that a cached value was derived from. Unknown ids are empty."""

    id: str = ""
    author: str = ""
    channel: str = ""
    thread: str = ""


class HasOrigin(Protocol):
    """An object with a message's four ids, such as a `MessageOrigin` or a `Message`."""

    @property
    def id(self) -> str: ...
    @property
    def author(self) -> str: ...
    @property
    def channel(self) -> str: ...
    @property
    def thread(self) -> str: ...


def erasure_applies_to(erasure: Erasure, origin: HasOrigin) -> bool:
    """Return whether `erasure` applies to a cached value derived from the message `origin`.

    Retention and unlearning never apply: they concern stored messages, and cache entries are short-lived.
    """
    match erasure.cause:
        case ErasureCause.EDIT | ErasureCause.DELETION:
            return origin.id in erasure.ids
        case ErasureCause.OPT_OUT | ErasureCause.DEPARTURE:
            return origin.author in erasure.ids
        case ErasureCause.THREAD_REMOVAL:
            return origin.thread in erasure.ids
        case ErasureCause.CHANNEL_REMOVAL | ErasureCause.CHANNEL_DELETION:
            return origin.channel in erasure.ids
        case ErasureCause.RESET:
            return True
        case ErasureCause.RETENTION | ErasureCause.UNLEARNING:
            return False


class ExpiringCache[K, V]:
    """A map whose entries expire `ttl` milliseconds after insertion. For message content, use `MessageCache`."""

    def __init__(self, clock: Clock, ttl: int, max_size: int = DEFAULT_MAX_SIZE) -> None:
        self._entries: TTLCache[K, V, int] = TTLCache(max_size, ttl, clock)
        self._timer: asyncio.TimerHandle | None = None

    def put(self, key: K, value: V) -> None:
        self._entries[key] = value
        if self._timer is None:
            self._evict_expired()

    def get(self, key: K) -> V | None:
        return self._entries.get(key)

    def pop(self, key: K) -> V | None:
        return self._entries.pop(key, None)

    def items(self) -> list[tuple[K, V]]:
        with self._entries.timer:
            return list(self._entries.items())

    def _evict_expired(self) -> None:
        """Evict expired entries on a timer. cachetools evicts only on writes, and a guild may become idle."""
        self._entries.expire()
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(_SWEEP_INTERVAL_SECONDS, self._evict_expired) if self._entries else None


class MessageCache[K, V](ExpiringCache[K, V]):
    """A TTL cache of values derived from messages. `GuildContext.create_cache` registers it for erasures."""

    def __init__(
        self,
        clock: Clock,
        ttl: int,
        max_size: int,
        get_origin: Callable[[V], HasOrigin],
        ignored_causes: Collection[ErasureCause],
    ) -> None:
        super().__init__(clock, ttl, max_size)
        self._get_origin = get_origin
        self._ignored_causes = {*ignored_causes, ErasureCause.UNLEARNING}

    def erase(self, erasure: Erasure) -> None:
        """Remove expired entries and those that `erasure` applies to."""
        if erasure.cause in self._ignored_causes:
            return
        self._entries.expire()
        for key, value in self.items():
            if erasure_applies_to(erasure, self._get_origin(value)):
                self.pop(key)
