"""Which authors are ineligible to be named in Discord replies."""

from whosaid_bot.storage import meta
from whosaid_bot.storage.database import Transaction


async def get_revision(tx: Transaction) -> int:
    """Return a counter that SQL triggers increment whenever any process may have changed author eligibility."""
    return int(await meta.get_value(tx, "members_revision"))


async def get_ineligible_authors(tx: Transaction, *, join_first: bool) -> frozenset[str]:
    """Return the authors who opted out, left, have no Discord id or, with `join_first`, have not opted in."""
    from_clause = """FROM members WHERE consent = 'out' OR left_at OR (? AND consent != 'in')
        OR length(id) NOT BETWEEN 17 AND 20 OR id GLOB '*[^0-9]*'"""
    return frozenset(member for (member,) in await tx.select_rows("id", from_clause, join_first))
