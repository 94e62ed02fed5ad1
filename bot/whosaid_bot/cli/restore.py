"""`whosaid restore`."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

import click

from whosaid_bot.backup.erasure_replay import ReplayCounts
from whosaid_bot.backup.manifest import find_missing_names
from whosaid_bot.backup.restore import CurrentDatabaseState, RestorePlan, begin_restore
from whosaid_bot.cli.support.environment import load_settings
from whosaid_bot.cli.support.options import EXISTING_FILE, guild_option, yes_option
from whosaid_bot.cli.support.terminal import format_count, print_lines
from whosaid_bot.errors import WhosaidError
from whosaid_bot.storage.data_directory import DataDirectory, find_database_names
from whosaid_bot.storage.database_files import RowCounts
from whosaid_bot.storage.keys import KeyFile, derive_key, read_secret

_LOST_ERASURES_ADVICE = "Tell the server, so that members can opt out again."
_UNRELATED_DATABASE_WARNING = (
    "The present store may not continue this backup: it is damaged, was created anew or comes from an older backup. "
    f"Opt-outs and erasures that it does not record could not be carried over. {_LOST_ERASURES_ADVICE}"
)
_FORMAT_1_WARNING = (
    "The backup has format 1. Until the upgrade, a reset, a removed label or a channel that was removed and added "
    "again left no record: repeat those yourself."
)


@click.command()
@click.argument("backup", type=click.Path(exists=True, path_type=Path))
@guild_option
@click.option("--key-file", type=EXISTING_FILE, help="A file with the backup's key, if that is not the present one.")
@click.option("--partial", is_flag=True, help="Restore the stores that an incomplete backup does contain.")
@yes_option
def command(backup: Path, guild: str | None, key_file: Path | None, partial: bool, yes: bool) -> None:
    """Put the stores in the folder BACKUP in place of the present ones. Stop the bot first.

    It checks the backup, shows what will change and asks. Opt-outs and erasures made since the backup are kept.
    """
    settings = load_settings()
    names = _select_database_names(backup, guild)
    if not guild and not partial and (missing_names := find_missing_names(backup)):
        raise WhosaidError(
            f"{backup} is incomplete: it lacks {format_count(len(missing_names), 'store')}, such as "
            f"{missing_names[0]}. Use another backup, or add --partial to restore the rest. Nothing was changed."
        )
    data_directory = DataDirectory.from_settings(settings)
    if backup.samefile(data_directory.path):
        raise WhosaidError(f"{backup} is the data folder itself. Name a folder that `whosaid backup` made.")
    key_files = [key_file] if key_file else [file.path for file in KeyFile(settings.key_file).list_retired_files()]
    with begin_restore(data_directory, backup, [derive_key(read_secret(file)) for file in key_files]) as transaction:
        plans = []
        for name in names:
            plan = asyncio.run(transaction.stage_database(name))
            print_lines(
                f"Store: {data_directory.get_database_path(name)}", *(f"  {line}" for line in _describe_plan(plan))
            )
            plans.append(plan)
        restorable_plans = [plan for plan in plans if plan.current_state is not CurrentDatabaseState.ERASED]
        if other_names := set(data_directory.list_database_names()) - set(names):
            print_lines(f"Other stores, which stay as they are: {len(other_names)}.")
        if not restorable_plans:
            raise WhosaidError("There is nothing to restore.")
        if not yes and not _confirm_restore():
            raise WhosaidError("Nothing was changed. To restore without being asked, add --yes.")
        transaction.commit()
    print_lines(
        f"Stores restored: {len(restorable_plans)}. Start the bot: it catches up on what has been posted since "
        "the backup."
    )


def _select_database_names(backup_directory: Path, guild: str | None) -> list[str]:
    if not backup_directory.is_dir():
        raise WhosaidError(
            f"{backup_directory} is a file. Name the backup's folder, and choose one store with --guild."
        )
    names = [name for name in find_database_names(backup_directory) if guild in (None, name)]
    if not names:
        description = f"store {guild}" if guild else "store"
        raise WhosaidError(
            f"There is no {description} in {backup_directory}. Name a folder that `whosaid backup` made."
        )
    return names


def _confirm_restore() -> bool:
    try:
        return click.confirm("Restore?", err=True)
    except click.Abort:
        return False


def _describe_plan(plan: RestorePlan) -> Iterator[str]:
    """Yield the output lines that describe `plan`."""
    if plan.counts_after is None:
        yield "Not restored: this store was erased after the backup was made."
        return
    for caption, row_count in _caption_row_counts(plan.counts_after).items():
        current_count_text = f"{_caption_row_counts(plan.counts_before)[caption]:,} now, " if plan.counts_before else ""
        yield f"{caption}: {current_count_text}{row_count:,} after the restore"
    if plan.replay_counts:
        yield _describe_erasures(plan.replay_counts)
        if not plan.replay_counts.is_successor:
            yield _UNRELATED_DATABASE_WARNING
        if plan.is_format_1:
            yield _FORMAT_1_WARNING
        yield "Labels, settings and scores go back to those of the backup."
    elif plan.current_state is CurrentDatabaseState.MISSING:
        yield (
            "There is no present store, so later opt-outs and erasures could not be carried over. "
            f"{_LOST_ERASURES_ADVICE}"
        )
    elif plan.salvaged_opt_out_count is None:
        yield (
            "The present store can't be read, so later opt-outs and erasures could not be carried over. "
            f"{_LOST_ERASURES_ADVICE}"
        )
    else:
        yield f"The present store is damaged. Its opt-outs ({plan.salvaged_opt_out_count:,}) are carried over."
        yield "Other erasures could not be carried over: removed channels, resets, opt-outs that were taken back."


def _caption_row_counts(row_counts: RowCounts) -> dict[str, int]:
    return {
        "Messages": row_counts.message_count,
        "Labels": row_counts.label_count,
        "Opted-in channels": row_counts.channel_count,
        "Opted out": row_counts.opt_out_count,
    }


def _describe_erasures(replay_counts: ReplayCounts) -> str:
    count_by_caption = {
        "opt-outs": replay_counts.opt_out_count,
        "departed members and erased writers": replay_counts.departure_count,
        "deleted messages": replay_counts.deletion_count,
        "edits": replay_counts.edit_count,
        "deleted threads": replay_counts.thread_count,
        "removed channels": replay_counts.channel_count,
        "resets": replay_counts.reset_count,
        "removed labels": replay_counts.label_count,
    }
    if descriptions := [f"{caption} ({count:,})" for caption, count in count_by_caption.items() if count]:
        return f"Carried over: {', '.join(descriptions)}."
    if replay_counts.erased_message_count:
        return f"Carried over: erased messages ({replay_counts.erased_message_count:,})."
    return "The present store records no opt-out or erasure since the backup."
