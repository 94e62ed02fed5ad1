"""Commands, components and event listeners of the spam feature."""

from whosaid_bot.features.spam.cogs.flags import FlagsCog
from whosaid_bot.features.spam.cogs.spam_check import SpamCheckCog

COGS = (FlagsCog, SpamCheckCog)
