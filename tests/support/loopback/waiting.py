import asyncio


async def wait_until(condition, timeout_seconds=90):
    """Poll `condition()` until it is truthy, and return its result. Raise `TimeoutError` after `timeout_seconds`."""
    async with asyncio.timeout(timeout_seconds):
        while not (result := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return result
