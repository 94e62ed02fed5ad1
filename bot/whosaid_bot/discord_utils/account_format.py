"""Formats an account for an embed."""

from whosaid_bot.discord_utils.replies import escape_text

_MAX_NAME_LENGTH = 32


def format_account(account_id: str, name: str) -> str:
    """Return a mention followed by `name`, if any. In an embed, clients show an uncached user as an id."""
    return f"<@{account_id}> ({escape_text(name, _MAX_NAME_LENGTH)})" if name else f"<@{account_id}>"
