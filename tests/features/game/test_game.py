from typing import get_args

import discord
import pytest

from tests.support.game import (
    HINT,
    QUOTE,
    assert_within_embed_limits,
    get_choices,
    get_field_lines,
    start_round,
    submit_answer,
)
from tests.support.guild_fixture import NICKNAMES, get_button_labels, get_replies, get_reply_text
from whosaid_bot.discord_utils.replies import UserFacingError
from whosaid_bot.features.game.rules import questions, results
from whosaid_bot.features.game.rules.rounds import PlayDenialReason
from whosaid_bot.features.game.views import embeds
from whosaid_bot.locales import LANGUAGES, get_catalogue
from whosaid_bot.message import Message
from whosaid_bot.storage.rounds import Round
from whosaid_bot.storage.scores import PlayerScore, Streak
from whosaid_classifier.authors import Clue

DAY = 24 * 3600


@pytest.fixture
async def game_guild(guild_fixture):
    """A guild of six members whose messages are too short to quote, so that each test adds the quotable ones."""
    await guild_fixture.opt_in_channels(guild_fixture.general)
    for name in NICKNAMES:
        for text in ("hi", "ok", name[:2]):
            guild_fixture.create_message(guild_fixture.general, getattr(guild_fixture, name), text)
    await guild_fixture.env.settle()
    return guild_fixture


async def take_hint(round_message, member):
    return await member.click(round_message, label="💡 Hint")


def get_last_message(guild_fixture, channel):
    return channel.history(viewer=guild_fixture.admin)[-1]


async def test_a_round_from_question_to_leaderboard(game_guild):
    guild_fixture = game_guild
    for text in ("quokka!", "a quokka", "quokka?"):
        await guild_fixture.maya.send(guild_fixture.general, text)
    original = await guild_fixture.maya.send(guild_fixture.general, QUOTE)
    round_message = await start_round(guild_fixture)
    assert QUOTE in get_reply_text(round_message) and len(set(get_choices(round_message))) == 4
    assert "Got it" in get_reply_text(await guild_fixture.oliver.click(round_message, label="Maya"))
    assert "already answered" in await submit_answer(
        guild_fixture, round_message, guild_fixture.oliver, is_correct=False
    )
    assert "is yours" in get_reply_text(await guild_fixture.maya.click(round_message, label="Maya"))
    await submit_answer(guild_fixture, round_message, guild_fixture.sakura, is_correct=False)
    assert "already open" in get_reply_text(await start_round(guild_fixture))
    assert "no spoilers" in get_reply_text(
        await guild_fixture.sakura.slash(guild_fixture.general, "whosaid", text=QUOTE)
    )
    await guild_fixture.env.advance_time(46)
    assert (
        "It was **Maya**" in get_reply_text(round_message)
        and original.jump_url in get_reply_text(round_message)
        and get_button_labels(round_message) == ["Next"]
    )
    assert (
        "Right answers: 1 of 2\\nOliver" in get_reply_text(round_message)
        and "quokka" in get_field_lines(round_message, "gave Maya away")[0]
    )
    leaderboard = await start_round(guild_fixture, leaderboard=True)
    assert "People: 1 right of 2" in get_reply_text(leaderboard) and "The bot: 1 right of 1" in get_reply_text(
        leaderboard
    )
    expected_lines = {"🥇 Oliver: **2** pt (1 of 1)", "` 3` さくら: **0** pt (0 of 1)"}
    assert expected_lines <= set(get_field_lines(leaderboard, "This week"))
    assert "All time" not in get_reply_text(leaderboard)


def test_all_time_scores_are_shown_once_they_differ_from_this_weeks():
    this_week, all_time = PlayerScore("1", 2, 1, 1), PlayerScore("1", 4, 2, 3)
    leaderboard = results.Leaderboard([this_week], 0, [all_time], [], all_time, all_time, {"1": "Ann"})
    embed = embeds.build_leaderboard_embed(get_catalogue("en"), leaderboard)
    assert (embed.fields[1].name, embed.fields[1].value) == ("All time", "🥇 Ann: **4** pt (2 of 3)")


async def test_a_round_counts_its_answers_ends_early_and_shows_who_picked_whom(game_guild):
    await game_guild.maya.send(game_guild.general, QUOTE)
    round_message = await start_round(game_guild, member=game_guild.takeru)
    wrong_choice = next(name for name in get_choices(round_message) if name != "Maya")
    assert round_message.embeds[0].footer.text == "Answers so far: 0"
    await game_guild.oliver.click(round_message, label="Maya")
    for player in (game_guild.sakura, game_guild.haneul):
        await player.click(round_message, label=wrong_choice)
    assert round_message.embeds[0].footer.text == "Answers so far: 3" and QUOTE in get_reply_text(round_message)
    assert "Only the member who started" in get_reply_text(
        await game_guild.oliver.click(round_message, label="Reveal now")
    )
    await game_guild.takeru.click(round_message, label="Reveal now")
    assert round_message.embeds[0].description.endswith(f"1 of 3\nOliver\n❌ Picked {wrong_choice}: さくら · 하늘")
    await game_guild.env.advance_time(46)
    assert game_guild.query_rows("SELECT sum(played) FROM scores WHERE player != 'bot'") == [(3,)]


async def test_a_quote_that_shows_its_authors_habits_is_preferred(game_guild):
    for text in ("quokka~", "wombat~", "a quokka~", "a wombat~"):
        game_guild.create_message(game_guild.general, game_guild.maya, text)
    typical_quote = "that quokka fought my wombat~"
    for text in (typical_quote, "Жёлтый дом у синего моря", "Ψάρια μέσα στη θάλασσα", "שלום לכולם ובוקר טוב מאוד"):
        await game_guild.maya.send(game_guild.general, text)
    assert typical_quote.rstrip("~") in get_reply_text(await start_round(game_guild))


async def test_bot_guess_excludes_the_quote_and_its_duplicates(game_guild):
    """No other message uses Cyrillic, so only the quote or its duplicate could identify the author."""
    for _ in range(2):
        await game_guild.maya.send(game_guild.general, "жёлтый дом у синего моря")
    round_message = await start_round(game_guild)
    await game_guild.env.advance_time(46)
    assert (
        "I had no idea" in get_reply_text(round_message)
        and "дом" not in get_field_lines(round_message, "gave Maya away")[0]
    )


async def test_match_advances_with_next_and_ends_with_final_standings(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.send_demo_chat()
    round_message = await start_round(guild_fixture, rounds=3)
    for number in (1, 2, 3):
        assert f"({number}/3)" in get_reply_text(round_message)
        await submit_answer(guild_fixture, round_message, guild_fixture.mod, is_correct=True)
        await submit_answer(guild_fixture, round_message, guild_fixture.other_mod, is_correct=number == 2)
        await guild_fixture.env.advance_time(46)
        if number < 3:
            revealed_message, round_message = (
                round_message,
                get_replies(await guild_fixture.mod.click(round_message, label="Next"))[0],
            )
            assert get_field_lines(revealed_message, "so far") and get_button_labels(revealed_message) == []
    final_standings = get_field_lines(round_message, "podium")
    assert "🥇 mod: **6** pt (3 of 3)" in final_standings and any(
        "mod2: **2** pt (1 of 3)" in line for line in final_standings
    )
    assert "mod 🔥3 in a row" in get_reply_text(round_message)
    assert "(1/3)" in get_reply_text(await guild_fixture.mod.click(round_message, label="Play again"))


async def test_next_requires_permission_to_send_messages(game_guild):
    await game_guild.maya.send(game_guild.general, QUOTE)
    round_message = await start_round(game_guild)
    await game_guild.env.advance_time(46)
    game_guild.set_overwrite(game_guild.general, game_guild.oliver, send_messages=False)
    assert "can't post" in get_reply_text(await game_guild.oliver.click(round_message, label="Next"))
    assert QUOTE in get_reply_text(await game_guild.sakura.click(round_message, label="Next"))


async def test_game_works_in_role_restricted_channels_and_with_other_bots(game_guild):
    guild_fixture, members = game_guild, game_guild.guild.create_role("Member")
    other_bot = guild_fixture.guild.create_role(
        "music bot", managed=True, permissions=discord.Permissions(view_channel=True)
    )
    games = guild_fixture.guild.create_text_channel("games")
    for channel in (guild_fixture.general, games):
        guild_fixture.make_private(channel, members)
    for member in (guild_fixture.maya, guild_fixture.admin):
        guild_fixture.backend.add_member_role(guild_fixture.guild.id, member.id, members.id)
    guild_fixture.guild.add_member(guild_fixture.env.create_user("music", bot=True), roles=[other_bot])
    await guild_fixture.maya.send(guild_fixture.general, QUOTE)
    assert QUOTE in get_reply_text(await start_round(guild_fixture, games))
    await guild_fixture.env.advance_time(46)
    assert QUOTE in get_reply_text(await start_round(guild_fixture))


async def test_buttons_work_after_a_restart(game_guild):
    await game_guild.maya.send(game_guild.general, QUOTE)
    round_message = await start_round(game_guild)
    await game_guild.restart_bot()
    assert "Got it" in get_reply_text(await game_guild.oliver.click(round_message, label="Maya"))
    async with game_guild.simulate_downtime():
        await game_guild.env.advance_time(600)
    assert "Right answers: 1 of 1" in get_reply_text(round_message) and get_button_labels(round_message) == ["Next"]


@pytest.mark.parametrize(("method", "path"), [("PATCH", "/channels/*/messages/*"), ("GET", "/guilds/*/members/*")])
async def test_outage_during_a_reveal_blocks_no_round_and_loses_no_score(game_guild, method, path):
    guild_fixture = game_guild
    for text in (QUOTE, HINT):
        await guild_fixture.maya.send(guild_fixture.general, text)
    round_message = await start_round(guild_fixture)
    await guild_fixture.oliver.click(round_message, label="Maya")
    guild_fixture.env.inject_error(method, path, status=500)
    await guild_fixture.env.advance_time(46)
    assert "It was" not in get_reply_text(round_message) and "Maya" in get_choices(await start_round(guild_fixture))
    await guild_fixture.env.advance_time(120)
    assert "It was **Maya**" in get_reply_text(round_message)
    assert guild_fixture.query_rows(
        "SELECT won, played FROM scores WHERE player = ?", str(guild_fixture.oliver.id)
    ) == [(1, 1)]


async def test_round_that_failed_to_send_blocks_no_other(game_guild, caplog):
    await game_guild.maya.send(game_guild.general, QUOTE)
    game_guild.env.inject_error("PATCH", "/webhooks/*", status=503)
    await game_guild.admin.slash(game_guild.general, "whosaid-game")
    caplog.clear()
    assert QUOTE in get_reply_text(await start_round(game_guild))


async def test_private_flagged_deleted_opted_out_and_identifying_messages_are_not_quoted(game_guild):
    guild_fixture = game_guild
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    guild_fixture.backend.add_member_role(guild_fixture.guild.id, guild_fixture.maya.id, guild_fixture.staff_role.id)
    await guild_fixture.maya.send(guild_fixture.secret, "only the staff may read this")
    await guild_fixture.mod.react(await guild_fixture.maya.send(guild_fixture.general, "this one was flagged"), "🚫")
    await guild_fixture.maya.delete(await guild_fixture.maya.send(guild_fixture.general, "this one was deleted"))
    await guild_fixture.haneul.send(guild_fixture.general, "this author opted out")
    await guild_fixture.haneul.slash(guild_fixture.general, "whosaid-me optout")
    await guild_fixture.takeru.send(guild_fixture.general, "たけるは今日もゲーム三昧だった")
    for text in (f"ask {guild_fixture.oliver.mention} about that thing", "see https://example.com/me for pictures"):
        await guild_fixture.maya.send(guild_fixture.general, text)
    await guild_fixture.sakura.send(guild_fixture.general, "signed, sakura the great")
    missed = await guild_fixture.maya.send(guild_fixture.general, "its deletion raised no event")
    del guild_fixture.backend.messages[guild_fixture.general.id][missed.id]
    assert "nothing fair to quote" in get_reply_text(await start_round(guild_fixture))
    assert "its deletion raised no event" not in guild_fixture.get_counted_texts()
    assert "only the staff may read this" in get_reply_text(await start_round(guild_fixture, guild_fixture.secret))


async def apply_hiding_event(guild_fixture, event, message):
    match event:
        case "deleted":
            await guild_fixture.maya.delete(message)
        case "edited":
            await guild_fixture.maya.edit(message, "never mind")
        case "flagged":
            await guild_fixture.mod.react(message, "🚫")
        case "opted out":
            await guild_fixture.maya.slash(guild_fixture.general, "whosaid-me optout")
        case "made private":
            guild_fixture.make_private(guild_fixture.general)
        case "channel removed":
            await guild_fixture.confirm_erasure(
                await guild_fixture.run_admin_command("channel remove", channel=guild_fixture.general)
            )
    await guild_fixture.env.settle()


@pytest.mark.parametrize("event", ["deleted", "edited", "flagged", "opted out", "made private", "channel removed"])
async def test_round_is_cancelled_immediately_when_its_quote_is_no_longer_visible(game_guild, event):
    guild_fixture, lobby = game_guild, game_guild.guild.create_text_channel("lobby")
    original = await guild_fixture.maya.send(guild_fixture.general, QUOTE)
    round_message = await start_round(guild_fixture, lobby)
    await guild_fixture.oliver.click(round_message, label="Maya")
    await apply_hiding_event(guild_fixture, event, original)
    assert (
        "called off" in get_reply_text(round_message)
        and QUOTE not in get_reply_text(round_message)
        and get_button_labels(round_message) == ["Next"]
    )
    await guild_fixture.env.advance_time(46)
    assert guild_fixture.query_rows("SELECT * FROM scores") == guild_fixture.query_rows("SELECT * FROM rounds") == []


async def test_round_is_cancelled_when_a_role_change_hides_the_quote_from_its_audience(game_guild):
    guild_fixture, lobby = game_guild, game_guild.guild.create_text_channel("lobby")
    await guild_fixture.maya.send(guild_fixture.general, QUOTE)
    guild_fixture.set_overwrite(lobby, guild_fixture.guild.default_role, read_message_history=True)
    round_message = await start_round(guild_fixture, lobby)
    everyone = guild_fixture.env.bot.get_guild(guild_fixture.guild.id).default_role.permissions
    everyone.read_message_history = False
    guild_fixture.backend.edit_role(guild_fixture.guild.id, guild_fixture.guild.id, {"permissions": everyone.value})
    await guild_fixture.env.settle()
    assert "called off" in get_reply_text(round_message)


async def test_a_lost_permission_erases_nothing_and_a_missing_one_is_named(game_guild):
    guild_fixture = game_guild
    await guild_fixture.maya.send(guild_fixture.general, QUOTE)
    guild_fixture.env.inject_error("GET", "/channels/*/messages/*", status=403, code=50001)
    assert (
        "nothing fair" in get_reply_text(await start_round(guild_fixture))
        and QUOTE in guild_fixture.get_counted_texts()
    )
    guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.backend.bot_user, embed_links=False)
    assert "Embed Links" in get_reply_text(await start_round(guild_fixture))


async def test_round_is_cancelled_when_a_wrong_choice_opts_out(game_guild):
    await game_guild.maya.send(game_guild.general, QUOTE)
    round_message = await start_round(game_guild)
    wrong_choice = next(
        name for name, nick in NICKNAMES.items() if nick in get_choices(round_message) and name != "maya"
    )
    await getattr(game_guild, wrong_choice).slash(game_guild.general, "whosaid-me optout")
    assert "called off" in get_reply_text(round_message) and get_button_labels(round_message) == ["Next"]


async def test_hint_is_ephemeral_and_only_from_channels_that_the_audience_can_read(game_guild):
    guild_fixture = game_guild
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    guild_fixture.backend.add_member_role(guild_fixture.guild.id, guild_fixture.maya.id, guild_fixture.staff_role.id)
    await guild_fixture.maya.send(guild_fixture.general, QUOTE)
    await guild_fixture.maya.send(guild_fixture.secret, "only the staff may read this")
    round_message = await start_round(guild_fixture)
    assert "no other message" in get_reply_text(await take_hint(round_message, guild_fixture.admin))
    await guild_fixture.maya.send(guild_fixture.general, HINT)
    hint = await take_hint(round_message, guild_fixture.oliver)
    assert hint.ephemeral and HINT in get_reply_text(hint) and HINT not in get_reply_text(round_message)
    await guild_fixture.oliver.click(round_message, label="Maya")
    await guild_fixture.env.advance_time(46)
    assert "Oliver 💡" in get_reply_text(round_message)


@pytest.mark.parametrize("event", ["deleted", "made private"])
async def test_hint_is_deleted_when_it_is_no_longer_visible(game_guild, event):
    guild_fixture, lobby = game_guild, game_guild.guild.create_text_channel("lobby")
    await guild_fixture.opt_in_channels(lobby)
    for name in NICKNAMES:
        for text in ("hi", "ok", "no"):
            guild_fixture.create_message(lobby, getattr(guild_fixture, name), text)
    await guild_fixture.maya.send(lobby, QUOTE)
    round_message = await start_round(guild_fixture, lobby)
    original = await guild_fixture.maya.send(guild_fixture.general, HINT)
    await take_hint(round_message, guild_fixture.oliver)
    assert HINT in get_reply_text(lobby.history(viewer=guild_fixture.oliver)[-1])
    await apply_hiding_event(guild_fixture, event, original)
    assert HINT not in get_reply_text(lobby.history(viewer=guild_fixture.oliver)[-1]) and QUOTE in get_reply_text(
        round_message
    )
    assert "no other message" in get_reply_text(await take_hint(round_message, guild_fixture.sakura))


@pytest.fixture
async def daily_game_guild(game_guild):
    """A guild with the daily round enabled in `lobby`, and private messages that must never be quoted there."""
    guild_fixture = game_guild
    guild_fixture.lobby = guild_fixture.guild.create_text_channel("lobby")
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    guild_fixture.backend.add_member_role(guild_fixture.guild.id, guild_fixture.oliver.id, guild_fixture.staff_role.id)
    for number in range(20):
        guild_fixture.create_message(
            guild_fixture.secret, guild_fixture.oliver, f"only the staff may read this {number}"
        )
    guild_fixture.original = await guild_fixture.maya.send(guild_fixture.general, QUOTE)
    await guild_fixture.run_admin_command("settings", daily_quote_channel=guild_fixture.lobby)
    return guild_fixture


async def test_daily_round_is_sent_once_a_day_and_blocks_no_other_round(daily_game_guild):
    guild_fixture = daily_game_guild
    round_message = get_last_message(guild_fixture, guild_fixture.lobby)
    assert "Quote of the day" in get_reply_text(round_message) and QUOTE in get_reply_text(round_message)
    await guild_fixture.sakura.click(round_message, label="Maya")
    await guild_fixture.maya.send(guild_fixture.general, HINT)
    assert HINT in get_reply_text(await start_round(guild_fixture, guild_fixture.lobby))
    await guild_fixture.restart_bot()
    await guild_fixture.env.advance_time(3 * 3600 - 60)
    assert len(guild_fixture.lobby.history()) == 2
    await guild_fixture.env.advance_time(DAY - 3 * 3600 + 120)
    revealed_message, _, next_message = guild_fixture.lobby.history()
    assert "Right answers: 1 of 1" in get_reply_text(revealed_message) and get_button_labels(revealed_message) == []
    assert (
        "Quote of the day" in get_reply_text(next_message)
        and "staff" not in get_reply_text(next_message)
        and len(get_choices(next_message)) == 4
    )


async def test_daily_round_is_cancelled_and_replaced_when_its_quote_is_deleted(daily_game_guild):
    guild_fixture = daily_game_guild
    await guild_fixture.maya.send(guild_fixture.general, HINT)
    await guild_fixture.maya.delete(guild_fixture.original)
    assert "called off" in get_reply_text(get_last_message(guild_fixture, guild_fixture.lobby))
    await guild_fixture.env.advance_time(3600)
    assert HINT in get_reply_text(get_last_message(guild_fixture, guild_fixture.lobby))


async def test_disabled_daily_round_is_revealed_and_not_replaced(daily_game_guild):
    await daily_game_guild.run_admin_command("settings", clear="daily-quote-channel")
    await daily_game_guild.env.advance_time(DAY + 60)
    assert "It was **Maya**" in get_reply_text(get_last_message(daily_game_guild, daily_game_guild.lobby))


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("character", ["*", "@", "😀", "#\n"])
async def test_longest_messages_fit_and_every_denial_reason_is_translated(language, character):
    translate, max_id, million = get_catalogue(language), "9" * 20, 10**6
    ids = [str(int(max_id) - number) for number in range(30)]
    names, quote = dict.fromkeys(ids, (character * 32)[:32]), Message(max_id, ids[0], character * 300, max_id, max_id)
    scores = [PlayerScore(player, million, million, million) for player in ids[: results.LEADERBOARD_SIZE]]
    round_ = Round(max_id, max_id, max_id, 10**13, max_id, ids[0], ids[1], ids[:4], max_id, max_id, 9, 10)
    winners = [results.Winner(member, True, million) for member in ids]
    evidence = [Clue("full_width", quote.text, 123456.7, 1.0)] * 8
    standings = scores[: results.MAX_STANDINGS_COUNT]
    round_message = embeds.build_result_payload(
        translate,
        int(max_id),
        results.RoundResult(round_, quote, evidence, winners, dict.fromkeys(ids[1:4], ids), million, standings, names),
    )
    assert_within_embed_limits(round_message["embed"])
    streaks = [Streak(player, million, million) for player in ids[:3]]
    leaderboard = results.Leaderboard(scores, 10**13, scores[::-1], streaks, scores[0], scores[0], names)
    assert_within_embed_limits(embeds.build_leaderboard_embed(translate, leaderboard))
    assert len(embeds.format_hint(translate, quote)) <= 2000
    assert all(translate(f"game-answer-{outcome}") for outcome in (*get_args(PlayDenialReason), "taken", "no-hint"))


async def play_revealed_round(guild_fixture, channel=None, **options):
    """Play a round to its end. Returns Maya's quoted message and the round's message."""
    original = await guild_fixture.maya.send(guild_fixture.general, QUOTE)
    round_message = await start_round(guild_fixture, channel, **options)
    await guild_fixture.oliver.click(round_message, label="Maya")
    await guild_fixture.env.advance_time(46)
    assert "It was **Maya**" in get_reply_text(round_message)
    return original, round_message


@pytest.mark.parametrize("event", ["deleted", "edited", "flagged", "opted out", "channel removed"])
async def test_finished_round_is_redacted_but_keeps_its_points_and_its_match(game_guild, event):
    original, round_message = await play_revealed_round(game_guild, rounds=2)
    await game_guild.sakura.delete(await game_guild.sakura.send(game_guild.general, "another message goes"))
    assert QUOTE in get_reply_text(round_message)
    await apply_hiding_event(game_guild, event, original)
    assert (
        "no longer be shown" in get_reply_text(round_message)
        and not round_message.embeds
        and get_button_labels(round_message) == ["Next"]
    )
    assert game_guild.query_rows("SELECT won FROM scores WHERE player = ?", str(game_guild.oliver.id)) == [(1,)]
    assert game_guild.query_rows("SELECT * FROM reveals") == []


async def test_finished_round_is_redacted_after_a_restart_and_an_outage(game_guild):
    original, round_message = await play_revealed_round(game_guild)
    await game_guild.restart_bot()
    game_guild.env.inject_error("PATCH", "/channels/*/messages/*", status=500)
    await game_guild.maya.delete(original)
    assert QUOTE in get_reply_text(round_message)
    await game_guild.env.advance_time(120)
    assert QUOTE not in get_reply_text(round_message)


@pytest.mark.parametrize("is_finished", [False, True])
async def test_a_message_that_cannot_be_edited_is_deleted_when_its_quote_is_erased(game_guild, is_finished):
    lobby = game_guild.guild.create_text_channel("lobby")
    original = await game_guild.maya.send(game_guild.general, QUOTE)
    await start_round(game_guild, lobby)
    await game_guild.env.advance_time(46 if is_finished else 1)
    game_guild.env.inject_error("PATCH", "/channels/*/messages/*", status=400, code=50083)
    await game_guild.maya.delete(original)
    assert lobby.history() == []


async def test_second_concurrent_round_start_is_rejected_ephemerally(game_guild, monkeypatch):
    """simcord delivers one interaction at a time, so the second starts inside the first one's `generate_question`."""
    await game_guild.maya.send(game_guild.general, QUOTE)
    cog, generate_question, interactions = game_guild.env.bot.get_cog("whosaid game"), questions.generate_question, []
    original_start_round = cog._start_round

    async def record_interaction(interaction, **options):
        interactions.append(interaction)
        return await original_start_round(interaction, **options)

    async def generate_during_second_start(guild_context, sources):
        with pytest.raises(UserFacingError, match="game-already-open"):
            await original_start_round(interactions[0], match_length=1)
        return await generate_question(guild_context, sources)

    monkeypatch.setattr(cog, "_start_round", record_interaction)
    monkeypatch.setattr(questions, "generate_question", generate_during_second_start)
    assert QUOTE in get_reply_text(await start_round(game_guild))
