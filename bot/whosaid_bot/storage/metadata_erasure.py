"""Erasure rules for the tables of settings and progress state."""

from whosaid_bot.storage.erasure_rules import build_sparse_rules

ERASURE_RULES = (
    build_sparse_rules("meta", "Settings and database-wide counters."),
    build_sparse_rules("channels", "Admin configuration.", channel_removal="DELETE FROM channels WHERE id IN erased"),
    build_sparse_rules(
        "backfills",
        "It contains only cursors and message counts.",
        channel_removal="DELETE FROM backfills WHERE channel IN erased",
        reset="DELETE FROM backfills",
    ),
    build_sparse_rules("removals", "A removed message's feature hashes, deleted at the next checkpoint."),
)
