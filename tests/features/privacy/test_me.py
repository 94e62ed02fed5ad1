"""The guarantees of the privacy policy, through the cogs."""

import asyncio
import json
import logging
from unittest.mock import patch

import pytest

from tests.support.command import run_cli
from tests.support.databases import dump_tables, find_tables_containing
from tests.support.guild_fixture import UNSEEN_SPAM_TEXT, get_button_labels, get_replies, get_reply_text
from tests.support.residual_data import decrypt_file, find_in_memory, find_on_disk
from whosaid_bot.core import erasure, messages
from whosaid_bot.core.ingestion import HISTORY
from whosaid_bot.features.privacy.cogs import me
from whosaid_bot.message import Message, MessageSource
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.storage.erasure_rules import collect_rules

DAY = 24 * 3600


async def advance_days_offline(guild_fixture, days):
    """Advance the clock by `days` with the bot offline, which is much faster than simulating hourly maintenance."""
    async with guild_fixture.simulate_downtime():
        await guild_fixture.env.advance_time(days * DAY)


def read_saved_index(guild_fixture):
    [path] = guild_fixture.data_directory.path.glob("*.index")
    return decrypt_file(guild_fixture.data_directory, path)


def is_in_memory(guild_fixture, word):
    return bool(find_in_memory(guild_fixture.env.bot.cogs.values(), {word}))


@pytest.fixture
async def guild_with_member_data(guild_fixture):
    """A guild in which Maya has sent messages, been labelled, triggered an alert, reported a member and played the
    game.
    """
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.send_demo_chat()
    await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.create_private_channel("alerts"))
    history = [
        Message(
            f"m{n}",
            str(guild_fixture.maya.id),
            f"quokka {n}",
            str(guild_fixture.general.id),
            source=MessageSource.JSON_LINES,
        )
        for n in range(520)
    ]
    async with GuildRegistry(guild_fixture.data_directory) as guild_registry:
        await messages.ingest_messages(await guild_registry.open(str(guild_fixture.guild.id)), history, HISTORY)
    await guild_fixture.mod.react(await guild_fixture.maya.send(guild_fixture.general, "an innocent quokka"), "🕊️")
    await guild_fixture.maya.send(guild_fixture.general, UNSEEN_SPAM_TEXT + " quokka")
    await guild_fixture.mod.react(await guild_fixture.maya.send(guild_fixture.general, "flagged bait"), "🚫")
    await guild_fixture.maya.context_menu(
        guild_fixture.general, "Report to moderators", await guild_fixture.oliver.send(guild_fixture.general, "rude")
    )
    await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="quokka")
    for delay_seconds in (3600, 0):
        round_ = get_replies(await guild_fixture.maya.slash(guild_fixture.general, "whosaid-game"))[0]
        await guild_fixture.maya.click(round_, label=get_button_labels(round_)[0])
        await guild_fixture.env.advance_time(delay_seconds)
    await guild_fixture.maya.delete(await guild_fixture.maya.send(guild_fixture.general, "a deleted quokka"))
    await guild_fixture.maya.send(guild_fixture.general, "the latest quokka")
    return guild_fixture


async def test_opting_out_erases_from_every_table_the_index_the_pages_and_memory(guild_with_member_data):
    guild_fixture, maya_id = guild_with_member_data, guild_with_member_data.maya.id
    assert find_tables_containing(guild_fixture.guild.id, maya_id) >= {
        *("members", "messages", "word_counts", "removals", "labels"),
        *("incident_posts", "incident_reports", "answers", "scores", "period_scores"),
    }
    assert str(maya_id).encode() in read_saved_index(guild_fixture) and is_in_memory(guild_fixture, "quokka")
    weights_before = dict(guild_fixture.query_rows("SELECT * FROM meta"))["weights"]

    await guild_fixture.maya.slash(guild_fixture.general, "whosaid-me optout")

    assert find_on_disk(guild_fixture.data_directory, {"quokka"}) == set() and not is_in_memory(guild_fixture, "quokka")
    assert find_tables_containing(guild_fixture.guild.id, maya_id) == {"members"}
    assert guild_fixture.query_rows("SELECT * FROM members WHERE id = ?", str(maya_id)) == [
        (str(maya_id), "", "out", 0, 0, 0, 0, 0)
    ]
    assert guild_fixture.query_rows("SELECT author FROM labels WHERE text = 'flagged bait'") == [("",)]
    assert str(maya_id).encode() not in read_saved_index(guild_fixture)
    assert dict(guild_fixture.query_rows("SELECT * FROM meta"))["weights"] != weights_before
    assert "Maya" not in get_reply_text(
        await guild_fixture.oliver.slash(guild_fixture.general, "whosaid", text="omg lol quokka")
    )


async def test_the_export_has_every_table_that_names_a_member_privately_in_files_that_fit(
    guild_with_member_data, monkeypatch
):
    monkeypatch.setattr(me, "_MAX_UPLOAD_BYTES", 40_000)
    parts = get_replies(await guild_with_member_data.maya.slash(guild_with_member_data.general, "whosaid-me export"))
    files = [await part.attachments[0].read() for part in parts]
    assert len(files) > 1 and all(part.ephemeral for part in parts) and max(map(len, files)) <= 40_000
    records = [json.loads(line) for file in files for line in file.splitlines()]
    record_types = {record["record"] for record in records}
    exported_tables = {
        rules.table
        for rules in collect_rules()
        if any(export.record_type in record_types for export in rules.get_export_queries())
    }
    # `removals` holds only the feature hashes of deleted messages, and `rounds` may list her as an answer choice.
    assert find_tables_containing(
        guild_with_member_data.guild.id, guild_with_member_data.maya.id
    ) - exported_tables <= {"removals", "rounds"}
    stored = guild_with_member_data.query_rows(
        "SELECT text FROM messages WHERE author = ?", str(guild_with_member_data.maya.id)
    )
    assert sorted(
        exported_record["text"] for exported_record in records if exported_record["record"] == "message"
    ) == sorted(text for (text,) in stored)
    assert not [
        other
        for other in (guild_with_member_data.mod, guild_with_member_data.oliver)
        if str(other.id).encode() in b"".join(files)
    ]
    assert "nothing about you" in get_reply_text(
        await guild_with_member_data.admin.slash(guild_with_member_data.general, "whosaid-me export")
    )


async def test_reset_erases_what_was_learned_and_keeps_opt_outs(guild_with_member_data):
    guild_fixture = guild_with_member_data
    await guild_fixture.oliver.slash(guild_fixture.general, "whosaid-me optout")
    await guild_fixture.env.advance_time(1)
    await guild_fixture.confirm_erasure(await guild_fixture.run_admin_command("reset"))
    assert find_on_disk(
        guild_fixture.data_directory, {"quokka", "bait", guild_fixture.maya.id}
    ) == set() and not is_in_memory(guild_fixture, "quokka")
    await guild_fixture.restart_bot()
    nonempty_tables = {table for table, rows in dump_tables(guild_fixture.guild.id).items() if rows}
    tombstones = {"deleted", "erased_posts", "erasure_log"}
    assert nonempty_tables <= {"meta", "sqlite_sequence", "channels", "comparisons", "members", *tombstones}
    await guild_fixture.oliver.send(guild_fixture.general, "still out")
    await guild_fixture.maya.send(guild_fixture.general, "learned anew")
    assert guild_fixture.get_counted_texts() == ["learned anew"]


async def test_a_deleted_message_leaves_the_log_and_memory_at_once_and_its_hashes_within_the_hour(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.delete(await guild_fixture.maya.send(guild_fixture.general, "a deleted quokka"))
    assert find_on_disk(guild_fixture.data_directory, {"quokka"}) == set() and not is_in_memory(guild_fixture, "quokka")
    assert guild_fixture.query_rows("SELECT count(*) FROM removals") == [(1,)]
    await guild_fixture.env.advance_time(3600)
    assert guild_fixture.query_rows("SELECT count(*) FROM removals") == [(0,)]


async def test_cached_text_expires_on_time_in_an_idle_guild(guild_fixture):
    await guild_fixture.run_admin_command("channel watch", channel=guild_fixture.general)
    await guild_fixture.maya.send(guild_fixture.general, "a watched quokka")
    assert is_in_memory(guild_fixture, "quokka") and find_on_disk(guild_fixture.data_directory, {"quokka"}) == set()
    await guild_fixture.env.advance_time(91)
    assert not is_in_memory(guild_fixture, "quokka")
    await guild_fixture.mod.slash(guild_fixture.general, "spamcheck", message="a checked wombat")
    assert is_in_memory(guild_fixture, "wombat")
    await guild_fixture.env.advance_time(15 * 60 + 31)
    assert not is_in_memory(guild_fixture, "wombat")


@pytest.mark.parametrize("setting", ["channel add", "channel watch", None])
async def test_an_edit_takes_the_old_text_out_of_a_not_spam_label(guild_fixture, setting):
    await (
        guild_fixture.run_admin_command(setting, channel=guild_fixture.general)
        if setting
        else guild_fixture.opt_in_channels(guild_fixture.secret)
    )
    message = await guild_fixture.maya.send(guild_fixture.general, "call me on 090-1234-5678")
    await guild_fixture.mod.click(
        get_replies(await guild_fixture.mod.context_menu(guild_fixture.general, "Spam check", message))[0],
        label="Not spam",
    )
    assert find_on_disk(guild_fixture.data_directory, {"090-1234"})
    await guild_fixture.maya.edit(message, "call me")
    assert find_on_disk(guild_fixture.data_directory, {"090-1234"}) == set() and not is_in_memory(
        guild_fixture, "090-1234"
    )


@pytest.mark.parametrize("is_cached", [True, False])
async def test_imported_rows_survive_a_backfill_and_are_erased_with_their_message(guild_fixture, tmp_path, is_cached):
    messages = [await guild_fixture.maya.send(guild_fixture.general, f"remark number {n}") for n in range(30)]
    lines = [f"{guild_fixture.maya.id},maya,{message.created_at.isoformat()},{message.content}" for message in messages]
    lines.append(f"{guild_fixture.maya.id},maya,2020-01-01T10:00:00Z,from another app")
    file = tmp_path / "old.csv"
    file.write_text("\n".join(["AuthorID,Author,Date,Content", *lines]))
    arguments = ("import", file, "--guild", guild_fixture.guild.id, "--channel", guild_fixture.general.id)
    await guild_fixture.env.advance_time(60)
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await asyncio.to_thread(run_cli, *arguments)
    if not is_cached:
        await guild_fixture.restart_bot()
    await guild_fixture.maya.delete(messages.pop(7))
    expected_texts = sorted(["from another app", *(message.content for message in messages)])
    assert guild_fixture.get_counted_texts() == expected_texts
    await guild_fixture.run_admin_command("backfill", channel=guild_fixture.general)
    await asyncio.to_thread(run_cli, *arguments)
    assert guild_fixture.get_counted_texts() == expected_texts


async def test_what_an_opt_out_erased_stays_out_after_leaving_rejoining_and_a_backfill(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.send(guild_fixture.general, "erased by the opt-out")
    await guild_fixture.maya.slash(guild_fixture.general, "whosaid-me optout")
    await guild_fixture.env.advance_time(5)
    await guild_fixture.maya.slash(guild_fixture.general, "whosaid-me optin")
    guild_fixture.guild.remove_member(guild_fixture.maya)
    await advance_days_offline(guild_fixture, 1)
    await advance_days_offline(guild_fixture, 8)
    assert find_tables_containing(guild_fixture.guild.id, guild_fixture.maya.id) == set()
    await guild_fixture.guild.add_member(guild_fixture.maya.user).send(guild_fixture.general, "after coming back")
    await guild_fixture.run_admin_command("backfill", channel=guild_fixture.general)
    assert guild_fixture.get_counted_texts() == ["after coming back"]


async def test_logs_hold_no_text_and_direct_messages_are_not_read(guild_fixture, caplog):
    caplog.set_level(logging.DEBUG, "whosaid")
    caplog.set_level(logging.DEBUG, "aiosqlite")
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.edit(await guild_fixture.maya.send(guild_fixture.general, "a quokka"), "a wombat")
    await guild_fixture.maya.send_dm("a direct platypus")
    assert "aiosqlite" in caplog.text and "quokka" not in caplog.text and "wombat" not in caplog.text
    assert guild_fixture.get_counted_texts() == ["a wombat"] and not is_in_memory(guild_fixture, "platypus")


async def test_join_first_erases_and_ignores_everyone_who_has_not_joined(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.slash(guild_fixture.general, "whosaid-me optin")
    await guild_fixture.maya.send(guild_fixture.general, "joined early")
    await guild_fixture.oliver.send(guild_fixture.general, "never joined")
    await guild_fixture.confirm_erasure(await guild_fixture.run_admin_command("settings", consent="join-first"))
    notice = guild_fixture.general.history(viewer=guild_fixture.sakura)[-1]
    assert get_button_labels(notice) == ["Count me in", "Leave me out"]
    await guild_fixture.oliver.send(guild_fixture.general, "still not")
    await guild_fixture.sakura.click(notice, label="Count me in")
    await guild_fixture.sakura.send(guild_fixture.general, "joined late")
    assert guild_fixture.get_counted_texts() == ["joined early", "joined late"]
    await guild_fixture.env.advance_time(1)
    await guild_fixture.run_admin_command("settings", consent="opt-out")
    await guild_fixture.oliver.send(guild_fixture.general, "under the new notice")
    await guild_fixture.restart_bot()
    assert guild_fixture.get_counted_texts() == ["joined early", "joined late", "under the new notice"]


async def test_a_retention_period_erases_old_messages_and_keeps_them_out(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.send(guild_fixture.general, "oldest")
    await advance_days_offline(guild_fixture, 20)
    await guild_fixture.maya.send(guild_fixture.general, "older")
    prompt = await guild_fixture.run_admin_command("settings", retention_days=10)
    assert guild_fixture.get_counted_texts() == ["older", "oldest"]
    await guild_fixture.confirm_erasure(prompt)
    await guild_fixture.run_admin_command("backfill", channel=guild_fixture.general)
    assert guild_fixture.get_counted_texts() == ["older"]
    await advance_days_offline(guild_fixture, 11)
    assert guild_fixture.get_counted_texts() == [] and guild_fixture.get_word_counts(guild_fixture.maya) == {}


async def test_a_member_who_left_is_erased_after_the_grace_period_unless_they_return(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    for member in (guild_fixture.maya, guild_fixture.oliver, guild_fixture.sakura):
        await member.send(guild_fixture.general, member.name)
    await guild_fixture.mod.react(await guild_fixture.spammer.send(guild_fixture.general, "bait"), "🚫")
    for member in (guild_fixture.maya, guild_fixture.oliver, guild_fixture.mod):
        guild_fixture.guild.remove_member(member)
    await advance_days_offline(guild_fixture, 1)
    await advance_days_offline(guild_fixture, 6)
    assert guild_fixture.get_counted_texts() == ["maya", "oliver", "sakura"]
    guild_fixture.guild.add_member(guild_fixture.oliver.user)
    await advance_days_offline(guild_fixture, 2)
    assert guild_fixture.get_counted_texts() == ["oliver", "sakura"] and guild_fixture.get_effective_labels() == [
        ("bait", 1)
    ]
    assert (
        find_tables_containing(guild_fixture.guild.id, guild_fixture.maya.id)
        == find_tables_containing(guild_fixture.guild.id, guild_fixture.mod.id)
        == set()
    )


@pytest.mark.parametrize("offline", [False, True])
async def test_removal_from_a_guild_erases_its_database_after_the_grace_period(guild_fixture, offline):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    if offline:
        async with guild_fixture.simulate_downtime():
            guild_fixture.backend.remove_guild(guild_fixture.guild.id)
    else:
        guild_fixture.backend.remove_guild(guild_fixture.guild.id)
    await advance_days_offline(guild_fixture, 6)
    assert guild_fixture.data_directory.list_database_names() == [str(guild_fixture.guild.id)]
    await advance_days_offline(guild_fixture, 2)
    assert (
        list(guild_fixture.data_directory.path.glob(f"{guild_fixture.guild.id}*"))
        == []
        == list(find_on_disk(guild_fixture.data_directory, {guild_fixture.guild.id}))
    )


async def test_databases_of_other_applications_and_imported_ones_are_never_purged(guild_fixture):
    async with GuildRegistry(guild_fixture.data_directory) as guild_registry:
        await (await guild_registry.open("111111111111111111")).update_config(application=42)
        await guild_registry.open("222222222222222222")
        await guild_registry.open("local")
    await advance_days_offline(guild_fixture, 1)
    await advance_days_offline(guild_fixture, 30)
    assert guild_fixture.data_directory.list_database_names() == ["111111111111111111", "222222222222222222", "local"]


async def test_an_outage_starts_no_grace_period(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.send(guild_fixture.general, "kept")
    guild_fixture.backend.emit("GUILD_DELETE", {"id": str(guild_fixture.guild.id), "unavailable": True})
    await guild_fixture.env.advance_time(2 * 3600)
    assert guild_fixture.get_counted_texts() == ["kept"]
    assert json.loads(dict(guild_fixture.query_rows("SELECT * FROM meta"))["settings"])["removed_at"] == 0


async def test_a_member_who_opts_out_is_not_named_while_their_messages_are_still_being_erased(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.send_demo_chat()
    assert "Maya" in get_reply_text(
        await guild_fixture.oliver.slash(guild_fixture.general, "whosaid", text="omg lol that is so funny")
    )
    with patch.object(erasure, "execute_pending_erasures"):
        await guild_fixture.maya.slash(guild_fixture.general, "whosaid-me optout")
    assert guild_fixture.get_word_counts(guild_fixture.maya)
    assert "Maya" not in get_reply_text(
        await guild_fixture.oliver.slash(guild_fixture.general, "whosaid", text="omg lol that is so funny")
    )
    await guild_fixture.restart_bot()
    assert guild_fixture.get_word_counts(guild_fixture.maya) == {}


async def test_an_edit_in_a_channel_that_is_not_monitored_reaches_a_report(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.create_private_channel("alerts"))
    message = await guild_fixture.maya.send(guild_fixture.general, "call me on 090-1234-5678")
    await guild_fixture.oliver.context_menu(guild_fixture.general, "Report to moderators", message)
    assert find_on_disk(guild_fixture.data_directory, {"090-1234"})
    await guild_fixture.maya.edit(message, "call me")
    assert find_on_disk(guild_fixture.data_directory, {"090-1234"}) == set() and not is_in_memory(
        guild_fixture, "090-1234"
    )


@pytest.mark.parametrize("change", ["edit", "delete"])
async def test_not_spam_stores_no_text_edited_or_deleted_since_the_check(guild_fixture, change):
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    message = await guild_fixture.maya.send(guild_fixture.general, "call me on 090-1234-5678")
    [check] = get_replies(await guild_fixture.mod.context_menu(guild_fixture.general, "Spam check", message))
    await (guild_fixture.maya.edit(message, "call me") if change == "edit" else guild_fixture.maya.delete(message))
    await guild_fixture.mod.click(check, label="Not spam")
    assert find_on_disk(guild_fixture.data_directory, {"090-1234"}) == set()


@pytest.mark.parametrize(("setting", "is_imported_first"), [(None, True), ("channel watch", False)])
async def test_an_edit_reaches_the_row_of_a_message_that_is_not_learned(
    guild_fixture, tmp_path, setting, is_imported_first
):
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    if setting:
        await guild_fixture.run_admin_command(setting, channel=guild_fixture.general)
    await guild_fixture.env.advance_time(1.234)
    message = await guild_fixture.maya.send(guild_fixture.general, "call me on 090-1234-5678")
    file = tmp_path / f"general [{guild_fixture.general.id}].csv"
    file.write_text(
        f"AuthorID,Author,Date,Content\n{guild_fixture.maya.id},maya,{message.created_at.isoformat()},{message.content}"
    )
    arguments = ("import", file, "--guild", guild_fixture.guild.id, "--channel", guild_fixture.secret.id)
    if is_imported_first:
        await asyncio.to_thread(run_cli, *arguments)
        assert guild_fixture.get_counted_texts() == [message.content]
    await guild_fixture.maya.edit(message, "call me")
    await asyncio.to_thread(run_cli, *arguments)
    assert find_on_disk(guild_fixture.data_directory, {"090-1234"}) == set()


async def test_editing_or_deleting_an_unstored_message_in_an_unmonitored_channel_stores_nothing(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    message = await guild_fixture.maya.send(guild_fixture.general, "none of the bot's business")
    await guild_fixture.maya.edit(message, "still none")
    await guild_fixture.maya.delete(message)
    assert (
        find_tables_containing(guild_fixture.guild.id, message.id) == set()
        and guild_fixture.query_rows("SELECT * FROM erased_posts") == []
    )
