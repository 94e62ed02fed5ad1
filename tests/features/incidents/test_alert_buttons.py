"""Clean up, Time out, Ban and Not spam, through the real cogs."""

import re
from datetime import timedelta

import discord
import pytest

from tests.support.guild_fixture import get_button_labels, get_replies, get_reply_text
from tests.support.incidents import (
    HARMLESS_TEXT,
    SCAM_TEXT,
    add_ban_moderator,
    add_newcomers,
    add_regular,
    click_alert_button,
    create_forum_thread,
    filter_undeleted,
    get_alerts,
    get_banned_ids,
    get_requests,
    is_timed_out,
    send_all,
    set_bot_permissions,
    set_up_watched_channels,
    simulate_raid,
)
from tests.support.panel import set_client_locale
from whosaid_bot.discord_utils.replies import build_payload, make_button
from whosaid_bot.features.incidents import restrictions
from whosaid_bot.locales import get_catalogue


@pytest.fixture
async def guild_fixture(guild_fixture):
    return await set_up_watched_channels(guild_fixture)


async def confirm_ban(guild_fixture, member):
    """Click Ban and confirm. Returns the texts of the confirmation prompt and of the result."""
    result = await member.click(get_alerts(guild_fixture)[0], label="Ban")
    prompt = get_reply_text(result)
    await member.click(get_replies(result)[-1], label="Ban")
    return prompt, get_reply_text(result)


async def release_all(guild_fixture, member=None):
    member = member or guild_fixture.mod
    result = await member.click(get_alerts(guild_fixture)[0], label="Release")
    await member.click(get_replies(result)[-1], label="Release all")
    return get_reply_text(result)


def add_role(guild_fixture, member, role):
    guild_fixture.backend.add_member_role(guild_fixture.guild.id, member.id, role.id)


def create_role_at_position(guild_fixture, position):
    role = guild_fixture.guild.create_role(f"rank {position}")
    guild_fixture.backend.edit_role(guild_fixture.guild.id, role.id, {"position": position})
    return role


async def test_clean_up_deletes_all_messages_with_one_request_per_channel(guild_fixture):
    _, messages = await simulate_raid(guild_fixture, account_count=20)
    await guild_fixture.restart_bot()
    before = len(guild_fixture.env.http_requests)
    assert "Posts deleted: 120." in await click_alert_button(guild_fixture, "Clean up")
    api_requests = [
        request for request in guild_fixture.env.http_requests[before:] if request.path.startswith(("/guilds", "/chan"))
    ]
    assert len(api_requests) == len(guild_fixture.watched_channels) + 1
    assert filter_undeleted(guild_fixture, messages) == [] and guild_fixture.get_effective_labels() == [
        (HARMLESS_TEXT, 1)
    ]
    assert "Cleaned up" in get_reply_text(get_alerts(guild_fixture)[0]) and guild_fixture.mod.mention in get_reply_text(
        get_alerts(guild_fixture)[0]
    )


@pytest.mark.parametrize("auto_delete", [False, True])
async def test_messages_after_clean_up_join_the_alert_and_notify_once_unless_deleted(guild_fixture, auto_delete):
    await guild_fixture.run_admin_command("settings", auto_delete=auto_delete)
    await simulate_raid(guild_fixture, 3, 1)
    await click_alert_button(guild_fixture, "Clean up")
    await guild_fixture.restart_bot()
    later_messages = [
        await raider.send(guild_fixture.general, HARMLESS_TEXT) for raider in add_newcomers(guild_fixture, 3)
    ]
    later_messages += (await simulate_raid(guild_fixture, 4, 1))[1]
    [alert] = get_alerts(guild_fixture)
    notices = [message for message in guild_fixture.alerts.history() if alert.jump_url in message.content]
    assert "Posts: **10**" in get_reply_text(alert) and ("Cleaned up" in get_reply_text(alert)) == auto_delete
    assert len(notices) == (0 if auto_delete else 1)
    await click_alert_button(guild_fixture, "Clean up")
    assert filter_undeleted(guild_fixture, later_messages) == []


@pytest.mark.parametrize("is_started_by_regular", [False, True])
async def test_mixed_raid_is_one_alert_and_actions_skip_an_echoing_regular(guild_fixture, is_started_by_regular):
    ban_moderator, compromised_regular, echoing_regular = (
        add_ban_moderator(guild_fixture),
        add_regular(guild_fixture),
        add_regular(guild_fixture),
    )
    raiders = (
        [compromised_regular] if is_started_by_regular else [*add_newcomers(guild_fixture, 3), compromised_regular]
    )
    messages = await send_all(
        guild_fixture,
        [(channel, raider, SCAM_TEXT) for raider in raiders for channel in guild_fixture.watched_channels[:3]],
    )
    messages.append(await echoing_regular.send(guild_fixture.general, f"{SCAM_TEXT} lol"))
    await guild_fixture.restart_bot()
    [alert] = get_alerts(guild_fixture)
    fields = {field.name: field.value for field in alert.embeds[0].fields}
    assert echoing_regular.mention not in fields["Accounts"] and compromised_regular.mention in fields["Accounts"]
    assert "only have repeated it: 1" in await click_alert_button(guild_fixture, "Time out") and not is_timed_out(
        guild_fixture, echoing_regular
    )
    prompt, _ = await confirm_ban(guild_fixture, ban_moderator)
    assert "includes regulars" in prompt and get_banned_ids(guild_fixture) == {raider.id for raider in raiders}
    await click_alert_button(guild_fixture, "Clean up")
    assert filter_undeleted(guild_fixture, messages) == []


async def test_compromised_regular_with_one_message_can_be_timed_out(guild_fixture):
    compromised_regular = add_regular(guild_fixture)
    await compromised_regular.send(guild_fixture.general, SCAM_TEXT)
    await click_alert_button(guild_fixture, "Time out")
    assert is_timed_out(guild_fixture, compromised_regular)


async def test_forum_thread_author_can_be_timed_out_after_the_thread_is_deleted(guild_fixture):
    forum = guild_fixture.guild.create_forum_channel("forum")
    await guild_fixture.opt_in_channels(forum)
    thread = create_forum_thread(guild_fixture, forum, guild_fixture.spammer, SCAM_TEXT, "hi")
    await guild_fixture.env.settle()
    add_role(
        guild_fixture,
        guild_fixture.mod,
        guild_fixture.guild.create_role("tidy", permissions=discord.Permissions(manage_threads=True)),
    )
    await click_alert_button(guild_fixture, "Clean up")
    await click_alert_button(guild_fixture, "Time out")
    assert thread.id not in guild_fixture.backend.channels and is_timed_out(guild_fixture, guild_fixture.spammer)


async def test_clean_up_labels_the_text_that_raised_the_alert(guild_fixture):
    message = await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT)
    await guild_fixture.spammer.edit(message, "sorry, wrong channel")
    await click_alert_button(guild_fixture, "Clean up")
    assert guild_fixture.get_effective_labels() == [(SCAM_TEXT, 1)] and not filter_undeleted(guild_fixture, [message])


async def test_flood_messages_are_deleted_but_not_labelled_spam(guild_fixture):
    lines = [f"{first} and {second}" for first in HARMLESS_TEXT.split()[:5] for second in "ant bee cow doe".split()]  # noqa: SIM905
    messages = await send_all(guild_fixture, [(guild_fixture.general, guild_fixture.spammer, line) for line in lines])
    await click_alert_button(guild_fixture, "Clean up")
    assert filter_undeleted(guild_fixture, messages) == [] and guild_fixture.get_effective_labels() == []


@pytest.mark.parametrize("text", [HARMLESS_TEXT, "https://tenor.com/view/dancing-cat-gif-1234567"])
async def test_actions_skip_regulars_who_echo_or_quote_a_raid(guild_fixture, text):
    ban_moderator, before, after, quoting = (
        add_ban_moderator(guild_fixture),
        add_regular(guild_fixture),
        add_regular(guild_fixture),
        add_regular(guild_fixture),
    )
    [warning] = add_newcomers(guild_fixture, 1)
    await guild_fixture.run_admin_command("settings", auto_delete=True)
    innocent = [await before.send(guild_fixture.general, text)]
    raiders, messages = await simulate_raid(guild_fixture, text=text)
    await after.react(guild_fixture.general.last_message, "😂")
    innocent.append(await after.send(guild_fixture.general, text))
    for member in (quoting, warning):
        innocent.append(await member.send(guild_fixture.general, f"> {text}\nthis is a scam, don't click"))
    assert len(get_alerts(guild_fixture)) == 1
    await click_alert_button(guild_fixture, "Time out")
    await confirm_ban(guild_fixture, ban_moderator)
    assert filter_undeleted(guild_fixture, messages + innocent) == innocent and get_banned_ids(guild_fixture) == {
        raider.id for raider in raiders
    }
    assert not any(is_timed_out(guild_fixture, member) for member in (before, after, quoting, warning))


async def test_a_regulars_gif_is_not_deleted_because_raiders_used_it(guild_fixture):
    gif = "https://tenor.com/view/dancing-cat-gif-1234567"
    await guild_fixture.run_admin_command("settings", auto_delete=True)
    await simulate_raid(guild_fixture, text=gif)
    await click_alert_button(guild_fixture, "Confirm spam")
    by_regular, by_newcomer = (
        await add_regular(guild_fixture).send(guild_fixture.general, gif),
        await guild_fixture.spammer.send(guild_fixture.general, gif),
    )
    assert filter_undeleted(guild_fixture, [by_regular, by_newcomer]) == [by_regular]


async def test_each_button_checks_the_moderators_permissions(guild_fixture):
    raiders, messages = await simulate_raid(guild_fixture, 3, 1)
    causes = {
        "Clean up": "needs Manage Messages",
        "Time out": "Timeout Members",
        "Ban": "Ban Members",
        "Not spam": "moderator",
    }
    for label, cause in causes.items():
        assert cause in await click_alert_button(guild_fixture, label, guild_fixture.admin)
    assert (
        guild_fixture.get_effective_labels() == []
        and filter_undeleted(guild_fixture, messages) == messages
        and not is_timed_out(guild_fixture, raiders[0])
    )


async def test_a_timed_out_moderator_can_do_nothing(guild_fixture):
    ban_moderator = add_ban_moderator(guild_fixture)
    await simulate_raid(guild_fixture, 3, 1)
    guild_fixture.backend.get_member(
        guild_fixture.guild.id, ban_moderator.id
    ).timed_out_until = guild_fixture.backend.iso_after(600)
    assert "Timeout Members" in await click_alert_button(guild_fixture, "Time out", ban_moderator)
    assert "Ban Members" in await click_alert_button(guild_fixture, "Ban", ban_moderator)


async def test_actions_apply_only_in_channels_that_the_moderator_moderates(guild_fixture):
    raiders, messages = await simulate_raid(guild_fixture, 3, 1)
    [hidden_author] = add_newcomers(guild_fixture, 1)
    hidden = await hidden_author.send(guild_fixture.watched_channels[1], HARMLESS_TEXT)
    guild_fixture.set_overwrite(guild_fixture.watched_channels[1], guild_fixture.mod, view_channel=False)
    assert "can't see where they posted: 1" in await click_alert_button(guild_fixture, "Time out")
    assert is_timed_out(guild_fixture, raiders[0]) and not is_timed_out(guild_fixture, hidden_author)
    assert "Manage Messages where they are: 1" in await click_alert_button(guild_fixture, "Clean up")
    assert filter_undeleted(guild_fixture, [*messages, hidden]) == [hidden] and "Cleaned up" not in get_reply_text(
        get_alerts(guild_fixture)[0]
    )
    assert "moderator of that channel" in await click_alert_button(guild_fixture, "Not spam")


async def test_role_hierarchy_and_exemption_are_checked_per_account_at_click_time(guild_fixture):
    ban_moderator, trusted = add_ban_moderator(guild_fixture), guild_fixture.guild.create_role("trusted")
    (promoted, higher_ranked, plain, departed, *_), messages = await simulate_raid(guild_fixture, 4, 1)
    await guild_fixture.run_admin_command("settings", exempt_role=trusted)
    add_role(guild_fixture, promoted, trusted)
    add_role(guild_fixture, higher_ranked, guild_fixture.staff_role)
    guild_fixture.backend.remove_member(guild_fixture.guild.id, departed.id)
    report = await click_alert_button(guild_fixture, "Time out", ban_moderator)
    assert all(part in report for part in ("24 hours: 1", "exempt role: 1", "not below yours: 1", "No longer in"))
    await click_alert_button(guild_fixture, "Clean up")
    assert filter_undeleted(guild_fixture, messages) == messages[:1]
    await confirm_ban(guild_fixture, ban_moderator)
    assert get_banned_ids(guild_fixture) == {plain.id, departed.id}


async def test_no_request_is_made_for_an_account_above_the_bot(guild_fixture):
    (higher_ranked, *_), _ = await simulate_raid(guild_fixture, 3, 1)
    add_role(guild_fixture, higher_ranked, create_role_at_position(guild_fixture, 50))
    add_role(guild_fixture, guild_fixture.mod, create_role_at_position(guild_fixture, 60))
    assert "not below mine: 1" in await click_alert_button(guild_fixture, "Time out")
    assert len(get_requests(guild_fixture, "PATCH", "/members/")) == 2


@pytest.mark.parametrize("in_bulk", [True, False])
async def test_ban_requires_confirmation_and_bans_only_the_counted_accounts(guild_fixture, in_bulk):
    set_bot_permissions(guild_fixture, manage_guild=in_bulk)
    ban_moderator = add_ban_moderator(guild_fixture)
    raiders, _ = await simulate_raid(guild_fixture, 4, 1)
    result = await ban_moderator.click(get_alerts(guild_fixture)[0], label="Ban")
    assert "**4**" in get_reply_text(result) and result.ephemeral and not get_banned_ids(guild_fixture)
    await simulate_raid(guild_fixture, 1, 1)
    await ban_moderator.click(get_replies(result)[-1], label="Ban")
    assert get_banned_ids(guild_fixture) == {raider.id for raider in raiders} and "banned: 4" in get_reply_text(result)
    assert "The bans stay" in await click_alert_button(guild_fixture, "Not spam")


async def test_ban_confirmation_rechecks_the_moderators_permissions(guild_fixture):
    ban_moderator = add_ban_moderator(guild_fixture)
    await simulate_raid(guild_fixture, 3, 1)
    result = await ban_moderator.click(get_alerts(guild_fixture)[0], label="Ban")
    guild_fixture.backend.get_member(guild_fixture.guild.id, ban_moderator.id).role_ids = [guild_fixture.staff_role.id]
    assert "Ban Members" in get_reply_text(
        await ban_moderator.click(get_replies(result)[-1], label="Ban")
    ) and not get_banned_ids(guild_fixture)


async def test_actions_do_nothing_after_a_concurrent_not_spam(guild_fixture):
    ban_moderator = add_ban_moderator(guild_fixture)
    raiders, messages = await simulate_raid(guild_fixture, 3, 1)
    buttons = [make_button(action, f"alert-{action}", 1) for action in ("delete", "timeout", "ban")]
    stale_alert = await guild_fixture.env.bot.get_channel(guild_fixture.alerts.id).send(
        **build_payload("stale", buttons=buttons)
    )
    await click_alert_button(guild_fixture, "Not spam")
    for action in ("delete", "timeout", "ban"):
        assert "I did nothing" in get_reply_text(await ban_moderator.click(stale_alert, label=action))
    assert filter_undeleted(guild_fixture, messages) == messages and not is_timed_out(guild_fixture, raiders[0])


async def test_the_bots_own_permissions_decide_what_is_offered_and_attempted(guild_fixture):
    set_bot_permissions(guild_fixture, ban_members=False, moderate_members=False)
    await simulate_raid(guild_fixture, 3, 1)
    assert "Ban" not in get_button_labels(get_alerts(guild_fixture)[0])
    assert "missing a permission: Timeout Members" in await click_alert_button(guild_fixture, "Time out")
    assert get_requests(guild_fixture, "PATCH", "/members/") == []


async def test_action_stops_at_the_first_rejected_request(guild_fixture):
    await simulate_raid(guild_fixture)
    guild_fixture.env.bot.get_guild(guild_fixture.guild.id).mfa_level = discord.MFALevel.require_2fa
    guild_fixture.env.inject_error("PATCH", "/guilds/*/members/*", status=403, code=60003, times=None)
    guild_fixture.env.inject_error("POST", "/channels/*/messages/bulk-delete", status=403, code=60003, times=None)
    assert "Failed: 5" in await click_alert_button(guild_fixture, "Time out") and "2FA" in await click_alert_button(
        guild_fixture, "Clean up"
    )
    assert (
        len(get_requests(guild_fixture, "PATCH", "/members/"))
        == len(get_requests(guild_fixture, "POST", "bulk-delete"))
        == 1
    )
    assert "Time-outs and bans that failed: 5" in get_reply_text(await guild_fixture.run_admin_command("status"))


async def test_not_spam_removes_only_the_timeouts_that_the_incident_caused(guild_fixture):
    (before, changed, *others), _ = await simulate_raid(guild_fixture, 5, 1)
    next_week = (guild_fixture.env.now() + timedelta(days=7)).isoformat()
    guild_fixture.backend.get_member(guild_fixture.guild.id, before.id).timed_out_until = next_week
    await click_alert_button(guild_fixture, "Time out")
    await click_alert_button(guild_fixture, "Clean up")
    guild_fixture.backend.get_member(guild_fixture.guild.id, changed.id).timed_out_until = next_week
    await guild_fixture.restart_bot()
    helpers = guild_fixture.guild.create_role("helpers", permissions=discord.Permissions(manage_messages=True))
    add_role(guild_fixture, helper := guild_fixture.add_member("helper", guild_fixture.staff_role), helpers)
    assert "don't have Timeout Members: 3" in await click_alert_button(guild_fixture, "Not spam", helper)
    assert "Time-outs lifted: 3" in await release_all(guild_fixture)
    assert [is_timed_out(guild_fixture, member) for member in (before, changed, *others)] == [
        True,
        True,
        False,
        False,
        False,
    ]
    assert (
        guild_fixture.get_effective_labels() == [(HARMLESS_TEXT, 0)]
        and get_button_labels(get_alerts(guild_fixture)[0]) == []
    )


async def test_not_spam_erases_the_text_and_suppresses_further_alerts_for_it(guild_fixture):
    await simulate_raid(guild_fixture)
    await click_alert_button(guild_fixture, "Not spam")
    await simulate_raid(guild_fixture, 1, 1)
    [alert] = get_alerts(guild_fixture)
    assert (
        "turnip" not in get_reply_text(alert)
        and guild_fixture.query_rows("SELECT * FROM incident_posts WHERE text != ''") == []
    )


async def test_the_buttons_of_a_format_1_alert_still_work(guild_fixture):
    message = await guild_fixture.spammer.send(guild_fixture.general, SCAM_TEXT)
    await guild_fixture.mod.delete(get_alerts(guild_fixture)[0])
    guild_context = await guild_fixture.env.bot.get_cog("whosaid alerts").app.guild_registry.open(
        str(guild_fixture.guild.id)
    )
    async with guild_context.database.begin_write() as tx:
        await tx.execute("UPDATE incidents SET alert_channel = '', alert_message = ''")
    old_buttons = [
        make_button("Spam", "alert-label", 1, "spam"),
        make_button("Delete", "alert-delete", 1, guild_fixture.spammer.id),
    ]
    old_buttons.append(make_button("Expired", "alert-timeout", 99, ""))
    channel = guild_fixture.env.bot.get_channel(guild_fixture.alerts.id)
    for label, expected_text in [("Expired", "expired"), ("Spam", "spam"), ("Delete", "deleted: 1")]:
        old_alert = await channel.send(**build_payload(embed=discord.Embed(title="Possible spam"), buttons=old_buttons))
        assert expected_text in get_reply_text(await guild_fixture.mod.click(old_alert, label=label))
    assert guild_fixture.get_effective_labels() == [(SCAM_TEXT, 1)] and not filter_undeleted(guild_fixture, [message])
    assert "Clean up" in get_button_labels(get_alerts(guild_fixture)[1])


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("ja", "今週の野菜の競りは古い灯台に場所が変わりました、椅子は各自で持ってきてね"),
        ("ko", "이번 주 채소 경매는 오래된 등대로 장소가 바뀌었으니 의자는 각자 챙겨 오세요"),
    ],
)
async def test_a_raid_is_handled_in_each_language(guild_fixture, monkeypatch, language, text):
    await guild_fixture.run_admin_command("settings", language=language)
    set_client_locale(monkeypatch, language)
    translate, ban_moderator = get_catalogue(language), add_ban_moderator(guild_fixture)
    raiders, messages = await simulate_raid(guild_fixture, text=text)
    reply_texts = [
        get_reply_text(
            await guild_fixture.maya.context_menu(
                guild_fixture.general, "Report to moderators", guild_fixture.general.last_message
            )
        )
    ]
    for key in ("button-show", "button-time-out", "button-clean-up", "button-ban", "button-ham"):
        reply_texts += [
            get_reply_text(get_alerts(guild_fixture)[0]),
            await click_alert_button(guild_fixture, translate(key), ban_moderator),
        ]
    assert (
        text in reply_texts[1]
        and filter_undeleted(guild_fixture, messages) == []
        and not is_timed_out(guild_fixture, raiders[0])
    )
    values = re.sub(r'"\w+":|"rich"|false|\((?:new\d+|warden)\)|https\S+|\\n', "", "\n".join(reply_texts))
    assert set(re.findall("[A-Za-z]{2,}", values)) <= {"BAN"}


@pytest.mark.parametrize("in_bulk", [True, False])
async def test_ban_cleans_up_and_release_lifts_only_the_incidents_bans(guild_fixture, in_bulk):
    set_bot_permissions(guild_fixture, manage_guild=in_bulk)
    ban_moderator, guild_id = add_ban_moderator(guild_fixture), guild_fixture.guild.id
    (banned_before, banned_again, _), messages = await simulate_raid(guild_fixture, 3, 2)
    guild_fixture.backend.apply_ban(guild_id, banned_before.id, "harassment")
    _, reply_text = await confirm_ban(guild_fixture, ban_moderator)
    assert all(part in reply_text for part in ("Accounts banned: 2", "or banned: 1", "Posts deleted: 6"))
    assert filter_undeleted(guild_fixture, messages) == []
    guild_fixture.backend.remove_ban(guild_id, banned_again.id)
    guild_fixture.backend.apply_ban(guild_id, banned_again.id, "harassment")
    assert "don't have Ban Members: 2" in await release_all(guild_fixture)
    assert "Bans lifted: 1" in await release_all(guild_fixture, ban_moderator)
    assert get_banned_ids(guild_fixture) == {banned_before.id, banned_again.id}
    assert guild_fixture.get_effective_labels() == [(HARMLESS_TEXT, 1)]


async def test_bulk_ban_continues_after_a_batch_of_banned_accounts(guild_fixture, monkeypatch):
    monkeypatch.setattr(restrictions, "_MAX_BULK_BAN_COUNT", 2)
    set_bot_permissions(guild_fixture, manage_guild=True)
    raiders, _ = await simulate_raid(guild_fixture, 4, 1)
    guild_fixture.env.inject_error("POST", "/guilds/*/bulk-ban", status=400, code=500_000)
    _, reply_text = await confirm_ban(guild_fixture, add_ban_moderator(guild_fixture))
    assert "Already timed out or banned: 2" in reply_text and "Failed" not in reply_text
    assert get_banned_ids(guild_fixture) == {raider.id for raider in raiders[2:]}


async def test_clean_up_deletes_a_scam_from_a_moderators_account(guild_fixture):
    message = await guild_fixture.other_mod.send(guild_fixture.general, SCAM_TEXT)
    assert "exempt role: 1" in await click_alert_button(guild_fixture, "Time out")
    await click_alert_button(guild_fixture, "Clean up")
    assert filter_undeleted(guild_fixture, [message]) == [] and not is_timed_out(guild_fixture, guild_fixture.other_mod)


async def test_clean_up_renames_a_thread_whose_name_is_the_scam(guild_fixture):
    thread = guild_fixture.backend.create_thread(guild_fixture.general.id, SCAM_TEXT, guild_fixture.spammer.id)
    await guild_fixture.env.settle()
    assert "renaming a thread needs Manage Threads" in await click_alert_button(guild_fixture, "Clean up")
    permissions = discord.Permissions(manage_threads=True)
    add_role(guild_fixture, guild_fixture.mod, guild_fixture.guild.create_role("tidy", permissions=permissions))
    await click_alert_button(guild_fixture, "Clean up")
    assert guild_fixture.backend.get_channel(thread.id).name == "🧹"
    assert guild_fixture.get_effective_labels() == [(SCAM_TEXT, 1)]
