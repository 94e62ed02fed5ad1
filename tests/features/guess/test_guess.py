import re
from typing import get_args

import discord
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.game import QUOTE, assert_within_embed_limits
from tests.support.guild_fixture import DEMO_DATA, get_button_labels, get_replies, get_reply_text
from whosaid_bot.features.guess.rules.guess import GuessOutcome, GuessResult
from whosaid_bot.features.guess.rules.summary import Grade
from whosaid_bot.features.guess.views import embeds
from whosaid_bot.locales import LANGUAGES, get_catalogue
from whosaid_bot.message import Message
from whosaid_classifier.authors import Candidate, Clue, ClueKind, Guess, Totals
from whosaid_classifier.authors.records import CONFIDENCE_THRESHOLD

CONTEXT_MENU_NAME = "Who does this sound like?"
PRIVATE_TEXTS = ["the codename is zanzibar", "zanzibar launches in march", "keep zanzibar quiet", "zanzibar is delayed"]


def get_first_candidate(result):
    return re.search(r"%` (.*?)(\\n|\")", get_reply_text(result))[1]


@pytest.fixture
async def trained_guild(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.send_demo_chat()
    return guild_fixture


@pytest.fixture
async def guild_with_private_chat(trained_guild):
    await trained_guild.opt_in_channels(trained_guild.secret)
    for text in PRIVATE_TEXTS:
        await trained_guild.mod.send(trained_guild.secret, text)
    return trained_guild


async def test_a_guess_shows_percentages_and_evidence(trained_guild):
    result = await trained_guild.maya.slash(trained_guild.general, "whosaid", text="井の頭公園で花見")
    assert not result.ephemeral
    assert get_first_candidate(result) == "さくら"
    assert re.search(r"`[█░]{10} +\d+%` さくら", get_reply_text(result))
    assert "花見" in get_replies(result)[0].embeds[0].fields[0].value


async def test_insufficient_data_reports_what_is_missing(guild_fixture):
    assert "/whosaid-admin setup" in get_reply_text(
        await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="hello")
    )
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.send(guild_fixture.general, "hello")
    assert "at least two members" in get_reply_text(
        await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="hello")
    )
    assert "some words" in get_reply_text(
        await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text=" \u3000")
    )


async def test_text_with_no_known_characters_has_no_candidate(trained_guild):
    assert "nothing to go on" in get_reply_text(
        await trained_guild.maya.slash(trained_guild.general, "whosaid", text="ЖЖЖ")
    )


async def test_a_private_channel_changes_nothing_for_someone_who_cannot_read_it(trained_guild):
    guild_fixture = trained_guild
    before = [
        get_reply_text(await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="zanzibar is delayed")),
        await get_stats_text(guild_fixture),
    ]
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    for text in PRIVATE_TEXTS:
        await guild_fixture.mod.send(guild_fixture.secret, text)
    after = [
        get_reply_text(await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="zanzibar is delayed")),
        await get_stats_text(guild_fixture),
    ]
    assert after == before


async def get_stats_text(guild_fixture):
    return get_reply_text(await guild_fixture.maya.slash(guild_fixture.general, "whosaid-stats"))


async def test_inside_the_private_channel_the_reply_is_public(guild_with_private_chat):
    assert not (
        await guild_with_private_chat.admin.slash(guild_with_private_chat.secret, "whosaid", text="zanzibar")
    ).ephemeral


@pytest.fixture
async def hidden_channel(guild_with_private_chat):
    """A channel as Discord sends it when the bot can't view it: one overwrite, which denies @everyone."""
    channel = guild_with_private_chat.guild.create_text_channel("___hidden___")
    guild_with_private_chat.set_overwrite(channel, guild_with_private_chat.guild.default_role, view_channel=False)
    await guild_with_private_chat.env.settle()
    return channel


async def test_public_replies_in_a_hidden_channel_use_only_channels_that_everyone_can_read(
    guild_with_private_chat, hidden_channel
):
    guild_fixture, text = guild_with_private_chat, "zanzibar zanzibar, omg lol"
    # The simulator applies the placeholder overwrite to members too, and only an administrator bypasses it.
    administrators = guild_fixture.guild.create_role(
        "administrators", permissions=discord.Permissions(administrator=True)
    )
    requester = guild_fixture.add_member("requester", administrators)
    await requester.send(guild_fixture.general, "hello there")
    for secret_text in PRIVATE_TEXTS:
        await requester.send(guild_fixture.secret, secret_text + " again")
    expected = get_replies(await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text=text))[0].embeds[0]

    assert (await requester.slash(hidden_channel, "whosaid-stats")).ephemeral
    result = await requester.slash(hidden_channel, "whosaid", text=text)
    assert result.ephemeral and "zanzibar" in get_replies(result)[0].embeds[0].fields[0].value
    await requester.click(get_replies(result)[0], label="Share with the text")
    assert hidden_channel.history(viewer=requester)[-1].embeds[0].to_dict() == expected.to_dict()

    profile = await requester.slash(hidden_channel, "whosaid-me profile")
    assert "Messages learned: 5" in get_reply_text(profile)
    await requester.click(get_replies(profile)[0], label="Post to this channel")
    public_profile = get_reply_text(hidden_channel.history(viewer=requester)[-1])
    assert "Messages learned: 1" in public_profile and "zanzibar" not in public_profile


async def test_a_channel_made_private_later_is_private_at_once(trained_guild):
    guild_fixture, lobby = trained_guild, trained_guild.guild.create_text_channel("lobby")
    assert get_first_candidate(await guild_fixture.maya.slash(lobby, "whosaid", text="井の頭公園で花見")) == "さくら"
    guild_fixture.make_private(guild_fixture.general)
    assert "not learning in any channel that you can read" in get_reply_text(
        await guild_fixture.maya.slash(lobby, "whosaid", text="花見")
    )


async def test_reading_requires_the_history_permission(trained_guild):
    trained_guild.set_overwrite(trained_guild.general, trained_guild.maya, read_message_history=False)
    assert "you can read" in get_reply_text(
        await trained_guild.maya.slash(trained_guild.general, "whosaid", text="花見")
    )
    assert (await trained_guild.oliver.slash(trained_guild.general, "whosaid", text="花見")).ephemeral


async def test_an_age_restricted_channel_counts_only_from_inside_another(trained_guild):
    guild_fixture, lobby = trained_guild, trained_guild.guild.create_text_channel("lobby")
    guild_fixture.env.bot.get_channel(guild_fixture.general.id).nsfw = True
    assert "you can read" in get_reply_text(await guild_fixture.maya.slash(lobby, "whosaid", text="井の頭公園で花見"))
    assert (
        get_first_candidate(await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="井の頭公園で花見"))
        == "さくら"
    )


async def test_a_member_who_left_is_not_named_until_they_are_back(trained_guild):
    guild_fixture = trained_guild
    assert (
        get_first_candidate(await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="井の頭公園で花見"))
        == "さくら"
    )
    guild_fixture.guild.remove_member(guild_fixture.sakura)
    result = await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="井の頭公園で花見")
    assert "さくら" not in get_reply_text(result) and "%`" in get_reply_text(result)
    await guild_fixture.guild.add_member(guild_fixture.sakura.user, nick="さくら").send(
        guild_fixture.general, "ただいま〜"
    )
    assert (
        get_first_candidate(await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="井の頭公園で花見"))
        == "さくら"
    )


async def test_text_and_names_are_escaped(trained_guild):
    guild_fixture = trained_guild
    guild_fixture.backend.edit_member(guild_fixture.guild.id, guild_fixture.sakura.id, {"nick": "**@everyone**"})
    assert "\\*\\*@\u200beveryone\\*\\*" in get_reply_text(
        await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="井の頭公園で花見")
    )
    text = f"井の頭公園で花見 <@{guild_fixture.maya.id}> [x](https://example.com) ||a||"
    embed = get_replies(await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text=text))[0].embeds[0]
    assert "\\[x\\](🔗) \\|\\|a\\|\\|" in embed.description
    assert str(guild_fixture.maya.id) not in embed.description


async def test_a_text_of_maximum_length_is_guessed(trained_guild):
    assert "%`" in get_reply_text(
        await trained_guild.maya.slash(trained_guild.general, "whosaid", text="花見ｗ" * 2000)
    )


async def test_guessing_has_a_cooldown(trained_guild):
    results = [await trained_guild.maya.slash(trained_guild.general, "whosaid", text="花見") for _ in range(6)]
    assert ["Try again" in get_reply_text(result) for result in results] == [False] * 5 + [True]
    await trained_guild.env.advance_time(31)
    assert "%`" in get_reply_text(await trained_guild.maya.slash(trained_guild.general, "whosaid", text="花見"))


async def test_guilds_are_isolated(trained_guild):
    """The same two users swap writing styles in a second guild."""
    guild_fixture, other_guild = trained_guild, trained_guild.env.create_guild("other")
    lounge = other_guild.create_text_channel("lounge")
    admin = other_guild.add_member(
        guild_fixture.admin.user, roles=[other_guild.create_role("a", permissions=discord.Permissions(8))]
    )
    sakura, maya = (other_guild.add_member(member.user) for member in (guild_fixture.sakura, guild_fixture.maya))
    await admin.slash(lounge, "whosaid-admin channel add", channel=lounge)
    before = get_reply_text(await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="井の頭公園で花見"))
    for member, name in ((maya, "さくら"), (sakura, "Maya")):
        for text in DEMO_DATA["chat"][name]:
            guild_fixture.create_message(lounge, member, text)
    await guild_fixture.env.settle()
    assert get_first_candidate(await maya.slash(lounge, "whosaid", text="井の頭公園で花見")) == "maya"
    assert "Messages learned: 40 · Members: 2" in get_reply_text(await maya.slash(lounge, "whosaid-stats"))
    assert (
        get_reply_text(await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="井の頭公園で花見"))
        == before
    )


async def submit_guess_modal(guild_fixture, lines):
    return await guild_fixture.maya.submit_modal(
        await guild_fixture.maya.slash(guild_fixture.general, "whosaid"), {"lines": "\n".join(lines)}
    )


async def test_without_text_a_modal_takes_one_message_per_line(trained_guild):
    result = await submit_guess_modal(trained_guild, ["井の頭公園で花見〜", "", "!play a song", "桜きれいだね〜"])
    assert not result.ephemeral and get_first_candidate(result) == "さくら"
    assert get_replies(result)[0].embeds[0].description.startswith("> 井の頭公園で花見〜\n> 桜きれいだね〜\n\n")
    assert "51 lines" in get_reply_text(await submit_guess_modal(trained_guild, map(str, range(51))))
    assert "on its own" in get_reply_text(
        await submit_guess_modal(trained_guild, ["花見", "https://discord.com/channels/1/2/3"])
    )


async def guess_by_link(guild_fixture, message, requester=None):
    return await (requester or guild_fixture.maya).slash(guild_fixture.general, "whosaid", text=message.jump_url)


async def guess_by_menu(guild_fixture, message, requester=None):
    return await (requester or guild_fixture.maya).context_menu(guild_fixture.general, CONTEXT_MENU_NAME, message)


@pytest.mark.parametrize("request_guess", [guess_by_link, guess_by_menu])
async def test_a_message_is_held_out_and_guessed_ephemerally(trained_guild, request_guess):
    guild_fixture = trained_guild
    result = await request_guess(
        guild_fixture, await guild_fixture.sakura.send(guild_fixture.general, "井の頭公園で花見したいな〜")
    )
    assert result.ephemeral and "✅ **さくら** really posted this" in get_reply_text(result)
    assert "not from memory" in get_reply_text(result) and get_button_labels(get_replies(result)[0]) == ["Share"]
    missed_reply = get_reply_text(
        await request_guess(guild_fixture, await guild_fixture.oliver.send(guild_fixture.general, "жёлтый"))
    )
    assert "❌ **Oliver** really posted this" in missed_reply


@pytest.mark.parametrize("request_guess", [guess_by_link, guess_by_menu])
async def test_no_guess_on_a_bot_a_webhook_or_someone_who_cannot_be_named(trained_guild, request_guess):
    guild_fixture, text = trained_guild, "井の頭公園で花見したいな〜"
    bot_member = guild_fixture.guild.add_member(guild_fixture.env.create_user("robot", bot=True))
    for send_coroutine in (
        bot_member.send(guild_fixture.general, text),
        guild_fixture.guild.create_webhook(guild_fixture.general).send(text),
    ):
        assert "never on those of bots" in get_reply_text(await request_guess(guild_fixture, await send_coroutine))
    opted_out_message = await guild_fixture.takeru.send(guild_fixture.general, text)
    await guild_fixture.takeru.slash(guild_fixture.general, "whosaid-me optout")
    error_replies = [
        await request_guess(guild_fixture, message)
        for message in (opted_out_message, await guild_fixture.spammer.send(guild_fixture.general, text))
    ]
    assert get_reply_text(error_replies[0]) == get_reply_text(error_replies[1]) and "won't make one" in get_reply_text(
        error_replies[0]
    )
    assert "own words" in get_reply_text(
        await request_guess(guild_fixture, await guild_fixture.sakura.send(guild_fixture.general, "!play spring songs"))
    )


async def test_a_link_into_a_channel_that_the_requester_cannot_read_shows_nothing(guild_with_private_chat):
    guild_fixture = guild_with_private_chat
    message = await guild_fixture.mod.send(guild_fixture.secret, "zanzibar is go")
    error_reply = get_reply_text(await guess_by_link(guild_fixture, message))
    assert "zanzibar" not in error_reply and "mod" not in error_reply
    authorized_result = await guess_by_link(guild_fixture, message, guild_fixture.admin)
    assert (
        authorized_result.ephemeral
        and "**mod** really posted this" in get_reply_text(authorized_result)
        and get_button_labels(get_replies(authorized_result)[0]) == []
    )


async def test_text_matching_a_learned_message_reports_its_author(trained_guild):
    await trained_guild.oliver.send(trained_guild.general, QUOTE)
    result = get_reply_text(await trained_guild.maya.slash(trained_guild.general, "whosaid", text=QUOTE))
    assert "**Oliver** really posted this" in result and "not from memory" in result


async def click_share_button(guild_fixture, result, label):
    """Click the Share button with `label`, and return the latest message visible to an unprivileged member."""
    await guild_fixture.admin.click(get_replies(result)[0], label=label)
    return get_reply_text(guild_fixture.general.history(viewer=guild_fixture.maya)[-1])


async def test_a_shared_guess_is_recomputed_from_shared_channels(guild_with_private_chat):
    guild_fixture, text = guild_with_private_chat, "zanzibar zanzibar, omg lol"
    expected_embed = get_replies(await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text=text))[0].embeds[
        0
    ]
    result = await guild_fixture.admin.slash(guild_fixture.general, "whosaid", text=text)
    assert result.ephemeral and get_replies(result)[0].embeds[0].description != expected_embed.description
    await click_share_button(guild_fixture, result, "Share with the text")
    assert guild_fixture.general.history(viewer=guild_fixture.maya)[-1].embeds[0].to_dict() == expected_embed.to_dict()
    assert get_button_labels(get_replies(result)[0]) == []
    shared_text = await click_share_button(
        guild_fixture, await guild_fixture.admin.slash(guild_fixture.general, "whosaid", text=text), "Share the result"
    )
    assert "admin shared a guess" in shared_text and "%`" in shared_text and "zanzibar" not in shared_text


async def test_the_text_of_a_private_message_is_never_shared(guild_with_private_chat):
    guild_fixture = guild_with_private_chat
    result = await guild_fixture.admin.slash(guild_fixture.general, "whosaid", text="zanzibar is delayed")
    assert "**mod** really posted this" in get_reply_text(result) and get_button_labels(get_replies(result)[0]) == [
        "Share the result"
    ]
    shared_text = await click_share_button(guild_fixture, result, "Share the result")
    assert "zanzibar" not in shared_text and "mod" not in shared_text


async def test_sharing_never_names_someone_who_opted_out_meanwhile(guild_with_private_chat):
    guild_fixture = guild_with_private_chat
    result = await guild_fixture.admin.slash(guild_fixture.general, "whosaid", text="井の頭公園で花見")
    await guild_fixture.sakura.slash(guild_fixture.general, "whosaid-me optout")
    assert "さくら" in get_reply_text(result) and "さくら" not in await click_share_button(
        guild_fixture, result, "Share the result"
    )


@pytest.mark.parametrize("change", ["none", "deleted", "made private", "muted"])
async def test_sharing_a_message_guess_rechecks_access(trained_guild, change):
    guild_fixture, source = trained_guild, trained_guild.guild.create_text_channel("source")
    message = await guild_fixture.sakura.send(source, "井の頭公園で花見したいな〜")
    await guild_fixture.opt_in_channels(source)
    result = await guess_by_link(guild_fixture, message, guild_fixture.admin)
    if change == "deleted":
        await guild_fixture.sakura.delete(message)
    elif change == "made private":
        guild_fixture.make_private(source)
    elif change == "muted":
        guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.admin, send_messages=False)
    await guild_fixture.env.settle()
    assert ("花見したいな" in await click_share_button(guild_fixture, result, "Share")) == (change == "none")


async def test_a_message_with_a_spoiler_cannot_be_shared(trained_guild):
    result = await guess_by_menu(
        trained_guild, await trained_guild.sakura.send(trained_guild.general, "花見したいな〜 ||犯人は執事||")
    )
    assert result.ephemeral and "%`" in get_reply_text(result) and get_button_labels(get_replies(result)[0]) == []


def build_embed(
    guess, language="en", texts=("text",), name="", excluded_messages=(), actual_author="", is_withheld=False
):
    names = {candidate.author: name or f"member-{candidate.author}" for candidate in guess.ranking}
    result = GuessResult(guess, names, Totals(9, 9999), excluded_messages, actual_author, is_withheld)
    return embeds.build_guess_embed(get_catalogue(language), texts, result, footer="")


@given(st.lists(st.floats(0.0001, 1), min_size=2, max_size=15), st.floats(0, 1))
def test_the_reply_names_one_member_and_the_percentages_sum_to_100(weights, unknown_author_probability):
    probabilities = sorted((weight / sum(weights) for weight in weights), reverse=True)[:3]
    is_confident = probabilities[0] * (1 - unknown_author_probability) >= CONFIDENCE_THRESHOLD
    guess = Guess(
        tuple(map(Candidate, "abc", probabilities, strict=False)),
        is_confident,
        (Clue("word", "x", 2, 1),),
        unknown_author_probability,
    )
    embed = build_embed(guess)
    _, headline, bars = embed.description.replace("\\", "").split("\n\n")
    assert headline.startswith("**member-a**") and headline.count("member-") == 1
    assert ("fairly sure" in headline) == is_confident
    assert ("like anyone here" in headline) == (guess.verdict == "stranger")
    assert sum(map(int, re.findall(r"(\d+)%", bars))) == 100
    percents = list(map(int, re.findall(r"(\d+)%` member", bars)))
    assert len(percents) == bars.count("%`") and percents == sorted(percents, reverse=True) and percents[0] <= 99
    assert all(
        abs(percent - 100 * probability) <= 1 for percent, probability in zip(percents, probabilities, strict=False)
    )
    assert embed.fields[0].name.endswith("-a")


@pytest.mark.parametrize(("author", "expected"), [("a", "right-unsure"), ("b", "close"), ("c", "missed")])
def test_the_outcome_matches_the_listed_candidates(author, expected):
    guess = Guess((Candidate("a", 0.9), Candidate("b", 0.095), Candidate("c", 0.005)), False, (), 0.9)
    assert GuessResult(guess, {}, Totals(9, 9999), actual_author=author).outcome == expected


def test_a_runner_up_below_one_percent_is_not_listed():
    guess = Guess((Candidate("a", 0.9), Candidate("b", 0.095), Candidate("c", 0.005)), True)
    assert re.findall(r"%` member\\*-(.)", build_embed(guess).description) == ["a", "b"]


def test_a_withheld_ranking_names_only_the_actual_author():
    guess = Guess((Candidate("a", 0.9), Candidate("b", 0.1)), True, (Clue("word", "x", 2, 1),))
    reply = str(build_embed(guess, actual_author="b", is_withheld=True).to_dict())
    assert re.findall(r"member\\*-(.)", reply) == ["b"]


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("character", ["*", "@", "😀", "#\n"])
def test_the_longest_reply_fits_and_every_outcome_grade_and_clue_is_translated(language, character):
    text, translate = (character * 6000)[:6000], get_catalogue(language)
    guess = Guess(tuple(Candidate(author, 0.3) for author in "abc"), False, (Clue("full_width", text, 1e6, 1),) * 20)
    for texts in ([text], [text] * 50):
        assert_within_embed_limits(
            build_embed(
                guess, language, texts, text[:32], actual_author="b", excluded_messages=[Message("1", "b", text)]
            )
        )
    assert all(translate(f"guess-outcome-{outcome}", name="") for outcome in get_args(GuessOutcome))
    assert all("NAME" in translate(f"guess-grade-{grade}", name="NAME") for grade in get_args(Grade))
    assert all(translate.format_clue(Clue(kind, "", 2, 1), "") for kind in get_args(ClueKind))
    assert len(translate("guess-form-label")) <= 45 and len(translate("guess-form-placeholder")) <= 100
