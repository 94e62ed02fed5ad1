"""`whosaid stats`."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

import click

from whosaid_bot.cli.support.cards import add_card_options, write_card
from whosaid_bot.cli.support.databases import open_existing_guild
from whosaid_bot.cli.support.options import guild_option
from whosaid_bot.cli.support.terminal import format_count, print_json, print_lines, print_table
from whosaid_bot.features.guess import cards
from whosaid_bot.features.guess.rules import terminal
from whosaid_bot.features.guess.rules.stats import GuessStats
from whosaid_bot.locales import get_catalogue
from whosaid_bot.message import is_snowflake
from whosaid_bot.storage.author_summaries import AuthorSummary


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@add_card_options
@guild_option
def command(as_json: bool, card_path: Path | None, language: str, guild: str | None) -> None:
    """List the writers in a store, with how much each wrote and when."""
    author_summaries = asyncio.run(_load_authors(guild))
    if card_path:
        translate, names = (
            get_catalogue(language),
            {summary.author: summary.display_name for summary in author_summaries},
        )
        guess_stats = asyncio.run(_measure_stats(guild))
        write_card(card_path, cards.render_recap_card(translate, translate("card-our-chat"), guess_stats, names))
    total_message_count = sum(author_summary.message_count for author_summary in author_summaries)
    if as_json:
        print_json(
            {
                "messages": total_message_count,
                "writers": [_serialize_author(author_summary) for author_summary in author_summaries],
            }
        )
    elif author_summaries:
        print_lines(
            f"{format_count(total_message_count, 'message')} by {format_count(len(author_summaries), 'writer')}.", ""
        )
        header = ("Writer", "Messages", "Share", "First", "Last", "Discord id")
        print_table(
            header,
            [_format_row(author_summary, total_message_count) for author_summary in author_summaries],
            align="<>><<<",
        )
    else:
        print_lines("No messages yet. Learn some with `whosaid import FILE`.")


async def _load_authors(guild: str | None) -> list[AuthorSummary]:
    async with open_existing_guild(guild) as guild_context:
        return await terminal.list_authors(guild_context)


async def _measure_stats(guild: str | None) -> GuessStats:
    async with open_existing_guild(guild) as guild_context:
        return await terminal.measure_stats(guild_context)


def _format_row(author_summary: AuthorSummary, total_message_count: int) -> tuple[str, ...]:
    return (
        author_summary.display_name,
        f"{author_summary.message_count:,}",
        f"{author_summary.message_count / total_message_count:.0%}",
        _format_date(author_summary.first_sent_at) or "",
        _format_date(author_summary.last_sent_at) or "",
        author_summary.author if is_snowflake(author_summary.author) else "",
    )


def _serialize_author(author_summary: AuthorSummary) -> dict[str, object]:
    return {
        "author": author_summary.author,
        "name": author_summary.display_name,
        "messages": author_summary.message_count,
        "first": _format_date(author_summary.first_sent_at),
        "last": _format_date(author_summary.last_sent_at),
    }


def _format_date(timestamp_ms: int) -> str | None:
    return f"{datetime.fromtimestamp(timestamp_ms / 1000, UTC):%Y-%m-%d}" if timestamp_ms else None
