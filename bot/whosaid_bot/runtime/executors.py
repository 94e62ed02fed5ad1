"""Thread pools that keep CPU-bound work off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from typing import cast

_BACKGROUND_THREAD_COUNT = 8
"""A guild runs few long jobs at once, so other guilds' jobs run concurrently with them instead of queueing."""
_TRAINING_THREAD_COUNT = 2


class Executors:
    """One thread for latency-sensitive work, a pool for long-running work, and a pool for spam training."""

    def __init__(self) -> None:
        self.foreground_pool = ThreadPoolExecutor(1, "whosaid-foreground")
        self.background_pool = ThreadPoolExecutor(_BACKGROUND_THREAD_COUNT, "whosaid-background")
        self._training_pool = ThreadPoolExecutor(_TRAINING_THREAD_COUNT, "whosaid-training")
        self._resources: dict[object, object] = {}
        self._exit_stack = AsyncExitStack()

    def get_resource[T](self, factory: Callable[[AsyncExitStack], T]) -> T:
        """Return the singleton of `factory` that all guilds share. It registers its cleanup on the given exit stack."""
        if factory not in self._resources:
            self._resources[factory] = factory(self._exit_stack)
        return cast(T, self._resources[factory])

    async def run_foreground[T, *Arguments](self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Run a latency-sensitive `function` that takes a few milliseconds. All guilds share one thread for this."""
        return await asyncio.get_running_loop().run_in_executor(self.foreground_pool, function, *arguments)

    async def run_background[T, *Arguments](self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Run a `function` that can take seconds: a history batch, fitting, evaluation or saving."""
        return await asyncio.get_running_loop().run_in_executor(self.background_pool, function, *arguments)

    async def run_training[T, *Arguments](self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Run a spam model's training, in a pool of its own so that it never occupies the threads that alerts use."""
        return await asyncio.get_running_loop().run_in_executor(self._training_pool, function, *arguments)

    async def close(self) -> None:
        """Close the shared resources, wait for running jobs and cancel queued ones."""
        await self._exit_stack.aclose()
        for pool in (self.foreground_pool, self.background_pool, self._training_pool):
            await asyncio.to_thread(pool.shutdown, cancel_futures=True)
