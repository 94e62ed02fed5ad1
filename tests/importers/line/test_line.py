import pytest

from tests.support.exports import read_chat
from whosaid_bot.errors import WhosaidError
from whosaid_bot.importers import ChatFile

PHONE = "[LINE] 畑のトーク履歴\n保存日時：2024/12/01 10:00\n\n2024/11/02(土)\n"
PC = "2024.11.02 土曜日\n"


@pytest.fixture
def parse_export(write_file):
    return lambda text, **options: [
        (name, text) for _, name, text in read_chat(write_file(text, "line.txt"), **options)
    ]


def test_notices_placeholders_and_bots_are_counted(write_file):
    lines = [
        "9:00\t\tAnnがグループに参加しました。",
        "9:00\tAnn left the group.",
        "9:01\tAnn\tAnn unsent a message.",
        "9:02\tAnn\t[アルバム] (null)",
        "9:03\tAuto-reply\tWelcome!",
        "9:04\tAnn\t[写真]を見て\tね",
        "9:05\tAnn\t[重要]",
    ]
    file = ChatFile(write_file(PHONE + "\n".join(lines), "line.txt"))
    assert [message.text for message in file] == ["[写真]を見て\tね", "[重要]"]
    assert list(file.skipped.values()) == [3, 1, 1]


@pytest.mark.parametrize("layout", [PHONE + "9:00\tAnn\t{}", PC + "09:00 Ann {}"])
@pytest.mark.parametrize(
    ("text", "is_generated"),
    [
        ("[[Poll] lunch]", True),
        ("[[Poll closed] lunch]", True),
        ("[[投票終了] 昼ごはん]", True),
        ("[Corner Cafe] 1 Sample St https://maps.google.com/maps?q=1,2", True),
        ("[Corner Cafe] 1 Sample St\nhttps://maps.google.com/?q=1,2", True),
        ("[[wiki] page]", False),
        ("meet here https://maps.google.com/?q=1,2", False),
        ("[news] https://example.com/maps", False),
    ],
)
def test_polls_and_shared_locations_are_not_the_members_text(parse_export, layout, text, is_generated):
    assert parse_export(layout.format(text), names=("Ann",)) == ([] if is_generated else [("Ann", text)])


@pytest.mark.parametrize("date_line", ["Sat, 08/03/2568 BE", "วันเสาร์ 8/3/2568", "sáb., 08/03/2025", "Sa., 03/08/2025"])
def test_a_weekday_in_any_app_language_determines_the_date_order(write_file, date_line):
    [(sent_at, _, _)] = read_chat(write_file(f"[LINE] X\nSaved\n\n{date_line}\n9:00\tAnn\thi", "a.txt"))
    assert str(sent_at) == "2025-03-08 09:00:00"


@pytest.mark.parametrize("date_line", ["2568.03.08 วันเสาร์", "2025.03.08 Thứ Bảy"])
def test_on_a_pc_other_languages_and_calendars_are_read(write_file, date_line):
    [(sent_at, _, _)] = read_chat(write_file(f"{date_line}\n09:00 Ann hi", "a.txt"))
    assert str(sent_at) == "2025-03-08 09:00:00"


def test_on_a_pc_an_unordered_line_with_an_unknown_name_is_reported(write_file, parse_export):
    chat = f"{PC}12:20 Ann 画像\n12:20 Ann hi\n12:05 Cy so late\n12:21 Ann ok"
    file = ChatFile(write_file(chat, "a.txt"))
    assert len(list(file)) == 2 and "line 4" in file.remarks[0] and "--name" in file.remarks[0]
    assert parse_export(chat, names=("Cy",)) == [("Ann", "hi"), ("Cy", "so late"), ("Ann", "ok")]


def test_a_quoted_log_stays_in_its_message_and_is_reported(write_file):
    pasted = "見て\n2020/01/01(水)\n8:00\tBo\tあけおめ\nだって"
    file = ChatFile(write_file(f'{PHONE}9:00\tAnn\t"{pasted}"\n9:01\tBo\tok', "line.txt"))
    first, second = file
    assert (first.text, second.sent_at - first.sent_at) == (pasted, 60_000)
    assert "line 5" in file.remarks[0]


@pytest.mark.parametrize(
    "text", ['"open', '"shut"', '"a" b', '"', '"one" and\n"two"', "予定\n2024/11/09(土)\n10:00 集合"]
)
def test_literal_quotes_and_dates_merge_no_messages(parse_export, text):
    chat = f'{PHONE}9:00\tAnn\t{text}\n9:01\tBo\t"two\nlines"\n'
    assert parse_export(chat) == [("Ann", text), ("Bo", "two\nlines")]


def test_date_order_comes_from_the_weekday_or_the_option(write_file):
    def parse_month(date_line, **options):
        return read_chat(write_file(f"Chat history in X\n\n{date_line}\n9:00\tAnn\thi", "a.txt"), **options)[0][0].month

    assert (parse_month("Sat, 11/02/2024"), parse_month("Sun, 11/02/2024")) == (11, 2)
    assert parse_month("Thu, 01/02/2025", date_order="dmy") == 1
    with pytest.raises(WhosaidError, match=r"line 4: .*--date-order"):
        parse_month("Sat, 01/06/2024")


@pytest.mark.parametrize(
    "generated_line",
    ["Mary Ann Lee 画像", "Mary Ann Leeがメッセージの送信を取り消しました", "Mary Ann Lee joined the group."],
)
def test_on_a_pc_a_line_that_line_wrote_shows_where_a_name_ends(parse_export, generated_line):
    assert parse_export(f"{PC}09:00 Mary Ann Lee see you\n09:01 {generated_line}") == [("Mary Ann Lee", "see you")]


def test_on_a_pc_a_name_is_inferred_from_many_lines_and_the_user_is_told(write_file):
    file = ChatFile(write_file(PC + "".join(f"09:00 田中 太郎 {word} だよ\n" for word in "あいうえお"), "a.txt"))
    assert {message.author for message in file} == {"田中 太郎"}
    assert "inferred" in file.remarks[0]


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        (["Ken Sato see you"], ["Ken Sato"]),
        (["Ken Sato see you", "Ken Ito me too"], ["Ken Sato", "Ken Ito"]),
        (["Ken Sato see you", "Ken Stickers", "Ken Sato Stickers"], ["Ken Sato", "Ken"]),
        (["Ken Sato see you", "Ken Sato me too", "Ken Sato why not", "Ken Stickers"], ["Ken Sato", "Ken"]),
        (
            ["Ken Sato see you", "Ken Ito me too", "Ken Abe why not", "Ken Mori Stickers"],
            ["Ken Sato", "Ken Ito", "Ken Abe"],
        ),
        (["Ken nice Photos", "Ken Stickers"], ["Ken"]),
    ],
)
def test_on_a_pc_an_ambiguous_name_requires_the_name_option(parse_export, lines, names):
    chat = PC + "".join(f"09:00 {line}\n" for line in lines)
    with pytest.raises(WhosaidError, match=r'line 2: .*"Ken" or "Ken \w+".*--name'):
        parse_export(chat)
    assert parse_export(chat, names=tuple(names))[0] == (names[0], lines[0].removeprefix(f"{names[0]} "))


def test_on_a_pc_a_few_ambiguous_lines_are_skipped_and_reported(write_file):
    file = ChatFile(write_file(PC + "09:00 Ann Stickers\n" * 30 + "09:01 Ken Sato see you\n", "a.txt"))
    assert list(file) == [] and file.skipped["it is unclear where the name ends"] == 1
    assert '"Ken" or "Ken Sato" (line 32)' in file.remarks[0]


def test_on_a_pc_a_typed_timetable_and_typed_notices_are_the_authors(parse_export):
    timetable = "予定\n08:00 駅前 集合\n09:03 出発\n17:00 現地 解散"
    chat = (
        f"{PC}09:00 Ann スタンプ\n09:01 Ann {timetable}\n09:05 Ann 先生が優勝しました\n09:06 BoがAnnを招待しました。\n"
    )
    assert parse_export(chat) == [("Ann", timetable), ("Ann", "先生が優勝しました")]


def test_on_a_pc_a_text_may_start_on_its_second_line(parse_export):
    assert parse_export(f"{PC}09:00 Ann Lee \nhello\n09:01 Ann Lee 画像") == [("Ann Lee", "hello")]


@pytest.mark.parametrize(
    ("first", "second", "time_text"),
    [
        ("2024/11/16（六）", "2024/11/17（日）", "晚上8:10"),
        ("2024. 11. 16.(토)", "2024. 11. 17.(일)", "오후 8:10"),
        ("Sat, 11/16/24", "Sun, 11/17/24", "PM 8:10"),
        ("sáb, 16/11/2024", "dom, 17/11/2024", "8:10 p. m."),
        ("令和6年11月16日(土)", "令和6年11月17日(日)", "20:10"),
        ("Sat, 16/11/2567 BE", "Sun, 17/11/2567 BE", "20:10"),
        ("Sat, 16/11/67 BE", "Sun, 17/11/67 BE", "20:10"),
        ("ส. 16/11/2567", "อา. 17/11/2567", "20:10"),
        ("BE 2567/11/16(土)", "BE 2567/11/17(日)", "20:10"),
        ("民國113/11/16（六）", "113/11/17（日）", "20:10"),
        ("Th 7, 16/11/2024", "Chủ Nhật, 17/11/2024", "20:10"),
        ("сб, 16.11.2024 г.", "вс, 17.11.2024 г.", "20:10"),
        ("السبت، ١٦/١١/٢٠٢٤", "الأحد، ١٧/١١/٢٠٢٤", "20:10"),
    ],
)
def test_other_languages_and_calendars_give_the_same_times(write_file, first, second, time_text):
    chat = read_chat(
        write_file(f"[LINE] X\nSaved\n\n{first}\n{time_text}\tAnn\thi\n\n{second}\n{time_text}\tBo\tyo", "a.txt")
    )
    assert [(str(sent_at), text) for sent_at, _, text in chat] == [
        ("2024-11-16 20:10:00", "hi"),
        ("2024-11-17 20:10:00", "yo"),
    ]


def test_date_lines_in_an_unknown_form_are_refused_and_not_learned_as_words(parse_export):
    with pytest.raises(WhosaidError, match=r"line 5: the date above.*set to Japanese"):
        parse_export("[LINE] X\nSaved\n\n16 ב-11 2024\n9:00\tAnn\thi")


@pytest.mark.parametrize(
    "text",
    [
        "予定\n2024/11/20 集合",
        "予定\n\n2024/11/20",
        "予定\n2024/11/20(水)",
        "候補\n\n2024/11/20(水)\n2024/11/21(木)",
        "予定\n13:00\t集合\n8:00\t翌朝の解散\n雨なら中止",
        "[ノート]を見て",
    ],
)
def test_a_typed_date_or_timetable_stays_in_its_message_and_moves_no_other(write_file, text):
    chat = f"{PHONE}9:00\tBo\tok\n\n2024/11/03(日)\n9:00\tAnn\t{text}\n9:01\tBo\tok"
    assert [(sent_at.day, parsed_text) for sent_at, _, parsed_text in read_chat(write_file(chat, "a.txt"))] == [
        (2, "ok"),
        (3, text),
        (3, "ok"),
    ]


def test_a_day_without_messages_adds_nothing_to_the_message_above(parse_export):
    phone = f"{PHONE}9:00\tAnn\thi\n\n2024/11/03(日)\n\n2024/11/04(月)\n9:00\tAnn\tyo\n\n2024/11/05(火)\n"
    pc = f"{PC}09:00 Ann hi\n2024.11.03 日曜日\n2024.11.04 月曜日\n09:00 Ann yo\n2024.11.05 火曜日\n"
    assert parse_export(phone) == parse_export(pc) == [("Ann", "hi"), ("Ann", "yo")]


def test_on_a_pc_a_typed_date_is_not_a_date_line(parse_export):
    assert parse_export(f"{PC}09:00 Ann 次は\n2024.11.20 集合\n09:01 Ann 画像") == [("Ann", "次は\n2024.11.20 集合")]


def test_on_a_pc_a_pasted_line_puts_no_message_into_another_authors(parse_export):
    lines = ["07:00 Ann 画像", "07:01 Ann hi", "08:30 Bo one", "08:31 Bo two", "09:00 Bo look", "08:00 Ann old"]
    chat = PC + "\n".join(["06:00 Bo so", "06:01 Bo well", "06:02 Bo then", *lines, "09:01 Ann ok"])
    assert parse_export(chat)[3:] == [
        ("Ann", "hi"),
        ("Bo", "one"),
        ("Bo", "two"),
        ("Bo", "look"),
        ("Ann", "old"),
        ("Ann", "ok"),
    ]


@pytest.mark.parametrize("time_text", ["14.30", "2.30 PM"])
@pytest.mark.parametrize("layout", ["Sab, 16/11/2024\n{}\tAnn\thi", "2024.11.16 Sabtu\n{} Ann hi"])
def test_a_time_may_have_a_dot(write_file, layout, time_text):
    [(sent_at, name, text)] = read_chat(write_file(layout.format(time_text), "a.txt"))
    assert (str(sent_at), name, text) == ("2024-11-16 14:30:00", "Ann", "hi")


def test_where_times_have_colons_a_typed_price_is_not_a_time(parse_export):
    assert parse_export(f"{PHONE}9:00\tAnn\tbill\n9.50\ttea\ttwo") == [("Ann", "bill\n9.50\ttea\ttwo")]
    assert parse_export(f"{PC}09:00 Ann bill\n9.50 tea two\n10:00 Ann 画像") == [("Ann", "bill\n9.50 tea two")]
