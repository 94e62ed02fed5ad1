"""Format 3 merges the imported authors that format 2 stored under several spellings of one name."""

import json
from pathlib import Path

import pytest

from tests.support.command import run_cli
from tests.support.databases import find_tables_containing, query_database
from tests.support.messages import ANN, BEN
from whosaid_bot.clock import HOUR
from whosaid_bot.names import derive_row_id, hash_name
from whosaid_bot.storage.migrations import format1, format2
from whosaid_bot.storage.tombstones import MAX_TIMESTAMP

NAME = "Zoé Lee"
SPELLINGS = [NAME, "Zoé\xa0Lee", "Zoé  Lee", "\u200eZoé Lee", "Zoé Lee ", "Zoe\u0301 Lee"]
SENT_AT = 1_700_000_040_000
ROWS = [
    *((spelling, f"quokka {number}") for number, spelling in enumerate(SPELLINGS)),
    *((spelling, "quokka repeated") for spelling in (SPELLINGS[1], NAME, SPELLINGS[1], SPELLINGS[2])),
    ("Bo", "wombat"),
]
COUNTS_QUERY = "SELECT author, count(*) FROM messages GROUP BY 1 ORDER BY 1"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").touch()


def create_format_2_database(data_directory, rows=ROWS, *, mapped=None, forgotten=(), opted_out=(), source="jsonl"):
    """Store `rows` as format 2 did, then map names to members, forget names and opt members out."""
    mapped, row_ids = mapped or {}, []
    data_directory.get_database_path("1").unlink(missing_ok=True)
    with data_directory.open_connection("1") as connection:
        for statement in ("BEGIN", *format1.STATEMENTS, *format2.STATEMENTS, "PRAGMA user_version = 2"):
            connection.execute(statement)
        for name, text in rows:
            row_ids.append(row_id := derive_row_id(name, text, SENT_AT + (9 * HOUR if source == "csv" else 0)))
            repeat = row_ids.count(row_id) - 1
            if (author := mapped.get(name, name)) not in (*forgotten, *opted_out):
                connection.execute(
                    "INSERT INTO messages VALUES (NULL, ?, ?, ?, '', '', ?, 0, ?, ?, 1, 1, ?, NULL, '')",
                    (
                        f"{row_id}.{repeat}" if repeat else row_id,
                        author,
                        text,
                        SENT_AT,
                        source,
                        json.dumps(text.split()),
                        hash_name(name) if name in mapped else "",
                    ),
                )
        connection.execute("INSERT INTO members (id) SELECT DISTINCT author FROM messages")
        connection.execute(
            "INSERT INTO word_counts SELECT author, '', value, count(*) FROM messages, json_each(words) GROUP BY 1, 3"
        )
        for name, member in mapped.items():
            alias = (hash_name(name), "" if member in opted_out else name, member)
            connection.execute("INSERT INTO aliases VALUES (?, ?, ?)", alias)
        for name in forgotten:
            connection.execute("INSERT INTO erased_authors VALUES (?, ?)", (hash_name(name), MAX_TIMESTAMP))
        for member in opted_out:
            connection.execute("INSERT INTO members (id, consent) VALUES (?, 'out')", (member,))
        connection.execute("COMMIT")


def import_rows(rows=ROWS, **fields):
    fields = fields or {"timestamp": "2023-11-14T22:14:00Z"}
    Path("chat.jsonl").write_text(
        "\n".join(json.dumps({"author": name, "text": text, **fields}) for name, text in rows)
    )
    return run_cli("import", "chat.jsonl", "--guild", "1")


@pytest.mark.parametrize(
    ("mapped", "author"),
    [({}, NAME), ({NAME: ANN}, ANN), ({SPELLINGS[1]: ANN}, ANN), (dict.fromkeys(SPELLINGS[:3], ANN), ANN)],
)
def test_spellings_become_one_author_whose_reimport_adds_nothing(data_directory, mapped, author, caplog):
    caplog.set_level("INFO", "whosaid")
    create_format_2_database(data_directory, mapped=mapped)
    assert json.loads(run_cli("guess", "quokka", "--json"))["ranking"][0]["author"] == author
    assert "Migrated store 1 from format 2 to 3." in caplog.text
    assert "Skipped 11: already learned" in import_rows()
    assert dict(query_database("1", COUNTS_QUERY)) == {author: 10, "Bo": 1}
    assert query_database("1", "SELECT author, count FROM word_counts WHERE word = 'quokka'") == [(author, 10)]
    run_cli("forget", SPELLINGS[2], "--yes")
    assert not find_tables_containing("1", "quokka") | find_tables_containing("1", "Lee")
    assert "Finished an erasure in store 1" in caplog.text and "Lee" not in caplog.text


def test_ids_of_a_discord_csv_export_with_a_time_zone_are_rederived(data_directory):
    create_format_2_database(data_directory, rows := ROWS[:3], source="csv")
    lines = [f'"{name}","2023-11-15T07:14:00.000+09:00","{text}",""' for name, text in rows]
    Path("export.csv").write_text("\n".join(["Author,Date,Content,Attachments", *lines]), encoding="utf-8")
    assert "Skipped 3: already learned" in run_cli("import", "export.csv", "--guild", "1")


ERASURES = [
    {"forgotten": [NAME]},
    {"forgotten": [SPELLINGS[1]]},
    {"forgotten": SPELLINGS[1:], "rows": [*ROWS[1:5], ROWS[-1]]},
    {"mapped": {NAME: ANN}, "opted_out": [ANN]},
    {"mapped": {SPELLINGS[1]: ANN}, "opted_out": [ANN]},
]


@pytest.mark.parametrize("erasure", ERASURES)
def test_author_erased_under_any_spelling_is_not_reimported(data_directory, erasure):
    create_format_2_database(data_directory, **erasure)
    import_rows()
    assert query_database("1", COUNTS_QUERY) == [("Bo", 1)]


@pytest.mark.parametrize("erasure", ERASURES)
def test_author_erased_under_any_spelling_is_not_restored(data_directory, erasure):
    create_format_2_database(data_directory)
    run_cli("backup", "backup")
    create_format_2_database(data_directory, **erasure)
    run_cli("restore", "backup", "--yes")
    assert query_database("1", COUNTS_QUERY) == [("Bo", 1)]


def test_spellings_mapped_to_different_members_keep_their_messages(data_directory, caplog):
    create_format_2_database(data_directory, ROWS[:2], mapped={NAME: ANN, SPELLINGS[1]: BEN})
    import_rows(ROWS[:2])
    assert query_database("1", COUNTS_QUERY) == [(ANN, 1), (BEN, 1)]
    assert f"mapped to members {BEN} and {ANN}" in caplog.text


@pytest.mark.parametrize(("opted_out", "expected"), [([], [(ANN, 1)]), ([ANN], [])])
def test_padded_member_id_becomes_that_member(data_directory, opted_out, expected):
    create_format_2_database(data_directory, rows := [(f"{ANN} ", "hello")], opted_out=opted_out)
    import_rows(rows)
    assert query_database("1", COUNTS_QUERY) == expected


def test_dated_rows_replace_those_stored_without_their_date():
    rows = [("Bo", "hello"), ("Bo", "hello"), ("Cy", "hello")]
    import_rows(rows, note="")
    run_cli("map", f"Cy={ANN}", "--guild", "1")
    assert "Updated 3" in import_rows(rows, date="2024-01-01")
    assert "Skipped 3: already learned" in import_rows(rows, date="2024-01-01")
    assert "Learned 3" in import_rows(rows, date="2025-01-01")
    assert query_database("1", "SELECT count(*), min(sent_at) > 0 FROM messages") == [(6, 1)]


@pytest.mark.parametrize("years", [(2021, 2025), (2025, 2021), (2025, 2021, 2023)])
def test_newest_name_wins_in_any_import_order(years):
    for year in years:
        Path("export.csv").write_text(
            f"AuthorID,Author,Date,Content,Attachments\n{ANN},ann{year},{year}-01-01 12:00,hi,"
        )
        run_cli("import", "export.csv", "--guild", "1")
    assert query_database("1", "SELECT name FROM members") == [("ann2025",)]
