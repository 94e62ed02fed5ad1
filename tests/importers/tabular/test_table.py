"""Tables and JSON arrays with any header."""

import csv
import io
from datetime import datetime

import pytest

from tests.support.exports import read_chat
from whosaid_bot.errors import WhosaidError

UNDATED = datetime(1970, 1, 1)
SENT_AT = datetime(2024, 3, 25, 18, 7)


@pytest.mark.parametrize(
    "content",
    [
        "author,text\nmugi,ねむい",
        "My chat, March\n\n TEXT ; User Name \n;\n\nねむい;mugi\n",
        "No.\t名前\tメッセージ\n1\tmugi\tねむい\n",
        "내용|작성자\nねむい|mugi\n내용|작성자\n",
        "| Ｎａｍｅ | Comment |\n|---|---|\n| mugi | ねむい |\n",
        "user_id,user_name,name,message,comment\n7,mugi,x,ねむい,y\n",
        "```csv\nauthor,text\nmugi,ねむい\n```\n",
        "name,text,time\nmugi,ねむい,18:07\n",
        '[{"author": "mugi", "text": "ねむい", "id": 1}, {}]',
        '{"speaker": "mugi", "utterance": "ねむい"}\n',
    ],
)
@pytest.mark.parametrize("name", ["chat.csv", "chat.txt"])
def test_the_usual_headers_need_no_option(write_file, content, name):
    assert read_chat(write_file(content, name)) == [(UNDATED, "mugi", "ねむい")]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("qui,quoi,quand\nmugi,hi,2024/3/25 18:07", "author=qui,text=Quoi,date=quand"),
        ("qui,quoi,quand\nmugi,hi,2024/3/25 18:07", "qui, quoi, quand"),
        ("qui,text,date\nmugi,hi,2024/3/25 18:07", "author=qui"),
        ("2024/3/25 18:07,7,mugi,hi", "date=1,author=3,text=4"),
        ("2024/3/25 18:07,7,mugi,hi", "date,,author,text"),
        ("date,name,name,text\n2024/3/25 18:07,x,mugi,hi", "date=1,author=3,text=4"),
        ('[{"qui": "mugi", "quoi": "hi", "quand": 1711390020}]', "qui,quoi,quand"),
        ('{"author": "x", "text": "hi", "qui": "mugi", "date": 1711390020}', "author=qui"),
    ],
)
def test_columns_names_what_the_header_does_not(write_file, content, columns):
    assert read_chat(write_file(content, "chat.txt"), columns=columns) == [(SENT_AT, "mugi", "hi")]


def test_naming_the_author_and_the_text_leaves_out_dates_that_cannot_be_read(write_file):
    assert read_chat(write_file("name,text,date\na,b,Tuesday", "a.csv"), columns="name,text") == [(UNDATED, "a", "b")]


@pytest.mark.parametrize(
    ("content", "columns", "expected_error"),
    [
        ("Title\nqui;quoi\na;b\n", None, 'line 2: .*found are: "qui", "quoi".*--columns'),
        ('[{"qui": "a", "quoi": "b"}]', None, 'found are: "qui", "quoi".*--columns'),
        ("author,text\na,b\n", "author=qui,text=text", 'found are: "author", "text"'),
        ("user,sender,text\na,b,c\n", None, '"user" or "sender"'),
        ("a,b\n", "author=1,text=3", "only 2 columns"),
        ("a,b\n", "auther=a", "Write --columns"),
        ("author,text\na,hello, there\n", None, "line 2: .*double quotes"),
        ("author,text,date\na,b,26/10/2566\n", None, "line 2: .*2566-10-26 is in the future"),
        ('[\n{"author": "a", "text": "b"},\n["a", "b"]\n]', None, "line 3: .*not a JSON object"),
        ('[{"author": "a", "text": "b"}] [', None, "broken"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(write_file, content, columns, expected_error):
    with pytest.raises(WhosaidError, match=expected_error):
        read_chat(write_file(content, "chat.csv"), columns=columns)


def test_the_list_of_columns_leaves_out_what_is_too_long_to_be_a_name(write_file):
    with pytest.raises(WhosaidError) as raised:
        read_chat(write_file(f"mugi,{'secret ' * 9}\n", "chat.csv"))
    assert "secret" not in str(raised.value)


def test_a_tsv_may_have_quotation_marks_as_typed_or_as_a_spreadsheet_saves_them(write_file):
    typed, saved = 'author\ttext\na\t"no" he said\n', 'author\ttext\na\t"""no"" he said"\n'
    assert (
        read_chat(write_file(typed, "a.tsv"))
        == read_chat(write_file(saved, "b.tsv"))
        == [(UNDATED, "a", '"no" he said')]
    )


@pytest.mark.parametrize(
    ("date", "order"),
    [
        ("2024-03-26 03:07 GMT+9", None),
        ("2024/3/26 3:07 JST", None),
        ("2024년 3월 25일 오후 6시 7분", None),
        ("Mon Mar 25 18:07:00 +0000 2024", None),
        ("2024/3/25 18:07 PM", None),
        ("24/03/25 18:07", "ymd"),
    ],
)
def test_zones_and_other_formats_give_the_same_timestamp(write_file, date, order):
    assert read_chat(write_file(f"author,text,date\na,b,{date}", "a.csv"), date_order=order) == [(SENT_AT, "a", "b")]


@pytest.mark.parametrize("date", ["March 2024", "25 March", "2024/3/25 18:07 CST", "2024/13/2", "3/25", "18:07"])
def test_a_date_is_never_guessed_at(write_file, date):
    with pytest.raises(WhosaidError, match="date can't be read"):
        read_chat(write_file(f"author,text,date\na,b,{date}", "a.csv"))


@pytest.mark.parametrize("cells", ["2024/11/2,9時05分", "2024/11/2 0:00,9:05", "2024年11月2日(土),９：０５"])
def test_a_time_column_is_joined_to_the_date_as_spreadsheets_write_them(write_file, cells):
    [(sent_at, _, _)] = read_chat(write_file(f"日付,時刻,名前,本文\n{cells},Ann,hi", "a.csv"))
    assert str(sent_at) == "2024-11-02 09:05:00"


def test_dates_that_cannot_be_read_can_be_left_out(write_file):
    path = write_file("date,author,text\nDay 1,Ann,hi", "a.csv")
    with pytest.raises(WhosaidError, match=r"line 2: the date.*without dates.*--columns"):
        read_chat(path)
    assert len(read_chat(path, columns="author=author,text=text")) == 1


def read_authors_and_texts(path):
    return [(name, text) for _, name, text in read_chat(path)]


@pytest.mark.parametrize("delimiter", ["\t", ",", ";", "|", ", "])
@pytest.mark.parametrize(
    "table",
    [
        'author⇥text\nAnn⇥"well\nBo⇥no\n\nCy⇥it is 5"\n',
        'text⇥author\n"well⇥Ann\nno⇥Bo\n\nit is 5"⇥Cy\n',
        'author⇥text\nAnn⇥"well\nBo⇥no\n\nCy⇥it is 5"\nBo⇥"two\nlines"\n',
        'date⇥author⇥text\n2024/3/5⇥Ann⇥"well\n2024/3/5⇥Bo⇥no\n\n2024/3/25⇥Cy⇥5"\n2024/3/25⇥Di⇥"two\nlines"\n',
    ],
)
def test_quotes_that_would_merge_rows_are_rejected_with_both_line_numbers(write_file, table, delimiter):
    with pytest.raises(WhosaidError, match=r"line 2: a quotation mark opens here and closes on line 5"):
        read_chat(write_file(table.replace("⇥", delimiter), "a.csv"))


@pytest.mark.parametrize("delimiter", ["\t", ",", "|"])
@pytest.mark.parametrize(
    "texts", [['"well', 'it is 5"', 'a 6" nail'], ['"well', "no", "yes"], ['"no" he said', '"well', 'it is 5"']]
)
def test_literal_quotes_merge_no_rows(write_file, texts, delimiter):
    rows = list(zip(["Ann", "Bo", "Cy"], texts, strict=True))
    assert (
        read_authors_and_texts(write_file("\n".join(map(delimiter.join, [("author", "text"), *rows])), "a.csv")) == rows
    )


@pytest.mark.parametrize("delimiter", ["\t", ","])
@pytest.mark.parametrize(
    "texts",
    [
        ["hi\nBo, are you there"],
        ["値段は\n1,000円"],
        ["code\n\tindented"],
        ["rows\n Bo\t3,4"],
        ['he said "look"\nBo\t3,4'],
        ["음\n네,그래요\t응", "two\nlines"],
    ],
)
def test_a_spreadsheets_cell_of_several_lines_may_hold_the_delimiter(write_file, texts, delimiter):
    rows, table = [("Bo", "ok"), *(("Ann", text) for text in texts)], io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows([("author", "text"), *rows])
    assert read_authors_and_texts(write_file(table.getvalue(), "a.csv")) == rows


@pytest.mark.parametrize(
    ("delimiter", "expected_error"),
    [("\t", "line 3: .*stray quotation mark on line 4"), (",", "line 4: .*stray quotation")],
)
def test_a_stray_quote_among_quoted_cells_is_reported(write_file, delimiter, expected_error):
    with pytest.raises(WhosaidError, match=expected_error):
        read_chat(write_file('author⇥text\nAnn⇥"two\nlines"\nBo⇥"well\nCy⇥no\n'.replace("⇥", delimiter), "a.csv"))


def test_a_cell_of_several_lines_may_come_before_its_author(write_file):
    assert read_authors_and_texts(write_file('text,author\n"a,b,c\nd, e",Ann\nok,Ann\n', "a.csv")) == [
        ("Ann", "a,b,c\nd, e"),
        ("Ann", "ok"),
    ]
