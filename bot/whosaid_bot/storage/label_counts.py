"""Counts of effective labels, for the status command."""

from typing import NamedTuple

from whosaid_bot.storage.database import Transaction


class LabelCount(NamedTuple):
    """The numbers of spam and not-spam labels."""

    spam_count: int
    ham_count: int


async def count_labels_by_channel(tx: Transaction) -> dict[str, LabelCount]:
    """Return the counts of effective labels by channel id. Imported labels have the channel id `""`."""
    rows = await tx.fetch_rows("SELECT channel, sum(spam), sum(NOT spam) FROM rulings GROUP BY channel")
    return {channel: LabelCount(spam_count, ham_count) for channel, spam_count, ham_count in rows}
