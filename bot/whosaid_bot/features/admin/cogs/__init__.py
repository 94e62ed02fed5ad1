"""Commands, components and event listeners of the admin feature."""

from whosaid_bot.features.admin.cogs.channel_events import ChannelEventsCog
from whosaid_bot.features.admin.cogs.commands import AdminCog
from whosaid_bot.features.admin.cogs.help import HelpCog

COGS = (AdminCog, ChannelEventsCog, HelpCog)
