"""Caches the requests of ephemeral guesses, so that the requester can share them within the TTL."""

from collections.abc import Sequence
from typing import NamedTuple

from whosaid_bot.clock import MINUTE
from whosaid_bot.features.guess.rules.guess import GuessRequest
from whosaid_bot.message import Message
from whosaid_bot.runtime.caches import ExpiringCache, HasOrigin, MessageOrigin, erasure_applies_to
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.erasure_rules import Erasure, ErasureCause

_TTL = 15 * MINUTE
_MAX_PENDING_SHARE_COUNT = 200


class PendingShare(NamedTuple):
    """A guess request, its requester, and the origins of the messages that match its texts."""

    request: GuessRequest
    requester: str
    origins: Sequence[HasOrigin]

    @property
    def channels(self) -> set[str]:
        """Return the ids of the channels in `origins`."""
        return {origin.channel for origin in self.origins}

    def is_covered_by(self, erasure: Erasure) -> bool:
        """Return whether `erasure` applies to `requester` or to any of `origins`."""
        if erasure.cause is ErasureCause.UNLEARNING:
            return any(message_origin.id in erasure.ids for message_origin in self.origins)
        return any(
            erasure_applies_to(erasure, origin) for origin in (MessageOrigin(author=self.requester), *self.origins)
        )


class _PendingShareCache:
    """Pending shares by token. One entry can have several origins, which the per-message cache does not support."""

    def __init__(self, guild_context: GuildContext) -> None:
        self.by_token: ExpiringCache[str, PendingShare] = ExpiringCache(
            guild_context.clock, _TTL, _MAX_PENDING_SHARE_COUNT
        )

    def erase(self, erasure: Erasure) -> None:
        """Remove the entries that `erasure` applies to."""
        for token, pending_share in self.by_token.items():
            if pending_share.is_covered_by(erasure):
                self.by_token.pop(token)


def put_pending_share(
    guild_context: GuildContext, token: str, requester: str, request: GuessRequest, duplicates: Sequence[Message]
) -> PendingShare:
    """Cache `request` under `token` for its Share buttons, and return the entry."""
    source_messages = [*duplicates, request.message] if request.message else duplicates
    pending_share = PendingShare(
        request,
        requester,
        [
            MessageOrigin(source_message.id, source_message.author, source_message.channel, source_message.thread)
            for source_message in source_messages
        ],
    )
    guild_context.get_state(_PendingShareCache).by_token.put(token, pending_share)
    return pending_share


def pop_pending_share(guild_context: GuildContext, token: str) -> PendingShare | None:
    """Remove and return the entry for `token`, or None if it has expired or been erased."""
    return guild_context.get_state(_PendingShareCache).by_token.pop(token)
