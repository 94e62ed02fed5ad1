"""The `whosaid` command. Each subcommand is the click command named `command` in the module of its name."""

import keyword
from importlib import import_module
from typing import Any

import click

from whosaid_bot.cli.support.process import configure_process
from whosaid_bot.cli.support.terminal import escape_unprintable
from whosaid_bot.errors import WhosaidError

SUBCOMMANDS = {
    "demo": "Try it on an invented chat.",
    "import": "Learn chat files.",
    "stats": "List the writers in a store.",
    "guess": "Guess who would write a text.",
    "profile": "Show what sets a writer apart.",
    "forget": "Erase a writer.",
    "map": "Say which member a name in imported files is.",
    "evaluate": "Measure the guesses on a chat file.",
    "spam": "Train and ask the spam filter.",
    "run": "Run the bot.",
    "doctor": "Check the set-up, and print the invite link.",
    "backup": "Copy the stores to a new folder.",
    "restore": "Put a backup in place of the stores.",
    "rekey": "Change the key of every store.",
}
"""The summary of each subcommand for `whosaid --help`, defined here so that the help imports none of their modules."""


class _LazyGroup(click.Group):
    """Loads only the subcommand that is run, and shows expected failures without a traceback."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in SUBCOMMANDS:
            return None
        # This can't be in `main`: click calls that only after importing the subcommand, which imports numpy.
        configure_process(name)
        module = import_module(f"{__name__}.{name}_" if keyword.iskeyword(name) else f"{__name__}.{name}")
        command: click.Command = module.command
        return command

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(SUBCOMMANDS.items()))

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except WhosaidError as error:
            raise click.ClickException(escape_unprintable(str(error))) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="whosaid-bot")
def main() -> None:
    """Guess who wrote a message, and tell spam from chat. Settings come from the environment and from `.env`."""
