"""Timestamps and durations as stored in the database: integer milliseconds since the Unix epoch."""

import time
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

DISCORD_EPOCH = 1_420_070_400_000
MAX_SNOWFLAKE = 2**63 - 1

Clock = Callable[[], int]

_MAX_CLOCK_ERROR = 10 * MINUTE
"""A smaller difference from Discord's timestamps may be event latency, and is ignored."""


def get_system_time() -> int:
    return time.time_ns() // 1_000_000


def to_milliseconds(timestamp: datetime | None) -> int:
    return round(timestamp.timestamp() * SECOND) if timestamp else 0


def get_min_snowflake(timestamp: int) -> int:
    """Return the lowest snowflake id that Discord can assign at `timestamp`."""
    return max(0, timestamp - DISCORD_EPOCH) << 22


class TimeAnchor(NamedTuple):
    """A `timestamp` that had certainly passed when the monotonic clock read `monotonic_time`."""

    timestamp: int
    monotonic_time: int

    @classmethod
    def create(cls, timestamp: int) -> TimeAnchor:
        """Return an anchor for a `timestamp` that has passed by now."""
        return cls(timestamp, _get_monotonic_time())

    def get_lower_bound(self) -> int:
        """Return a lower bound on the current time. It holds after a reboot, when the monotonic clock undercounts."""
        return self.timestamp + max(0, _get_monotonic_time() - self.monotonic_time)


class CorrectedClock:
    """The system clock, except where Discord's timestamps show that it is wrong.

    Any timestamp from Discord exposes a slow clock. Only a live event exposes a fast one, since a long outage looks the
    same. Until then, `get_confirmed_time` keeps a fast clock from expiring data.
    """

    def __init__(self, system_clock: Clock) -> None:
        self.anchor: TimeAnchor | None = None
        self._system_clock = system_clock
        self._has_seen_live_event = False

    def __call__(self) -> int:
        system_time = self._system_clock()
        if self.anchor is None:
            return system_time
        lower_bound = self.anchor.get_lower_bound()
        is_fast = self._has_seen_live_event and system_time > lower_bound + _MAX_CLOCK_ERROR
        return lower_bound if is_fast or system_time < lower_bound - _MAX_CLOCK_ERROR else system_time

    def get_correction(self) -> int:
        """Return what is added to the system clock: 0 unless it is known to be wrong."""
        correction = self() - self._system_clock()
        return correction if abs(correction) > _MAX_CLOCK_ERROR else 0

    def observe_past(self, timestamp: int) -> None:
        """Record that `timestamp`, from Discord, has passed."""
        if self.anchor is None or timestamp > self.anchor.get_lower_bound():
            self.anchor = TimeAnchor.create(timestamp)

    def observe_live_event(self, timestamp: int) -> None:
        """Record the `timestamp` of an event that Discord has just created."""
        self.observe_past(timestamp)
        self._has_seen_live_event = True

    def get_confirmed_time(self, saved_anchor: TimeAnchor | None) -> int:
        """Return the current time if an anchor confirms it, or else the latest time that has certainly passed."""
        now = self()
        lower_bound = max((anchor.get_lower_bound() for anchor in (self.anchor, saved_anchor) if anchor), default=now)
        return now if now <= lower_bound + _MAX_CLOCK_ERROR else lower_bound


def _get_monotonic_time() -> int:
    return round(time.monotonic() * SECOND)
