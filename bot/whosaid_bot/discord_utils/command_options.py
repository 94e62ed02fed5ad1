"""Localized descriptions of command options."""

from discord import app_commands

from whosaid_bot.translator import make_locale_str


def get_option_descriptions(command: str, *options: str) -> dict[str, app_commands.locale_str]:
    """Return the localized description of each of `command`'s `options`, keyed by option name."""
    return {option: make_locale_str(f"option-{command}-{option.replace('_', '-')}") for option in options}
