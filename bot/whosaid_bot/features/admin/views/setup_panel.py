"""Lays out the set-up panel. It uses Components V2, since an ordinary message can't put a label above each menu."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import discord
from discord import ChannelType, ui

from whosaid_bot.discord_utils.channel_lists import ChannelListFormatter
from whosaid_bot.discord_utils.replies import EMBED_COLOUR, make_button, make_custom_id
from whosaid_bot.features.admin.channel_selection import can_view
from whosaid_bot.features.admin.rules import protection
from whosaid_bot.features.admin.rules.setup import SetupPlan
from whosaid_bot.features.admin.setup_draft import MENU_SIZE, MENUS, Menu, SetupDraft, SetupReview
from whosaid_bot.features.admin.views.setup_summary import (
    format_consent_mode,
    format_erasures,
    format_excluded_channels,
    format_review,
)
from whosaid_bot.locales import LANGUAGES, Catalogue
from whosaid_bot.settings import Feature
from whosaid_bot.storage.config import Config

MAX_TEXT_LENGTH = 4000
"""Discord's limit on the total text length of a Components V2 message."""

_MENTION_LIMITS = (MENU_SIZE, 8, 2)
_TEXT_CHANNEL_TYPES = [ChannelType.text, ChannelType.news]
_SELECTABLE_CHANNEL_TYPES = [
    *_TEXT_CHANNEL_TYPES,
    ChannelType.voice,
    ChannelType.forum,
    ChannelType.media,
    ChannelType.category,
]

Items = Iterator[ui.Item[Any]]


def build_panel(
    translate: Catalogue, draft: SetupDraft, review: SetupReview, config: Config, admin: discord.Member, note: str = ""
) -> ui.LayoutView:
    """Return the panel's view: the select menus, the plan summary and the buttons. `note` appears under the title."""

    def build_items(formatter: ChannelListFormatter) -> Items:
        yield ui.TextDisplay(translate("setup-title") + (f"\n{note}" if note else ""))
        has_moderation = Feature.MODERATION in draft.features
        for menu in MENUS if has_moderation else MENUS[:1]:
            yield from _build_channel_menu(translate, draft, menu, admin)
        yield from _build_role_menu(formatter, draft)
        if has_moderation:
            yield from _build_alert_menu(translate, draft, admin)
            yield from _build_protection_menu(translate, draft, config)
        yield from _build_option_menus(translate, draft)
        yield ui.Separator()
        yield ui.TextDisplay("\n".join(format_review(formatter, draft, review, config, admin)))
        apply_button = make_button(
            translate("button-apply"), "setup-apply", draft.token, review.checksum, style=discord.ButtonStyle.primary
        )
        apply_button.disabled = review.plan == SetupPlan()
        yield _build_row(
            apply_button,
            make_button(translate("button-all-public"), "setup-all", draft.token),
            make_button(translate("button-check-again"), "setup-show", draft.token),
            *_build_full_list_button(formatter, draft),
            make_button(translate("button-cancel"), "setup-cancel", draft.token),
        )

    return _build_fitting_layout(translate, build_items)


def build_erasure_prompt(translate: Catalogue, draft: SetupDraft, review: SetupReview) -> ui.LayoutView:
    """Return the confirmation prompt for a plan that erases data."""

    def build_items(formatter: ChannelListFormatter) -> Items:
        yield ui.TextDisplay("\n".join([translate("setup-erase-question"), *format_erasures(formatter, review.plan)]))
        erase_button = make_button(
            translate("button-erase"), "setup-erase", draft.token, review.checksum, style=discord.ButtonStyle.danger
        )
        yield _build_row(
            erase_button,
            *_build_full_list_button(formatter, draft),
            make_button(translate("button-back"), "setup-show", draft.token),
        )

    return _build_fitting_layout(translate, build_items)


def build_text_view(text: str, buttons: Iterable[ui.Item[Any]] = ()) -> ui.LayoutView:
    """Return a view of `text` and `buttons` to replace the panel. A Components V2 message can't have plain content."""
    buttons = list(buttons)
    return _build_layout([ui.TextDisplay(text), *([_build_row(*buttons)] if buttons else [])])


def _build_fitting_layout(translate: Catalogue, build_items: Callable[[ChannelListFormatter], Items]) -> ui.LayoutView:
    """Build the layout with the largest of `_MENTION_LIMITS` whose text fits in `MAX_TEXT_LENGTH`."""
    for max_mentions in _MENTION_LIMITS:
        view = _build_layout(build_items(ChannelListFormatter(translate, max_mentions)))
        if view.content_length() <= MAX_TEXT_LENGTH:
            break
    return view


def _build_layout(items: Iterable[ui.Item[Any]]) -> ui.LayoutView:
    view = ui.LayoutView(timeout=None).add_item(ui.Container(*items, accent_colour=EMBED_COLOUR))
    # discord.py does not add a stopped view to its view store.
    view.stop()
    return view


def _build_row(*items: ui.Item[Any]) -> ui.ActionRow[ui.LayoutView]:
    return ui.ActionRow(*items)


def _build_full_list_button(formatter: ChannelListFormatter, draft: SetupDraft) -> list[ui.Item[Any]]:
    return (
        [make_button(formatter.translate("button-full-list"), "setup-list", draft.token)]
        if formatter.is_truncated
        else []
    )


def _build_channel_menu(translate: Catalogue, draft: SetupDraft, menu: Menu, admin: discord.Member) -> Items:
    index, pages = draft.get_pagination(menu, admin)
    label = translate(f"setup-menu-{menu}")
    if menu == "learned":
        uses = [translate(f"setup-use-{feature}") for feature in Feature if feature in draft.features]
        label += f" ({' · '.join(uses)})"
    if len(pages) == 1:
        yield ui.TextDisplay(label)
    else:
        position = translate("setup-page", count=sum(map(len, pages)), page=index + 1, pages=len(pages))
        next_page_button = make_button(translate("button-next-page"), "setup-page", draft.token, menu)
        yield ui.Section(f"{label}\n{position}", accessory=next_page_button)
    yield _build_row(
        ui.ChannelSelect(
            custom_id=make_custom_id("setup-channels", draft.token, menu),
            channel_types=_SELECTABLE_CHANNEL_TYPES,
            placeholder=translate("setup-pick-channels"),
            min_values=0,
            max_values=MENU_SIZE,
            default_values=[discord.Object(channel) for channel in pages[index]],
        )
    )


def _build_role_menu(formatter: ChannelListFormatter, draft: SetupDraft) -> Items:
    for line in format_excluded_channels(formatter, draft):
        yield ui.TextDisplay(line)
        placeholder = formatter.translate("setup-pick-role")
        yield _build_row(ui.RoleSelect(custom_id=make_custom_id("setup-role", draft.token), placeholder=placeholder))


def _build_alert_menu(translate: Catalogue, draft: SetupDraft, admin: discord.Member) -> Items:
    alert_channel = admin.guild.get_channel(draft.choices.alert_channel)
    yield ui.TextDisplay(translate("setup-menu-alerts"))
    yield _build_row(
        ui.ChannelSelect(
            custom_id=make_custom_id("setup-alerts", draft.token),
            channel_types=_TEXT_CHANNEL_TYPES,
            placeholder=translate("setup-pick-alerts"),
            min_values=0,
            default_values=[discord.Object(alert_channel.id)]
            if alert_channel and can_view(admin, alert_channel)
            else [],
        )
    )


def _build_protection_menu(translate: Catalogue, draft: SetupDraft, config: Config) -> Items:
    yield ui.TextDisplay(translate("setup-menu-protection", minutes=protection.get_timeout_minutes(config)))
    modes = dict.fromkeys(["alert", "protect", draft.initial_choices.protection])
    labels: dict[str, str] = {mode: translate(f"setup-protection-{mode}") for mode in modes}
    yield _build_select_row(draft, "setup-protection", labels, draft.choices.protection)


def _build_option_menus(translate: Catalogue, draft: SetupDraft) -> Items:
    choices = draft.choices
    language_labels = {
        code: translate("setup-language", language=translate(f"choice-language-{code}")) for code in LANGUAGES
    }
    consent_labels = {
        "opt-out": translate("setup-consent", consent=format_consent_mode(translate, join_first=False)),
        "join-first": translate("setup-consent", consent=format_consent_mode(translate, join_first=True)),
    }
    history_labels = {"no": translate("setup-history-no"), "yes": translate("setup-history-yes")}
    yield _build_select_row(draft, "setup-language", language_labels, choices.language)
    yield _build_select_row(draft, "setup-consent", consent_labels, "join-first" if choices.join_first else "opt-out")
    yield _build_select_row(draft, "setup-history", history_labels, "yes" if choices.history else "no")


def _build_select_row(draft: SetupDraft, action: str, labels: dict[str, str], current_value: str) -> ui.Item[Any]:
    options = [
        discord.SelectOption(label=label, value=key, default=key == current_value) for key, label in labels.items()
    ]
    return _build_row(ui.Select(custom_id=make_custom_id(action, draft.token), options=options))
