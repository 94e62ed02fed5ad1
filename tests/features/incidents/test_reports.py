"""Members' reports, and the limits that prevent their abuse."""

import pytest
from simcord.enums import MessageType

from tests.support.guild_fixture import get_reply_text
from tests.support.incidents import (
    HARMLESS_TEXT,
    add_newcomers,
    add_regular,
    click_alert_button,
    filter_undeleted,
    get_alerts,
    is_timed_out,
    set_up_watched_channels,
    simulate_raid,
)
from whosaid_bot.features.incidents.rules.tracker import MAX_NEWCOMER_REPORTED_INCIDENTS_PER_HOUR


@pytest.fixture
async def guild_fixture(guild_fixture):
    return await set_up_watched_channels(guild_fixture, auto_delete=True)


async def report_message(guild_fixture, member, message, channel=None):
    result = await member.context_menu(channel or guild_fixture.general, "Report to moderators", message)
    assert result.ephemeral
    return get_reply_text(result)


async def test_any_number_of_reports_make_one_alert_and_do_nothing_else(guild_fixture):
    message = await guild_fixture.maya.send(guild_fixture.general, HARMLESS_TEXT)
    for member in (guild_fixture.oliver, guild_fixture.oliver, *add_newcomers(guild_fixture, 4)):
        assert "Thank you" in await report_message(guild_fixture, member, message)
    await guild_fixture.env.advance_time(30)
    [alert] = get_alerts(guild_fixture)
    assert "Reports from members: 5" in get_reply_text(alert) and "turnip" in get_reply_text(alert)
    assert (
        filter_undeleted(guild_fixture, [message])
        and guild_fixture.get_effective_labels() == []
        and guild_fixture.get_counted_texts() == [HARMLESS_TEXT]
    )


async def test_only_moderators_learn_who_reported(guild_fixture):
    await report_message(
        guild_fixture, guild_fixture.oliver, await guild_fixture.maya.send(guild_fixture.general, HARMLESS_TEXT)
    )
    assert guild_fixture.oliver.mention not in get_reply_text(get_alerts(guild_fixture)[0]) + await click_alert_button(
        guild_fixture, "Show", guild_fixture.admin
    )
    assert guild_fixture.oliver.mention in await click_alert_button(guild_fixture, "Show")


async def test_report_includes_only_its_authors_copies(guild_fixture):
    author_messages = [
        await guild_fixture.spammer.send(channel, HARMLESS_TEXT) for channel in guild_fixture.watched_channels[:2]
    ]
    await report_message(guild_fixture, guild_fixture.oliver, author_messages[0])
    other_message = await guild_fixture.maya.send(guild_fixture.general, HARMLESS_TEXT)
    await click_alert_button(guild_fixture, "Clean up")
    assert filter_undeleted(guild_fixture, [*author_messages, other_message]) == [
        other_message
    ] and guild_fixture.get_effective_labels() == [(HARMLESS_TEXT, 1)]
    await click_alert_button(guild_fixture, "Not spam")
    assert guild_fixture.get_effective_labels() == [(HARMLESS_TEXT, 0)]


async def test_a_reported_message_that_turns_out_to_start_a_raid_keeps_its_alert(guild_fixture):
    await report_message(
        guild_fixture, guild_fixture.oliver, await guild_fixture.spammer.send(guild_fixture.general, HARMLESS_TEXT)
    )
    await simulate_raid(guild_fixture, 4, 1)
    [alert] = get_alerts(guild_fixture)
    assert "Possible raid" in get_reply_text(alert) and "Posts: **5**" in get_reply_text(alert)


async def test_reporting_a_regulars_echo_does_not_put_them_among_the_raiders(guild_fixture):
    await simulate_raid(guild_fixture)
    raiders_message = guild_fixture.general.last_message
    echo = await (member := add_regular(guild_fixture)).send(guild_fixture.general, HARMLESS_TEXT)
    await report_message(guild_fixture, guild_fixture.oliver, raiders_message)
    assert len(get_alerts(guild_fixture)) == 1
    await report_message(guild_fixture, guild_fixture.spammer, echo)
    await click_alert_button(guild_fixture, "Confirm spam", alert_index=0)
    await click_alert_button(guild_fixture, "Time out", alert_index=0)
    assert filter_undeleted(guild_fixture, [echo]) and not is_timed_out(guild_fixture, member)


async def test_dismissed_message_raises_no_new_alert(guild_fixture):
    message = await guild_fixture.maya.send(guild_fixture.general, HARMLESS_TEXT)
    await report_message(guild_fixture, guild_fixture.oliver, message)
    await click_alert_button(guild_fixture, "Not spam")
    await report_message(guild_fixture, guild_fixture.spammer, message)
    assert len(get_alerts(guild_fixture)) == 1


async def test_report_text_is_erased_when_the_message_is_deleted_or_edited(guild_fixture):
    deleted, edited = [
        await guild_fixture.maya.send(guild_fixture.general, text) for text in (HARMLESS_TEXT, "my number is 555 0100")
    ]
    for message in (deleted, edited):
        await report_message(guild_fixture, guild_fixture.oliver, message)
    await guild_fixture.maya.delete(deleted)
    await guild_fixture.maya.edit(edited, "never mind")
    assert guild_fixture.query_rows("SELECT text FROM incident_posts") == [("",), ("",)]


async def test_report_text_is_erased_when_its_thread_is_deleted(guild_fixture):
    thread = guild_fixture.create_thread(guild_fixture.general)
    await report_message(
        guild_fixture, guild_fixture.oliver, await guild_fixture.maya.send(thread, HARMLESS_TEXT), thread
    )
    guild_fixture.backend.delete_channel(thread.id)
    await guild_fixture.env.advance_time(30)
    assert guild_fixture.query_rows("SELECT text FROM incident_posts") == [("",)] and "turnip" not in get_reply_text(
        get_alerts(guild_fixture)[0]
    )


async def test_reports_are_rate_limited_per_member_and_newcomers_cannot_exhaust_the_limit(guild_fixture):
    messages = [await guild_fixture.mod.send(guild_fixture.general, f"note {number}") for number in range(7)]
    reply_texts = [await report_message(guild_fixture, guild_fixture.oliver, message) for message in messages[:4]]
    assert "Try again" in reply_texts[-1] and len(get_alerts(guild_fixture)) == 3
    reply_texts = [
        await report_message(guild_fixture, member, message)
        for member, message in zip(add_newcomers(guild_fixture, 3), messages[3:6], strict=True)
    ]
    assert (
        "was not sent" in reply_texts[-1] and len(get_alerts(guild_fixture)) == MAX_NEWCOMER_REPORTED_INCIDENTS_PER_HOUR
    )
    assert "Thank you" in await report_message(guild_fixture, add_regular(guild_fixture), messages[6])


async def test_a_report_from_a_private_thread_is_shown_only_to_its_members(guild_fixture):
    thread = guild_fixture.create_thread(guild_fixture.general, private=True)
    for member in (guild_fixture.maya, guild_fixture.oliver, guild_fixture.mod):
        guild_fixture.backend.get_channel(thread.id).thread_members[member.id] = guild_fixture.backend.now_iso()
    await report_message(
        guild_fixture, guild_fixture.oliver, await guild_fixture.maya.send(thread, HARMLESS_TEXT), thread
    )
    assert "turnip" not in get_reply_text(get_alerts(guild_fixture)[0]) + await click_alert_button(
        guild_fixture, "Show", guild_fixture.other_mod
    )
    assert "turnip" in await click_alert_button(guild_fixture, "Show")


async def test_an_old_message_and_a_webhooks_message_can_be_cleaned_up(guild_fixture):
    old = await guild_fixture.guild.create_webhook(guild_fixture.general).send(HARMLESS_TEXT)
    guild_fixture.backend.advance_clock(15 * 24 * 3600)
    await report_message(guild_fixture, guild_fixture.oliver, old)
    assert "no account that I know of" in await click_alert_button(guild_fixture, "Time out")
    await click_alert_button(guild_fixture, "Clean up")
    assert not filter_undeleted(guild_fixture, [old])


async def test_report_of_a_system_message_or_without_an_alert_channel_gets_an_error(guild_fixture):
    guild_fixture.backend.create_system_message(guild_fixture.general.id, MessageType.NEW_MEMBER, guild_fixture.maya.id)
    assert "can't be reported" in await report_message(
        guild_fixture, guild_fixture.oliver, guild_fixture.general.last_message
    )
    await guild_fixture.run_admin_command("settings", clear="alert-channel")
    assert "no alert channel" in await report_message(
        guild_fixture, guild_fixture.oliver, await guild_fixture.maya.send(guild_fixture.general, HARMLESS_TEXT)
    )


async def test_a_reporter_or_moderator_who_opted_out_is_not_recorded(guild_fixture):
    for member in (guild_fixture.oliver, guild_fixture.mod):
        await member.slash(guild_fixture.general, "whosaid-me optout")
    await report_message(
        guild_fixture, guild_fixture.oliver, await guild_fixture.maya.send(guild_fixture.general, HARMLESS_TEXT)
    )
    await click_alert_button(guild_fixture, "Time out")
    assert guild_fixture.query_rows("SELECT reporter, moderator FROM incident_reports, incident_actions") == [("", "")]


async def test_moderator_can_handle_a_report_from_a_channel_that_the_bot_cannot_view(guild_fixture):
    channel = guild_fixture.guild.create_text_channel("hidden")
    message = await guild_fixture.maya.send(channel, HARMLESS_TEXT)
    # Discord replaces the overwrites of such a channel with one that denies @everyone.
    guild_fixture.set_overwrite(channel, guild_fixture.guild.default_role, view_channel=False)
    guild_fixture.set_overwrite(channel, guild_fixture.oliver, view_channel=True)
    await report_message(guild_fixture, guild_fixture.oliver, message, channel)
    assert "turnip" not in get_reply_text(get_alerts(guild_fixture)[0])
    assert "24 hours: 1" in await click_alert_button(guild_fixture, "Time out")
    assert "I am missing a permission" in await click_alert_button(guild_fixture, "Clean up")
    assert "moderator" in await click_alert_button(guild_fixture, "Not spam", guild_fixture.admin)
    assert "Time-outs lifted: 1" in await click_alert_button(guild_fixture, "Not spam")
