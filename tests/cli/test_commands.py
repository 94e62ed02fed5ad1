import json
import re
import subprocess
import sys
from importlib import import_module

import pytest
from click.testing import CliRunner

from whosaid_bot.cli import SUBCOMMANDS, import_, main
from whosaid_bot.cli.demo import load_demo_data
from whosaid_bot.cli.support.tokenizer_pool import TokenizerPool
from whosaid_classifier.authors import AuthorModel, Candidate, Guess

DEMO = load_demo_data()
CHAT = [{"author": author, "text": texts[n]} for n in range(20) for author, texts in DEMO["chat"].items()]
EDGE_CASE_TEXTS = ["", " ", "\0", "\ud800", "\x1b[2J", "\u2028", "ｗ" * 6000, "'; DROP TABLE messages; --"]


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_cli(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_cli_json(*arguments):
    return [json.loads(line) for line in run_cli(*arguments, "--json").stdout.splitlines()]


@pytest.fixture
def write_jsonl(tmp_path):
    def write(rows, name="rows.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return name

    return write


def test_help_loads_neither_discord_nor_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "whosaid_bot.cli", "--help"]
    completed_process = subprocess.run(command, check=True, capture_output=True, text=True)
    assert "import " in completed_process.stdout and " click" in completed_process.stderr
    assert not re.search(r" (discord|numpy)\b", completed_process.stderr)


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_every_subcommand_in_the_table_has_its_command(name):
    assert import_module(f"whosaid_bot.cli.{name.replace('import', 'import_')}").command.help


def test_import_then_guess(write_jsonl):
    result = run_cli("import", write_jsonl(CHAT))
    assert "Learned 120 messages from 1 file." in result.stdout and "local.db" in result.stderr
    [guess] = run_cli_json("guess", "井の頭恩賜公園でお花見する")
    assert guess["ranking"][0]["author"] == "さくら" and len(guess["ranking"]) == 3
    assert "花見" in "".join(clue["text"] for clue in guess["evidence"])


def test_duplicate_rows_count_and_a_second_import_adds_nothing(write_jsonl):
    file = write_jsonl([*CHAT, CHAT[0], CHAT[0]])
    assert "Learned 122" in run_cli("import", file).stdout
    before = run_cli_json("guess", "花見")
    assert "Skipped 122: already learned" in run_cli("import", file).stdout
    assert run_cli_json("guess", "花見") == before


def test_an_incremental_import_matches_a_single_import(write_jsonl):
    run_cli("import", write_jsonl(CHAT), "--guild", 1)
    run_cli("import", write_jsonl(CHAT[:110]), "--guild", 2)
    run_cli("import", write_jsonl(CHAT), "--guild", 2)
    assert run_cli_json("guess", "それな", "--guild", 1) == run_cli_json("guess", "それな", "--guild", 2)


def test_a_multiprocess_import_gives_the_same_results(write_jsonl, monkeypatch):
    run_cli("import", write_jsonl(CHAT), "--guild", 1)
    monkeypatch.setattr(import_, "create_tokenizer_executor", lambda *_: TokenizerPool(2))
    monkeypatch.setattr(import_, "_MAX_BUFFERED_MESSAGE_COUNT", 5)
    monkeypatch.setattr(import_, "_BATCH_MESSAGE_COUNT", 7)
    assert "Learned 120" in run_cli("import", write_jsonl(CHAT), "--guild", 2).stdout
    assert run_cli_json("guess", "それな", "--guild", 1) == run_cli_json("guess", "それな", "--guild", 2)


def test_a_rebuilt_index_is_saved_for_the_next_guess(write_jsonl, tmp_path):
    run_cli("import", write_jsonl(CHAT * 5))
    [deleted_index] = tmp_path.glob("data/*.index")
    deleted_index.unlink()
    run_cli("guess", "花見")
    [rebuilt_index] = tmp_path.glob("data/*.index")
    assert rebuilt_index != deleted_index and rebuilt_index.stat().st_size > 0


def test_a_malformed_line_is_reported_and_nothing_is_learned(write_jsonl, tmp_path):
    with (tmp_path / write_jsonl(CHAT)).open("a") as file:
        file.write("{oops\n")
    assert "rows.jsonl, line 121" in run_cli("import", "rows.jsonl", status=1).stderr
    assert list(tmp_path.glob("data/*.db")) == []


@pytest.mark.parametrize("learned", [False, True])
def test_every_row_produces_one_result(write_jsonl, tmp_path, learned):
    if learned:
        run_cli("import", write_jsonl([*CHAT, *({"author": "odd\x1b", "text": text} for text in EDGE_CASE_TEXTS)]))
        run_cli(
            "spam",
            "learn",
            write_jsonl([{"label": "spam", "text": text} for text in [*DEMO["flagged"], *EDGE_CASE_TEXTS]]),
        )
    file = write_jsonl([{"text": text} for text in EDGE_CASE_TEXTS])
    guesses, checks = run_cli_json("guess", "--file", file), run_cli_json("spam", "check", "--file", file)
    assert len(guesses) == len(checks) == len(EDGE_CASE_TEXTS)
    assert guesses[0]["ranking"] == [] and checks[0]["verdict"] == "empty"
    assert "\x1b" not in run_cli("guess", "--file", file).stdout + run_cli("spam", "check", "--file", file).stdout
    assert len(list(tmp_path.glob("data/*.db"))) == learned


def test_invalid_arguments_give_actionable_errors(write_jsonl):
    assert "6,000 or fewer" in run_cli("guess", "a" * 6001, status=1).stderr
    assert "either TEXT or --file" in run_cli("guess", status=2).stderr
    assert "Copy ID" in run_cli("guess", "a", "--guild", "../x", status=2).stderr


def test_the_guild_option_is_required_with_several_databases(write_jsonl):
    run_cli("import", write_jsonl(CHAT), "--guild", 11)
    assert "11.db" in run_cli("guess", "花見").stderr
    run_cli("import", write_jsonl(CHAT[:1]))
    assert "--guild: 11, local" in run_cli("guess", "花見", status=1).stderr
    assert [c["author"] for c in run_cli_json("guess", "公園", "--guild", "local")[0]["ranking"]] == ["さくら"]


def test_evaluate_prints_and_plots_the_metrics(write_jsonl, tmp_path):
    output = run_cli("evaluate", write_jsonl(CHAT), "--plot").stdout
    top1, top3, baseline = (float(line.split("%")[0].split()[-1]) for line in output.splitlines()[1:4])
    assert top3 >= top1 > 2 * baseline > 0
    assert (tmp_path / "evaluation.png").read_bytes().startswith(b"\x89PNG")
    assert "rows.jsonl" in run_cli("evaluate", write_jsonl(CHAT[:2]), status=1).stderr
    assert not (tmp_path / "data").exists()


def test_evaluate_gives_each_authors_accuracy_as_json(write_jsonl):
    [report] = run_cli_json("evaluate", write_jsonl([*CHAT, {"author": "quiet", "text": "hi"}]))
    *tested, quiet = report["writers"]
    assert (quiet["name"], quiet["tested"], quiet["accuracy"]) == ("quiet", 0, None)
    assert sum(author["accuracy"] * author["tested"] for author in tested) == pytest.approx(report["top1"] * 18)


def test_pooled_texts_give_one_result_with_top_candidates(write_jsonl):
    run_cli("import", write_jsonl(CHAT))
    file = write_jsonl([{"texts": DEMO["chat"]["Maya"][:5]}])
    for top in (1, 5):
        [guess] = run_cli_json("guess", "--file", file, "--top", top)
        assert (guess["ranking"][0]["author"], len(guess["ranking"])) == ("Maya", top)


@pytest.mark.parametrize(
    ("probability", "unknown_author_probability", "expected_headline"),
    [
        (0.9, 0.1, "ann, I'm fairly sure."),
        (0.9, 0.45, "ann, most likely."),
        (0.4, 0.1, "ann, on a hunch."),
        (0.2, 0.1, "ann, but that's a wild guess."),
        (0.9, 0.8, "ann is the closest, but this doesn't really sound like anyone here."),
    ],
)
def test_every_grade_names_the_first_candidate(monkeypatch, probability, unknown_author_probability, expected_headline):
    guess = Guess(
        (Candidate("ann", probability), Candidate("Bo", 0.05)),
        "sure" in expected_headline,
        (),
        unknown_author_probability,
    )
    monkeypatch.setattr(AuthorModel, "predict_pooled", lambda *_, **__: guess)
    monkeypatch.setattr(AuthorModel, "predict_many", lambda *_, **__: [guess])
    for top in (1, 3):
        output = run_cli("guess", "hello", "--top", top).stdout
        assert output.splitlines()[1].strip() == expected_headline and output.count("no proof") == 1
        assert f"{probability:.0%}  ann" in output and ("Bo" in output) == (top > 1)
        assert sum(map(int, re.findall(r"(\d+)%", output))) == 100
    assert run_cli_json("guess", "hello")[0]["verdict"] == guess.verdict


@pytest.mark.parametrize("command", ["import", "evaluate", "guess --file", "spam check --file", "spam learn"])
def test_every_command_that_reads_a_file_takes_its_encoding(tmp_path, command):
    rows = "".join(json.dumps(row | {"label": "ham"}, ensure_ascii=False) + "\r\n\r\n" for row in CHAT[:40])
    (tmp_path / "ROWS.JSONL").write_bytes(rows.encode("utf-16"))
    assert "--encoding" in run_cli(*command.split(), "ROWS.JSONL", status=1).stderr
    assert run_cli(*command.split(), "ROWS.JSONL", "--encoding", "utf-16").stdout


def test_an_empty_export_in_a_directory_is_skipped(write_jsonl, tmp_path):
    (tmp_path / "exports").mkdir()
    write_jsonl(CHAT[:3], "exports/talk.jsonl")
    write_jsonl([], "exports/quiet.json")
    result = run_cli("import", "exports")
    assert "Learned 3 messages" in result.stdout and "quiet.json: It is empty" in result.stderr
