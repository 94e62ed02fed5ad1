"""The options of the subcommands that read chat files."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, get_args

import click

from whosaid_bot.cli.support.options import encoding_option
from whosaid_bot.cli.support.terminal import print_diagnostic
from whosaid_bot.importers import ChatFile, DateOrder, ReadOptions

_OPTIONS = (
    encoding_option,
    click.option(
        "--columns",
        metavar="author=A,text=B",
        help="A table's columns, by name or number. The roles are author, text, date, time and channel.",
    ),
    click.option(
        "--date-order",
        type=click.Choice(get_args(DateOrder), case_sensitive=False),
        help="How to read a date such as 01/02/2024.",
    ),
    click.option(
        "--name", "names", metavar="NAME", multiple=True, help="A writer's whole name, in LINE's PC export. Repeatable."
    ),
    click.option("--you", metavar="NAME", help="Who saved a KakaoTalk file that calls them 회원님 or You."),
)


def add_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the file-reading options to `command`, which receives them as one `ReadOptions` argument named `options`."""

    @wraps(command)
    def wrapper(**kwargs: Any) -> None:
        fields = {name: kwargs.pop(name) for name in ("encoding", "columns", "date_order", "names", "you")}
        command(options=ReadOptions(**fields), **kwargs)

    decorated: Callable[..., None] = wrapper
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def print_import_warnings(files: Iterable[ChatFile], skip_reasons: Iterable[str]) -> None:
    """Print `skip_reasons` and the importers' warnings about `files` to standard error."""
    for reason in skip_reasons:
        print_diagnostic(f"Left out: {reason}")
    for file in files:
        for warning in file.remarks:
            print_diagnostic(f"{file.path}: {warning}")
