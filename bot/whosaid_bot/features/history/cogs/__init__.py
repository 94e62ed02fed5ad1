"""Commands, components and event listeners of the history feature."""

from whosaid_bot.features.history.cogs.catch_up import CatchUpCog
from whosaid_bot.features.history.cogs.channel_changes import ChannelChangesCog
from whosaid_bot.features.history.cogs.message_events import MessageEventsCog

COGS = (CatchUpCog, ChannelChangesCog, MessageEventsCog)
