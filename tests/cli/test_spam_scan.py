"""`whosaid spam scan`."""

import json

import pytest

from tests.support.chat_driver import generate_sentence
from tests.support.command import run_cli
from tests.support.incidents import HARMLESS_TEXT, SCAM_TEXT


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_chat(path, rows):
    """Write `rows` of `(author, text)` or `(author, text, date)` as JSON Lines."""
    lines = [json.dumps(dict(zip(("author", "text", "date"), row, strict=False))) + "\n" for row in rows]
    path.write_text("".join(lines), "utf-8")
    return path


def scan_as_json(*paths):
    return [json.loads(line) for line in run_cli("spam", "scan", "--json", *paths).splitlines()]


def test_known_authors_are_regulars_and_the_database_is_unchanged(tmp_path):
    run_cli("import", write_chat(tmp_path / "old.jsonl", [("ann", generate_sentence(n)) for n in range(10)]))
    chat = write_chat(tmp_path / "new.jsonl", [("ann", HARMLESS_TEXT), ("ann", SCAM_TEXT), ("bob", SCAM_TEXT)])
    [database] = tmp_path.rglob("local.db")
    run_cli("spam", "check", "hello")
    content = database.read_bytes()
    findings = scan_as_json(chat)
    assert [(item["author"], item["text"], item["action"], item["time_out"]) for item in findings] == [
        ("ann", SCAM_TEXT, "alert", False),
        ("bob", SCAM_TEXT, "delete", True),
    ]
    assert {"detector": "link", "strength": "strong", "kind": "imitation", "text": "discord.com"} in findings[0][
        "evidence"
    ]
    assert database.read_bytes() == content


def test_a_burst_across_files_is_listed_once_with_escaped_text_and_totals(tmp_path):
    text = f"{HARMLESS_TEXT} \x1b[2J discord.gg/turnips"
    paths = [write_chat(tmp_path / f"{n}.jsonl", [("bob", text, f"2026-01-01T12:00:{n}5Z")]) for n in range(3)]
    output = run_cli("spam", "scan", *paths)
    assert output.count("Delete and time out: bob") == 3 and "several channels" in output and "\x1b" not in output
    assert output.endswith("Alert only: 0. Delete: 0. Delete and time out: 3. Nothing was changed.\n")
    assert not list(tmp_path.rglob("*.db"))


@pytest.mark.parametrize("date", [(), ("2026-01-01",), ("2026-01-01 12:34",)])
def test_a_missing_or_rounded_time_is_no_flood(tmp_path, date):
    rows = [("ann", generate_sentence(n), *date) for n in range(30)]
    assert scan_as_json(write_chat(tmp_path / "chat.jsonl", rows)) == []


def test_findings_of_a_long_file_come_once_and_in_order(tmp_path):
    rows = [
        (f"u{n}", SCAM_TEXT if n % 150 == 0 else "ok", f"2026-01-01T{n // 60:02}:{n % 60:02}:01Z") for n in range(500)
    ]
    assert [item["author"] for item in scan_as_json(write_chat(tmp_path / "chat.jsonl", rows))] == [
        "u0",
        "u150",
        "u300",
        "u450",
    ]


def test_an_unknown_author_becomes_a_regular_by_chatting(tmp_path):
    rows = [("ann", generate_sentence(n), f"2026-01-01T{n // 60:02}:{n % 60:02}:01Z") for n in range(250)]
    rows += [(author, SCAM_TEXT, "2026-01-02T00:00:01Z") for author in ("ann", "bob")]
    assert [item["action"] for item in scan_as_json(write_chat(tmp_path / "chat.jsonl", rows))] == ["alert", "delete"]
