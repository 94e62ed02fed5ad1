"""Synchronizes a guild's author model with its database.

Ingestion and erasure write only to the database, and the model replays the database's journal. A restart, another
process's import and a live message therefore share one code path. Predictions read an immutable snapshot. Slow
operations (a large replay, a refit, a save) work on a copy, which then replaces the snapshot.
"""

import asyncio
from contextlib import suppress

from whosaid_bot.errors import StorageError, log
from whosaid_bot.runtime.author_snapshot import AuthorSnapshot, read_journal_changes
from whosaid_bot.runtime.executors import Executors
from whosaid_bot.runtime.model_cache import ModelCache
from whosaid_bot.runtime.tasks import TaskRegistry
from whosaid_bot.storage import backfills, journal
from whosaid_bot.storage.database import Database
from whosaid_bot.storage.index_file import IndexFiles
from whosaid_bot.storage.journal import Checkpoint, JournalCursor
from whosaid_classifier.authors import AuthorModel

BATCH_SIZE = 2000
"""Number of messages processed per step of background work."""

_MAX_INLINE_CHANGE_COUNT = 100
"""Most changes that `get_snapshot` applies inline: the size of one bulk deletion. More go to a background task."""
_MAX_IDLE_INLINE_ADDITION_COUNT = 600
_BACKFILL_GROWTH_FACTOR = 4


class AuthorSync:
    """Provides snapshots of one guild's author model, and refits and saves the model as the database changes."""

    def __init__(
        self,
        database: Database,
        index_files: IndexFiles,
        model_cache: ModelCache,
        executors: Executors,
        tasks: TaskRegistry,
    ) -> None:
        self.lock = asyncio.Lock()
        """Held during slow operations. Holding it blocks rebuilding, refitting and saving the model."""
        self._database = database
        self._index_files = index_files
        self._model_cache = model_cache
        self._executors = executors
        self._tasks = tasks
        self._inline_lock = asyncio.Lock()
        self._load_lock = asyncio.Lock()
        self._snapshot: AuthorSnapshot | None = None
        self._fitted_cursor = self._saved_cursor = JournalCursor()
        self._compacted_removal_id = 0
        self._unreadable_token: str | None = None

    async def get_snapshot(self) -> AuthorSnapshot:
        """Return a snapshot for predictions. The only slow operation that it awaits is loading the model.

        The snapshot is current unless the journal has a large backlog, which a background task then applies.
        """
        async with self._inline_lock:
            if inline_result := await self._apply_inline_changes():
                snapshot, head = inline_result
            else:
                snapshot = await self._get_or_load_snapshot()
                head = snapshot.cursor
        self._model_cache.touch(self, snapshot.model.nbytes)
        if snapshot.cursor != head or self._is_refit_due(snapshot):
            self.schedule_update()
        return snapshot

    async def sync(self, *, refit: bool = False) -> AuthorSnapshot:
        """Apply the whole journal and return the snapshot. With `refit`, also refit the weights if a refit is due."""
        async with self.lock:
            snapshot = await self._replay_journal()
            if refit and self._is_refit_due(snapshot) and not await self._should_defer(snapshot, self._fitted_cursor):
                snapshot = await self._refit_weights(snapshot)
            return snapshot

    def schedule_update(self) -> None:
        """Run `checkpoint_if_due` in the background."""
        self._tasks.start(f"Indexing {self._database.path}", self.checkpoint_if_due)

    async def checkpoint_if_due(self) -> None:
        """Replay the journal, then refit and save if due. Saving at each 25% of growth keeps the total cost linear."""
        await self.sync(refit=True)
        async with self.lock:
            snapshot = await self._replay_journal()
            checkpoint = await self._read_checkpoint()
            has_grown = snapshot.cursor.count_changes_since(checkpoint.cursor) >= max(5000, checkpoint.seq // 4)
            is_due = has_grown and not await self._should_defer(snapshot, checkpoint.cursor)
            if is_due or checkpoint.token == self._unreadable_token:
                await self._save_snapshot(snapshot)

    async def flush(self, *, refit: bool = False) -> None:
        """Purge removed messages from the index on disk and in memory, and save it if the journal backlog is large.

        With `refit`, also refit the weights, so that they depend only on the stored messages and not on arrival order.
        """
        async with self.lock:
            async with self._database.begin_read() as tx:
                head, checkpoint = await journal.get_cursor_and_checkpoint(tx)
                has_removed_messages = await journal.includes_removed_message(tx, checkpoint)
                must_refit = refit and (await journal.load_weights(tx))[0] != head
            must_save = has_removed_messages or head.seq - checkpoint.seq >= max(500, checkpoint.seq // 50)
            if must_save or must_refit or self._snapshot is not None:
                await self._compact_if_unlearned()
                if must_refit:
                    await self._refit_weights(await self._replay_journal())
                if must_save or checkpoint.token == self._unreadable_token:
                    await self._save_snapshot(await self._replay_journal())
                    return
            await self._set_checkpoint(checkpoint._replace(removal_id=head.removal_id), expected_checkpoint=checkpoint)

    def release(self) -> bool:
        """Evict the model from memory, and return whether it was evicted.

        A model with many unsaved changes is saved by a background task, which evicts it afterwards.
        """
        if self._snapshot is not None and not self.lock.locked():
            if self._snapshot.cursor.count_changes_since(self._saved_cursor) > _MAX_INLINE_CHANGE_COUNT:
                self._tasks.start(f"Saving the index of {self._database.path}", self._save_and_release)
            else:
                self._snapshot = None
        return self._snapshot is None

    async def _save_and_release(self) -> None:
        async with self.lock:
            await self._save_snapshot(await self._replay_journal())
            self._snapshot = None
            self._model_cache.discard(self)

    async def _get_or_load_snapshot(self) -> AuthorSnapshot:
        async with self._load_lock:
            return self._snapshot or await self._replay_journal(await self._load_snapshot())

    async def _apply_inline_changes(self) -> tuple[AuthorSnapshot, JournalCursor] | None:
        """Apply a bounded number of journal changes, and return `(snapshot, journal head)`.

        Returns None if the model must be loaded: it is not in memory, or another process has saved a newer one.
        """
        if (snapshot := self._snapshot) is None:
            return None
        start, is_busy = snapshot.cursor, self.lock.locked()
        async with self._database.begin_read(urgent=True) as tx:
            head, checkpoint = await journal.get_cursor_and_checkpoint(tx)
            is_journal_truncated = start.removal_id < checkpoint.removal_id
            # Erased messages must not stay visible until a refit ends, but added ones can wait for the lock's holder.
            is_behind_checkpoint = is_journal_truncated or (
                start.seq < checkpoint.seq and not is_busy and not self.lock.locked()
            )
            # This process publishes a snapshot before it saves one, so a replaced `snapshot` is no reason to load.
            if is_behind_checkpoint and self._snapshot is snapshot and (checkpoint.token or head.seq <= BATCH_SIZE):
                self._snapshot = None
                return None
            if start == head or is_journal_truncated or head.removal_id - start.removal_id > _MAX_INLINE_CHANGE_COUNT:
                return snapshot, head
            should_defer_additions = is_busy and head.seq - start.seq > _MAX_INLINE_CHANGE_COUNT
            max_additions = 0 if should_defer_additions else _MAX_IDLE_INLINE_ADDITION_COUNT
            changes = await read_journal_changes(
                tx, start, head, max_removals=_MAX_INLINE_CHANGE_COUNT, max_additions=max_additions
            )
        if changes.cursor == start:
            return snapshot, head
        next_snapshot = await self._executors.run_foreground(snapshot.apply_changes, changes)
        if self._snapshot is snapshot:
            self._snapshot = next_snapshot
        return next_snapshot, head

    async def _replay_journal(self, snapshot: AuthorSnapshot | None = None) -> AuthorSnapshot:
        """Apply the journal up to its head at the time of the call, then publish and return the resulting snapshot."""
        snapshot = snapshot or self._snapshot or await self._get_or_load_snapshot()
        target_cursor = None
        while True:
            async with self._database.begin_read() as tx:
                head, checkpoint = await journal.get_cursor_and_checkpoint(tx)
                is_journal_truncated = snapshot.cursor.removal_id < checkpoint.removal_id
                if not is_journal_truncated:
                    changes = await read_journal_changes(
                        tx, snapshot.cursor, head, max_removals=BATCH_SIZE, max_additions=BATCH_SIZE
                    )
            if is_journal_truncated:
                snapshot = await self._load_snapshot()
                continue
            if changes.cursor != snapshot.cursor:
                snapshot = await self._executors.run_background(snapshot.apply_changes, changes)
            # Messages may arrive faster than this loop applies them, so stop at the head seen in the first iteration.
            target_cursor = target_cursor or head
            has_all_removals = snapshot.cursor.removal_id == head.removal_id
            is_done = has_all_removals and snapshot.cursor.seq >= target_cursor.seq
            if is_done or (self._snapshot is not None and snapshot.cursor.seq >= self._snapshot.cursor.seq):
                self._snapshot = snapshot
            if is_done:
                self._model_cache.touch(self, snapshot.model.nbytes)
                return snapshot

    async def _load_snapshot(self) -> AuthorSnapshot:
        """Return a snapshot of the saved model, or of an empty model if the index file is missing or unreadable."""
        async with self._database.begin_read(urgent=True) as tx:
            head, checkpoint = await journal.get_cursor_and_checkpoint(tx)
            fitted_cursor, weights = await journal.load_weights(tx)
        model, cursor = AuthorModel(), JournalCursor(removal_id=head.removal_id)
        if checkpoint.token:
            try:
                model = await self._executors.run_background(
                    self._index_files.read_index, checkpoint.token, AuthorModel.load
                )
                cursor = checkpoint.cursor
            except ValueError, StorageError:
                log.info("Rebuilding the index of %s, which is missing, damaged or out of date.", self._database.path)
                self._unreadable_token = checkpoint.token
        self._saved_cursor, self._fitted_cursor, self._compacted_removal_id = cursor, JournalCursor(), cursor.removal_id
        with suppress(ValueError):
            model.load_weights(weights)
            self._fitted_cursor = fitted_cursor
        return AuthorSnapshot(model, cursor)

    def _is_refit_due(self, snapshot: AuthorSnapshot) -> bool:
        return snapshot.cursor.count_changes_since(self._fitted_cursor) >= max(20, self._fitted_cursor.seq // 5)

    async def _should_defer(self, snapshot: AuthorSnapshot, last_cursor: JournalCursor) -> bool:
        """Return whether to defer a refit or save last done at `last_cursor`. A running backfill ends with both."""
        if snapshot.cursor.count_changes_since(last_cursor) >= _BACKFILL_GROWTH_FACTOR * last_cursor.seq:
            return False
        async with self._database.begin_read() as tx:
            return bool(await backfills.get_unfinished_jobs(tx))

    async def _compact_if_unlearned(self) -> None:
        """Compact the index to remove unlearned messages' hashes, which remain in memory as counts that sum to zero.

        Each step publishes its snapshot and releases the previous one, so the index is never in memory twice.
        """
        removal_id = (await self._replay_journal()).cursor.removal_id
        step_index, has_more = 0, removal_id > self._compacted_removal_id
        while has_more:
            snapshot_copy = await self._copy_snapshot(self._snapshot or await self._replay_journal())
            has_more = await self._executors.run_background(snapshot_copy.model.compact_step, step_index)
            self._snapshot, step_index = snapshot_copy, step_index + 1
        self._compacted_removal_id = removal_id

    async def _copy_snapshot(self, snapshot: AuthorSnapshot) -> AuthorSnapshot:
        """Return a copy of `snapshot` for a background thread. Copying runs on the thread that reads the original."""
        return AuthorSnapshot(await self._executors.run_foreground(snapshot.model.snapshot), snapshot.cursor)

    async def _refit_weights(self, snapshot: AuthorSnapshot) -> AuthorSnapshot:
        snapshot_copy = await self._copy_snapshot(snapshot)
        quotas = await self._executors.run_background(snapshot_copy.compute_held_out_quotas)
        async with self._database.begin_read() as tx:
            held_out_messages = await snapshot_copy.fetch_newest_messages(tx, quotas)
        await self._executors.run_background(snapshot_copy.model.fit, held_out_messages)
        self._fitted_cursor = snapshot_copy.cursor
        try:
            async with self._database.begin_write() as tx:
                # Skip the save if another process has since erased messages that the weights were fitted on.
                if snapshot_copy.cursor.removal_id >= (await journal.get_cursor_and_checkpoint(tx))[1].removal_id:
                    await journal.save_weights(tx, snapshot_copy.cursor, snapshot_copy.model.dump_weights())
        except StorageError as error:
            log.warning("The refitted weights were not saved: %s", error)
        return await self._replay_journal(snapshot_copy)

    async def _save_snapshot(self, snapshot: AuthorSnapshot) -> None:
        previous_checkpoint = await self._read_checkpoint()
        snapshot_copy = await self._copy_snapshot(snapshot)
        token = await self._executors.run_background(self._index_files.write_index, snapshot_copy.model.dump())
        await self._replay_journal(snapshot_copy)
        await self._set_checkpoint(Checkpoint(token, *snapshot_copy.cursor), expected_checkpoint=previous_checkpoint)

    async def _read_checkpoint(self) -> Checkpoint:
        async with self._database.begin_read() as tx:
            return (await journal.get_cursor_and_checkpoint(tx))[1]

    async def _set_checkpoint(self, checkpoint: Checkpoint, *, expected_checkpoint: Checkpoint) -> None:
        """Compare-and-swap `expected_checkpoint` for `checkpoint`, then delete the unreferenced index files.

        The swap is skipped if another process has saved or erased in the meantime.
        """
        async with self._database.begin_write() as tx:
            current_checkpoint = (await journal.get_cursor_and_checkpoint(tx))[1]
            has_no_conflict = (
                current_checkpoint == expected_checkpoint and checkpoint.removal_id >= current_checkpoint.removal_id
            )
            if has_no_conflict and checkpoint != current_checkpoint:
                await journal.set_checkpoint(tx, checkpoint)
                current_checkpoint = checkpoint
        self._saved_cursor = current_checkpoint.cursor
        await self._executors.run_background(self._index_files.delete_all_except, current_checkpoint.token)
