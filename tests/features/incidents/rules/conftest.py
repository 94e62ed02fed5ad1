import pytest

from tests.support.chat_driver import CHANNELS, ChatDriver
from whosaid_bot.features.admin.rules import overview


@pytest.fixture
async def chat(guild_registry):
    guild_context = await guild_registry.open("1")
    for channel in CHANNELS:
        await overview.add_channel(guild_context, channel, guild_context.clock())
    return ChatDriver(guild_context)
