"""The base cog, and decorators that keep errors in commands, buttons and listeners from the host bot's handlers."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from math import ceil
from typing import Any, cast

import discord
from discord import app_commands
from discord.ext import commands

from whosaid_bot.clock import MINUTE
from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.replies import (
    BUTTON_PREFIX,
    REQUEST_ERRORS,
    UserFacingError,
    get_user_catalogue,
    send_reply,
)
from whosaid_bot.errors import StorageError, log, log_failure
from whosaid_bot.metrics import COMMAND_LATENCY
from whosaid_bot.runtime.caches import ExpiringCache
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.translator import make_locale_str


def on_button[Handler: Callable[..., Awaitable[None]]](action: str) -> Callable[[Handler], Handler]:
    """Register a cog method as the handler of components and modals with `make_custom_id(action, *arguments)`."""

    def decorate(handler: Handler) -> Handler:
        setattr(handler, "button_action", action)  # noqa: B010
        return handler

    return decorate


def listener[**P](handler: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, Coroutine[Any, Any, None]]:
    """Register a cog method as an event listener whose exceptions are logged without message text."""

    @wraps(handler)
    async def wrapper(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            with cast(WhosaidCog, args[0]).track_handler():
                await handler(*args, **kwargs)
        except Exception as error:
            log_failure(handler.__qualname__, error)

    return commands.Cog.listener()(wrapper)


def handle_errors[Handler: Callable[..., Awaitable[None]]](
    *, cooldown: tuple[int, int] | None = None
) -> Callable[[Handler], Handler]:
    """Convert a command's exceptions to replies. Otherwise discord.py would also dispatch them to the host bot.

    `cooldown` is a per-member rate limit: `(uses, seconds)`.
    """

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        async def wrapper(cog: WhosaidCog, interaction: discord.Interaction, *args: Any, **options: Any) -> None:
            command_name = interaction.command.qualified_name if interaction.command else handler.__name__
            with cog.track_handler(), COMMAND_LATENCY.labels(command_name).time():
                try:
                    if cooldown:
                        cog.check_cooldown(interaction, handler.__name__, cooldown)
                    await handler(cog, interaction, *args, **options)
                except Exception as error:
                    await reply_with_error(interaction, error)

        return cast(Handler, wrapper)

    return decorate


class WhosaidCog(commands.Cog):
    """A cog that dispatches its own component interactions.

    Components encode all their state in their custom id, so they survive a restart and need no registered view.
    """

    def __init__(self, app: App) -> None:
        super().__init__()
        self.app = app
        self.handler_tasks: list[asyncio.Task[Any]] = []
        """The tasks that are running this cog's commands and listeners, which a graceful shutdown waits for."""
        self._context_menus: list[app_commands.ContextMenu] = []
        self._cooldowns: ExpiringCache[object, app_commands.Cooldown] = ExpiringCache(
            app.guild_registry.clock, 5 * MINUTE
        )
        self._button_handlers = {
            method.button_action: getattr(self, name)
            for name, method in inspect.getmembers(type(self))
            if hasattr(method, "button_action")
        }

    def add_context_menu(
        self, name_key: str, callback: Callable[[discord.Interaction, discord.Message], Coroutine[Any, Any, None]]
    ) -> None:
        """Register a message menu named by the Fluent message `name_key`. Call it from `cog_load`.

        A menu that the host bot has no room for is logged and left out.
        """
        menu = app_commands.guild_only(app_commands.ContextMenu(name=make_locale_str(name_key), callback=callback))
        try:
            self.app.bot.tree.add_command(menu)
        except app_commands.CommandLimitReached as error:
            log.warning('Left out the message menu "%s": discord.py allows a bot %d of them.', menu.name, error.limit)
        else:
            self._context_menus.append(menu)

    async def cog_unload(self) -> None:
        for menu in self._context_menus:
            self.app.bot.tree.remove_command(menu.name, type=menu.type)

    @contextmanager
    def track_handler(self) -> Iterator[None]:
        """Keep the current task in `handler_tasks` for the duration of the block."""
        task = asyncio.current_task()
        assert task is not None
        self.handler_tasks.append(task)
        try:
            yield
        finally:
            self.handler_tasks.remove(task)

    async def resume_tasks(self, guild_context: GuildContext, guild: discord.Guild) -> None:
        """Start this cog's unfinished work in `guild`. Called hourly, and whenever events may have been missed."""

    def check_cooldown(self, interaction: discord.Interaction, command_name: str, cooldown: tuple[int, int]) -> None:
        """Count one use of `command_name` by the member, and raise `UserFacingError` if it exceeds `cooldown`."""
        key = (command_name, interaction.guild_id, interaction.user.id)
        bucket = self._cooldowns.get(key) or app_commands.Cooldown(*cooldown)
        self._cooldowns.put(key, bucket)
        if retry_after := bucket.update_rate_limit(interaction.created_at.timestamp()):
            raise UserFacingError("error-cooldown", seconds=ceil(retry_after))

    @listener
    async def on_interaction(self, interaction: discord.Interaction) -> None:
        prefix, _, state = str(dict(interaction.data or {}).get("custom_id")).partition(":")
        action, *arguments = state.split(":")
        if prefix == BUTTON_PREFIX and action in self._button_handlers:
            try:
                with COMMAND_LATENCY.labels(f"button {action}").time():
                    await self._button_handlers[action](interaction, *arguments)
            except Exception as error:
                await reply_with_error(interaction, error)

    async def cog_app_command_error(
        self, interaction: discord.Interaction, error: app_commands.AppCommandError
    ) -> None:
        await reply_with_error(interaction, error)


async def reply_with_error(interaction: discord.Interaction, error: Exception) -> None:
    """Reply with a localized description of `error`, and log it if it is unexpected."""
    translate = get_user_catalogue(interaction)
    if isinstance(error, UserFacingError):
        text = translate(error.key, **error.variables)
    elif isinstance(error, app_commands.TransformerError):
        text = translate("error-option")
    else:
        log_failure(f"An interaction in server {interaction.guild_id}", error)
        if isinstance(error, StorageError):
            text = translate(f"error-storage-{error.error_type}")
        else:
            text = translate("error-discord" if isinstance(error, REQUEST_ERRORS) else "error-unexpected")
    with suppress(*REQUEST_ERRORS):
        await send_reply(interaction, text)
