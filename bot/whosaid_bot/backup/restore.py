"""Replaces the current databases with those of a backup, without undoing an opt-out or an erasure."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from tempfile import TemporaryDirectory

from whosaid_bot.backup import erasure_replay
from whosaid_bot.backup.erasure_replay import ReplayCounts
from whosaid_bot.core import consent, erasure
from whosaid_bot.errors import StorageError, WhosaidError
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.storage import atomic_replace, database_files, members
from whosaid_bot.storage.data_directory import DataDirectory
from whosaid_bot.storage.database_files import RowCounts


class CurrentDatabaseState(Enum):
    """The state of the database that a restore would replace."""

    READABLE = auto()
    CORRUPT = auto()
    MISSING = auto()
    ERASED = auto()
    """The database was deleted after the backup was made, so it is not restored."""


@dataclass(frozen=True)
class RestorePlan:
    """The effect that a restore will have on one database."""

    name: str
    current_state: CurrentDatabaseState
    counts_after: RowCounts | None = None
    counts_before: RowCounts | None = None
    replay_counts: ReplayCounts | None = None
    salvaged_opt_out_count: int | None = None
    """The number of opt-outs read from a corrupt database, or None if its `members` table is unreadable."""
    is_format_1: bool = False
    """Whether the backup has format 1, in which some erasures were not logged."""


class RestoreTransaction:
    """A restore that is staged on copies, one database at a time. Nothing changes until `commit`."""

    def __init__(
        self,
        data_directory: DataDirectory,
        staging_directory: DataDirectory,
        backup_directory: Path,
        other_keys: Sequence[bytes],
    ) -> None:
        self._data_directory = data_directory
        self._staging_directory = staging_directory
        self._backup_directory = backup_directory
        self._other_keys = other_keys

    async def stage_database(self, name: str) -> RestorePlan:
        """Verify the backup's database `name`, replay later erasures on a staged copy, and return the resulting
        plan.
        """
        self._copy_from_backup(name)
        deleted_at = self._data_directory.get_deletion_time(name)
        if deleted_at and database_files.has_data_before(self._staging_directory, name, deleted_at):
            self._staging_directory.get_database_path(name).unlink()
            return RestorePlan(name, CurrentDatabaseState.ERASED)
        if not self._data_directory.get_database_path(name).exists():
            await self._apply_member_rows(name, [], [], [])
            return RestorePlan(
                name, CurrentDatabaseState.MISSING, database_files.count_rows(self._staging_directory, name)
            )
        # Work on a copy: opening the current database would migrate it, even if the operator then cancels.
        with TemporaryDirectory(dir=self._staging_directory.path) as temporary_directory:
            current_copy = DataDirectory(Path(temporary_directory), self._data_directory.key)
            database_files.copy_database(name, self._data_directory.path, current_copy.path)
            if current_copy.can_decrypt(name):
                try:
                    self._check_replaceable(name)
                    return await self._replay_erasures(name, current_copy)
                except StorageError as error:
                    if error.error_type != "damaged":
                        raise
            return await self._salvage_opt_outs(name, current_copy)

    def commit(self) -> None:
        """Atomically replace the current databases with the staged ones."""
        atomic_replace.commit_staged_files(self._data_directory.path)

    def _copy_from_backup(self, name: str) -> None:
        """Copy database `name` from the backup to the staging directory, verify it and re-encrypt it with the
        current key.
        """
        database_files.copy_database(name, self._backup_directory, self._staging_directory.path)
        backup_path = self._backup_directory / f"{name}.db"
        candidates = (
            DataDirectory(self._staging_directory.path, key) for key in (self._staging_directory.key, *self._other_keys)
        )
        if (staged_copy := next((candidate for candidate in candidates if candidate.can_decrypt(name)), None)) is None:
            raise WhosaidError(
                f"{backup_path} is damaged, or was made with another key: name a file that holds that key with "
                "--key-file. Nothing was changed."
            )
        try:
            staged_copy.verify_database(name)
        except StorageError as error:
            if error.error_type == "damaged":
                raise WhosaidError(f"{backup_path} is damaged. Try an earlier backup. Nothing was changed.") from None
            raise WhosaidError(str(error).replace(str(staged_copy.get_database_path(name)), str(backup_path))) from None
        if staged_copy.key != self._staging_directory.key:
            database_files.change_key(staged_copy, name, self._staging_directory.key)

    def _check_replaceable(self, name: str) -> None:
        try:
            database_files.ensure_replaceable(self._data_directory, name)
        except StorageError as error:
            if error.error_type != "newer":
                raise
            raise WhosaidError(
                f"{error} To go back to this release all the same, move its files away first: "
                "the opt-outs and erasures made since the backup are then lost."
            ) from None

    async def _replay_erasures(self, name: str, current_copy: DataDirectory) -> RestorePlan:
        counts_before = _read_unless_corrupt(database_files.count_rows, current_copy, name)
        is_format_1 = database_files.get_schema_version(self._staging_directory, name) == 1
        async with (
            GuildRegistry(current_copy) as current_registry,
            GuildRegistry(self._staging_directory) as staged_registry,
        ):
            replay_counts = await erasure_replay.replay_erasures(
                await current_registry.open(name), await staged_registry.open(name)
            )
        counts_after = database_files.count_rows(self._staging_directory, name)
        return RestorePlan(
            name, CurrentDatabaseState.READABLE, counts_after, counts_before, replay_counts, is_format_1=is_format_1
        )

    async def _salvage_opt_outs(self, name: str, current_copy: DataDirectory) -> RestorePlan:
        """Stage the backup again, and apply the opt-outs of the corrupt `current_copy` if their pages are readable."""
        self._copy_from_backup(name)
        opted_out_ids = (
            _read_unless_corrupt(database_files.list_opted_out_members, current_copy, name)
            if current_copy.can_decrypt(name)
            else None
        )
        alias_rows = _read_unless_corrupt(database_files.list_alias_rows, current_copy, name) if opted_out_ids else None
        presence_rows = [] if opted_out_ids is None else database_files.list_presence_rows(current_copy, name)
        await self._apply_member_rows(name, opted_out_ids or [], alias_rows or [], presence_rows)
        counts_after = database_files.count_rows(self._staging_directory, name)
        salvaged_count = None if opted_out_ids is None else len(opted_out_ids)
        return RestorePlan(name, CurrentDatabaseState.CORRUPT, counts_after, salvaged_opt_out_count=salvaged_count)

    async def _apply_member_rows(
        self,
        name: str,
        opted_out_ids: Sequence[str],
        alias_rows: Sequence[erasure_replay.AliasRow],
        presence_rows: Sequence[tuple[str, int, int]],
    ) -> None:
        """Migrate the staged database `name`, apply `alias_rows` and `presence_rows`, and opt out `opted_out_ids`."""
        async with GuildRegistry(self._staging_directory) as guild_registry:
            guild_context = await guild_registry.open(name)
            alias_rows = await erasure_replay.rekey_alias_rows(guild_context, alias_rows)
            await erasure_replay.replay_aliases(
                guild_context, alias_rows, await erasure_replay.find_stale_aliases(guild_context, alias_rows)
            )
            for member in opted_out_ids:
                await consent.opt_out(guild_context, member)
            async with guild_context.database.begin_write() as tx:
                await members.merge_presence_rows(tx, presence_rows)
            await erasure.execute_pending_erasures(guild_context)


def _read_unless_corrupt[T](
    reader: Callable[[DataDirectory, str], T], data_directory: DataDirectory, name: str
) -> T | None:
    """Return `reader(data_directory, name)`, or None if the pages that it reads are corrupt."""
    try:
        return reader(data_directory, name)
    except StorageError as error:
        if error.error_type != "damaged":
            raise
        return None


@contextmanager
def begin_restore(
    data_directory: DataDirectory, backup_directory: Path, other_keys: Sequence[bytes]
) -> Iterator[RestoreTransaction]:
    """Yield a `RestoreTransaction` under the exclusive lock. `other_keys` are additional keys to try on the backup."""
    with (
        data_directory.hold_lock(exclusive=True),
        atomic_replace.create_staging_directory(data_directory.path) as staging_path,
    ):
        yield RestoreTransaction(
            data_directory, DataDirectory(staging_path, data_directory.key), backup_directory, other_keys
        )
