"""`whosaid doctor`: checks everything that `whosaid run` needs, without connecting to the gateway."""

import asyncio
import platform
import sys
import tempfile

import click
import discord

from whosaid_bot.cli.support.connection import INTENT_DISABLED_MESSAGE, require_token, translate_connection_errors
from whosaid_bot.cli.support.environment import load_settings
from whosaid_bot.cli.support.terminal import print_lines
from whosaid_bot.errors import StorageError, WhosaidError
from whosaid_bot.features.spam.rules.ocr import is_ocr_available
from whosaid_bot.settings import Settings
from whosaid_bot.storage.cipher import translate_storage_errors
from whosaid_bot.storage.data_directory import DataDirectory
from whosaid_classifier.tokenizers import tokenizer_name

BASIC_PERMISSIONS = discord.Permissions(
    view_channel=True,
    read_message_history=True,
    send_messages=True,
    send_messages_in_threads=True,
    embed_links=True,
    attach_files=True,
)
MODERATION_PERMISSIONS = BASIC_PERMISSIONS | discord.Permissions(
    manage_messages=True, manage_threads=True, moderate_members=True
)
BAN_PERMISSIONS = MODERATION_PERMISSIONS | discord.Permissions(ban_members=True)
INVITE_PERMISSIONS = {
    "Invite the bot with the fewest permissions:": BASIC_PERMISSIONS,
    'Or with what "protect" and the alerts\' Clean up and Time out buttons need too:': MODERATION_PERMISSIONS,
    "Or with what the Ban button needs as well:": BAN_PERMISSIONS,
    "Or with Manage Server on top, for the `automod` setting:": BAN_PERMISSIONS
    | discord.Permissions(manage_guild=True),
}
_INTENT_REVIEW_USER_COUNT = 10_000


@click.command()
def command() -> None:
    """Check the set-up, and print the invite links. Safe beside a running bot."""
    settings = load_settings()
    _show_versions()
    is_healthy = True
    for check in (_check_data, _check_discord):
        try:
            is_healthy &= check(settings)
        except WhosaidError as error:
            _show_problem(str(error))
            is_healthy = False
    sys.exit(0 if is_healthy else 1)


def _show_ok(text: str) -> None:
    print_lines(f"ok       {text}")


def _show_problem(text: str) -> None:
    print_lines(f"PROBLEM  {text}")


def _show_versions() -> None:
    _show_ok(f"Python {platform.python_version()}, discord.py {discord.__version__}.")
    name = tokenizer_name()
    advice = " For a large Japanese history, the `fast` extra installs a quicker one." if name == "janome" else ""
    _show_ok(f"Japanese tokenizer: {name}.{advice}")
    _show_ok(f"Text in images (OCR): {'on' if is_ocr_available() else 'off. The `ocr` extra switches it on'}.")


def _check_data(settings: Settings) -> bool:
    """Check the key, the data directory and every database. Return whether all checks passed."""
    data_directory = DataDirectory.from_settings(settings)
    _show_ok(f"Key: {'WHOSAID_KEY' if settings.key else settings.key_file}. Without it the data can't be read.")
    with (
        translate_storage_errors(data_directory.path),
        tempfile.TemporaryFile(dir=data_directory.path, buffering=0) as probe,
    ):
        probe.write(b"probe")
    database_count = len(data_directory.list_database_names())
    _show_ok(f"Data directory: {data_directory.path}, writable. Databases in it: {database_count}.")
    is_healthy = True
    with data_directory.hold_lock():
        for name in data_directory.list_database_names():
            try:
                data_directory.verify_database(name)
            except StorageError as error:
                _show_problem(str(error))
                is_healthy = False
    return is_healthy


def _check_discord(settings: Settings) -> bool:
    """Check the token and the application's settings, and print the invite links. Return whether all checks passed."""
    with translate_connection_errors():
        application, member_count = asyncio.run(_fetch_application(require_token(settings)))
    _show_ok(f"Token: it belongs to the application {application.name}.")
    flags = application.flags
    checks = [
        (
            flags.gateway_message_content or flags.gateway_message_content_limited,
            "Message Content intent: on.",
            INTENT_DISABLED_MESSAGE,
        ),
        (
            not application.interactions_endpoint_url,
            "Interactions Endpoint URL: none, so commands reach the bot.",
            "An Interactions Endpoint URL is set, so Discord sends every command there and none to the bot. "
            "Clear it in the Developer Portal, under General Information.",
        ),
        (
            not application.bot_require_code_grant,
            "OAuth2 code grant: not required, so the invite links work.",
            "Requires OAuth2 Code Grant is on, so the invite links fail. "
            "Switch it off in the Developer Portal, under Bot.",
        ),
    ]
    for has_passed, ok_message, problem_message in checks:
        if has_passed:
            _show_ok(ok_message)
        else:
            _show_problem(problem_message)
    needs_review = member_count >= _INTENT_REVIEW_USER_COUNT and not flags.gateway_message_content
    (_show_problem if needs_review else _show_ok)(
        f"Its servers have about {member_count:,} members. From {_INTENT_REVIEW_USER_COUNT:,} users Discord reviews "
        "the Message Content intent: apply in the Developer Portal within 90 days, and again each year."
    )
    for caption, permissions in INVITE_PERMISSIONS.items():
        print_lines("", caption, discord.utils.oauth_url(application.id, permissions=permissions))
    return all(has_passed for has_passed, _, _ in checks) and not needs_review


async def _fetch_application(token: str) -> tuple[discord.AppInfo, int]:
    """Return the application, and the sum of its guilds' approximate member counts."""
    async with discord.Client(intents=discord.Intents(guilds=True)) as client:
        await client.login(token)
        member_counts = [guild.approximate_member_count or 0 async for guild in client.fetch_guilds(limit=None)]
        return client.application or await client.application_info(), sum(member_counts)
