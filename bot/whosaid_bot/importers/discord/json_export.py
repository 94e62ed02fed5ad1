"""DiscordChatExporter's JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from whosaid_bot.importers import skip_reasons
from whosaid_bot.importers.dates import DateParser, to_milliseconds
from whosaid_bot.importers.identity import make_scoped_id, parse_id
from whosaid_bot.importers.json_stream import JsonStream, read_json
from whosaid_bot.importers.reader import FileHead, ReadOptions, ReadResult
from whosaid_bot.importers.text_file import MalformedFileError, TextFile
from whosaid_bot.message import Message, MessageSource, is_snowflake
from whosaid_bot.names import normalize_name
from whosaid_classifier.markup import LINK_PATTERN, sanitize_text

NAME = "DiscordChatExporter's JSON"

_EXPORT_START = re.compile(r'\{\s*"guild"\s*:\s*\{\s*"id"[^{}]*\},\s*"channel"\s*:\s*\{\n', re.IGNORECASE)
# The exporter writes Discord's number for a type that its version has no name for.
_USER_MESSAGE_TYPES = {"default", "0", "reply", "19"}
_PUBLIC_THREAD_TYPES = {"guildpublicthread", "11", "guildnewsthread", "10"}
_SKIPPED_CHANNEL_TYPES = {
    "guildprivatethread": skip_reasons.PRIVATE_THREAD,
    "12": skip_reasons.PRIVATE_THREAD,
    "directtextchat": skip_reasons.DIRECT_MESSAGE,
    "directgrouptextchat": skip_reasons.DIRECT_MESSAGE,
}
_EXPORT_HINT = "Export the channel again with DiscordChatExporter."


@dataclass(frozen=True, slots=True)
class ExportedChannel:
    """The guild, channel and thread of an export, and the reason to skip all its messages, if any."""

    guild_id: str | None
    channel: str
    thread: str
    skip_reason: str | None


def can_read(head: FileHead) -> bool:
    """Return whether the file is one JSON object. JSON Lines has a whole one, with no "messages", on its first line."""
    if not head.text.startswith("{") or not (head.suffix == ".json" or _EXPORT_START.match(head.text)):
        return False
    try:
        return "messages" in map(str.lower, json.loads(head.lines[0], strict=False))
    except RecursionError, ValueError:
        return True


def read_channel(file: TextFile) -> ExportedChannel:
    """Return the guild and channel in the export's root object, reading no further than necessary."""
    root_members: dict[str, Any] = {}
    with file.open_new_pass() as second_pass:
        for key, value in JsonStream(second_pass, track_lines=True).iter_members("messages"):
            root_members[key] = value
            if root_members.keys() >= {"guild", "channel"}:
                return _parse_channel(
                    _require_field(root_members, "guild", dict), _require_field(root_members, "channel", dict)
                )
        raise MalformedFileError(
            'there is no "guild" and "channel", so this is not an export from DiscordChatExporter. '
            'For other chat, use a JSON array or JSON Lines of {"author", "text"}.'
        )


def read_messages(file: TextFile, options: ReadOptions) -> Iterator[ReadResult]:
    """Yield each exported message, or the reason to skip it."""
    exported_channel, date_parser = read_channel(file), DateParser(options.date_order)

    def parse_rows(stream: JsonStream) -> Iterator[ReadResult]:
        for key, entry in stream.iter_members("messages"):
            if key == "messages":
                yield exported_channel.skip_reason or _parse_message(entry, exported_channel, date_parser)

    return read_json(file, parse_rows)


def _parse_channel(guild: dict[str, Any], channel: dict[str, Any]) -> ExportedChannel:
    guild_id = _require_id(guild, "guild.id")
    channel_id, thread = _require_id(channel, "channel.id"), ""
    channel_type = str(channel.get("type")).strip().lower()
    if channel_type in _PUBLIC_THREAD_TYPES:
        channel_id, thread = parse_id(channel.get("categoryid"), "channel.categoryId"), channel_id
    return ExportedChannel(
        guild_id if is_snowflake(guild_id) else None, channel_id, thread, _SKIPPED_CHANNEL_TYPES.get(channel_type)
    )


def _parse_message(entry: Any, exported_channel: ExportedChannel, date_parser: DateParser) -> Message | str:
    author = _require_field(entry, "author", dict)
    if author.get("isbot"):
        return skip_reasons.BOT
    if str(_require_field(entry, "type", str | int)).strip().lower() not in _USER_MESSAGE_TYPES:
        return skip_reasons.SYSTEM
    text = _require_field(entry, "content", str)
    # A forward's text is under "forwardedMessage", so "content" holds only what the member typed.
    if not text and entry.get("forwardedmessage"):
        return skip_reasons.FORWARDED
    author_id = _require_id(author, "author.id")
    text = sanitize_text(_restore_mentions(text, entry) if "@" in text else text)
    return skip_reasons.get_skip_reason(author_id, text) or Message(
        make_scoped_id(_require_id(entry, "id"), exported_channel.thread or exported_channel.channel),
        author_id,
        text,
        exported_channel.channel,
        exported_channel.thread,
        sent_at=to_milliseconds(date_parser.parse(entry.get("timestamp"))),
        edited_at=to_milliseconds(date_parser.parse(entry.get("timestampedited"))),
        source=MessageSource.JSON_EXPORT,
        author_name=normalize_name(parse_id(_get_display_name(author), "author.name")),
    )


def _restore_mentions(text: str, entry: dict[str, Any]) -> str:
    """Return the text with the `<@id>` that the exporter wrote as `@Display Name` put back."""
    mentioned_users = _get_objects(entry, "mentions")
    roles = [role for user in (entry["author"], *mentioned_users) for role in _get_objects(user, "roles")]
    markup_by_name = {f"@{role.get('name')}": f"<@&{_require_id(role, 'roles.id')}>" for role in roles}
    markup_by_name |= {
        f"@{_get_display_name(user)}": f"<@{_require_id(user, 'mentions.id')}>" for user in mentioned_users
    }
    names = sorted(
        (name for name in markup_by_name if name in text and name not in ("@", "@everyone")), key=len, reverse=True
    )
    if not names:
        return text
    # Links and raw mentions are matched only so that a name inside one is left alone.
    pattern = "|".join([LINK_PATTERN, r"<@[!&]?\d+>", *map(re.escape, names)])
    return re.sub(pattern, lambda match: markup_by_name.get(match[0], match[0]), text)


def _get_display_name(user: dict[str, Any]) -> Any:
    return user.get("nickname") or user.get("name")


def _get_objects(parent: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = parent.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _require_id(parent: dict[str, Any], field_name: str) -> str:
    if not (parsed_id := parse_id(parent.get("id"), field_name)):
        raise MalformedFileError(f'"{field_name}" is missing from the entry that ends here. {_EXPORT_HINT}')
    return parsed_id


def _require_field(parent: Any, key: str, expected_type: Any) -> Any:
    value = parent.get(key) if isinstance(parent, dict) else None
    if not isinstance(value, expected_type):
        raise MalformedFileError(
            f'"{key}" is missing from the entry that ends here, or is of the wrong type. {_EXPORT_HINT}'
        )
    return value
