"""`whosaid rekey`."""

import sys
from copy import replace

import click

from whosaid_bot.backup.rekey import rekey_databases
from whosaid_bot.cli.support.environment import load_settings
from whosaid_bot.cli.support.terminal import print_diagnostic, print_lines
from whosaid_bot.errors import WhosaidError
from whosaid_bot.settings import Settings
from whosaid_bot.storage.data_directory import DataDirectory, InvalidKeyError
from whosaid_bot.storage.keys import KeyFile, generate_secret

_UPDATE_VARIABLE_ADVICE = "Now set WHOSAID_KEY to the new key, and unset WHOSAID_NEW_KEY."


@click.command()
def command() -> None:
    """Change the key of every store. Stop the bot first. If it is interrupted, run it again.

    A key file gets a new random key, and the old one is kept beside it for earlier backups.
    If the key is in WHOSAID_KEY, give the new one in WHOSAID_NEW_KEY or at the prompt.
    """
    settings = load_settings()
    if settings.key:
        _rekey_with_variable(settings, settings.new_key or _prompt_for_key())
    else:
        _rekey_with_key_file(settings)


def _rekey_with_key_file(settings: Settings) -> None:
    data_directory, key_file = DataDirectory.from_settings(settings), KeyFile(settings.key_file)
    if settings.new_key == key_file.read_secret():
        print_lines(f"The stores and {key_file.path} have the new key already. Unset WHOSAID_NEW_KEY.")
        return
    retired_key_file = _rekey_and_report(data_directory, settings.new_key or generate_secret(), key_file)
    assert retired_key_file is not None
    print_lines(f"The new key is in {key_file.path}. Keep a copy of it, and make a new backup.")
    print_lines(
        f"Earlier backups need the old key, which is in {retired_key_file.path}. Delete that file when you delete them."
    )


def _rekey_with_variable(settings: Settings, secret: str) -> None:
    if secret == settings.key:
        raise WhosaidError("The new key is the same as WHOSAID_KEY. Nothing was changed.")
    try:
        data_directory = DataDirectory.from_settings(settings)
    except InvalidKeyError:
        # An earlier run may have completed the rekey. If `secret` is not the key either, this raises the same error.
        DataDirectory.from_settings(replace(settings, key=secret))
        print_lines("The stores have the new key already.", _UPDATE_VARIABLE_ADVICE)
        return
    _rekey_and_report(data_directory, secret, None)
    print_lines(_UPDATE_VARIABLE_ADVICE)
    print_lines("Earlier backups need the old key: keep it as long as you keep them, and make a new backup.")


def _rekey_and_report(data_directory: DataDirectory, secret: str, key_file: KeyFile | None) -> KeyFile | None:
    if not data_directory.list_database_names():
        raise WhosaidError(f"There is no store in {data_directory.path} to change the key of.")
    retired_key_file = rekey_databases(
        data_directory,
        secret,
        key_file,
        lambda name: print_diagnostic(f"Store: {data_directory.get_database_path(name)}"),
    )
    print_lines(
        f"Changed the key of every store in {data_directory.path} ({len(data_directory.list_database_names())})."
    )
    return retired_key_file


def _prompt_for_key() -> str:
    secret = ""
    if sys.stdin.isatty():
        secret = click.prompt("New key", hide_input=True, confirmation_prompt=True, err=True).strip()
    if not secret:
        raise WhosaidError("The key is in WHOSAID_KEY, so give the new one in WHOSAID_NEW_KEY: any long random string.")
    return secret
