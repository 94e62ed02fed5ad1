"""Properties that hold for every format."""

import json
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.exports import CHAT, LAYOUTS, make_slack_files, read_chat, write_slack
from whosaid_bot.errors import WhosaidError
from whosaid_bot.importers import ChatFile, ReadOptions, find_chats
from whosaid_bot.message import MessageSource, is_snowflake
from whosaid_bot.names import normalize_name
from whosaid_classifier.authors import AuthorModel

ENCODERS = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: f"\n \n{text}\n\n".encode(),
    "decomposed": lambda text: normalize("NFD", text).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_messages_and_ids_however_it_was_saved(write_file, name):
    source = MessageSource.OTHER_APP if name.startswith(("line", "kakao")) else MessageSource.JSON_LINES
    reference = ChatFile(write_file(LAYOUTS["table.csv"](CHAT), "reference.csv"))
    expected = [replace(message, source=source) for message in reference]
    for encoder_name, encode in ENCODERS.items():
        path = write_file(encode(LAYOUTS[name](CHAT)), name.upper() if encoder_name == "windows" else name)
        assert (encoder_name, read_chat(path), list(ChatFile(path))) == (encoder_name, CHAT, expected)


@pytest.mark.parametrize("name", LAYOUTS)
def test_another_encoding_is_read_only_when_it_is_named(write_file, name):
    path = write_file(LAYOUTS[name](CHAT).encode("utf-16"), name)
    assert read_chat(path, encoding="utf-16") == CHAT
    with pytest.raises(WhosaidError, match=r"not UTF-8.*--encoding"):
        read_chat(path)


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_an_unknown_encoding_is_named(write_file, encoding):
    with pytest.raises(WhosaidError, match=f"no encoding called {encoding}"):
        read_chat(write_file("author,text\n", "chat.csv"), encoding=encoding)


@pytest.mark.parametrize("name", [name for name in LAYOUTS if name.endswith(".txt")])
def test_joined_exports_add_no_header_to_a_message(write_file, name):
    assert read_chat(write_file(LAYOUTS[name](CHAT[:3]) + "\ufeff" + LAYOUTS[name](CHAT[3:]), name)) == CHAT


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_name_that_looks_like_a_discord_id_is_not_one(write_file, name):
    file = ChatFile(write_file(LAYOUTS[name]([(CHAT[0][0], "110000000000000011", "hello there")]), name))
    [message] = file
    assert not is_snowflake(message.author) and message.author_name == "110000000000000011"
    assert "whosaid map" in file.remarks[0]


NAME_SPELLINGS = ["Zoé Li", "Zoé\xa0Li", "Zoé  Li", "\u200eZoé Li", "Zoé Li ", "Zoe\u0301 Li", "Zoé Li\u200b"]
NAME_LAYOUTS = LAYOUTS | {
    "chat.jsonl": lambda chat: "\n".join(
        json.dumps({"author": name, "text": text, "timestamp": str(sent_at)}) for sent_at, name, text in chat
    ),
    "discord.csv": lambda chat: "Author,Date,Content\n" + "".join(f"{row[1]},{row[0]},{row[2]}\n" for row in chat),
}


@pytest.mark.parametrize("name", NAME_LAYOUTS)
def test_every_spelling_of_a_name_gives_the_same_author_and_ids(write_file, name):
    def read_messages(authors):
        chat = [(CHAT[0][0], author, f"{index}  hi") for index, author in enumerate(authors)]
        return list(ChatFile(write_file(NAME_LAYOUTS[name](chat), name)))

    messages = read_messages(NAME_SPELLINGS)
    assert [(message.author, message.text[1:]) for message in messages] == [("Zoé Li", "  hi")] * len(NAME_SPELLINGS)
    assert messages == read_messages(["Zoé Li"] * len(NAME_SPELLINGS))


def test_slack_users_whose_names_differ_only_invisibly_stay_distinct(tmp_path):
    files = make_slack_files([(CHAT[0][0], name, "hi") for name in NAME_SPELLINGS[:2]])
    assert [row[1] for row in read_chat(write_slack(tmp_path / "a.zip", files))] == ["Zoé Li (U0)", "Zoé Li (U1)"]


@given(st.text("ae\u0301 \t\xa0\u3000\u200b\u200e\u2000", max_size=8))
def test_normalizing_a_name_is_idempotent_and_never_empties_it(name):
    normalized_name = normalize_name(name)
    assert normalize_name(normalized_name) == normalized_name
    assert bool(normalized_name) == bool(name.strip())


WORDS = st.sampled_from(["ok", "ねこ", "네", ":", "a,b", "[x]", "12:30", "it's", '5"', "😀", "-", "2024"])
LINES = st.lists(WORDS, min_size=1, max_size=4).map(lambda words: " ".join(["so", *words]))
AUTHORS = ("Ann", "Bo Li", "山田　花子", "[길드] 별", "x,y")
MESSAGES = st.tuples(
    st.integers(0, 900),
    st.sampled_from(AUTHORS),
    st.lists(LINES, min_size=1, max_size=3).map("\n".join),
)


@pytest.mark.parametrize("name", LAYOUTS)
@settings(max_examples=20)
@given(messages=st.lists(MESSAGES, min_size=1, max_size=6))
def test_any_chat_is_read_back_as_it_was_written(write_file, name, messages):
    chat, sent_at = [], datetime(2023, 12, 30)
    for minutes, author, text in messages:
        sent_at += timedelta(minutes=minutes)
        chat.append((sent_at, author, text))
    assert read_chat(write_file(LAYOUTS[name](chat), name), date_order="dmy", names=AUTHORS) == chat


@pytest.mark.parametrize("name", LAYOUTS)
@settings(max_examples=30)
@given(start=st.integers(0, 600), length=st.integers(0, 40), junk=st.text('\n\t ",:[]{}0-/\0', max_size=4))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(write_file, name, start, length, junk):
    text = LAYOUTS[name](CHAT)
    path = write_file(text[:start] + junk + text[start + length :], name)
    try:
        assert all(author and text for _, author, text in read_chat(path))
    except WhosaidError as error:
        assert name in str(error)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", f"{'=' * 62}\nGuild: Club\nChannel: talk\n{'=' * 62}\n", "Exporter's TXT.*as JSON"),
        ("a.html", '<!DOCTYPE html>\n<html lang="en">', "Exporter's HTML.*as JSON"),
        ("a.xlsx", b"PK\x03\x04\xff", "spreadsheet.*CSV"),
        ("a.tar.gz", b"\x1f\x8b", "Unpack"),
        ("a.txt", "1/2/24, 9:05 AM - Ann: hello\n", "WhatsApp"),
        ("result.json", '{\n "name": "Club",\n "type": "private_group",\n "messages": []\n}', "Telegram"),
        ("2024-11-02.json", '[{"type": "message", "user": "U1", "ts": "1.000100", "text": "a"}]', "one day of a Slack"),
        ("a.txt", "Dear diary\n", "no format.*LINE, KakaoTalk"),
        ("a.txt", "Club\nDate Saved : today\n\n8 Maret 2025 09.05, Ann : a\n", "Korean or English"),
        ("a.txt", "[LINE] Club\nSaved on: today\n\n2025/03/08(Sat)\n09:05 Ann hello\n", "a tab"),
    ],
)
def test_an_unsupported_file_is_rejected_with_its_format_name(write_file, name, content, cause):
    with pytest.raises(WhosaidError, match=cause):
        read_chat(write_file(content, name))


def test_a_directory_skips_empty_exports_and_says_which_other_files_it_left_out(write_file, tmp_path):
    for name, content in {"quiet.json": "", "quiet.csv": "\ufeff\r\n", "notes.txt": "Dear diary"}.items():
        write_file(content, name)
    write_file(LAYOUTS["line_ios.txt"](CHAT), "line.txt")
    files, [left_out] = find_chats([tmp_path])
    assert [(file.path.name, len(list(file))) for file in files] == [
        ("line.txt", 5),
        ("quiet.csv", 0),
        ("quiet.json", 0),
    ]
    assert "notes.txt" in left_out and "empty" in files[1].remarks[0]


@pytest.mark.parametrize("columns", [None, "author=1,text=2"])
def test_stray_files_in_a_directory_are_not_learned_and_do_not_stop_it(write_file, tmp_path, columns):
    unrelated_files = {
        "README.txt": "| Name | Comment |\n|---|---|\n| a.json | general |\n",
        "example.txt": '{"author": "Ann", "text": "an example"}',
        "list.tsv": "name\tcomment\na\tb\nend of list",
        "unclear.txt": "2024.11.02 土曜日\n09:00 Ann hi\n09:01 Ken Sato see you",
    }
    for name, content in unrelated_files.items():
        write_file(content, name)
    write_slack(tmp_path / "dump.zip", {"users.json": []})
    chat = write_file("author,text\nAnn,hi", "chat.csv")
    files, left_out = find_chats([tmp_path], ReadOptions(columns=columns))
    assert [file.path for file in files] == [chat] and len(left_out) == len(unrelated_files) + 1


@pytest.mark.parametrize("name", [name for name in LAYOUTS if name.endswith((".txt", ".csv"))])
def test_a_log_in_a_tables_cell_does_not_decide_the_format(write_file, name):
    chat = [(CHAT[0][0], "Ann", "look\n" + LAYOUTS[name](CHAT[:1]).strip())]
    assert read_chat(write_file(LAYOUTS["table.csv"](chat), "a.csv")) == chat


def test_json_lines_is_not_taken_for_another_apps_export(write_file):
    assert len(read_chat(write_file([{"participants": 2, "author": "Ann", "text": "hi"}]))) == 1


def test_a_directory_with_nothing_readable_says_why(write_file, tmp_path):
    write_file("<!DOCTYPE html>", "talk.html")
    with pytest.raises(WhosaidError, match=r"no chat file.*as JSON"):
        find_chats([tmp_path])


def test_the_documented_example_trains_a_model_from_a_directory(write_file, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/importing.md").read_text("utf-8")
    write_file(LAYOUTS["kakao_windows.txt"](CHAT), "exports/talk.txt")
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python")[1].split("```")[0], {})
    assert AuthorModel.load("chat.model").message_counts() == {"Reed Warbler": 2, "すずな": 1, "보름": 2}
