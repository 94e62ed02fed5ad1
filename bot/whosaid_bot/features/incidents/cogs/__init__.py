"""Commands, components and event listeners of the incidents feature."""

from whosaid_bot.features.incidents.cogs.alert_buttons import AlertButtonsCog
from whosaid_bot.features.incidents.cogs.alert_details import AlertDetailsCog
from whosaid_bot.features.incidents.cogs.alerts import AlertsCog
from whosaid_bot.features.incidents.cogs.deletion_notices import DeletionNoticesCog
from whosaid_bot.features.incidents.cogs.flagged_messages import FlaggedMessagesCog
from whosaid_bot.features.incidents.cogs.mod import ModeratorCog
from whosaid_bot.features.incidents.cogs.reports import ReportsCog

COGS = (AlertButtonsCog, AlertDetailsCog, AlertsCog, DeletionNoticesCog, FlaggedMessagesCog, ModeratorCog, ReportsCog)
