"""`whosaid demo`: runs the production services on a fictional chat, in a temporary database."""

import asyncio
import secrets
import tempfile
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

import click

from whosaid_bot.cli.guess import print_text_guesses
from whosaid_bot.cli.spam import show_checks
from whosaid_bot.cli.support.input_texts import read_queries
from whosaid_bot.cli.support.terminal import print_diagnostic, print_lines
from whosaid_bot.core import labels, messages
from whosaid_bot.core.ingestion import HISTORY
from whosaid_bot.message import Message, MessageSource
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.storage.data_directory import LOCAL_DATABASE_NAME, DataDirectory


@click.command("demo")
@click.argument("text", required=False)
def command(text: str | None) -> None:
    """Try it on an invented chat. Needs no token, and keeps nothing."""
    input_texts = None if text is None else read_queries(text, None)
    with tempfile.TemporaryDirectory() as path:
        asyncio.run(_run_demo(DataDirectory(Path(path), secrets.token_bytes(32)), input_texts))


def load_demo_data() -> dict[str, Any]:
    """Return the contents of `demo_chat.toml`: the fictional chat and the sample inputs."""
    return tomllib.loads((files("whosaid_bot.cli") / "demo_chat.toml").read_text("utf-8"))


async def _run_demo(data_directory: DataDirectory, input_texts: list[str] | None) -> None:
    demo_data = load_demo_data()
    chat_messages = [
        Message(f"{author} {index}", author, text, source=MessageSource.JSON_LINES)
        for author, texts in demo_data["chat"].items()
        for index, text in enumerate(texts)
    ]
    print_diagnostic(f"Store: {data_directory.get_database_path(LOCAL_DATABASE_NAME)} (temporary)")
    async with GuildRegistry(data_directory) as guild_registry:
        guild_context = await guild_registry.open(LOCAL_DATABASE_NAME)
        await messages.ingest_messages(guild_context, chat_messages, HISTORY)
        print_lines(f"Learned {len(chat_messages)} messages by {len(demo_data['chat'])} invented members.")
        print_lines("", "Who would write this?", "")
        await print_text_guesses(guild_context, input_texts or demo_data["to_guess"])
        print_lines("Is it spam? Nobody has flagged anything yet.", "")
        await show_checks(guild_context, input_texts or demo_data["to_check"])
        if input_texts is None:
            await labels.import_labels(guild_context, [(demo_data["to_flag"], True)])
            print_lines(f"A moderator flags: {demo_data['to_flag']}", "")
            await show_checks(guild_context, [demo_data["to_check_after"]])
