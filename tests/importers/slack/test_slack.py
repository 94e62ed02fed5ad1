import zipfile

import pytest

from tests.support.exports import CHAT, make_slack_entry, make_slack_files, read_chat, write_slack
from whosaid_bot.errors import WhosaidError
from whosaid_bot.importers import ChatFile, find_chats
from whosaid_bot.importers.slack import archive

SENT_AT = CHAT[0][0]
DAY_FILE = "畑/2024-11-02.json"


@pytest.fixture
def write_export(tmp_path):
    return lambda changes, name="export": write_slack(tmp_path / name, make_slack_files(CHAT[:1]) | changes)


def test_a_zip_a_directory_and_a_zip_of_the_directory_give_the_same_messages(tmp_path):
    files = make_slack_files(CHAT)
    nested = {f"Club/{name}": content for name, content in files.items()} | {"__MACOSX/Club/._users.json": 0}
    paths = [
        write_slack(tmp_path / name, content_by_path)
        for name, content_by_path in [("a.ZIP", files), ("b", files), ("c.zip", nested)]
    ]
    assert [read_chat(path) for path in paths] == [CHAT] * 3
    assert [file.path for file in find_chats([tmp_path]).files] == paths
    assert sorted(tmp_path.iterdir()) == paths


def test_only_user_written_text_is_read(write_export):
    users = [{"id": "U0", "name": "reed"}, {"id": "U9", "name": "tide", "is_bot": True}]
    entries = [
        make_slack_entry(SENT_AT, "U0", "mine", bot_id=None, attachments=[{"text": "a preview"}]),
        make_slack_entry(SENT_AT, "U0", "also", subtype="thread_broadcast", root={"text": "the parent"}),
        make_slack_entry(SENT_AT, "U0", "from my app", bot_id="B1"),
        make_slack_entry(SENT_AT, "U9", "high water"),
        make_slack_entry(SENT_AT, "USLACKBOT", "a reminder"),
        make_slack_entry(SENT_AT, "U0", "joined", subtype="channel_join"),
        make_slack_entry(SENT_AT, "U0", "<@U0> uploaded a file: <https://example.com|a>", subtype="file_share"),
    ]
    file = ChatFile(write_export({"users.json": users, DAY_FILE: entries}))
    assert [(message.author, message.text) for message in file] == [("reed", "mine"), ("reed", "also")]
    assert list(file.skipped.values()) == [3, 1, 1]


@pytest.mark.parametrize(
    ("exported", "typed"),
    [
        ("<@U0> <@W7|old> <!here|here> <!subteam^S1|@crew> <#C1>", "@Reed Warbler @old @here @crew #畑"),
        (
            "<http://example.com|example.com> <https://a.example?x&amp;y|map>",
            "http://example.com map https://a.example?x&y",
        ),
        ("&lt;@U0&gt; &amp;lt; <mailto:a@example.com|a@example.com>", "<@U0> &lt; a@example.com"),
    ],
)
def test_markup_is_read_as_the_member_saw_it(write_export, exported, typed):
    assert read_chat(write_export({DAY_FILE: [make_slack_entry(SENT_AT, "U0", exported)]}))[0][2] == typed


def test_two_people_with_one_name_stay_apart_and_guests_have_theirs(write_export):
    users = [{"id": f"U{n}", "name": f"ann{n}", "profile": {"real_name": "Ann"}} for n in (0, 1)]
    entries = [
        make_slack_entry(SENT_AT, user, "hi", user_profile={"real_name": "Guest"}) for user in ("U0", "U1", "U2")
    ]
    assert [name for _, name, _ in read_chat(write_export({"users.json": users, DAY_FILE: entries}))] == [
        "Ann (ann0)",
        "Ann (ann1)",
        "Guest",
    ]


@pytest.mark.parametrize("name", ["export", "export.zip"])
@pytest.mark.parametrize("missing_names", [{"users.json"}, {"users.json", "channels.json"}])
def test_an_export_without_a_user_list_is_imported_under_the_ids(tmp_path, name, missing_names):
    files = make_slack_files(CHAT) | {"D012345678/2024-11-02.json": [make_slack_entry(SENT_AT, "U0", "secret")]}
    files[DAY_FILE][0]["user_profile"] = {"real_name": "Reed Warbler"}
    path = write_slack(tmp_path / name, {key: files[key] for key in files.keys() - missing_names})
    [file] = find_chats([path]).files
    assert [(message.author, message.text) for message in file] == [
        (user_id, text) for user_id, (_, _, text) in zip(["U0", "U1", "U2", "U0", "U2"], CHAT, strict=True)
    ]
    assert "no users.json" in file.remarks[0] and file.skipped == {"in a direct message": 1}
    assert {account.named_at for account in file.accounts} == {0}


def test_a_file_comment_is_one_message_by_its_author(write_export):
    users = [{"id": "U0", "name": "reed"}, {"id": "U1", "name": "tern"}, {"id": "U9", "name": "b", "is_bot": True}]
    upload_text = "<@U0> uploaded a file: <https://example.com|map>"
    shared_file = {"initial_comment": {"id": "Fc1", "user": "U0", "comment": "our route"}}
    entries = [
        make_slack_entry(
            SENT_AT, "U0", f"{upload_text} and commented: our route", subtype="file_share", file=shared_file
        ),
        make_slack_entry(
            SENT_AT, "U1", "<@U1> shared a file: <https://example.com|map>", subtype="file_share", file=shared_file
        ),
        make_slack_entry(
            SENT_AT, None, "generated", subtype="file_comment", comment={"user": "U1", "comment": "ok <@U0>"}
        ),
        make_slack_entry(SENT_AT, None, "generated", subtype="file_comment", comment={"user": "U9", "comment": "beep"}),
        make_slack_entry(SENT_AT, None, "generated", subtype="file_comment", comment=None),
        make_slack_entry(SENT_AT, "U0", f"{upload_text} and commented: fixed", subtype="file_share", file=None),
    ]
    rows = read_chat(write_export({"users.json": users, DAY_FILE: entries}))
    assert [row[1:] for row in rows] == [("reed", "our route"), ("tern", "ok @reed"), ("reed", "fixed")]


def test_an_edited_message_keeps_its_id(write_export):
    [before] = ChatFile(write_export({DAY_FILE: [make_slack_entry(SENT_AT, "U0", "teh")]}))
    [after] = ChatFile(
        write_export({DAY_FILE: [make_slack_entry(SENT_AT, "U0", "the", edited={"ts": "1730600000.000000"})]})
    )
    assert before.id == after.id and after.edited_at > before.edited_at


@pytest.mark.parametrize("name", ["export", "export.zip"])
def test_private_conversations_are_left_out(write_export, name):
    lists = {"groups.json": [{"id": "G1", "name": "staff"}], "dms.json": [{"id": "D1"}]}
    days = {
        f"{directory}/2024-11-02.json": [make_slack_entry(SENT_AT, "U0", "secret")]
        for directory in ("staff", "D1", "unlisted")
    }
    file = ChatFile(write_export(lists | days, name))
    assert [message.text for message in file] == [CHAT[0][2]]
    assert file.skipped == {"in a private channel": 2, "in a direct message": 1}


def test_naming_a_channels_directory_reads_that_channel_even_if_private(write_export):
    directory = write_export(
        {"groups.json": [{"name": "staff"}], "staff/2024-11-02.json": [make_slack_entry(SENT_AT, "U0", "ours")]}
    )
    [file] = find_chats([directory / "staff"]).files
    assert [(message.author, message.text) for message in file] == [("Reed Warbler", "ours")]


def test_a_channel_name_that_the_zip_does_not_mark_as_utf8_is_still_found(write_export, tmp_path):
    path = write_export(
        {"groups.json": [{"name": "staff"}], "XYZ/2024-11-03.json": [make_slack_entry(SENT_AT, "U0", "hi")]}, "a.zip"
    )
    path.write_bytes(path.read_bytes().replace(b"XYZ/", "畑/".encode()))
    assert len(read_chat(path)) == 2


def test_an_empty_day_is_skipped_and_a_broken_one_is_named(write_export):
    directory = write_export({})
    (directory / DAY_FILE).write_text("\n")
    assert read_chat(directory) == []
    (directory / DAY_FILE).write_text('[\n{"text": "secret" oops')
    with pytest.raises(WhosaidError, match=r"2024-11-02\.json, line 2: the JSON is broken"):
        read_chat(directory)


def test_a_zip_past_a_limit_is_refused_before_it_is_read(write_export, monkeypatch):
    path = write_export({}, "a.zip")
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as zip_file:
        zip_file.writestr("畑/2024-11-09.json", b" " * 34_000_000)
    with pytest.raises(WhosaidError, match="over 200 times its size"):
        read_chat(path)
    monkeypatch.setattr(archive, "MAX_ENTRY_COUNT", 3)
    with pytest.raises(WhosaidError, match="over 3 files"):
        read_chat(path)


def test_another_zip_or_a_cut_one_says_what_to_do(write_export, tmp_path):
    with pytest.raises(WhosaidError, match="not a Slack export"):
        read_chat(write_slack(tmp_path / "other.zip", {"chat.json": []}))
    path = write_export({}, "cut.zip")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(WhosaidError, match="damaged"):
        read_chat(path)


@pytest.mark.parametrize("name", ["export", "export.zip"])
def test_every_workspace_of_an_organisation_is_read_with_its_own_private_channels(tmp_path, name):
    files = {"org_users.json": [{"id": "U0", "name": "reed"}], "channels.json": []}
    for team in ("north", "south"):
        workspace_files = {"users.json": [], "channels.json": [{"name": team}], "groups.json": [{"name": "staff"}]}
        workspace_files |= {
            f"{directory}/2024-11-02.json": [make_slack_entry(SENT_AT, "U0", directory)]
            for directory in (team, "staff")
        }
        files |= {f"teams/{team}/{path}": content for path, content in workspace_files.items()}
    assert [row[1:] for row in read_chat(write_slack(tmp_path / name, files))] == [("reed", "north"), ("reed", "south")]


def test_other_chats_beside_an_unpacked_export_are_found_too(write_export):
    directory = write_export({})
    (directory / "more.csv").write_text("author,text\nAnn,hi\n")
    assert [file.path for file in find_chats([directory]).files] == [directory, directory / "more.csv"]


def test_a_directory_is_not_an_export_just_by_two_file_names(write_file, tmp_path):
    paths = [write_file([{"author": "Ann", "text": "hi"}], name) for name in ("channels.json", "users.json")]
    assert [file.path for file in find_chats([tmp_path]).files] == paths
