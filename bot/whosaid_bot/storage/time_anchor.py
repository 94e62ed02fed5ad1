"""The saved `TimeAnchor`, by which a process that has not heard from Discord can check the system clock."""

import json

from whosaid_bot.clock import TimeAnchor
from whosaid_bot.storage import meta
from whosaid_bot.storage.database import Transaction, to_json


async def load_anchor(tx: Transaction) -> TimeAnchor | None:
    """Return the saved anchor, or None if no bot has maintained this database."""
    anchor_json = await meta.get_value(tx, "time_anchor")
    return TimeAnchor(*json.loads(anchor_json)) if anchor_json else None


async def save_anchor(tx: Transaction, anchor: TimeAnchor) -> None:
    """Save `anchor`."""
    await meta.set_value(tx, "time_anchor", to_json(anchor))
