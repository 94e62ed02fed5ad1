import asyncio
import json

import pytest

from tests.support.guild_fixture import get_button_labels, get_replies, get_reply_text
from tests.support.panel import create_category, get_guild_context, get_public_bot_messages
from whosaid_bot.cli.import_ import import_files
from whosaid_bot.core import erasure
from whosaid_bot.features.history import backfill_runner
from whosaid_bot.features.history.rules import backfill

HOUR = 3600


def get_latest_report(guild_fixture):
    return [
        message
        for message in guild_fixture.general.history(viewer=guild_fixture.maya)
        if "the history of" in message.content
    ][-1]


def archive_thread(guild_fixture, thread):
    changes = {"archived": True, "archive_timestamp": guild_fixture.backend.now_iso()}
    guild_fixture.backend.edit_channel(thread.id, {}, thread_metadata=changes)


async def run_import(guild_fixture, path, channel=""):
    await asyncio.to_thread(import_files, [path], str(guild_fixture.guild.id), channel, None)


@pytest.fixture
async def guild_with_history(guild_fixture, monkeypatch):
    """250 old messages, spread over the channel, an active thread and an archived one."""
    monkeypatch.setattr(backfill_runner, "BATCH_SIZE", 40)
    archived = guild_fixture.create_thread(guild_fixture.general)
    channels = [guild_fixture.general, guild_fixture.create_thread(guild_fixture.general), archived]
    for index in range(250):
        guild_fixture.create_message(channels[index % (3 if index < 100 else 2)], guild_fixture.maya, f"old {index:03}")
        if index == 99:
            archive_thread(guild_fixture, archived)
            await guild_fixture.env.advance_time(48 * HOUR)
    guild_fixture.create_message(
        guild_fixture.create_thread(guild_fixture.general, private=True), guild_fixture.maya, "private"
    )
    await guild_fixture.env.advance_time(60)
    guild_fixture.added = await guild_fixture.run_admin_command("channel add", channel=guild_fixture.general)
    return guild_fixture


def make_numbered_texts(start, stop):
    return [f"old {index:03}" for index in range(start, stop)]


async def test_the_offered_backfill_learns_the_channel_and_its_public_threads_once(guild_with_history):
    await guild_with_history.admin.click(get_replies(guild_with_history.added)[0], label="Learn its history")
    assert guild_with_history.get_counted_texts() == make_numbered_texts(0, 250)
    assert (
        "250 newly learned" in get_latest_report(guild_with_history).content
        and get_button_labels(get_latest_report(guild_with_history)) == []
    )
    await guild_with_history.run_admin_command("backfill", channel=guild_with_history.general)
    assert (
        guild_with_history.get_word_counts(guild_with_history.maya)["old"] == 250
        and " 0 newly learned" in get_latest_report(guild_with_history).content
    )


async def test_a_limit_takes_the_newest_across_all_threads(guild_with_history):
    await guild_with_history.run_admin_command("backfill", channel=guild_with_history.general, limit=170)
    assert guild_with_history.get_counted_texts() == make_numbered_texts(80, 250)


@pytest.mark.parametrize("day", ["2026-01-02", "2026/1/2", "２０２６年１月２日"])
async def test_the_since_date_limits_the_backfill(guild_with_history, day):
    await guild_with_history.run_admin_command("backfill", channel=guild_with_history.general, since=day)
    assert guild_with_history.get_counted_texts() == make_numbered_texts(100, 250)


@pytest.mark.parametrize("day", ["01/02/2026", "yesterday", "2026-02-30", "26-01-02"])
async def test_an_ambiguous_date_is_rejected(guild_fixture, day):
    assert "year first" in get_reply_text(
        await guild_fixture.run_admin_command("backfill", channel=guild_fixture.general, since=day)
    )


async def test_a_backfill_honours_opt_outs(guild_with_history):
    await guild_with_history.maya.slash(guild_with_history.general, "whosaid-me optout")
    await guild_with_history.run_admin_command("backfill", channel=guild_with_history.general)
    assert guild_with_history.get_counted_texts() == []


async def start_interrupted_backfill(guild_fixture, monkeypatch):
    """Start a backfill that learns one batch, gets a 500, and is left waiting to retry."""
    monkeypatch.setattr(backfill_runner, "RETRY_DELAYS_SECONDS", (1000,))
    guild_fixture.env.inject_error("GET", "/channels/*/messages", status=500)
    injected_error = guild_fixture.backend.faults.pop()
    advance = backfill.advance_backfill

    async def advance_then_fail(*arguments, **options):
        monkeypatch.setattr(backfill, "advance_backfill", advance)
        guild_fixture.backend.faults.append(injected_error)
        return await advance(*arguments, **options)

    monkeypatch.setattr(backfill, "advance_backfill", advance_then_fail)
    await guild_fixture.run_admin_command("backfill", channel=guild_fixture.general)
    assert 0 < len(guild_fixture.get_counted_texts()) < 250


async def test_a_backfill_retries_after_an_error_and_reports_after_the_token_expires(guild_with_history, monkeypatch):
    await start_interrupted_backfill(guild_with_history, monkeypatch)
    assert "reading history" in get_reply_text(await guild_with_history.run_admin_command("status"))
    await guild_with_history.env.advance_time(1001)
    assert (
        guild_with_history.get_counted_texts() == make_numbered_texts(0, 250)
        and "250 newly learned" in get_latest_report(guild_with_history).content
    )


async def test_a_backfill_resumes_after_a_restart(guild_with_history, monkeypatch):
    await start_interrupted_backfill(guild_with_history, monkeypatch)
    await guild_with_history.restart_bot()
    assert (
        guild_with_history.get_counted_texts() == make_numbered_texts(0, 250)
        and "250 newly learned" in get_latest_report(guild_with_history).content
    )


async def test_an_admin_can_cancel_a_backfill(guild_with_history, monkeypatch):
    await start_interrupted_backfill(guild_with_history, monkeypatch)
    learned_texts = guild_with_history.get_counted_texts()
    assert "Manage Server" in get_reply_text(
        await guild_with_history.maya.click(get_latest_report(guild_with_history), label="Cancel")
    )
    await guild_with_history.admin.click(get_latest_report(guild_with_history), label="Cancel")
    await guild_with_history.restart_bot()
    assert (
        guild_with_history.get_counted_texts() == learned_texts
        and "Stopped" in get_latest_report(guild_with_history).content
    )


async def test_a_running_backfill_does_not_relearn_a_member_who_opts_out(guild_with_history, monkeypatch):
    await start_interrupted_backfill(guild_with_history, monkeypatch)
    await guild_with_history.maya.slash(guild_with_history.general, "whosaid-me optout")
    await guild_with_history.env.advance_time(1001)
    assert guild_with_history.get_counted_texts() == [] and "Done" in get_latest_report(guild_with_history).content


async def test_a_backfill_without_the_history_permission_is_refused(guild_with_history):
    guild_with_history.set_overwrite(
        guild_with_history.general, guild_with_history.backend.bot_user, read_message_history=False
    )
    assert "Read Message History" in get_reply_text(
        await guild_with_history.run_admin_command("backfill", channel=guild_with_history.general)
    )


async def test_imported_text_is_used_in_discord_only_once_it_is_assigned(guild_fixture, tmp_path):
    rows = [
        (guild_fixture.maya.id, "tea and cats"),
        (guild_fixture.oliver.id, "zanzibar logs"),
        ("stranger", "zanzibar zanzibar"),
    ]
    file = tmp_path / "chat.jsonl"
    file.write_text("".join(json.dumps({"author": str(author), "text": text}) + "\n" for author, text in rows))
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await run_import(guild_fixture, file)
    assert "at least two members" in get_reply_text(
        await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="zanzibar")
    )
    assert "are not used (3)" in get_reply_text(await guild_fixture.run_admin_command("status"))
    await run_import(guild_fixture, file, str(guild_fixture.general.id))
    # The bot answers from its in-memory model while it syncs another process's import.
    await (await get_guild_context(guild_fixture)).author_sync.sync()
    guess = get_reply_text(await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="zanzibar"))
    assert "Oliver" in guess and "stranger" not in guess
    assert guild_fixture.get_word_counts(guild_fixture.oliver) == {"zanzibar": 1, "logs": 1}


async def test_a_backfill_keeps_imported_rows_that_it_does_not_find(guild_with_history, tmp_path):
    file = tmp_path / "chat.csv"
    rows = [("2026-01-01T00:00:00.0000000+00:00", "outside"), ("2026-01-02T10:07:00.0000000+00:00", "deleted since")]
    lines = [f'"{guild_with_history.maya.id}","maya","{date}","{text}","",""' for date, text in rows]
    file.write_text("\n".join(["AuthorID,Author,Date,Content,Attachments,Reactions", *lines]))
    await run_import(guild_with_history, file, str(guild_with_history.general.id))
    assert guild_with_history.get_counted_texts() == ["deleted since", "outside"]
    await guild_with_history.run_admin_command("backfill", channel=guild_with_history.general, since="2026-01-02")
    assert guild_with_history.get_counted_texts() == ["deleted since", *make_numbered_texts(100, 250), "outside"]


async def test_a_reset_permanently_ends_a_running_backfill(guild_with_history, monkeypatch):
    learn = backfill.messages.ingest_messages

    async def reset_then_learn(guild_context, *arguments):
        await erasure.reset_guild(guild_context, guild_context.clock())
        return await learn(guild_context, *arguments)

    monkeypatch.setattr(backfill.messages, "ingest_messages", reset_then_learn)
    await guild_with_history.run_admin_command("backfill", channel=guild_with_history.general)
    assert (
        guild_with_history.get_counted_texts() == []
        and "has been erased" in get_latest_report(guild_with_history).content
    )


@pytest.fixture
async def guild_with_category(guild_fixture):
    """A learned category of four channels with ten old messages each, and a private one with seven."""
    guild_fixture.category, guild_fixture.channels = create_category(guild_fixture, "chat", 4)
    guild_fixture.hidden = guild_fixture.guild.create_text_channel("hidden", category=guild_fixture.category)
    guild_fixture.make_private(guild_fixture.hidden)
    for channel in [*guild_fixture.channels, guild_fixture.hidden]:
        for index in range(7 if channel is guild_fixture.hidden else 10):
            guild_fixture.create_message(channel, guild_fixture.mod, f"{channel.name} {index}")
    await guild_fixture.env.advance_time(60)
    await guild_fixture.opt_in_channels(guild_fixture.category, guild_fixture.hidden)
    return guild_fixture


def inject_history_error(guild_fixture, monkeypatch, channel, times=1):
    monkeypatch.setattr(backfill_runner, "RETRY_DELAYS_SECONDS", (1000,))
    guild_fixture.env.inject_error("GET", f"/channels/{channel.id}/messages", status=500, times=times)


async def test_a_category_shares_one_report_that_shows_nothing_of_its_private_channel(guild_with_category):
    result = await guild_with_category.run_admin_command("backfill", channel=guild_with_category.category)
    [text] = get_public_bot_messages(guild_with_category, guild_with_category.general)
    assert "40 read, 40 newly learned" in text and all(
        channel.mention in text for channel in guild_with_category.channels
    )
    assert guild_with_category.hidden.mention not in text and len(guild_with_category.get_counted_texts()) == 47
    assert f"{guild_with_category.hidden.mention} with no public report" in get_reply_text(result)
    assert (
        guild_with_category.query_rows("SELECT * FROM backfill_runs")
        == guild_with_category.query_rows("SELECT * FROM backfill_results")
        == []
    )


async def test_a_private_channel_is_reported_only_where_everyone_can_read_it(guild_with_category):
    await guild_with_category.run_admin_command("backfill", channel=guild_with_category.hidden)
    assert get_public_bot_messages(guild_with_category, guild_with_category.general) == []
    await guild_with_category.admin.slash(
        guild_with_category.secret, "whosaid-admin backfill", channel=guild_with_category.hidden
    )
    assert "7 read" in guild_with_category.secret.history(viewer=guild_with_category.mod)[-1].content


async def test_a_channel_made_private_meanwhile_leaves_the_report(guild_with_category, monkeypatch):
    inject_history_error(guild_with_category, monkeypatch, guild_with_category.channels[0])
    await guild_with_category.run_admin_command("backfill", channel=guild_with_category.category)
    guild_with_category.make_private(guild_with_category.channels[0])
    await guild_with_category.env.advance_time(1001)
    [text] = get_public_bot_messages(guild_with_category, guild_with_category.general)
    assert "30 read" in text and guild_with_category.channels[0].mention not in text


async def test_a_later_backfill_joins_the_report_and_the_totals_persist_across_a_restart(
    guild_with_category, monkeypatch
):
    first, second = guild_with_category.channels[:2]
    inject_history_error(guild_with_category, monkeypatch, first)
    await guild_with_category.run_admin_command("backfill", channel=first)
    assert "already reading" in get_reply_text(await guild_with_category.run_admin_command("backfill", channel=first))
    await guild_with_category.run_admin_command("backfill", channel=second)
    await guild_with_category.restart_bot()
    [text] = get_public_bot_messages(guild_with_category, guild_with_category.general)
    assert "20 read, 20 newly learned" in text


async def test_a_backfill_with_no_report_is_stopped_from_the_private_reply(guild_with_category, monkeypatch):
    inject_history_error(guild_with_category, monkeypatch, guild_with_category.hidden)
    result = await guild_with_category.run_admin_command("backfill", channel=guild_with_category.hidden)
    await guild_with_category.admin.click(get_replies(result)[0], label="Stop reading")
    await guild_with_category.restart_bot()
    assert guild_with_category.get_counted_texts() == []


async def test_a_channel_that_keeps_failing_or_is_lost_is_named_and_the_others_finish(guild_with_category, monkeypatch):
    failing_channel, forbidden_channel = guild_with_category.channels[:2]
    inject_history_error(guild_with_category, monkeypatch, failing_channel, times=2)
    guild_with_category.env.inject_error("GET", f"/channels/{forbidden_channel.id}/messages", status=403, code=50001)
    await guild_with_category.run_admin_command("backfill", channel=guild_with_category.category)
    await guild_with_category.env.advance_time(1001)
    text = get_latest_report(guild_with_category).content
    assert f"{failing_channel.mention} keeps failing" in text and f"no longer read {forbidden_channel.mention}" in text
    await guild_with_category.env.advance_time(HOUR)
    assert (
        "30 newly learned" in get_latest_report(guild_with_category).content
        and "keeps failing" not in get_latest_report(guild_with_category).content
    )


async def test_an_admin_cannot_backfill_a_channel_that_they_cannot_read(guild_with_category):
    guild_with_category.set_overwrite(guild_with_category.hidden, guild_with_category.admin, read_message_history=False)
    assert "You can't read" in get_reply_text(
        await guild_with_category.run_admin_command("backfill", channel=guild_with_category.hidden)
    )
    assert guild_with_category.get_counted_texts() == []


async def test_a_channel_that_is_not_learned_is_refused(guild_fixture):
    assert "not learning" in get_reply_text(
        await guild_fixture.run_admin_command("backfill", channel=guild_fixture.general)
    )


async def test_losing_the_history_permission_is_not_taken_for_the_end_of_the_history(guild_with_history, monkeypatch):
    advance = backfill.advance_backfill

    async def revoke_permission_then_advance(*arguments, **options):
        guild_with_history.set_overwrite(
            guild_with_history.general, guild_with_history.backend.bot_user, read_message_history=False
        )
        return await advance(*arguments, **options)

    monkeypatch.setattr(backfill, "advance_backfill", revoke_permission_then_advance)
    await guild_with_history.run_admin_command("backfill", channel=guild_with_history.general)
    assert (
        "no longer read" in get_latest_report(guild_with_history).content
        and "Done" not in get_latest_report(guild_with_history).content
    )


async def test_a_backfill_too_small_to_make_a_refit_due_still_ends_with_one(guild_with_history):
    await guild_with_history.run_admin_command("backfill", channel=guild_with_history.general, limit=240)
    await guild_with_history.run_admin_command("backfill", channel=guild_with_history.general)
    assert guild_with_history.query_rows("SELECT value->>0 FROM meta WHERE key = 'weights'") == [(250,)]
