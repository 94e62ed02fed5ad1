"""Builds a `SetupPlan` from an admin's choices, and applies it to a guild."""

from collections.abc import Collection, Iterable
from copy import replace
from dataclasses import dataclass
from typing import Self

from whosaid_bot.features.admin.rules import channels, protection, settings
from whosaid_bot.features.admin.rules.channels import SendNotice
from whosaid_bot.features.admin.rules.protection import ProtectionMode
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.config import Config


@dataclass(frozen=True)
class SetupChoices:
    """The values of the setup panel's select menus."""

    learned: tuple[str, ...] = ()
    watched: tuple[str, ...] = ()
    """Watched for spam without being learned."""
    alert_channel: int = 0
    language: str = ""
    join_first: bool = False
    history: bool = False
    protection: ProtectionMode = "alert"

    @classmethod
    def from_config(cls, config: Config) -> Self:
        """Return the choices that match `config`."""
        watch_only_ids = [
            channel for channel, is_watched in config.watch.items() if is_watched and channel not in config.channels
        ]
        return cls(
            tuple(config.channels),
            tuple(watch_only_ids),
            config.alert_channel,
            config.language,
            config.join_first,
            protection=protection.get_mode(config),
        )


@dataclass(frozen=True)
class SetupPlan:
    """The changes to make. None leaves a setting as it is, and an alert channel of 0 clears it."""

    learn: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    watch: tuple[str, ...] = ()
    unwatch: tuple[str, ...] = ()
    backfill: tuple[str, ...] = ()
    alert_channel: int | None = None
    language: str | None = None
    join_first: bool | None = None
    protection: ProtectionMode | None = None
    categories: tuple[str, ...] = ()
    """The categories whose new channels are to be watched."""
    category_roles: tuple[int, ...] = ()
    """The roles whose private channels in `categories` are included."""
    erases_unjoined: bool = False
    """Whether the plan enables join-first while messages are stored, which erases those of members who have not joined.
    """

    @property
    def erases_data(self) -> bool:
        """Whether applying the plan erases data, and therefore needs confirmation."""
        return bool(self.remove) or self.erases_unjoined

    def exclude_channels(self, channel_ids: Collection[str]) -> SetupPlan:
        """Return a copy with `channel_ids` removed from `learn`, `watch` and `backfill`."""
        return replace(
            self,
            learn=_exclude_ids(self.learn, channel_ids),
            watch=_exclude_ids(self.watch, channel_ids),
            backfill=_exclude_ids(self.backfill, channel_ids),
        )


@dataclass(frozen=True)
class SetupResult:
    """The plan that was applied, and the channels whose notice could not be sent."""

    applied_plan: SetupPlan
    not_started_ids: tuple[str, ...]
    notice_not_renewed_ids: tuple[str, ...]


def build_plan(
    config: Config, initial_choices: SetupChoices, choices: SetupChoices, *, has_messages: bool
) -> SetupPlan:
    """Return the plan that changes `config` to match `choices`.

    Only differences from `initial_choices` are included, so another admin's concurrent change is not reverted.
    """
    learn = _exclude_ids(choices.learned, [*initial_choices.learned, *config.channels])
    remove = tuple(
        channel for channel in _exclude_ids(initial_choices.learned, choices.learned) if channel in config.channels
    )
    learned_after = {*config.channels, *learn} - set(remove)

    def is_already_watched(channel: str) -> bool:
        return channel not in remove and config.watch.get(channel, channel in learned_after)

    added_to_watched = _exclude_ids(choices.watched, initial_choices.watched)
    # A channel that moves from `watched` to `learned` is still watched.
    dropped_from_watched = _exclude_ids(initial_choices.watched, [*choices.watched, *learned_after])

    current_choices = SetupChoices.from_config(config)

    def is_changed(setting: str) -> bool:
        return getattr(choices, setting) not in (getattr(initial_choices, setting), getattr(current_choices, setting))

    return SetupPlan(
        learn=learn,
        remove=remove,
        watch=tuple(channel for channel in added_to_watched if not is_already_watched(channel)),
        unwatch=tuple(filter(config.is_watched, dropped_from_watched)),
        backfill=tuple(channel for channel in choices.learned if channel in learned_after) if choices.history else (),
        alert_channel=choices.alert_channel if is_changed("alert_channel") else None,
        language=choices.language if is_changed("language") else None,
        join_first=choices.join_first if is_changed("join_first") else None,
        protection=choices.protection if is_changed("protection") and choices.protection != "custom" else None,
        erases_unjoined=is_changed("join_first") and choices.join_first and has_messages,
    )


async def apply_plan(guild_context: GuildContext, plan: SetupPlan, send_notice: SendNotice) -> SetupResult:
    """Apply `plan`, except for its backfills and categories, which need Discord.

    A channel whose notice fails is skipped. Language and consent are set before channels are added, because the
    notices depend on them.
    """
    if plan.language is not None:
        await guild_context.update_config(language=plan.language)
    if plan.alert_channel:
        await guild_context.update_config(alert_channel=plan.alert_channel)
    elif plan.alert_channel == 0:
        await guild_context.update_config(**settings.CLEARED_VALUES["alert-channel"])
    if plan.protection:
        await guild_context.update_config(**protection.get_mode_settings(guild_context.config, plan.protection))
    await channels.opt_out_channels(guild_context, plan.remove)
    not_renewed_ids = []
    if plan.join_first is not None:
        not_renewed_ids = await channels.set_consent_mode(guild_context, send_notice, join_first=plan.join_first)
    not_started_ids = await channels.opt_in_channels(guild_context, plan.learn, send_notice)
    not_started_ids += await channels.watch_channels(
        guild_context, _exclude_ids(plan.watch, not_started_ids), send_notice
    )
    await channels.clear_watch_overrides(guild_context, plan.unwatch)
    return SetupResult(plan.exclude_channels(not_started_ids), tuple(not_started_ids), tuple(not_renewed_ids))


def _exclude_ids(ids: Iterable[str], excluded: Iterable[str]) -> tuple[str, ...]:
    excluded_ids = set(excluded)
    return tuple(id_ for id_ in ids if id_ not in excluded_ids)
