"""`whosaid forget`."""

import asyncio

import click

from whosaid_bot.cli.support.databases import open_existing_guild
from whosaid_bot.cli.support.options import guild_option, yes_option
from whosaid_bot.cli.support.terminal import confirm_or_abort, format_count, print_lines, show_progress
from whosaid_bot.core import erasure
from whosaid_bot.features.guess.rules import terminal
from whosaid_bot.storage.author_summaries import AuthorSummary


@click.command()
@click.argument("writer")
@yes_option
@guild_option
def command(writer: str, yes: bool, guild: str | None) -> None:
    """Erase everything by WRITER, and keep it out of later imports. Give a name or an id."""
    # Prompt between two `asyncio.run` calls, since a running event loop would delay Ctrl-C.
    author = asyncio.run(_find_author(guild, writer))
    description = f"{format_count(author.message_count, 'message')} by {author.display_name}"
    if not yes:
        confirm_or_abort(f"Erase {description}? This can't be undone, and imports will leave them out.")
    asyncio.run(_erase_author(guild, author.author))
    print_lines(f"Erased {description}.")


async def _find_author(guild: str | None, name_or_id: str) -> AuthorSummary:
    async with open_existing_guild(guild) as guild_context:
        return await terminal.find_author(guild_context, name_or_id)


async def _erase_author(guild: str | None, author: str) -> None:
    async with open_existing_guild(guild, should_print_path=False) as guild_context:
        with show_progress("Erasing"):
            await erasure.erase_author(guild_context, author)
