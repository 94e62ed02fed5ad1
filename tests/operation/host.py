"""A third-party host bot, run as `bot.py REST_URL GATEWAY_URL TOKEN`.

Its prefix commands load whosaid and report state.
"""

import asyncio
import json
import logging
import sys
import threading

import discord
import psutil
import yarl
from discord import app_commands
from discord.ext import commands


class HostTranslator(app_commands.Translator):
    async def translate(self, string, locale, context):
        return "ホスト" if string.message == "The host's own" and locale is discord.Locale.japanese else None


class HostBot(commands.Bot):
    async def setup_hook(self):
        await self.tree.set_translator(HostTranslator())
        self.tree.error(self.on_error)
        self.tree.add_command(own)
        self.add_command(extension)
        self.add_command(translate)

    async def on_error(self, *_, **__):
        logging.getLogger("host").exception("THE HOST SAW AN ERROR")

    def snapshot_host_state(self):
        loggers = [logging.getLogger(name) for name in ("", "discord", "aiosqlite")]
        logger_states = [(logger.level, logger.handlers, logger.filters) for logger in loggers]
        return repr([logger_states, self.tree.translator, self.tree.on_error, self.on_error, self.allowed_mentions])

    def snapshot_resources(self):
        return {
            "commands": sorted(command.name for command in self.tree.get_commands()),
            "cogs": len(self.cogs),
            "listeners": sum(map(len, self.extra_events.values())),
            "views": len(self.persistent_views),
            "tasks": [task.get_name() for task in asyncio.all_tasks() if is_extension_task(task)],
            "threads": [thread.name for thread in threading.enumerate() if not thread.name.startswith("asyncio")],
            "stores": sum(file.path.endswith(".db") for file in psutil.Process().open_files()),
        }


def is_extension_task(task):
    return "whosaid" in task.get_name() or "ext-tasks" in task.get_name() or "whosaid_bot" in repr(task.get_coro())


@app_commands.command(description="The host's own")
async def own(interaction: discord.Interaction):
    pass


@commands.command()
async def extension(context, action=None):
    await context.bot.wait_until_ready()
    if action:
        await getattr(context.bot, f"{action}_extension")("whosaid_bot")
    module_paths = {
        name: sys.modules[name].__file__ for name in ("whosaid_bot", "whosaid_classifier") if name in sys.modules
    }
    report = {
        "host_state": context.bot.snapshot_host_state(),
        "resources": context.bot.snapshot_resources(),
        "origins": module_paths,
    }
    await context.send(json.dumps(report))


@commands.command()
async def translate(context):
    from whosaid_bot.translator import CatalogueTranslator

    await context.bot.tree.set_translator(CatalogueTranslator(context.bot.tree.translator))
    await context.bot.tree.sync()
    await context.send("{}")


if __name__ == "__main__":
    import classifier

    assert classifier.OWNER == "host"
    discord.http.Route.BASE = sys.argv[1]
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(sys.argv[2])
    logging.basicConfig(level=logging.DEBUG)
    # At DEBUG discord.py itself prints every message, with or without whosaid.
    logging.getLogger("discord").setLevel(logging.INFO)
    intents = discord.Intents.default() | discord.Intents(message_content=True)
    host = HostBot("!", intents=intents, allowed_mentions=discord.AllowedMentions.all(), guild_ready_timeout=0.2)
    host.run(sys.argv[3], log_handler=None)
