"""Regenerates the marked blocks and the cards in the docs: `python -m docs.generate`. Requires the test extra."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

import pytest
import simcord
from discord import app_commands

from tests.support.guild_fixture import DEMO_DATA, GuildFixture, get_replies, unload_extension
from tests.support.panel import set_client_locale
from whosaid_bot.cli import main
from whosaid_bot.cli.run import Bot

ROOT = Path(__file__).parent.parent


def format_discord_commands(tree: app_commands.CommandTree) -> str:
    rows = ["| Command | Does | Options (`?` is optional) |", "|---|---|---|"]
    commands = [command for command in tree.walk_commands() if isinstance(command, app_commands.Command)]
    for command in sorted(commands, key=lambda command: ("admin" in command.qualified_name, command.qualified_name)):
        options = [f"`{p.name}{'' if p.required else '?'}`: {p.description}" for p in command.parameters]
        rows.append(f"| `/{command.qualified_name}` | {command.description} | {'<br>'.join(options)} |")
    return "\n".join(rows)


def format_terminal_commands() -> str:
    rows = ["| Command | Does | Options |", "|---|---|---|"]
    described_options: set[tuple[str, str]] = set()
    commands_by_name = {name: main.get_command(None, name) for name in main.list_commands(None)}
    spam_group = commands_by_name.pop("spam")
    for name, command in (commands_by_name | {f"spam {n}": c for n, c in spam_group.commands.items()}).items():
        arguments = [p.human_readable_name for p in command.params if p.param_type_name == "argument"]
        options = [(p.opts[0], p.help) for p in command.params if p.param_type_name == "option"]
        # An option that several commands share is described only once.
        cells = [f"`{flag}`" if (flag, text) in described_options else f"`{flag}`: {text}" for flag, text in options]
        described_options.update(options)
        summary = command.get_short_help_str(limit=200)
        rows.append(f"| `{' '.join(['whosaid', name, *arguments])}` | {summary} | {'<br>'.join(cells)} |")
    return "\n".join(rows)


def replace_block(page: str, name: str, content: str) -> None:
    path = ROOT / page
    block_pattern = re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    path.write_text(block_pattern.sub(lambda _: content + "\n", path.read_text("utf-8"), count=1), "utf-8")


async def capture_replies(guild_fixture: GuildFixture, monkeypatch: pytest.MonkeyPatch, locale: str) -> str:
    set_client_locale(monkeypatch, locale)
    await guild_fixture.run_admin_command("settings", language=locale[:2])
    lines = []
    for command, option, text in (
        ("whosaid", "text", DEMO_DATA["to_guess"][0]),
        ("spamcheck", "message", DEMO_DATA["to_check"][0]),
    ):
        embed = get_replies(await guild_fixture.maya.slash(guild_fixture.general, command, **{option: text}))[0].embeds[
            0
        ]
        parts = [embed.title, *embed.description.split("\n\n")[1:]]
        parts += [f"{field.name}\n{field.value}" for field in embed.fields] + [embed.footer.text or ""]
        lines += [f"/{command} {text}", *(f"  {line}" for line in "\n".join(parts).splitlines()), ""]
    return "```text\n" + re.sub(r"[\\`*\u200b]", "", "\n".join(lines).strip()) + "\n```"


async def save_profile_card(guild_fixture: GuildFixture, monkeypatch: pytest.MonkeyPatch, locale: str) -> None:
    set_client_locale(monkeypatch, locale)
    member = guild_fixture.sakura if locale == "ja" else guild_fixture.maya
    [reply] = get_replies(await member.slash(guild_fixture.general, "whosaid-me profile"))
    (ROOT / f"docs/card.{locale[:2]}.png").write_bytes(await reply.attachments[0].read())


async def generate_docs(monkeypatch: pytest.MonkeyPatch) -> None:
    async with simcord.run(Bot(), settle_timeout=25) as env:
        guild_fixture = GuildFixture(env)
        await guild_fixture.opt_in_channels(guild_fixture.general)
        await guild_fixture.send_demo_chat()
        replace_block("docs/commands.md", "discord", format_discord_commands(env.bot.tree))
        replace_block("docs/commands.md", "terminal", format_terminal_commands())
        replace_block("README.md", "replies", await capture_replies(guild_fixture, monkeypatch, "en-US"))
        replace_block("README.ja.md", "replies", await capture_replies(guild_fixture, monkeypatch, "ja"))
        for locale in ("en-US", "ja"):
            await save_profile_card(guild_fixture, monkeypatch, locale)
        await unload_extension(env.bot)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as patch:
        os.environ.update(WHOSAID_DATA_DIR=directory, WHOSAID_KEY="for the docs")
        asyncio.run(generate_docs(patch))
