"""Formats a setup plan: its changes, its erasures and its result."""

import discord

from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.channel_lists import ChannelListFormatter
from whosaid_bot.features.admin.channel_selection import PermissionIssues, can_view, has_hidden_channels, is_private
from whosaid_bot.features.admin.rules.setup import SetupPlan, SetupResult
from whosaid_bot.features.admin.setup_draft import MENUS, SetupDraft, SetupReview
from whosaid_bot.features.admin.views.channel_issues import format_notice_failures, format_permission_issues
from whosaid_bot.features.admin.views.protection import format_permission_warnings
from whosaid_bot.features.history.rules import backfill
from whosaid_bot.locales import Catalogue
from whosaid_bot.settings import Feature
from whosaid_bot.storage.config import Config


def format_consent_mode(translate: Catalogue, *, join_first: bool) -> str:
    """Return the localized name of the consent mode: join-first or opt-out."""
    return translate("choice-consent-join-first" if join_first else "choice-consent-opt-out")


def format_public_alerts_warning(translate: Catalogue, alert_channel: discord.abc.GuildChannel | None) -> list[str]:
    """Return a warning if everyone can read the alert channel, since an alert names members who may be innocent."""
    return (
        [translate("plan-alerts-public", channel=alert_channel.mention)]
        if alert_channel and not is_private(alert_channel)
        else []
    )


def format_review(
    formatter: ChannelListFormatter, draft: SetupDraft, review: SetupReview, config: Config, admin: discord.Member
) -> list[str]:
    """Return the lines of the plan summary: the changes, the skipped channels, then the warnings."""
    translate, plan = formatter.translate, review.plan
    changes = [
        *formatter.format_lines("plan-learn", channels=plan.learn),
        *formatter.format_lines("plan-watch", channels=plan.watch),
        *formatter.format_lines("plan-private", channels=review.private_channel_ids),
        *formatter.format_lines("plan-unwatch", channels=plan.unwatch),
        *formatter.format_lines("plan-categories", channels=plan.categories),
        *_format_setting_changes(translate, plan),
    ]
    if plan.join_first is not None and config.channels:
        changes.append(translate("plan-new-notices"))
    if plan.backfill:
        changes.append(translate("plan-history", count=len(plan.backfill), most=backfill.DEFAULT_MESSAGE_LIMIT))
    changes += format_erasures(formatter, plan)
    lines = [translate("plan-title"), *(f"• {line}" for line in changes or [translate("plan-nothing")])]
    if review.permission_issues or review.is_protection_skipped:
        lines += ["", translate("plan-skipped"), *format_permission_issues(formatter, review.permission_issues)]
    if review.is_protection_skipped:
        lines.append(translate("plan-protect-skipped"))
    if warnings := _format_warnings(formatter, draft, review, config, admin):
        lines += ["", *warnings]
    return lines


def format_excluded_channels(formatter: ChannelListFormatter, draft: SetupDraft) -> list[str]:
    """Return the lines that list the private channels in `draft.excluded_ids`, if any."""
    excluded_ids = dict.fromkeys(channel for menu in MENUS for channel in draft.excluded_ids[menu])
    return formatter.format_lines("setup-left-out", channels=excluded_ids)


def format_erasures(formatter: ChannelListFormatter, plan: SetupPlan) -> list[str]:
    """Return a line for each erasure that `plan` causes."""
    lines = formatter.format_lines("plan-remove", channels=plan.remove)
    return [*lines, formatter.translate("plan-erase-unjoined")] if plan.erases_unjoined else lines


def format_setup_result(
    formatter: ChannelListFormatter, result: SetupResult, permission_issues: PermissionIssues
) -> list[str]:
    """Return the lines that list the applied changes, then the skipped channels with their reasons."""
    applied_plan = result.applied_plan
    return [
        *formatter.format_lines("channels-added", channels=applied_plan.learn),
        *formatter.format_lines("channels-watched", channels=applied_plan.watch),
        *formatter.format_lines("channels-unwatched", channels=applied_plan.unwatch),
        *formatter.format_lines("channels-removed", channels=applied_plan.remove),
        *formatter.format_lines("plan-categories", channels=applied_plan.categories),
        *_format_setting_changes(formatter.translate, applied_plan),
        *format_permission_issues(formatter, permission_issues),
        *format_notice_failures(formatter, result),
    ]


def _format_setting_changes(translate: Catalogue, plan: SetupPlan) -> list[str]:
    lines = []
    if plan.alert_channel:
        lines.append(translate("plan-alerts", channel=f"<#{plan.alert_channel}>"))
    elif plan.alert_channel == 0:
        lines.append(translate("plan-alerts-off"))
    if plan.protection:
        lines.append(translate(f"setup-protection-{plan.protection}"))
    if plan.language:
        lines.append(translate("setup-language", language=translate(f"choice-language-{plan.language}")))
    if plan.join_first is not None:
        lines.append(translate("setup-consent", consent=format_consent_mode(translate, join_first=plan.join_first)))
    return lines


def _format_warnings(
    formatter: ChannelListFormatter, draft: SetupDraft, review: SetupReview, config: Config, admin: discord.Member
) -> list[str]:
    """Return warning lines about the selected channels' permissions and the alert channel's configuration."""
    translate, guild, choices = formatter.translate, admin.guild, draft.choices
    selected_channels = {
        id_: access.get_channel_by_id(guild, id_) for menu in MENUS for id_ in draft.get_channel_ids(menu)
    }
    # `review` has already checked the permissions of the channels that the plan adds, and the check is slow.
    checked_ids = {*review.plan.learn, *review.plan.watch, *review.plan.backfill}
    unchecked_channels = {id_: channel for id_, channel in selected_channels.items() if id_ not in checked_ids}
    hidden_ids = {id_ for id_, channel in unchecked_channels.items() if not can_view(admin, channel)}
    unreadable_ids = [
        id_
        for id_, channel in unchecked_channels.items()
        if channel and id_ not in hidden_ids and id_ not in review.permission_issues.missing_bot_permissions
        if access.get_missing_permissions(channel, access.READ_PERMISSIONS)
    ]
    lines = formatter.format_lines("plan-bot-cannot-read", channels=unreadable_ids)
    hidden_category_ids = [
        id_ for id_ in draft.category_ids if has_hidden_channels(access.get_channel_by_id(guild, id_))
    ]
    lines += formatter.format_lines("category-hidden", channels=hidden_category_ids)
    if hidden_ids:
        lines.append(translate("plan-unseen", count=len(hidden_ids)))
    if not selected_channels:
        lines.append(translate("plan-no-channels"))
    if Feature.MODERATION not in draft.features:
        return lines
    alert_channel = guild.get_channel(choices.alert_channel)
    if alert_channel is None:
        return [*lines, translate("plan-no-alerts")] if selected_channels else lines
    unwatched_ids = [id_ for id_ in choices.learned if config.watch.get(id_) is False and id_ not in choices.watched]
    lines += formatter.format_lines(
        "plan-not-watched", channels=[id_ for id_ in unwatched_ids if id_ not in hidden_ids]
    )
    lines += format_public_alerts_warning(translate, alert_channel)
    is_alert_channel_unchanged = choices.alert_channel == config.alert_channel
    if is_alert_channel_unchanged and (
        missing := access.get_missing_permissions(alert_channel, access.SEND_PERMISSIONS)
    ):
        lines += format_permission_issues(formatter, PermissionIssues({str(alert_channel.id): missing}))
    is_automatic = choices.protection != "alert"
    if is_automatic and guild.me.guild_permissions.manage_messages:
        undeletable_ids = [
            id_
            for id_, channel in selected_channels.items()
            if channel and id_ not in hidden_ids and not channel.permissions_for(guild.me).manage_messages
        ]
        lines += formatter.format_lines("plan-cannot-delete", channels=undeletable_ids)
    return lines + format_permission_warnings(translate, config, guild, is_automatic=is_automatic)
