"""The options and the output of the subcommands that render a card."""

from collections.abc import Callable
from pathlib import Path

import click

from whosaid_bot.cli.support.terminal import print_diagnostic
from whosaid_bot.errors import WhosaidError
from whosaid_bot.locales import LANGUAGES


def add_card_options[Command: Callable[..., None]](command: Command) -> Command:
    """Add `--card` and `--language` to `command`, as the parameters `card_path` and `language`."""
    language_option = click.option(
        "--language", type=click.Choice(LANGUAGES), default="en", help="The card's language. English by default."
    )
    card_option = click.option(
        "--card",
        "card_path",
        type=click.Path(dir_okay=False, path_type=Path),
        callback=_require_png_suffix,
        help="Also draw the card into this .png file.",
    )
    return card_option(language_option(command))


def _require_png_suffix(_context: click.Context, _parameter: click.Parameter, path: Path | None) -> Path | None:
    # Also protects a chat export that is passed by mistake from being overwritten.
    if path and path.suffix.lower() != ".png":
        raise click.BadParameter("give the name of the image to write, ending in .png.")
    return path


def write_card(path: Path, png: bytes) -> None:
    """Write `png` to `path`."""
    try:
        path.write_bytes(png)
    except OSError as error:
        raise WhosaidError(f"Can't write {path}: {error.strerror}.") from error
    print_diagnostic(f"Wrote {path}.")
