"""Per-member message counts, for distinguishing newcomers from regular members."""

from collections.abc import Collection
from typing import NamedTuple

from whosaid_bot.storage.database import Transaction, to_json


class MemberActivity(NamedTuple):
    """A summary of a member's learned messages."""

    trusted_message_count: int
    """The number of counted messages older than a cutoff and in no detected, undismissed incident. Capped at a limit.
    """
    first_sent_at: int | None


async def get_member_activity(
    tx: Transaction, members: Collection[str], sent_before: int, limit: int
) -> dict[str, MemberActivity]:
    """Return the activity of each of `members`, counting up to `limit` messages sent before `sent_before`."""
    rows = await tx.select_rows(
        """member.value,
        (SELECT count(*) FROM (
            SELECT 1 FROM messages WHERE author = member.value AND sent_at < ?2 AND counted
            AND NOT EXISTS (
                SELECT 1 FROM incident_posts JOIN incidents ON incidents.id = incident
                WHERE message = messages.id AND status != 'dismissed' AND causes != 'report'
            ) LIMIT ?3
        )),
        (SELECT min(sent_at) FROM messages WHERE author = member.value)""",
        "FROM json_each(?1) member",
        to_json(list(members)),
        sent_before,
        limit,
    )
    return {
        member: MemberActivity(trusted_message_count, first_sent_at)
        for member, trusted_message_count, first_sent_at in rows
    }
