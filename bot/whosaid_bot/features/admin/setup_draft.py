"""The unapplied choices of a setup panel, and the plan that they produce for the guild's current state."""

from collections.abc import Iterable, Sequence
from copy import replace
from dataclasses import dataclass, field
from typing import Literal

import discord
from discord.abc import GuildChannel

from whosaid_bot.discord_utils import access
from whosaid_bot.features.admin import channel_selection
from whosaid_bot.features.admin.category_watch import get_category_channels
from whosaid_bot.features.admin.channel_selection import (
    PermissionIssues,
    can_view,
    expand_channels,
    get_channel_ids,
    is_private,
    is_readable_by_role,
)
from whosaid_bot.features.admin.rules import setup
from whosaid_bot.features.admin.rules.protection import PROTECT_PERMISSIONS
from whosaid_bot.features.admin.rules.setup import SetupChoices, SetupPlan
from whosaid_bot.features.admin.views.notices import MonitorableChannel
from whosaid_bot.features.admin.views.protection import get_missing_guild_permissions
from whosaid_bot.settings import Feature
from whosaid_bot.storage.config import Config

Menu = Literal["learned", "watched"]
MENUS: tuple[Menu, ...] = ("learned", "watched")
MENU_SIZE = 25
"""Discord's limit on the values of one select menu."""


@dataclass(frozen=True)
class SetupReview:
    """The plan that Apply would execute, with the warnings to show first."""

    plan: SetupPlan
    """Excludes the channels in `permission_issues`."""
    permission_issues: PermissionIssues
    private_channel_ids: tuple[str, ...]
    """The private channels that `plan` starts to learn or watch."""
    is_protection_skipped: bool
    """Whether "protect" is selected but not in `plan`, for lack of an alert channel or a permission."""

    @property
    def checksum(self) -> str:
        """The checksum of `plan` and `private_channel_ids`, which are what the admin confirms."""
        return channel_selection.compute_checksum((self.plan, self.private_channel_ids))


@dataclass
class SetupDraft:
    """The state of one setup panel. It has no effect until it is applied."""

    token: str
    initial_choices: SetupChoices
    choices: SetupChoices
    features: frozenset[Feature]
    category_ids: list[str] = field(default_factory=list)
    """The categories that were selected, in either menu."""
    role_ids: list[int] = field(default_factory=list)
    """The roles that were selected to include private channels."""
    excluded_ids: dict[Menu, tuple[str, ...]] = field(default_factory=lambda: dict.fromkeys(MENUS, ()))
    """The ids of private channels that were excluded when their category was selected, by menu."""
    page_indexes: dict[Menu, int] = field(default_factory=lambda: dict.fromkeys(MENUS, 0))

    def get_channel_ids(self, menu: Menu) -> tuple[str, ...]:
        """Return the ids of the channels selected in `menu`, across all pages."""
        return self.choices.learned if menu == "learned" else self.choices.watched

    def paginate_channels(self, menu: Menu, admin: discord.Member) -> list[list[str]]:
        """Split `menu`'s channel ids into pages of `MENU_SIZE`. The last page is never full, and may be empty.

        Channels that `admin` can't view are omitted, since the Discord client would remove them from the selection.
        """
        visible_ids = [
            id_ for id_ in self.get_channel_ids(menu) if can_view(admin, access.get_channel_by_id(admin.guild, id_))
        ]
        return [visible_ids[start : start + MENU_SIZE] for start in range(0, len(visible_ids) + 1, MENU_SIZE)]

    def get_pagination(self, menu: Menu, admin: discord.Member) -> tuple[int, list[list[str]]]:
        """Return `(current_page_index, pages)` for `menu`."""
        pages = self.paginate_channels(menu, admin)
        return min(self.page_indexes[menu], len(pages) - 1), pages

    def advance_page(self, menu: Menu, admin: discord.Member) -> None:
        """Advance `menu` to its next page, wrapping around to the first."""
        index, pages = self.get_pagination(menu, admin)
        self.page_indexes[menu] = (index + 1) % len(pages)

    def select_channels(self, menu: Menu, selection: Sequence[GuildChannel], admin: discord.Member) -> None:
        """Replace `menu`'s current page with `selection`. A category adds its public channels."""
        index, pages = self.get_pagination(menu, admin)
        selected_channels = [channel for channel in selection if isinstance(channel, MonitorableChannel)]
        deselected_ids = set(pages[index]) - set(get_channel_ids(selected_channels))
        self._set_channel_ids(
            menu,
            [
                *(id_ for id_ in self.get_channel_ids(menu) if id_ not in deselected_ids),
                *get_channel_ids(selected_channels),
            ],
        )
        for category in selection:
            if isinstance(category, discord.CategoryChannel):
                self.category_ids = list(dict.fromkeys([*self.category_ids, str(category.id)]))
                self._add_public_channels(menu, expand_channels(category, admin))

    def select_all_public(self, admin: discord.Member) -> None:
        """Select every public text channel and forum for learning.

        Voice channels are skipped, since they have little text.
        """
        candidates: list[GuildChannel] = [*admin.guild.text_channels, *admin.guild.forums]
        self._add_public_channels("learned", [channel for channel in candidates if can_view(admin, channel)])

    def add_readable_by_role(self, role: discord.Role) -> None:
        """Select the channels in `excluded_ids` that `role` can read."""
        self.role_ids.append(role.id)
        for menu in MENUS:
            channels = filter(None, (access.get_channel_by_id(role.guild, id_) for id_ in self.excluded_ids[menu]))
            self._set_channel_ids(
                menu,
                [
                    *self.get_channel_ids(menu),
                    *get_channel_ids(channel for channel in channels if is_readable_by_role(role, channel)),
                ],
            )

    def build_review(self, config: Config, admin: discord.Member, *, has_messages: bool) -> SetupReview:
        """Build the plan from `choices` and `config`, and check it against the current permissions."""
        guild = admin.guild
        plan = setup.build_plan(config, self.initial_choices, self.choices, has_messages=has_messages)
        permission_issues = channel_selection.find_permission_issues(plan, config, admin)
        plan = channel_selection.exclude_blocked_channels(plan, permission_issues)
        if plan.alert_channel and plan.alert_channel == config.honeypot_channel:
            permission_issues.honeypot_ids.append(str(plan.alert_channel))
            plan = replace(plan, alert_channel=None)
        if plan.alert_channel:
            alert_channel = guild.get_channel(plan.alert_channel)
            if (
                missing := access.get_missing_permissions(alert_channel, access.SEND_PERMISSIONS)
                if alert_channel
                else ["view_channel"]
            ):
                permission_issues.missing_bot_permissions[str(plan.alert_channel)] = missing
                plan = replace(plan, alert_channel=None)
        has_alert_channel = config.alert_channel if plan.alert_channel is None else plan.alert_channel
        is_protection_skipped = plan.protection == "protect" and (
            not has_alert_channel or bool(get_missing_guild_permissions(guild, PROTECT_PERMISSIONS))
        )
        if is_protection_skipped:
            plan = replace(plan, protection=None)
        if category_ids := self._get_categories_to_watch(config, guild, plan):
            plan = replace(plan, categories=category_ids, category_roles=tuple(self.role_ids))
        added_channels = filter(None, (access.get_channel_by_id(guild, id_) for id_ in (*plan.learn, *plan.watch)))
        return SetupReview(
            plan, permission_issues, get_channel_ids(filter(is_private, added_channels)), is_protection_skipped
        )

    def _get_categories_to_watch(self, config: Config, guild: discord.Guild, plan: SetupPlan) -> tuple[str, ...]:
        """Return the selected categories in which a channel is monitored once `plan` is applied."""
        if Feature.MODERATION not in self.features:
            return ()
        monitored_ids = {*config.monitored_channels} - {*plan.remove, *plan.unwatch} | {*plan.learn, *plan.watch}
        return tuple(
            id_
            for id_ in self.category_ids
            if monitored_ids.intersection(get_channel_ids(get_category_channels(guild, id_)))
        )

    def _add_public_channels(self, menu: Menu, channels: Sequence[GuildChannel]) -> None:
        private_ids = get_channel_ids(filter(is_private, channels))
        self.excluded_ids[menu] = tuple(dict.fromkeys([*self.excluded_ids[menu], *private_ids]))
        self._set_channel_ids(
            menu, [*self.get_channel_ids(menu), *(id_ for id_ in get_channel_ids(channels) if id_ not in private_ids)]
        )

    def _set_channel_ids(self, menu: Menu, channel_ids: Iterable[str]) -> None:
        unique_ids = tuple(dict.fromkeys(channel_ids))
        self.choices = (
            replace(self.choices, learned=unique_ids)
            if menu == "learned"
            else replace(self.choices, watched=unique_ids)
        )
        self.excluded_ids[menu] = tuple(id_ for id_ in self.excluded_ids[menu] if id_ not in unique_ids)
