"""`whosaid stats`, `profile`, `forget` and `map`, and importing in any order."""

import asyncio
import json
from contextlib import closing
from itertools import permutations
from unicodedata import normalize

import pytest
from rich.cells import cell_len

from tests.support.command import run_cli
from tests.support.databases import find_tables_containing, query_database
from tests.support.exports import CHAT, LAYOUTS, make_slack_entry, make_slack_files, write_slack
from tests.support.guild_fixture import DEMO_DATA, get_reply_text
from tests.support.residual_data import find_on_disk
from whosaid_bot.cli.support.databases import open_existing_guild
from whosaid_bot.core import consent, erasure
from whosaid_bot.errors import WhosaidError
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.storage import cipher, directory_lock, members, personal_data
from whosaid_classifier.authors import AuthorModel

GUILD_ID = "900000000000000009"
MEMBER_ID, OTHER_MEMBER_ID = "110000000000000011", "220000000000000022"
ROWS = [{"name": name, "message": text} for name, texts in DEMO_DATA["chat"].items() for text in texts]
SAKURA_MESSAGE_COUNT = len(DEMO_DATA["chat"]["さくら"])


@pytest.fixture
def write_file(tmp_path):
    def save(content, name="chat.json"):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def import_demo_chat(write_file):
    """Return a function that imports the demo chat into the database of `GUILD_ID`."""
    return lambda: run_cli("import", write_file(ROWS), "--guild", GUILD_ID)


def get_message_counts(guild=GUILD_ID):
    return {
        row["author"]: row["messages"] for row in json.loads(run_cli("stats", "--json", "--guild", guild))["writers"]
    }


def dump_database(guild):
    columns = "id, author, text, channel, sent_at, source, alias, words"
    return query_database(guild, f"SELECT {columns} FROM messages ORDER BY id"), query_database(
        guild, "SELECT * FROM word_counts"
    )


def map_names(*arguments, status=0):
    return run_cli("map", "--guild", GUILD_ID, *arguments, status=status)


def test_stats_aligns_wide_names_and_escapes_control_characters(write_file):
    assert "No messages yet" in run_cli("stats")
    run_cli("import", write_file(LAYOUTS["table.csv"]([*CHAT, (CHAT[0][0], "a\x1b[2J", "hi")]), "a.csv"))
    total, _, _, *rows = run_cli("stats").splitlines()
    assert total == "6 messages by 4 writers."
    assert rows[0].split() == ["Reed", "Warbler", "2", "33%", "2024-11-02", "2024-11-03"]
    assert len({cell_len(row) for row in rows}) == 1 and "\x1b" not in "".join(rows)


def test_a_profile_shows_an_authors_habits_and_a_mistyped_name_gets_a_suggestion(import_demo_chat):
    import_demo_chat()
    assert "ｗ" in run_cli("profile", "たける")
    assert json.loads(run_cli("profile", "Maya", "--json"))["habits"]
    assert 'Did you mean "Maya"?' in run_cli("profile", "maya", status=1)


def test_a_name_that_two_authors_have_erases_neither(write_file):
    rows = "".join(f"{member},Ann,2024-01-25,hello {member}\n" for member in (MEMBER_ID, OTHER_MEMBER_ID))
    run_cli("import", write_file("AuthorID,Author,Date,Content\n" + rows, "a.csv"), "--guild", GUILD_ID)
    assert f"{MEMBER_ID}, {OTHER_MEMBER_ID}" in run_cli("forget", "Ann", "--yes", status=1)
    run_cli("forget", MEMBER_ID, "--yes")
    assert get_message_counts() == {OTHER_MEMBER_ID: 1}


def test_an_empty_name_erases_nobody(write_file):
    run_cli("import", write_file(ROWS[:1]), "--guild", GUILD_ID)
    assert "No writer" in run_cli("forget", "", "--yes", status=1) and get_message_counts()


def test_mapping_many_names_refits_once(import_demo_chat, monkeypatch):
    import_demo_chat()
    fit_results, fit = [], AuthorModel.fit
    monkeypatch.setattr(AuthorModel, "fit", lambda model, messages: fit_results.append(fit(model, messages)))
    map_names(f"さくら={MEMBER_ID}", f"Maya={OTHER_MEMBER_ID}")
    assert len(fit_results) == 1


def test_forget_prompts_erases_everything_and_blocks_reimport(import_demo_chat, data_directory):
    import_demo_chat()
    assert "Aborted" in run_cli("forget", "さくら", status=1) and "さくら" in get_message_counts()
    assert f"Erased {SAKURA_MESSAGE_COUNT} messages by さくら" in run_cli("forget", "さくら", "--yes")
    assert (
        find_on_disk(data_directory, [DEMO_DATA["chat"]["さくら"][0]])
        == find_tables_containing(GUILD_ID, "さくら")
        == set()
    )
    map_names(f"さくら={MEMBER_ID}")
    assert f"Skipped {SAKURA_MESSAGE_COUNT}: the author left" in import_demo_chat()
    assert not {"さくら", MEMBER_ID} & get_message_counts().keys()


def test_files_give_one_database_in_any_order_and_twice(write_file, tmp_path):
    files = [
        write_file(LAYOUTS["line_ios.txt"](CHAT[:3]), "older.txt"),
        write_file(LAYOUTS["kakao_mac.csv"](CHAT[1:]), "newer.csv"),
        write_slack(tmp_path / "slack.zip", make_slack_files([(CHAT[0][0], "보름", "elsewhere")])),
    ]
    run_cli("import", *files, "--guild", 100)
    assert sum(get_message_counts(100).values()) == 6
    for file in [*reversed(files), files[1]]:
        run_cli("import", file, "--guild", 1)
    assert dump_database(1) == dump_database(100)


@pytest.mark.parametrize("date", [None, "2024-11-02"])
def test_rows_with_equal_or_no_timestamps_give_the_same_holdout_in_any_import_order(write_file, date):
    rows = [row | {"date": date} for row in ROWS]
    files = [write_file(rows[::2] + rows[1:2], "even.json"), write_file(rows[1::2], "odd.json")]

    async def get_holdout(guild):
        async with open_existing_guild(guild) as guild_context:
            snapshot = await guild_context.author_sync.sync()
            async with guild_context.database.begin_read() as tx:
                return await snapshot.fetch_newest_messages(tx, dict.fromkeys([*DEMO_DATA["chat"], MEMBER_ID], 4))

    for guild, order in enumerate(permutations(files), 1):
        for file in order:
            run_cli("import", file, "--guild", guild)
        run_cli("map", "--guild", guild, f"さくら={MEMBER_ID}")
    first, second = asyncio.run(get_holdout("1")), asyncio.run(get_holdout("2"))
    assert first == second and len(first) == 4 * len(DEMO_DATA["chat"])
    assert date or first[-1].text == rows[1]["message"]


@pytest.fixture
def slack_exports(tmp_path):
    """Return two overlapping exports. In between, "Old" became "New" and wrote once more."""
    entries = [make_slack_entry(sent_at, "U0", text) for sent_at, _, text in CHAT[:3]]

    def export(name, own_entries):
        files = {"users.json": [{"id": "U0", "name": name}], "channels.json": [], "talk/2024-11-02.json": own_entries}
        return write_slack(tmp_path / f"{name}.zip", files)

    return export("Old", entries[:2]), export("New", entries[1:])


def test_a_renamed_slack_user_has_the_newest_name_in_any_order(slack_exports):
    old, new = slack_exports
    for guild, runs in enumerate([[[old], [new]], [[new], [old]], [[old, new]]], 1):
        for files in runs:
            assert "belongs to another" not in run_cli("import", *files, "--guild", guild)
        assert get_message_counts(guild) == {"New": 3} and dump_database(guild) == dump_database(1)
        assert query_database(guild, "SELECT id FROM members") == query_database(
            1, "SELECT DISTINCT author FROM messages"
        )


def test_a_profiles_time_tells_which_name_is_newer_when_the_messages_do_not(tmp_path):
    for guild, names in enumerate(permutations(["Ann", "Bo"]), 1):
        for updated, name in enumerate(names, 1_750_000_000):
            files = make_slack_files(CHAT[:1]) | {"users.json": [{"id": "U0", "name": name, "updated": updated}]}
            run_cli("import", write_slack(tmp_path / "slack.zip", files), "--guild", guild)
        assert get_message_counts(guild) == {names[-1]: 1}


def test_a_forgotten_slack_user_stays_out_under_a_new_name(slack_exports):
    old, new = slack_exports
    run_cli("import", old, "--guild", GUILD_ID)
    run_cli("forget", "Old", "--yes")
    assert "Skipped 2: the author left" in run_cli("import", new, "--guild", GUILD_ID)
    assert get_message_counts() == {}


def test_a_mapped_slack_user_stays_the_member_under_a_new_name_and_their_opt_out_holds(slack_exports):
    old, new = slack_exports
    map_names(f"Old={MEMBER_ID}")
    run_cli("import", new, "--guild", GUILD_ID)
    run_cli("import", old, "--guild", GUILD_ID)
    assert get_message_counts() == {MEMBER_ID: 3}
    run_cli("forget", MEMBER_ID, "--yes")
    assert "Skipped 2: the author left" in run_cli("import", new, "--guild", GUILD_ID)
    assert get_message_counts() == {}


def test_a_member_who_loses_a_slack_users_rows_to_a_newer_mapping_is_not_erased(slack_exports):
    map_names(f"Old={MEMBER_ID}", f"New={OTHER_MEMBER_ID}")
    for export in slack_exports:
        run_cli("import", export, "--guild", GUILD_ID)
    assert get_message_counts() == {OTHER_MEMBER_ID: 3} and "Old" in map_names()


def test_mapping_before_or_after_the_import_gives_one_database(import_demo_chat, write_file):
    import_demo_chat()
    assert f"Moved {SAKURA_MESSAGE_COUNT} messages" in map_names(f"さくら={MEMBER_ID}")
    run_cli("map", "--guild", 2, f"さくら={MEMBER_ID}")
    run_cli("import", write_file(ROWS), "--guild", 2)
    assert dump_database(GUILD_ID) == dump_database(2) and get_message_counts()[MEMBER_ID] == SAKURA_MESSAGE_COUNT
    assert "Learned 0" in import_demo_chat()
    assert map_names().split()[2:] == ["さくら", MEMBER_ID]
    assert "さくら: " in run_cli("profile", "さくら", "--guild", GUILD_ID)


def test_a_wrong_mapping_can_be_changed_or_undone(import_demo_chat):
    import_demo_chat()
    before = dump_database(GUILD_ID)
    map_names(f"さくら={MEMBER_ID}", f"Maya={MEMBER_ID}")
    map_names(f"さくら={OTHER_MEMBER_ID}")
    assert (get_message_counts()[OTHER_MEMBER_ID], get_message_counts()[MEMBER_ID]) == (
        SAKURA_MESSAGE_COUNT,
        len(DEMO_DATA["chat"]["Maya"]),
    )
    map_names("--remove", "さくら", "--remove", "Maya")
    assert dump_database(GUILD_ID) == before
    assert query_database(GUILD_ID, "SELECT name FROM members WHERE name != ''") == []
    assert "not mapped" in map_names("--remove", "Maya", status=1)
    assert "NAME=ID" in map_names("Maya=7", status=2)


@pytest.fixture
def run_service(data_directory):
    """Return a function that calls `service(guild_context, *arguments)` on the database of `GUILD_ID`."""

    async def run(service, *arguments):
        async with GuildRegistry(data_directory) as guild_registry:
            return await service(await guild_registry.open(GUILD_ID), *arguments)

    return lambda service, *arguments: asyncio.run(run(service, *arguments))


@pytest.fixture
def opt_out(run_service):
    return lambda member: run_service(consent.opt_out, member)


def test_a_mapped_name_is_exported_and_is_erased_when_the_member_leaves(run_service):
    async def export_then_leave(guild_context):
        exported = [line async for line in personal_data.export_json_lines(guild_context.database, MEMBER_ID)]
        async with guild_context.database.begin_write() as tx:
            await erasure.request_departure(guild_context, tx, MEMBER_ID, guild_context.clock())
        return "".join(exported)

    map_names(f"Ann Lee={MEMBER_ID}")
    assert "Ann Lee" in run_service(export_then_leave)
    assert find_tables_containing(GUILD_ID, "Ann Lee") == set()


def test_the_terminal_does_not_name_a_member_who_has_left(write_file, run_service):
    async def mark_member_left(guild_context):
        async with guild_context.database.begin_write() as tx:
            await members.mark_left(tx, [MEMBER_ID], guild_context.clock())

    rows = "".join(
        json.dumps({"author": author, "text": "hello there"}) + "\n" for author in (MEMBER_ID, OTHER_MEMBER_ID)
    )
    run_cli("import", write_file(rows, "a.jsonl"), "--guild", GUILD_ID)
    run_service(mark_member_left)
    assert [row["author"] for row in json.loads(run_cli("guess", "hello", "--json"))["ranking"]] == [OTHER_MEMBER_ID]


async def test_no_restore_starts_while_a_command_has_a_database_open(data_directory, monkeypatch):
    monkeypatch.setattr(directory_lock, "_LOCK_TIMEOUT_SECONDS", 0)
    async with open_existing_guild(None):
        with pytest.raises(WhosaidError, match="another whosaid command"), data_directory.hold_lock(exclusive=True):
            pass


def test_a_mapping_scrubs_what_it_erases_even_while_the_bot_has_the_database_open(write_file, opt_out, data_directory):
    opt_out(MEMBER_ID)
    with closing(
        cipher.open_connection(data_directory.get_database_path(GUILD_ID), data_directory.key)
    ) as bot_connection:
        bot_connection.execute("SELECT count(*) FROM messages").fetchall()
        run_cli("import", write_file([{"name": "Ann", "text": "marker"}]), "--guild", GUILD_ID)
        map_names(f"Ann={MEMBER_ID}", "--yes")
        assert find_on_disk(data_directory, ["marker"]) == set()


@pytest.mark.parametrize("order", list(permutations(["import", "map", "opt out"])), ids=", ".join)
def test_an_opt_out_covers_a_mapped_name_whichever_comes_first(write_file, opt_out, data_directory, order):
    file = write_file([{"name": "Ann Lee", "text": "marker"}, {"name": "Bo", "text": "hello"}])
    steps = {
        "import": lambda: run_cli("import", file, "--guild", GUILD_ID),
        "map": lambda: map_names(f"Ann Lee={MEMBER_ID}", "--yes"),
        "opt out": lambda: opt_out(MEMBER_ID),
    }
    for step in order:
        steps[step]()
    assert find_on_disk(data_directory, ["marker", "Ann Lee"]) == set()
    for change in (["--remove", "Ann Lee"], [f"Ann Lee={OTHER_MEMBER_ID}"]):
        assert "can't be changed" in map_names(*change, status=1)
    steps["map"]()
    steps["import"]()
    assert get_message_counts() == {"Bo": 1} and find_tables_containing(GUILD_ID, "Ann Lee") == set()


def test_a_mapping_finds_a_name_that_a_file_spelled_decomposed(write_file):
    run_cli("import", write_file({"author": normalize("NFD", "하늘"), "text": "hi"}, "a.jsonl"), "--guild", GUILD_ID)
    map_names(f"하늘={MEMBER_ID}")
    assert get_message_counts() == {MEMBER_ID: 1}


def test_a_mapping_that_would_erase_asks_first(import_demo_chat, opt_out):
    import_demo_chat()
    opt_out(MEMBER_ID)
    assert "will be erased" in map_names(f"さくら={MEMBER_ID}", status=1)
    assert get_message_counts()["さくら"] == SAKURA_MESSAGE_COUNT


def test_a_name_that_is_the_id_of_someone_who_opted_out_is_not_learned(write_file, opt_out):
    opt_out(MEMBER_ID)
    run_cli(
        "import",
        write_file(f"author,text\n{MEMBER_ID},marker\n{OTHER_MEMBER_ID},hello\n", "a.csv"),
        "--guild",
        GUILD_ID,
    )
    assert get_message_counts() == {f"name:{OTHER_MEMBER_ID}": 1}


async def test_discord_names_an_author_only_once_mapped_even_if_their_name_is_an_id(guild_fixture, write_file):
    guild, name = guild_fixture.guild.id, str(guild_fixture.sakura.id)
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.send_demo_chat(names=["maya", "oliver"])
    file = write_file([{"name": name, "text": text} for text in DEMO_DATA["chat"]["さくら"]])

    async def run_cli_then_guess(*arguments):
        await asyncio.to_thread(run_cli, *arguments, "--guild", guild)
        # The first guess makes the bot detect the other process's changes.
        for requester in (guild_fixture.maya, guild_fixture.oliver):
            reply = await requester.slash(
                guild_fixture.general, "whosaid", text=" ".join(DEMO_DATA["chat"]["さくら"][:3])
            )
        return get_reply_text(reply)

    unmapped_reply = await run_cli_then_guess("import", file, "--channel", guild_fixture.general.id)
    assert "さくら" not in unmapped_reply and name not in unmapped_reply
    assert "さくら" in await run_cli_then_guess("map", f"{name}={name}")
