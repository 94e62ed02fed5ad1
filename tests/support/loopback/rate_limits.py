"""Discord's global and per-route rate limits, with the headers that announce them."""

import time
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from tests.support.loopback.api import ApiError


class Limit(NamedTuple):
    request_count: int
    window_seconds: float


GLOBAL_LIMIT = Limit(50, 1)
# Discord documents only the global limit. The per-route values are assumptions, which clients learn from the headers.
DEFAULT_ROUTE_LIMIT = Limit(5, 1)
ROUTE_LIMITS = {
    "POST /channels/{channel_id}/messages": Limit(5, 5),
    "PATCH /channels/{channel_id}/messages/{message_id}": Limit(5, 5),
    "POST /channels/{channel_id}/messages/bulk-delete": Limit(1, 1),
    "PATCH /guilds/{guild_id}/members/{user_id}": Limit(10, 10),
}
_MAJOR_PARAMETERS = ("channel_id", "guild_id", "token")


@dataclass
class _Window:
    remaining_count: int
    expires_at: float


class RateLimits:
    """Counts requests in fixed windows. A route has one bucket for each channel, guild or interaction token."""

    def __init__(self):
        self._windows = {}

    def count_request(self, route, path_parameters):
        """Count one request to `route` and return its headers. Raise a 429 `ApiError` if it exceeds a limit."""
        # Interaction endpoints are exempt from the global limit.
        if "token" not in path_parameters:
            window = self._count("global", GLOBAL_LIMIT)
            if window.remaining_count < 0:
                raise _build_error(window, {"X-RateLimit-Global": "true", "X-RateLimit-Scope": "global"})
        limit = ROUTE_LIMITS.get(route, DEFAULT_ROUTE_LIMIT)
        window = self._count((route, *map(path_parameters.get, _MAJOR_PARAMETERS)), limit)
        reset_after = _get_reset_after(window)
        headers = {
            "X-RateLimit-Limit": str(limit.request_count),
            "X-RateLimit-Remaining": str(max(window.remaining_count, 0)),
            "X-RateLimit-Reset": f"{time.time() + reset_after:.3f}",
            "X-RateLimit-Reset-After": f"{reset_after:.3f}",
            "X-RateLimit-Bucket": sha256(route.encode()).hexdigest()[:32],
        }
        if window.remaining_count < 0:
            raise _build_error(window, headers | {"X-RateLimit-Scope": "user"})
        return headers

    def _count(self, key, limit):
        now = time.monotonic()
        if key not in self._windows or self._windows[key].expires_at <= now:
            self._windows[key] = _Window(limit.request_count, now + limit.window_seconds)
        self._windows[key].remaining_count -= 1
        return self._windows[key]


def _get_reset_after(window):
    """Return the seconds until `window` expires, plus a millisecond so that rounding never makes a client early."""
    return round(max(window.expires_at - time.monotonic(), 0) + 0.001, 3)


def _build_error(window, headers):
    retry_after = _get_reset_after(window)
    body = {"retry_after": retry_after, "global": "X-RateLimit-Global" in headers}
    return ApiError(429, 0, "You are being rate limited.", body, headers | {"Retry-After": str(int(retry_after) + 1)})
