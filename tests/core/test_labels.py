"""Spam labels retain their text.

Not-spam labels retain it only while the message is unchanged and its author consents.
"""

import json
from dataclasses import replace

import pytest

from tests.support.databases import query_database
from tests.support.messages import ANN, BEN, START_TIME, make_message, open_test_guild
from tests.support.residual_data import find_on_disk
from whosaid_bot.core import consent, erasure, exports, labels, messages
from whosaid_bot.message import Message

ORDINARY = make_message(0, "selling my bike, call 090-1234-5678")
EDITED = replace(ORDINARY, text="selling my bike", edited_at=START_TIME + 1)


@pytest.fixture
async def guild_context(guild_registry):
    return await open_test_guild(guild_registry)


async def get_effective_labels(guild_context):
    return [(label.text, label.is_spam) for label in await labels.list_effective_labels(guild_context)]


async def label_by_button(guild_context, message, *, spam, **options):
    return await labels.label_message(guild_context, message, spam=spam, moderator=BEN, via="button", **options)


async def is_cleared(guild_context, text):
    [check] = await guild_context.spam_filter.check_texts([text])
    return check.is_cleared


@pytest.mark.parametrize("ingest", [messages.ingest_messages, messages.record_edits])
async def test_an_edit_erases_the_not_spam_text_at_once(guild_context, data_directory, ingest):
    await label_by_button(guild_context, ORDINARY, spam=False)
    await ingest(guild_context, [EDITED])
    assert await label_by_button(guild_context, ORDINARY, spam=False) is None
    assert find_on_disk(data_directory, {"090-1234"}) == set()


async def test_label_on_the_edited_version_survives_the_edit_event(guild_context):
    await label_by_button(guild_context, EDITED, spam=False)
    await messages.ingest_messages(guild_context, [EDITED])
    assert await get_effective_labels(guild_context) == [(EDITED.text, False)]


async def test_editing_a_message_does_not_remove_its_spam_label(guild_context):
    await label_by_button(guild_context, ORDINARY, spam=True)
    await messages.ingest_messages(guild_context, [EDITED])
    assert await get_effective_labels(guild_context) == [(ORDINARY.text, True)]


async def test_correction_on_a_bot_deleted_message_persists_until_its_author_opts_out(guild_context):
    await label_by_button(guild_context, ORDINARY, spam=True)
    await messages.erase_deleted_messages(guild_context, [ORDINARY.id])
    await label_by_button(guild_context, ORDINARY, spam=False, removed_by_bot=True)
    await messages.erase_deleted_messages(guild_context, [ORDINARY.id])
    assert await get_effective_labels(guild_context) == [(ORDINARY.text, False)]
    assert (await guild_context.spam_filter.check_texts([ORDINARY.text]))[0].verdict == "ham"
    await consent.opt_out(guild_context, ANN)
    assert await get_effective_labels(guild_context) == []


async def test_spam_label_overrides_a_correction_on_a_deleted_message(guild_context):
    await label_by_button(guild_context, ORDINARY, spam=False, removed_by_bot=True)
    await labels.label_message(guild_context, ORDINARY, spam=True, moderator=ANN, via="button")
    assert await get_effective_labels(guild_context) == [(ORDINARY.text, True)]


@pytest.mark.parametrize("cause", ["opt-out", "opt-out and opt-in", "deletion"])
async def test_correction_applies_without_storing_erased_text(guild_context, cause):
    await label_by_button(guild_context, ORDINARY, spam=True)
    await (
        messages.erase_deleted_messages(guild_context, [ORDINARY.id])
        if cause == "deletion"
        else consent.opt_out(guild_context, ANN)
    )
    if cause == "opt-out and opt-in":
        await consent.opt_in(guild_context, ANN, guild_context.clock())
    assert await label_by_button(guild_context, ORDINARY, spam=False) is None
    assert await get_effective_labels(guild_context) == []
    assert await is_cleared(guild_context, ORDINARY.text) and not await is_cleared(guild_context, EDITED.text)
    await label_by_button(guild_context, make_message(1, ORDINARY.text, BEN), spam=True)
    assert not await is_cleared(guild_context, ORDINARY.text)


async def test_many_messages_are_labelled_in_one_call_with_their_images(guild_context):
    raid = [make_message(number, "free nitro" * (number % 2), image_hashes=("ab12",)) for number in range(50)]
    await messages.ingest_messages(guild_context, raid)
    await consent.opt_out(guild_context, ANN)
    added_labels = await labels.label_messages(
        guild_context, [labels.MessageToLabel(message) for message in raid], spam=True, moderator=BEN, via="button"
    )
    assert added_labels == await labels.list_effective_labels(guild_context)
    assert [(label.image_hashes, label.author) for label in added_labels] == [(("ab12",), "")] * 50
    assert query_database("1", "SELECT * FROM word_counts") == []


async def test_export_contains_only_spam_labelled_text(guild_context):
    await label_by_button(guild_context, ORDINARY, spam=False)
    await label_by_button(guild_context, make_message(1, "free nitro"), spam=True)
    await label_by_button(guild_context, make_message(2, "", image_hashes=("ab12",)), spam=True)
    [file] = exports.export_label_files(await labels.list_effective_labels(guild_context), 1000)
    assert json.loads(file) == {"label": "spam", "text": "free nitro"}


async def test_retention_erases_not_spam_text_and_keeps_spam_and_file_labels(guild_context):
    await label_by_button(guild_context, ORDINARY, spam=False)
    await label_by_button(guild_context, Message(labels.make_text_target("typed"), "", "typed"), spam=False)
    await label_by_button(guild_context, make_message(1, "free nitro"), spam=True)
    await labels.import_labels(guild_context, [("from a file", False)])
    await erasure.apply_retention(guild_context, guild_context.clock() + 1)
    assert await get_effective_labels(guild_context) == [("free nitro", True), ("from a file", False)]


async def test_moderators_export_has_their_labels_without_other_members_text(guild_context):
    await label_by_button(guild_context, ORDINARY, spam=False)
    [file] = [file.decode() async for file in exports.export_member_files(guild_context, BEN, 10_000)]
    assert "label_you_set" in file and "bike" not in file and ANN not in file
