"""Commands, components and event listeners of the privacy feature."""

from whosaid_bot.features.privacy.cogs.maintenance import MaintenanceCog
from whosaid_bot.features.privacy.cogs.me import PrivacyCog

# `MaintenanceCog` must be last: cogs are unloaded in order, and it closes the databases.
COGS = (PrivacyCog, MaintenanceCog)
