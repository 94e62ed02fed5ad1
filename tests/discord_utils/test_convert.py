"""Tests of text and sender extraction, on raw Discord message payloads."""

import discord
import pytest

from whosaid_bot.discord_utils import convert
from whosaid_bot.discord_utils.unknown_components import keep_unknown_components
from whosaid_bot.message import MAX_TEXT_LENGTH

USER = {"id": "5", "username": "ann", "discriminator": "0", "avatar": None}
APP = USER | {"id": "6", "bot": True}
BODY = {"type": 0, "content": "", "embeds": [], "attachments": [], "edited_timestamp": None}
BODY["timestamp"] = "2026-01-01T00:00:00+00:00"
BUTTON = {"type": 2, "style": 5, "label": "Claim", "url": "https://gift.example"}
SECTION = {"type": 9, "components": [{"type": 10, "content": "in a section"}], "accessory": BUTTON}
LAYOUT = [{"type": 17, "components": [{"type": 10, "content": "in a container"}, SECTION]}]
LAYOUT_TEXT = "in a container\nin a section\nClaim https://gift.example"


def make_discord_message(**fields):
    client = discord.Client(intents=discord.Intents.none())
    data = BODY | {"id": "7", "author": USER} | fields
    return discord.Message(state=client._connection, channel=client.get_partial_messageable(1), data=data)


def get_visible_text(**fields):
    return convert.to_visible_message(make_discord_message(**fields), convert.ChannelRef("1")).text


def make_forward_fields(**fields):
    return {"message_snapshots": [{"message": BODY | fields}]}


def make_attachment(name, content_type):
    return {"id": "8", "size": 1, "filename": name, "url": "", "proxy_url": "", "content_type": content_type}


def test_components_count_also_when_forwarded():
    assert (
        get_visible_text(author=APP, components=LAYOUT)
        == get_visible_text(**make_forward_fields(components=LAYOUT))
        == LAYOUT_TEXT
    )


def test_text_in_a_collapsible_or_any_unknown_component_counts_until_parsing_is_restored():
    select = {"type": 3, "custom_id": "a", "placeholder": "pick", "options": [{"label": "one", "value": "1"}]}
    item = {"label": "open me", "description": "now", "components": [SECTION, {"type": 1, "components": [select]}]}
    components = [{"type": 24, "items": [item]}, {"type": 17, "components": [{"type": 99, "content": "future"}]}]
    restore = keep_unknown_components()
    try:
        texts = {
            get_visible_text(author=APP, components=components),
            get_visible_text(**make_forward_fields(components=components)),
        }
    finally:
        restore()
    assert texts == {"open me\nnow\nin a section\nClaim https://gift.example\npick\none\nfuture"}
    assert get_visible_text(author=APP, components=components) == ""


def test_a_poll_counts():
    poll = {"question": {"text": "Nitro?"}, "answers": [{"answer_id": 1, "poll_media": {"text": "Yes"}}]}
    assert get_visible_text(poll=poll | {"expiry": BODY["timestamp"], "allow_multiselect": False}) == "Nitro?\nYes"


@pytest.mark.parametrize("embed_type", ["link", "article", "rich"])
def test_previews_never_count(embed_type):
    body = {
        "content": "https://a.example",
        "embeds": [{"type": embed_type, "title": "Giveaway", "url": "https://b.example"}],
    }
    assert (
        get_visible_text(**body)
        == get_visible_text(**make_forward_fields(**body))
        == get_visible_text(author=APP, **body)
        == "https://a.example"
    )


def test_an_apps_own_embed_counts():
    body = {"embeds": [{"type": "rich", "title": "Giveaway", "fields": [{"name": "a", "value": "b"}]}]}
    assert get_visible_text(author=APP, **body) == get_visible_text(**make_forward_fields(**body)) == "Giveaway\na\nb"


@pytest.mark.parametrize(
    ("name", "content_type", "is_included"),
    [
        ("image.png", "image/png", False),
        ("SPOILER_my cat.jpg", "image/jpeg", False),
        ("Screen Shot 2026-01-01 at 10.00.00 AM.png", "image/png", False),
        ("スクリーンショット_2026-01-01_100000.png", "image/png", False),
        ("voice-message.ogg", "audio/ogg", False),
        ("message.txt", "text/plain", False),
        ("free_nitro_claim_now.png", "image/png", True),
        ("NitroGenerator.exe", None, True),
    ],
)
def test_only_a_custom_file_name_is_included(name, content_type, is_included):
    assert get_visible_text(attachments=[make_attachment(name, content_type)]) == (name if is_included else "")


def test_a_system_notice_has_no_text_or_sender():
    notice = make_discord_message(type=discord.MessageType.thread_created.value, content="a thread's name")
    assert convert.to_visible_message(notice, convert.ChannelRef("1")).text == "" and convert.get_sender(notice) is None


def test_padding_one_part_does_not_truncate_another():
    text = get_visible_text(content="x" * 4000, **make_forward_fields(content="y" * 4000, components=LAYOUT))
    assert len(text) <= MAX_TEXT_LENGTH and text.endswith(LAYOUT_TEXT)


@pytest.mark.parametrize(("installer", "expected_sender"), [("5", 5), ("9", None)])
def test_an_app_message_is_attributed_to_its_installer_not_to_a_user_who_clicked_its_button(installer, expected_sender):
    metadata = {"id": "1", "type": 3, "user": USER, "authorizing_integration_owners": {"1": installer}}
    app_message = make_discord_message(author=APP, webhook_id="6", content="hi", interaction_metadata=metadata)
    assert getattr(convert.get_sender(app_message), "id", None) == expected_sender and not convert.is_member_message(
        app_message
    )
