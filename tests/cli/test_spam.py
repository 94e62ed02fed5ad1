import json

import pytest
from click.testing import CliRunner

from tests.support.spam_posts import CHAT, SCAMS, UNLIKE_ANY_SCAM
from whosaid_bot.cli import main


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_cli(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def write_rows(path, rows, encoding="utf-8"):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding)
    return path


def test_a_check_needs_no_database_and_makes_none(tmp_path):
    result = json.loads(run_cli("spam", "check", "--json", SCAMS[0]))
    assert (result["verdict"], result["grounds"]) == ("spam", "very_high_score") and result["score"] > 0
    assert {"kind": "imitation", "text": "discord.com"}.items() < result["evidence"][0].items()
    assert not list(tmp_path.rglob("*.db"))


def test_labels_are_learned_once_checked_and_exported(tmp_path):
    rows = [{"label": "spam", "text": UNLIKE_ANY_SCAM[1]}, {"label": "ham", "text": SCAMS[2]}]
    file = write_rows(tmp_path / "labels.jsonl", rows, "cp932")
    assert "Learned 2 labels" in run_cli("spam", "learn", file, "--encoding", "cp932")
    assert "Learned 0 labels" in run_cli("spam", "learn", file, "--encoding", "cp932")
    query_file = write_rows(tmp_path / "asked.jsonl", [*rows, {"text": CHAT[0]}, {"text": ""}])
    results = map(json.loads, run_cli("spam", "check", "--json", "--file", query_file).splitlines())
    assert [result["verdict"] for result in results] == ["spam", "ham", "ham", "empty"]
    assert "Matches a post flagged as spam on 20" in run_cli("spam", "check", UNLIKE_ANY_SCAM[1])
    assert [json.loads(line) for line in run_cli("spam", "export").splitlines()] == rows[:1]


def test_terminal_escape_sequences_in_a_text_are_escaped():
    assert "\x1b" not in run_cli("spam", "check", f"\x1b[2J{SCAMS[1]}")


def test_the_demo_catches_spam_before_any_flag_and_keeps_nothing(tmp_path):
    guesses, _, checks = run_cli("demo").partition("Nobody has flagged anything yet")
    before_the_flag, _, after_the_flag = checks.partition("A moderator flags")
    assert all(name in guesses for name in ("さくら", "Maya", "하늘"))
    assert (before_the_flag.count("  Spam ("), before_the_flag.count("  Not spam (")) == (5, 1)
    assert "hypesquad-forms.example resembles those of known scams" in before_the_flag
    assert "Matches a post flagged" in after_the_flag
    assert "たける" in run_cli("demo", "まじかよｗｗ")
    assert not (tmp_path / "data").exists()
