"""`whosaid run`: a bare bot that loads the extension."""

import asyncio
import gc
import signal
import sys
from contextlib import AsyncExitStack, suppress
from typing import Any

import click
import discord
from discord.ext import commands

from whosaid_bot.cli.support.connection import require_token, translate_connection_errors
from whosaid_bot.cli.support.environment import load_settings
from whosaid_bot.cli.support.monitoring import configure_logging, create_http_trace, serve_metrics
from whosaid_bot.cli.support.process import STOP_SIGNALS, pending_stop_signals
from whosaid_bot.cli.support.shard_locks import hold_shard_locks
from whosaid_bot.discord_utils.base import WhosaidCog
from whosaid_bot.errors import WhosaidError, log
from whosaid_bot.settings import REQUIRED_INTENTS, Settings
from whosaid_bot.translator import CatalogueTranslator

# Half of the ten seconds that `docker stop` allows.
_SHUTDOWN_TIMEOUT_SECONDS = 5
_SWITCH_INTERVAL_SECONDS = 0.0005


class Bot(commands.Bot):
    """A bot with whosaid's commands and no others."""

    def __init__(self, **sharding: Any) -> None:
        super().__init__(
            command_prefix=commands.when_mentioned,
            help_command=None,
            intents=discord.Intents(**dict.fromkeys(REQUIRED_INTENTS, True)),
            allowed_mentions=discord.AllowedMentions.none(),
            http_trace=create_http_trace(),
            **sharding,
        )
        self.is_stopping = False
        self._has_session = False

    def is_connected(self) -> bool:
        """Return whether the bot is receiving gateway events."""
        return self._has_session and not self.is_stopping

    def dispatch(self, event_name: str, /, *args: Any, **kwargs: Any) -> None:
        """Dispatch the event, unless the bot is stopping.

        discord.py dispatches "ready" from a timer that can fire after the connection, or even the client, has closed.
        """
        if not self.is_stopping:
            super().dispatch(event_name, *args, **kwargs)

    async def close(self) -> None:
        self.is_stopping = True
        await super().close()

    async def setup_hook(self) -> None:
        try:
            await self.load_extension("whosaid_bot")
        except commands.ExtensionFailed as error:
            raise error.original from None
        await self.tree.set_translator(CatalogueTranslator())
        # Commands are global, so one process syncs them for all.
        if 0 in (getattr(self, "shard_ids", None) or [0]):
            await self.tree.sync()

    async def on_message(self, message: discord.Message, /) -> None:
        """Do nothing. Looking for a prefix command would log the words that follow a mention."""

    async def on_ready(self) -> None:
        self._has_session = True
        log.info("Ready as %s, in %d servers.", self.user, len(self.guilds))

    async def on_resumed(self) -> None:
        self._has_session = True

    async def on_disconnect(self) -> None:
        self._has_session = False

    async def on_guild_join(self, guild: discord.Guild) -> None:
        log.info("Joined server %d.", guild.id)

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        log.info("Left server %d.", guild.id)


class ShardedBot(Bot, commands.AutoShardedBot):
    """The same bot, for one or more shards."""

    def is_connected(self) -> bool:
        """Return whether every shard is receiving gateway events."""
        return self.is_ready() and not self.is_stopping and not any(shard.is_closed() for shard in self.shards.values())


@click.command()
def command() -> None:
    """Run the bot until Ctrl-C or SIGTERM."""
    settings = load_settings()
    token = require_token(settings)
    configure_logging(settings.log_level)
    # A reply waits for the GIL many times, and by default each wait lasts 5 ms while another thread computes.
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    log.info("Data directory: %s. Features: %s.", settings.data_dir, ", ".join(sorted(settings.features)))
    with hold_shard_locks(settings), translate_connection_errors():
        asyncio.run(_run_bot(settings, token))
    log.info("Stopped.")


async def _run_bot(settings: Settings, token: str) -> None:
    """Run the bot until a stop signal or an error, then wait for the running event handlers."""
    shard_ids = list(settings.shard_ids) if settings.shard_ids else None
    bot = ShardedBot(shard_count=settings.shard_count, shard_ids=shard_ids) if settings.shard_count else Bot()
    stop_event = _create_stop_event()
    if stop_event.is_set():
        return
    async with bot, AsyncExitStack() as exit_stack:
        if settings.metrics_port:
            await exit_stack.enter_async_context(
                serve_metrics(settings.metrics_host, settings.metrics_port, bot.is_connected)
            )
        bot_task = asyncio.create_task(_start_bot(bot, token))
        bot_task.add_done_callback(lambda _: stop_event.set())
        await stop_event.wait()
        if bot_task.done():
            bot_task.result()
            raise WhosaidError("Discord closed the connection for good.")
        bot.is_stopping = True
        bot_task.cancel()
        await asyncio.wait([bot_task])
        if isinstance(bot, ShardedBot):
            await asyncio.gather(*(shard.disconnect() for shard in bot.shards.values()))
        await _wait_for_handlers(bot)


async def _start_bot(bot: Bot, token: str) -> None:
    await bot.login(token)
    # A full garbage collection blocks the event loop, so exclude the long-lived modules and catalogues from it.
    gc.freeze()
    await bot.connect()


def _create_stop_event() -> asyncio.Event:
    """Return an event that SIGINT or SIGTERM sets. It is already set if a signal arrived during startup."""
    stop_event, loop = asyncio.Event(), asyncio.get_running_loop()
    for signal_number in STOP_SIGNALS:
        if sys.platform == "win32":
            signal.signal(signal_number, lambda *_: loop.call_soon_threadsafe(stop_event.set))
        else:
            loop.add_signal_handler(signal_number, stop_event.set)
    if pending_stop_signals:
        stop_event.set()
    return stop_event


async def _wait_for_handlers(bot: Bot) -> None:
    """Wait for running event handlers, which would otherwise fail once the databases and the HTTP session close."""
    handlers = {task for cog in bot.cogs.values() if isinstance(cog, WhosaidCog) for task in cog.handler_tasks}
    # Handlers that are still running at the timeout are cancelled.
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.gather(*handlers, return_exceptions=True), _SHUTDOWN_TIMEOUT_SECONDS)
