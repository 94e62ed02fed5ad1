"""Learning and unlearning through Discord's events."""

import asyncio
from unittest.mock import patch

from tests.support.databases import find_tables_containing
from tests.support.guild_fixture import get_button_labels, get_replies, get_reply_text
from tests.support.messages import make_message, open_test_guild
from whosaid_bot.core import tokenization
from whosaid_bot.core.messages import enqueue_message
from whosaid_bot.metrics import REGISTRY


async def test_adding_a_channel_sends_the_notice_and_starts_learning(guild_fixture):
    await guild_fixture.maya.send(guild_fixture.general, "before the notice")
    result = await guild_fixture.run_admin_command("channel add", channel=guild_fixture.general)
    notice = guild_fixture.general.history(viewer=guild_fixture.maya)[-1]
    assert "anonymously" in notice.content and "full text" in notice.content
    assert get_button_labels(notice) == ["Leave me out"]
    assert get_button_labels(get_replies(result)[0]) == ["Learn its history"]
    await guild_fixture.sakura.send(guild_fixture.general, "公園で花見、公園で昼寝")
    assert guild_fixture.get_word_counts(guild_fixture.sakura) == {"公園": 2, "で": 2, "花見": 1, "、": 1, "昼寝": 1}
    assert guild_fixture.get_word_counts(guild_fixture.maya) == {}
    assert f"<#{guild_fixture.general.id}>: learning (messages: 1)" in get_reply_text(
        await guild_fixture.run_admin_command("channel list")
    )


async def test_adding_names_the_missing_permissions_and_learns_nothing(guild_fixture):
    guild_fixture.set_overwrite(
        guild_fixture.general, guild_fixture.backend.bot_user, read_message_history=False, send_messages=False
    )
    assert "Read Message History, Send Messages" in get_reply_text(
        await guild_fixture.run_admin_command("channel add", channel=guild_fixture.general)
    )
    await guild_fixture.maya.send(guild_fixture.general, "hello")
    assert guild_fixture.get_counted_texts() == []


async def test_a_notice_that_fails_to_send_opts_nothing_in(guild_fixture):
    guild_fixture.env.inject_error("POST", "/channels/*/messages", status=403, code=50013)
    assert "Discord refused" in get_reply_text(
        await guild_fixture.run_admin_command("channel add", channel=guild_fixture.general)
    )
    assert guild_fixture.query_rows("SELECT * FROM channels") == []


async def test_admin_commands_check_the_permission_even_when_opened_to_all(guild_fixture):
    [admin_group] = [
        command for command in await guild_fixture.env.bot.tree.fetch_commands() if command.name == "whosaid-admin"
    ]
    guild_fixture.guild.set_command_permissions(admin_group, {guild_fixture.guild.default_role: True})
    result = await guild_fixture.maya.slash(
        guild_fixture.general, "whosaid-admin channel add", channel=guild_fixture.general
    )
    assert "Manage Server" in get_reply_text(result)


async def test_events_in_a_guild_that_never_used_the_bot_make_no_database(guild_fixture):
    message = await guild_fixture.maya.send(guild_fixture.general, "hello")
    await guild_fixture.mod.react(message, "🚫")
    await guild_fixture.maya.delete(message)
    assert guild_fixture.data_directory.list_database_names() == []


async def test_only_text_authored_by_members_in_opted_in_channels_is_learned(guild_fixture):
    forum = guild_fixture.guild.create_forum_channel("forum")
    await guild_fixture.opt_in_channels(guild_fixture.general, forum)
    other_channel_message = await guild_fixture.maya.send(guild_fixture.guild.create_text_channel("other"), "elsewhere")
    await guild_fixture.maya.forward(other_channel_message, guild_fixture.general)
    await guild_fixture.guild.create_webhook(guild_fixture.general).send("webhook")
    await guild_fixture.guild.add_member(guild_fixture.env.create_user("robot", bot=True)).send(
        guild_fixture.general, "beep"
    )
    guild_fixture.backend.create_message(
        guild_fixture.general.id, guild_fixture.maya.id, "a thread name", message_type=18
    )
    guild_fixture.create_message(
        guild_fixture.create_thread(guild_fixture.general, private=True), guild_fixture.maya, "private thread"
    )
    await guild_fixture.maya.send(guild_fixture.create_thread(guild_fixture.general), "public thread")
    await guild_fixture.maya.send(guild_fixture.create_thread(forum), "forum post")
    await guild_fixture.maya.send(guild_fixture.general, "a reply", reply_to=guild_fixture.general.last_message)
    assert guild_fixture.get_counted_texts() == ["a reply", "forum post", "public thread"]
    assert get_button_labels(forum.threads[0].history()[0]) == ["Leave me out"]


async def test_a_repeated_event_counts_once_and_an_edit_replaces(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    message = await guild_fixture.maya.send(guild_fixture.general, "red fish")
    guild_fixture.backend.announce_message_create(
        guild_fixture.backend.get_message(guild_fixture.general.id, message.id)
    )
    await guild_fixture.env.settle()
    assert guild_fixture.get_word_counts(guild_fixture.maya) == {"red": 1, "fish": 1}
    await guild_fixture.maya.edit(message, "blue fish")
    assert guild_fixture.get_word_counts(guild_fixture.maya) == {"blue": 1, "fish": 1}


async def test_deletions_subtract_exactly_also_when_nothing_is_cached(guild_fixture):
    other = guild_fixture.guild.create_text_channel("other")
    await guild_fixture.opt_in_channels(guild_fixture.general, other)
    sent_messages = [await guild_fixture.maya.send(guild_fixture.general, f"keep word{n}") for n in "abcd"]
    thread = guild_fixture.create_thread(guild_fixture.general, starter_message=sent_messages[3])
    await guild_fixture.maya.send(thread, "keep threaded")
    await guild_fixture.maya.send(other, "keep other")
    await guild_fixture.restart_bot()
    await guild_fixture.maya.delete(sent_messages[0])
    guild_fixture.backend.bulk_delete_messages(guild_fixture.general.id, [sent_messages[1].id, sent_messages[2].id])
    guild_fixture.backend.delete_channel(thread.id)
    guild_fixture.backend.delete_channel(other.id)
    await guild_fixture.env.settle()
    assert guild_fixture.get_word_counts(guild_fixture.maya) == {"keep": 1, "wordd": 1}
    assert guild_fixture.query_rows("SELECT id FROM channels") == [(str(guild_fixture.general.id),)]


async def test_deleting_the_message_that_began_a_thread_leaves_the_thread(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    starter_message = await guild_fixture.maya.send(guild_fixture.general, "start")
    thread = guild_fixture.create_thread(guild_fixture.general, starter_message=starter_message)
    await guild_fixture.maya.delete(starter_message)
    await guild_fixture.maya.send(thread, "inside")
    assert guild_fixture.get_counted_texts() == ["inside"]


async def test_pinning_an_older_message_does_not_learn_it(guild_fixture):
    old_message = await guild_fixture.maya.send(guild_fixture.general, "from before the notice")
    await guild_fixture.env.advance_time(60)
    await guild_fixture.opt_in_channels(guild_fixture.general)
    guild_fixture.backend.set_pinned(guild_fixture.general.id, old_message.id, True)
    await guild_fixture.env.settle()
    assert guild_fixture.get_counted_texts() == []


async def test_removing_a_channel_asks_first_and_then_erases(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general, guild_fixture.secret)
    await guild_fixture.mod.react(await guild_fixture.admin.send(guild_fixture.secret, "flagged zebra"), "🚫")
    await guild_fixture.admin.send(guild_fixture.secret, "plain zebra")
    await guild_fixture.maya.send(guild_fixture.general, "stays")
    prompt = await guild_fixture.run_admin_command("channel remove", channel=guild_fixture.secret)
    await guild_fixture.admin.click(prompt.response, label="Cancel")
    assert guild_fixture.get_counted_texts() == ["plain zebra", "stays"]
    assert "erased" in await guild_fixture.confirm_erasure(
        await guild_fixture.run_admin_command("channel remove", channel=guild_fixture.secret)
    )
    await guild_fixture.admin.send(guild_fixture.secret, "later zebra")
    assert guild_fixture.get_counted_texts() == ["stays"]
    assert find_tables_containing(guild_fixture.guild.id, "zebra") == set()


async def test_the_leave_me_out_button_works_after_a_restart_and_opting_in_starts_afresh(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    notice = guild_fixture.general.history(viewer=guild_fixture.maya)[-1]
    await guild_fixture.maya.send(guild_fixture.general, "before")
    await guild_fixture.restart_bot()
    result = await guild_fixture.maya.click(notice, label="Leave me out")
    assert result.ephemeral and "erased" in get_reply_text(result)
    await guild_fixture.maya.send(guild_fixture.general, "while out")
    await guild_fixture.env.advance_time(5)
    await guild_fixture.maya.slash(guild_fixture.general, "whosaid-me optin")
    await guild_fixture.maya.send(guild_fixture.general, "after")
    await guild_fixture.restart_bot()
    assert guild_fixture.get_counted_texts() == ["after"]


async def test_nul_and_lone_surrogates_are_learned_as_replacement_characters(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.send(guild_fixture.general, "a\0b \ud800")
    assert guild_fixture.get_counted_texts() == ["a\ufffdb \ufffd"]


async def test_maintenance_removes_bot_commands_from_the_counts_after_an_upgrade(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    with patch.multiple(tokenization, own_words=str, WORDS_VERSION=0):
        await guild_fixture.maya.send(guild_fixture.general, "!play a song")
        await guild_fixture.maya.send(guild_fixture.general, "> a quote\nagreed")
    assert "play" in guild_fixture.get_word_counts(guild_fixture.maya)
    await guild_fixture.restart_bot()
    assert guild_fixture.get_word_counts(guild_fixture.maya) == {"agreed": 1}


async def test_queue_depth_metric_counts_the_messages_that_await_a_write(guild_registry):
    def get_depth():
        return REGISTRY.get_sample_value("whosaid_queue_depth", {"queue": "ingestion"})

    guild_context, initial_depth = await open_test_guild(guild_registry), get_depth()
    async with guild_context.ingestion_queue.drain_and_pause():
        writes = asyncio.gather(*(enqueue_message(guild_context, make_message(number, "hi")) for number in range(3)))
        await asyncio.sleep(0)
        assert get_depth() == initial_depth + 3
    await writes
    assert get_depth() == initial_depth
