"""Records moderation actions: on the incident for its alert, in the moderation history, in the log and in metrics."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from whosaid_bot import metrics
from whosaid_bot.errors import log
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import incident_messages, incidents, members, moderation_history
from whosaid_bot.storage.incident_messages import ActionFailure, IncidentMessage
from whosaid_bot.storage.incidents import ActionRecord, IncidentAction
from whosaid_bot.storage.moderation_history import HistoryAction, HistoryEntry, HistorySource


@dataclass(frozen=True)
class AuditLog:
    """Records the actions of one moderator, or of the bot itself if `source` is `automatic`."""

    guild_context: GuildContext
    source: HistorySource = "automatic"
    moderator: str = ""
    moderator_name: str = ""

    async def record_action(
        self,
        incident_id: int,
        action: IncidentAction,
        success_count: int = 0,
        failure_count: int = 0,
        failure: str = "",
    ) -> None:
        """Store an action for the alert and the status report. An opted-out moderator's id and name are omitted."""
        action_record = ActionRecord(action, "", success_count, failure_count, failure=failure)
        async with self.guild_context.database.begin_write() as tx:
            if (await members.get_member(tx, self.moderator)).consent != "out":
                action_record = action_record._replace(moderator=self.moderator, moderator_name=self.moderator_name)
            await incidents.add_action(tx, incident_id, action_record)
        # `record_deletions` counts the messages of a Clean up.
        if action != "clean_up":
            self._report_outcome(action, [incident_id], success_count, failure_count)

    async def record_history(self, action: HistoryAction, messages: Iterable[IncidentMessage], amount: int = 0) -> None:
        """Add one entry to the moderation history for each author of `messages`."""
        if entries := [entry._replace(amount=amount) for entry in self._build_entries(action, messages)]:
            async with self.guild_context.database.begin_write() as tx:
                await moderation_history.add_entries(tx, entries)

    async def record_deletions(
        self, messages: Sequence[IncidentMessage], deletion_results: Mapping[str, ActionFailure | None]
    ) -> None:
        """Store `deletion_results`, which maps the id of each of `messages` to its failure, or to None on success."""
        deleted_messages = [message for message in messages if deletion_results[message.id] is None]
        deleted_by: Literal["rule", "button"] = "rule" if self.source == "automatic" else "button"
        async with self.guild_context.database.begin_write() as tx:
            await incident_messages.record_deletions(tx, deletion_results, deleted_by)
            await moderation_history.add_entries(tx, self._build_entries("delete", deleted_messages))
        self._report_outcome(
            "auto_delete" if self.source == "automatic" else "clean_up",
            {message.incident for message in messages},
            len(deleted_messages),
            len(messages) - len(deleted_messages),
        )

    def _build_entries(self, action: HistoryAction, messages: Iterable[IncidentMessage]) -> list[HistoryEntry]:
        """Return an entry for each incident and author among `messages`, with the count of messages as `amount`."""
        groups: defaultdict[tuple[int, str], list[IncidentMessage]] = defaultdict(list)
        for message in messages:
            groups[message.incident, message.author].append(message)
        now = self.guild_context.clock()
        return [
            HistoryEntry(
                now,
                action,
                self.source,
                self.moderator,
                author,
                incident_id,
                group[0].channel,
                tuple(sorted({cause for message in group for cause in message.causes})),
                len(group),
            )
            for (incident_id, author), group in groups.items()
        ]

    def _report_outcome(
        self, action: str, incident_ids: Collection[int], success_count: int, failure_count: int
    ) -> None:
        metrics.ACTIONS.labels(action, "success").inc(success_count)
        metrics.ACTIONS.labels(action, "failure").inc(failure_count)
        log.info(
            "Action %s on incidents %s of server %s: %d succeeded, %d failed.",
            action,
            sorted(incident_ids),
            self.guild_context.name,
            success_count,
            failure_count,
        )


async def record_member_request(
    guild_context: GuildContext, incident_id: int, action: Literal["review", "dispute"]
) -> bool:
    """Store `action` on the incident and return True, or return False if it already has one."""
    async with guild_context.database.begin_write() as tx:
        if any(stored.action == action for stored in await incidents.list_actions(tx, incident_id)):
            return False
        await incidents.add_action(tx, incident_id, ActionRecord(action, "", 0))
    return True


async def record_timeout(guild_context: GuildContext, incident_id: int, member: str, until: int) -> None:
    """Store a timeout that the incident caused, so that Release and Not spam can lift it."""
    async with guild_context.database.begin_write() as tx:
        await incidents.add_timeout(tx, incident_id, member, until)


async def delete_timeout_records(guild_context: GuildContext, incident_id: int, member_ids: Collection[str]) -> None:
    """Delete the incident's timeout records for `member_ids`, whose timeouts no longer need lifting."""
    async with guild_context.database.begin_write() as tx:
        await incidents.delete_timeouts(tx, incident_id, member_ids)


async def record_bans(guild_context: GuildContext, incident_id: int, member_ids: Collection[str]) -> None:
    """Store bans that the incident caused, so that Release can lift them."""
    async with guild_context.database.begin_write() as tx:
        await incidents.add_bans(tx, incident_id, member_ids)


async def delete_ban_records(guild_context: GuildContext, incident_id: int, member_ids: Collection[str]) -> None:
    """Delete the incident's ban records for `member_ids`, whose bans no longer need lifting."""
    async with guild_context.database.begin_write() as tx:
        await incidents.delete_bans(tx, incident_id, member_ids)
