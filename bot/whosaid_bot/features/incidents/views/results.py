"""Formats the outcome of a moderation action."""

from collections.abc import Iterable, Mapping, Sequence

from whosaid_bot.discord_utils.permissions import format_permission_names
from whosaid_bot.discord_utils.replies import format_bullets
from whosaid_bot.features.incidents.action_results import ActionResult
from whosaid_bot.locales import Catalogue
from whosaid_bot.storage.incident_messages import ActionFailure, IncidentMessage


def format_action_result(translate: Catalogue, headline_key: str, result: ActionResult, *permissions: str) -> list[str]:
    """Return the catalogue message `headline_key` with the success count, and then `format_exceptions`."""
    return [translate(headline_key, count=result.success_count), *format_exceptions(translate, result, *permissions)]


def format_exceptions(translate: Catalogue, result: ActionResult, *permissions: str) -> list[str]:
    """Return a line for each skip reason and failure in `result`. The bot needs `permissions` for the action."""
    lines = [
        translate(f"skipped-{skip_reason.replace('_', '-')}", count=count)
        for skip_reason, count in result.skip_counts.items()
        if count
    ]
    lines += [
        translate("failed", count=count, cause=format_failure(translate, failure, permissions))
        for failure, count in result.failure_counts.items()
    ]
    if result.new_message_count:
        lines.append(translate("clean-up-arrived-since", count=result.new_message_count))
    return format_bullets(lines).splitlines()


def list_deletion_permissions(messages: Iterable[IncidentMessage]) -> list[str]:
    """Return the permissions that the bot needs to clean up `messages`."""
    has_thread_name = any("thread_name" in message.causes for message in messages)
    return ["manage_messages", "manage_threads"] if has_thread_name else ["manage_messages"]


def format_deletion_failures(
    translate: Catalogue, failure_counts: Mapping[ActionFailure, int], permissions: Sequence[str]
) -> list[str]:
    """Return a line for each reason that messages could not be deleted."""
    return [
        translate("alert-not-deleted", count=count, cause=format_failure(translate, failure, permissions))
        for failure, count in failure_counts.items()
    ]


def format_failure(translate: Catalogue, failure: str, permissions: Iterable[str]) -> str:
    """Return the localized description of `failure`, for a request that requires `permissions`."""
    return translate(f"failure-{failure.replace('_', '-')}", permission=format_permission_names(translate, permissions))
