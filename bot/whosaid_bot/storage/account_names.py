"""Digests of the names that each imported account has had, so that a renamed account maps to one author."""

from whosaid_bot.names import hash_name
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.erasure_rules import build_sparse_rules

_ID_PREFIX_CONDITION = "id >= ?1 AND id < ?1 || char(0x10FFFF)"


async def record_name(tx: Transaction, account: str, author: str, named_at: int) -> None:
    """Record that `account` had the name `author` at timestamp `named_at`. The latest timestamp is kept."""
    await tx.execute(
        """INSERT INTO account_names VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET named_at = max(named_at, excluded.named_at)""",
        hash_name(account),
        hash_name(author),
        named_at,
    )


async def list_name_digests(tx: Transaction, account: str) -> list[str]:
    """Return the digests of the names of `account`, newest first."""
    sql = "SELECT name_key FROM account_names WHERE account_key = ? ORDER BY named_at DESC, name_key"
    return [key for (key,) in await tx.fetch_rows(sql, hash_name(account))]


async def get_authors_by_message_id(tx: Transaction, account: str) -> dict[str, str]:
    """Return `{message_id: author}` for the stored messages whose id starts with `account`."""
    return dict(await tx.select_rows("id, author", f"FROM messages WHERE {_ID_PREFIX_CONDITION}", account))


ERASURE_RULES = (
    build_sparse_rules(
        "account_names", "It holds only digests, which block an erased author's re-import under a later name."
    ),
)
