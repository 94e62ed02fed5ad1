"""Rows of a CSV export, which have no message id, follow the edits and deletions that the bot missed."""

import asyncio
from datetime import timedelta, timezone

import pytest

from tests.support.command import run_cli

TEXTS = [f"message number {number}" for number in range(6)]


@pytest.fixture
async def old_messages(guild_fixture):
    """Messages that predate the channel's opt-in."""
    sent_messages = []
    for text in TEXTS:
        sent_messages.append(await guild_fixture.maya.send(guild_fixture.general, text))
        await guild_fixture.env.advance_time(41)
    await guild_fixture.opt_in_channels(guild_fixture.general)
    return sent_messages


async def import_csv(guild_fixture, path, rows, date_format="%Y-%m-%dT%H:%M:%S.%f%z"):
    tokyo = timezone(timedelta(hours=9))
    lines = [
        f'"{guild_fixture.maya.id}","maya","{at.astimezone(tokyo):{date_format}}","{text}","",""' for at, text in rows
    ]
    path.write_text("\n".join(["AuthorID,Author,Date,Content,Attachments,Reactions", *lines]))
    await asyncio.to_thread(
        run_cli, "import", path, "--guild", guild_fixture.guild.id, "--channel", guild_fixture.general.id
    )


@pytest.mark.parametrize(
    ("index", "date_format"),
    [(0, "%Y-%m-%d %H:%M"), (3, "%Y-%m-%d %H:%M"), (5, "%Y-%m-%dT%H:%M:%S.%f%z")],
)
async def test_row_deleted_during_a_restart_is_erased(guild_fixture, old_messages, tmp_path, index, date_format):
    rows = [(message.created_at, message.content) for message in old_messages]
    await import_csv(guild_fixture, tmp_path / "export.csv", rows, date_format)
    async with guild_fixture.simulate_downtime():
        await guild_fixture.maya.delete(old_messages[index])
    await guild_fixture.env.advance_time(120)
    await import_csv(guild_fixture, tmp_path / "export.csv", rows, date_format)
    assert guild_fixture.get_counted_texts() == TEXTS[:index] + TEXTS[index + 1 :]


async def test_rows_of_another_channels_file_are_kept(guild_fixture, old_messages, tmp_path):
    rows = [(message.created_at, message.content) for message in old_messages]
    for name, shift in (("earlier", timedelta(seconds=7)), ("own", None), ("later", timedelta(days=1, seconds=7))):
        file_rows = [(at + shift, f"{name} {text}") for at, text in rows] if shift else rows
        await import_csv(guild_fixture, tmp_path / f"{name}.csv", file_rows)
    await guild_fixture.restart_bot()
    await guild_fixture.env.advance_time(120)
    assert len(guild_fixture.get_counted_texts()) == 18


async def test_row_edited_during_a_restart_is_erased(guild_fixture, old_messages, tmp_path):
    await import_csv(guild_fixture, tmp_path / "export.csv", [(old.created_at, old.content) for old in old_messages])
    # The command ran on the real clock, and simcord's starts in the past.
    guild_fixture.query_rows("UPDATE messages SET learned_at = sent_at")
    async with guild_fixture.simulate_downtime():
        await guild_fixture.maya.edit(old_messages[2], "corrected")
    await guild_fixture.env.advance_time(120)
    assert TEXTS[2] not in guild_fixture.get_counted_texts() and TEXTS[3] in guild_fixture.get_counted_texts()
