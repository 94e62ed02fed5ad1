"""Renders an incident for an audience, omitting the content and names of channels that the audience cannot read."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

import discord

from whosaid_bot.clock import SECOND
from whosaid_bot.discord_utils.account_format import format_account
from whosaid_bot.discord_utils.replies import EMBED_COLOUR, format_block_quote, make_jump_url
from whosaid_bot.features.incidents.rules import records
from whosaid_bot.features.incidents.rules.actions import find_echoing_regulars
from whosaid_bot.features.incidents.rules.records import IncidentRecord
from whosaid_bot.features.incidents.views.evidence import format_evidence
from whosaid_bot.features.incidents.views.results import (
    format_deletion_failures,
    format_failure,
    list_deletion_permissions,
)
from whosaid_bot.locales import Catalogue
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.incident_messages import IncidentMessage
from whosaid_bot.storage.incidents import ActionRecord, IncidentStatus

_MAX_QUOTED_SAMPLE_COUNT = 3
_MAX_TOTAL_QUOTE_LENGTH = 600
"""Divided among the samples. Escaping can double the length, and an embed is limited to 6,000 characters."""
# Field lengths in characters. With the description they stay within the embed's limit.
_MAX_FIELD_LENGTH = 800
_MAX_SHORT_FIELD_LENGTH = 300
_MAX_FAILURE_FIELD_LENGTH = 500


async def build_incident_embed(
    guild_context: GuildContext,
    guild_id: int,
    translate: Catalogue,
    record: IncidentRecord,
    can_read: Callable[[str], bool],
) -> discord.Embed:
    """Return the alert embed for `record`: samples, evidence, accounts, channels and actions.

    `can_read` takes a channel id.
    """
    readable_channels = set(filter(can_read, {message.channel for message in record.messages}))
    visible_messages = [message for message in record.messages if message.channel in readable_channels]
    lines = _format_counts(translate, record, guild_context.clock())
    embed = discord.Embed(
        title=_format_title(translate, record),
        description="\n".join([*lines, *_format_samples(translate, guild_id, record, visible_messages)]),
        colour=discord.Colour.red() if record.display_status == "open" else EMBED_COLOUR,
    ).set_footer(text=translate("alert-number", number=str(record.incident.id)))
    evidence = await records.filter_readable_evidence(
        guild_context, [item for message in visible_messages for item in message.evidence], can_read
    )
    causes = {cause for message in visible_messages for cause in message.causes}
    echoing_ids = find_echoing_regulars(record.messages)
    names = {message.author: message.author_name for message in visible_messages if message.author}
    names |= {
        message.author: message.author_name for message in visible_messages if message.author and message.author_name
    }
    accounts = [format_account(id_, name) for id_, name in names.items() if id_ not in echoing_ids]
    regulars = [format_account(id_, name) for id_, name in names.items() if id_ in echoing_ids]
    channels = [f"<#{message.channel}>" for message in visible_messages]
    actions = [_format_action(translate, item) for item in record.actions if item.action != "auto_time_out"]
    fields = {
        translate("alert-why"): "\n".join(
            _take_within_limit(format_evidence(translate, evidence, causes), _MAX_FIELD_LENGTH)
        ),
        translate("alert-accounts"): _format_truncated_list(translate, accounts, _MAX_FIELD_LENGTH),
        translate("alert-echoing"): _format_truncated_list(translate, regulars, _MAX_SHORT_FIELD_LENGTH),
        translate("alert-channels"): _format_truncated_list(translate, channels, _MAX_SHORT_FIELD_LENGTH),
        translate("alert-failures"): "\n".join(
            _take_within_limit(_format_failures(translate, record), _MAX_FAILURE_FIELD_LENGTH)
        ),
        translate("alert-actions"): "\n".join(reversed(_take_within_limit(reversed(actions), _MAX_FIELD_LENGTH))),
    }
    for name, value in fields.items():
        if value:
            embed.add_field(name=name, value=value, inline=False)
    return embed


def build_erased_embed(translate: Catalogue, status: IncidentStatus) -> discord.Embed:
    """Return the embed that replaces an alert after its incident is erased."""
    title = translate(f"alert-title-{status}") if status in ("cleaned", "dismissed") else None
    return discord.Embed(title=title, description=translate("alert-erased"), colour=EMBED_COLOUR)


def format_ban_warning(translate: Catalogue, record: IncidentRecord) -> list[str]:
    """Return a one-line warning if some of the accounts to ban may be innocent, else an empty list."""
    if record.incident.cohort in ("reported", "surge"):
        return [translate(f"ban-caution-{record.incident.cohort}")]
    regulars = {message.author for message in record.messages if message.by_regular} - find_echoing_regulars(
        record.messages
    )
    return [translate("ban-caution-regulars")] if regulars else []


def format_reporters(translate: Catalogue, record: IncidentRecord) -> str:
    """Return a line that mentions the incident's reporters, or "" if there are none. Show it to moderators only."""
    mentions = [f"<@{reporter}>" for reporter in record.reporters if reporter]
    mention_list = _format_truncated_list(translate, mentions, _MAX_FIELD_LENGTH)
    return translate("alert-reporters", members=mention_list) if mentions else ""


def _format_title(translate: Catalogue, record: IncidentRecord) -> str:
    incident = record.incident
    if record.display_status != "open":
        return translate(f"alert-title-{record.display_status}")
    if all(message.deleted_by for message in record.messages) and any(
        message.deleted_by == "rule" for message in record.messages
    ):
        return translate("alert-title-auto-deleted")
    if incident.cohort in ("reported", "flagged", "surge"):
        return translate(f"alert-title-{incident.cohort}")
    is_raid = incident.cohort == "newcomers" and len({message.author for message in record.messages}) > 1
    return translate("alert-title-raid" if is_raid else "alert-title")


def _format_counts(translate: Catalogue, record: IncidentRecord, now: int) -> list[str]:
    messages = record.messages
    accounts, channels = {message.author for message in messages}, {message.channel for message in messages}
    lines = [translate("alert-counts", posts=len(messages), accounts=len(accounts), channels=len(channels))]
    suspect_count = len(accounts - find_echoing_regulars(messages) - {""})
    is_open_against_regulars = record.incident.cohort == "regulars" and record.incident.status != "dismissed"
    if is_open_against_regulars and suspect_count and (suspect_count > 1 or len(channels) > 1):
        lines.append(translate("alert-regulars", count=suspect_count))
    if record.reporters:
        lines.append(translate("alert-reports", count=len(record.reporters)))
    if auto_deleted_count := sum(message.deleted_by == "rule" for message in messages):
        lines.append(translate("alert-auto-deleted", count=auto_deleted_count))
    remaining_count = sum(not message.deleted_by for message in messages)
    if remaining_count < len(messages):
        lines.append(translate("alert-standing", count=remaining_count))
    if auto_timeout_count := sum(item.success_count for item in record.actions if item.action == "auto_time_out"):
        lines.append(translate("alert-auto-timed-out", count=auto_timeout_count))
    if (timeout_end := max(record.timeouts.values(), default=0)) > now:
        lines.append(translate("alert-timeout-end", time=f"<t:{timeout_end // SECOND}:f>"))
    return lines


def _format_samples(
    translate: Catalogue, guild_id: int, record: IncidentRecord, visible_messages: Sequence[IncidentMessage]
) -> list[str]:
    samples, lines = _select_distinct_samples(visible_messages), []
    for sample in samples:
        lines += ["", *_format_sample(translate, guild_id, sample, _MAX_TOTAL_QUOTE_LENGTH // len(samples))]
    if not samples:
        lines += ["", _build_message_url(guild_id, _find_first_undeleted(visible_messages or record.messages))]
    elif (
        all(sample.deleted_by for sample in samples)
        and not (example := _find_first_undeleted(visible_messages)).deleted_by
    ):
        lines.append(translate("alert-standing-example", link=_build_message_url(guild_id, example)))
    if any(sample.is_comment and "report" not in sample.causes for sample in samples):
        lines.append(translate("alert-comment"))
    if any(message.is_by_integration for message in visible_messages):
        lines.append(translate("alert-webhook"))
    if len(visible_messages) < len(record.messages):
        lines.append(translate("alert-hidden"))
    return lines


def _select_distinct_samples(messages: Iterable[IncidentMessage]) -> list[IncidentMessage]:
    """Return the first few samples with distinct content. A copy is returned only if there is no original."""
    samples_by_content: dict[object, IncidentMessage] = {}
    for message in messages:
        if message.has_content:
            samples_by_content.setdefault((message.text, len(message.images)), message)
    originals = [message for message in samples_by_content.values() if "copy" not in message.causes]
    return originals[:_MAX_QUOTED_SAMPLE_COUNT] or list(samples_by_content.values())[:1]


def _format_sample(translate: Catalogue, guild_id: int, message: IncidentMessage, max_length: int) -> list[str]:
    lines = [_build_message_url(guild_id, message)]
    if message.text:
        lines.append(format_block_quote(message.text, max_length))
    if message.images:
        lines.append(translate("alert-pictures", count=len(message.images)))
    elif message.files:
        lines.append(translate("alert-files", count=len(message.files)))
    return lines


def _find_first_undeleted(messages: Sequence[IncidentMessage]) -> IncidentMessage:
    return next((message for message in messages if not message.deleted_by), messages[0])


def _build_message_url(guild_id: int, message: IncidentMessage) -> str:
    return make_jump_url(guild_id, message.channel, message.thread, message.id)


def _format_failures(translate: Catalogue, record: IncidentRecord) -> list[str]:
    failed_messages = [message for message in record.messages if message.failure]
    lines = format_deletion_failures(
        translate,
        Counter(message.failure for message in failed_messages if message.failure),
        list_deletion_permissions(failed_messages),
    )
    return lines + [
        translate("alert-not-timed-out", cause=format_failure(translate, failure, ["moderate_members"]))
        for failure in dict.fromkeys(item.failure for item in record.actions if item.failure)
    ]


def _format_action(translate: Catalogue, action_record: ActionRecord) -> str:
    moderator = (
        format_account(action_record.moderator, action_record.moderator_name)
        if action_record.moderator
        else translate("action-by-unnamed")
    )
    line = translate(
        f"action-{action_record.action.replace('_', '-')}", moderator=moderator, count=action_record.success_count
    )
    return (
        translate("action-with-failures", action=line, count=action_record.failure_count)
        if action_record.failure_count
        else line
    )


def _format_truncated_list(translate: Catalogue, items: Collection[str], max_length: int) -> str:
    unique_items = dict.fromkeys(items)
    listed_items = _take_within_limit(unique_items, max_length)
    omitted_count = len(unique_items) - len(listed_items)
    text = " ".join(listed_items)
    return translate("alert-and-more", shown=text, count=omitted_count) if omitted_count else text


def _take_within_limit(items: Iterable[str], max_length: int) -> list[str]:
    """Return the leading `items` that fit in `max_length` characters, with a separator of one character each."""
    taken_items = []
    for item in items:
        max_length -= len(item) + 1
        if max_length < 0:
            break
        taken_items.append(item)
    return taken_items
