"""The reasons for skipping a well-formed row, as the import summary prints them."""

from whosaid_bot.message import MAX_TEXT_LENGTH

BOT = "from a bot"
DELETED_ACCOUNT = "from a deleted account"
DIRECT_MESSAGE = "in a direct message"
FORWARDED = "forwarded"
NO_AUTHOR = "no author"
NO_TEXT = "no text"
PLACEHOLDER = "a placeholder for a sticker, picture, file or call"
PRIVATE_CHANNEL = "in a private channel"
PRIVATE_THREAD = "in a private thread"
SYSTEM = "system message"
AMBIGUOUS_NAME = "it is unclear where the name ends"
TOO_LONG = f"over {MAX_TEXT_LENGTH:,} characters"

# Discord credits the messages of every deleted account to this one user.
_DELETED_USER_ID = "456226577798135808"


def get_skip_reason(author: str, text: str) -> str | None:
    """Return the first of the reasons that apply to every format, or None."""
    if not text or text.isspace():
        return NO_TEXT
    if len(text) > MAX_TEXT_LENGTH:
        return TOO_LONG
    if not author:
        return NO_AUTHOR
    return DELETED_ACCOUNT if author == _DELETED_USER_ID else None
