"""Finding files, and JSON Lines."""

import os

import pytest

from whosaid_bot.errors import WhosaidError
from whosaid_bot.importers import ChatFile, find_chats, read_labels, read_text_groups, read_texts
from whosaid_bot.message import Message, MessageSource, is_snowflake

SNOWFLAKE = "1200000000000000002"
VALID_ROW = '{"author": "a", "text": "fine", "label": "ham"}\n'


def find_files(paths):
    return [file.path for file in find_chats(paths).files]


def read_ids(path):
    return [message.id for message in ChatFile(path)]


def test_a_row_becomes_a_message(write_file):
    row = {"id": int(SNOWFLAKE), "author": 7, "channel": 8.0, "timestamp": "1970-01-01T09:00:01+09:00", "text": "猫"}
    assert list(ChatFile(write_file([row]))) == [
        Message(SNOWFLAKE, "7", "猫", "8", sent_at=1000, source=MessageSource.JSON_LINES)
    ]


def test_other_ids_collide_with_no_snowflake_and_no_other_channel(write_file):
    channel_id_pairs = [
        ("a", "1"),
        ("b", "1"),
        ("a:b", "c"),
        ("a", "b:c"),
        (SNOWFLAKE[:-1], SNOWFLAKE[-1]),
        (None, "1"),
    ]
    message_ids = read_ids(
        write_file(
            [{"channel": channel, "id": raw_id, "author": "a", "text": "x"} for channel, raw_id in channel_id_pairs]
        )
    )
    assert len(set(message_ids)) == len(channel_id_pairs)
    assert not any(map(is_snowflake, message_ids))


def test_rows_without_ids_all_count_and_are_known_again_in_a_longer_file(write_file):
    hello = {"author": "a", "text": "hello"}
    rows = [hello, hello, hello | {"author": "b"}, hello | {"timestamp": 5}, hello]
    first_ids = read_ids(write_file(rows))
    assert len(set(first_ids)) == len(rows)
    assert read_ids(write_file([{"author": "c", "text": "new"}, *rows], "longer.jsonl"))[1:] == first_ids


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff{"author": "a", "text": "が"}\r\n\r\n\ufeff{"author": "b", "text": "y"}',
        '{"author": "a", "text": "が"}\r{"author": "b", "text": "y"}\r',
        ' {"Author": "a", "TEXT": "か\u3099", "extra": [1]} \n{"author": "b", "text": "y", "id": null}\n \n',
    ],
)
@pytest.mark.parametrize("name", ["saved.json", "saved.txt"])
def test_a_file_saved_another_way_gives_the_same_rows(write_file, content, name):
    assert read_ids(write_file(content, name)) == read_ids(
        write_file([{"author": "a", "text": "が"}, {"author": "b", "text": "y"}])
    )


def test_each_pass_tracks_skipped_rows_and_position(write_file):
    rows = [{"author": "a", "text": text} for text in ["", " \n", None, "x" * 6001, *["x" * 6000] * 20]]
    chat = ChatFile(write_file([*rows, {"author": None, "text": "x"}]))
    for _ in range(2):
        positions = [chat.position for _ in chat]
        assert len(positions) == 20
        assert positions[0] < positions[10] < chat.position == chat.size
        assert chat.skipped == {"no text": 3, "over 6,000 characters": 1, "no author": 1}


def test_nul_and_lone_surrogates_are_replaced_everywhere(write_file):
    (message,) = ChatFile(write_file([dict.fromkeys(["id", "author", "channel", "text"], "\0\ud800")]))
    assert {message.author, message.channel, message.text, message.id[-2:]} == {"\ufffd\ufffd"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"author": "a", "text": "secret', "not JSON"),
        ('["secret"]', "array"),
        ('"secret"', "single JSON object"),
        ('{"author": "a", "text": "secret"} {}', "single JSON object"),
        ('{"text": "secret"}', 'no "author"'),
        ('{"author": "secret"}', 'no "text"'),
        ('{"author": "a", "text": ["secret"]}', "must be a string"),
        ('{"author": true, "text": "secret"}', "string or a number"),
        ('{"author": 1.0e17, "text": "secret"}', "rounded"),
        ('{"author": "a", "id": "1.2E+18", "text": "secret"}', "rounded"),
        ('{"author": "a", "text": "x", "timestamp": "secret"}', "date"),
        pytest.param('{"text": "secret", "author": "' + "a" * 257 + '"}', "256", id="long id"),
        pytest.param('{"text": ' + "[" * 500_000, "nested", id="deep"),
        pytest.param('{"text": "' + "secret" * 200_000 + '"}', "1,000,000", id="long line"),
    ],
)
def test_a_malformed_line_is_named_without_its_text(write_file, line, cause):
    with pytest.raises(WhosaidError, match=rf"chat\.jsonl, line 3: .*{cause}") as raised:
        read_ids(write_file(f"{VALID_ROW}\n{line}\n{VALID_ROW}"))
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(("encoding", "line"), [("cp932", "line 1001"), ("utf-16", "line 1"), ("utf-16-le", "jsonl")])
def test_another_encoding_is_refused_at_its_first_line(write_file, encoding, line):
    with pytest.raises(WhosaidError, match=f"{line}: this is not UTF-8"):
        read_ids(write_file((VALID_ROW * 1000 + '{"author": "a", "text": "猫"}').encode(encoding)))


def test_labels_are_read_and_checked(write_file):
    rows = [{"label": "spam", "text": "a", "note": 1}, {"label": "Ham ", "text": "b"}]
    assert list(read_labels(write_file(rows))) == [("a", True), ("b", False)]
    with pytest.raises(WhosaidError, match='line 3: "label" must be'):
        list(read_labels(write_file([*rows, {"label": 1, "text": "c"}])))


@pytest.mark.parametrize("read", [read_labels, read_texts, read_text_groups])
def test_a_path_may_be_a_string(write_file, read):
    path = write_file(VALID_ROW)
    assert list(read(str(path))) == list(read(path)) != []


@pytest.mark.parametrize(
    "date_fields",
    [
        {"date": "2024-01-25 18:00"},
        {"Created_At": 1706205600},
        {"sentAt": "25/01/2024 18:00"},
        {"日付": "2024/1/25", "時刻": "18:00"},
    ],
)
def test_json_lines_has_the_dates_and_ids_of_the_same_table(write_file, date_fields):
    row = {"author": "a", "text": "hi"} | date_fields
    table = write_file(f"{','.join(row)}\n{','.join(map(str, row.values()))}", "chat.csv")
    [message] = ChatFile(write_file([row]))
    assert [message] == list(ChatFile(table)) and message.sent_at == 1706205600_000


def test_empty_and_unusual_texts_are_yielded(write_file):
    texts = ["", " ", "\0", "a\u2028b", "x" * 6000]
    assert list(read_texts(write_file([{"text": text} for text in texts]))) == ["", " ", "\ufffd", *texts[3:]]


@pytest.mark.parametrize("read", [read_labels, read_texts])
def test_over_long_text_is_an_error_outside_chat(write_file, read):
    with pytest.raises(WhosaidError, match=r"line 1: .*6,001 characters"):
        list(read(write_file([{"label": "ham", "text": "x" * 6001}])))


def test_directories_give_their_chat_files_once_and_in_order(write_file, tmp_path):
    expected = [
        write_file("", name) for name in ["a.json", "a [part 2].json", "a [part 10].json", "b/c.CSV", "d.ndjson"]
    ]
    for name in ["notes.txt", "._a.json", ".git/e.json", "a.json_Files/sticker.json"]:
        write_file("", name)
    assert find_files([tmp_path, tmp_path / "b/../a.json"]) == expected


@pytest.mark.parametrize("read", [lambda path: find_files([path]), ChatFile, lambda path: list(read_texts(path))])
def test_a_missing_file_is_named(tmp_path, read):
    with pytest.raises(WhosaidError, match=r"Can't read .*gone\.jsonl"):
        read(tmp_path / "gone.jsonl")


def test_a_directory_without_chat_is_an_error(tmp_path):
    with pytest.raises(WhosaidError, match="no chat file"):
        find_files([tmp_path])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_since_a_second_pass_would_find_nothing(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(WhosaidError, match="not a regular file"):
        ChatFile(tmp_path / "pipe")


def test_rows_keep_the_ids_that_databases_already_have(write_file):
    rows = [{"author": "a", "text": "猫", "note": "2024-01-25"}] * 2 + [
        {"author": 7, "text": "x", "timestamp": "2024/1/25"}
    ]
    table = "Author,Date,Content\nmugi,25-Jan-24 06:00 PM,ねむい\n"
    assert read_ids(write_file(rows)) + read_ids(write_file(table, "old.csv")) == [
        "r5692951b46db804e515b",
        "r5692951b46db804e515b.1",
        "re5a27b8fa5d9396ccc4f",
        "rd34778e1261e916aad0a",
    ]


@pytest.mark.parametrize(
    ("texts", "cause"), [("a", "list of strings"), ([1], "list of strings"), (["a"] * 51, "at most 50")]
)
def test_several_texts_are_read_and_checked(write_file, texts, cause):
    rows = [{"text": "a"}, {"Texts": ["b", "c"]}, {"texts": []}]
    assert list(read_text_groups(write_file(rows))) == [("a",), ("b", "c"), ()]
    with pytest.raises(WhosaidError, match=f"line 4: .*{cause}"):
        list(read_text_groups(write_file([*rows, {"texts": texts}])))
