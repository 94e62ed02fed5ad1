"""Error messages for common unsupported formats, each naming the format and an alternative."""

import re

from whosaid_bot.importers.reader import FileHead
from whosaid_bot.importers.text_file import format_encoding_error

_JSON_EXPORT_HINT = "Export the channel again as JSON."
_CSV_TABLE_HINT = "Make a CSV table of it, with an author and a text column."

_REASONS_BY_SUFFIX = {
    (".xlsx", ".xlsm", ".xls", ".ods", ".numbers"): 'a spreadsheet. Save it as CSV (in Excel, "CSV UTF-8").',
    (".gz", ".tgz", ".tar", ".7z", ".rar", ".bz2", ".xz"): "an archive. Unpack it, and import the files in it.",
    (".pdf", ".doc", ".docx", ".rtf", ".pages"): "a document. Import the app's own export, or a CSV table.",
    (".png", ".jpg", ".jpeg", ".gif", ".webp", ".heic"): "a picture. Import the app's own export of the chat.",
    (".db", ".sqlite", ".sqlite3", ".edb", ".parquet"): "a database. Export the chat from its app, or as a CSV table.",
    (".eml",): "an e-mail. Save its attachment, and import that.",
}
_REASONS_BY_PATTERN = {
    r"={20,}\n(?:Guild|Server): ": f"DiscordChatExporter's TXT, which has no ids. {_JSON_EXPORT_HINT}",
    r"<(?:!doctype html|html|!--)": (
        f"a web page, such as DiscordChatExporter's HTML. {_JSON_EXPORT_HINT} For other chat, use a CSV table."
    ),
    r"<\?xml": f"XML. {_CSV_TABLE_HINT}",
    r'\[\s*\{(?=(?s:.*)"ts"\s*:\s*"\d+\.\d+")(?=(?s:.*)"(?:user|bot_id)"\s*:\s*"[UWB][A-Z\d]+")': (
        "one day of a Slack export, which has no names. Import the whole export, or this channel's folder in it."
    ),
    r'\{\n"name"\s*:.*\s*"type"\s*:\s*"\w+_(?:chat|group|supergroup|channel)"': f"a Telegram export. {_CSV_TABLE_HINT}",
    r'\{\n"participants"\s*:': f"a Messenger or Instagram export. {_CSV_TABLE_HINT}",
    r"\W?\[?\d+[/.]\d+[/.]\d+,? \d+:\d\d(?::\d\d)?(?:\s[ap]m)?(?:\]| -) ": f"a WhatsApp export. {_CSV_TABLE_HINT}",
}
UNKNOWN_FORMAT_REASON = (
    "this is in no format that can be imported. Use an export from DiscordChatExporter (JSON or CSV), LINE, KakaoTalk "
    "or Slack, or a table or JSON with an author and a text. For a table with other names, pass --columns."
)


def get_reason_by_suffix(suffix: str) -> str | None:
    """Return the error message if `suffix` belongs to an unsupported binary format, else None."""
    return next(
        (f"this is {description}" for suffixes, description in _REASONS_BY_SUFFIX.items() if suffix in suffixes), None
    )


def get_reason_by_content(head: FileHead) -> str | None:
    """Return the error message if `head` starts like an unsupported text format, else None."""
    text = head.text
    # UTF-16 with no byte-order mark decodes as UTF-8 without complaint.
    if "\0" in text[:2]:
        return format_encoding_error(head.options.encoding)
    return next(
        (
            f"this is {description}"
            for pattern, description in _REASONS_BY_PATTERN.items()
            if re.match(pattern, text, re.IGNORECASE)
        ),
        None,
    )
