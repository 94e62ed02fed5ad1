"""Requests an action for each of several accounts, and counts the successes, skips and failures."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field

import discord

from whosaid_bot.discord_utils.replies import REQUEST_ERRORS
from whosaid_bot.errors import log_failure
from whosaid_bot.features.incidents.failures import classify_failure
from whosaid_bot.features.incidents.rules.actions import AccountStatus, SkipReason
from whosaid_bot.storage.incident_messages import ActionFailure


@dataclass
class ActionResult:
    """The messages or accounts for which an action succeeded, and counts of skips by reason and failures by type."""

    succeeded_ids: list[str] = field(default_factory=list)
    skip_counts: Counter[SkipReason] = field(default_factory=Counter)
    failure_counts: Counter[ActionFailure] = field(default_factory=Counter)
    new_message_count: int = 0

    @property
    def success_count(self) -> int:
        return len(self.succeeded_ids)

    def select_targets(
        self, accounts: Iterable[AccountStatus], get_skip_reason: Callable[[AccountStatus], SkipReason | None]
    ) -> list[str]:
        """Return the ids of the `accounts` that have no skip reason, and count the others."""
        skip_reasons = {account.id: get_skip_reason(account) for account in accounts}
        self.skip_counts.update(skip_reason for skip_reason in skip_reasons.values() if skip_reason)
        return [account_id for account_id, skip_reason in skip_reasons.items() if skip_reason is None]

    async def request_for_each(
        self, targets: Sequence[str], request: Callable[[str], Awaitable[SkipReason | None]], *, is_permitted: bool
    ) -> None:
        """Call `request`, which returns a skip reason or None, for each of `targets`, and count the outcomes.

        Stops at the first failure, since the remaining requests would fail in the same way.
        """
        if targets and not is_permitted:
            self.failure_counts["permission"] += len(targets)
            return
        for index, account_id in enumerate(targets):
            try:
                skip_reason = await request(account_id)
            except discord.NotFound:
                skip_reason = "left"
            except REQUEST_ERRORS as error:
                log_failure("A moderation request", error)
                self.failure_counts[classify_failure(error)] += len(targets) - index
                return
            if skip_reason:
                self.skip_counts[skip_reason] += 1
            else:
                self.succeeded_ids.append(account_id)
