"""Exception types for expected failures, and logging that omits message text."""

import logging
import traceback
from typing import Literal

from cachetools import TTLCache

log = logging.getLogger("whosaid")

StorageErrorType = Literal["full", "locked", "damaged", "newer", "unwritable"]

# Rate-limits repeated errors: a broken database fails on every message, which would flood the log.
# Erasure: the keys are `WhosaidError` messages, which contain no message text.
_recently_logged: TTLCache[str, bool] = TTLCache(maxsize=1000, ttl=60)


class WhosaidError(Exception):
    """An error shown to the operator without a traceback. Its message contains no message text, token or key."""


class StorageError(WhosaidError):
    """A database or disk error. `error_type` selects the reply shown to members."""

    def __init__(self, error_type: StorageErrorType, message: str) -> None:
        super().__init__(message)
        self.error_type = error_type


def log_failure(operation: str, error: BaseException) -> None:
    """Log that `operation` failed with `error`, omitting anything that could contain message text."""
    # Imported here, because `whosaid --help` imports this module and prometheus_client would double its start-up time.
    from whosaid_bot.metrics import ERRORS

    ERRORS.labels(type(error).__name__).inc()
    if isinstance(error, WhosaidError):
        if str(error) not in _recently_logged:
            _recently_logged[str(error)] = True
            log.warning("%s failed: %s", operation, error)
    elif isinstance(status := getattr(error, "status", None), int):
        log.warning("%s failed: Discord answered %d, code %s.", operation, status, getattr(error, "code", 0))
    elif isinstance(error, ConnectionError | TimeoutError) or type(error).__module__.startswith("aiohttp"):
        log.warning("%s failed: can't reach Discord (%s).", operation, type(error).__name__)
    else:
        # An unknown exception's string may contain message text, so only its type and stack frames are logged.
        frames = "".join(traceback.format_tb(error.__traceback__))
        log.error("%s failed with %s\n%s", operation, type(error).__name__, frames)
