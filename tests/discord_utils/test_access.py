"""Compares the audience check with discord.py's permission resolution for every possible member."""

from itertools import product

import discord
from hypothesis import given, settings
from hypothesis import strategies as st

from whosaid_bot.discord_utils.access import can_audience_read, can_read_channel
from whosaid_bot.discord_utils.channel_cache import ChannelCache
from whosaid_bot.discord_utils.pacing import Pacer

GUILD_ID, BOT_ID, OVERWRITTEN_MEMBER_ID, PLAIN_MEMBER_ID = 1, 2, 3, 4
ROLE_IDS = (11, 12, 13, 14)
VIEW_MASK = discord.Permissions(view_channel=True).value
HISTORY_MASK = discord.Permissions(read_message_history=True).value

permission_masks = st.sampled_from([0, VIEW_MASK, HISTORY_MASK, VIEW_MASK | HISTORY_MASK])
overwrites = st.dictionaries(
    st.sampled_from([GUILD_ID, OVERWRITTEN_MEMBER_ID, *ROLE_IDS]), st.tuples(permission_masks, permission_masks)
)


def build_member_payload(member_id, roles):
    user = {"id": member_id, "username": "x", "discriminator": "0", "avatar": None}
    return {"user": user, "roles": list(roles), "flags": 0}


def build_channel_payload(channel_id, masks_by_target, bot_overwrite=(VIEW_MASK, 0)):
    overwrite_payloads = [
        {"id": target, "type": int(target in (OVERWRITTEN_MEMBER_ID, BOT_ID)), "allow": allow, "deny": deny & ~allow}
        for target, (allow, deny) in {**masks_by_target, BOT_ID: bot_overwrite}.items()
    ]
    return {"id": channel_id, "type": 0, "name": "c", "position": 0, "permission_overwrites": overwrite_payloads}


@settings(max_examples=400)
@given(st.tuples(*[permission_masks] * 5), overwrites, overwrites, st.booleans())
def test_the_audience_check_matches_brute_force_over_all_role_combinations(
    role_masks, destination_overwrites, source_overwrites, is_hidden
):
    client = discord.Client(intents=discord.Intents(guilds=True))
    state = client._connection
    state.user = discord.ClientUser(state=state, data=build_member_payload(BOT_ID, [])["user"])
    roles = [
        {"id": role, "name": "r", "permissions": role_mask}
        for role, role_mask in zip((GUILD_ID, *ROLE_IDS), role_masks, strict=True)
    ]
    channels = [
        build_channel_payload(21, destination_overwrites, (0, VIEW_MASK) if is_hidden else (VIEW_MASK, 0)),
        build_channel_payload(22, source_overwrites),
    ]
    data = {
        "id": GUILD_ID,
        "owner_id": 9,
        "roles": roles,
        "channels": channels,
        "members": [build_member_payload(BOT_ID, [])],
    }
    with ChannelCache(client, Pacer(client)).observe_gateway():
        state.parsers["GUILD_CREATE"](data)
    guild = client.get_guild(GUILD_ID)
    destination_channel, source_channel = guild.get_channel(21), guild.get_channel(22)
    all_members = [
        discord.Member(data=build_member_payload(member_id, filter(None, role_ids)), guild=guild, state=state)
        for member_id in (OVERWRITTEN_MEMBER_ID, PLAIN_MEMBER_ID)
        for role_ids in product(*[(0, role) for role in ROLE_IDS])
    ]
    audience = [
        member for member in all_members if is_hidden or destination_channel.permissions_for(member).view_channel
    ]
    assert can_audience_read(destination_channel, source_channel) == all(
        can_read_channel(member, source_channel, destination_channel) for member in audience
    )
