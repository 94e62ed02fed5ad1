"""Lookup of learned messages by their text.

The index `messages_by_text` belongs to the `messages` table, so its entries are erased with their messages.
"""

from collections.abc import Collection

from whosaid_bot.storage import messages
from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.messages import StoredMessage


def _build_normalized_text_sql(column: str) -> str:
    """Return SQL that lowercases `column`, joins its lines and trims spaces and punctuation.

    SQLite uses `messages_by_text` only if this expression matches the index definition.
    """
    return f"lower(trim(replace({column}, char(10), ' '), ' 　.,!?。、！？…~〜'))"


_STORED_TEXT, _QUERY_TEXT = _build_normalized_text_sql("coalesce(own_text, text)"), _build_normalized_text_sql("?1")
_SAME_TEXT_CONDITION = f"""length({_STORED_TEXT}) = length({_QUERY_TEXT})
    AND substr({_STORED_TEXT}, -8) = substr({_QUERY_TEXT}, -8)
    AND {_STORED_TEXT} = {_QUERY_TEXT} AND counted AND +channel IN (SELECT value FROM json_each(?2)) LIMIT ?3"""


async def find_messages_by_text(
    tx: Transaction, text: str, channels: Collection[str], limit: int
) -> list[StoredMessage]:
    """Return up to `limit` counted messages in `channels` whose `own_text` equals `text` after normalization."""
    return await messages.select_messages(tx, _SAME_TEXT_CONDITION, text, to_json(list(channels)), limit)
