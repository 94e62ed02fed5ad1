"""The protection modes of the setup panel, and the honeypot."""

import pytest

from tests.support.guild_fixture import get_replies, get_reply_text
from tests.support.panel import PanelDriver, get_config, get_learned_channel_ids, set_bot_permissions
from whosaid_bot.clock import to_milliseconds
from whosaid_bot.features.incidents.honeypot import MAX_REPOSTS_PER_HOUR


@pytest.fixture
async def trap(guild_fixture):
    await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.secret)
    return guild_fixture.guild.create_text_channel("trap")


def get_warnings(guild_fixture, channel):
    return [message for message in channel.history(viewer=guild_fixture.maya) if "Do not post" in message.content]


async def delete_message(guild_fixture, channel, message):
    guild_fixture.backend.delete_message(channel.id, message.id)
    await guild_fixture.env.settle()


async def test_protect_needs_an_alert_channel_and_permissions_and_alert_only_reverts_it(guild_fixture):
    set_bot_permissions(guild_fixture, moderate_members=False)
    panel = await PanelDriver.open(guild_fixture)
    assert panel.get_selected_values("protection") == ["alert"] and "that post it for 24 hours" in panel.text
    await panel.select_values("protection", "protect")
    assert "Protect stays off" in panel.text and "Apply" in panel.button_labels
    await panel.select_values("alerts", guild_fixture.secret)
    assert "Protect stays off" in panel.text and "my role needs Timeout Members." in panel.text
    set_bot_permissions(guild_fixture, moderate_members=True)
    await panel.click_button("show")
    await panel.click_button("apply")
    config = await get_config(guild_fixture)
    assert (config.auto_delete, config.auto_timeout) == (True, 1440) and "Set-up is done." in panel.text
    status = get_reply_text(await guild_fixture.run_admin_command("status"))
    assert "Automatic timeout: 24 hours" in status and "(OCR)" in status

    panel = await PanelDriver.open(guild_fixture)
    await panel.select_values("protection", "alert")
    await panel.click_button("apply")
    config = await get_config(guild_fixture)
    assert (config.auto_delete, config.auto_timeout) == (False, 0)


async def test_the_panel_keeps_deletion_without_timeouts(guild_fixture):
    await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.secret, auto_delete=True)
    panel = await PanelDriver.open(guild_fixture)
    assert panel.get_selected_values("protection") == ["custom"]
    await panel.click_button("all")
    await panel.click_button("apply")
    config = await get_config(guild_fixture)
    assert (config.auto_delete, config.auto_timeout) == (True, 0)


async def test_a_role_above_the_bot_is_named_unless_it_is_exempt(guild_fixture):
    role = guild_fixture.guild.create_role("supporters")
    guild_fixture.backend.edit_role(guild_fixture.guild.id, role.id, {"position": 10_000})
    result = await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.secret, auto_timeout=10)
    assert f"can't time out members with {role.mention}" in get_reply_text(result)
    assert "can't time out" not in get_reply_text(await guild_fixture.run_admin_command("settings", exempt_role=role))


async def test_the_honeypot_warns_in_three_languages_alerts_and_is_never_learned(guild_fixture, trap):
    await guild_fixture.run_admin_command("settings", honeypot_channel=trap)
    [warning] = get_warnings(guild_fixture, trap)
    assert "投稿しないで" in warning.content and "쓰지 마세요" in warning.content
    assert not (await get_config(guild_fixture)).is_honeypot(str(trap.id), to_milliseconds(warning.created_at) - 1)
    assert "never learned" in get_reply_text(await guild_fixture.run_admin_command("channel add", channel=trap))
    await guild_fixture.spammer.send(trap, "good morning")
    assert len(guild_fixture.secret.history(viewer=guild_fixture.mod)) == 1
    assert get_learned_channel_ids(guild_fixture) == set()
    await guild_fixture.run_admin_command("settings", clear="honeypot-channel")
    assert not get_warnings(guild_fixture, trap) and not (await get_config(guild_fixture)).is_watched(str(trap.id))


async def test_a_refused_warning_leaves_no_honeypot(guild_fixture, trap):
    guild_fixture.env.inject_error("POST", f"/channels/{trap.id}/messages", status=403, code=50013)
    assert "refused" in get_reply_text(await guild_fixture.run_admin_command("settings", honeypot_channel=trap))
    assert not (await get_config(guild_fixture)).honeypot_channel


async def test_a_channel_with_recent_chat_needs_confirmation(guild_fixture, trap):
    await guild_fixture.maya.send(trap, "hello")
    prompt = get_replies(await guild_fixture.run_admin_command("settings", honeypot_channel=trap))[-1]
    assert not (await get_config(guild_fixture)).honeypot_channel
    await guild_fixture.admin.click(prompt, label="Make it the honeypot")
    assert (await get_config(guild_fixture)).honeypot_armed_at and get_warnings(guild_fixture, trap)


async def test_the_honeypot_is_disarmed_while_its_warning_cannot_be_posted(guild_fixture, trap):
    await guild_fixture.run_admin_command("settings", honeypot_channel=trap)
    guild_fixture.set_overwrite(trap, guild_fixture.backend.bot_user, send_messages=False)
    await delete_message(guild_fixture, trap, *get_warnings(guild_fixture, trap))
    await guild_fixture.spammer.send(trap, "good morning")
    assert not guild_fixture.secret.history(viewer=guild_fixture.mod)
    status = get_reply_text(await guild_fixture.run_admin_command("status"))
    assert "honeypot is off" in status and "Send Messages" in status
    guild_fixture.set_overwrite(trap, guild_fixture.backend.bot_user, send_messages=True)
    await guild_fixture.env.settle()
    assert len(get_warnings(guild_fixture, trap)) == 1 and (await get_config(guild_fixture)).honeypot_armed_at


async def test_a_deleted_warning_is_reposted_a_limited_number_of_times_and_after_an_outage(guild_fixture, trap):
    await guild_fixture.run_admin_command("settings", honeypot_channel=trap)
    async with guild_fixture.simulate_downtime():
        await delete_message(guild_fixture, trap, *get_warnings(guild_fixture, trap))
        guild_fixture.create_message(trap, guild_fixture.maya, "what is this channel for?")
        await guild_fixture.env.advance_time(60)
    assert not guild_fixture.secret.history(viewer=guild_fixture.mod)
    for _ in range(MAX_REPOSTS_PER_HOUR):
        await delete_message(guild_fixture, trap, *get_warnings(guild_fixture, trap))
    assert not get_warnings(guild_fixture, trap) and not (await get_config(guild_fixture)).honeypot_armed_at
