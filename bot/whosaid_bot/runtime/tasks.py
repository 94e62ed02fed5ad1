"""A registry of named background tasks."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from whosaid_bot.errors import log_failure


class TaskRegistry:
    """Runs named tasks, at most one per name. Failures are logged, and `stop` leaves nothing running."""

    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._pending: dict[str, Callable[[], Awaitable[object]]] = {}
        self._is_stopped = False

    def start(self, name: str, coroutine_function: Callable[[], Awaitable[object]]) -> None:
        """Run `coroutine_function` as a task, unless a task called `name` is running or the registry is stopped."""
        if name not in self._tasks and not self._is_stopped:
            self._tasks[name] = asyncio.create_task(self._run_task(name, coroutine_function), name=f"whosaid: {name}")

    def schedule(self, name: str, coroutine_function: Callable[[], Awaitable[object]]) -> None:
        """Ensure that a run of `coroutine_function` starts after this call. Calls during a run share the next one."""
        self._pending[name] = coroutine_function
        self.start(name, partial(self._run_pending, name))

    def is_pending(self, name: str) -> bool:
        """Return whether a run that was scheduled under `name` has yet to start."""
        return name in self._pending

    async def wait(self, name: str) -> None:
        """Wait for the task called `name` to finish, if it is running."""
        if name in self._tasks:
            await asyncio.wait([self._tasks[name]])

    async def cancel(self, name: str) -> None:
        """Cancel the task called `name`, and wait for it to finish."""
        self._pending.pop(name, None)
        if task := self._tasks.get(name):
            task.cancel()
            await asyncio.wait([task])
            # A task cancelled before it starts never runs its `finally` block.
            if self._tasks.get(name) is task:
                del self._tasks[name]

    async def stop(self) -> None:
        """Cancel every task, and start no more."""
        self._is_stopped = True
        await asyncio.gather(*(self.cancel(name) for name in list(self._tasks)))

    async def _run_pending(self, name: str) -> None:
        while coroutine_function := self._pending.pop(name, None):
            try:
                await coroutine_function()
            except Exception as error:
                log_failure(name, error)

    async def _run_task(self, name: str, coroutine_function: Callable[[], Awaitable[object]]) -> None:
        try:
            await coroutine_function()
        except Exception as error:
            log_failure(name, error)
        finally:
            del self._tasks[name]
