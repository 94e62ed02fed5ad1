"""`whosaid spam learn`, `check` and `export`, and the group that `scan` joins."""

import asyncio
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import click

from whosaid_bot.cli import spam_scan
from whosaid_bot.cli.support.databases import open_existing_guild, open_or_create_guild, unlock_data_directory
from whosaid_bot.cli.support.input_texts import iter_batches, read_queries
from whosaid_bot.cli.support.options import EXISTING_FILE, encoding_option, guild_option, json_option, query_file_option
from whosaid_bot.cli.support.terminal import format_count, print_json, print_lines, show_progress
from whosaid_bot.clock import SECOND
from whosaid_bot.core import exports, labels
from whosaid_bot.features.spam.rules.image_files import check_image_files
from whosaid_bot.features.spam.rules.ocr import is_ocr_available
from whosaid_bot.locales import get_catalogue
from whosaid_bot.locales.spam_reasons import format_reason
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.data_directory import LOCAL_DATABASE_NAME
from whosaid_classifier.spam import Check


@click.group("spam")
def command() -> None:
    """Train and ask the spam filter."""


command.add_command(spam_scan.command)


@command.command()
@click.argument("file", type=EXISTING_FILE)
@guild_option
@encoding_option
def learn(file: Path, guild: str | None, encoding: str | None) -> None:
    """Learn JSON Lines of {"label": "spam" or "ham", "text"}."""
    from whosaid_bot.importers import read_labels

    asyncio.run(_learn_labels(guild or LOCAL_DATABASE_NAME, list(read_labels(file, encoding))))


@command.command()
@click.argument("text", required=False)
@query_file_option
@click.option("--image", "images", type=EXISTING_FILE, multiple=True, help="An image of the message. Repeat for more.")
@json_option
@guild_option
@encoding_option
def check(
    text: str | None, file: Path | None, images: Sequence[Path], as_json: bool, guild: str | None, encoding: str | None
) -> None:
    """Check whether TEXT, or a message with images, looks like spam."""
    if not images:
        asyncio.run(_check_texts(guild, read_queries(text, file, encoding), as_json=as_json))
    elif file:
        raise click.UsageError("Give either --image or --file.")
    else:
        asyncio.run(_check_images(guild, read_queries(text or "", None)[0], images, as_json=as_json))


@command.command()
@guild_option
def export(guild: str | None) -> None:
    """Print the flagged spam in the form that `spam learn` reads."""
    asyncio.run(_export_labels(guild))


async def show_checks(guild_context: GuildContext, texts: Sequence[str], *, as_json: bool = False) -> None:
    """Sync the spam model with all stored labels, then check each of `texts` and print the result."""
    await guild_context.spam_filter.sync()
    for text, result in zip(texts, await guild_context.spam_filter.check_texts(texts), strict=True):
        _print_result(text, result, as_json=as_json)


async def _learn_labels(database_name: str, examples: list[tuple[str, bool]]) -> None:
    async with open_or_create_guild(unlock_data_directory(), database_name) as guild_context:
        with show_progress("Training"):
            added_count = await labels.import_labels(guild_context, examples)
            await guild_context.spam_filter.sync()
    skipped_count = len(examples) - added_count
    print_lines(
        f"Learned {format_count(added_count, 'label')}. Skipped {skipped_count:,} that were repeats, known or empty."
    )


async def _check_texts(guild: str | None, texts: list[str], *, as_json: bool) -> None:
    async with open_existing_guild(guild) as guild_context:
        for batch in iter_batches(texts, "Checking"):
            await show_checks(guild_context, batch, as_json=as_json)


async def _check_images(guild: str | None, text: str, paths: Sequence[Path], *, as_json: bool) -> None:
    async with open_existing_guild(guild) as guild_context:
        await guild_context.spam_filter.sync()
        [text_result] = await guild_context.spam_filter.check_texts([text])
        result = await check_image_files(guild_context, text_result, paths)
    _print_result(" ".join([text, *(f"[{path.name}]" for path in paths)]).strip(), result, as_json=as_json)
    if not is_ocr_available():
        click.echo("The text in the images was not read. That needs the ocr extra.", err=True)


async def _export_labels(guild: str | None) -> None:
    async with open_existing_guild(guild) as guild_context:
        print_lines(*exports.format_label_lines(await labels.list_effective_labels(guild_context)))


def _print_result(query: str, result: Check, *, as_json: bool) -> None:
    if as_json:
        print_json(_serialize_result(result))
    else:
        print_lines(f"> {query}", *_format_result(result), "")


def _serialize_result(result: Check) -> dict[str, object]:
    evidence = [{"kind": item.kind, "text": item.text, "weight": round(item.weight, 3)} for item in result.evidence]
    detections = [{"detector": item.detector, "strength": item.strength.name.lower()} for item in result.detections]
    return {
        "verdict": result.verdict,
        "score": result.score,
        "grounds": result.grounds,
        "detections": detections,
        "evidence": evidence,
    }


def _format_result(result: Check) -> list[str]:
    translate = get_catalogue("en")
    score = "" if result.verdict == "empty" else f" (score {result.score:+.2f})"
    reasons = [
        format_reason(translate, reason, reason.text, date.fromtimestamp(reason.labelled_at // SECOND).isoformat())
        for reason in result.evidence
    ]
    return [f"  {translate(f'check-{result.verdict}')}{score}", *(f"  • {reason}" for reason in reasons)]
