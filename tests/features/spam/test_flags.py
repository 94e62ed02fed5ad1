import json
from datetime import timedelta

import discord

from tests.support.guild_fixture import SPAM_TEXTS, UNSEEN_SPAM_TEXT, get_replies, get_reply_text
from tests.support.incidents import set_up_watched_channels
from whosaid_bot.importers import read_labels


def get_message_url(guild_fixture, message):
    return f"https://discord.com/channels/{guild_fixture.guild.id}/{message.channel.id}/{message.id}"


async def test_a_flagged_greeting_does_not_make_greetings_spam(guild_fixture):
    await guild_fixture.train_spam_model()
    await guild_fixture.mod.react(await guild_fixture.spammer.send(guild_fixture.general, "hello"), "🚫")
    assert "Spam" not in [
        await guild_fixture.run_spam_check(text) for text in ("hello", "hello everyone!", "Good morning, all.")
    ]


async def test_spam_label_subtracts_word_counts_and_removing_it_restores_them(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    message = await guild_fixture.spammer.send(guild_fixture.general, "buy gold")
    await guild_fixture.mod.react(message, "🚫")
    assert (guild_fixture.get_effective_labels(), guild_fixture.get_word_counts(guild_fixture.spammer)) == (
        [("buy gold", 1)],
        {},
    )
    await guild_fixture.spammer.edit(message, "buy silver")
    assert (guild_fixture.get_effective_labels(), guild_fixture.get_word_counts(guild_fixture.spammer)) == (
        [("buy gold", 1)],
        {},
    )
    await guild_fixture.mod.unreact(message, "🚫")
    assert (guild_fixture.get_effective_labels(), guild_fixture.get_word_counts(guild_fixture.spammer)) == (
        [],
        {"buy": 1, "silver": 1},
    )


async def test_clearing_reactions_removes_their_labels(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    first, second = [await guild_fixture.spammer.send(guild_fixture.general, text) for text in SPAM_TEXTS[:2]]
    await guild_fixture.mod.react(first, "🚫")
    await guild_fixture.mod.react(second, "🕊")
    guild_fixture.backend.clear_reaction(guild_fixture.general.id, first.id, "🚫")
    await guild_fixture.env.settle()
    assert guild_fixture.get_effective_labels() == [(SPAM_TEXTS[1], 0)]
    guild_fixture.backend.clear_reactions(guild_fixture.general.id, second.id)
    await guild_fixture.env.settle()
    assert guild_fixture.get_effective_labels() == []


async def test_a_quick_add_and_remove_leaves_no_label(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    message = await guild_fixture.spammer.send(guild_fixture.general, SPAM_TEXTS[0])
    guild_fixture.backend.add_reaction(guild_fixture.general.id, message.id, "🚫", guild_fixture.mod.id)
    guild_fixture.backend.remove_reaction(guild_fixture.general.id, message.id, "🚫", guild_fixture.mod.id)
    await guild_fixture.env.settle()
    assert guild_fixture.get_effective_labels() == []


async def test_other_people_other_emoji_and_other_channels_do_nothing(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    message = await guild_fixture.spammer.send(guild_fixture.general, SPAM_TEXTS[0])
    await guild_fixture.maya.react(message, "🚫")
    await guild_fixture.mod.react(message, "👍")
    await guild_fixture.mod.react(await guild_fixture.admin.send(guild_fixture.secret, SPAM_TEXTS[1]), "🚫")
    assert guild_fixture.get_effective_labels() == []
    await guild_fixture.mod.react(message, "🚫")
    await guild_fixture.maya.unreact(message, "🚫")
    assert guild_fixture.get_effective_labels() == [(SPAM_TEXTS[0], 1)]


async def test_the_emoji_and_a_moderator_role_are_configurable(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    helpers = guild_fixture.guild.create_role("helpers")
    assert "one emoji" in get_reply_text(await guild_fixture.run_admin_command("settings", spam_emoji="spam"))
    await guild_fixture.run_admin_command("settings", spam_emoji="🗑️", moderator_role=helpers)
    message = await guild_fixture.spammer.send(guild_fixture.general, SPAM_TEXTS[0])
    await guild_fixture.mod.react(message, "🚫")
    assert guild_fixture.get_effective_labels() == []
    await guild_fixture.add_member("helper", helpers).react(message, "🗑")
    assert guild_fixture.get_effective_labels() == [(SPAM_TEXTS[0], 1)]


async def test_spam_label_is_stored_when_deletion_precedes_the_fetch(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    fresh, old = [await guild_fixture.spammer.send(guild_fixture.general, text) for text in SPAM_TEXTS[:2]]
    for message in (fresh, old):
        guild_fixture.backend.add_reaction(guild_fixture.general.id, message.id, "🚫", guild_fixture.mod.id)
        guild_fixture.backend.delete_message(guild_fixture.general.id, message.id)
        await guild_fixture.env.advance_time(600)
        await guild_fixture.restart_bot()
    assert guild_fixture.get_effective_labels() == [(SPAM_TEXTS[0], 1), (SPAM_TEXTS[1], 1)]
    assert guild_fixture.get_counted_texts() == []


async def test_newest_label_is_effective_and_not_spam_label_is_erased_with_its_message(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    message = await guild_fixture.spammer.send(guild_fixture.general, SPAM_TEXTS[0])
    await guild_fixture.mod.react(message, "🚫")
    await guild_fixture.other_mod.react(message, "🕊️")
    assert (guild_fixture.get_effective_labels(), guild_fixture.get_counted_texts()) == (
        [(SPAM_TEXTS[0], 0)],
        [SPAM_TEXTS[0]],
    )
    await guild_fixture.other_mod.unreact(message, "🕊️")
    assert (guild_fixture.get_effective_labels(), guild_fixture.get_counted_texts()) == ([(SPAM_TEXTS[0], 1)], [])
    await guild_fixture.other_mod.react(message, "🕊️")
    await guild_fixture.spammer.delete(message)
    assert guild_fixture.query_rows("SELECT * FROM labels") == []


async def test_correction_takes_effect_regardless_of_model_confidence(guild_fixture):
    await guild_fixture.train_spam_model()
    result = await guild_fixture.mod.slash(guild_fixture.general, "spamcheck", message=UNSEEN_SPAM_TEXT)
    await guild_fixture.mod.click(get_replies(result)[0], label="Not spam")
    assert await guild_fixture.run_spam_check(UNSEEN_SPAM_TEXT) == "Not spam"
    await guild_fixture.mod.click(get_replies(result)[0], label="Spam")
    assert await guild_fixture.run_spam_check(UNSEEN_SPAM_TEXT) == "Spam"


async def test_links_are_followed_only_for_someone_who_can_read_them(guild_fixture):
    await guild_fixture.train_spam_model()
    hidden = await guild_fixture.admin.send(guild_fixture.secret, UNSEEN_SPAM_TEXT)
    in_thread = guild_fixture.create_message(
        private := guild_fixture.create_thread(guild_fixture.general, private=True),
        guild_fixture.admin,
        UNSEEN_SPAM_TEXT,
    )
    assert await guild_fixture.run_spam_check(get_message_url(guild_fixture, hidden), guild_fixture.mod) == "Spam"
    for url in (
        get_message_url(guild_fixture, hidden),
        f"https://discord.com/channels/{guild_fixture.guild.id}/{private.id}/{in_thread.id}",
        f"https://discord.com/channels/{guild_fixture.guild.id}/{guild_fixture.general.id}/{hidden.id}",
        f"https://discord.com/channels/1/{guild_fixture.general.id}/{guild_fixture.general.last_message.id}",
    ):
        error_text = get_reply_text(await guild_fixture.maya.slash(guild_fixture.general, "spamcheck", message=url))
        assert "that link" in error_text and "Nitro" not in error_text


async def test_poll_text_is_checked(guild_fixture):
    poll = discord.Poll("Want free Nitro?", timedelta(hours=1)).add_answer(text="Claim it now")
    poll_message = await guild_fixture.env.bot.get_channel(guild_fixture.general.id).send(poll=poll)
    result = get_reply_text(await guild_fixture.maya.context_menu(guild_fixture.general, "Spam check", poll_message))
    assert "Want free Nitro?" in result and "Claim it now" in result


async def test_the_listing_shows_who_labelled_what_and_hides_unreadable_text(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general, guild_fixture.secret)
    await guild_fixture.mod.react(await guild_fixture.spammer.send(guild_fixture.general, "public bait"), "🚫")
    await guild_fixture.other_mod.react(await guild_fixture.admin.send(guild_fixture.secret, "zanzibar bait"), "🚫")
    assert "zanzibar" in get_reply_text(await guild_fixture.run_admin_command("labels"))
    guild_fixture.backend.remove_member_role(
        guild_fixture.guild.id, guild_fixture.admin.id, guild_fixture.staff_role.id
    )
    listing = get_reply_text(await guild_fixture.run_admin_command("labels"))
    assert "public bait" in listing and guild_fixture.other_mod.mention in listing and "zanzibar" not in listing
    assert "public bait" not in get_reply_text(
        await guild_fixture.run_admin_command("labels", moderator=guild_fixture.other_mod)
    )
    exported = await get_replies(await guild_fixture.run_admin_command("labels", export=True))[0].attachments[0].read()
    assert json.loads(exported) == {"label": "spam", "text": "public bait"}
    await guild_fixture.run_admin_command("labels", remove=1)
    assert guild_fixture.get_effective_labels() == [("zanzibar bait", 1)]


async def test_exported_labels_are_what_spam_learn_reads(guild_fixture, tmp_path):
    await guild_fixture.train_spam_model()
    file = tmp_path / "labels.jsonl"
    file.write_bytes(
        await get_replies(await guild_fixture.run_admin_command("labels", export=True))[0].attachments[0].read()
    )
    assert sorted(read_labels(file)) == sorted((text, True) for text in SPAM_TEXTS)


async def test_reaction_sends_a_notice_and_undo_persists_across_a_restart(guild_fixture):
    await set_up_watched_channels(guild_fixture)
    await guild_fixture.mod.react(await guild_fixture.spammer.send(guild_fixture.general, "nice weather"), "🚫")
    label_notice = guild_fixture.alerts.last_message
    assert guild_fixture.mod.mention in get_reply_text(label_notice) and "nice weather" in get_reply_text(label_notice)
    assert (
        "moderator" in get_reply_text(await guild_fixture.admin.click(label_notice, label="Undo"))
        and guild_fixture.get_effective_labels()
    )
    await guild_fixture.other_mod.click(label_notice, label="Undo")
    await guild_fixture.restart_bot()
    assert (guild_fixture.get_effective_labels(), guild_fixture.get_counted_texts()) == ([], ["nice weather"])


async def test_not_spam_label_notice_does_not_quote_the_message(guild_fixture):
    await set_up_watched_channels(guild_fixture)
    message = await guild_fixture.maya.send(guild_fixture.general, "my number is 555 0100")
    await guild_fixture.mod.react(message, "🕊️")
    assert message.jump_url in get_reply_text(guild_fixture.alerts.last_message) and "my number" not in get_reply_text(
        guild_fixture.alerts.last_message
    )


async def test_only_moderators_reactions_count_after_downtime(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    first, second = [await guild_fixture.spammer.send(guild_fixture.general, text) for text in SPAM_TEXTS[:2]]
    async with guild_fixture.simulate_downtime():
        guild_fixture.backend.add_reaction(guild_fixture.general.id, first.id, "🚫", guild_fixture.mod.id)
        guild_fixture.backend.add_reaction(guild_fixture.general.id, second.id, "🚫", guild_fixture.maya.id)
    assert guild_fixture.get_effective_labels() == [(SPAM_TEXTS[0], 1)]


async def test_moderator_role_applies_only_in_visible_channels_and_not_during_a_timeout(guild_fixture):
    helpers = guild_fixture.guild.create_role("helpers")
    helper = guild_fixture.add_member("helper", helpers)
    await guild_fixture.opt_in_channels(guild_fixture.general, guild_fixture.secret)
    await guild_fixture.run_admin_command("settings", moderator_role=helpers)
    hidden, public = (
        await guild_fixture.admin.send(guild_fixture.secret, SPAM_TEXTS[0]),
        await guild_fixture.spammer.send(guild_fixture.general, SPAM_TEXTS[1]),
    )
    guild_fixture.backend.add_reaction(guild_fixture.secret.id, hidden.id, "🚫", helper.id)
    await guild_fixture.env.settle()
    guild_fixture.backend.get_member(
        guild_fixture.guild.id, helper.id
    ).timed_out_until = guild_fixture.backend.iso_after(600)
    guild_fixture.backend.add_reaction(guild_fixture.general.id, public.id, "🚫", helper.id)
    await guild_fixture.env.settle()
    assert guild_fixture.get_effective_labels() == []
