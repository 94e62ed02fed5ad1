"""The per-guild context objects of this process, and the registry that opens them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from copy import replace
from typing import Any, Self, cast

from whosaid_bot.clock import MINUTE, Clock, CorrectedClock, TimeAnchor, get_system_time
from whosaid_bot.message import Message
from whosaid_bot.runtime.author_sync import AuthorSync
from whosaid_bot.runtime.caches import DEFAULT_MAX_SIZE, Erasable, HasOrigin, MessageCache
from whosaid_bot.runtime.executors import Executors
from whosaid_bot.runtime.inbox import IngestionQueue
from whosaid_bot.runtime.model_cache import ModelCache
from whosaid_bot.runtime.spam_filter import SpamFilter
from whosaid_bot.runtime.tasks import TaskRegistry
from whosaid_bot.storage import config, erasure_rules, time_anchor, vacuum_state
from whosaid_bot.storage.config import Config
from whosaid_bot.storage.connections import ConnectionPool
from whosaid_bot.storage.data_directory import DataDirectory
from whosaid_bot.storage.database import Database, Transaction
from whosaid_bot.storage.erasure_rules import Erasure, ErasureCause
from whosaid_bot.storage.index_file import IndexFiles


class GuildContext:
    """The database, models and in-memory state of one guild, or of the CLI's local database."""

    def __init__(self, name: str, database: Database, guild_registry: GuildRegistry) -> None:
        self.name = name
        self.database = database
        self.clock = clock = guild_registry.clock
        self.executors = guild_registry.executors
        self.config = Config()
        self._saved_anchor: TimeAnchor | None = None
        self.tasks = TaskRegistry()
        self.author_sync = AuthorSync(
            database,
            IndexFiles(guild_registry.data_directory, name),
            guild_registry.model_cache,
            self.executors,
            self.tasks,
        )
        self.spam_filter = SpamFilter(database, guild_registry.model_cache, self.executors, self.tasks, clock)
        self._erasables: list[Erasable] = []
        self._states: dict[object, object] = {}
        self.recent_messages: MessageCache[str, Message] = self.create_cache(
            MINUTE, get_origin=lambda message: message, ignored_causes={ErasureCause.EDIT, ErasureCause.DELETION}
        )
        """Recent messages by id, for a flag that arrives after the deletion. Message events update and remove them."""
        self.checked_messages: MessageCache[str, Message] = self.create_cache(
            15 * MINUTE, 1000, get_origin=lambda message: message, ignored_causes={ErasureCause.DELETION}
        )
        """Messages that a moderator checked and may yet label, by the token in the reply's buttons."""
        self.ingestion_queue = IngestionQueue()
        self.erasure_lock = asyncio.Lock()
        """Held while pending erasure requests are executed."""
        self.retokenize_lock = guild_registry.retokenize_lock
        self.synced_channel_ids: set[str] = set()
        """Channels with no missed gateway event since their last catch-up."""
        self.last_message_at = 0
        """The `sent_at` of the newest message received from the gateway."""
        database.on_error = self.synced_channel_ids.clear

    async def load(self) -> None:
        """Read `config` and the saved time anchor."""
        async with self.database.begin_read() as tx:
            self.config = await config.load_config(tx)
            self._saved_anchor = await time_anchor.load_anchor(tx)

    def get_confirmed_time(self) -> int:
        """Return the time to use for anything that expires data. Unlike `clock()`, it is never too late."""
        return self.clock.get_confirmed_time(self._saved_anchor)

    def get_grace_start_time(self) -> int:
        """Return the time at which a grace period starts now. A slow clock must not shorten the period."""
        return max(self.clock(), self._saved_anchor.timestamp if self._saved_anchor else 0)

    async def save_confirmed_time(self, tx: Transaction) -> None:
        """Save the confirmed time for the next process, unless nothing from Discord has ever confirmed one."""
        if anchors := [anchor for anchor in (self.clock.anchor, self._saved_anchor) if anchor]:
            lower_bound = max(anchor.get_lower_bound() for anchor in anchors)
            self._saved_anchor = TimeAnchor.create(min(self.get_grace_start_time(), lower_bound))
            await time_anchor.save_anchor(tx, self._saved_anchor)

    def get_state[StateT](self, state_factory: Callable[[GuildContext], StateT]) -> StateT:
        """Return this guild's singleton of `state_factory`, created on first use. An `Erasable` gets every erasure."""
        if state_factory not in self._states:
            state = self._states[state_factory] = state_factory(self)
            if isinstance(state, Erasable):
                self._erasables.append(state)
        return cast(StateT, self._states[state_factory])

    def create_cache[K, V](
        self,
        ttl: int,
        max_size: int = DEFAULT_MAX_SIZE,
        *,
        get_origin: Callable[[V], HasOrigin],
        ignored_causes: Collection[ErasureCause] = (),
    ) -> MessageCache[K, V]:
        """Create a cache whose entries are erased with the message `get_origin(value)`, except for `ignored_causes`."""
        cache: MessageCache[K, V] = MessageCache(self.clock, ttl, max_size, get_origin, ignored_causes)
        self._erasables.append(cache)
        return cache

    async def erase(
        self, tx: Transaction, cause: ErasureCause, ids: Collection[str] = (), *, retention_cutoff: int = 0
    ) -> None:
        """Apply an erasure of `cause` for `ids` to every table, cache and feature state."""
        now = self.get_confirmed_time() if cause == ErasureCause.RETENTION else self.clock()
        erasure = Erasure(cause, frozenset(ids), now, retention_cutoff)
        changed_rows_before = await vacuum_state.get_total_changes(tx)
        await erasure_rules.apply_erasure(tx, erasure)
        if cause == ErasureCause.UNLEARNING or await vacuum_state.get_total_changes(tx) != changed_rows_before:
            await vacuum_state.record_erasing_write(tx)
        self.erase_from_memory(erasure)

    def erase_from_memory(self, erasure: Erasure) -> None:
        """Apply an erasure to every cache and every feature's state."""
        for erasable in tuple(self._erasables):
            erasable.erase(erasure)

    @asynccontextmanager
    async def begin_config_write(self) -> AsyncIterator[Transaction]:
        """Yield a write transaction, and reload `config` when it commits."""
        async with self.database.begin_write() as tx:
            yield tx
            await self.save_confirmed_time(tx)
            new_config = await config.load_config(tx)
        self.config = new_config

    async def update_config(self, **changes: Any) -> None:
        """Save `changes` to the fields of the guild's `Config`."""
        async with self.begin_config_write() as tx:
            await config.save_settings(tx, replace(await config.load_config(tx), **changes))

    async def close(self) -> None:
        """Write the queued messages, cancel the guild's tasks and close its database."""
        async with self.ingestion_queue.drain_and_pause():
            await self.tasks.stop()
            await self.database.close()


class GuildRegistry:
    """Opens each `GuildContext` once, and owns their shared executors, connection pool and model cache."""

    def __init__(self, data_directory: DataDirectory, clock: Clock = get_system_time) -> None:
        self.data_directory = data_directory
        self.clock = CorrectedClock(clock)
        self.model_cache = ModelCache()
        self.executors = Executors()
        self.retokenize_lock = asyncio.Lock()
        """Serializes the retokenization of all guilds after an upgrade, to leave CPU time for commands."""
        self._connection_pool = ConnectionPool(data_directory.key)
        self._contexts: dict[str, GuildContext] = {}
        self._loaded_contexts: set[GuildContext] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def open(self, name: str) -> GuildContext:
        """Return the context for `name`, creating its database if it does not exist."""
        if name not in self._contexts:
            self._contexts[name] = GuildContext(
                name, Database(self.data_directory.get_database_path(name), self._connection_pool), self
            )
        guild_context = self._contexts[name]
        if guild_context not in self._loaded_contexts:
            await guild_context.load()
            self._loaded_contexts.add(guild_context)
        return guild_context

    async def find(self, name: str) -> GuildContext | None:
        """Return the context for `name`, or None if it has no database."""
        return (
            await self.open(name)
            if name in self._contexts or self.data_directory.get_database_path(name).exists()
            else None
        )

    def create_placeholder(self, name: str) -> GuildContext:
        """Return a context with an empty database that has no file, so that reading a missing database creates none."""
        self._contexts[name] = GuildContext(name, Database(None, self._connection_pool), self)
        return self._contexts[name]

    async def remove(self, name: str) -> None:
        """Close the context for `name` and delete its files."""
        if guild_context := self._contexts.get(name):
            await guild_context.close()
            self._loaded_contexts.discard(guild_context)
            self.model_cache.discard(guild_context.author_sync)
            self.model_cache.discard(guild_context.spam_filter)
        try:
            await asyncio.to_thread(self.data_directory.delete_database, name, self.clock)
        finally:
            self._contexts.pop(name, None)

    async def close(self) -> None:
        """Close every context and shut down the executors."""
        await asyncio.gather(*(guild_context.close() for guild_context in self._contexts.values()))
        await self.executors.close()
