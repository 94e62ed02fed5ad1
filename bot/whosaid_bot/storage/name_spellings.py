"""The digests of the name spellings that the format 3 migration merged.

A restore needs them when the current database erased a spelling of which only the backup still has the text.
"""

from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.erasure_rules import build_sparse_rules


async def get_merged_digests(tx: Transaction) -> dict[str, str]:
    """Return the digest of each merged spelling's normalized name, by the spelling's digest."""
    return dict(await tx.select_rows("old_digest, new_digest", "FROM name_spellings"))


ERASURE_RULES = (build_sparse_rules("name_spellings", "It holds only digests, which keep an erased author erased."),)
