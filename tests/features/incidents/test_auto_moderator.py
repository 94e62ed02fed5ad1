"""Automatic deletions and timeouts, Release, and the notice to a regular, through the real cogs."""

from datetime import datetime, timedelta

import pytest

from tests.support.guild_fixture import get_button_labels, get_replies, get_reply_text
from tests.support.incidents import (
    HARMLESS_TEXT,
    SCAM_TEXT,
    add_newcomers,
    add_regular,
    click_alert_button,
    filter_undeleted,
    get_alerts,
    get_requests,
    is_timed_out,
    send_all,
    set_bot_permissions,
    set_up_watched_channels,
)
from whosaid_bot.features.incidents import auto_moderator
from whosaid_bot.features.incidents.deletion import delete_messages
from whosaid_bot.storage.incident_messages import IncidentMessage


@pytest.fixture
async def guild_fixture(guild_fixture):
    await set_up_watched_channels(guild_fixture, auto_delete=True)
    await update_config(guild_fixture, auto_timeout=60)
    return guild_fixture


async def update_config(guild_fixture, **changes):
    app = guild_fixture.env.bot.get_cog("whosaid alerts").app
    await (await app.find_guild(guild_fixture.guild.id)).update_config(**changes)


async def send_burst(guild_fixture, member, text=SCAM_TEXT, channel_count=3):
    """Send `text` to `channel_count` channels, five seconds apart."""
    messages = []
    for channel in guild_fixture.watched_channels[:channel_count]:
        messages.append(await member.send(channel, text))
        await guild_fixture.env.advance_time(5)
    return messages


def get_timeout_duration(guild_fixture, member):
    until = guild_fixture.backend.get_member(guild_fixture.guild.id, member.id).timed_out_until
    return datetime.fromisoformat(until) - guild_fixture.env.now()


def get_deletion_notices(guild_fixture):
    messages = [message for channel in guild_fixture.watched_channels for message in channel.history()]
    return [message for message in messages if not message.flags.ephemeral and "I removed" in message.content]


async def test_stolen_account_is_contained_by_its_third_channel_and_can_be_released(guild_fixture):
    regular = add_regular(guild_fixture)
    messages = await send_burst(guild_fixture, regular)
    assert filter_undeleted(guild_fixture, messages) == []
    assert timedelta(minutes=59) < get_timeout_duration(guild_fixture, regular) <= timedelta(minutes=60)
    [alert] = map(get_reply_text, get_alerts(guild_fixture))
    for expected_text in ("Deleted automatically: 3", "Timed out automatically: 1", "**Strong sign:**", "been stolen"):
        assert expected_text in alert
    assert f"{regular.mention} ({regular.name})" in alert
    [timeout_entry] = [entry for entry in guild_fixture.guild.audit_log() if entry.target_id == regular.id]
    assert timeout_entry.reason.startswith("whosaid #1: automatic") and "several channels" in timeout_entry.reason
    assert guild_fixture.get_effective_labels() == []

    await click_alert_button(guild_fixture, "Confirm spam")
    await guild_fixture.restart_bot()
    assert "Timeout Members" in await click_alert_button(guild_fixture, "Release", guild_fixture.admin)
    assert "Time-outs lifted: 1" in await click_alert_button(guild_fixture, "Release")
    assert not is_timed_out(guild_fixture, regular) and guild_fixture.get_effective_labels() == [(SCAM_TEXT, 1)]
    assert "Release" not in get_button_labels(get_alerts(guild_fixture)[0])
    moderator_id, member_id = str(guild_fixture.mod.id), str(regular.id)
    assert sorted(guild_fixture.query_rows("SELECT action, moderator, member, amount FROM moderation_history")) == [
        ("alert", "", member_id, 0),
        ("delete", "", member_id, 3),
        ("label_spam", moderator_id, member_id, 0),
        ("lift_timeout", moderator_id, member_id, 0),
        ("time_out", "", member_id, 60),
    ]


async def test_burst_that_a_restart_interrupts_is_contained_by_its_third_channel(guild_fixture):
    regular = add_regular(guild_fixture)
    messages = await send_burst(guild_fixture, regular, channel_count=2)
    await guild_fixture.restart_bot()
    messages.append(await regular.send(guild_fixture.watched_channels[2], SCAM_TEXT))
    assert filter_undeleted(guild_fixture, messages) == [] and is_timed_out(guild_fixture, regular)


async def test_released_owner_can_warn_of_the_scam(guild_fixture):
    regular = add_regular(guild_fixture)
    await send_burst(guild_fixture, regular)
    await guild_fixture.env.advance_time(30)
    await click_alert_button(guild_fixture, "Release")
    warning = await regular.send(guild_fixture.general, f"Sorry, I was hacked. Don't click {SCAM_TEXT.split()[-1]}")
    assert filter_undeleted(guild_fixture, [warning]) and not is_timed_out(guild_fixture, regular)


@pytest.mark.parametrize(("auto_delete", "auto_timeout"), [(True, 0), (False, 60)])
async def test_each_automatic_action_needs_its_own_setting(guild_fixture, auto_delete, auto_timeout):
    await update_config(guild_fixture, auto_delete=auto_delete, auto_timeout=auto_timeout)
    message = await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT)
    assert bool(filter_undeleted(guild_fixture, [message])) != auto_delete
    assert is_timed_out(guild_fixture, guild_fixture.spammer) == bool(auto_timeout)
    assert get_deletion_notices(guild_fixture) == []


async def test_announcement_and_moderators_scam_are_not_acted_on(guild_fixture):
    regular = add_regular(guild_fixture)
    messages = await send_burst(guild_fixture, regular, HARMLESS_TEXT, 5)
    messages += await send_burst(guild_fixture, guild_fixture.other_mod)
    assert filter_undeleted(guild_fixture, messages) == messages
    assert get_requests(guild_fixture, "PATCH", "/members/") == []


async def test_alert_explains_a_timeout_that_the_bot_may_not_request(guild_fixture):
    high_role = guild_fixture.guild.create_role("high")
    guild_fixture.backend.edit_role(guild_fixture.guild.id, high_role.id, {"position": 50})
    messages = await send_burst(guild_fixture, add_regular(guild_fixture, high_role))
    set_bot_permissions(guild_fixture, moderate_members=False)
    messages.append(await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT))
    [alert] = get_alerts(guild_fixture)
    assert "not below mine" in get_reply_text(alert) and "permission: Timeout Members" in get_reply_text(alert)
    assert get_requests(guild_fixture, "PATCH", "/members/") == [] and filter_undeleted(guild_fixture, messages) == []
    assert "Release" not in get_button_labels(alert)


async def test_automatic_actions_are_rate_limited_and_the_buttons_are_not(guild_fixture, monkeypatch):
    monkeypatch.setattr(auto_moderator, "MAX_DELETIONS_PER_MINUTE", 3)
    monkeypatch.setattr(auto_moderator, "MAX_TIMEOUTS_PER_MINUTE", 2)
    await guild_fixture.restart_bot()
    raiders = add_newcomers(guild_fixture, 5)
    messages = await send_all(guild_fixture, [(guild_fixture.general, raider, SCAM_TEXT) for raider in raiders])
    assert len(filter_undeleted(guild_fixture, messages)) == 2
    assert sum(is_timed_out(guild_fixture, raider) for raider in raiders) == 2
    assert get_reply_text(get_alerts(guild_fixture)[0]).count("limit on automatic actions") == 2
    await click_alert_button(guild_fixture, "Clean up")
    assert "24 hours: 5" in await click_alert_button(guild_fixture, "Time out")
    assert filter_undeleted(guild_fixture, messages) == []
    assert all(get_timeout_duration(guild_fixture, raider) > timedelta(hours=23) for raider in raiders)


async def test_bulk_deletion_has_each_id_once(guild_fixture):
    messages = await send_all(guild_fixture, [(guild_fixture.general, guild_fixture.maya, text) for text in "ab"])
    rows = [
        IncidentMessage(1, str(message.id), "", str(guild_fixture.general.id), "", edited_at, ("spam",))
        for message, edited_at in zip([*messages, messages[0]], (0, 0, 1), strict=True)
    ]
    await delete_messages(guild_fixture.env.bot.get_guild(guild_fixture.guild.id), rows, "test")
    [request] = get_requests(guild_fixture, "POST", "bulk-delete")
    assert list(map(int, request.json["messages"])) == [message.id for message in messages]


async def test_alert_is_complete_if_the_channel_is_locked_as_spam_arrives_and_discord_answers_503(guild_fixture):
    guild_fixture.env.inject_error("POST", f"/channels/{guild_fixture.alerts.id}/messages", status=503)
    message = guild_fixture.create_message(guild_fixture.general, guild_fixture.spammer, SCAM_TEXT)
    guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.guild.default_role, send_messages=False)
    await guild_fixture.env.settle()
    [alert] = map(get_reply_text, get_alerts(guild_fixture))
    assert all(part in alert for part in ("FREE Nitro", guild_fixture.spammer.mention, "imitates"))
    assert filter_undeleted(guild_fixture, [message]) == []


async def test_release_of_one_account_leaves_the_others_and_a_changed_timeout(guild_fixture):
    released, changed, raider = accounts = add_newcomers(guild_fixture, 3)
    await send_all(guild_fixture, [(guild_fixture.general, account, SCAM_TEXT) for account in accounts])
    guild_fixture.backend.get_member(
        guild_fixture.guild.id, changed.id
    ).timed_out_until = guild_fixture.backend.iso_after(86_400)
    result = await guild_fixture.mod.click(get_alerts(guild_fixture)[0], label="Release")
    assert all(is_timed_out(guild_fixture, account) for account in accounts)
    await guild_fixture.mod.select(get_replies(result)[-1], [str(released.id), str(changed.id)])
    assert "lifted: 1" in get_reply_text(result) and "someone else has changed it: 1" in get_reply_text(result)
    assert [is_timed_out(guild_fixture, account) for account in (released, changed, raider)] == [False, True, True]


async def test_regular_gets_one_notice_and_only_they_can_request_a_review(guild_fixture):
    await update_config(guild_fixture, auto_timeout=0)
    regular = add_regular(guild_fixture)
    await send_burst(guild_fixture, regular)
    await guild_fixture.restart_bot()
    await send_burst(guild_fixture, regular)
    [notice] = get_deletion_notices(guild_fixture)
    assert regular.mention in notice.content and "itro" not in get_reply_text(notice)
    assert "Only the member" in get_reply_text(await guild_fixture.maya.click(notice, label="Ask for a review"))
    assert "review" not in get_reply_text(get_alerts(guild_fixture)[0])
    for _ in range(2):
        assert "have your request" in get_reply_text(await regular.click(notice, label="Ask for a review"))
    [alert] = get_alerts(guild_fixture)
    assert get_reply_text(alert).count("asks for a review") == 1
    assert sum(alert.jump_url in message.content for message in guild_fixture.alerts.history()) == 1
    await guild_fixture.env.advance_time(15 * 60)
    assert get_deletion_notices(guild_fixture) == [] == guild_fixture.query_rows("SELECT * FROM deletion_notices")
    assert get_requests(guild_fixture, "POST", "/users/@me/channels") == []


async def test_notice_outlasts_the_timeout_and_is_deleted_after_a_restart(guild_fixture):
    await send_burst(guild_fixture, add_regular(guild_fixture))
    await guild_fixture.env.advance_time(65 * 60)
    assert len(get_deletion_notices(guild_fixture)) == 1
    async with guild_fixture.simulate_downtime():
        guild_fixture.backend.advance_clock(15 * 60)
    assert get_deletion_notices(guild_fixture) == []


async def test_honeypot_message_is_labelled_only_when_a_moderator_confirms(guild_fixture):
    honeypot = guild_fixture.guild.create_text_channel("honeypot")
    await update_config(guild_fixture, honeypot_channel=honeypot.id, honeypot_armed_at=1)
    regular = add_regular(guild_fixture)
    messages = [await regular.send(channel, HARMLESS_TEXT) for channel in (guild_fixture.general, honeypot)]
    assert filter_undeleted(guild_fixture, messages) == [] and is_timed_out(guild_fixture, regular)
    assert "**Confirmed:** Posted in the honeypot" in get_reply_text(get_alerts(guild_fixture)[0])
    assert guild_fixture.get_effective_labels() == []
    await click_alert_button(guild_fixture, "Confirm spam")
    assert guild_fixture.get_effective_labels() == [(HARMLESS_TEXT, 1)]
