"""Formats the findings of a scan."""

from collections.abc import Sequence

from whosaid_bot.discord_utils.replies import escape_text, make_jump_url
from whosaid_bot.features.incidents.rules.policy import Action
from whosaid_bot.features.incidents.rules.scan import Finding
from whosaid_bot.locales import Catalogue

_MAX_LISTED_COUNT = 6
_MAX_EXCERPT_LENGTH = 50


def format_findings(translate: Catalogue, guild_id: int, findings: Sequence[Finding]) -> list[str]:
    """Return the totals and the first `findings`, in under 1,700 characters.

    Reasons are omitted, since they can derive from labels in channels that the reader can't read.
    """
    if not findings:
        return [translate("scan-clean")]
    deletable_count = sum(finding.action >= Action.DELETE for finding in findings)
    lines = [translate("scan-found", clear=deletable_count, doubtful=len(findings) - deletable_count)]
    for finding in findings[:_MAX_LISTED_COUNT]:
        message = finding.incoming.message
        marker = "🔴" if finding.action >= Action.DELETE else "🟡"
        lines.append(
            f"{marker} {make_jump_url(guild_id, message.channel, message.thread, message.id)} <@{message.author}>"
        )
        if excerpt := escape_text(" ".join(message.text.split()), _MAX_EXCERPT_LENGTH):
            lines.append(f"> {excerpt}")
    if len(findings) > _MAX_LISTED_COUNT:
        lines.append(translate("scan-more", count=len(findings) - _MAX_LISTED_COUNT))
    return lines
