"""`whosaid spam scan`."""

import asyncio
import heapq
from collections.abc import Iterator, Sequence
from copy import replace
from datetime import UTC, date, datetime
from itertools import batched, chain
from pathlib import Path

import click

from whosaid_bot.cli.support.databases import open_existing_guild
from whosaid_bot.cli.support.options import guild_option, json_option
from whosaid_bot.cli.support.reading_options import add_read_options, print_import_warnings
from whosaid_bot.cli.support.terminal import format_count, print_diagnostic, print_json, print_lines, show_progress
from whosaid_bot.clock import DAY, MINUTE, SECOND
from whosaid_bot.features.incidents.rules.policy import Action
from whosaid_bot.features.incidents.rules.scan import Finding, Scanner, resolve_authors
from whosaid_bot.features.incidents.rules.watched_messages import IncomingMessage
from whosaid_bot.importers import ChatFile, ReadOptions, find_chats
from whosaid_bot.locales import get_catalogue
from whosaid_bot.locales.spam_reasons import format_reason

_BATCH_SIZE = 200
_MAX_OPEN_FILE_COUNT = 200
_MAX_DISPLAYED_LENGTH = 300
_ACTION_NAMES = {Action.ALERT: "Alert", Action.DELETE: "Delete", Action.TIME_OUT: "Delete and time out"}


@click.command("scan")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@json_option
@guild_option
@add_read_options
def command(files: tuple[Path, ...], as_json: bool, guild: str | None, options: ReadOptions) -> None:
    """List what the bot would alert on or delete in chat files. Changes nothing."""
    chat_files, skip_reasons = find_chats(files, options)
    scanner = asyncio.run(_scan_files(chat_files, guild or _find_guild_id(chat_files), as_json=as_json))
    print_import_warnings(chat_files, skip_reasons)
    counts = scanner.action_counts
    (print_diagnostic if as_json else print_lines)(
        f"Scanned {format_count(scanner.message_count, 'message')}, {scanner.newcomer_message_count:,} by newcomers. "
        f"Alert only: {counts[Action.ALERT]:,}. Delete: {counts[Action.DELETE]:,}. "
        f"Delete and time out: {counts[Action.TIME_OUT]:,}. Nothing was changed."
    )


async def _scan_files(files: Sequence[ChatFile], guild: str | None, *, as_json: bool) -> Scanner:
    print_finding = _print_json if as_json else _print_text
    async with open_existing_guild(guild) as guild_context:
        scanner = Scanner(guild_context)
        with show_progress("Scanning", sum(file.size for file in files)) as advance:
            await guild_context.spam_filter.sync()
            await guild_context.author_sync.sync()
            for batch in batched(_merge_files(files), _BATCH_SIZE, strict=False):
                for finding in await scanner.scan_batch(await resolve_authors(guild_context, batch)):
                    print_finding(finding)
                advance(sum(file.position for file in files))
        for finding in await scanner.finish():
            print_finding(finding)
    return scanner


def _find_guild_id(files: Sequence[ChatFile]) -> str | None:
    """Return the guild that all Discord exports among `files` come from, or None if there is not exactly one."""
    guild_ids = {file.guild_id for file in files if file.guild_id}
    return guild_ids.pop() if len(guild_ids) == 1 else None


def _merge_files(files: Sequence[ChatFile]) -> Iterator[IncomingMessage]:
    """Yield the messages of `files` by time, so that a burst across the exports of several channels is visible."""
    return chain.from_iterable(
        heapq.merge(*map(_read_file, group), key=lambda incoming: incoming.timestamp)
        for group in batched(files, _MAX_OPEN_FILE_COUNT, strict=False)
    )


def _read_file(file: ChatFile) -> Iterator[IncomingMessage]:
    for message in file:
        # An export has only the last version of a message, which is judged as if it had been sent like that.
        yield IncomingMessage(
            replace(message, channel=message.channel or str(file.path), edited_at=0),
            time_resolution=next(unit for unit in (DAY, MINUTE, SECOND, 1) if message.sent_at % unit == 0),
        )


def _print_json(finding: Finding) -> None:
    message = finding.incoming.message
    evidence = [
        {
            "detector": item.detector,
            "strength": item.strength.name.lower(),
            "kind": item.reason.kind,
            "text": item.reason.text,
        }
        for item in finding.evidence
    ]
    print_json(
        {
            "id": message.id,
            "author": message.author,
            "author_name": message.author_name or message.author,
            "text": message.text,
            "action": min(finding.action, Action.DELETE).name.lower(),
            "time_out": finding.action == Action.TIME_OUT,
            "evidence": evidence,
        }
    )


def _print_text(finding: Finding) -> None:
    message, translate = finding.incoming.message, get_catalogue("en")
    time = f", {datetime.fromtimestamp(message.sent_at // SECOND, UTC):%Y-%m-%d %H:%M} UTC" if message.sent_at else ""
    text = " ".join(message.text.split())
    print_lines(
        f"{_ACTION_NAMES[finding.action]}: {message.author_name or message.author}{time}",
        f"> {text[:_MAX_DISPLAYED_LENGTH]}{'…' if len(text) > _MAX_DISPLAYED_LENGTH else ''}",
    )
    for item in finding.evidence:
        labelled_on = date.fromtimestamp(item.reason.labelled_at // SECOND).isoformat()
        reason = format_reason(translate, item.reason, item.reason.text, labelled_on)
        print_lines(f"  • {item.strength.name.capitalize()}: {reason}")
    print_lines("")
