"""Timestamps that go back, in the layouts that don't mark where a message ends."""

from datetime import datetime

import pytest

from tests.support.exports import LAYOUTS, read_chat
from whosaid_bot.importers import ChatFile

pytestmark = pytest.mark.parametrize(
    "name", ["line_android_day_first.txt", "line_pc.txt", "kakao_android.txt", "kakao_windows.txt"]
)


def make_message(day, hour, minute, author, text):
    return datetime(2024, 11, day, hour, minute), author, text


CHAT = [
    make_message(20, 8, 0, "Ann", "morning"),
    make_message(20, 8, 1, "Bo", "hello"),
    make_message(20, 12, 0, "Ann", "look"),
    make_message(20, 12, 2, "Bo", "wow"),
    make_message(20, 18, 0, "Ann", "home"),
    make_message(21, 9, 0, "Bo", "again"),
]


@pytest.mark.parametrize("author", ["Cy", "Bo"])
@pytest.mark.parametrize("hour", [6, 11])
def test_a_message_that_is_out_of_order_is_kept_and_reported(write_file, name, author, hour):
    chat = [*CHAT[:3], make_message(20, hour, 45, author, "late"), *CHAT[3:]]
    text = LAYOUTS[name](chat)
    file = ChatFile(write_file(text, name))
    assert read_chat(file.path) == chat and len(list(file)) == len(chat)
    line_number = text[: text.index("late")].count("\n") + 1
    assert f"goes back at line {line_number}." in file.remarks[0]


@pytest.mark.parametrize(
    "chat",
    [
        pytest.param([*CHAT[:3], make_message(20, 11, 55, "Cy", "late"), *CHAT[3:]], id="late delivery"),
        pytest.param(
            [make_message(20, 1, 50, "Bo", "up"), make_message(20, 1, 5, "Ann", "still"), *CHAT], id="summer time"
        ),
        pytest.param(
            [*CHAT[:4], *(make_message(20, hour, 0, "Bo", "away") for hour in (5, 7, 11)), *CHAT[4:]], id="zone"
        ),
    ],
)
def test_decreasing_timestamps_lose_no_message(write_file, name, chat):
    assert read_chat(write_file(LAYOUTS[name](chat), name)) == chat


def test_exports_concatenated_out_of_order_are_kept_and_reported(write_file, name):
    path = write_file(LAYOUTS[name](CHAT[5:]) + LAYOUTS[name](CHAT[:5]), name)
    file = ChatFile(path)
    assert read_chat(path) == CHAT[5:] + CHAT[:5]
    assert len(list(file)) == len(CHAT) and "goes back at line" in file.remarks[0]
