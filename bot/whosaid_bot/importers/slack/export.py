"""A Slack workspace's export."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from copy import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from whosaid_bot.importers import skip_reasons
from whosaid_bot.importers.dates import DateParser, to_milliseconds
from whosaid_bot.importers.identity import MessageBuilder, make_scoped_id, parse_id
from whosaid_bot.importers.json_stream import JsonStream, read_json
from whosaid_bot.importers.reader import FileHead, ReadOptions, ReadResult, Remark
from whosaid_bot.importers.slack.archive import ArchivePath, WorkspaceArchive, open_archives
from whosaid_bot.importers.text_file import MalformedFileError, TextFile
from whosaid_bot.message import MessageSource
from whosaid_bot.names import ImportedAccount, normalize_name

NAME = "a Slack export"

_USER_MESSAGE_SUBTYPES = {"", "thread_broadcast", "me_message", "file_share"}
_GENERATED_FILE_TEXT = re.compile(r"<@[^>]+> (?:uploaded|shared) a file: ")
_DIRECT_MESSAGE_DIRECTORY = re.compile(r"D[A-Z\d]{8,}|mpdm-.+-\d+")
_SLACKBOT = "USLACKBOT"
_PRIVATE_LISTS = {
    "groups.json": skip_reasons.PRIVATE_CHANNEL,
    "dms.json": skip_reasons.DIRECT_MESSAGE,
    "mpims.json": skip_reasons.DIRECT_MESSAGE,
}
_MAX_UNIX_SECONDS = 2**32
_MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")

_JsonObject = dict[str, Any]


def can_read(head: FileHead) -> bool:
    """Return whether the path is a zip or a directory. Only a Slack export's directory is opened as a `ChatFile`."""
    return head.suffix == ".zip" or head.path.is_dir()


def read_messages(file: TextFile, options: ReadOptions) -> Iterator[ReadResult]:
    """Yield each message, or the reason to skip it."""
    assert isinstance(file.path, Path)
    with open_archives(file.path) as archives:
        for archive in archives:
            workspace = _Workspace(archive, options.encoding)
            for channel, path in archive.day_files:
                day_file = TextFile(path, options.encoding)
                skip_reason = None if archive.is_single_channel else workspace.get_skip_reason(channel)
                for row in _read_array(day_file, workspace.parse_message):
                    yield skip_reason or row
                file.position += day_file.position
            yield from workspace.iter_accounts()
            yield from workspace.message_builder.iter_remarks()
            if not archive.has_user_list:
                yield Remark("It has no users.json, so its writers are named by their Slack ids.")


class _Workspace:
    """A workspace's users and channels, which are needed to parse its messages."""

    def __init__(self, archive: WorkspaceArchive, encoding: str | None) -> None:
        def read_metadata(name: str) -> list[_JsonObject]:
            file: ArchivePath | None = archive.metadata_files.get(name)
            return list(_read_array(TextFile(file, encoding), _summarize_record)) if file else []

        users = {str(user.get("id")): user for user in read_metadata("org_users.json") + read_metadata("users.json")}
        self.message_builder = MessageBuilder(MessageSource.OTHER_APP)
        self._date_parser = DateParser()
        self._bot_ids = {_SLACKBOT, *(user_id for user_id, user in users.items() if user.get("is_bot"))}
        self._names = _make_unique_names(users)
        self._profile_update_times = {user_id: user["updated"] for user_id, user in users.items()}
        self._authors: dict[str, str] = {}
        self._latest_timestamp = 0
        self._has_user_list = archive.has_user_list
        self._comment_ids: set[str] = set()
        self._channels = {
            str(conversation.get("id")): _get_directory_name(conversation)
            for conversation in read_metadata("channels.json")
        }
        self._public_channels = set(self._channels.values())
        self._private_skip_reasons = {
            _get_directory_name(conversation): reason
            for name, reason in _PRIVATE_LISTS.items()
            for conversation in read_metadata(name)
        }

    def get_skip_reason(self, directory_name: str) -> str | None:
        """Return the skip reason for a private conversation, or None. An unlisted one may be a renamed private one."""
        if directory_name in self._public_channels:
            return None
        if _DIRECT_MESSAGE_DIRECTORY.fullmatch(directory_name):
            return skip_reasons.DIRECT_MESSAGE
        return (
            self._private_skip_reasons.get(directory_name, skip_reasons.PRIVATE_CHANNEL)
            if self._private_skip_reasons
            else None
        )

    def iter_accounts(self) -> Iterator[ImportedAccount]:
        """Yield the accounts read so far. An export is newer than its last message and its last profile update."""
        for user, author in self._authors.items():
            updated = self._profile_update_times.get(user)
            updated_at = updated * 1000 if isinstance(updated, int) and 0 < updated < _MAX_UNIX_SECONDS else 0
            # An id in place of a name gets the timestamp 0, so that it replaces no name from another export.
            yield ImportedAccount(
                _make_account_id(user), author, max(self._latest_timestamp, updated_at) if self._has_user_list else 0
            )

    def parse_message(self, entry: _JsonObject) -> ReadResult:
        """Return an entry's message, or the reason to skip it."""
        entry = self._unwrap_file_comment(entry)
        user, text = parse_id(entry.get("user"), "user"), entry.get("text") or ""
        subtype = str(entry.get("subtype") or "").lower()
        if not isinstance(text, str):
            raise MalformedFileError('"text" must be a string. Export the workspace again.')
        if subtype not in _USER_MESSAGE_SUBTYPES and subtype != "bot_message":
            return skip_reasons.SYSTEM
        if subtype == "bot_message" or entry.get("bot_id") or user in self._bot_ids:
            return skip_reasons.BOT
        if (entry.get("files") and not text) or (subtype == "file_share" and _GENERATED_FILE_TEXT.match(text)):
            return skip_reasons.PLACEHOLDER
        if not (raw_timestamp := parse_id(entry.get("ts"), "ts")):
            raise MalformedFileError('"ts" is missing from the entry that ends here. Export the workspace again.')
        # People from other workspaces are not in users.json.
        profile = entry.get("user_profile") if self._has_user_list else None
        name = self._names.get(user) or _get_display_name(profile) or user
        plain_text = (
            _MARKUP.sub(self._render_markup, text)
            .replace("&lt;", "<")
            .replace("&gt;", ">")
            .replace("&amp;", "&")
            .strip()
        )
        row = self.message_builder.build_message(
            name, plain_text, self._parse_timestamp(raw_timestamp), row_id=_make_account_id(user) + raw_timestamp
        )
        if isinstance(row, str):
            return row
        self._authors[user], self._latest_timestamp = row.author, max(self._latest_timestamp, row.sent_at)
        edited = entry.get("edited")
        return replace(row, edited_at=self._parse_timestamp(edited.get("ts"))) if isinstance(edited, dict) else row

    def _unwrap_file_comment(self, entry: _JsonObject) -> _JsonObject:
        """Return the file comment in `entry` as an ordinary message entry, or `entry` itself if it has no new one."""
        if not (comment := _find_file_comment(entry)):
            return entry
        # Every share of a file repeats its initial comment.
        if comment_id := parse_id(comment.get("id"), "comment.id"):
            if comment_id in self._comment_ids:
                return entry
            self._comment_ids.add(comment_id)
        return entry | {"subtype": "", "user": comment.get("user") or entry.get("user"), "text": comment["comment"]}

    def _parse_timestamp(self, raw_timestamp: object) -> int:
        return to_milliseconds(self._date_parser.parse(raw_timestamp))

    def _render_markup(self, markup: re.Match[str]) -> str:
        """Return a mention, channel or link as the member saw it."""
        target, label = markup[1], markup[2]
        if target.startswith("@"):
            return f"@{self._names.get(target[1:]) or label or target[1:]}"
        if target.startswith("#"):
            return f"#{label or self._channels.get(target[1:]) or target[1:]}"
        if target.startswith("!"):
            return "@" + target[1:] if not label or label == target[1:] else label
        if target.startswith(("mailto:", "tel:")):
            return label or target.partition(":")[2]
        # Slack labels an address that was typed without its scheme.
        return f"{label} {target}" if label and label not in target else target


def _find_file_comment(entry: _JsonObject) -> _JsonObject | None:
    """Return the comment object of an older export's `file_comment` or `file_share` entry, or None."""
    text = str(entry.get("text") or "")
    if text and entry.get("subtype") == "file_share" and not _GENERATED_FILE_TEXT.match(text):
        return None
    match entry:
        case (
            {"subtype": "file_comment", "comment": {"comment": str()} as comment}
            | {"subtype": "file_share", "initial_comment": {"comment": str()} as comment}
            | {"subtype": "file_share", "file": {"initial_comment": {"comment": str()} as comment}}
            | {"subtype": "file_share", "files": [{"initial_comment": {"comment": str()} as comment}, *_]}
        ):
            return dict(comment)
        case {"subtype": "file_share"} if comment_text := text.partition("> and commented: ")[2]:
            return {"comment": comment_text}
    return None


def _make_account_id(user: str) -> str:
    return make_scoped_id(f"{user}/", "slack")


def _read_array[T](file: TextFile, convert: Callable[[_JsonObject], T]) -> Iterator[T]:
    def convert_elements(stream: JsonStream) -> Iterator[T]:
        for element in stream.iter_elements():
            if not isinstance(element, dict):
                raise MalformedFileError("this is not a JSON object. Export the workspace again.")
            yield convert(element)

    with file.translate_errors():
        with file.open_new_pass() as second_pass:
            is_empty = not any(map(str.strip, second_pass.read_chunks(within_lines=False)))
        if not is_empty:
            yield from read_json(file, convert_elements)


def _summarize_record(record: _JsonObject) -> _JsonObject:
    """Return only the required fields of a user or channel `record`, since a workspace may have many thousands."""
    fields = {key: record.get(key) for key in ("id", "name", "is_bot", "updated")}
    return fields | {"shown": _get_display_name(record.get("profile")) or _get_display_name(record)}


def _get_directory_name(conversation: _JsonObject) -> str:
    return normalize("NFC", str(conversation["name"] or conversation["id"]))


def _get_display_name(profile: object) -> str:
    if not isinstance(profile, dict):
        return ""
    return normalize_name(str(profile.get("display_name") or profile.get("real_name") or ""))


def _make_unique_names(users: Mapping[str, _JsonObject]) -> dict[str, str]:
    """Return each user's display name, followed by the user name where two people share it."""
    handles = {user_id: str(user["name"] or user_id) for user_id, user in users.items()}
    display_names = {user_id: user["shown"] or handles[user_id] for user_id, user in users.items()}
    name_counts = Counter(display_names.values())
    return {
        user_id: name if name_counts[name] == 1 else f"{name} ({handles[user_id]})"
        for user_id, name in display_names.items()
    }
