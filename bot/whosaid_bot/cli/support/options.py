"""Options and argument types that several subcommands take."""

from pathlib import Path

import click

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

_MAX_ID_DIGITS = 20


def parse_discord_id(_: click.Context, option: click.Parameter, value: str | None) -> str | None:
    """Return `value` as a Discord id in ASCII digits, or raise `BadParameter`. `--guild` also accepts `local`."""
    if value is None or (value == "local" and option.name == "guild"):
        return value
    if not (value.isdecimal() and len(value) <= _MAX_ID_DIGITS):
        raise click.BadParameter("give the number that Discord's Copy ID gives.")
    return str(int(value))


guild_option = click.option(
    "--guild", metavar="ID", callback=parse_discord_id, help="The server's store to use, or `local`."
)
query_file_option = click.option("--file", type=EXISTING_FILE, help='JSON Lines with "text": one answer for each line.')
json_option = click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each answer.")
yes_option = click.option("--yes", is_flag=True, help="Don't ask first.")
encoding_option = click.option(
    "--encoding", metavar="CODEC", help="The file's encoding if it is not UTF-8, such as cp932, cp949 or utf-16."
)
