import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.game import assert_within_embed_limits, get_field_lines, start_round
from tests.support.guild_fixture import DEMO_DATA, UNSEEN_SPAM_TEXT, get_button_labels, get_replies, get_reply_text
from whosaid_bot.features.game.rules import imitation, line_checks
from whosaid_bot.features.game.views import imitation as views
from whosaid_bot.locales import LANGUAGES, get_catalogue
from whosaid_classifier.authors import Clue

TARGET_TEXTS = DEMO_DATA["chat"]["さくら"]
CLOSE_LINE = "来週は桜を見ながらお散歩したいな〜🌸"
DISTANT_LINE = "the quarterly report is attached"


@pytest.fixture
async def chat_guild(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.send_demo_chat(names=["sakura", "takeru", "maya", "oliver"])
    return guild_fixture


async def start_imitation(guild_fixture, member=None):
    return get_replies(await (member or guild_fixture.sakura).slash(guild_fixture.general, "whosaid-imitate"))[-1]


async def submit_line(round_message, member, line):
    form = await member.click(round_message, label="✍️ Write a line")
    return get_reply_text(await member.submit_modal(form, {"line": line}) if form.modal else form)


async def test_a_round_ranks_lines_under_their_authors_and_learns_none(chat_guild):
    learned_texts = chat_guild.get_counted_texts()
    chat_guild.set_latency(0.01)
    round_message = await start_imitation(chat_guild)
    assert "already being imitated" in get_reply_text(await start_imitation(chat_guild))
    assert "only watch" in await submit_line(round_message, chat_guild.sakura, CLOSE_LINE)
    assert "Got it" in await submit_line(round_message, chat_guild.oliver, "this line will be replaced")
    assert "Got it" in await submit_line(round_message, chat_guild.oliver, f"**{DISTANT_LINE}** <@1>")
    assert "Got it" in await submit_line(round_message, chat_guild.takeru, CLOSE_LINE)
    assert round_message.embeds[0].footer.text == "Lines so far: 2" and CLOSE_LINE not in get_reply_text(round_message)

    await chat_guild.sakura.click(round_message, label="Reveal now")
    winner, runner_up = get_field_lines(round_message, "🥇"), get_field_lines(round_message, "🥈")
    assert winner[:2] == ["by **たける** (+2 pt)", f"> {CLOSE_LINE}"] and any("🌸" in clue for clue in winner[2:])
    assert runner_up[:2] == ["by **Oliver** (+1 pt)", f"> \\*\\*{DISTANT_LINE}\\*\\* \\<@\u200b1\\>"]
    assert chat_guild.get_counted_texts() == learned_texts
    assert chat_guild.query_rows("SELECT DISTINCT text FROM imitation_lines") == [("",)]
    leaderboard = await start_round(chat_guild, leaderboard=True)
    assert get_field_lines(leaderboard, "This week")[:2] == ["🥇 たける: **2** pt", "🥈 Oliver: **1** pt"]
    assert "**Maya**" in get_reply_text(await chat_guild.maya.click(round_message, label="Imitate me next"))


async def test_copies_repeats_spam_and_muted_members_are_refused(chat_guild):
    round_message, real_text = await start_imitation(chat_guild), max(TARGET_TEXTS, key=len)
    for line, expected_reply in [
        (real_text, "really wrote"),
        (f"{real_text[:5]} {real_text[5:]}だよ", "really wrote"),
        ("お花見 " * 8, "Repeating"),
        ("桜〜🌸", "too short"),
        (UNSEEN_SPAM_TEXT, "like spam"),
    ]:
        assert expected_reply in await submit_line(round_message, chat_guild.oliver, line)
    chat_guild.set_overwrite(chat_guild.general, chat_guild.maya, send_messages=False)
    assert "can't post" in await submit_line(round_message, chat_guild.maya, CLOSE_LINE)
    await chat_guild.env.advance_time(121)
    assert "Nobody dared" in get_reply_text(round_message)
    assert "don't know your voice" in get_reply_text(await start_imitation(chat_guild, chat_guild.spammer))


async def test_a_private_channel_affects_neither_the_copy_check_nor_the_clues(chat_guild):
    secret_line = "quokkas are secretly running this server"
    await chat_guild.opt_in_channels(chat_guild.secret)
    for text in (secret_line, "quokkas again", "more quokkas"):
        chat_guild.create_message(chat_guild.secret, chat_guild.sakura, text)
    round_message = await start_imitation(chat_guild)
    assert "Got it" in await submit_line(round_message, chat_guild.oliver, secret_line)
    await chat_guild.env.advance_time(121)
    [result_field] = round_message.embeds[0].fields
    assert result_field.value.count("quokka") == 1


async def test_a_restart_and_an_outage_award_the_points_once(chat_guild):
    round_message = await start_imitation(chat_guild)
    await submit_line(round_message, chat_guild.takeru, CLOSE_LINE)
    await chat_guild.restart_bot()
    chat_guild.env.inject_error("PATCH", "/channels/*/messages/*", status=500)
    await chat_guild.env.advance_time(121)
    assert CLOSE_LINE not in get_reply_text(round_message)
    await chat_guild.env.advance_time(120)
    assert CLOSE_LINE in get_reply_text(round_message)
    assert chat_guild.query_rows("SELECT points FROM scores") == [(1,)]


@pytest.mark.parametrize(("name", "is_revealed"), [("sakura", False), ("takeru", False), ("takeru", True)])
async def test_an_opt_out_removes_the_member_from_the_round(chat_guild, name, is_revealed):
    round_message, member = await start_imitation(chat_guild), getattr(chat_guild, name)
    await submit_line(round_message, chat_guild.takeru, CLOSE_LINE)
    await submit_line(round_message, chat_guild.oliver, DISTANT_LINE)
    await chat_guild.env.advance_time(121 if is_revealed else 1)
    await member.slash(chat_guild.general, "whosaid-me optout")
    await chat_guild.env.advance_time(121)
    assert CLOSE_LINE not in get_reply_text(round_message)
    is_round_kept = name == "takeru" and not is_revealed
    assert (DISTANT_LINE in get_reply_text(round_message)) == bool(get_button_labels(round_message)) == is_round_kept
    expected_rows = [(str(chat_guild.oliver.id),)] if is_round_kept else []
    assert chat_guild.query_rows("SELECT player FROM imitation_lines") == expected_rows


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_longest_reveal_fits(language):
    text, players = "*" * imitation.MAX_LINE_LENGTH, [str(index) for index in range(imitation.MAX_LINE_COUNT)]
    lines = [imitation.RankedLine(player, text, 1, [Clue("word", text, 12345.6, 1)] * 5, 1, 3) for player in players]
    payload = views.build_result_payload(get_catalogue(language), "0", lines, dict.fromkeys(players, "*" * 32))
    assert_within_embed_limits(payload["embed"])
    assert payload["embed"].footer.text


@given(
    st.sampled_from(
        [text for texts in DEMO_DATA["chat"].values() for text in texts if not line_checks.find_form_error(text)]
    ),
    st.sampled_from(["", " ", ".", "\u200b"]),
    st.sampled_from(["", "!!", " lol", "ｗｗｗ"]),
)
def test_a_disguised_copy_is_still_a_copy(text, separator, suffix):
    assert line_checks.is_copied(separator.join(text.upper()) + suffix, [DISTANT_LINE, text])


@given(st.text("abcdefさくら하늘", min_size=1, max_size=14), st.integers(2, 8), st.sampled_from(["", " ", "!"]))
def test_a_repeated_word_is_never_a_line(word, count, separator):
    assert line_checks.find_form_error(separator.join([word] * count))
