"""Handlers for an alert's buttons. Each checks permissions, since anyone who sees a button can click it."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from copy import replace
from typing import cast

import discord

from whosaid_bot.discord_utils.base import WhosaidCog, on_button
from whosaid_bot.discord_utils.permissions import require_moderator
from whosaid_bot.discord_utils.replies import (
    UserFacingError,
    build_payload,
    defer_reply,
    get_user_catalogue,
    make_button,
    send_reply,
)
from whosaid_bot.features.incidents.action_results import ActionResult
from whosaid_bot.features.incidents.action_runner import ActionExecutor
from whosaid_bot.features.incidents.intake import refetch_messages
from whosaid_bot.features.incidents.publisher import AlertPublisher
from whosaid_bot.features.incidents.rules import records
from whosaid_bot.features.incidents.rules.actions import IncidentLocks
from whosaid_bot.features.incidents.rules.records import IncidentRecord
from whosaid_bot.features.incidents.rules.tracker import IncidentTracker
from whosaid_bot.features.incidents.views.alerts import format_ban_warning
from whosaid_bot.features.incidents.views.buttons import build_release_components
from whosaid_bot.features.incidents.views.results import (
    format_action_result,
    format_exceptions,
    list_deletion_permissions,
)
from whosaid_bot.locales import Catalogue
from whosaid_bot.runtime.guilds import GuildContext

_MAX_REFETCH_COUNT = 25


class AlertButtonsCog(WhosaidCog, name="whosaid alert buttons"):
    """Handles alert buttons.

    Each custom id has the incident id, and Clean up and Time out ignore any further arguments.
    """

    @on_button("alert-delete")
    async def clean_up_messages(self, interaction: discord.Interaction, incident_id: str, *_: str) -> None:
        """Delete every message of the incident, and label it spam."""
        await defer_reply(interaction)
        async with self._begin_action(interaction, incident_id) as executor:
            _require_not_dismissed(executor)
            if not any(map(executor.can_delete_in_channel, executor.channel_ids)):
                raise UserFacingError("alert-cannot-delete")
            result = await (await self._restore_authors(executor)).clean_up_messages()
        await send_reply(
            interaction, "\n".join(_format_clean_up(get_user_catalogue(interaction), result, executor.record))
        )

    @on_button("alert-timeout")
    async def time_out_accounts(self, interaction: discord.Interaction, incident_id: str, *_: str) -> None:
        """Time out the incident's accounts."""
        await defer_reply(interaction)
        async with self._begin_action(interaction, incident_id) as executor:
            _require_not_dismissed(executor)
            if not executor.moderator.guild_permissions.moderate_members:
                raise UserFacingError("alert-cannot-time-out")
            result = await (await self._restore_authors(executor)).time_out_accounts()
        lines = format_action_result(get_user_catalogue(interaction), "time-out-done", result, "moderate_members")
        await send_reply(interaction, "\n".join(lines))

    @on_button("alert-ban")
    async def request_ban_confirmation(self, interaction: discord.Interaction, incident_id: str) -> None:
        """Ask for confirmation to ban the incident's accounts.

        Accounts added to the incident after the prompt are excluded.
        """
        await defer_reply(interaction)
        translate, result = get_user_catalogue(interaction), ActionResult()
        async with self._begin_action(interaction, incident_id) as executor:
            _require_can_ban(executor)
            last_seq = executor.record.messages[-1].seq
            target_count = len(await (await self._restore_authors(executor)).get_ban_targets(last_seq, result))
        if not target_count:
            await send_reply(interaction, "\n".join(format_action_result(translate, "ban-done", result, "ban_members")))
            return
        lines = [translate("ban-question", count=target_count), *format_ban_warning(translate, executor.record)]
        lines += format_exceptions(translate, result, "ban_members")
        danger = discord.ButtonStyle.danger
        confirm_button = make_button(
            translate("button-ban"), "alert-ban-confirmed", incident_id, last_seq, style=danger
        )
        await send_reply(
            interaction, "\n".join(lines), buttons=[confirm_button, make_button(translate("button-cancel"), "keep")]
        )

    @on_button("alert-ban-confirmed")
    async def ban_accounts(self, interaction: discord.Interaction, incident_id: str, last_seq: str) -> None:
        """Ban the accounts that the prompt counted, which are the authors up to `last_seq`, and then clean up."""
        translate = get_user_catalogue(interaction)
        await interaction.response.defer()
        async with self._begin_action(interaction, incident_id) as executor:
            _require_can_ban(executor)
            await interaction.edit_original_response(**build_payload(translate("ban-working")))
            executor = await self._restore_authors(executor)
            ban_result = await executor.ban_accounts(int(last_seq))
            clean_up_result = await executor.clean_up_messages()
        lines = format_action_result(translate, "ban-done", ban_result, "ban_members")
        lines += _format_clean_up(translate, clean_up_result, executor.record)
        await interaction.edit_original_response(**build_payload("\n".join(lines)))

    @on_button("alert-label")
    async def label_incident(self, interaction: discord.Interaction, incident_id: str, verdict: str) -> None:
        """Label the incident's messages with `verdict`. Not spam also closes the incident and lifts its timeouts."""
        await defer_reply(interaction)
        translate = get_user_catalogue(interaction)
        async with self._begin_action(interaction, incident_id) as executor:
            for channel in executor.channel_ids:
                require_moderator(executor.guild_context.config, executor.moderator, channel)
            if verdict == "spam":
                _require_not_dismissed(executor)
                await (await self._restore_authors(executor)).label_spam()
                lines = [translate("labelled-spam")]
            else:
                result = await (await self._restore_authors(executor)).dismiss_incident()
                lines = [translate("not-spam-done")]
                if result != ActionResult():
                    lines += format_action_result(translate, "timeouts-lifted", result, "moderate_members")
                if executor.record.bans:
                    lines.append(translate("not-spam-bans-stay"))
                if any(message.deleted_by in ("rule", "button") for message in executor.record.messages):
                    lines.append(translate("not-spam-not-restored"))
        await send_reply(interaction, "\n".join(lines))

    @on_button("alert-release")
    async def release_account(self, interaction: discord.Interaction, incident_id: str) -> None:
        """Lift the timeout or ban that the incident caused. If it has several accounts, ask which to release."""
        await defer_reply(interaction)
        translate, components = get_user_catalogue(interaction), []
        async with self._begin_action(interaction, incident_id) as executor:
            account_ids = _list_releasable_accounts(executor)
            if len(account_ids) == 1:
                text = await _release_accounts(translate, executor, account_ids)
            else:
                text = translate("release-question", count=len(account_ids))
                components = build_release_components(translate, executor.record, account_ids)
        await send_reply(interaction, text, buttons=components)

    @on_button("alert-release-chosen")
    async def release_selected_accounts(self, interaction: discord.Interaction, incident_id: str, scope: str) -> None:
        """Release the accounts selected in the menu, or all of them if `scope` is `all`."""
        await interaction.response.defer()
        selected_ids = cast(dict[str, list[str]], interaction.data).get("values", [])
        async with self._begin_action(interaction, incident_id) as executor:
            account_ids = {id_ for id_ in _list_releasable_accounts(executor) if scope == "all" or id_ in selected_ids}
            text = await _release_accounts(get_user_catalogue(interaction), executor, account_ids)
        await interaction.edit_original_response(**build_payload(text))

    @asynccontextmanager
    async def _begin_action(self, interaction: discord.Interaction, incident_id: str) -> AsyncIterator[ActionExecutor]:
        """Lock the incident and yield an `ActionExecutor` for it, then update its alert."""
        guild_context, member = await self.app.resolve_caller(interaction)
        async with guild_context.get_state(IncidentLocks).get_lock(int(incident_id)):
            record = await require_record(guild_context, incident_id)
            alert = interaction.message
            # An incident without a stored alert adopts the clicked message: a label's notice, or a format 1 alert.
            if not record.incident.alert_message and alert is not None and not alert.flags.ephemeral:
                await records.set_alert(guild_context, record.incident.id, str(alert.channel.id), str(alert.id))
            yield ActionExecutor(guild_context, member, record)
            await guild_context.get_state(AlertPublisher).publish_now(member.guild, record.incident.id)

    async def _restore_authors(self, executor: ActionExecutor) -> ActionExecutor:
        """Return a copy of `executor` with opted-out members' messages refetched, since their rows have no author."""
        guild_context, record = executor.guild_context, executor.record
        undeleted_messages = [message for message in record.messages if not message.deleted_by]
        incomplete_messages = [
            message
            for message in undeleted_messages
            if not message.author or (message.is_sample and not message.has_content)
        ]
        incomplete_messages.sort(key=lambda message: not message.is_sample)
        fetched_messages = await refetch_messages(
            self.app.bot, guild_context, executor.moderator.guild, incomplete_messages[:_MAX_REFETCH_COUNT]
        )
        restored_by_id = {
            message.id: message if message.is_sample else message.strip_content() for message in fetched_messages
        }
        for message in restored_by_id.values():
            guild_context.get_state(IncidentTracker).cache_message(message.strip_content())
        messages = [restored_by_id.get(message.id, message) for message in record.messages]
        return replace(executor, record=record._replace(messages=messages))


async def require_record(guild_context: GuildContext, incident_id: str) -> IncidentRecord:
    """Return the record of `incident_id`. Raises `UserFacingError` if it has expired."""
    record = await records.load_record(guild_context, int(incident_id))
    if record is None:
        raise UserFacingError("alert-expired")
    return record


def _require_not_dismissed(executor: ActionExecutor) -> None:
    """Raise `UserFacingError` if another moderator has meanwhile dismissed the incident with Not spam."""
    if executor.record.incident.status == "dismissed":
        raise UserFacingError("alert-was-dismissed")


def _require_can_ban(executor: ActionExecutor) -> None:
    _require_not_dismissed(executor)
    if not executor.moderator.guild_permissions.ban_members:
        raise UserFacingError("alert-cannot-ban")


def _format_clean_up(translate: Catalogue, result: ActionResult, record: IncidentRecord) -> list[str]:
    if result == ActionResult():
        return [translate("clean-up-confirmed")]
    return format_action_result(translate, "clean-up-done", result, *list_deletion_permissions(record.messages))


def _list_releasable_accounts(executor: ActionExecutor) -> list[str]:
    """Return the restricted accounts, except those that posted only where the moderator can't see. Raises if none."""
    permissions, record = executor.moderator.guild_permissions, executor.record
    if not (permissions.moderate_members or permissions.ban_members):
        raise UserFacingError("alert-cannot-time-out")
    visible_channel_ids = {id_ for id_ in executor.channel_ids if executor.get_channel_permissions(id_).view_channel}
    if not visible_channel_ids:
        raise UserFacingError("error-not-moderator")
    hidden_ids = {message.author for message in record.messages} - {
        message.author for message in record.messages if message.channel in visible_channel_ids
    }
    restricted_ids = record.list_restricted_accounts(executor.guild_context.clock())
    if account_ids := [id_ for id_ in restricted_ids if id_ not in hidden_ids]:
        return account_ids
    raise UserFacingError("release-nothing")


async def _release_accounts(translate: Catalogue, executor: ActionExecutor, account_ids: Collection[str]) -> str:
    timeout_result, ban_result = await executor.lift_timeouts(account_ids), await executor.lift_bans(account_ids)
    lines = []
    if timeout_result != ActionResult():
        lines += format_action_result(translate, "timeouts-lifted", timeout_result, "moderate_members")
    if ban_result != ActionResult():
        lines += format_action_result(translate, "bans-lifted", ban_result, "ban_members")
    if timeout_result.success_count or ban_result.success_count:
        lines.append(translate("release-done"))
    return "\n".join(lines) or translate("release-nothing")
