"""Helpers for incident tests on a simulated guild with watched channels and an alert channel."""

from dataclasses import replace
from datetime import timedelta

import discord

from tests.support.guild_fixture import get_reply_text

HARMLESS_TEXT = "The quarterly turnip auction has moved to the old lighthouse, bring your own chair"
"""The filter does not classify this as spam, so only the behavioural rules can open an incident for it."""
SCAM_TEXT = "@everyone FREE Nitro gift! Claim yours now https://dlscord-nitro.example/claim"


async def set_up_watched_channels(guild_fixture, **settings):
    """Add six watched channels and a staff-only alert channel to `guild_fixture`, and apply `settings`."""
    guild_fixture.watched_channels = [
        guild_fixture.general,
        *(guild_fixture.guild.create_text_channel(f"room{number}") for number in range(5)),
    ]
    guild_fixture.alerts = guild_fixture.create_private_channel("alerts")
    await guild_fixture.opt_in_channels(*guild_fixture.watched_channels)
    await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.alerts, **settings)
    return guild_fixture


def add_newcomers(guild_fixture, count):
    return [guild_fixture.add_member(f"new{guild_fixture.backend.snowflake()}") for _ in range(count)]


def add_regular(guild_fixture, *roles):
    """Return a member who joined a month before the bot did."""
    member = guild_fixture.add_member(f"old{guild_fixture.backend.snowflake()}", *roles)
    guild_fixture.backend.get_member(guild_fixture.guild.id, member.id).joined_at = (
        guild_fixture.env.now() - timedelta(days=30)
    ).isoformat()
    return member


def add_ban_moderator(guild_fixture):
    """Add and return a moderator who also has Ban Members."""
    permissions = discord.Permissions(manage_messages=True, moderate_members=True, ban_members=True)
    role = guild_fixture.guild.create_role("wardens", permissions=permissions)
    return guild_fixture.add_member("warden", role, guild_fixture.staff_role)


async def send_all(guild_fixture, entries):
    """Send each `(channel, member, text)` of `entries` in one burst, and return the messages."""
    messages = [guild_fixture.create_message(*entry) for entry in entries]
    await guild_fixture.env.settle()
    return messages


async def simulate_raid(guild_fixture, account_count=5, channel_count=6, text=HARMLESS_TEXT):
    """Send `text` from `account_count` newcomers to `channel_count` channels. Returns `(raiders, messages)`."""
    raiders = add_newcomers(guild_fixture, account_count)
    return raiders, await send_all(
        guild_fixture,
        [(channel, raider, text) for raider in raiders for channel in guild_fixture.watched_channels[:channel_count]],
    )


def create_forum_thread(guild_fixture, forum, member, title, text):
    """Start a forum post whose first message has the thread's id, as on Discord, and return the thread."""
    thread = guild_fixture.backend.create_thread(forum.id, title, member.id)
    guild_fixture.backend.commit_message(
        replace(guild_fixture.backend.prepare_message(thread.id, member.id, text), id=thread.id)
    )
    return thread


def get_alerts(guild_fixture):
    """Return the incident alerts in the alert channel, excluding label notices."""
    public_messages = [message for message in guild_fixture.alerts.history() if not message.flags.ephemeral]
    return [message for message in public_messages if message.embeds and message.embeds[0].title]


async def click_alert_button(guild_fixture, label, member=None, alert_index=-1):
    """Click the button with `label` on the alert at `alert_index`, and return the reply's text."""
    return get_reply_text(
        await (member or guild_fixture.mod).click(get_alerts(guild_fixture)[alert_index], label=label)
    )


def filter_undeleted(guild_fixture, messages):
    """Return those of the messages that have not been deleted."""
    ids = {id_ for channel in guild_fixture.backend.messages.values() for id_ in channel}
    return [message for message in messages if message.id in ids]


def is_timed_out(guild_fixture, member):
    return guild_fixture.backend.get_member(guild_fixture.guild.id, member.id).timed_out_until is not None


def get_banned_ids(guild_fixture):
    return set(guild_fixture.backend.get_guild(guild_fixture.guild.id).bans)


def get_requests(guild_fixture, method, path_part=""):
    return [entry for entry in guild_fixture.env.http_requests if entry.method == method and path_part in entry.path]


def set_bot_permissions(guild_fixture, **permissions):
    [role] = [role for role in guild_fixture.backend.get_guild(guild_fixture.guild.id).roles.values() if role.managed]
    updated_permissions = discord.Permissions(role.permissions)
    updated_permissions.update(**permissions)
    guild_fixture.backend.edit_role(guild_fixture.guild.id, role.id, {"permissions": updated_permissions.value})
