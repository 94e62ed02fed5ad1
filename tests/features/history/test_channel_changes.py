"""Cached channel flags and audiences are invalidated by every relevant change."""

import discord
import pytest
from simcord.backend import serializers

from tests.support.guild_fixture import unload_extension
from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.channel_cache import OBFUSCATED_CHANNEL_FLAG, SPOILER_CHANNEL_FLAG


@pytest.fixture
def extra_fields(monkeypatch):
    """Fields that simcord does not model, by channel id."""
    fields, original = {}, serializers.channel_payload
    monkeypatch.setattr(
        serializers, "channel_payload", lambda backend, channel: original(backend, channel) | fields.get(channel.id, {})
    )
    return fields


async def can_quote(guild_fixture, source_channel, destination_channel):
    await guild_fixture.env.settle()
    return can_quote_now(guild_fixture, source_channel, destination_channel)


def can_quote_now(guild_fixture, source_channel, destination_channel):
    return access.can_audience_read(
        guild_fixture.env.bot.get_channel(destination_channel.id), guild_fixture.env.bot.get_channel(source_channel.id)
    )


@pytest.mark.parametrize("restriction", [{"flags": SPOILER_CHANNEL_FLAG}, {"nsfw": True}])
async def test_a_restricted_channel_is_quoted_only_in_such_channels(guild_fixture, extra_fields, restriction):
    finale, sequel = (
        guild_fixture.guild.create_text_channel("finale"),
        guild_fixture.guild.create_text_channel("sequel"),
    )
    assert await can_quote(guild_fixture, finale, guild_fixture.general)
    extra_fields |= {finale.id: restriction, sequel.id: restriction}
    for channel in (finale, sequel):
        guild_fixture.set_overwrite(channel, guild_fixture.staff_role, add_reactions=True)
    for _ in range(2):
        assert [
            await can_quote(guild_fixture, finale, destination_channel)
            for destination_channel in (guild_fixture.general, finale, sequel)
        ] == [False, True, True]
        await guild_fixture.restart_bot()


def count_channel_list_requests(guild_fixture):
    return sum(request.path.endswith("/channels") for request in guild_fixture.env.http_requests)


async def test_a_change_applies_before_any_listener_runs_and_needs_no_request(guild_fixture, extra_fields):
    other, general = guild_fixture.guild.create_text_channel("other"), guild_fixture.general
    assert can_quote_now(guild_fixture, other, general)
    for flags, can_view, expected in [(0, True, True), (SPOILER_CHANNEL_FLAG, True, False), (0, False, False)] * 2:
        extra_fields[other.id] = {"flags": flags}
        guild_fixture.set_overwrite(other, guild_fixture.staff_role, view_channel=can_view)
        assert can_quote_now(guild_fixture, other, general) == expected
    await guild_fixture.restart_bot()
    await guild_fixture.run_admin_command("status")
    assert count_channel_list_requests(guild_fixture) == 0


@pytest.mark.parametrize("error_count", [0, 1, 4], ids=["no error", "one 503", "an outage"])
async def test_an_extension_loaded_after_connecting_fetches_flags_on_first_use(
    guild_fixture, extra_fields, error_count
):
    env, general = guild_fixture.env, guild_fixture.general
    finale, other = guild_fixture.guild.create_text_channel("finale"), guild_fixture.guild.create_text_channel("other")
    await unload_extension(env.bot)
    extra_fields[finale.id] = {"flags": SPOILER_CHANNEL_FLAG}
    await env.bot.load_extension("whosaid_bot")
    await env.settle()
    assert count_channel_list_requests(guild_fixture) == 0
    assert not can_quote_now(guild_fixture, finale, general)

    if error_count:
        env.inject_error("GET", "/guilds/*/channels", status=503, times=error_count)
    app = env.bot.cogs["whosaid channel changes"].app
    await app.open_guild(env.bot.get_guild(guild_fixture.guild.id))
    assert can_quote_now(guild_fixture, other, general) == (error_count < 4)
    await app.find_guild(guild_fixture.guild.id)
    assert [can_quote_now(guild_fixture, channel, general) for channel in (finale, other)] == [False, True]
    assert count_channel_list_requests(guild_fixture) == error_count + 1


async def test_an_obfuscated_channel_stays_hidden_until_its_real_data_arrives(guild_fixture, extra_fields):
    hidden = guild_fixture.guild.create_text_channel("hidden")
    extra_fields[hidden.id] = {"flags": OBFUSCATED_CHANNEL_FLAG}
    guild_fixture.set_overwrite(hidden, guild_fixture.backend.bot_user, view_channel=True)
    assert not await can_quote(guild_fixture, hidden, guild_fixture.general)


async def test_the_audience_follows_overwrites_and_roles_and_leaves_bots_roles_out(guild_fixture):
    alerts, visitors = guild_fixture.create_private_channel("alerts"), guild_fixture.guild.create_role("visitors")
    assert await can_quote(guild_fixture, guild_fixture.secret, alerts)
    guild_fixture.set_overwrite(alerts, visitors, view_channel=True)
    assert not await can_quote(guild_fixture, guild_fixture.secret, alerts)
    guild_fixture.backend.edit_role(
        guild_fixture.guild.id, visitors.id, {"permissions": discord.Permissions.all().value}
    )
    assert await can_quote(guild_fixture, guild_fixture.secret, alerts)
    guild_fixture.backend.edit_role(guild_fixture.guild.id, visitors.id, {"permissions": 0})
    assert not await can_quote(guild_fixture, guild_fixture.secret, alerts)
    guild_fixture.backend.edit_role(guild_fixture.guild.id, visitors.id, {"managed": True})
    assert await can_quote(guild_fixture, guild_fixture.secret, alerts)


@pytest.mark.parametrize(("tags", "is_human_role"), [({"bot_id": "77"}, False), ({"premium_subscriber": None}, True)])
async def test_the_managed_booster_role_counts_as_human_readers(guild_fixture, monkeypatch, tags, is_human_role):
    original = serializers.role_payload
    monkeypatch.setattr(serializers, "role_payload", lambda role: original(role) | {"managed": True, "tags": tags})
    alerts = guild_fixture.create_private_channel("alerts")
    guild_fixture.set_overwrite(alerts, guild_fixture.guild.create_role("managed"), view_channel=True)
    assert await can_quote(guild_fixture, guild_fixture.secret, alerts) != is_human_role


async def test_a_channel_that_the_bot_cannot_see_is_never_quoted(guild_fixture):
    hidden = guild_fixture.guild.create_text_channel("hidden")
    guild_fixture.set_overwrite(hidden, guild_fixture.backend.bot_user, view_channel=False)
    assert not await can_quote(guild_fixture, hidden, guild_fixture.general)
