"""Loading the extension: optional features, and a host bot that has message menus of its own."""

import discord
import pytest
import simcord
from discord import app_commands

from tests.support.guild_fixture import unload_extension
from whosaid_bot.cli.run import Bot

ALWAYS_LOADED = {"whosaid-admin", "whosaid-help", "whosaid-me"}


def get_command_names(bot, command_type=discord.AppCommandType.chat_input):
    return {command.name for command in bot.tree.get_commands(type=command_type)}


@pytest.mark.parametrize(
    ("features", "expected_commands", "expected_menu_count"),
    [
        ("Guess, game", {"whosaid", "whosaid-stats", "whosaid-game", "whosaid-imitate"}, 1),
        ("moderation", {"spamcheck", "whosaid-mod"}, 2),
    ],
)
async def test_only_the_selected_features_load(monkeypatch, features, expected_commands, expected_menu_count):
    monkeypatch.setenv("WHOSAID_FEATURES", features)
    async with simcord.run(Bot()) as env:
        try:
            assert get_command_names(env.bot) == ALWAYS_LOADED | expected_commands
            assert len(get_command_names(env.bot, discord.AppCommandType.message)) == expected_menu_count
        finally:
            await unload_extension(env.bot)


async def test_a_host_with_four_message_menus_gets_the_report_menu_and_a_log_of_the_rest(caplog):
    async def handle_menu(interaction: discord.Interaction, message: discord.Message):
        pass

    bot, host_menus = Bot(), {f"Host {number}" for number in range(4)}
    for name in host_menus:
        bot.tree.add_command(app_commands.ContextMenu(name=name, callback=handle_menu))
    async with simcord.run(bot):
        try:
            assert get_command_names(bot, discord.AppCommandType.message) == host_menus | {"Report to moderators"}
            assert get_command_names(bot) > ALWAYS_LOADED | {"whosaid", "spamcheck"}
        finally:
            await unload_extension(bot)
        assert get_command_names(bot, discord.AppCommandType.message) == host_menus
    assert caplog.text.count("Left out the message menu") == 2
