"""`whosaid profile`."""

import asyncio
from pathlib import Path

import click

from whosaid_bot.cli.support.cards import add_card_options, write_card
from whosaid_bot.cli.support.clues import format_clue_line, serialize_clue
from whosaid_bot.cli.support.databases import open_existing_guild
from whosaid_bot.cli.support.options import guild_option
from whosaid_bot.cli.support.terminal import format_count, print_json, print_lines
from whosaid_bot.features.guess import cards
from whosaid_bot.features.guess.rules import terminal
from whosaid_bot.features.guess.rules.profile import MemberProfile
from whosaid_bot.locales import get_catalogue
from whosaid_bot.storage.author_summaries import AuthorSummary

_MAX_PRINTED_WORD_COUNT = 8


@click.command()
@click.argument("writer")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@add_card_options
@guild_option
def command(writer: str, as_json: bool, card_path: Path | None, language: str, guild: str | None) -> None:
    """Show the words and habits that set WRITER apart. Give a name or an id, as `whosaid stats` lists them."""
    author_summary, profile = asyncio.run(_load_profile(guild, writer))
    if card_path:
        write_card(
            card_path, cards.render_profile_card(get_catalogue(language), author_summary.display_name, None, profile)
        )
    profile = profile._replace(words=profile.words[:_MAX_PRINTED_WORD_COUNT])
    if as_json:
        clues = {"words": list(map(serialize_clue, profile.words)), "habits": list(map(serialize_clue, profile.habits))}
        print_json(
            {
                "author": author_summary.author,
                "name": author_summary.display_name,
                "messages": author_summary.message_count,
                **clues,
            }
        )
        return
    print_lines(f"{author_summary.display_name}: {format_count(author_summary.message_count, 'message')}")
    for title, section_clues in (("Telling words", profile.words), ("Habits", profile.habits)):
        if section_clues:
            print_lines("", title, *map(format_clue_line, section_clues))
    if not (profile.words or profile.habits):
        print_lines("Nothing sets them apart yet. That takes more messages, theirs and other writers'.")


async def _load_profile(guild: str | None, name_or_id: str) -> tuple[AuthorSummary, MemberProfile]:
    async with open_existing_guild(guild) as guild_context:
        author_summary = await terminal.find_author(guild_context, name_or_id)
        return author_summary, await terminal.build_profile(guild_context, author_summary.author)
