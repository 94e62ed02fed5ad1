"""Commands, components and event listeners of the game feature."""

from whosaid_bot.features.game.cogs.game import GameCog
from whosaid_bot.features.game.cogs.imitation import ImitationCog

COGS = (GameCog, ImitationCog)
