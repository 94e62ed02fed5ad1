"""Commands, components and event listeners of the guess feature."""

from whosaid_bot.features.guess.cogs.guess import GuessCog
from whosaid_bot.features.guess.cogs.stats import StatisticsCog

COGS = (GuessCog, StatisticsCog)
