"""Keeps the app's channel cache up to date while the extension is loaded."""

from contextlib import ExitStack

from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.base import WhosaidCog


class ChannelChangesCog(WhosaidCog, name="whosaid channel changes"):
    """Observes every gateway event that can change who reads a channel."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._exit_stack = ExitStack()

    async def cog_load(self) -> None:
        self._exit_stack.enter_context(self.app.channel_cache.observe_gateway())

    async def cog_unload(self) -> None:
        self._exit_stack.close()
