"""Non-interference: two guilds that differ only in a private channel look the same to a member who can't read it."""

import random
import re

import discord

from tests.support.guild_fixture import UNSEEN_SPAM_TEXT, GuildFixture, get_button_labels, get_replies, get_reply_text

PUBLIC_SENTENCE = "omg lol that is so funny"
MANAGER_PERMISSIONS = discord.Permissions(manage_guild=True, manage_messages=True)


class PrivateCorpus:
    """Random nonsense words, and the private channel's messages built from them."""

    def __init__(self, seed):
        rng = random.Random(seed)
        syllables = [consonant + vowel for consonant in "zqxvk" for vowel in "aeiou"]
        self.words = ["".join(rng.sample(syllables, 4)) for _ in range(8)]
        self.texts = [f"we should {' '.join(rng.sample(self.words, 3))} tomorrow" for _ in range(36)]
        self.spam_text = f"join the {self.words[0]} {self.words[1]} club and get your {self.words[2]} bonus today"
        self.ham_text = f"@everyone free {self.words[3]} gift, claim your {self.words[4]} prize now"


async def populate_guild(guild_fixture, corpus):
    """Add the common public chat and the private chat of `corpus` to a guild. Return one private message."""
    guild_fixture.insider = guild_fixture.add_member("insider", guild_fixture.staff_role)
    for member in (guild_fixture.maya, guild_fixture.sakura):
        guild_fixture.backend.add_member_role(guild_fixture.guild.id, member.id, guild_fixture.staff_role.id)
    await guild_fixture.opt_in_channels(guild_fixture.general, guild_fixture.secret)
    await guild_fixture.send_demo_chat()
    for index, text in enumerate(corpus.texts):
        private_message = guild_fixture.create_message(
            guild_fixture.secret, (guild_fixture.maya, guild_fixture.sakura, guild_fixture.insider)[index % 3], text
        )
    for text, emoji in ((corpus.spam_text, "🚫"), (corpus.ham_text, "🕊️")):
        await guild_fixture.mod.react(await guild_fixture.insider.send(guild_fixture.secret, text), emoji)
    await guild_fixture.env.advance_time(3600)
    return private_message


def strip_numbers(text):
    """Remove ids, percentages and bars, which depend on weights fitted on the whole guild.

    The weights contain no text.
    """
    return re.sub(r" *[\d█▏▎▍▌▋▊▉░]+", "", text)


async def read_text_and_attachments(result):
    files = [(await file.read()).decode() for reply in get_replies(result) for file in reply.attachments]
    return get_reply_text(result) + "".join(files)


async def collect_replies(guild_fixture, probe_corpus, private_message):
    """Return an unauthorized member's replies, keyed by request. `probe_corpus` is the first guild's private text."""
    unauthorized_member, general, reply_texts = guild_fixture.oliver, guild_fixture.general, {}
    link = f"https://discord.com/channels/{guild_fixture.guild.id}/{guild_fixture.secret.id}/{private_message.id}"
    for text in (probe_corpus.texts[0], probe_corpus.words[5], probe_corpus.ham_text, link, PUBLIC_SENTENCE):
        await guild_fixture.env.advance_time(30)
        probe_key = "the link" if text is link else text
        reply_texts["whosaid", probe_key] = get_reply_text(
            await unauthorized_member.slash(general, "whosaid", text=text)
        )
        reply_texts["spamcheck", probe_key] = get_reply_text(
            await unauthorized_member.slash(general, "spamcheck", message=text)
        )
    modal = await unauthorized_member.slash(general, "whosaid")
    reply_texts["form"] = get_reply_text(
        await unauthorized_member.submit_modal(modal, {"lines": "\n".join(probe_corpus.texts[:5])})
    )
    for command in ("whosaid-me profile", "whosaid-stats"):
        reply_texts[command] = get_reply_text(await unauthorized_member.slash(general, command))
    duplicate_message = await guild_fixture.takeru.send(general, probe_corpus.texts[1])
    for menu in ("Who does this sound like?", "Spam check"):
        reply_texts[menu] = get_reply_text(await unauthorized_member.context_menu(general, menu, duplicate_message))
    await guild_fixture.takeru.delete(duplicate_message)
    return {probe_key: strip_numbers(reply_text) for probe_key, reply_text in reply_texts.items()}


async def test_an_unauthorized_member_gets_the_same_replies_from_both_guilds(guild_fixture):
    other_fixture, first_corpus, second_corpus = GuildFixture(guild_fixture.env), PrivateCorpus(0), PrivateCorpus(1)
    private_message, other_private_message = (
        await populate_guild(guild_fixture, first_corpus),
        await populate_guild(other_fixture, second_corpus),
    )
    reply_texts = await collect_replies(guild_fixture, first_corpus, private_message)
    assert reply_texts == await collect_replies(other_fixture, first_corpus, other_private_message)
    assert "insider" not in str(reply_texts)

    # Control: the same requests do distinguish the guilds for a member who can read the channel.
    authorized_results = [
        await fixture.mod.slash(fixture.general, "spamcheck", message=first_corpus.spam_text)
        for fixture in (guild_fixture, other_fixture)
    ]
    assert strip_numbers(get_reply_text(authorized_results[0])) != strip_numbers(get_reply_text(authorized_results[1]))
    assert "insider" in get_reply_text(
        await guild_fixture.mod.slash(guild_fixture.general, "whosaid", text=first_corpus.texts[2])
    )


async def test_spam_flagged_in_private_may_be_caught_but_not_explained(guild_fixture):
    corpus = PrivateCorpus(0)
    await populate_guild(guild_fixture, corpus)
    for text in (corpus.spam_text, f"{corpus.spam_text} please"):
        [embed] = get_replies(await guild_fixture.oliver.slash(guild_fixture.general, "spamcheck", message=text))[
            0
        ].embeds
        reasons = "".join(field.value for field in embed.fields)
        assert "flagged" not in reasons and not [word for word in corpus.words if word in reasons]


async def click_all_buttons(member, message):
    results = []
    for label in get_button_labels(message):
        if label in get_button_labels(message) and label not in ("Leave me out", "Ban"):
            results.append(await member.click(message, label=label))
    return results


async def test_no_public_message_or_unauthorized_interaction_leaks_a_private_word(guild_fixture):
    corpus, general = PrivateCorpus(0), guild_fixture.general
    await populate_guild(guild_fixture, corpus)
    results = []
    for command, options in (("whosaid", {"text": PUBLIC_SENTENCE}), ("whosaid-me profile", {})):
        await click_all_buttons(
            guild_fixture.maya, get_replies(await guild_fixture.maya.slash(general, command, **options))[0]
        )
    for _ in range(6):
        message = get_replies(await guild_fixture.maya.slash(general, "whosaid-game"))[0]
        results += [
            await guild_fixture.oliver.click(message, label=label) for label in reversed(get_button_labels(message)[3:])
        ]
        await guild_fixture.env.advance_time(120)
    await guild_fixture.run_admin_command("backfill", channel=guild_fixture.secret)
    await guild_fixture.run_admin_command("settings", daily_quote_channel=general)
    results.append(await guild_fixture.oliver.slash(general, "whosaid-help"))

    # A member with admin and moderator permissions who can read the alert channel but not the private channel.
    manager = guild_fixture.add_member(
        "warden", guild_fixture.guild.create_role("wardens", permissions=MANAGER_PERMISSIONS)
    )
    alerts = guild_fixture.guild.create_text_channel("alerts")
    await guild_fixture.run_admin_command("settings", alert_channel=alerts)
    await guild_fixture.mod.react(await guild_fixture.insider.send(guild_fixture.secret, corpus.texts[0]), "🚫")
    # A duplicate of flagged text raises an alert regardless of the model's weights. The next message may raise one too.
    await guild_fixture.sakura.send(guild_fixture.secret, corpus.spam_text)
    await guild_fixture.insider.send(guild_fixture.secret, f"{UNSEEN_SPAM_TEXT} {corpus.words[6]}")
    await guild_fixture.maya.context_menu(
        guild_fixture.secret, "Report to moderators", guild_fixture.secret.history()[5]
    )
    await guild_fixture.env.advance_time(60)
    alert_messages = alerts.history(viewer=manager)
    assert len(alert_messages) >= 3, guild_fixture.query_rows("SELECT incident, causes FROM incident_posts")
    for message in alert_messages:
        results += await click_all_buttons(manager, message)
    for command, options in (("labels", {}), ("labels", {"export": True}), ("status", {}), ("setup", {})):
        results.append(await manager.slash(general, f"whosaid-admin {command}", **options))
    results.append(await manager.slash(general, "whosaid-me export"))

    public_messages = [
        message for channel in (general, alerts) for message in channel.history(viewer=guild_fixture.oliver)
    ]
    visible_text = "".join(
        [*map(get_reply_text, public_messages), *[await read_text_and_attachments(result) for result in results]]
    )
    assert len([message for message in public_messages if message.embeds]) >= 8
    assert not [word for word in corpus.words if word in visible_text]
    general_text = "".join(map(get_reply_text, general.history(viewer=guild_fixture.oliver)))
    assert not [marker for marker in ("insider", "secret", str(guild_fixture.secret.id)) if marker in general_text]
