"""A Discord on 127.0.0.1, with a real gateway socket and REST API, for running unmodified discord.py against.

    async with LoopbackServer() as server:
        guild = server.add_guild()
        channel, aki = server.add_channel(guild), server.add_member(guild, "aki")
        ...  # start `python -m tests.support.loopback_main {server.port} run` with DISCORD_TOKEN=TOKEN
        await wait_until(lambda: server.gateway.connected_shard_count)
        server.send_message(channel, aki, "おはよう")
        reply = await server.invoke_command(channel, aki, "whosaid", text="おはよう").wait_for_reply()

Guilds, channels, members and messages are Discord's own JSON objects, as dicts. By default the server has
seeded latency, rate limits and the interaction deadline, obfuscates the channels that the bot can't view, and refuses
what Discord refuses.
"""

from tests.support.loopback.gateway import TOKEN
from tests.support.loopback.server import LoopbackServer, get_client_patches
from tests.support.loopback.waiting import wait_until

__all__ = ["TOKEN", "LoopbackServer", "get_client_patches", "wait_until"]
