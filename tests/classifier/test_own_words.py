"""Which part of a message counts as its author's style."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whosaid_classifier.own_words import own_words

COMMANDS = [
    *("!play never gonna give you up", "!!skip", "m!skip", "t!daily <@1>", ";;play x", "/rank me", " !rank"),
    *("$wa", "$im rem", ".help", ".play some long song name", "-p song", "?ban <@1> spam", "k.help", "+rep"),
    *("!재생 노래", "!おみくじ"),
]
PROSE = [
    *(
        "!!!",
        "!?",
        "！",
        "！びっくりした",
        "$5 is too much",
        "...ok",
        ".net is fine",
        "+1",
        "-_-",
        "-5 degrees",
        "~nya",
    ),
    *("ok!thanks", "hi!how are you", "/r/python is down", "$HOME is unset", "?", "? what", "e.g. this", "try !play"),
    *(">_<", ">w< so cute", "> <", "＞＜", ">5 people came", ">>1 乙", ">:(", "a > b", "- milk\n- eggs"),
    *("use `ls` here", "at 10:30", "at home (finally)", "2025-01-31 12:00 集合", "[21:00] raid", "INFO: we moved"),
    *("Error: me", "  spaces stay  ", ""),
]


@pytest.mark.parametrize("text", COMMANDS)
def test_a_command_for_another_bot_leaves_nothing(text):
    assert own_words(text) == ""


@pytest.mark.parametrize("text", PROSE)
def test_ordinary_text_is_unchanged(text):
    assert own_words(text) == text


@pytest.mark.parametrize(
    "removed_text",
    [
        "> are you coming?",
        ">are you coming?\r",
        "＞明日来る？",
        "> one\n> two",
        "```py\nprint(1)\n\nprint(2)\n```",
        "2025-01-31 12:00:00,123 ERROR disk full",
        "[12:00:00] [Server thread/INFO]: Done",
        "[WARN] low memory",
        'Traceback (most recent call last):\n  File "a.py", line 1\n    x()\nNameError: name x',
        "TypeError: x is undefined\n    at run (app.js:12:5)\n\tat a.B.main(B.java:3)",
    ],
)
def test_quotes_code_and_logs_are_removed(removed_text):
    assert own_words(removed_text) == ""
    assert own_words(f"{removed_text}\nそれな lol") == own_words(f"それな lol\n{removed_text}") == "それな lol"


def test_a_block_quote_runs_to_the_end():
    assert own_words("look\n>>> one\ntwo") == "look"


@settings(max_examples=400)
@given(st.lists(st.sampled_from(["```", "`", ">", "> ", ">>> ", "<", "\n", " ", "!", ".", "play", "[INFO]", "猫"])))
def test_a_second_pass_changes_nothing(pieces):
    once = own_words("".join(pieces))
    assert own_words(once) == once
