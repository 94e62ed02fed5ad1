"""Detection in watched channels and the resulting alerts, through the real cogs."""

import sys
from dataclasses import replace

import discord
import pytest
from simcord.enums import MessageType

from tests.support.guild_fixture import get_button_labels, get_reply_text
from tests.support.images import SCAM_IMAGE_LINES, draw_text_image, encode_image, generate_photo, generate_screenshot
from tests.support.incidents import (
    HARMLESS_TEXT,
    SCAM_TEXT,
    add_newcomers,
    add_regular,
    click_alert_button,
    create_forum_thread,
    filter_undeleted,
    get_alerts,
    get_requests,
    send_all,
    set_bot_permissions,
    set_up_watched_channels,
    simulate_raid,
)
from tests.support.loopback import wait_until
from whosaid_bot.features.incidents.publisher import REPUBLISH_DELAY_SECONDS
from whosaid_bot.features.spam import attachments


@pytest.fixture
async def guild_fixture(guild_fixture, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    return await set_up_watched_channels(guild_fixture)


async def get_status_text(guild_fixture):
    return get_reply_text(await guild_fixture.run_admin_command("status"))


async def test_spam_raises_one_escaped_alert_and_nothing_is_deleted(guild_fixture):
    await guild_fixture.maya.send(guild_fixture.general, "anyone up for curry tonight??")
    [spammer] = add_newcomers(guild_fixture, 1)
    message = await spammer.send(guild_fixture.general, SCAM_TEXT)
    [alert] = get_alerts(guild_fixture)
    assert spammer.mention in get_reply_text(alert) and message.jump_url in get_reply_text(alert)
    assert "The first post of this member" in get_reply_text(alert) and "imitates" in get_reply_text(alert)
    assert "@\u200beveryone" in get_reply_text(alert) and "https://dlscord" not in get_reply_text(alert)
    assert get_button_labels(alert) == ["Clean up", "Time out", "Ban", "Not spam", "Show", "Block site"]
    assert filter_undeleted(guild_fixture, [message]) and not guild_fixture.guild.audit_log()


async def test_only_the_alert_role_is_pinged_and_only_once(guild_fixture):
    await guild_fixture.run_admin_command("settings", alert_role=guild_fixture.staff_role)
    guild_fixture.env.bot.allowed_mentions = discord.AllowedMentions.all()
    text = f"{HARMLESS_TEXT} @everyone {guild_fixture.maya.mention} {guild_fixture.staff_role.mention}"
    await simulate_raid(guild_fixture, text=text)
    await simulate_raid(guild_fixture, text=text)
    await click_alert_button(guild_fixture, "Clean up")
    await guild_fixture.restart_bot()
    [sent] = [request.json for request in get_requests(guild_fixture, "POST", f"/{guild_fixture.alerts.id}/messages")]
    assert sent["content"] == guild_fixture.staff_role.mention
    assert sent["allowed_mentions"] == {"parse": [], "roles": [guild_fixture.staff_role.id]}
    edits = get_requests(guild_fixture, "PATCH", f"/{guild_fixture.alerts.id}/messages")
    assert edits and all(edit.json["allowed_mentions"] == {"parse": []} for edit in edits)


async def test_without_an_alert_role_nobody_can_be_pinged(guild_fixture):
    guild_fixture.env.bot.allowed_mentions = discord.AllowedMentions.all()
    await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT)
    [sent] = get_requests(guild_fixture, "POST", f"/{guild_fixture.alerts.id}/messages")
    assert sent.json["allowed_mentions"] == {"parse": []}


async def test_an_edit_into_spam_is_detected_once(guild_fixture):
    message = await guild_fixture.spammer.send(guild_fixture.general, "good morning everyone!!")
    await guild_fixture.spammer.edit(message, SCAM_TEXT)
    await guild_fixture.env.advance_time(2 * 3600)
    await guild_fixture.mod.set_pinned(message, True)
    assert len(get_alerts(guild_fixture)) == 1


async def test_link_previews_are_not_classified(guild_fixture):
    await guild_fixture.mod.react(await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT), "🚫")
    await guild_fixture.run_admin_command("settings", auto_delete=True)
    before = len(get_alerts(guild_fixture))
    preview = {"type": "rich", "title": "Giveaway", "description": SCAM_TEXT}
    message = guild_fixture.create_message(
        guild_fixture.general, guild_fixture.maya, "https://example.com/news", embeds=[preview]
    )
    guild_fixture.backend.edit_message(guild_fixture.general.id, message.id, {"embeds": [preview]})
    await guild_fixture.env.settle()
    assert len(get_alerts(guild_fixture)) == before and filter_undeleted(guild_fixture, [message])


async def test_spam_through_a_user_installed_app_names_the_member_and_is_not_learned(guild_fixture):
    app = guild_fixture.env.create_user("an app", bot=True)
    user = {"id": str(guild_fixture.spammer.id), "username": "spammer", "discriminator": "0", "avatar": None}
    origin = {"id": "1", "type": 2, "user": user, "authorizing_integration_owners": {"1": user["id"]}}
    installed_in_guild = origin | {
        "authorizing_integration_owners": {"0": str(guild_fixture.guild.id), "1": user["id"]}
    }
    fields = {"webhook_id": app.id, "message_type": MessageType.CHAT_INPUT_COMMAND}
    guild_fixture.create_message(
        guild_fixture.general, app, SCAM_TEXT, interaction_metadata=installed_in_guild, **fields
    )
    await guild_fixture.env.settle()
    assert get_alerts(guild_fixture) == []
    guild_fixture.create_message(guild_fixture.general, app, SCAM_TEXT, interaction_metadata=origin, **fields)
    await guild_fixture.env.settle()
    assert (
        guild_fixture.spammer.mention in get_reply_text(get_alerts(guild_fixture)[0])
        and guild_fixture.get_counted_texts() == []
    )


async def test_forum_thread_is_classified_by_title_and_deleted_unless_it_has_replies(guild_fixture):
    forum = guild_fixture.guild.create_forum_channel("forum")
    await guild_fixture.opt_in_channels(forum)
    first = create_forum_thread(guild_fixture, forum, guild_fixture.spammer, SCAM_TEXT, "hi")
    await guild_fixture.env.settle()
    await click_alert_button(guild_fixture, "Clean up")
    assert first.id in guild_fixture.backend.channels, "the moderator lacks Manage Threads, so the thread must remain"
    threads = [create_forum_thread(guild_fixture, forum, guild_fixture.spammer, SCAM_TEXT, "hi") for _ in range(2)]
    guild_fixture.backend.create_message(threads[1].id, guild_fixture.mod.id, "who let this in?")
    await guild_fixture.env.settle()
    assert guild_fixture.spammer.mention in get_reply_text(get_alerts(guild_fixture)[0])
    thread_manager_role = guild_fixture.guild.create_role(
        "janitors", permissions=discord.Permissions(manage_threads=True)
    )
    guild_fixture.backend.add_member_role(guild_fixture.guild.id, guild_fixture.mod.id, thread_manager_role.id)
    await click_alert_button(guild_fixture, "Clean up")
    assert threads[0].id not in guild_fixture.backend.channels
    assert [message.content for message in guild_fixture.backend.messages[threads[1].id].values()] == [
        "who let this in?"
    ]


async def test_two_waves_are_one_incident_across_a_restart_and_edits_are_bounded(guild_fixture):
    messages = []
    for number, raider in enumerate(add_newcomers(guild_fixture, 50)):
        messages.append(
            await raider.send(guild_fixture.watched_channels[number % 6], f"{HARMLESS_TEXT} x{number * 7919:x}")
        )
    assert len(get_requests(guild_fixture, "PATCH", f"/{guild_fixture.alerts.id}/messages")) <= 10
    await guild_fixture.env.advance_time(20 * 60)
    await guild_fixture.restart_bot()
    messages += (await simulate_raid(guild_fixture, 50, 1, HARMLESS_TEXT.replace("chair", "stool")))[1]
    await guild_fixture.env.advance_time(REPUBLISH_DELAY_SECONDS)
    [alert] = get_alerts(guild_fixture)
    assert "Posts: **100** · Accounts: **100** · Channels: **6**" in get_reply_text(alert)
    await click_alert_button(guild_fixture, "Clean up")
    assert filter_undeleted(guild_fixture, messages) == []


async def test_system_clock_jump_does_not_affect_detection(guild_fixture, monkeypatch):
    await simulate_raid(guild_fixture)
    await click_alert_button(guild_fixture, "Clean up")
    now = discord.utils.utcnow
    monkeypatch.setattr(discord.utils, "utcnow", lambda: now().replace(year=now().year - 1))
    await simulate_raid(guild_fixture, text="Seventeen purple herons are waiting for you behind the bakery")
    assert len(get_alerts(guild_fixture)) == 2


async def test_exempt_roles_and_unwatched_channels_raise_nothing(guild_fixture):
    trusted, lobby = guild_fixture.guild.create_role("trusted"), guild_fixture.guild.create_text_channel("lobby")
    await guild_fixture.run_admin_command("settings", exempt_role=trusted)
    await guild_fixture.run_admin_command("channel watch", channel=guild_fixture.watched_channels[1], watched=False)
    entries = [
        (guild_fixture.general, guild_fixture.add_member("friend", trusted)),
    ]
    entries += [(lobby, guild_fixture.spammer), (guild_fixture.watched_channels[1], guild_fixture.spammer)]
    await send_all(guild_fixture, [(*entry, SCAM_TEXT) for entry in entries])
    assert get_alerts(guild_fixture) == []
    await guild_fixture.run_admin_command("channel watch", channel=lobby)
    await guild_fixture.spammer.send(lobby, SCAM_TEXT + "!")
    assert len(get_alerts(guild_fixture)) == 1 and SCAM_TEXT + "!" not in guild_fixture.get_counted_texts()


async def test_no_image_is_downloaded_in_an_unwatched_channel(guild_fixture, monkeypatch):
    downloads = []
    monkeypatch.setattr(guild_fixture.backend.cdn, "get", downloads.append)
    await guild_fixture.run_admin_command("channel watch", channel=guild_fixture.general, watched=False)
    await guild_fixture.maya.send(guild_fixture.general, attachments=[("image.png", encode_image(generate_photo(1)))])
    assert downloads == []


async def test_images_match_by_perceptual_hash(guild_fixture):
    for seed, member in enumerate(add_newcomers(guild_fixture, 3)):
        await member.send(guild_fixture.general, attachments=[("image.png", encode_image(generate_screenshot(seed)))])
    assert get_alerts(guild_fixture) == []
    scam = generate_photo(1)
    for number, member in enumerate(add_newcomers(guild_fixture, 3)):
        copy = encode_image(scam, "JPEG", 1 - number / 4, quality=60)
        await member.send(guild_fixture.general, attachments=[(f"{number}.jpg", copy)])
    assert "Posts: **3**" in get_reply_text(get_alerts(guild_fixture)[0]) and "Images: 1" in get_reply_text(
        get_alerts(guild_fixture)[0]
    )
    await click_alert_button(guild_fixture, "Clean up")
    await guild_fixture.restart_bot()
    await guild_fixture.spammer.send(
        guild_fixture.general, "look", attachments=[("new.webp", encode_image(scam, "WEBP", 0.6))]
    )
    assert "Posts: **4**" in get_reply_text(get_alerts(guild_fixture)[0]) and "**Confirmed:**" in get_reply_text(
        get_alerts(guild_fixture)[0]
    )


async def test_flagged_image_matches_by_content_not_filename_and_a_regulars_warning_is_kept(guild_fixture):
    await guild_fixture.run_admin_command("settings", auto_delete=True)

    def send_image(member, seed):
        return member.send(guild_fixture.general, attachments=[("image.png", encode_image(generate_photo(seed)))])

    await guild_fixture.mod.react(await send_image(guild_fixture.spammer, 1), "🚫")
    other = await send_image(guild_fixture.maya, 2)
    assert get_alerts(guild_fixture) == []
    warning = await add_regular(guild_fixture).send(
        guild_fixture.general, "careful, this is a scam", attachments=[("a.png", encode_image(generate_photo(1)))]
    )
    by_regular, by_newcomer = await send_image(add_regular(guild_fixture), 1), await send_image(guild_fixture.oliver, 1)
    assert filter_undeleted(guild_fixture, [other, warning, by_regular, by_newcomer]) == [other, warning]


async def test_images_over_the_limits_are_not_downloaded_and_match_by_file_size(guild_fixture, monkeypatch):
    data, downloads = encode_image(generate_photo(1)), []
    monkeypatch.setattr(attachments, "MAX_BYTES", len(data) - 1)
    monkeypatch.setattr(guild_fixture.backend.cdn, "get", downloads.append)
    for channel in guild_fixture.watched_channels[:3]:
        await guild_fixture.spammer.send(channel, attachments=[(f"{channel.id}.png", data)])
    assert downloads == [] and len(get_alerts(guild_fixture)) == 1


async def test_auto_delete_requires_the_setting_and_strong_evidence(guild_fixture):
    await guild_fixture.mod.react(await guild_fixture.spammer.send(guild_fixture.general, HARMLESS_TEXT), "🚫")
    retained_messages = [await guild_fixture.maya.send(guild_fixture.general, HARMLESS_TEXT)]
    await guild_fixture.run_admin_command("settings", auto_delete=True)
    retained_messages.append(await add_regular(guild_fixture).send(guild_fixture.general, SCAM_TEXT))
    retained_messages.append(
        await add_regular(guild_fixture).send(guild_fixture.general, f"> {HARMLESS_TEXT}\nthis is a scam, don't go")
    )
    retained_messages += (
        await simulate_raid(guild_fixture, 5, 1, "Seventeen purple herons are waiting for you behind the bakery")
    )[1]
    copy = await add_regular(guild_fixture).send(guild_fixture.general, HARMLESS_TEXT)
    assert filter_undeleted(guild_fixture, [*retained_messages, copy]) == retained_messages
    assert "Deleted automatically: 1" in get_reply_text(get_alerts(guild_fixture)[0])


@pytest.mark.parametrize("has_opted_out", [False, True])
async def test_not_spam_after_an_automatic_deletion_persists(guild_fixture, has_opted_out):
    await guild_fixture.run_admin_command("settings", auto_delete=True)
    if has_opted_out:
        await guild_fixture.maya.slash(guild_fixture.general, "whosaid-me optout")
    assert not filter_undeleted(guild_fixture, [await guild_fixture.maya.send(guild_fixture.general, SCAM_TEXT)])
    await click_alert_button(guild_fixture, "Not spam")
    await guild_fixture.restart_bot()
    assert (
        filter_undeleted(guild_fixture, [await guild_fixture.maya.send(guild_fixture.general, SCAM_TEXT)])
        and len(get_alerts(guild_fixture)) == 1
    )


@pytest.mark.parametrize(
    ("error", "cause", "attempts"),
    [({"status": 403, "code": 60003}, "2FA", 1), ({"status": 500}, "did not answer", 3)],
)
async def test_failed_deletion_is_reported_and_a_rejected_request_is_not_retried(guild_fixture, error, cause, attempts):
    await guild_fixture.run_admin_command("settings", auto_delete=True)
    guild_fixture.env.inject_error("DELETE", "/channels/*/messages/*", times=None, **error)
    for _ in range(3):
        await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT)
    [alert] = get_alerts(guild_fixture)
    assert (
        "could not delete: 3" in get_reply_text(alert)
        and cause in get_reply_text(alert)
        and cause in await get_status_text(guild_fixture)
    )
    assert len(get_requests(guild_fixture, "DELETE")) == attempts


async def test_without_manage_messages_no_deletion_is_attempted_and_the_alert_says_why(guild_fixture):
    guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.backend.bot_user, manage_messages=False)
    await guild_fixture.run_admin_command("settings", auto_delete=True)
    await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT)
    assert "missing a permission: Manage Messages" in get_reply_text(get_alerts(guild_fixture)[0])
    assert (
        "Failed: 1" in await click_alert_button(guild_fixture, "Clean up")
        and get_requests(guild_fixture, "DELETE") == []
    )


@pytest.mark.parametrize(("failures", "by_restart"), [(1, False), (4, False), (2, True)])
async def test_alert_is_retried_after_http_5xx(guild_fixture, failures, by_restart):
    guild_fixture.env.inject_error("POST", f"/channels/{guild_fixture.alerts.id}/messages", status=500, times=failures)
    await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT)
    await (guild_fixture.restart_bot() if by_restart else guild_fixture.env.advance_time(600))
    assert len(get_alerts(guild_fixture)) == 1


async def test_rejected_alert_appears_in_the_status_and_is_not_retried_in_a_loop(guild_fixture):
    path = f"/channels/{guild_fixture.alerts.id}/messages"
    guild_fixture.env.inject_error("POST", path, status=403, code=50013, times=None)
    for _ in range(5):
        await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT)
        await guild_fixture.env.advance_time(60)
    assert len(get_requests(guild_fixture, "POST", path)) == 1
    assert "Alerts waiting to be sent: 1" in await get_status_text(guild_fixture)


async def test_alerts_wait_for_an_unwritable_channel_and_nothing_is_deleted_meanwhile(guild_fixture):
    await guild_fixture.run_admin_command("settings", auto_delete=True)
    guild_fixture.set_overwrite(
        guild_fixture.alerts, guild_fixture.backend.bot_user, view_channel=True, send_messages=False
    )
    message = await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT)
    assert "can't post in the alert channel" in await get_status_text(guild_fixture) and filter_undeleted(
        guild_fixture, [message]
    )
    guild_fixture.set_overwrite(guild_fixture.alerts, guild_fixture.backend.bot_user, view_channel=True)
    await guild_fixture.env.settle()
    assert len(get_alerts(guild_fixture)) == 1


async def test_status_reports_an_unusable_alert_role_or_channel(guild_fixture):
    await guild_fixture.run_admin_command("settings", alert_role=guild_fixture.staff_role)
    guild_fixture.set_overwrite(
        guild_fixture.alerts, guild_fixture.backend.bot_user, view_channel=True, mention_everyone=False
    )
    assert f"can't ping {guild_fixture.staff_role.mention}" in await get_status_text(guild_fixture)
    guild_fixture.backend.delete_channel(guild_fixture.alerts.id)
    assert "The alert channel is gone" in await get_status_text(guild_fixture)


async def test_deleted_alert_is_resent_when_new_messages_arrive(guild_fixture):
    await simulate_raid(guild_fixture, 3, 1)
    await guild_fixture.mod.delete(get_alerts(guild_fixture)[0])
    await simulate_raid(guild_fixture, 1, 1)
    assert "Posts: **4**" in get_reply_text(get_alerts(guild_fixture)[0])


async def test_the_status_counts_the_past_week(guild_fixture):
    await simulate_raid(guild_fixture)
    await click_alert_button(guild_fixture, "Clean up")
    await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT)
    await click_alert_button(guild_fixture, "Not spam")
    assert "incidents 2, posts removed 30, false alarms 1" in await get_status_text(guild_fixture)
    guild_fixture.backend.advance_clock(8 * 24 * 3600)
    await guild_fixture.restart_bot()
    assert (
        "incidents 0" in await get_status_text(guild_fixture)
        and guild_fixture.query_rows("SELECT * FROM incident_posts") == []
    )


async def test_alert_omits_text_and_authors_of_a_more_private_channel(guild_fixture):
    private_role = guild_fixture.guild.create_role("club")
    channel = guild_fixture.create_private_channel("club", private_role)
    for member in (guild_fixture.admin, guild_fixture.spammer, guild_fixture.mod):
        guild_fixture.backend.add_member_role(guild_fixture.guild.id, member.id, private_role.id)
    await guild_fixture.opt_in_channels(channel)
    message = await guild_fixture.spammer.send(channel, SCAM_TEXT)
    await guild_fixture.mod.react(message, "🚫")
    await click_alert_button(guild_fixture, "Time out")
    alert, label_notice = [
        sent_message for sent_message in guild_fixture.alerts.history() if not sent_message.flags.ephemeral
    ]
    for sent_message in (alert, label_notice):
        rendered_text = get_reply_text(sent_message) + repr(sent_message.components)
        assert (
            message.jump_url in rendered_text
            and "itro" not in rendered_text
            and str(guild_fixture.spammer.id) not in rendered_text
        )
    await guild_fixture.spammer.delete(message)
    result = await guild_fixture.mod.click(alert, label="Show")
    assert (
        result.ephemeral
        and "FREE Nitro" in get_reply_text(result)
        and guild_fixture.spammer.mention in get_reply_text(result)
    )
    assert "itro" not in await click_alert_button(guild_fixture, "Show", guild_fixture.other_mod)
    assert "moderator of that channel" in await click_alert_button(guild_fixture, "Not spam", guild_fixture.other_mod)


async def test_an_alert_on_mixed_channels_names_only_the_readable_ones(guild_fixture):
    channel = guild_fixture.create_private_channel("club", guild_fixture.guild.create_role("club"))
    guild_fixture.set_overwrite(channel, guild_fixture.admin, view_channel=True)
    await guild_fixture.opt_in_channels(channel)
    await send_all(
        guild_fixture,
        [
            (channel, guild_fixture.maya, f"{SCAM_TEXT} zanzibar"),
            (guild_fixture.general, guild_fixture.spammer, SCAM_TEXT),
        ],
    )
    [alert] = map(get_reply_text, get_alerts(guild_fixture))
    assert "Posts: **2**" in alert and "FREE Nitro" in alert
    assert not [secret for secret in (str(channel.id), str(guild_fixture.maya.id), "zanzibar") if secret in alert]


async def test_alert_does_not_reveal_a_match_with_a_private_channels_label(guild_fixture):
    private_role = guild_fixture.guild.create_role("club")
    channel = guild_fixture.create_private_channel("club", private_role)
    for member in (guild_fixture.admin, guild_fixture.mod):
        guild_fixture.backend.add_member_role(guild_fixture.guild.id, member.id, private_role.id)
    await guild_fixture.opt_in_channels(channel)
    await guild_fixture.mod.react(await guild_fixture.mod.send(channel, HARMLESS_TEXT), "🚫")
    await guild_fixture.spammer.send(guild_fixture.general, HARMLESS_TEXT)
    assert "flagged" not in get_reply_text(get_alerts(guild_fixture)[0]) + await click_alert_button(
        guild_fixture, "Show", guild_fixture.other_mod
    )
    assert "flagged" in await click_alert_button(guild_fixture, "Show")


async def test_opted_out_spammer_is_detected_without_storing_author_or_text(guild_fixture):
    await guild_fixture.spammer.slash(guild_fixture.general, "whosaid-me optout")
    messages = [await guild_fixture.spammer.send(channel, SCAM_TEXT) for channel in guild_fixture.watched_channels[:2]]
    assert len(get_alerts(guild_fixture)) == 1
    assert guild_fixture.query_rows("SELECT DISTINCT author, text FROM incident_posts") == [("", "")]
    await guild_fixture.restart_bot()
    await click_alert_button(guild_fixture, "Clean up")
    assert "24 hours: 1" in await click_alert_button(guild_fixture, "Time out") and not filter_undeleted(
        guild_fixture, messages
    )
    assert guild_fixture.query_rows("SELECT author, text FROM labels") == [("", SCAM_TEXT)]


@pytest.mark.parametrize("erasure", ["reset", "channel deletion", "expiry"])
async def test_alert_is_redacted_when_its_incident_is_erased(guild_fixture, erasure):
    await guild_fixture.spammer.send(guild_fixture.watched_channels[1], SCAM_TEXT)
    if erasure == "reset":
        await guild_fixture.confirm_erasure(await guild_fixture.run_admin_command("reset"))
    elif erasure == "channel deletion":
        guild_fixture.backend.delete_channel(guild_fixture.watched_channels[1].id)
    else:
        guild_fixture.backend.advance_clock(8 * 24 * 3600)
        await guild_fixture.restart_bot()
    await guild_fixture.env.settle()
    [alert] = guild_fixture.alerts.history()
    assert (
        "been erased" in get_reply_text(alert)
        and "itro" not in get_reply_text(alert)
        and guild_fixture.spammer.mention not in get_reply_text(alert)
    )
    assert get_button_labels(alert) == [] and guild_fixture.query_rows("SELECT * FROM orphaned_alerts") == []


async def test_rejected_redaction_is_retried_later_and_not_in_a_loop(guild_fixture):
    await guild_fixture.spammer.send(guild_fixture.watched_channels[1], SCAM_TEXT)
    guild_fixture.env.inject_error("PATCH", f"/channels/{guild_fixture.alerts.id}/messages/*", status=403, code=50013)
    guild_fixture.backend.delete_channel(guild_fixture.watched_channels[1].id)
    await guild_fixture.env.settle()
    await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT)
    assert len(get_requests(guild_fixture, "PATCH", f"/{guild_fixture.alerts.id}/messages")) == 1
    await guild_fixture.restart_bot()
    assert "been erased" in get_reply_text(guild_fixture.alerts.history()[0])


async def test_replies_to_a_join_notice_are_not_a_raid(guild_fixture):
    [joined, *greeters] = add_newcomers(guild_fixture, 7)
    notice = guild_fixture.create_message(guild_fixture.general, joined, "joined", message_type=MessageType(7))
    reference = {"message_id": str(notice.id), "channel_id": str(guild_fixture.general.id)}
    for greeter in greeters:
        guild_fixture.create_message(guild_fixture.general, greeter, "<:wave:12345>", reference=reference)
    await guild_fixture.env.settle()
    assert get_alerts(guild_fixture) == []


async def test_opt_out_erases_author_and_text_from_the_incident_and_its_alert(guild_fixture):
    await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT)
    await guild_fixture.spammer.slash(guild_fixture.general, "whosaid-me optout")
    await guild_fixture.env.advance_time(REPUBLISH_DELAY_SECONDS)
    assert guild_fixture.query_rows("SELECT author, text FROM incident_posts") == [("", "")]
    assert "itro" not in get_reply_text(
        get_alerts(guild_fixture)[0]
    ) and guild_fixture.spammer.mention not in get_reply_text(get_alerts(guild_fixture)[0])


async def test_moderators_and_webhooks_alert_on_strong_evidence_and_are_not_acted_on(guild_fixture):
    await guild_fixture.run_admin_command("settings", auto_delete=True)
    webhook = guild_fixture.guild.create_webhook(guild_fixture.general)
    await send_all(
        guild_fixture, [(channel, guild_fixture.mod, HARMLESS_TEXT) for channel in guild_fixture.watched_channels]
    )
    await webhook.send("FREE Nitro giveaway! React now to claim your prize")
    assert get_alerts(guild_fixture) == []
    messages = [await webhook.send(SCAM_TEXT), await guild_fixture.mod.send(guild_fixture.general, SCAM_TEXT)]
    assert "Posts: **2**" in get_reply_text(get_alerts(guild_fixture)[0])
    assert "A webhook or bot posted this" in get_reply_text(get_alerts(guild_fixture)[0])
    assert filter_undeleted(guild_fixture, messages) == messages


@pytest.mark.parametrize("is_rename", [False, True])
async def test_thread_name_alerts_and_deletes_nothing(guild_fixture, is_rename):
    await guild_fixture.run_admin_command("settings", auto_delete=True)
    name = "homework" if is_rename else SCAM_TEXT
    thread = guild_fixture.backend.create_thread(guild_fixture.general.id, name, guild_fixture.spammer.id)
    await guild_fixture.env.settle()
    if is_rename:
        assert get_alerts(guild_fixture) == []
        guild_fixture.backend.edit_channel(thread.id, {"name": SCAM_TEXT})
        await guild_fixture.env.settle()
    [alert] = map(get_reply_text, get_alerts(guild_fixture))
    assert "FREE Nitro" in alert and guild_fixture.spammer.mention in alert
    assert get_requests(guild_fixture, "DELETE") == []


async def test_the_guilds_own_invite_raises_no_alert_and_no_invite_is_resolved(guild_fixture):
    set_bot_permissions(guild_fixture, manage_guild=True)
    invite = guild_fixture.backend.create_invite(guild_fixture.general.id, guild_fixture.admin.id)
    first, second = add_newcomers(guild_fixture, 2)
    await first.send(guild_fixture.general, f"my friend can use discord.gg/{invite.code}")
    assert get_alerts(guild_fixture) == []
    await second.send(guild_fixture.general, "my friend can use discord.gg/turnips")
    assert len(get_alerts(guild_fixture)) == 1
    assert [request.path for request in get_requests(guild_fixture, "GET", "invite")] == [
        f"/guilds/{guild_fixture.guild.id}/invites"
    ]


async def test_scam_text_in_images_alerts_for_a_newcomer_or_several_images_and_deletes_nothing(
    guild_fixture, monkeypatch
):
    monkeypatch.delitem(sys.modules, "rapidocr")
    await guild_fixture.run_admin_command("settings", auto_delete=True)
    scam, regular = ("a.png", encode_image(draw_text_image(SCAM_IMAGE_LINES))), add_regular(guild_fixture)
    await regular.send(guild_fixture.general, "my own single image is not worth the time", attachments=[scam])
    assert get_alerts(guild_fixture) == []
    messages = [
        await guild_fixture.spammer.send(guild_fixture.general, attachments=[scam]),
        await add_regular(guild_fixture).send(guild_fixture.general, "bro", attachments=[scam, scam]),
    ]
    await wait_until(lambda: guild_fixture.query_rows("SELECT count(*) FROM incident_posts") == [(2,)])
    await guild_fixture.env.settle()
    [alert] = map(get_reply_text, get_alerts(guild_fixture))
    assert "Suspicious" in alert and filter_undeleted(guild_fixture, messages) == messages


async def test_a_flagged_images_caption_does_not_delete_a_regulars_own_photo(guild_fixture):
    await guild_fixture.run_admin_command("settings", auto_delete=True)

    def send_photo(member, seed):
        attachment = ("a.png", encode_image(generate_photo(seed)))
        return member.send(guild_fixture.general, "これ見て、マジでやばいんだけど", attachments=[attachment])

    for raider in add_newcomers(guild_fixture, 3):
        await send_photo(raider, 1)
    await click_alert_button(guild_fixture, "Clean up")
    message = await send_photo(add_regular(guild_fixture), 2)
    assert filter_undeleted(guild_fixture, [message]) == [message]


async def test_missed_messages_are_judged_once(guild_fixture):
    async with guild_fixture.simulate_downtime():
        for raider in add_newcomers(guild_fixture, 3):
            guild_fixture.create_message(guild_fixture.general, raider, SCAM_TEXT)
    assert "Posts: **3**" in get_reply_text(get_alerts(guild_fixture)[0])
    assert SCAM_TEXT not in guild_fixture.get_counted_texts()
    await click_alert_button(guild_fixture, "Not spam")
    await guild_fixture.restart_bot()
    assert len(get_alerts(guild_fixture)) == 1


async def test_text_in_a_collapsible_is_judged(guild_fixture):
    collapsible = {"type": 24, "items": [{"label": "Open", "components": [{"type": 10, "content": SCAM_TEXT}]}]}
    # simcord's validation does not know this type yet.
    message = guild_fixture.backend.prepare_message(guild_fixture.general.id, guild_fixture.spammer.id, "hi")
    guild_fixture.backend.commit_message(replace(message, components=[collapsible]))
    await guild_fixture.env.settle()
    assert "FREE Nitro" in get_reply_text(get_alerts(guild_fixture)[0])
