"""The components of an alert."""

from collections.abc import Sequence

import discord

from whosaid_bot.discord_utils.replies import make_button, make_custom_id
from whosaid_bot.features.incidents.rules.records import IncidentRecord
from whosaid_bot.locales import Catalogue
from whosaid_classifier.spam import parse_message

_MAX_OPTION_COUNT = 25

type Button = discord.ui.Button[discord.ui.View]


def build_alert_buttons(translate: Catalogue, record: IncidentRecord, now: int, *, bot_can_ban: bool) -> list[Button]:
    """Return the alert's buttons. A dismissed incident keeps only Release, while it has anything to lift."""
    incident_id = record.incident.id
    release_buttons = (
        [make_button(translate("button-release"), "alert-release", incident_id, style=discord.ButtonStyle.primary)]
        if record.list_restricted_accounts(now)
        else []
    )
    if record.incident.status == "dismissed":
        return release_buttons
    return [
        make_clean_up_button(translate, incident_id, is_confirmation=_needs_only_confirmation(record)),
        make_button(translate("button-time-out"), "alert-timeout", incident_id),
        *([make_button(translate("button-ban"), "alert-ban", incident_id)] if bot_can_ban else []),
        make_button(translate("button-ham"), "alert-label", incident_id, "ham", style=discord.ButtonStyle.success),
        make_button(translate("button-show"), "alert-show", incident_id),
        *release_buttons,
        *([make_button(translate("button-block-site"), "block-site", incident_id)] if _has_link(record) else []),
    ]


def make_clean_up_button(translate: Catalogue, incident_id: int, *, is_confirmation: bool = False) -> Button:
    """Return the Clean up button. With `is_confirmation` it is named for what remains to do: labelling."""
    label = translate("button-confirm-spam" if is_confirmation else "button-clean-up")
    return make_button(label, "alert-delete", incident_id, style=discord.ButtonStyle.danger)


def build_release_components(
    translate: Catalogue, record: IncidentRecord, account_ids: Sequence[str]
) -> list[discord.ui.Item[discord.ui.View]]:
    """Return a menu of `account_ids`, regulars first, and a button that releases all of them."""
    names = {message.author: message.author_name for message in record.messages if message.author_name}
    regular_ids = {message.author for message in record.messages if message.by_regular}
    options = [
        discord.SelectOption(label=names.get(id_, id_), value=id_, description=id_)
        for id_ in sorted(account_ids, key=lambda id_: id_ not in regular_ids)[:_MAX_OPTION_COUNT]
    ]
    incident_id = record.incident.id
    return [
        discord.ui.Select(
            custom_id=make_custom_id("alert-release-chosen", incident_id, "selected"),
            placeholder=translate("release-placeholder"),
            options=options,
            max_values=len(options),
        ),
        make_button(translate("button-release-all"), "alert-release-chosen", incident_id, "all"),
    ]


def _needs_only_confirmation(record: IncidentRecord) -> bool:
    """Return whether every message is gone, but no moderator has cleaned up."""
    return record.incident.status == "open" and all(message.deleted_by for message in record.messages)


def _has_link(record: IncidentRecord) -> bool:
    """Return whether a sample has an invite, or a link to a site that is not well known."""
    links = (link for message in record.messages if message.text for link in parse_message(message.text).links)
    return any(link.invite_code or not link.is_well_known for link in links)
