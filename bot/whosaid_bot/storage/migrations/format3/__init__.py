"""Format 3, with one module per subject."""

from collections.abc import Callable
from typing import Any

from whosaid_bot.storage.migrations.format3 import audit, authors, detection, game, link_lists, recovery, spam

STATEMENTS: tuple[str | Callable[[Any], None], ...] = (
    *recovery.STATEMENTS,
    *authors.STATEMENTS,
    *spam.STATEMENTS,
    *link_lists.STATEMENTS,
    *detection.STATEMENTS,
    *audit.STATEMENTS,
    *game.STATEMENTS,
)
