"""Exports data as JSON Lines files of bounded size."""

import json
from collections.abc import AsyncIterator, Iterable, Iterator

from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import personal_data
from whosaid_bot.storage.labels import Label


async def export_member_files(guild_context: GuildContext, member_id: str, max_bytes: int) -> AsyncIterator[bytes]:
    """Yield all data stored about `member_id`, in files of at most `max_bytes`."""
    buffer = bytearray()
    async for page in personal_data.export_json_lines(guild_context.database, member_id):
        buffer += page.encode()
        for file in _pop_full_files(buffer, max_bytes):
            yield file
    if buffer:
        yield bytes(buffer)


def filter_exportable_labels(effective_labels: Iterable[Label]) -> list[Label]:
    """Return the spam labels that have text. Not-spam labels contain members' own messages and are never exported."""
    return [label for label in effective_labels if label.is_spam and label.text.strip()]


def format_label_lines(effective_labels: Iterable[Label]) -> list[str]:
    """Return the exportable labels as JSON lines in the input format of `whosaid spam learn`."""
    return [
        json.dumps({"label": "spam", "text": label.text}, ensure_ascii=False)
        for label in filter_exportable_labels(effective_labels)
    ]


def export_label_files(effective_labels: Iterable[Label], max_bytes: int) -> list[bytes]:
    """Return the output of `format_label_lines` in files of at most `max_bytes`."""
    buffer = bytearray("".join(f"{line}\n" for line in format_label_lines(effective_labels)).encode())
    return [file for file in (*_pop_full_files(buffer, max_bytes), bytes(buffer)) if file]


def _pop_full_files(buffer: bytearray, max_bytes: int) -> Iterator[bytes]:
    """Remove and yield chunks of whole lines from the start of `buffer` until it has at most `max_bytes` left."""
    while len(buffer) > max_bytes:
        end = buffer.rindex(b"\n", 0, max_bytes) + 1
        yield bytes(buffer[:end])
        del buffer[:end]
