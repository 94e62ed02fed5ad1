"""`whosaid import`."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import click

from whosaid_bot.cli.support.databases import open_or_create_guild, unlock_data_directory
from whosaid_bot.cli.support.options import guild_option, parse_discord_id
from whosaid_bot.cli.support.reading_options import add_read_options, print_import_warnings
from whosaid_bot.cli.support.terminal import format_count, print_diagnostic, print_lines, show_progress
from whosaid_bot.cli.support.tokenizer_pool import create_tokenizer_executor, raise_gc_threshold
from whosaid_bot.core import imports, messages
from whosaid_bot.core.ingestion import IngestionMode, IngestionOutcome
from whosaid_bot.core.tokenization import retokenize_messages
from whosaid_bot.features.admin.rules import overview
from whosaid_bot.features.guess.rules import terminal
from whosaid_bot.importers import ChatFile, ReadOptions, find_chats
from whosaid_bot.message import Message, is_snowflake
from whosaid_bot.names import rename_authors
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.data_directory import LOCAL_DATABASE_NAME, DataDirectory

_SAMPLE_SIZE = 1000
_MAX_BUFFERED_MESSAGE_COUNT = 100_000
_MAX_BUFFERED_CHARACTER_COUNT = 8_000_000
_BATCH_MESSAGE_COUNT = 4000
_BATCH_CHARACTER_COUNT = 400_000
_MAX_BATCH_GROWTH_FACTOR = 8

_SKIP_REASONS = {
    IngestionOutcome.KNOWN: "already learned",
    IngestionOutcome.ID_TAKEN: "its id belongs to another message that was learned before",
    IngestionOutcome.NO_TEXT: "no text",
    IngestionOutcome.OPTED_OUT: "the author opted out",
    IngestionOutcome.AUTHOR_ERASED: "the author left the server, or was erased with `whosaid forget`",
    IngestionOutcome.NOT_JOINED: "the author has not joined, and this server learns only those who have",
    IngestionOutcome.DELETED: "deleted on Discord since",
    IngestionOutcome.EXPIRED: "older than the server's retention period",
}


@dataclass(frozen=True)
class _ValidatedInput:
    """The messages of files that were parsed to the end without an error."""

    messages: Iterable[Message]
    message_count: int
    sample_texts: list[str]
    undated_positions: Iterable[tuple[str, int]]
    """`(message_id, position)` for each row without a timestamp. Positions start at 1 in each file."""


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@guild_option
@click.option(
    "--channel", metavar="ID", callback=parse_discord_id, help="The channel for rows that are not in an opted-in one."
)
@add_read_options
def command(files: tuple[Path, ...], guild: str | None, channel: str | None, options: ReadOptions) -> None:
    """Learn exports from Discord, LINE, KakaoTalk or Slack, tables or JSON, or folders of them."""
    raise_gc_threshold()
    import_files(files, guild, channel or "", options)


def import_files(paths: Sequence[Path], guild: str | None, channel: str, options: ReadOptions | None) -> None:
    """Validate every file, import each into its guild's database, and print the counts of learned and skipped rows."""
    data_directory = unlock_data_directory()
    files, skip_reasons = find_chats(paths, options)
    files_by_database: dict[str, list[ChatFile]] = {}
    for file in files:
        files_by_database.setdefault(guild or file.guild_id or LOCAL_DATABASE_NAME, []).append(file)
    # Validate all files first, so that a malformed line aborts the import before any write.
    validated = {name: _validate_files(database_files) for name, database_files in files_by_database.items()}
    print_import_warnings(files, skip_reasons)
    for name, database_files in files_by_database.items():
        # An empty file has no guild id, and must not create the local database.
        if any(file.kind for file in database_files):
            asyncio.run(
                _import_into_database(
                    data_directory,
                    name,
                    database_files,
                    validated.pop(name),
                    IngestionMode(is_history=True, fallback_channel=channel),
                )
            )
    if not any(file.kind for file in files):
        _print_summary(files, Counter())


def _validate_files(files: list[ChatFile]) -> _ValidatedInput:
    """Parse `files` to the end.

    Their messages are buffered if within the `_MAX_BUFFERED_*` limits, else read again later.
    """
    buffered_messages: list[list[Message]] = []
    has_undated = False
    count = character_count = bytes_read = 0
    with show_progress("Checking", sum(file.size for file in files)) as advance:
        for file in files:
            buffered_messages.append([])
            for message in file:
                count += 1
                has_undated = has_undated or not message.sent_at
                character_count += len(message.text)
                if count <= _MAX_BUFFERED_MESSAGE_COUNT and character_count <= _MAX_BUFFERED_CHARACTER_COUNT:
                    buffered_messages[-1].append(message)
                if count % _BATCH_MESSAGE_COUNT == 0:
                    advance(bytes_read + file.position)
            bytes_read += file.size
    texts = [message.text for message in chain.from_iterable(buffered_messages)]
    sources: Sequence[Iterable[Message]] = buffered_messages if len(texts) == count else files
    sample = texts[:: 1 + len(texts) // _SAMPLE_SIZE]
    return _ValidatedInput(
        chain.from_iterable(sources), count, sample, _iter_undated_positions(sources) if has_undated else ()
    )


def _iter_undated_positions(files: Iterable[Iterable[Message]]) -> Iterator[tuple[str, int]]:
    for file in files:
        yield from ((message.id, position) for position, message in enumerate(file, 1) if not message.sent_at)


async def _import_into_database(
    data_directory: DataDirectory,
    name: str,
    files: list[ChatFile],
    validated: _ValidatedInput,
    ingestion_options: IngestionMode,
) -> None:
    async with open_or_create_guild(data_directory, name) as guild_context:
        await imports.apply_erased_spellings(guild_context, {spelling for file in files for spelling in file.spellings})
        authors = await imports.resolve_renamed_accounts(
            guild_context, [account for file in files for account in file.accounts]
        )
        chat_messages = rename_authors(validated.messages, authors) if authors else validated.messages
        with (
            create_tokenizer_executor(validated.sample_texts, validated.message_count) as tokenizer_executor,
            show_progress("Learning", validated.message_count) as advance,
        ):
            outcomes = await messages.ingest_batches(
                guild_context, _iter_batches(chat_messages, advance), ingestion_options, tokenizer_executor
            )
        if None in authors.values():
            outcomes[IngestionOutcome.AUTHOR_ERASED] += validated.message_count - outcomes.total()
        with show_progress("Indexing and fitting"):
            await imports.record_row_positions(guild_context, validated.undated_positions)
            # No bot maintains the local database, whose older messages may come from another tokenizer.
            await retokenize_messages(guild_context)
            await guild_context.author_sync.flush(refit=True)
        _print_summary(files, outcomes)
        if name != LOCAL_DATABASE_NAME:
            await _warn_about_unusable_data(guild_context)
        elif ingestion_options.fallback_channel:
            print_diagnostic("The local store is never used in Discord. Name the server with --guild ID.")


def _iter_batches(chat_messages: Iterable[Message], advance: Callable[[float], None]) -> Iterator[list[Message]]:
    """Yield batches of increasing size.

    Each commit rewrites pages throughout the growing word count table, so larger batches amortize that cost.
    """
    batch: list[Message] = []
    character_count = 0
    for count, message in enumerate(chat_messages, 1):
        batch.append(message)
        character_count += len(message.text)
        growth_factor = min(1 + count // (12 * _BATCH_MESSAGE_COUNT), _MAX_BATCH_GROWTH_FACTOR)
        if (
            len(batch) >= growth_factor * _BATCH_MESSAGE_COUNT
            or character_count > growth_factor * _BATCH_CHARACTER_COUNT
        ):
            yield batch
            advance(count)
            batch, character_count = [], 0
    yield batch


def _print_summary(files: list[ChatFile], outcomes: Counter[IngestionOutcome]) -> None:
    learned_count, updated_count = outcomes.pop(IngestionOutcome.LEARNED, 0), outcomes.pop(IngestionOutcome.UPDATED, 0)
    rejected_counts = Counter({_SKIP_REASONS[outcome]: count for outcome, count in outcomes.items()})
    skipped_counts = sum((file.skipped for file in files), rejected_counts)
    print_lines(f"Learned {format_count(learned_count, 'message')} from {format_count(len(files), 'file')}.")
    if updated_count:
        print_lines(f"Updated {updated_count:,} that were edited since, gained a date, or moved to the given channel.")
    print_lines(*(f"Skipped {count:,}: {reason}." for reason, count in skipped_counts.most_common() if count))


async def _warn_about_unusable_data(guild_context: GuildContext) -> None:
    if unassigned_count := await overview.count_unassigned_messages(guild_context):
        print_diagnostic(
            f"{unassigned_count:,} stored messages are in no opted-in channel, so Discord commands don't use them. Opt "
            "their channel in with /whosaid-admin channel add, or import them again with --channel ID."
        )
    if unmapped_count := sum(not is_snowflake(author.author) for author in await terminal.list_authors(guild_context)):
        print_diagnostic(
            f"Writers known only by name are never named in Discord ({unmapped_count:,} here). See `whosaid map "
            "--help`."
        )
