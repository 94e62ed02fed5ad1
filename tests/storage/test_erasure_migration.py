"""Data that format 1 failed to erase is erased after the migration."""

from contextlib import closing

from tests.support.messages import ANN, BEN, CHANNEL, START_TIME, get_stored_texts
from tests.support.residual_data import find_on_disk
from whosaid_bot.core import erasure, labels
from whosaid_bot.storage import cipher
from whosaid_bot.storage.migrations import format1

DISCORD_EPOCH = 1_420_070_400_000
DELETED_ID, EDITED_ID, RELABELLED_ID = (str((START_TIME + number - DISCORD_EPOCH) << 22) for number in range(3))


def create_format_1_database(data_directory):
    with closing(cipher.open_connection(data_directory.get_database_path("1"), data_directory.key)) as connection:
        for statement in (*format1.STATEMENTS, "PRAGMA user_version = 1", "PRAGMA secure_delete = OFF"):
            connection.execute(statement)
        for message_id, text, sent_at, edited_at, source in (
            ("r1", "row of a deleted post", START_TIME, 0, "csv"),
            ("r2", "row of a standing post", START_TIME + 100, 0, "csv"),
            (EDITED_ID, "edited", START_TIME + 1, START_TIME + 20, "discord"),
            (RELABELLED_ID, "buy now", START_TIME + 2, START_TIME + 20, "discord"),
            ("r3", "left in a free page " * 900, 0, 0, "csv"),
        ):
            sql = "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, '', ?, ?, ?, '[]', 0, 0)"
            connection.execute(sql, (message_id, ANN, text, CHANNEL, sent_at, edited_at, source))
        for target, text, is_spam, created_at in (
            (EDITED_ID, "first phone number", 0, START_TIME + 10),
            (RELABELLED_ID, "second phone number", 0, START_TIME + 10),
            (RELABELLED_ID, "buy now", 1, START_TIME + 30),
        ):
            sql = "INSERT INTO labels VALUES (NULL, ?, ?, ?, 'button', ?, ?, ?, '', ?)"
            connection.execute(sql, (target, text, is_spam, BEN, ANN, CHANNEL, created_at))
        connection.execute("INSERT INTO deleted VALUES (?, 'message')", (DELETED_ID,))
        connection.execute("DELETE FROM messages WHERE id = 'r3'")


async def test_first_maintenance_run_erases_format_1_residual_data(guild_registry, data_directory):
    erased_texts = {"row of a deleted post", "first phone number", "second phone number", "left in a free page"}
    create_format_1_database(data_directory)
    assert find_on_disk(data_directory, erased_texts) == erased_texts
    guild_context = await guild_registry.open("1")
    await erasure.run_maintenance(guild_context)
    assert find_on_disk(data_directory, erased_texts) == set()
    assert await get_stored_texts(guild_context) == ["buy now", "edited", "row of a standing post"]
    assert [label.text for label in await labels.list_effective_labels(guild_context)] == ["buy now"]
