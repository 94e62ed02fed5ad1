"""Formats the channels that set-up skipped: missing permissions and failed notices."""

from collections import defaultdict

from whosaid_bot.discord_utils.channel_lists import ChannelListFormatter
from whosaid_bot.discord_utils.permissions import format_permission_names
from whosaid_bot.features.admin.channel_selection import PermissionIssues
from whosaid_bot.features.admin.rules.setup import SetupResult

_MAX_PERMISSION_LINE_COUNT = 3


def format_permission_issues(formatter: ChannelListFormatter, permission_issues: PermissionIssues) -> list[str]:
    """Return a line for each set of missing permissions, and one for the channels that the admin can't read."""
    by_permissions: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for channel, missing in permission_issues.missing_bot_permissions.items():
        by_permissions[tuple(missing)].append(channel)
    groups = sorted(by_permissions.items(), key=lambda group: -len(group[1]))
    group_count = len(groups) if formatter.max_mentions is None else _MAX_PERMISSION_LINE_COUNT
    lines = []
    for permissions, channels in groups[:group_count]:
        lines += formatter.format_lines(
            "channels-bot-lacks",
            channels=channels,
            permissions=format_permission_names(formatter.translate, permissions),
        )
    if remaining_ids := [channel for _, channels in groups[group_count:] for channel in channels]:
        formatter.is_truncated = True
        lines += formatter.format_lines("channels-bot-lacks-other", channels=remaining_ids)
    lines += formatter.format_lines("channels-honeypot", channels=permission_issues.honeypot_ids)
    return lines + formatter.format_lines("channels-not-yours", channels=permission_issues.unreadable_by_admin)


def format_notice_failures(formatter: ChannelListFormatter, result: SetupResult) -> list[str]:
    """Return the lines that list the channels in `result` whose notice could not be sent."""
    return [
        *formatter.format_lines("channels-notice-failed", channels=result.not_started_ids),
        *formatter.format_lines("notice-not-renewed", channels=result.notice_not_renewed_ids),
    ]
