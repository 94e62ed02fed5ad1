"""Format 2, with a module for each subject that it changes."""

from whosaid_bot.storage.migrations.format2 import backfills, erasure, game, history, imports, incidents, spam

STATEMENTS = (
    *erasure.STATEMENTS,
    *history.STATEMENTS,
    *incidents.STATEMENTS,
    *spam.STATEMENTS,
    *game.STATEMENTS,
    *imports.STATEMENTS,
    *backfills.STATEMENTS,
)
