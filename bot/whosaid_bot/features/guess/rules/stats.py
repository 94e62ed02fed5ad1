"""Message totals, held-out accuracy and the recap for a set of channels."""

import asyncio
from collections.abc import Collection
from typing import NamedTuple

from whosaid_bot.clock import HOUR
from whosaid_bot.features.guess.rules.guess import MIN_MEMBER_COUNT
from whosaid_bot.features.guess.rules.recap import Recap, compute_recap, compute_sample_quotas
from whosaid_bot.runtime.author_snapshot import AuthorSnapshot
from whosaid_bot.runtime.caches import ExpiringCache
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.erasure_rules import Erasure, ErasureCause
from whosaid_bot.storage.journal import JournalCursor
from whosaid_classifier.authors import Report, Totals

_MAX_GROWTH_RATIO = 0.05
_MAX_CACHED_SCOPE_COUNT = 32
_CAUSES_FOLLOWED_BY_UNLEARNING = {ErasureCause.EDIT, ErasureCause.DELETION, ErasureCause.RETENTION}
"""Erasure causes that usually affect no learned message.

When one does, a `ErasureCause.UNLEARNING` erasure is also issued.
"""


class GuessStats(NamedTuple):
    """The totals, the accuracy report if one is available, and the recap."""

    totals: Totals
    report: Report | None = None
    recap: Recap = Recap()


class _Measurement(NamedTuple):
    stats: GuessStats
    cursor: JournalCursor
    excluded_authors: frozenset[str]


class _MeasurementCache:
    """The latest measurement for each set of channels. Erasing any learned message invalidates all of them."""

    def __init__(self, guild_context: GuildContext) -> None:
        self.lock = asyncio.Lock()
        self._clock = guild_context.clock
        self.by_channels = self._create_cache()

    def erase(self, erasure: Erasure) -> None:
        """Replace the cache object, so that a measurement in progress is written to the discarded one."""
        if erasure.cause not in _CAUSES_FOLLOWED_BY_UNLEARNING:
            self.by_channels = self._create_cache()

    def _create_cache(self) -> ExpiringCache[frozenset[str] | None, _Measurement]:
        return ExpiringCache(self._clock, 24 * HOUR, _MAX_CACHED_SCOPE_COUNT)


async def measure_stats(
    guild_context: GuildContext, channels: Collection[str] | None, excluded_authors: frozenset[str]
) -> GuessStats:
    """Return the statistics of `channels`, or of all of them for None. Measurements are serialized per guild.

    A measurement is reused while no message was removed and growth is within `_MAX_GROWTH_RATIO`.
    """
    measurements = guild_context.get_state(_MeasurementCache)
    async with measurements.lock:
        cache, cache_key = measurements.by_channels, None if channels is None else frozenset(channels)
        snapshot = await guild_context.author_sync.get_snapshot()
        totals = await guild_context.executors.run_foreground(snapshot.model.totals, channels, excluded_authors)
        if totals.members < MIN_MEMBER_COUNT:
            return GuessStats(totals)
        cached = cache.get(cache_key)
        if (
            cached
            and (cached.cursor.removal_id, cached.excluded_authors) == (snapshot.cursor.removal_id, excluded_authors)
            and totals.messages <= cached.stats.totals.messages * (1 + _MAX_GROWTH_RATIO)
        ):
            return cached.stats._replace(totals=totals)
        model_copy = await guild_context.executors.run_foreground(snapshot.model.snapshot)
        snapshot_copy = AuthorSnapshot(model_copy, snapshot.cursor)
        stats = GuessStats(totals, *await _measure(guild_context, snapshot_copy, channels, excluded_authors))
        cache.put(cache_key, _Measurement(stats, snapshot.cursor, excluded_authors))
        return stats


async def _measure(
    guild_context: GuildContext,
    snapshot: AuthorSnapshot,
    channels: Collection[str] | None,
    excluded_authors: frozenset[str],
) -> tuple[Report | None, Recap]:
    """Return the accuracy on each member's newest messages, and the recap."""
    run_background = guild_context.executors.run_background
    all_counts = await run_background(snapshot.model.message_counts, channels)
    message_counts = {author: count for author, count in all_counts.items() if author not in excluded_authors}
    quotas = await run_background(snapshot.compute_held_out_quotas, channels)
    held_out_quotas = {author: quota for author, quota in quotas.items() if quota and author in message_counts}
    async with guild_context.database.begin_read(urgent=True) as tx:
        held_out = await snapshot.fetch_newest_messages(tx, held_out_quotas, channels)
        sample = await snapshot.fetch_newest_messages(tx, compute_sample_quotas(message_counts), channels)
    report = await run_background(lambda: snapshot.model.assess(held_out, channels=channels, exclude=excluded_authors))
    return report if report.messages else None, await run_background(compute_recap, sample, message_counts, report)
