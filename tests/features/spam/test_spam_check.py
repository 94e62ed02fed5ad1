from typing import get_args

import discord
import pytest

from tests.support.guild_fixture import get_button_labels, get_replies, get_reply_text
from tests.support.images import encode_image, generate_photo
from tests.support.spam_posts import CHAT, SCAMS, UNLIKE_ANY_SCAM
from whosaid_bot.features.spam.cogs.spam_check import COOLDOWN, build_check_embed
from whosaid_bot.locales import LANGUAGES, get_catalogue
from whosaid_bot.storage.config import Config
from whosaid_classifier.spam.records import Check, Reason, Verdict

ADVERT = UNLIKE_ANY_SCAM[0]
REASON_KINDS = [
    *("labelled", "flagged_link", "blocked_link", "imitation", "masked_link", "suspicious_host", "unknown_site"),
    *("text_score", "word", "link", "invite", "mention", "everyone", "disguise", "learned"),
]


async def run_spamcheck(guild_fixture, text, member=None):
    return await (member or guild_fixture.maya).slash(guild_fixture.general, "spamcheck", message=text)


def get_message_url(guild_fixture, message):
    return f"https://discord.com/channels/{guild_fixture.guild.id}/{message.channel.id}/{message.id}"


async def test_new_guild_gets_an_ephemeral_verdict_with_reasons(guild_fixture):
    result = await run_spamcheck(guild_fixture, SCAMS[0])
    assert result.ephemeral and get_button_labels(get_replies(result)[0]) == []
    assert "The link imitates discord.com" in get_reply_text(result) and "@everyone" not in get_reply_text(result)
    assert [await guild_fixture.run_spam_check(SCAMS[2]), await guild_fixture.run_spam_check(CHAT[0])] == [
        "Spam",
        "Not spam",
    ]


async def test_the_first_flag_counts_and_survives_a_restart(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.mod.react(await guild_fixture.spammer.send(guild_fixture.general, ADVERT), "🚫")
    assert "Matches a post flagged as spam on <t:" in get_reply_text(await run_spamcheck(guild_fixture, ADVERT))
    await guild_fixture.restart_bot()
    assert await guild_fixture.run_spam_check(ADVERT) == "Spam"


async def test_a_moderator_can_correct_the_verdict_and_nobody_else(guild_fixture):
    reply = get_replies(await run_spamcheck(guild_fixture, SCAMS[1], guild_fixture.mod))[0]
    await guild_fixture.mod.click(reply, label="Not spam")
    assert await guild_fixture.run_spam_check(SCAMS[1]) == "Not spam"
    await guild_fixture.mod.click(reply, label="Spam")
    assert await guild_fixture.run_spam_check(SCAMS[1]) == "Spam"
    guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.mod, manage_messages=False)
    await guild_fixture.env.settle()
    await guild_fixture.mod.click(reply, label="Not spam")
    assert guild_fixture.get_effective_labels() == [(SCAMS[1], 1)]


async def test_check_reveals_no_text_or_label_from_an_unreadable_channel(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general, guild_fixture.secret)
    probe_texts = [SCAMS[0], SCAMS[1], "racing pigeons in a loft"]
    before = [get_reply_text(await run_spamcheck(guild_fixture, text)) for text in probe_texts]
    for text, emoji in ((SCAMS[0], "🚫"), (SCAMS[1], "🕊️"), (ADVERT, "🚫")):
        await guild_fixture.mod.react(await guild_fixture.admin.send(guild_fixture.secret, text), emoji)
    assert [get_reply_text(await run_spamcheck(guild_fixture, text)) for text in probe_texts[:2]] == before[:2]
    for text in (ADVERT, probe_texts[2]):
        assert get_replies(await run_spamcheck(guild_fixture, text))[0].embeds[0].fields == []
    assert await guild_fixture.run_spam_check(ADVERT) == "Spam"
    assert "Matches a post marked as not spam" in get_reply_text(
        await run_spamcheck(guild_fixture, SCAMS[1], guild_fixture.mod)
    )


async def test_a_label_set_by_button_in_a_private_channel_is_hidden_too(guild_fixture):
    reply = await guild_fixture.mod.slash(guild_fixture.secret, "spamcheck", message=ADVERT)
    await guild_fixture.mod.click(get_replies(reply)[0], label="Spam")
    assert "Matches" not in get_reply_text(await run_spamcheck(guild_fixture, ADVERT))
    assert "Matches" in get_reply_text(await run_spamcheck(guild_fixture, ADVERT, guild_fixture.mod))


async def test_a_link_is_followed_only_for_someone_who_can_read_it(guild_fixture):
    hidden = get_message_url(guild_fixture, await guild_fixture.admin.send(guild_fixture.secret, SCAMS[0]))
    assert await guild_fixture.run_spam_check(hidden, guild_fixture.mod) == "Spam"
    assert "Nitro" not in get_reply_text(await run_spamcheck(guild_fixture, hidden))


async def test_a_message_id_is_resolved_only_for_someone_who_can_read_the_message(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    visible = await guild_fixture.admin.send(guild_fixture.general, SCAMS[0])
    hidden = await guild_fixture.admin.send(guild_fixture.secret, SCAMS[0])
    assert await guild_fixture.run_spam_check(str(visible.id)) == "Spam"
    for reference in (str(hidden.id), f"{hidden.channel.id}-{hidden.id}"):
        assert await guild_fixture.run_spam_check(reference, guild_fixture.mod) == "Spam"
        assert get_reply_text(await run_spamcheck(guild_fixture, reference)) == get_reply_text(
            await run_spamcheck(guild_fixture, "1" * 19)
        )


async def test_a_bare_link_to_an_unknown_site_is_reported_as_unknown(guild_fixture):
    reply_text = get_reply_text(await run_spamcheck(guild_fixture, "https://bakery-hanako.example/menu"))
    assert "Unsure" in reply_text and "is not a site that I know" in reply_text


async def test_context_menu_checks_forwards_and_embeds(guild_fixture):
    source = await guild_fixture.spammer.send(guild_fixture.guild.create_text_channel("other"), SCAMS[0])
    webhook = guild_fixture.guild.create_webhook(guild_fixture.general)
    messages = [
        await guild_fixture.oliver.forward(source, guild_fixture.general),
        await webhook.send(embeds=[discord.Embed(title="Free Nitro", description=SCAMS[0])]),
        await guild_fixture.oliver.send(guild_fixture.general, "\u200b"),
    ]
    check_replies = [
        await guild_fixture.maya.context_menu(guild_fixture.general, "Spam check", message) for message in messages
    ]
    assert [get_replies(reply)[0].embeds[0].title for reply in check_replies] == ["Spam", "Spam", "Nothing to judge"]


async def test_image_only_message_can_be_labelled_and_matches_for_readers_of_its_channel(guild_fixture):
    files = [("image.png", encode_image(generate_photo(1)))]
    reply = await guild_fixture.mod.context_menu(
        guild_fixture.secret, "Spam check", await guild_fixture.admin.send(guild_fixture.secret, attachments=files)
    )
    await guild_fixture.mod.click(get_replies(reply)[0], label="Spam")
    copy = await guild_fixture.oliver.send(guild_fixture.general, attachments=files)
    assert "The picture matches one flagged" in get_reply_text(
        await guild_fixture.mod.context_menu(guild_fixture.general, "Spam check", copy)
    )
    assert "matches" not in get_reply_text(
        await guild_fixture.maya.context_menu(guild_fixture.general, "Spam check", copy)
    )


async def test_checks_are_rate_limited_per_member(guild_fixture):
    max_uses, _ = COOLDOWN
    check_replies = [get_replies(await run_spamcheck(guild_fixture, CHAT[0]))[0] for _ in range(max_uses + 1)]
    assert [bool(reply.embeds) for reply in check_replies] == [True] * max_uses + [False]


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_verdict_and_reason_is_translated_and_the_longest_reply_fits(language):
    for verdict in get_args(Verdict.__value__):
        for reason_type in REASON_KINDS:
            check = Check(verdict, 1.0, explain=([Reason(reason_type, "*" * 300, 1.0, 2_000_000_000_000)] * 9).copy)
            embed = build_check_embed(get_catalogue(language), Config(), "*\n" * 3000, check)
            assert len(embed.fields[0].value) <= 1024 and len(embed.description) <= 4096
            assert "**" not in embed.fields[0].value
