import re
from pathlib import Path

import discord
import pytest
from discord import app_commands

from tests.support.guild_fixture import get_button_labels, get_replies, get_reply_text
from tests.support.panel import set_client_locale
from whosaid_bot.features.admin.cogs.help import build_help_embed
from whosaid_bot.locales import LANGUAGES, get_catalogue
from whosaid_bot.settings import Settings
from whosaid_bot.storage.config import Config


async def request_help(guild_fixture, member):
    return await member.slash(guild_fixture.general, "whosaid-help")


async def test_help_sections_match_the_requesters_permissions(guild_fixture):
    texts = [
        get_reply_text(await request_help(guild_fixture, member))
        for member in (guild_fixture.maya, guild_fixture.mod, guild_fixture.admin)
    ]
    assert [("For moderators" in text, "For admins" in text) for text in texts] == [
        (False, False),
        (True, False),
        (False, True),
    ]
    assert all("What is stored" in text and "/whosaid-me optout" in text for text in texts)
    assert (
        "Ask an admin" in texts[0]
        and "Choose some" in texts[2]
        and guild_fixture.data_directory.list_database_names() == []
    )


async def test_help_is_ephemeral_localized_and_follows_the_settings(guild_fixture, monkeypatch):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.run_admin_command("settings", spam_emoji="🗑️", moderator_role=guild_fixture.staff_role)
    await guild_fixture.confirm_erasure(await guild_fixture.run_admin_command("settings", retention_days=30))
    await guild_fixture.confirm_erasure(await guild_fixture.run_admin_command("settings", consent="join-first"))
    set_client_locale(monkeypatch, "ja")
    result = await request_help(guild_fixture, guild_fixture.admin)
    [reply] = get_replies(result)
    assert reply.ephemeral and not reply.content and get_button_labels(reply) == ["参加する", "私は対象外にする"]
    assert all(part in get_reply_text(result) for part in ("🗑️", "30 日間", "参加した人の発言だけ"))


async def test_the_help_button_opts_out(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.send(guild_fixture.general, "forget this")
    await guild_fixture.maya.click(
        get_replies(await request_help(guild_fixture, guild_fixture.maya))[0], label="Leave me out"
    )
    assert guild_fixture.get_counted_texts() == []


@pytest.mark.parametrize("language", LANGUAGES)
async def test_help_lists_exactly_the_commands_and_menus_within_the_embed_limits(guild_fixture, language):
    emoji = f"<a:{'x' * 32}:{'9' * 20}>"
    config = Config(spam_emoji=emoji, ham_emoji=emoji, retention_days=36500)
    url = "https://example.com/" + "x" * 500
    embed = build_help_embed(
        get_catalogue(language), config, Settings(Path(), Path(), privacy_url=url), is_moderator=True, is_admin=True
    )
    assert len(embed) <= 6000 and all(len(field.value) <= 1024 for field in embed.fields)

    text, tree = "\n".join(field.value for field in embed.fields), guild_fixture.env.bot.tree
    groups = [command for command in tree.walk_commands() if command.qualified_name.count(" ") < 2]
    expected = {
        command.qualified_name for command in groups if command.parent or isinstance(command, app_commands.Command)
    }
    assert set(re.findall("`/([^`]+)`", text)) == expected - {"whosaid-help"}
    for menu in tree.get_commands(type=discord.AppCommandType.message):
        payload = await menu.get_translated_payload(tree, tree.translator)
        assert payload["name_localizations"].get(language, menu.name) in text
