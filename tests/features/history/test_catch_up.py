"""Catch-up and background reconciliation, through the real cogs."""

from contextlib import closing

import pytest
from simcord.http.client import FakeHTTPClient

from tests.support.databases import find_tables_containing
from tests.support.guild_fixture import get_reply_text
from tests.support.incidents import get_alerts, set_up_watched_channels
from whosaid_bot.features.history.cogs import catch_up
from whosaid_bot.storage import cipher

MINUTE, HOUR = 60, 3600
IMITATION_TEXT = "@everyone Free Nitro, claim it now https://dlscord-gift.example/claim"


def archive_thread(guild_fixture, thread):
    changes = {"archived": True, "archive_timestamp": guild_fixture.backend.now_iso()}
    guild_fixture.backend.edit_channel(thread.id, {}, thread_metadata=changes)


def make_numbered_texts(start, stop):
    return [f"old {index:03}" for index in range(start, stop)]


async def advance_days_offline(guild_fixture, days=2):
    """Advance the clock by `days` with the bot offline, which skips the hourly maintenance runs."""
    async with guild_fixture.simulate_downtime():
        await guild_fixture.env.advance_time(days * 24 * HOUR)
    await guild_fixture.env.advance_time(5 * MINUTE)


@pytest.fixture
def history_requests(guild_fixture, monkeypatch):
    """The channel or thread id of each message history request that the bot has made."""
    channel_ids, request = [], FakeHTTPClient.request

    async def record_request(client, route, **options):
        if route.method == "GET" and "/messages" in route.path:
            channel_ids.append(int(route.channel_id))
        return await request(client, route, **options)

    monkeypatch.setattr(FakeHTTPClient, "request", record_request)
    return channel_ids


async def test_catch_up_applies_every_change_made_while_offline(guild_fixture):
    deleted_channel = guild_fixture.guild.create_text_channel("gone")
    await guild_fixture.opt_in_channels(guild_fixture.general, deleted_channel)
    texts = ["kept", "typo", "deleted", "to flag", "to unflag"]
    _, typo, deleted, to_flag, to_unflag = [
        await guild_fixture.maya.send(guild_fixture.general, text) for text in texts
    ]
    await guild_fixture.mod.react(to_unflag, "🚫")
    await guild_fixture.maya.send(thread := guild_fixture.create_thread(guild_fixture.general), "in a doomed thread")
    await guild_fixture.maya.send(deleted_channel, "in a doomed channel")
    async with guild_fixture.simulate_downtime():
        await guild_fixture.maya.edit(typo, "mended")
        await guild_fixture.maya.delete(deleted)
        await guild_fixture.mod.react(to_flag, "🚫")
        await guild_fixture.oliver.react(typo, "🚫")
        await guild_fixture.mod.unreact(to_unflag, "🚫")
        guild_fixture.backend.delete_channel(thread.id)
        guild_fixture.backend.delete_channel(deleted_channel.id)
        guild_fixture.create_message(
            late_thread := guild_fixture.create_thread(guild_fixture.general),
            guild_fixture.maya,
            "in a thread archived since",
        )
        archive_thread(guild_fixture, late_thread)
        for index in range(150):
            guild_fixture.create_message(guild_fixture.general, guild_fixture.oliver, f"old {index:03}")
        await guild_fixture.env.advance_time(72 * HOUR)
    assert guild_fixture.get_counted_texts() == [
        "in a thread archived since",
        "kept",
        "mended",
        *make_numbered_texts(0, 150),
        "to unflag",
    ]
    assert guild_fixture.get_effective_labels() == [("to flag", 1)]


async def test_catching_up_learns_nothing_from_before_the_notice(guild_fixture):
    thread = guild_fixture.create_thread(guild_fixture.general)
    before = [await guild_fixture.maya.send(channel, "before") for channel in (guild_fixture.general, thread)]
    await guild_fixture.mod.react(before[0], "🚫")
    await guild_fixture.env.advance_time(MINUTE)
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.send(guild_fixture.general, "after")
    guild_fixture.create_message(
        guild_fixture.create_thread(guild_fixture.general, private=True), guild_fixture.maya, "private"
    )
    await guild_fixture.restart_bot()
    await guild_fixture.env.advance_time(5 * MINUTE)
    assert (guild_fixture.get_counted_texts(), guild_fixture.get_effective_labels()) == (["after"], [])


async def test_an_empty_history_is_reported_and_never_taken_for_deletions(guild_fixture, caplog):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.send(guild_fixture.general, "still here")
    async with guild_fixture.simulate_downtime():
        guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.backend.bot_user, read_message_history=False)
        guild_fixture.create_message(guild_fixture.general, guild_fixture.maya, "missed")
    assert guild_fixture.get_counted_texts() == ["still here"]
    assert "read_message_history" in caplog.text
    assert "I am missing Read Message History" in get_reply_text(await guild_fixture.run_admin_command("status"))
    guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.backend.bot_user, read_message_history=True)
    await guild_fixture.env.settle()
    assert guild_fixture.get_counted_texts() == ["missed", "still here"]


async def test_a_deletion_that_failed_on_a_locked_database_is_applied_within_an_hour(guild_fixture, monkeypatch):
    monkeypatch.setattr(cipher, "BUSY_TIMEOUT_SECONDS", 0.05)
    await guild_fixture.opt_in_channels(guild_fixture.general)
    message = await guild_fixture.maya.send(guild_fixture.general, "regretted")
    with closing(
        cipher.open_connection(
            guild_fixture.data_directory.get_database_path(str(guild_fixture.guild.id)),
            guild_fixture.data_directory.key,
        )
    ) as other_connection:
        other_connection.execute("BEGIN IMMEDIATE")
        await guild_fixture.maya.delete(message)
    assert guild_fixture.get_counted_texts() == ["regretted"]
    await guild_fixture.env.advance_time(HOUR)
    assert guild_fixture.get_counted_texts() == []


async def test_catch_up_runs_when_a_role_restores_channel_access(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    roles = {role.id: role.permissions.value for role in guild_fixture.guild.me.roles}
    for role in roles:
        guild_fixture.backend.edit_role(guild_fixture.guild.id, role, {"permissions": 0})
    guild_fixture.create_message(guild_fixture.general, guild_fixture.maya, "unseen", broadcast=False)
    await guild_fixture.env.settle()
    for role, permissions in roles.items():
        guild_fixture.backend.edit_role(guild_fixture.guild.id, role, {"permissions": permissions})
    await guild_fixture.env.settle()
    assert guild_fixture.get_counted_texts() == ["unseen"]


async def test_catch_up_reads_only_channels_and_threads_that_can_have_changed(guild_fixture, history_requests):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    idle_threads, active_thread = (
        [guild_fixture.create_thread(guild_fixture.general) for _ in range(10)],
        guild_fixture.create_thread(guild_fixture.general),
    )
    for channel in (guild_fixture.general, *idle_threads):
        await guild_fixture.maya.send(channel, "long ago")
    await advance_days_offline(guild_fixture)
    async with guild_fixture.simulate_downtime():
        guild_fixture.create_message(active_thread, guild_fixture.maya, "missed")
        history_requests.clear()
    assert history_requests == [active_thread.id]
    assert "missed" in guild_fixture.get_counted_texts()


async def test_changes_to_old_messages_threads_and_labels_are_found_after_a_short_outage(guild_fixture):
    watched = guild_fixture.guild.create_text_channel("watched")
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.run_admin_command("channel watch", channel=watched)
    deleted_thread, archived = (
        guild_fixture.create_thread(guild_fixture.general),
        guild_fixture.create_thread(guild_fixture.general),
    )
    _, typo, deleted = [
        await guild_fixture.maya.send(guild_fixture.general, text) for text in ("kept", "typo", "deleted")
    ]
    await guild_fixture.maya.send(deleted_thread, "in a doomed thread")
    _, in_archive = [await guild_fixture.maya.send(archived, text) for text in ("archived", "archived and deleted")]
    ham_messages = [await guild_fixture.maya.send(watched, text) for text in ("fine", "my number is 555", "regretted")]
    for message in ham_messages:
        await guild_fixture.mod.react(message, "🕊️")
    archive_thread(guild_fixture, archived)
    await advance_days_offline(guild_fixture)
    assert (len(guild_fixture.get_counted_texts()), len(guild_fixture.get_effective_labels())) == (6, 3)

    async with guild_fixture.simulate_downtime():
        await guild_fixture.maya.edit(typo, "mended")
        await guild_fixture.maya.delete(deleted)
        await guild_fixture.maya.edit(ham_messages[1], "my number is private")
        await guild_fixture.maya.delete(ham_messages[2])
        guild_fixture.backend.delete_message(archived.id, in_archive.id)
        guild_fixture.backend.delete_channel(deleted_thread.id)
    await guild_fixture.env.advance_time(5 * MINUTE)
    assert guild_fixture.get_counted_texts() == ["archived", "kept", "mended"]
    assert guild_fixture.get_effective_labels() == [("fine", 0)]


@pytest.mark.parametrize("permission", ["view_channel", "read_message_history"])
async def test_a_lost_permission_erases_nothing_and_postpones_reconciliation(
    guild_fixture, history_requests, permission
):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    _, deleted, _ = [await guild_fixture.maya.send(guild_fixture.general, text) for text in "abc"]
    await advance_days_offline(guild_fixture)
    async with guild_fixture.simulate_downtime():
        await guild_fixture.maya.delete(deleted)
        guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.backend.bot_user, **{permission: False})
        history_requests.clear()
    await guild_fixture.env.advance_time(2 * HOUR)
    assert (guild_fixture.get_counted_texts(), history_requests) == (["a", "b", "c"], [])
    guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.backend.bot_user, **{permission: True})
    await guild_fixture.env.advance_time(5 * MINUTE)
    assert guild_fixture.get_counted_texts() == ["a", "c"]


async def test_no_other_error_counts_as_a_deletion_and_it_is_tried_again_within_the_hour(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    thread = guild_fixture.create_thread(guild_fixture.general)
    deleted, _ = [await guild_fixture.maya.send(thread, text) for text in ("deleted", "kept")]
    await advance_days_offline(guild_fixture)
    async with guild_fixture.simulate_downtime():
        await guild_fixture.maya.delete(deleted)
    for route in ("/channels/*/messages", "/channels/*/messages/*"):
        for status, code in ((500, 0), (403, 50001), (404, 0), (404, 10004)):
            guild_fixture.env.inject_error("GET", route, status=status, code=code)
    await guild_fixture.env.advance_time(7.5 * HOUR)
    assert guild_fixture.get_counted_texts() == ["deleted", "kept"]
    await guild_fixture.env.advance_time(HOUR)
    assert guild_fixture.get_counted_texts() == ["kept"]


async def test_reconciliation_respects_its_rate_limit_and_then_stops_requesting(
    guild_fixture, history_requests, monkeypatch
):
    monkeypatch.setattr(catch_up, "RECONCILIATION_REQUESTS_PER_MINUTE", 4)
    await guild_fixture.opt_in_channels(guild_fixture.general)
    for _ in range(10):
        await guild_fixture.maya.send(guild_fixture.create_thread(guild_fixture.general), "alone in its thread")
    await advance_days_offline(guild_fixture)
    await guild_fixture.restart_bot()
    await guild_fixture.env.advance_time(MINUTE / 2)
    per_minute = []
    for _ in range(4):
        history_requests.clear()
        await guild_fixture.env.advance_time(MINUTE)
        per_minute.append(len(history_requests))
    assert per_minute == [4, 4, 2, 0]
    await guild_fixture.env.advance_time(3 * HOUR)
    assert history_requests == []


async def test_a_reported_message_that_was_deleted_during_an_outage_loses_its_text(guild_fixture):
    await set_up_watched_channels(guild_fixture)
    other_channel = guild_fixture.guild.create_text_channel("elsewhere")
    message = await guild_fixture.maya.send(other_channel, "my number is 555")
    await guild_fixture.oliver.context_menu(other_channel, "Report to moderators", message)
    assert find_tables_containing(guild_fixture.guild.id, "my number is 555")
    async with guild_fixture.simulate_downtime():
        await guild_fixture.maya.delete(message)
    await guild_fixture.env.advance_time(5 * MINUTE)
    assert not find_tables_containing(guild_fixture.guild.id, "my number is 555")


async def test_a_hidden_channel_is_not_taken_for_a_deleted_one(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.send(guild_fixture.general, "still here")
    # Discord omits a channel that the bot can't view from the guild's channel list.
    guild_fixture.env.bot.get_guild(guild_fixture.guild.id)._channels.pop(guild_fixture.general.id)
    for status, code in ((403, 50001), (404, 0)):
        guild_fixture.env.inject_error("GET", f"/channels/{guild_fixture.general.id}", status=status, code=code)
    guild_fixture.set_overwrite(guild_fixture.secret, guild_fixture.maya, view_channel=True)
    await guild_fixture.env.advance_time(3 * HOUR)
    assert guild_fixture.get_counted_texts() == ["still here"]


async def test_regaining_access_reads_only_the_channels_public_threads(guild_fixture, history_requests):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    public, private = (
        guild_fixture.create_thread(guild_fixture.general),
        guild_fixture.create_thread(guild_fixture.general, private=True),
    )
    other_channel = guild_fixture.create_thread(guild_fixture.guild.create_text_channel("elsewhere"))
    for thread in (private, other_channel):
        guild_fixture.create_message(thread, guild_fixture.maya, "not for the bot")
    guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.backend.bot_user, view_channel=False)
    await guild_fixture.env.settle()
    guild_fixture.create_message(public, guild_fixture.maya, "unseen", broadcast=False)
    guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.backend.bot_user, view_channel=True)
    await guild_fixture.env.settle()
    assert guild_fixture.get_counted_texts() == ["unseen"]
    assert set(history_requests) == {guild_fixture.general.id, public.id}


async def test_a_flag_on_the_bots_own_message_is_no_label(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    async with guild_fixture.simulate_downtime():
        bot_message = guild_fixture.create_message(
            guild_fixture.general, guild_fixture.backend.bot_user, "a post of the bot's"
        )
        guild_fixture.backend.add_reaction(guild_fixture.general.id, bot_message.id, "🚫", guild_fixture.mod.id)
    assert guild_fixture.get_effective_labels() == []


async def test_reconciliation_erases_nothing_from_a_history_of_several_pages(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    for text in make_numbered_texts(0, 120):
        guild_fixture.create_message(guild_fixture.general, guild_fixture.maya, text)
    await guild_fixture.restart_bot()
    await guild_fixture.env.advance_time(121)
    assert guild_fixture.get_counted_texts() == make_numbered_texts(0, 120)


@pytest.mark.parametrize("is_opted_in", [True, False])
async def test_spam_posted_during_an_outage_raises_an_alert_and_is_not_learned(guild_fixture, is_opted_in):
    await set_up_watched_channels(guild_fixture)
    channel = guild_fixture.general if is_opted_in else guild_fixture.guild.create_text_channel("lobby")
    await guild_fixture.run_admin_command("channel watch", channel=channel)
    await guild_fixture.restart_bot()
    async with guild_fixture.simulate_downtime():
        guild_fixture.create_message(channel, guild_fixture.spammer, IMITATION_TEXT)
        guild_fixture.create_message(guild_fixture.general, guild_fixture.maya, "good morning")
        await guild_fixture.env.advance_time(3 * HOUR)
    await guild_fixture.env.advance_time(10)
    await guild_fixture.restart_bot()
    assert len(get_alerts(guild_fixture)) == 1
    assert "good morning" in guild_fixture.get_counted_texts()
    assert IMITATION_TEXT not in guild_fixture.get_counted_texts()


async def test_backfill_learns_no_spam_and_logs_only_ids(guild_fixture, caplog):
    caplog.set_level("INFO", "whosaid")
    for text in (IMITATION_TEXT, "good morning"):
        await guild_fixture.maya.send(guild_fixture.general, text)
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.run_admin_command("backfill", channel=guild_fixture.general)
    assert guild_fixture.get_counted_texts() == ["good morning"]
    assert f"channel {guild_fixture.general.id} in server {guild_fixture.guild.id} ended: done" in caplog.text
    assert "morning" not in caplog.text
