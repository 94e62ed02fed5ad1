"""What a moderator's spam reaction does to a message, its copies and its incident."""

import pytest

from tests.support.guild_fixture import get_button_labels, get_replies, get_reply_text
from tests.support.images import encode_image, generate_photo
from tests.support.incidents import (
    HARMLESS_TEXT,
    SCAM_TEXT,
    add_newcomers,
    add_regular,
    click_alert_button,
    filter_undeleted,
    get_alerts,
    is_timed_out,
    set_up_watched_channels,
)


@pytest.fixture
async def guild_fixture(guild_fixture):
    return await set_up_watched_channels(guild_fixture)


def get_public_messages(guild_fixture):
    return [message for message in guild_fixture.alerts.history() if not message.flags.ephemeral]


@pytest.mark.parametrize("auto_delete", [False, True])
async def test_flag_deletes_the_copies_with_auto_delete_and_otherwise_offers_clean_up(guild_fixture, auto_delete):
    await guild_fixture.run_admin_command("settings", auto_delete=auto_delete)
    messages = [
        await guild_fixture.spammer.send(channel, HARMLESS_TEXT) for channel in guild_fixture.watched_channels[:2]
    ]
    echo = await add_regular(guild_fixture).send(guild_fixture.general, HARMLESS_TEXT)
    await guild_fixture.mod.react(messages[0], "🚫")
    [notice] = get_public_messages(guild_fixture)
    if auto_delete:
        assert "Posts deleted: 2" in get_reply_text(notice) and get_button_labels(notice) == ["Time out", "Undo"]
    else:
        assert filter_undeleted(guild_fixture, messages) == messages and "Still up: 2" in get_reply_text(notice)
        await guild_fixture.mod.click(notice, label="Clean up")
    assert filter_undeleted(guild_fixture, [*messages, echo]) == [echo]
    assert guild_fixture.get_effective_labels() == [(HARMLESS_TEXT, 1)]
    await guild_fixture.mod.click(get_public_messages(guild_fixture)[0], label="Time out")
    assert is_timed_out(guild_fixture, guild_fixture.spammer)
    assert "Release" in get_button_labels(get_public_messages(guild_fixture)[0])


async def test_report_after_not_spam_notifies_once_and_a_flag_reopens_the_alert(guild_fixture):
    message = await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT)
    await click_alert_button(guild_fixture, "Not spam")
    for member in (guild_fixture.maya, guild_fixture.oliver):
        await member.context_menu(guild_fixture.general, "Report to moderators", message)
    alert, notice = get_public_messages(guild_fixture)
    assert "False alarm" in get_reply_text(alert) and alert.jump_url in notice.content
    await guild_fixture.other_mod.react(message, "🚫")
    [alert] = get_alerts(guild_fixture)
    assert "Possible spam" in get_reply_text(alert) and "FREE Nitro" in get_reply_text(alert)
    assert "Reports from members: 2" in get_reply_text(alert) and "(spammer)" in get_reply_text(alert)
    assert alert.jump_url in get_reply_text(get_public_messages(guild_fixture)[-1])
    await click_alert_button(guild_fixture, "Clean up")
    assert filter_undeleted(guild_fixture, [message]) == []
    assert guild_fixture.get_effective_labels() == [(SCAM_TEXT, 1)]


async def test_alert_omits_evidence_from_a_flag_in_a_channel_that_its_audience_cannot_read(guild_fixture):
    club_role = guild_fixture.guild.create_role("club")
    club = guild_fixture.create_private_channel("club", club_role)
    for member in (guild_fixture.admin, guild_fixture.spammer, guild_fixture.mod):
        guild_fixture.backend.add_member_role(guild_fixture.guild.id, member.id, club_role.id)
    await guild_fixture.opt_in_channels(club)
    await guild_fixture.mod.react(await guild_fixture.spammer.send(club, HARMLESS_TEXT), "🚫")
    await guild_fixture.maya.send(guild_fixture.general, HARMLESS_TEXT)
    alert_text = get_reply_text(get_alerts(guild_fixture)[0])
    assert "spam filter calls" in alert_text and "flagged" not in alert_text and "wording" not in alert_text
    assert "**Confirmed:**" in await click_alert_button(guild_fixture, "Show")


def send_photo(member, channel, seed, caption):
    return member.send(channel, caption, attachments=[("photo.png", encode_image(generate_photo(seed)))])


@pytest.mark.parametrize(("caption", "labelled_text"), [("これ見て、マジでやばいんだけど", ""), (SCAM_TEXT, SCAM_TEXT)])
async def test_caption_is_labelled_only_if_it_is_spam_by_itself(guild_fixture, caption, labelled_text):
    for member in add_newcomers(guild_fixture, 3):
        await send_photo(member, guild_fixture.general, 1, caption)
    await click_alert_button(guild_fixture, "Clean up")
    assert guild_fixture.get_effective_labels() == [(labelled_text, 1)]
    await guild_fixture.run_admin_command("settings", auto_delete=True)
    own_photo = await send_photo(add_regular(guild_fixture), guild_fixture.general, 2, caption)
    copy = await send_photo(guild_fixture.spammer, guild_fixture.general, 1, "")
    assert filter_undeleted(guild_fixture, [own_photo, copy]) == ([] if labelled_text else [own_photo])


async def test_show_sends_images_as_spoilers_to_readers_while_they_exist(guild_fixture):
    async def list_shown_attachments(member):
        result = await member.click(get_alerts(guild_fixture)[0], label="Show")
        assert all(reply.ephemeral for reply in get_replies(result))
        return [attachment for reply in get_replies(result) for attachment in reply.message.attachments]

    for member in add_newcomers(guild_fixture, 3):
        await send_photo(member, guild_fixture.general, 1, "bro")
    guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.other_mod, view_channel=False)
    assert get_alerts(guild_fixture)[0].attachments == [] == await list_shown_attachments(guild_fixture.other_mod)
    [attachment] = await list_shown_attachments(guild_fixture.mod)
    assert attachment.is_spoiler()
    await click_alert_button(guild_fixture, "Clean up")
    assert "keep no copy" in await click_alert_button(guild_fixture, "Show")


async def test_export_gives_no_sign_of_a_label_that_the_author_cannot_read(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    await guild_fixture.mod.react(await guild_fixture.mod.send(guild_fixture.secret, HARMLESS_TEXT), "🚫")
    await guild_fixture.spammer.send(guild_fixture.general, HARMLESS_TEXT)
    [reply] = get_replies(await guild_fixture.spammer.slash(guild_fixture.general, "whosaid-me export"))
    export = (await reply.attachments[0].read()).decode()
    assert "your_post_in_an_incident" in export and "flagged_copy" not in export
