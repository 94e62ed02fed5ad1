"""Classifies the errors of failed Discord requests."""

import discord

from whosaid_bot.storage.incident_messages import ActionFailure

_TWO_FACTOR_REQUIRED = 60003
_MISSING_ACCESS_OR_PERMISSION = (50001, 50013)
_TOO_MANY_REQUESTS = 429


def classify_failure(error: Exception) -> ActionFailure:
    """Return the failure type of `error`. Only `unavailable` should be retried automatically."""
    if not isinstance(error, discord.HTTPException) or error.status >= 500 or error.status == _TOO_MANY_REQUESTS:
        return "unavailable"
    if error.code == _TWO_FACTOR_REQUIRED:
        return "two_factor"
    return "permission" if error.code in _MISSING_ACCESS_OR_PERMISSION else "refused"
