from pathlib import Path
from typing import get_args

import pytest

from tests.support.guild_fixture import get_reply_text
from tests.support.panel import get_config, get_public_bot_messages
from whosaid_bot.features.admin.rules import settings
from whosaid_bot.features.admin.views import notices
from whosaid_bot.features.admin.views.settings import SETTING_FEATURES, format_settings
from whosaid_bot.locales import LANGUAGES, get_catalogue
from whosaid_bot.settings import Settings
from whosaid_bot.storage.config import Config


async def test_the_alert_role_and_the_daily_quote_channel_are_set_and_cleared(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    result = await guild_fixture.run_admin_command(
        "settings", alert_role=guild_fixture.staff_role, daily_quote_channel=guild_fixture.general
    )
    assert f"Alert role: {guild_fixture.staff_role.mention}" in get_reply_text(result) and "⚠️" not in get_reply_text(
        result
    )
    config = await get_config(guild_fixture)
    assert (config.alert_role, config.daily_quote_channel) == (guild_fixture.staff_role.id, guild_fixture.general.id)
    await guild_fixture.run_admin_command("settings", clear="alert-role")
    await guild_fixture.run_admin_command("settings", clear="daily-quote-channel")
    config = await get_config(guild_fixture)
    assert (config.alert_role, config.daily_quote_channel) == (0, 0)


@pytest.mark.parametrize("option", ["alert_role", "moderator_role", "exempt_role"])
async def test_everyone_is_refused_as_a_role(guild_fixture, option):
    result = await guild_fixture.run_admin_command(
        "settings", language="ko", **{option: guild_fixture.guild.default_role}
    )
    assert "everyone's" in get_reply_text(result) and not (await get_config(guild_fixture)).language


@pytest.mark.parametrize("option", ["alert_channel", "daily_quote_channel"])
async def test_a_channel_that_the_bot_cannot_post_in_is_refused(guild_fixture, option):
    guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.backend.bot_user, embed_links=False)
    assert "Embed Links" in get_reply_text(
        await guild_fixture.run_admin_command("settings", **{option: guild_fixture.general})
    )
    assert not getattr(await get_config(guild_fixture), option)


async def test_a_daily_quote_without_a_source_channel_shows_a_warning(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    assert "No daily quote" in get_reply_text(
        await guild_fixture.run_admin_command("settings", daily_quote_channel=guild_fixture.general)
    )
    assert "No daily quote" in get_reply_text(await guild_fixture.run_admin_command("status"))


async def test_each_consent_change_resends_the_notices_and_lists_the_failures(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general, guild_fixture.secret)
    guild_fixture.set_overwrite(
        guild_fixture.secret, guild_fixture.backend.bot_user, view_channel=True, send_messages=False
    )
    await guild_fixture.confirm_erasure(await guild_fixture.run_admin_command("settings", consent="join-first"))
    result = await guild_fixture.run_admin_command("settings", consent="opt-out")
    assert [
        "only from members who join" in message
        for message in get_public_bot_messages(guild_fixture, guild_fixture.general)
    ] == [False, True, False]
    assert f"new notice in {guild_fixture.secret.mention}" in get_reply_text(result)


async def test_every_option_is_explained_in_the_docs(guild_fixture):
    command = guild_fixture.env.bot.tree.get_command("whosaid-admin").get_command("settings")
    page = (Path(__file__).parents[3] / "docs/settings.md").read_text("utf-8")
    assert [option.name for option in command.parameters if f"`{option.name}`" not in page] == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_longest_settings_and_notice_fit_and_every_error_code_is_translated(language):
    translate, max_id = get_catalogue(language), 10**20 - 1
    emoji = f"<a:{'x' * 32}:{max_id}>"
    roles = {"moderator_role": max_id, "alert_role": max_id, "exempt_roles": [max_id] * settings.MAX_EXEMPT_ROLES}
    config = Config("ja", True, 36500, emoji, emoji, alert_channel=max_id, daily_quote_channel=max_id, **roles)
    assert len("\n".join(format_settings(translate, config, SETTING_FEATURES))) < 2000
    assert (
        len(
            notices.build_learning_notice(
                translate, config, Settings(Path(), Path(), privacy_url="https://example.com/" + "x" * 500)
            )["content"]
        )
        <= 2000
    )
    assert all(translate(f"settings-{error_code}", most=25) for error_code in get_args(settings.SettingErrorCode))
