"""`whosaid guess`."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import click

from whosaid_bot.cli.support.clues import format_clue_line, serialize_clue
from whosaid_bot.cli.support.databases import open_existing_guild
from whosaid_bot.cli.support.input_texts import iter_batches, read_pooled_queries
from whosaid_bot.cli.support.options import encoding_option, guild_option, json_option, query_file_option
from whosaid_bot.cli.support.terminal import print_json, print_lines
from whosaid_bot.errors import StorageError
from whosaid_bot.features.guess.rules import terminal
from whosaid_bot.features.guess.rules.summary import compute_percentages, format_headline
from whosaid_bot.locales import format_bar, get_catalogue
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_classifier.authors import Candidate, Guess


@click.command()
@click.argument("text", required=False)
@query_file_option
@click.option("--top", type=click.IntRange(min=1), default=3, metavar="N", help="How many writers to rank (3).")
@json_option
@guild_option
@encoding_option
def command(
    text: str | None, file: Path | None, top: int, as_json: bool, guild: str | None, encoding: str | None
) -> None:
    """Guess who would write TEXT. A row of --file may give several messages by one writer as "texts"."""
    text_groups = read_pooled_queries(text, file, encoding)
    asyncio.run(_guess_from_database(guild, text_groups, top, as_json=as_json))


async def print_text_guesses(guild_context: GuildContext, texts: Sequence[str]) -> None:
    """Guess the author of each of `texts`, and print the results."""
    await _print_guesses(guild_context, [(text,) for text in texts], top=3, as_json=False)
    print_lines(get_catalogue("en")("guess-footer"), "")


async def _guess_from_database(
    guild: str | None, text_groups: list[tuple[str, ...]], top: int, *, as_json: bool
) -> None:
    async with open_existing_guild(guild) as guild_context:
        for batch in iter_batches(text_groups, "Guessing"):
            await _print_guesses(guild_context, batch, top, as_json=as_json)
        if not as_json:
            print_lines(get_catalogue("en")("guess-footer"))
        # Save the index if it was rebuilt, as after a restore. A failure to save does not affect the printed results.
        with suppress(StorageError):
            await guild_context.author_sync.checkpoint_if_due()


async def _print_guesses(
    guild_context: GuildContext, text_groups: Sequence[Sequence[str]], top: int, *, as_json: bool
) -> None:
    # A second candidate shows that other members exist, even if `top` is 1.
    guesses = await terminal.guess_authors(guild_context, text_groups, max(top, 2))
    names = await terminal.get_imported_names(
        guild_context, {candidate.author for guess in guesses for candidate in guess.ranking}
    )
    for texts, guess in zip(text_groups, guesses, strict=True):
        if as_json:
            print_json(_serialize_guess(guess, names, top))
        else:
            print_lines(*(f"> {text}" for text in texts), *_format_guess(guess, names, top), "")


def _format_guess(guess: Guess, names: Mapping[str, str], top: int) -> list[str]:
    translate = get_catalogue("en")
    if not guess.ranking:
        return [f"  {translate('guess-nothing-known')}"]
    first_author = guess.ranking[0].author
    percentages = compute_percentages(guess, top)
    lines = [format_headline(translate, guess, names.get(first_author, first_author))]
    for author, percent in percentages.by_author.items():
        lines.append(f"{format_bar(percent / 100)} {percent:3}%  {names.get(author, author)}")
    if percentages.remainder and len(guess.ranking) > 1:
        lines.append(translate("guess-remainder", percent=percentages.remainder))
    return [*(f"  {line}" for line in lines), *map(format_clue_line, guess.evidence)]


def _serialize_guess(guess: Guess, names: Mapping[str, str], top: int) -> dict[str, object]:
    return {
        "ranking": [_serialize_candidate(candidate, names) for candidate in guess.ranking[:top]],
        "confident": guess.confident,
        "verdict": guess.verdict,
        "stranger_probability": guess.stranger_probability,
        "evidence": list(map(serialize_clue, guess.evidence)),
    }


def _serialize_candidate(candidate: Candidate, names: Mapping[str, str]) -> dict[str, object]:
    fields: dict[str, object] = {"author": candidate.author, "probability": candidate.probability}
    if candidate.author in names:
        fields["name"] = names[candidate.author]
    return fields
