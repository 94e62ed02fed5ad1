"""What the operator sees of a running bot: the log, the health check and the metrics."""

import socket
from itertools import product

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.loopback import wait_until
from whosaid_bot.cli.support.shard_locks import hold_shard_locks
from whosaid_bot.errors import WhosaidError
from whosaid_bot.settings import Settings


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


async def fetch_page(port, path):
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
        return response.status, await response.text()


async def fetch_samples(port):
    _, text = await fetch_page(port, "/metrics")
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


async def test_the_log_health_check_and_metrics_follow_the_bot(sandbox):
    sandbox_guild, port = sandbox.add_sandbox_guild(), find_free_port()
    await sandbox_guild.opt_in()
    bot = await sandbox.start_bot(WHOSAID_METRICS_PORT=str(port), WHOSAID_LOG_LEVEL="debug")
    await bot.wait_for_output("Ready as")
    assert f"/metrics on 127.0.0.1 port {port}" in bot.output
    assert await fetch_page(port, "/healthz") == (200, "ok\n")

    sandbox_guild.send_chat(40)
    await wait_until(sandbox_guild.is_learned)
    await sandbox_guild.request_guess()
    sandbox.discord.inject_error("POST /interactions/*", 403)
    sandbox_guild.invoke_admin_command("whosaid-help")
    await bot.wait_for_output("An interaction in server")
    samples = await fetch_samples(port)
    assert samples["whosaid_gateway_connected",] == 1
    assert samples["whosaid_command_latency_seconds_count", "whosaid"] == 1
    assert samples["whosaid_discord_responses_total", "403"] == samples["whosaid_errors_total", "Forbidden"] == 1
    assert not [key for key in samples if sandbox_guild.id in "".join(key)]

    assert "already serving all servers" in await sandbox.start("run").wait_for_exit(expected_status=1)
    assert len(sandbox.discord.gateway.identify_payloads) == 1

    # `stop` also checks that the DEBUG log has no message text, token or key.
    output = await bot.stop()
    [refusal] = [line for line in output.splitlines() if "answered 403 to" in line]
    assert "WARNING" in refusal and refusal.rpartition("POST /interactions/")[2].removesuffix(".").isdecimal()


async def test_the_health_check_fails_while_the_gateway_is_down_and_a_busy_port_is_named(sandbox):
    sandbox.discord.gateway.connections_to_reject = 100
    port = find_free_port()
    variables = {"WHOSAID_METRICS_PORT": str(port), "WHOSAID_SHARD_COUNT": "2"}
    bot = sandbox.start("run", WHOSAID_SHARD_IDS="0", **variables)
    await bot.wait_for_output("Retrying")
    assert (await fetch_page(port, "/healthz"))[0] == 503
    assert (await fetch_samples(port))["whosaid_gateway_connected",] == 0
    output = await sandbox.start("run", WHOSAID_SHARD_IDS="1", **variables).wait_for_exit(expected_status=1)
    assert f"Can't serve metrics on 127.0.0.1 port {port}" in output


def test_two_processes_are_refused_exactly_if_they_share_a_guild(tmp_path):
    assignments = [(None, None), (2, None), (2, (0,)), (2, (1,)), (3, (1,)), (4, (1, 2)), (4, (3,))]

    def get_guild_indexes(shard_count, shard_ids):
        return {index for index in range(12) if not shard_ids or index % shard_count in shard_ids}

    def hold_locks(shard_count, shard_ids):
        return hold_shard_locks(Settings(tmp_path, tmp_path / "key", shard_count=shard_count, shard_ids=shard_ids))

    for first, second in product(assignments, repeat=2):
        with hold_locks(*first):
            if get_guild_indexes(*first) & get_guild_indexes(*second):
                with pytest.raises(WhosaidError, match="already serving"), hold_locks(*second):
                    pass
            else:
                with hold_locks(*second):
                    pass
