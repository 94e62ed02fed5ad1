"""What WHOSAID_FEATURES does not load is not advertised."""

import re

import pytest

from tests.support.guild_fixture import get_reply_text, unload_extension
from tests.support.panel import PanelDriver, get_public_bot_messages
from whosaid_bot.cli.run import Bot

PATTERNS = {
    "guess": r"`/whosaid`|/whosaid-stats|\bguess(es)? who",
    "game": r"game|daily.quote",
    "moderation": r"spam|alert",
}


@pytest.mark.parametrize("feature", PATTERNS)
async def test_only_the_loaded_feature_is_mentioned(guild_fixture, monkeypatch, feature):
    monkeypatch.setenv("WHOSAID_FEATURES", feature)
    await unload_extension(guild_fixture.env.bot)
    await guild_fixture.env.restart_bot(Bot())
    guild_fixture.backend.add_member_role(
        guild_fixture.guild.id, guild_fixture.admin.id, guild_fixture.guild.roles["mods"].id
    )
    panel = await PanelDriver.open(guild_fixture)
    await panel.click_button("all")
    texts = [str(panel.components)]
    await panel.click_button("apply")
    tree = guild_fixture.env.bot.tree
    texts += [
        *get_public_bot_messages(guild_fixture, guild_fixture.general),
        get_reply_text(await guild_fixture.admin.slash(guild_fixture.general, "whosaid-help")),
        get_reply_text(await guild_fixture.run_admin_command("settings")),
        get_reply_text(await guild_fixture.run_admin_command("status")),
        str(tree.get_command("whosaid-admin").to_dict(tree)),
    ]
    text = "\n".join(texts).lower()
    if feature == "game":
        text = text.replace("guess who wrote a real", "")
    assert {name for name, pattern in PATTERNS.items() if re.search(pattern, text)} == {feature}
