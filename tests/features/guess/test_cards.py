"""The profile and recap images, and the words that they show."""

import io
from collections import Counter

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.support.chat import write_chat
from tests.support.command import run_cli
from tests.support.guild_fixture import get_replies, get_reply_text
from whosaid_bot.core import messages
from whosaid_bot.core.ingestion import HISTORY
from whosaid_bot.features.guess import cards
from whosaid_bot.features.guess.cards import canvas, text
from whosaid_bot.features.guess.rules import recap, terminal, titles, topics, vocabulary
from whosaid_bot.features.guess.rules.profile import MemberProfile
from whosaid_bot.locales import LANGUAGES, get_catalogue
from whosaid_bot.message import Message, MessageSource
from whosaid_classifier.authors import Clue, Post, Report
from whosaid_classifier.words import split_words


def find_whole_words(*texts):
    return set(vocabulary.find_whole_words(Post("a", text, words=split_words(text)) for text in texts))


@pytest.fixture
def drawn_words(monkeypatch):
    """The words of each word cloud that is drawn."""
    clouds, draw_cloud = [], canvas.Canvas.draw_cloud

    def record_words(self, box, words, empty_text):
        clouds.append(set(words))
        draw_cloud(self, box, words, empty_text)

    monkeypatch.setattr(canvas.Canvas, "draw_cloud", record_words)
    return clouds


@pytest.mark.parametrize(
    ("message", "word", "fragment"),
    [
        ("nice try :P", "try", "P"),
        ("see main.py or app_config now", "now", "py"),
        ("観覧車から公園を見た", "公園", "観覧"),
        ("ラーメンいいっすね", "ラーメン", "すね"),
        ("2020년에 부산 갔어", "부산", "년에"),
        ("케이크 만들 수 있어", "케이크", "만들"),
        ("케이크 만들 생각이야", "케이크", "만들"),
        ("케이크 먹을 수 있어", "케이크", "먹을"),
        ("料理が出来ます", "料理", "出来"),
        ("漢字は読みづらい", "漢字", "づらい"),
        ("영화 배우들연기어색해서영", "영화", "배우들연기어색해서영"),
        ("the ||butler|| did it, that butler", "did", "butler"),
    ],
)
def test_only_whole_words_are_found(message, word, fragment):
    words = find_whole_words(message)
    assert word in words and fragment not in words


def test_topics_merge_spellings_and_leave_out_everyday_words():
    counts = Counter(
        {"the": 9, "lol": 9, "今日": 9, "Ramen": 2, "ramen": 3, "영화": 2, "영화를": 2, "公園": 1, "재밌다": 8}
    )
    assert topics.rank_topics(counts, 9) == ["ramen", "영화", "公園"]


def test_topics_are_nouns_without_their_particles():
    counts = Counter(dict.fromkeys(["うどん", "絶対", "ぴょん", "ポメチワ", "케이크를", "고양이", "봤지만", "만든"], 1))
    assert topics.rank_topics(counts, 9) == ["うどん", "ポメチワ", "케이크", "고양이"]


@pytest.mark.parametrize(
    ("template", "habit", "non_habit"),
    [
        ("{} nice try :P", ":P", "P"),
        ("lol {} is in main.py", "lol", "py"),
        ("{} goes with the :pepe:", ":pepe:", "with the"),
        ("うどん{}でござる", "ござる", "うどん"),
        ("なんか{}おじいちゃん", "なんか", "おじいちゃん"),
        ("그냥 {}년에", "그냥", "년에"),
        ('{} "ha" www', "www", '"'),
    ],
)
async def test_a_habit_is_no_noun_or_fragment(guild_registry, template, habit, non_habit):
    guild_context = await guild_registry.open("1")
    chat = [
        Message(f"{author}{index}", author, text.format(index), source=MessageSource.JSON_LINES)
        for author, text in {"a": template, "b": "ᚠᚢᚦ {} ᚱ", "c": "ᚷᚹ {} ᚺ", "d": "ᚾᛁ {} ᛃ"}.items()
        for index in range(10)
    ]
    await messages.ingest_messages(guild_context, chat, HISTORY)
    habits = {clue.text for clue in (await terminal.build_profile(guild_context, "a")).habits}
    assert habit in habits and non_habit not in habits


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_trait_has_a_title(language):
    translate = get_catalogue(language)
    assert len({translate(f"title-{trait}") for trait in titles.TRAITS}) == len(titles.TRAITS)
    assert len({translate(f"title-{trait}-adjective") for trait in titles.TRAITS}) == len(titles.TRAITS)


def test_a_title_follows_the_first_two_different_traits():
    habits = [Clue("full_width", "ｗｗ", 9, 1), Clue("ends", "笑", 5, 1), Clue("short", "", 2, 1)]
    assert titles.format_title(get_catalogue("en"), habits) == "The Snappy Giggle Machine"
    assert titles.format_title(get_catalogue("en"), []) == "Master of Disguise"


@settings(max_examples=60)
@given(st.text(max_size=12))
@example("𝓕𝓪𝓷𝓬𝔂 ꧁👨\u200d👩\u200d👧🇯🇵❤️꧂ สมชาย z̷̢̛͖͓a\u202e")
def test_no_character_is_drawn_in_a_font_that_lacks_it(name):
    assert all(text.has_glyphs(run.text, run.font_path) for run in text.assign_fonts(name))


@pytest.mark.parametrize("name", ["\u3164", "\u200b \u2800"])
def test_an_invisible_name_is_drawn_as_question_marks(name):
    assert text.assign_fonts(name) == [("???", text.PRIMARY_FONT)]


def test_a_card_shows_the_avatar_and_survives_an_odd_name_and_no_words():
    avatar = io.BytesIO()
    Image.new("RGB", (256, 256), "#123456").save(avatar, "PNG")
    png = cards.render_profile_card(get_catalogue("ko"), "🌸\n" + "W" * 200, avatar.getvalue(), MemberProfile(1))
    assert Image.open(io.BytesIO(png)).getpixel((144, 144)) == (0x12, 0x34, 0x56)


def test_an_award_goes_to_the_best_member_who_may_be_named():
    per_author = {"ann": (10, 10), "bo": (8, 10), "cy": (1, 10), "few": (0, 1)}
    report = Report(31, 0, 0, 0, 0, 0, 0, (), per_author, ())
    candidates = recap.compute_recap([], dict.fromkeys(per_author, 50), report).award_candidates
    assert recap.select_awards(candidates, dict.fromkeys(["bo", "cy", "few"], "name")) == [
        ("recognizable", "bo", 0.8),
        ("disguised", "cy", 0.1),
    ]


def test_awards_name_as_many_members_as_they_can():
    winners = {"recognizable": "ann", "disguised": "bo", "talkative": "ann", "laughing": "ann", "curious": "cy"}
    candidates = [recap.Award(award_type, author, 1) for award_type, author in winners.items()]
    awards = recap.select_awards(candidates, dict.fromkeys(winners.values(), "name"))
    assert [award.type for award in awards] == ["recognizable", "disguised", "curious", "talkative"]


def test_a_link_is_no_question_and_no_laughter():
    texts = {"ann": "https://example.com/a?w=1 w/ milk", "bo": "LOL why?", "cy": "fine"}
    sample = [Post(author, text) for author, text in texts.items()] * 10 + [Post("cy", "lol ok?")]
    report = Report(0, 0, 0, 0, 0, 0, 0, (), {}, ())
    candidates = recap.compute_recap(sample, dict.fromkeys(texts, 10), report).award_candidates
    assert [award.author for award in candidates if award.type in ("laughing", "curious")] == ["bo", "bo"]


async def test_public_cards_use_only_shared_channels_and_a_noun_is_no_habit(guild_fixture, drawn_words):
    await guild_fixture.opt_in_channels(guild_fixture.general, guild_fixture.secret)
    await guild_fixture.send_demo_chat()
    takeru = guild_fixture.takeru
    guild_fixture.backend.add_member_role(guild_fixture.guild.id, takeru.id, guild_fixture.staff_role.id)
    for index in range(12):
        guild_fixture.create_message(guild_fixture.secret, takeru, f"zanzibar {index} 秘密基地")
    guild_fixture.set_latency(0.01)
    private_profile = get_replies(await takeru.slash(guild_fixture.general, "whosaid-me profile"))[0]
    habits_line = next(line for line in private_profile.embeds[0].description.splitlines() if "Habits" in line)
    assert "zanzibar" not in habits_line and "基地" not in habits_line
    await takeru.click(private_profile, label="Post to this channel")
    private_stats = await takeru.slash(guild_fixture.general, "whosaid-stats")
    public_stats = await guild_fixture.maya.slash(guild_fixture.general, "whosaid-stats")
    assert ["zanzibar" in words for words in drawn_words] == [True, False, True, False]
    assert private_stats.ephemeral and "zanzibar" not in get_reply_text(public_stats)
    public_messages = guild_fixture.general.history(viewer=guild_fixture.maya)[-2:]
    assert [message.attachments[0].filename for message in public_messages] == ["profile.png", "recap.png"]


def test_the_terminal_draws_both_cards_and_never_overwrites_an_export(tmp_path, monkeypatch, drawn_words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").touch()
    chat_path = write_chat(tmp_path / "chat.jsonl", 120)
    run_cli("import", chat_path)
    run_cli("profile", "ben", "--card", "ben.png", "--language", "ja")
    run_cli("stats", "--card", "recap.png")
    assert [Image.open(name).width for name in ("ben.png", "recap.png")] == [canvas.WIDTH] * 2
    assert all("ramen" in words for words in drawn_words)
    assert "ending in .png" in run_cli("stats", "--card", chat_path, status=2)
    assert "Can't write" in run_cli("stats", "--card", "missing/recap.png", status=1)
