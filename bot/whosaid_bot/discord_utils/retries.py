"""Repeats a request after a 503. discord.py retries Discord's other server errors, but not that one."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus

import discord
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential


def _is_service_unavailable(error: BaseException) -> bool:
    return isinstance(error, discord.HTTPException) and error.status == HTTPStatus.SERVICE_UNAVAILABLE


@retry(
    retry=retry_if_exception(_is_service_unavailable),
    wait=wait_exponential(multiplier=0.25),
    stop=stop_after_attempt(4),
    reraise=True,
)
async def retry_server_errors[Result](request: Callable[[], Awaitable[Result]]) -> Result:
    """Return the result of `request()`, which is repeated 0.25, 0.5 and 1 seconds after successive 503s."""
    return await request()
