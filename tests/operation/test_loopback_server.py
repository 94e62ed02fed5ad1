"""The loopback server delays, limits and refuses requests as Discord does. Other tests rely on that to fail."""

import asyncio
import io
import time
from datetime import timedelta

import discord
import pytest
from discord.http import Route
from discord.utils import utcnow

from tests.support.loopback import TOKEN, LoopbackServer, get_client_patches, wait_until
from tests.support.loopback.api import ApiError
from tests.support.loopback.rate_limits import RateLimits
from tests.support.sandbox import open_sandbox


@pytest.fixture(autouse=True)
def unusable_default_url(monkeypatch):
    """Make a `Route` that is built before `connect_client` fail as an invalid URL, instead of addressing Discord."""
    monkeypatch.setattr(Route, "BASE", "")


@pytest.fixture
async def server():
    async with LoopbackServer(latency=(0, 0)) as loopback_server:
        yield loopback_server


@pytest.fixture
async def connect_client(monkeypatch):
    """Yield a function that returns a plain discord.py client, connected to the given loopback server."""
    clients = []

    async def connect(loopback_server):
        for patch in get_client_patches(loopback_server.port):
            monkeypatch.setattr(*patch)
        client = discord.Client(intents=discord.Intents(guilds=True), guild_ready_timeout=0.05)
        await client.login(TOKEN)
        clients.append((client, asyncio.create_task(client.connect(reconnect=False))))
        guild_count = len(loopback_server.guilds)
        await wait_until(
            lambda: client.is_ready() and sum(not guild.unavailable for guild in client.guilds) == guild_count
        )
        return client

    yield connect
    for client, task in clients:
        await client.close()
        await asyncio.gather(task, return_exceptions=True)


async def get_error_code(request):
    try:
        await request
    except discord.HTTPException as error:
        return error.code
    return None


async def test_requests_have_latency_by_default(connect_client):
    async with LoopbackServer() as server:
        client = await connect_client(server)
        started_at = time.monotonic()
        await client.application_info()
        assert time.monotonic() - started_at >= 0.05
        await client.close()


async def test_a_client_that_follows_the_headers_waits_instead_of_getting_a_429(server, connect_client):
    channel = server.add_channel(server.add_guild())
    client = await connect_client(server)
    await asyncio.gather(*(client.fetch_channel(int(channel["id"])) for _ in range(6)))
    first_request, *_, last_request = server.find_requests("GET /channels/*")
    assert last_request.received_at - first_request.received_at >= 0.99
    assert not server.rate_limited_requests


def test_the_global_limit_spans_routes_and_exempts_interactions():
    rate_limits = RateLimits()
    for guild_id in range(50):
        rate_limits.count_request("GET /guilds/{guild_id}", {"guild_id": guild_id})
    rate_limits.count_request("POST /webhooks/{token}", {"token": "1"})
    with pytest.raises(ApiError) as raised:
        rate_limits.count_request("GET /users/@me", {})
    assert (raised.value.status, raised.value.body["global"]) == (429, True)


async def test_a_late_first_response_is_refused_and_fails_the_test(tmp_path, connect_client):
    with pytest.raises(AssertionError, match="slow"):
        async with open_sandbox(tmp_path, latency=(0, 0), response_timeout=0.05) as sandbox:
            sandbox_guild = sandbox.add_sandbox_guild()
            client = await connect_client(sandbox.discord)
            recorded_interaction = sandbox_guild.invoke_admin_command("slow")
            interaction = await client.wait_for("interaction")
            await wait_until(lambda: recorded_interaction.stopwatch.get_elapsed_seconds() > 1)
            error_code = await get_error_code(interaction.response.defer())
            await client.close()
    assert error_code == 10062


async def test_a_channel_is_obfuscated_while_the_bot_cannot_view_it(server, connect_client):
    guild = server.add_guild()
    channel = server.add_channel(guild, "staff")
    server.set_overwrite(channel, server.get_bot_member(channel), view_channel=False)
    client = await connect_client(server)
    cached_channel = client.get_channel(int(channel["id"]))
    assert (cached_channel.name, list(cached_channel.overwrites)) == (
        "___hidden___",
        [cached_channel.guild.default_role],
    )
    assert await cached_channel.guild.fetch_channels() == []
    server.set_overwrite(channel, server.get_bot_member(channel))
    await wait_until(lambda: cached_channel.name == "staff")


async def test_moderation_requests_are_refused_as_on_discord(server, connect_client):
    guild = server.add_guild()
    channel, member = server.add_channel(guild), server.add_member(guild, "member")
    senior = server.add_member(guild, "senior", roles=[server.add_role(guild, "seniors", position=20)])
    administrator = server.add_member(guild, "administrator", administrator=True)
    new_id, other_id = (server.send_message(channel, member, "new")["id"] for _ in range(2))
    old_id = server.send_message(channel, member, "old", at=utcnow() - timedelta(days=15))["id"]
    http = (await connect_client(server)).http

    def time_out(target, days=1):
        until = (utcnow() + timedelta(days=days)).isoformat()
        return http.edit_member(guild["id"], target["user"]["id"], communication_disabled_until=until)

    def ban(*targets):
        user_ids = [target["user"]["id"] for target in targets]
        return http.bulk_ban(guild["id"], user_ids, delete_message_seconds=0, reason="raid #1")

    for request in (time_out(member), ban(member), http.delete_message(channel["id"], new_id)):
        assert await get_error_code(request) == 50013
    server.grant_bot_permissions(
        guild, manage_messages=True, moderate_members=True, ban_members=True, manage_guild=True
    )
    for request, expected_code in [
        (time_out(senior), 50013),
        (time_out(administrator), 50013),
        (time_out(member, days=29), 50035),
        (time_out(member), None),
        (http.delete_messages(channel["id"], [new_id, other_id, new_id]), 50035),
        (http.delete_messages(channel["id"], [new_id, old_id]), 50034),
        (ban(member, senior), None),
        (ban(member, senior), 500000),
    ]:
        assert await get_error_code(request) == expected_code
    assert server.bans[guild["id"]] == {member["user"]["id"]}
    assert (await http.get_ban(member["user"]["id"], guild["id"]))["reason"] == "raid #1"


@pytest.mark.parametrize(
    "body",
    [
        {"content": "x" * 2001},
        {"embeds": [{"description": "x" * 3001}] * 2},
        {"embeds": [{"fields": [{"name": "x", "value": "x" * 1025}]}]},
        {"components": [{"type": 1, "components": [{"type": 2, "custom_id": "same"}] * 2}]},
        {"components": [{"type": 1, "components": [{"type": 2, "custom_id": "x" * 101}]}]},
    ],
)
async def test_a_message_over_a_limit_is_refused(server, connect_client, body):
    channel = server.add_channel(server.add_guild())
    client = await connect_client(server)
    route = Route("POST", "/channels/{channel_id}/messages", channel_id=channel["id"])
    assert await get_error_code(client.http.request(route, json=body)) == 50035


async def test_an_automod_rule_and_an_attachment_round_trip(server, connect_client):
    guild = server.add_guild()
    channel = server.add_channel(guild)
    server.grant_bot_permissions(guild, manage_guild=True)
    client = await connect_client(server)
    rule = await client.guilds[0].create_automod_rule(
        name="links",
        event_type=discord.AutoModRuleEventType.message_send,
        trigger=discord.AutoModTrigger(keyword_filter=["a.example"]),
        actions=[discord.AutoModRuleAction(custom_message="Blocked")],
    )
    assert await get_error_code(rule.edit(trigger=discord.AutoModTrigger(keyword_filter=["x" * 61]))) == 50035
    assert [rule.trigger.keyword_filter for rule in await client.guilds[0].fetch_automod_rules()] == [["a.example"]]
    message = await client.get_channel(int(channel["id"])).send(file=discord.File(io.BytesIO(b"data"), "a.txt"))
    assert await message.attachments[0].read() == b"data"
