"""Replays a database's opt-outs and erasures on a backup of it, so that a restore reinserts no erased data."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

from whosaid_bot.core import consent, erasure, labels, messages, unseen_deletions
from whosaid_bot.core.aliases import move_messages
from whosaid_bot.core.ingestion import HISTORY
from whosaid_bot.errors import StorageError
from whosaid_bot.message import is_snowflake
from whosaid_bot.names import hash_name
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import aliases, config, erasure_requests, members, message_queries, name_spellings, tombstones
from whosaid_bot.storage import messages as stored_messages
from whosaid_bot.storage.aliases import Alias
from whosaid_bot.storage.erasure_rules import ErasureCause

_BATCH_SIZE = 500

AliasRow = tuple[str, str, str]
"""An alias as `(digest, name, member)`."""


@dataclass(frozen=True)
class ReplayCounts:
    """The number of replayed erasures of each type, and the number of messages that they erased from the backup."""

    opt_out_count: int
    departure_count: int
    deletion_count: int
    edit_count: int
    thread_count: int
    channel_count: int
    reset_count: int
    label_count: int
    erased_message_count: int
    is_successor: bool
    """Whether the current database descends from the backup, and so records every erasure since."""


async def replay_erasures(current: GuildContext, restored: GuildContext) -> ReplayCounts:
    """Apply to `restored` every opt-out and erasure that is recorded only in `current`, which is not modified.

    Run it on a temporary copy of the backup, and start from a new copy if it is interrupted.
    """
    initial_message_count = await _count_messages(restored)
    is_successor = await _is_successor(current, restored)
    new_tombstones = await _merge_tombstones(current, restored)
    deleted_ids = {
        entity_type: [id_ for id_, row_type in new_tombstones["deleted"] if row_type == entity_type]
        for entity_type in ("message", "thread")
    }
    removed_labels = {
        (label, erased_at) for cause, label, erased_at in new_tombstones["erasure_log"] if cause == labels.LABEL_REMOVAL
    }
    log_entries = [entry for entry in new_tombstones["erasure_log"] if entry[0] != labels.LABEL_REMOVAL]
    if is_successor:
        log_entries += _infer_channel_removals(current, restored, {subject for _, subject, _ in log_entries})
    causes = [cause for cause, _, _ in log_entries]
    async with current.database.begin_read() as tx:
        alias_rows = await members.list_alias_rows(tx)
    alias_rows = await rekey_alias_rows(restored, alias_rows)
    async with restored.database.begin_read() as tx:
        merged_digests = await name_spellings.get_merged_digests(tx)
    erased_authors = {merged_digests.get(digest, digest): until for digest, until in new_tombstones["erased_authors"]}
    # Read the aliases before replaying opt-outs, which clear their names.
    stale_aliases = await find_stale_aliases(restored, alias_rows, erased_authors, is_complete=is_successor)

    removed_label_count = await labels.replay_label_removals(restored, removed_labels)
    await _replay_departures(restored, await _get_erased_former_names(current) | erased_authors)
    opt_out_count = await _replay_consent(current, restored)
    await replay_aliases(restored, alias_rows, stale_aliases)
    for message_ids in batched(deleted_ids["message"], _BATCH_SIZE, strict=False):
        await messages.erase_deleted_messages(restored, message_ids)
    for thread in deleted_ids["thread"]:
        await erasure.remove_thread(restored, thread)
    for edits in batched(new_tombstones["edits"], _BATCH_SIZE, strict=False):
        await _replay_edits(current, restored, dict(edits))
    if new_tombstones["erased_posts"]:
        await unseen_deletions.erase_tombstoned_rows(restored)
    for cause, subject, erased_at in log_entries:
        await _replay_log_entry(current, restored, cause, subject, erased_at)
    await _reset_opt_in_times(current, restored, log_entries)
    unlogged_departure_count = await _erase_unlogged_authors(current, restored) if is_successor else 0
    await _merge_settings(current, restored, {subject for _, subject, _ in log_entries})
    await _replay_grace_periods(current, restored)
    await erasure.execute_pending_erasures(restored)

    return ReplayCounts(
        opt_out_count=opt_out_count,
        departure_count=len(erased_authors) + unlogged_departure_count,
        deletion_count=len(deleted_ids["message"]),
        edit_count=len(new_tombstones["edits"]),
        thread_count=len(deleted_ids["thread"]),
        channel_count=causes.count(ErasureCause.CHANNEL_REMOVAL) + causes.count(ErasureCause.CHANNEL_DELETION),
        reset_count=causes.count(ErasureCause.RESET),
        label_count=removed_label_count,
        erased_message_count=initial_message_count - await _count_messages(restored),
        is_successor=is_successor,
    )


async def rekey_alias_rows(restored: GuildContext, alias_rows: Sequence[AliasRow]) -> list[AliasRow]:
    """Return `alias_rows` plus each erased member's alias under the digest that `restored` merged its name into."""
    async with restored.database.begin_read() as tx:
        merged_digests = await name_spellings.get_merged_digests(tx)
    taken_digests = {digest for digest, _, _ in alias_rows}
    return [
        *alias_rows,
        *(
            (merged_digests[digest], name, member)
            for digest, name, member in alias_rows
            if not name and merged_digests.get(digest, digest) not in taken_digests
        ),
    ]


async def find_stale_aliases(
    restored: GuildContext,
    alias_rows: Sequence[AliasRow],
    erased_digests: Collection[str] = (),
    *,
    is_complete: bool = False,
) -> list[Alias]:
    """Return the aliases in `restored` that `alias_rows` has changed or deleted.

    An alias missing from `alias_rows` counts as deleted only if `is_complete`, or if its digest is in `erased_digests`.
    """
    member_by_digest = {digest: member for digest, _, member in alias_rows}
    async with restored.database.begin_read() as tx:
        changed_aliases = [
            alias
            for alias in await aliases.list_named_aliases(tx)
            if member_by_digest.get(alias.digest) != alias.member
        ]
    return [
        alias
        for alias in changed_aliases
        if is_complete or alias.digest in member_by_digest or alias.digest in erased_digests
    ]


async def replay_aliases(
    restored: GuildContext, alias_rows: Sequence[AliasRow], stale_aliases: Sequence[Alias]
) -> None:
    """Replace `stale_aliases` with `alias_rows`, and reassign the affected messages to their current authors.

    Otherwise an erasure would miss those messages, or erase another member's.
    """
    member_by_digest = {digest: member for digest, _, member in alias_rows}
    async with restored.database.begin_write() as tx:
        for alias in stale_aliases:
            await aliases.delete_alias(tx, alias)
        await members.replace_alias_rows(tx, alias_rows)
        newly_mapped = [author for author in await members.list_member_ids(tx) if hash_name(author) in member_by_digest]
    for name in [*newly_mapped, *(alias.name for alias in stale_aliases)]:
        async with restored.database.begin_read() as tx:
            message_ids = await aliases.list_message_ids(
                tx, name, excluded_author=member_by_digest.get(hash_name(name), name)
            )
        await move_messages(restored, message_ids, name, former_authors=[name])


async def _merge_tombstones(current: GuildContext, restored: GuildContext) -> dict[str, list[Any]]:
    """Copy the tombstones of `current` into `restored`, and return the new ones by table."""
    async with current.database.begin_read() as tx:
        current_tombstones = await tombstones.dump_tombstones(tx)
    async with restored.database.begin_write() as tx:
        return {
            table: sorted(rows) for table, rows in (await tombstones.merge_tombstones(tx, current_tombstones)).items()
        }


async def _is_successor(current: GuildContext, restored: GuildContext) -> bool:
    """Return whether `current` descends from the backup, so that data missing from it must have been erased.

    A database that was recreated, or restored from an older backup, has reused the backup's sequence numbers.
    """
    try:
        async with current.database.begin_read() as current_tx, restored.database.begin_read() as restored_tx:
            if not (last_seq := await stored_messages.get_last_seq(restored_tx)):
                return _has_common_opt_in(current, restored)
            if await stored_messages.get_last_seq(current_tx) < last_seq:
                return False
            current_messages = await stored_messages.select_messages(
                current_tx, "seq <= ? ORDER BY seq DESC LIMIT 1", last_seq
            )
            backup_messages = await stored_messages.find_messages(
                restored_tx, [stored.message.id for stored in current_messages]
            )
    except StorageError as error:
        if error.error_type != "damaged":
            raise
        return False
    return [(stored_message.seq, stored_message.learned_at) for stored_message in current_messages] == [
        (stored_message.seq, stored_message.learned_at) for stored_message in backup_messages.values()
    ]


def _has_common_opt_in(current: GuildContext, restored: GuildContext) -> bool:
    return bool(current.config.channels.items() & restored.config.channels.items())


def _infer_channel_removals(
    current: GuildContext, restored: GuildContext, logged_subjects: set[str]
) -> list[tuple[str, str, int]]:
    """Return log entries for the channels that were removed under format 1, which had no erasure log."""
    if current.config.channels and not _has_common_opt_in(current, restored):
        return []
    missing_channels = restored.config.channels.keys() - current.config.channels.keys() - logged_subjects
    return [(ErasureCause.CHANNEL_REMOVAL, channel, restored.clock()) for channel in sorted(missing_channels)]


async def _erase_unlogged_authors(current: GuildContext, restored: GuildContext) -> int:
    """Erase the authors that format 1 erased, unlogged, for leaving or not opting in. Returns how many had left."""
    async with current.database.begin_read() as tx:
        current_member_ids = set(await members.list_member_ids(tx))
    async with restored.database.begin_write() as tx:
        missing_ids = [
            member
            for member in await members.list_member_ids(tx)
            if is_snowflake(member) and member not in current_member_ids
        ]
        departed_ids = [member for member in missing_ids if await erasure_requests.insert_request(tx, "author", member)]
        await restored.erase(tx, ErasureCause.DEPARTURE, departed_ids)
        if current.config.join_first and not restored.config.join_first:
            await erasure_requests.insert_request(tx, "unjoined")
    return len(departed_ids)


async def _replay_consent(current: GuildContext, restored: GuildContext) -> int:
    """Apply the consent changes in `current` to `restored`. Returns the number of opt-outs, including reverted ones."""
    async with current.database.begin_read() as tx:
        current_members = await members.list_members_with_consent_choice(tx)
    opt_out_count = 0
    async with restored.database.begin_write() as tx:
        backup_members = await members.find_members(tx, [member.id for member in current_members])
        newest_messages = await stored_messages.select_messages(tx, "true ORDER BY seq DESC LIMIT 1")
        last_learned_at = newest_messages[0].learned_at if newest_messages else 0
        for member in current_members:
            backup_member = backup_members.get(member.id, members.MemberRecord(member.id))
            if backup_member.consent == "out" and member.learn_from < last_learned_at:
                continue  # Any opt-in is older than the backup, so its opt-out is the later choice.
            has_opted_out = member.consent == "out" or member.learn_from > backup_member.learn_from
            if has_opted_out and backup_member.consent != "out":
                await erasure.request_opt_out(restored, tx, member.id)
                opt_out_count += 1
            if member.consent == "in" and (has_opted_out or backup_member.consent == ""):
                await members.restore_opt_in(tx, member)
    return opt_out_count


async def _get_erased_former_names(current: GuildContext) -> dict[str, int]:
    """Return `{digest: MAX_TIMESTAMP}` for the former names of erased authors, except names that are in use again."""
    async with current.database.begin_read() as tx:
        former_digests = await tombstones.get_erased_former_name_digests(tx)
        active_digests = {hash_name(author) for author in await members.list_member_ids(tx)}
    return dict.fromkeys(former_digests - active_digests, tombstones.MAX_TIMESTAMP)


async def _replay_departures(restored: GuildContext, erased_until: dict[str, int]) -> None:
    async with restored.database.begin_write() as tx:
        for member in await members.list_member_ids(tx):
            if until := erased_until.get(hash_name(member)):
                await erasure.request_departure(restored, tx, member, until)


async def _replay_edits(current: GuildContext, restored: GuildContext, edited_at_by_id: dict[str, int]) -> None:
    """Erase the outdated versions of edited messages from `restored`, and learn the versions in `current`."""
    async with restored.database.begin_write() as tx:
        backup_messages = await stored_messages.find_messages(tx, edited_at_by_id)
        await messages.apply_edits(restored, tx, edited_at_by_id)
    try:
        async with current.database.begin_read() as tx:
            current_messages = await stored_messages.find_messages(tx, backup_messages)
    except StorageError:
        # `current` may be corrupt, which may be the reason for the restore. The outdated versions stay erased.
        return
    await messages.ingest_messages(restored, [stored.message for stored in current_messages.values()], HISTORY)


async def _replay_log_entry(
    current: GuildContext, restored: GuildContext, cause: str, subject: str, erased_at: int
) -> None:
    """Replay one `erasure_log` entry on `restored`."""
    if cause == ErasureCause.RESET:
        await erasure.reset_guild(restored, erased_at)
    elif cause == ErasureCause.RETENTION:
        # A cutoff in the future was logged by an earlier release under a fast clock.
        now = current.get_confirmed_time()
        await erasure.apply_retention(
            restored, erased_at if erased_at <= now else current.config.get_retention_cutoff(now)
        )
    elif cause == consent.UNJOINED_CAUSE:
        async with restored.database.begin_write() as tx:
            await erasure_requests.insert_request(tx, "unjoined", str(erased_at))
    else:
        await erasure.remove_channels(
            restored, [subject], is_deleted=cause == ErasureCause.CHANNEL_DELETION, timestamp=erased_at
        )


async def _reset_opt_in_times(
    current: GuildContext, restored: GuildContext, log_entries: Sequence[tuple[str, str, int]]
) -> None:
    """Advance channel opt-in times, so that catch-up skips messages erased by a reset or sent under `join_first`."""
    if restart_times := [
        erased_at for cause, _, erased_at in log_entries if cause in (ErasureCause.RESET, consent.UNJOINED_CAUSE)
    ]:
        # Disabling `join_first` is not logged, but it advanced every channel's opt-in time.
        opt_in_times = [
            since for channel, since in current.config.channels.items() if channel in restored.config.channels
        ]
        async with restored.begin_config_write() as tx:
            await config.reset_opt_in_times(tx, max(*restart_times, min(opt_in_times, default=0)))


async def _merge_settings(current: GuildContext, restored: GuildContext, removed_channels: set[str]) -> None:
    """Apply the stricter `join_first` and `retention_days`, and re-add the `removed_channels` that `current` has
    again.
    """
    retention_periods = {current.config.retention_days, restored.config.retention_days} - {0}
    await restored.update_config(
        join_first=current.config.join_first or restored.config.join_first,
        retention_days=min(retention_periods, default=0),
    )
    async with restored.begin_config_write() as tx:
        for channel in removed_channels & current.config.channels.keys():
            await config.add_channel(tx, channel, current.config.channels[channel])


async def _replay_grace_periods(current: GuildContext, restored: GuildContext) -> None:
    """Copy when members left and when the bot was removed, so that a restore does not restart a grace period."""
    async with current.database.begin_read() as tx:
        presence_rows = await tx.fetch_rows(members.PRESENCE_SQL)
    async with restored.database.begin_write() as tx:
        await members.merge_presence_rows(tx, presence_rows)
    if current.config.application:
        await restored.update_config(application=current.config.application, removed_at=current.config.removed_at)


async def _count_messages(guild_context: GuildContext) -> int:
    async with guild_context.database.begin_read() as tx:
        return sum((await message_queries.count_messages_by_channel(tx)).values())
