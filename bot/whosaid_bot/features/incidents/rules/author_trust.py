"""Classifies authors as newcomers or regulars, by their count of unflagged messages and their join time."""

from collections.abc import Sequence
from typing import NamedTuple

from whosaid_bot.clock import DAY, MINUTE
from whosaid_bot.features.incidents.rules.watched_messages import IncomingMessage
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import member_activity, members
from whosaid_bot.storage.config import Config
from whosaid_bot.storage.member_activity import MemberActivity
from whosaid_bot.storage.members import MemberRecord

MIN_MESSAGE_AGE = 15 * MINUTE
REGULAR_MIN_MESSAGE_COUNT = 10
REGULAR_MIN_MESSAGE_COUNT_AFTER_A_DAY = 3
REGULAR_MIN_TENURE = 3 * DAY


class AuthorTrust(NamedTuple):
    """Whether a message's author is a newcomer, and whether the message is their first in the guild."""

    is_newcomer: bool
    is_first_message: bool


async def load_author_trust(
    guild_context: GuildContext, batch: Sequence[IncomingMessage], now: int | None = None
) -> list[AuthorTrust]:
    """Return the `AuthorTrust` for each message of `batch` at time `now`, by default that of the newest message."""
    authors = {incoming.message.author for incoming in batch}
    now = now or max(incoming.timestamp for incoming in batch)
    async with guild_context.database.begin_read(urgent=True) as tx:
        histories = await member_activity.get_member_activity(
            tx, authors, now - MIN_MESSAGE_AGE, REGULAR_MIN_MESSAGE_COUNT
        )
        members_by_id = await members.find_members(tx, authors)
    return [
        compute_author_trust(
            incoming, histories[author], members_by_id.get(author, MemberRecord(author)), guild_context.config, now
        )
        for incoming in batch
        for author in [incoming.message.author]
    ]


def compute_author_trust(
    incoming: IncomingMessage, history: MemberActivity, member: MemberRecord, config: Config, now: int
) -> AuthorTrust:
    """Return the `AuthorTrust` for the author of `incoming`.

    Membership for `REGULAR_MIN_TENURE` is enough to be a regular, since the bot may not have seen the author's
    messages. That does not apply if `history` is complete since the join and has no messages.
    """
    first_sent_at = now if history.first_sent_at is None else history.first_sent_at
    min_message_count = (
        REGULAR_MIN_MESSAGE_COUNT_AFTER_A_DAY if now - first_sent_at >= DAY else REGULAR_MIN_MESSAGE_COUNT
    )
    has_tenure = 0 < incoming.joined_at <= now - REGULAR_MIN_TENURE
    has_been_silent = history.trusted_message_count == 0 and _is_history_complete(incoming, member, config)
    is_regular = history.trusted_message_count >= min_message_count or (has_tenure and not has_been_silent)
    return AuthorTrust(not is_regular, is_first_message=has_been_silent and first_sent_at >= incoming.message.sent_at)


def _is_history_complete(incoming: IncomingMessage, member: MemberRecord, config: Config) -> bool:
    """Return whether the database would have every message that the author has sent in this channel since joining."""
    learned_since = config.channels.get(incoming.message.channel)
    if learned_since is None or incoming.joined_at < learned_since:
        return False
    has_opted_out = member.consent == "out" or member.learn_from > 0
    return not (has_opted_out or config.join_first or config.retention_days)
