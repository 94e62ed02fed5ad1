"""One chat written in each app's layout."""

import csv
import io
import json
import zipfile
from datetime import UTC, datetime

from whosaid_bot.importers import ChatFile, ReadOptions

CHAT = [
    (datetime(2024, 11, 2, 8, 15), "Reed Warbler", "who has the spare key?"),
    (datetime(2024, 11, 2, 12, 1), "すずな", 'ポストの中！\n\n"青い" ほうね'),
    (datetime(2024, 11, 2, 23, 59), "보름", "note : 7:45, gate [B] & <C>"),
    (datetime(2024, 11, 3, 0, 4), "Reed Warbler", "found it"),
    (datetime(2024, 11, 3, 15, 30), "보름", "다행이에요"),
]
_JAPANESE_DAYS, _KOREAN_DAYS = "月火水木金土日", "월화수목금토일"


def read_chat(path, **options):
    """Return a file's messages in the form of `CHAT`."""
    return [
        (datetime.fromtimestamp(message.sent_at // 1000, UTC).replace(tzinfo=None), message.author, message.text)
        for message in ChatFile(path, ReadOptions(**options))
    ]


def _format_time(sent_at, am_marker, pm_marker, layout):
    return layout.format(
        half=am_marker if sent_at.hour < 12 else pm_marker, time=f"{sent_at.hour % 12 or 12}:{sent_at:%M}"
    )


def _format_english_time(sent_at):
    return _format_time(sent_at, "AM", "PM", "{time} {half}")


def _format_korean_time(sent_at):
    return _format_time(sent_at, "오전", "오후", "{half} {time}")


def _format_korean_date(sent_at):
    return f"{sent_at.year}년 {sent_at.month}월 {sent_at.day}일"


def _quote_like_ios(text):
    return '"' + text.replace('"', '""') + '"' if "\n" in text else text


def _make_transcript_formatter(header, format_date_line, format_message_line, placeholder):
    def format_chat(chat):
        lines, day = [header], None
        for sent_at, name, text in chat:
            if sent_at.date() != day:
                day = sent_at.date()
                lines.append(format_date_line(sent_at))
            lines += [format_message_line(sent_at, name, text), format_message_line(sent_at, name, placeholder)]
        return "\n".join(lines) + "\n"

    return format_chat


def _make_table_formatter(header, make_row):
    def format_chat(chat):
        table = io.StringIO()
        csv.writer(table, lineterminator="\n").writerows([header, *(make_row(*message) for message in chat)])
        return table.getvalue()

    return format_chat


LAYOUTS = {
    "line_ios.txt": _make_transcript_formatter(
        "[LINE] 畑のトーク履歴\n保存日時：2024/12/01 10:00",
        lambda at: f"\n{at:%Y/%m/%d}({_JAPANESE_DAYS[at.weekday()]})",
        lambda at, name, text: f"{at:%H:%M}\t{name}\t{_quote_like_ios(text)}",
        "[スタンプ]",
    ),
    "line_android_day_first.txt": _make_transcript_formatter(
        "Chat history in Allotment\nSaved on: 1/12/2024, 10:00",
        lambda at: f"\n{at:%a}, {at.day}/{at.month}/{at.year}",
        lambda at, name, text: f"{_format_english_time(at)}\t{name}\t{text}",
        "[Photo]",
    ),
    "line_japanese_calendar.txt": _make_transcript_formatter(
        "[LINE] 畑のトーク履歴\n保存日時：R6/12/01 10:00",
        lambda at: f"\nR{at.year - 2018}/{at:%m/%d}({_JAPANESE_DAYS[at.weekday()]})",
        lambda at, name, text: (
            f"{_format_time(at, '午前', '午後', '{half}{time}')}\t\u2068{name}\u2069\t{_quote_like_ios(text)}"
        ),
        "☎ 通話時間 0:12",
    ),
    "line_pc.txt": _make_transcript_formatter(
        "", lambda at: f"{at:%Y.%m.%d %A}", lambda at, name, text: f"{at:%H:%M} {name} {text}", "Stickers"
    ),
    "kakao_android.txt": _make_transcript_formatter(
        "텃밭 3 님과 카카오톡 대화\n저장한 날짜 : 2024년 12월 1일 오전 10:00\n",
        lambda at: f"\n{_format_korean_date(at)} {_format_korean_time(at)}",
        lambda at, name, text: f"{_format_korean_date(at)} {_format_korean_time(at)}, {name} : {text}",
        "사진 3장",
    ),
    "kakao_android_old.txt": _make_transcript_formatter(
        "KakaoTalk Chats with Allotment\nDate Saved : 10:00am, December 1, 2024\n",
        lambda at: f"\n{_format_english_time(at).lower()}, {at:%B} {at.day}, {at.year}",
        lambda at, name, text: f"{_format_english_time(at).lower()}, {at:%B} {at.day}, {at.year}, {name} : {text}",
        "<Photo>",
    ),
    "kakao_ios.txt": _make_transcript_formatter(
        "Talk_2024.12.1 10:00-1.txt\nDate Saved : 1 Dec 2024 at 10:00\n",
        lambda at: f"\n{at:%A}, {at.day} {at:%B %Y}",
        lambda at, name, text: f"{at.day} {at:%b %Y at %H:%M}, {name} : {text}",
        "Emoticons",
    ),
    "kakao_windows.txt": _make_transcript_formatter(
        "텃밭 님과 카카오톡 대화\n저장한 날짜 : 2024-12-01 10:00:00\n",
        lambda at: f"{'-' * 15} {_format_korean_date(at)} {_KOREAN_DAYS[at.weekday()]}요일 {'-' * 15}",
        lambda at, name, text: f"[{name}] [{_format_korean_time(at)}] {text}\n새싹님이 들어왔습니다.",
        "파일: 지도.pdf",
    ),
    "kakao_mac.csv": _make_table_formatter(
        ["Date", "User", "Message"], lambda at, name, text: [at.replace(second=41), name, text]
    ),
    "table.csv": _make_table_formatter(
        ["本文", "日付", "時刻", "発言者"], lambda at, name, text: [text, at.date(), at.time(), name]
    ),
    "array.json": lambda chat: json.dumps(
        [{"Speaker": name, "Message": text, "Date": str(at)} for at, name, text in chat], indent=1
    ),
}


def make_slack_entry(sent_at, user, text, **fields):
    """Return a message as Slack exports it."""
    return {
        "type": "message",
        "user": user,
        "ts": f"{sent_at.replace(tzinfo=UTC).timestamp():.6f}",
        "text": text,
    } | fields


def make_slack_files(chat):
    """Return the content of each of a Slack export's files, by its path."""
    ids = {name: f"U{number}" for number, name in enumerate(sorted({name for _, name, _ in chat}))}
    files = {
        "users.json": [{"id": ids[name], "name": ids[name], "profile": {"display_name": name}} for name in ids],
        "channels.json": [{"id": "C1", "name": "畑"}],
    }
    for sent_at, name, text in chat:
        escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        files.setdefault(f"畑/{sent_at.date()}.json", []).append(make_slack_entry(sent_at, ids[name], escaped))
    return files


def write_slack(path, files):
    """Write the files as a zip or a directory, as the path's name says, and return the path."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zip_file:
            for name, content in files.items():
                zip_file.writestr(name, json.dumps(content))
        return path
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(json.dumps(content))
    return path
