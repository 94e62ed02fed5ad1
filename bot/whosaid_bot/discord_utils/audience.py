"""Computes whether every member who can view one channel can read another, from roles and overwrites alone.

No member list is required. If a set of roles can view the destination but not read the source, then so can a subset of
two: one role that grants the former and one that denies the latter. Checking all pairs of roles is therefore
exhaustive.
"""

from itertools import combinations_with_replacement, product
from typing import NamedTuple

import discord
from discord.abc import GuildChannel

_VIEW_MASK = discord.Permissions(view_channel=True).value


class _Overwrite(NamedTuple):
    allow: int = 0
    deny: int = 0


class _TargetPermissions(NamedTuple):
    """The permissions of a role or member, masked to the relevant bits so that equivalent targets deduplicate."""

    guild_permissions: int = 0
    destination_overwrite: _Overwrite = _Overwrite()
    source_overwrite: _Overwrite = _Overwrite()


class AudienceCache:
    """One guild's results until a channel, a role or the owner changes, cached because
    discord.py is slow to list a channel's overwrites."""

    def __init__(self, guild: discord.Guild) -> None:
        self.guild = guild
        self._results: dict[tuple[int | None, int], bool] = {}
        self._overwrites: dict[int, dict[int, _Overwrite]] = {}
        roles = guild.roles
        self._member_role_permissions = {
            role.id: role.permissions.value for role in roles if _is_restrictable_member_role(role)
        }
        bot_ids = {role.tags.bot_id for role in roles if role.tags and role.tags.bot_id}
        self._ignored_target_ids = {role.id for role in roles} | bot_ids | {guild.me.id, guild.owner_id}

    def is_covered(
        self, destination_channel: GuildChannel | None, source_channel: GuildChannel, required_mask: int
    ) -> bool:
        """Return whether every member who can view `destination_channel` has `required_mask` in `source_channel`.

        If `destination_channel` is None, the audience is every member.
        """
        key = destination_channel.id if destination_channel else None, source_channel.id
        if key not in self._results:
            self._results[key] = self._compute_coverage(destination_channel, source_channel, required_mask)
        return self._results[key]

    def _compute_coverage(
        self, destination_channel: GuildChannel | None, source_channel: GuildChannel, required_mask: int
    ) -> bool:
        destination_overwrites = (
            self._get_overwrites(destination_channel, _VIEW_MASK)
            if destination_channel
            else {self.guild.id: _Overwrite(allow=_VIEW_MASK)}
        )
        source_overwrites = self._get_overwrites(source_channel, required_mask)

        def get_target_permissions(target_id: int, guild_permissions: int = 0) -> _TargetPermissions:
            empty_overwrite = _Overwrite()
            return _TargetPermissions(
                guild_permissions & required_mask,
                destination_overwrites.get(target_id, empty_overwrite),
                source_overwrites.get(target_id, empty_overwrite),
            )

        everyone = get_target_permissions(self.guild.id, self.guild.default_role.permissions.value)
        roles = {_TargetPermissions()} | {
            get_target_permissions(role, permissions) for role, permissions in self._member_role_permissions.items()
        }
        overwritten_member_ids = (destination_overwrites.keys() | source_overwrites.keys()) - self._ignored_target_ids
        members = {_TargetPermissions()} | {
            get_target_permissions(member) for member in overwritten_member_ids if not self._is_bot(member)
        }
        for (first_role, second_role), member_permissions in product(combinations_with_replacement(roles, 2), members):
            guild_permissions = (
                everyone.guild_permissions | first_role.guild_permissions | second_role.guild_permissions
            )
            can_view_destination = (
                _apply_overwrites(
                    guild_permissions,
                    everyone.destination_overwrite,
                    first_role.destination_overwrite,
                    second_role.destination_overwrite,
                    member_permissions.destination_overwrite,
                )
                & _VIEW_MASK
            )
            can_read_source = (
                _apply_overwrites(
                    guild_permissions,
                    everyone.source_overwrite,
                    first_role.source_overwrite,
                    second_role.source_overwrite,
                    member_permissions.source_overwrite,
                )
                == required_mask
            )
            if can_view_destination and not can_read_source:
                return False
        return True

    def _is_bot(self, member_id: int) -> bool:
        member = self.guild.get_member(member_id)
        return member is not None and member.bot

    def _get_overwrites(self, channel: GuildChannel, mask: int) -> dict[int, _Overwrite]:
        if channel.id not in self._overwrites:
            pairs = {target.id: overwrite.pair() for target, overwrite in channel.overwrites.items()}
            self._overwrites[channel.id] = {
                id_: _Overwrite(allow.value, deny.value) for id_, (allow, deny) in pairs.items()
            }
        overwrites = self._overwrites[channel.id]
        return {target: _Overwrite(rule.allow & mask, rule.deny & mask) for target, rule in overwrites.items()}


def _is_restrictable_member_role(role: discord.Role) -> bool:
    """Return whether human members can hold `role` and still be denied a channel.

    The booster role is managed but counts.
    """
    is_bot_role = role.managed and (role.tags is None or role.tags.is_bot_managed())
    return not (role.is_default() or role.permissions.administrator or is_bot_role)


def _apply_overwrites(
    permissions: int,
    everyone_overwrite: _Overwrite,
    first_role_overwrite: _Overwrite,
    second_role_overwrite: _Overwrite,
    member_overwrite: _Overwrite,
) -> int:
    """Apply overwrites in Discord's order: @everyone's, the roles' together, then the member's own."""
    role_overwrite = _Overwrite(
        first_role_overwrite.allow | second_role_overwrite.allow, first_role_overwrite.deny | second_role_overwrite.deny
    )
    for allow, deny in (everyone_overwrite, role_overwrite, member_overwrite):
        permissions = permissions & ~deny | allow
    return permissions
