import pytest

from tests.support.exports import read_chat
from whosaid_bot.errors import WhosaidError
from whosaid_bot.importers import ChatFile

HEADER = "텃밭 님과 카카오톡 대화\n저장한 날짜 : 2024-12-01 10:00:00\n\n"
WINDOWS = HEADER + "--------------- 2024년 11월 2일 토요일 ---------------\n"
TIMESTAMP = "2024. 11. 2. 오전 9:00"


@pytest.fixture
def parse_export(write_file):
    return lambda text, **options: [
        (name, text) for _, name, text in read_chat(write_file(text, "talk.txt"), **options)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "이거 봐\n[별] [오후 3:25] 복사한 글",
        "모임\n2024년 11월 9일 오후 7:00",
        "모임\n2024년 11월 9일 토요일",
        "모임\n2024년 11월 9일 오후 7:00, 강남역\n오세요",
        "후보\n\n2024년 11월 9일 토요일\n\n2024년 11월 10일 일요일",
        "듣자하니\n별님이 나갔습니다.",
        "사진 보내 줘",
        "[공지] 일정이 변경되었습니다. 다들 확인해 주세요",
    ],
)
def test_on_a_phone_pasted_lines_and_typed_dates_are_the_authors(parse_export, text):
    assert parse_export(f"{HEADER}{TIMESTAMP}, 달 : {text}\n{TIMESTAMP}, 해 : 응") == [("달", text), ("해", "응")]


def test_on_windows_notices_are_taken_off_the_end_of_a_message_but_sentences_are_not(write_file):
    lines = [
        "[달] [오전 9:00] hurry",
        "Only two left.",
        "Ann Lee left.",
        "별님을 내보냈습니다.",
        "[오픈채팅봇] [오전 9:01] 환영합니다",
        "[(알 수 없음)] [오전 9:02] 안녕",
        "[달] [오전 9:03] 이모티콘",
        "고마워",
    ]
    file = ChatFile(write_file(WINDOWS + "\n".join(lines), "talk.txt"))
    assert [message.text for message in file] == ["hurry\nOnly two left.", "고마워"]
    assert file.skipped == {"system message": 2, "from a bot": 1, "from a deleted account": 1}


@pytest.mark.parametrize("layout", [f"{HEADER}{TIMESTAMP}, 달 : {{}}", "Date,User,Message\n2024-11-02 09:00:00,달,{}"])
@pytest.mark.parametrize(
    "text",
    [
        "[점심] 투표가 등록되었습니다.",
        "[점심] 투표가 종료되었습니다.",
        "[회식] 일정이 취소되었습니다.",
        "[회식] 일정 30분 전입니다.",
    ],
)
def test_poll_and_calendar_notices_are_skipped(write_file, layout, text):
    file = ChatFile(write_file(layout.format(text), "talk.txt"))
    assert (list(file), file.skipped) == ([], {"system message": 1})


def test_a_clock_alone_under_a_date_line_is_read(write_file):
    [(sent_at, name, text)] = read_chat(write_file(f"{HEADER}2024년 11월 2일 토요일\n오후 9:05, 달 : 응", "talk.txt"))
    assert (str(sent_at), name, text) == ("2024-11-02 21:05:00", "달", "응")


def test_the_exporting_user_is_reported_and_can_be_named(write_file, parse_export):
    chat = f"{HEADER}{TIMESTAMP}, 회원님 : 응"
    file = ChatFile(write_file(chat, "talk.txt"))
    assert [message.author for message in file] == ["회원님"] and "--you" in file.remarks[0]
    assert parse_export(chat, you="달") == [("달", "응")]


@pytest.mark.parametrize("header", ["Date,User,Message", "날짜,사용자,메시지"])
def test_the_csv_skips_notices_that_carry_a_members_name(parse_export, header):
    rows = ["별,별님이 들어왔습니다.", "Ann,Ann left.", "Ann,Bo left.", "Ann,(Photo)"]
    table = f"{header}\n" + "".join(f"2024-11-02 09:00:00,{row}\n" for row in rows) + ",,메시지가 삭제되었습니다."
    assert parse_export(table) == [("Ann", "Bo left.")]


@pytest.mark.parametrize("date_line", ["2024년 11월 {}일 일요일", "2024년 11월 {}일 오전 9:00"])
def test_a_date_line_over_a_removed_message_or_nothing_is_not_the_authors(parse_export, date_line):
    removed = [f"\n{date_line.format(day)}\n메시지가 삭제되었습니다." for day in (3, 4)]
    lines = [f"{TIMESTAMP}, 달 : 응", *removed, "2024. 11. 4. 오전 9:00, 해 : 네", f"\n{date_line.format(5)}"]
    assert parse_export(HEADER + "\n".join(lines)) == [("달", "응"), ("해", "네")]


def test_on_windows_an_authors_leaving_is_a_notice_but_a_typed_rule_or_pronoun_is_not(parse_export):
    text = "plan\n-- 2024년 11월 9일 --\nHe left."
    assert parse_export(f"{WINDOWS}[ann lee] [9:00 AM] {text}\nann lee left.") == [("ann lee", text)]


def test_on_windows_dates_in_an_unknown_language_are_refused_and_not_learned_as_words(parse_export):
    with pytest.raises(WhosaidError, match=r"line 4: .*Korean or English"):
        parse_export(f"{HEADER}{'-' * 15} Samstag, 2. März 2024 {'-' * 15}\n[Ann] [21:05] hi")
