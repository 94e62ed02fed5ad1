from datetime import UTC, datetime

import pytest

from whosaid_bot.errors import WhosaidError
from whosaid_bot.importers import ChatFile, ReadOptions
from whosaid_bot.message import MessageSource

AUTHOR = "110000000000000011"
CHANNEL = "330000000000000033"
HEADER = "AuthorID,Author,Date,Content,Attachments,Reactions\n"


def make_row(date="2024-03-25T18:07:00", content="ねむい", author=AUTHOR, name="mugi"):
    return f'"{author}","{name}","{date}","{content}","",""\n'


@pytest.fixture
def open_chat(tmp_path):
    def chat(content, name="chat.csv", **options):
        (tmp_path / name).write_bytes(content.encode())
        return ChatFile(tmp_path / name, ReadOptions(**options))

    return chat


def format_times(messages):
    return [f"{datetime.fromtimestamp(message.sent_at / 1000, UTC):%Y-%m-%d %H:%M}" for message in messages]


def test_a_row_becomes_a_message_in_the_channel_that_the_file_is_named_for(open_chat):
    name = f"Club [2024] - talk [{CHANNEL}] [part 2].csv"
    (message,) = open_chat(HEADER + make_row("1970-01-01T09:00:01.2340000+09:00", 'a ""b""\nc'), name)
    assert (message.author, message.author_name, message.text) == (AUTHOR, "mugi", 'a "b"\nc')
    assert (message.channel, message.sent_at, message.source) == (CHANNEL, 1234, MessageSource.CSV_EXPORT)


def test_system_lines_and_empty_rows_are_skipped(open_chat):
    texts = ["Joined the server.", "Started a call that lasted 3 minutes.", "", "Joined the server. Hi!"]
    file = open_chat(HEADER + "".join(make_row(content=text) for text in texts))
    assert [message.text for message in file] == texts[-1:]
    assert file.skipped == {"system message": 2, "no text": 1}


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + (HEADER + make_row(content="a\nb")).replace("\n", "\r\n"),
        "sep=;\n" + (HEADER + make_row(content="a\nb")).replace(",", ";"),
        "My export\n\n" + HEADER.upper() + ",,,,,\n\n" + make_row(content="a\nb") + HEADER,
        f'content\tdate\tauthor\tauthor_id\n"a\nb"\t2024/3/25 18:07\tmugi\t\'{AUTHOR}',
    ],
)
def test_a_file_saved_another_way_gives_the_same_message(open_chat, content):
    assert list(open_chat(content)) == list(open_chat(HEADER + make_row(content="a\nb")))


@pytest.mark.parametrize(
    "date",
    [
        "25-Mar-24 06:07 PM",
        "03/25/2024 6:07\u202fPM",
        "3/25/24 18:07",
        "25/03/2024 6:07 p.m.",
        "25.03.2024 18:07",
        "2024/03/25 18:07:41",
        "2024年3月25日(月) 午後6時7分",
        "2024. 3. 25. 오후 6:07",
        "Monday, March 25th, 2024 at 6:07 PM",
        "Mon, 25 Mar 2024 18:07:41 GMT",
        "2024-03-25T18:07:41.1230000Z",
        "45376.75486111",
        "1711390061",
        "1711390061123",
        "20240325180741",
    ],
)
def test_every_spelling_of_a_date_gives_the_same_time_and_id(open_chat, date):
    (message,), (plain,) = list(open_chat(HEADER + make_row(date))), list(open_chat(HEADER + make_row()))
    assert format_times([message]) == ["2024-03-25 18:07"]
    assert message.id == plain.id


def test_an_export_with_zones_has_the_ids_of_one_without(open_chat):
    old = list(open_chat(HEADER + make_row("25-Mar-24 12:07 AM") * 2))
    new = list(open_chat(HEADER + make_row("2024-03-25T00:07:01+09:00") + make_row("2024-03-25T00:07:59+09:00")))
    assert [message.id for message in old] == [message.id for message in new]
    assert old[0].id != old[1].id
    assert format_times(new)[0] == "2024-03-24 15:07"


@pytest.mark.parametrize(
    ("dates", "order", "first"),
    [
        (["01/02/2024 6:00 PM", "13/02/2024 6:00 PM"], None, "2024-02-01"),
        (["01/02/2024 18:00", "01/13/2024 18:00"], "dmy", "2024-01-02"),
        (["01/02/2024 6:00 PM"], None, "2024-01-02"),
        (["01/02/2024 6:00 PM"], "dmy", "2024-02-01"),
        (["01.02.2024 18:00"], None, "2024-02-01"),
        (["02/02/2024 18:00"], None, "2024-02-02"),
    ],
)
def test_date_order_comes_from_the_file_then_the_option_then_the_layout(open_chat, dates, order, first):
    assert format_times(open_chat(HEADER + "".join(map(make_row, dates)), date_order=order))[0] == f"{first} 18:00"


@pytest.mark.parametrize(
    ("rows", "expected_error"),
    [
        (make_row("01/02/2024 18:00"), "line 4: .*--date-order"),
        (make_row("24/01/25 18:00"), "line 4: .*--date-order"),
        (make_row("13/02/2024 18:00") + make_row("02/13/2024 18:00"), "line 5: the date"),
        (make_row("secret", "a\nb"), "line 4: the date"),
        (make_row(author="1.1E+17"), "line 4: .*rounded"),
        (make_row(author="secret"), "line 4: AuthorID"),
        (f'"{AUTHOR}","mugi","2024-03-25","secret\nmore\n', "line 4: .*not valid CSV"),
        (f"{AUTHOR},mugi,2024-03-25,secret,a,b,c\n", "line 4: .*this row has 7"),
        ("secret\n", "line 4: .*this row has 1"),
        pytest.param(make_row(content="secret" * 30_000), "line 4: .*field limit", id="long field"),
    ],
)
def test_a_malformed_row_is_named_without_its_text(open_chat, rows, expected_error):
    with pytest.raises(WhosaidError, match=rf"chat\.csv, {expected_error}") as raised:
        list(open_chat(HEADER + make_row(content="two\nlines") + rows))
    assert "secret" not in str(raised.value)


def test_ids_that_all_end_in_zeros_are_refused_but_one_is_not(open_chat):
    rounded = make_row(author="110000000000001000", name="aki")
    assert len(list(open_chat(HEADER + rounded + make_row()))) == 2
    with pytest.raises(WhosaidError, match="line 2: every AuthorID has been rounded"):
        list(open_chat(HEADER + rounded + make_row(author="220000000000002000")))


def test_the_oldest_layout_uses_names_as_authors(open_chat):
    (message,) = open_chat('Author;Date;Content;Attachments;\n"mugi#1234";"25-Mar-19 06:07 PM";"hi";"";\n')
    assert message.author == "mugi#1234"


def test_in_the_oldest_layout_a_name_of_digits_is_not_a_members_id(open_chat):
    (message,) = open_chat(f"Author,Date,Content\n{AUTHOR},2019-03-25,hi\n")
    assert message.author == f"name:{AUTHOR}"


def test_another_table_is_refused(open_chat):
    with pytest.raises(WhosaidError, match="line 1: there is no header"):
        list(open_chat("name,price\ntea,3\n"))
