"""The whosaid discord.py extension: `await bot.load_extension("whosaid_bot")`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from discord.ext import commands


async def setup(bot: commands.Bot) -> None:
    # Imported lazily so that the CLI starts without importing discord.py.
    from whosaid_bot.extension import install_extension

    await install_extension(bot)
