"""`whosaid map`."""

import asyncio
from collections import Counter

import click

from whosaid_bot.cli.support.databases import open_existing_guild, open_or_create_guild, unlock_data_directory
from whosaid_bot.cli.support.options import parse_discord_id, yes_option
from whosaid_bot.cli.support.terminal import confirm_or_abort, format_count, print_lines, print_table, show_progress
from whosaid_bot.core import aliases
from whosaid_bot.core.ingestion import IngestionOutcome
from whosaid_bot.message import is_snowflake


def _parse_mappings(_: click.Context, __: click.Parameter, arguments: tuple[str, ...]) -> dict[str, str]:
    """Parse `NAME=ID` arguments into a dict from name to member id."""
    mappings: dict[str, str] = {}
    for argument in arguments:
        name, _separator, member_id = (part.strip() for part in argument.rpartition("="))
        if not (name and is_snowflake(member_id)):
            raise click.BadParameter("write NAME=ID, with the number that Discord's Copy User ID gives.")
        if mappings.setdefault(name, member_id) != member_id:
            raise click.BadParameter("a name can be mapped to only one member.")
    return mappings


@click.command()
@click.argument("pairs", metavar="[NAME=ID]...", nargs=-1, callback=_parse_mappings)
@click.option("--guild", metavar="ID", required=True, callback=parse_discord_id, help="The members' server.")
@click.option("--remove", "removed", metavar="NAME", multiple=True, help="Undo a name's mapping. Repeatable.")
@yes_option
def command(pairs: dict[str, str], guild: str, removed: tuple[str, ...], yes: bool) -> None:
    """Say which member a name in imported files is, before or after importing. Alone, it lists the mappings."""
    if not (pairs or removed):
        asyncio.run(_show_mappings(guild))
        return
    if not yes and (names := asyncio.run(_find_names_to_erase(guild, pairs))):
        confirm_or_abort(f"By the member's choice, messages by {', '.join(names)} will be erased and kept out. Go on?")
    asyncio.run(_update_mappings(guild, pairs, removed))


async def _show_mappings(guild: str) -> None:
    async with open_existing_guild(guild) as guild_context:
        if mappings := await aliases.list_aliases(guild_context):
            print_table(("Name", "Member"), [(alias.name, alias.member) for alias in mappings], align="<<")
        else:
            print_lines("No name is mapped. Map one with: whosaid map --guild ID NAME=ID")


async def _find_names_to_erase(guild: str, pairs: dict[str, str]) -> list[str]:
    async with open_existing_guild(guild, should_print_path=False) as guild_context:
        return [name for name, member in pairs.items() if await aliases.would_mapping_erase(guild_context, member)]


async def _update_mappings(guild: str, pairs: dict[str, str], removed: tuple[str, ...]) -> None:
    async with (
        open_or_create_guild(unlock_data_directory(), guild) as guild_context,
        aliases.begin_reattribution(guild_context),
    ):
        for name in removed:
            with show_progress("Moving messages"):
                outcomes = await aliases.unmap_name(guild_context, name)
            print_lines(f"{name} is no longer mapped. {_format_summary(outcomes)}")
        for name, member in pairs.items():
            with show_progress("Moving messages"):
                outcomes = await aliases.map_name(guild_context, name, member)
            print_lines(f"{name} is {member}. {_format_summary(outcomes)}")


def _format_summary(outcomes: Counter[IngestionOutcome]) -> str:
    if not outcomes:
        return "No stored message changed: check the spelling in `whosaid stats`, unless the import is yet to come."
    moved_count = outcomes[IngestionOutcome.LEARNED]
    erased_count = outcomes.total() - moved_count
    return f"Moved {format_count(moved_count, 'message')}." + (
        f" Erased {erased_count:,} that may not be kept." if erased_count else ""
    )
