import ast
import re
from collections import defaultdict
from importlib.resources import files
from pathlib import Path
from statistics import mean
from typing import get_args

import pytest
from fluent.syntax import FluentSerializer, parse
from fluent.syntax.ast import Junk, Message

import whosaid_bot
from tests.support.guild_fixture import get_button_labels, get_replies, get_reply_text
from tests.support.panel import set_client_locale
from whosaid_bot.errors import StorageErrorType
from whosaid_bot.locales import LANGUAGES, get_catalogue
from whosaid_classifier.authors import ClueKind


def load_entries(language):
    body = parse(
        "\n".join(file.read_text("utf-8") for file in (files("whosaid_bot.locales") / language).iterdir())
    ).body
    assert not any(isinstance(entry, Junk) for entry in body)
    return {entry.id.name: FluentSerializer().serialize_entry(entry) for entry in body if isinstance(entry, Message)}


def get_variables(all_entries, key):
    direct_variables = set(re.findall(r"\$(\w+)", all_entries[key]))
    return direct_variables.union(
        *(
            get_variables(all_entries, referenced_key)
            for referenced_key in re.findall(r"{ ([a-z-]+) }", all_entries[key])
        )
    )


ENGLISH_ENTRIES = load_entries("en")


@pytest.mark.parametrize("language", ["ja", "ko"])
def test_each_catalogue_has_the_same_messages_and_variables(language):
    translated_entries = load_entries(language)
    assert {key: get_variables(translated_entries, key) for key in translated_entries} == {
        key: get_variables(ENGLISH_ENTRIES, key) for key in ENGLISH_ENTRIES
    }
    identical_keys = [key for key in translated_entries if translated_entries[key] == ENGLISH_ENTRIES[key]]
    assert [key for key in identical_keys if not re.fullmatch(r"choice-language-..|labels-line|reason-word", key)] == []


def parse_source_nodes():
    trees = [ast.parse(file.read_text("utf-8")) for file in Path(whosaid_bot.__file__).parent.rglob("*.py")]
    return [node for tree in trees for node in ast.walk(tree)]


def find_catalogue_calls():
    """Return `(key, call node)` for each call of a function whose first argument is usually a catalogue key.

    The heuristic needs no list of function names.
    """
    by_function = defaultdict(list)
    for node in parse_source_nodes():
        if isinstance(node, ast.Call) and node.args:
            first_argument = node.args[0]
            for key in (
                [first_argument.body, first_argument.orelse]
                if isinstance(first_argument, ast.IfExp)
                else [first_argument]
            ):
                if isinstance(key, ast.Constant) and isinstance(key.value, str):
                    by_function[ast.unparse(node.func)].append((key.value, node))
    return [
        call
        for calls in by_function.values()
        if mean(key in ENGLISH_ENTRIES for key, _ in calls) > 0.5
        for call in calls
    ]


def test_every_key_in_the_code_is_in_the_catalogue_and_gets_its_variables():
    calls = find_catalogue_calls()
    assert len(calls) > len(ENGLISH_ENTRIES) / 2
    assert [key for key, _ in calls if key not in ENGLISH_ENTRIES] == []
    passed_variables = [(key, {keyword.arg for keyword in call.keywords}) for key, call in calls]
    assert [
        key for key, names in passed_variables if None not in names and not get_variables(ENGLISH_ENTRIES, key) <= names
    ] == []


def test_every_key_in_the_catalogue_is_used():
    nodes = parse_source_nodes()
    literals = {node.value for node in nodes if isinstance(node, ast.Constant)}
    starts = [node.values[0] for node in nodes if isinstance(node, ast.JoinedStr) and node.values]
    prefixes = tuple(start.value for start in starts if isinstance(start, ast.Constant) and start.value.endswith("-"))
    referenced = set(re.findall(r"{ ([a-z-]+) }", "".join(ENGLISH_ENTRIES.values())))
    assert [key for key in ENGLISH_ENTRIES.keys() - literals - referenced if not key.startswith(prefixes)] == []


def test_every_clue_and_storage_error_type_has_a_message():
    composed_keys = {
        *(f"clue-{kind}" for kind in get_args(ClueKind)),
        *(f"error-storage-{error_type}" for error_type in get_args(StorageErrorType)),
    }
    assert {key.replace("_", "-") for key in composed_keys} - ENGLISH_ENTRIES.keys() == set()


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_message_formats_and_fits(language):
    limits = {"button": 80, "command": 100, "option": 100, "choice": 100, "menu": 32}
    for key in ENGLISH_ENTRIES:
        text = get_catalogue(language)(key, **dict.fromkeys(get_variables(ENGLISH_ENTRIES, key), 1_000_000))
        assert 0 < len(text) <= limits.get(key.split("-")[0], 1500), key


async def test_commands_sync_with_all_their_translations_within_discords_limits(guild_fixture):
    def get_payload_size(node):
        texts = [
            [node[field], *node.get(f"{field}_localizations", {}).values()]
            for field in ("name", "description")
            if field in node
        ]
        if "description" in node:
            assert node["description_localizations"].keys() == {"ja", "ko"}
        children = [*node.get("options", []), *node.get("choices", [])]
        assert len(children) <= 25
        return sum(max(map(len, variants)) for variants in texts) + sum(map(get_payload_size, children))

    tree = guild_fixture.env.bot.tree
    payloads = {
        command.name: await command.get_translated_payload(tree, tree.translator) for command in tree.get_commands()
    }
    assert payloads.keys() == {
        *("whosaid", "spamcheck", "Spam check", "Who does this sound like?", "Report to moderators"),
        *(
            "whosaid-admin",
            "whosaid-mod",
            "whosaid-me",
            "whosaid-game",
            "whosaid-imitate",
            "whosaid-stats",
            "whosaid-help",
        ),
    }
    assert all(get_payload_size(payload) <= 8000 and payload["contexts"] == [0] for payload in payloads.values())
    assert payloads["Spam check"]["name_localizations"] == {"ja": "スパム判定", "ko": "스팸 검사"}


async def test_private_replies_follow_the_user_and_public_ones_the_guild(guild_fixture, monkeypatch):
    set_client_locale(monkeypatch, "ja")
    await guild_fixture.opt_in_channels(guild_fixture.general)
    assert get_button_labels(guild_fixture.general.history(viewer=guild_fixture.maya)[-1]) == ["私は対象外にする"]
    await guild_fixture.send_demo_chat()
    set_client_locale(monkeypatch, "ko")
    assert "書きそうなのは誰？" in get_reply_text(
        await guild_fixture.maya.slash(guild_fixture.general, "whosaid", text="花見")
    )
    assert await guild_fixture.run_spam_check("花見") == "스팸이 아니에요"
    set_client_locale(monkeypatch, "fr")
    assert await guild_fixture.run_spam_check("花見") == "Not spam"
    await guild_fixture.run_admin_command("settings", language="ko")
    assert (
        get_replies(await guild_fixture.maya.slash(guild_fixture.general, "whosaid-stats"))[0].embeds[0].title
        == "이 서버에서의 성적"
    )
