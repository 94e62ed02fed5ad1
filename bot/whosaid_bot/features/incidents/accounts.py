"""Computes each account's role hierarchy and exemption, relative to the acting moderator and the bot."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial

import discord

from whosaid_bot.clock import to_milliseconds
from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.member_requests import IDS_PER_QUERY, query_members, request_member
from whosaid_bot.discord_utils.retries import retry_server_errors
from whosaid_bot.features.incidents.rules.actions import AccountStatus, find_echoing_regulars
from whosaid_bot.storage.config import Config
from whosaid_bot.storage.incident_messages import IncidentMessage

_MAX_INDIVIDUAL_FETCH_COUNT = 3
_QUERY_TIMEOUT_SECONDS = 10


async def fetch_members(guild: discord.Guild, ids: Collection[str]) -> dict[str, discord.Member]:
    """Return the current members among `ids`, with up-to-date roles, by id."""
    member_ids = sorted(int(id_) for id_ in ids if id_.isdecimal())
    fetched_members: list[discord.Member | None] = []
    for chunk in discord.utils.as_chunks(member_ids, IDS_PER_QUERY):
        members = await _query_with_timeout(guild, chunk) if len(chunk) > _MAX_INDIVIDUAL_FETCH_COUNT else None
        if members is None:
            fetched_members += [await retry_server_errors(partial(request_member, guild, id_)) for id_ in chunk]
        else:
            fetched_members += members
    return {str(member.id): member for member in fetched_members if member is not None}


def get_account_statuses(
    config: Config, moderator: discord.Member, messages: Sequence[IncidentMessage], members: dict[str, discord.Member]
) -> list[AccountStatus]:
    """Return one `AccountStatus` per author of `messages`. All unknown authors share one entry with an empty id."""
    channel_ids_by_author: defaultdict[str, set[str]] = defaultdict(set)
    for message in messages:
        channel_ids_by_author[message.author].add(message.channel)
    accounts, echoing_ids = [], find_echoing_regulars(messages)
    for author, channel_ids in channel_ids_by_author.items():
        parent_channels = [access.get_parent_channel_by_id(moderator.guild, channel_id) for channel_id in channel_ids]
        is_visible = any(
            parent_channel is None or access.get_member_permissions(moderator, parent_channel).view_channel
            for parent_channel in parent_channels
        )
        account = get_account_status(moderator, author, members.get(author))._replace(has_visible_message=is_visible)
        is_exempt = author in members and any(
            access.is_exempt(config, members[author], parent_channel) for parent_channel in parent_channels
        )
        accounts.append(account._replace(is_exempt=is_exempt, may_be_echo=author in echoing_ids))
    return accounts


def get_account_status(moderator: discord.Member, account_id: str, member: discord.Member | None) -> AccountStatus:
    """Return the membership, role hierarchy and timeout of `account_id`. `member` is None if it has left the guild."""
    if member is None:
        return AccountStatus(account_id)
    return AccountStatus(
        account_id,
        is_member=True,
        is_below_moderator=_outranks(moderator, member),
        is_below_bot=_outranks(moderator.guild.me, member),
        timed_out_until=to_milliseconds(member.timed_out_until) if member.is_timed_out() else 0,
    )


def _outranks(member: discord.Member, other: discord.Member) -> bool:
    owner_id = member.guild.owner_id
    return other.id != owner_id and (member.id == owner_id or member.top_role > other.top_role)


async def _query_with_timeout(guild: discord.Guild, ids: list[int]) -> list[discord.Member] | None:
    """Return the members with `ids`, or None if the gateway query times out or the connection fails."""
    try:
        async with asyncio.timeout(_QUERY_TIMEOUT_SECONDS):
            return await query_members(guild, ids)
    except TimeoutError, ConnectionError:
        return None
