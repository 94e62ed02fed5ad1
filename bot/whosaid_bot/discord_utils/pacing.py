"""Limits the request rate of background work. discord.py learns of Discord's global rate limit only from a 429."""

from collections.abc import Awaitable, Callable
from typing import cast

import discord
from aiolimiter import AsyncLimiter

from whosaid_bot.discord_utils.retries import retry_server_errors

REQUESTS_PER_SECOND = 20
"""Also the burst size. Any one second thus has at most 40 of the 50 requests that Discord allows a bot."""
MEMBER_QUERIES_PER_MINUTE = 45
"""Also the burst size. discord.py delays every gateway command after 110 in a minute."""

_CONNECTION_ATTRIBUTE = "whosaid_pacer"


class Pacer:
    """The request budget that the background work of all guilds shares. Alerts and replies don't wait for it."""

    def __init__(self, bot: discord.Client) -> None:
        # Discord's limit is for all of a bot's processes together.
        requests_per_second = REQUESTS_PER_SECOND * _get_shard_fraction(bot)
        burst_size = max(1, requests_per_second)
        self._request_limiter = AsyncLimiter(burst_size, burst_size / requests_per_second)
        self.member_query_limiter = AsyncLimiter(MEMBER_QUERIES_PER_MINUTE, 60)
        setattr(bot._connection, _CONNECTION_ATTRIBUTE, self)

    async def send_request[Result](self, request: Callable[[], Awaitable[Result]]) -> Result:
        """Return the result of `request()`, which makes one request. It waits its turn, and is repeated after a 503."""

        async def send_paced_request() -> Result:
            async with self._request_limiter:
                return await request()

        return await retry_server_errors(send_paced_request)


def get_pacer(bot: discord.Client) -> Pacer:
    """Return the pacer of the app that runs in `bot`."""
    return cast(Pacer, getattr(bot._connection, _CONNECTION_ATTRIBUTE))


def _get_shard_fraction(bot: discord.Client) -> float:
    """Return the fraction of the application's shards that `bot` runs."""
    shard_ids = getattr(bot, "shard_ids", None) or ([] if bot.shard_id is None else [bot.shard_id])
    return len(shard_ids) / bot.shard_count if shard_ids and bot.shard_count else 1
