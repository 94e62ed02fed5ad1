import json

import pytest

from whosaid_bot.errors import WhosaidError
from whosaid_bot.importers import ChatFile
from whosaid_bot.message import Message, MessageSource
from whosaid_classifier.markup import mask_markup

GUILD, CHANNEL, PARENT, MESSAGE = (f"{digit}" * 18 for digit in range(1, 5))
MUGI = {"id": "550000000000000055", "name": "mugi", "nickname": "むぎ 茶", "isBot": False}


def make_entry(content="ねむい", **fields):
    sent = "1970-01-01T09:00:01.5+09:00"
    return {"id": MESSAGE, "type": "Default", "timestamp": sent, "content": content, "author": MUGI} | fields


def make_export(*messages, channel_type="GuildTextChat", guild=GUILD):
    channel = {"id": CHANNEL, "type": channel_type, "categoryId": PARENT}
    return {"guild": {"id": guild}, "channel": channel, "messages": messages, "messageCount": len(messages)}


@pytest.fixture
def open_chat(tmp_path):
    def chat(content):
        text = content if isinstance(content, str) else json.dumps(content, indent=2)
        (tmp_path / "chat.json").write_bytes(text.encode())
        return ChatFile(tmp_path / "chat.json")

    return chat


def test_an_entry_becomes_a_message(open_chat):
    file = open_chat(make_export(make_entry(timestampEdited="1970-01-01T00:00:02Z")))
    assert file.guild_id == GUILD
    assert list(file) == [
        Message(MESSAGE, MUGI["id"], "ねむい", CHANNEL, "", 1500, 2000, MessageSource.JSON_EXPORT, "むぎ 茶")
    ]
    assert file.position == file.size


def test_a_file_saved_another_way_gives_the_same_messages(open_chat):
    plain = make_export(make_entry(), make_entry("二つ目"))
    expected = list(open_chat(plain))
    assert list(open_chat("\ufeff" + json.dumps(plain, ensure_ascii=False))) == expected
    assert list(open_chat(dict(reversed(plain.items())))) == expected


def test_a_public_thread_follows_its_parent(open_chat):
    (message,) = open_chat(make_export(make_entry(), channel_type="GuildPublicThread"))
    assert (message.channel, message.thread) == (PARENT, CHANNEL)


@pytest.mark.parametrize(
    ("channel_type", "guild", "guild_id", "reason"),
    [("GuildPrivateThread", GUILD, GUILD, "in a private thread"), ("DirectTextChat", "0", None, "in a direct message")],
)
def test_private_channels_are_never_learned(open_chat, channel_type, guild, guild_id, reason):
    file = open_chat(make_export(make_entry(), channel_type=channel_type, guild=guild))
    assert (list(file), file.skipped, file.guild_id) == ([], {reason: 1}, guild_id)


def test_only_a_members_own_words_are_learned(open_chat):
    skipped = {
        "from a bot": make_entry(author=MUGI | {"isBot": True}),
        "from a deleted account": make_entry(author=MUGI | {"id": "456226577798135808"}),
        "system message": make_entry(type="ThreadCreated"),
        "forwarded": make_entry("", forwardedMessage={"content": "someone else's"}),
        "no text": make_entry(""),
    }
    file = open_chat(make_export(*skipped.values(), make_entry("mine", type="Reply")))
    assert [message.text for message in file] == ["mine"]
    assert file.skipped == dict.fromkeys(skipped, 1)


@pytest.mark.parametrize(
    ("exported", "live"),
    [
        ("@あお 空さん、@あお も", "<@1>さん、<@!2> も"),
        ("ねえ@あお 空 #雑談 で :neko:", "ねえ<@1> <#5> で <a:neko:6>"),
        ("@Tea Club and @Unknown, @everyone", "<@&3> and <@9>, @everyone"),
        ("https://example.com/@bee @bee", "https://example.com/@bee <@4>"),
        ("<@1> <:neko:6>", "<@1> <:neko:6>"),
    ],
)
def test_exported_text_is_marked_like_live_text(open_chat, exported, live):
    mentions = [
        {"id": "2", "name": "ao", "nickname": "あお"},
        {"id": "1", "name": "sora", "nickname": "あお 空", "roles": [{"id": "3", "name": "Tea Club"}]},
        {"id": "4", "name": "bee"},
        {"id": "7", "name": "1"},
    ]
    (message,) = open_chat(make_export(make_entry(exported, mentions=mentions)))
    assert mask_markup(message.text) == mask_markup(live)


def test_nul_is_replaced(open_chat):
    (message,) = open_chat(make_export(make_entry("a\0b")))
    assert message.text == "a\ufffdb"


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ('{"content": "secret" oops}', "broken"),
        ('{"content": "secret \\udc00"}', "broken"),
        ('{"content": "secret"}', '"author" is missing'),
        (json.dumps(make_entry("secret", id=None)), '"id" is missing'),
        (json.dumps(make_entry(timestamp="secret")), "date"),
        pytest.param("[" * 500_000, "nested more than 64", id="deep"),
        pytest.param(json.dumps(make_entry("secret" * 200_000)), "1,000,000", id="long"),
    ],
)
def test_a_malformed_entry_is_named_by_line_without_its_text(open_chat, broken, cause):
    text = json.dumps(make_export(*[make_entry()] * 200, "HERE", make_entry()), indent=2)
    line = text[: text.index("HERE")].count("\n") + 1
    with pytest.raises(WhosaidError, match=rf"chat\.json, line {line}: .*{cause}") as raised:
        list(open_chat(text.replace('"HERE"', broken)))
    assert "secret" not in str(raised.value)


def test_an_interrupted_export_is_an_error(open_chat):
    with pytest.raises(WhosaidError, match="cut short"):
        list(open_chat(json.dumps(make_export(make_entry(), make_entry()), indent=2)[:-60]))


def test_other_json_is_refused_with_the_formats_that_are_taken(open_chat):
    with pytest.raises(WhosaidError, match="JSON Lines"):
        open_chat({"name": "sticker"})
