"""Each kind of connection failure exits with one actionable error message."""

import asyncio
import re
import socket
import ssl
import sys
from dataclasses import replace
from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from discord import ApplicationFlags, Permissions
from discord.utils import utcnow

from whosaid_bot.cli.support.connection import require_token
from whosaid_bot.errors import WhosaidError
from whosaid_bot.settings import Settings
from whosaid_classifier.tokenizers import tokenizer_name

SHARDED_ENVIRONMENT = {"WHOSAID_SHARD_COUNT": "1"}


async def wait_for_error(child):
    output = await child.wait_for_exit(expected_status=1)
    assert output.count("Error: ") == 1, output
    return output.splitlines()[-1]


def create_self_signed_context(directory):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=127.0.0.1")
    now = utcnow()
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    pem = serialization.Encoding.PEM
    private_key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (directory / "server.pem").write_bytes(private_key_pem + certificate.sign(key, hashes.SHA256()).public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "server.pem")
    return context


@pytest.mark.parametrize(("token", "expected_message"), [("", "is not set"), ("ｔｏｋｅｎ", "Paste it again")])
def test_an_empty_or_non_ascii_token_is_rejected_locally(token, expected_message):
    with pytest.raises(WhosaidError, match=expected_message):
        require_token(replace(Settings.from_environment(), token=token))


async def test_a_wrong_token_is_refused_before_any_identify(sandbox):
    assert "Reset Token" in await wait_for_error(sandbox.start("run", DISCORD_TOKEN="wrong"))
    assert not sandbox.discord.gateway.identify_payloads


async def test_a_certificate_that_cannot_be_verified_is_named(sandbox):
    async with await asyncio.start_server(
        print, "127.0.0.1", 0, ssl=create_self_signed_context(sandbox.root)
    ) as tls_server:
        error_message = await wait_for_error(
            sandbox.start("run", port=tls_server.sockets[0].getsockname()[1], LOOPBACK_SCHEME="https")
        )
    assert re.search(r"TLS certificate \(self.signed certificate\)", error_message)


@pytest.mark.parametrize(
    ("code", "expected_message", "variables"),
    [
        (4004, "Reset Token", SHARDED_ENVIRONMENT),
        (4014, "intent is off", SHARDED_ENVIRONMENT),
        (4014, "intent is off", {}),
    ],
)
async def test_a_fatal_close_code_is_not_retried(sandbox, code, expected_message, variables):
    sandbox.discord.gateway.close_on_identify = code
    assert expected_message in await wait_for_error(sandbox.start("run", **variables))
    assert len(sandbox.discord.gateway.identify_payloads) == 1


async def test_a_wrong_key_stops_the_bot_before_it_connects(sandbox):
    await sandbox.add_sandbox_guild().opt_in()
    assert "wrong key" in await wait_for_error(sandbox.start("run", WHOSAID_KEY="another"))
    assert not sandbox.discord.gateway.identify_payloads


async def test_unreachable_rest(sandbox):
    with socket.socket() as unused_socket:
        # Bound and never listening, so no other program can take the port meanwhile.
        unused_socket.bind(("127.0.0.1", 0))
        assert "Can't reach Discord" in await wait_for_error(sandbox.start("run", port=unused_socket.getsockname()[1]))


async def test_a_failed_first_gateway_connection(sandbox):
    sandbox.discord.gateway.connections_to_reject = 1
    assert "Can't reach Discord" in await wait_for_error(sandbox.start("run"))


@pytest.mark.skipif(sys.platform == "win32", reason="stops the bot with a POSIX signal")
async def test_a_shard_keeps_trying_its_first_gateway_connection_until_stopped(sandbox):
    sandbox.discord.gateway.connections_to_reject = 1
    bot = sandbox.start("run", **SHARDED_ENVIRONMENT)
    await bot.wait_for_output("Retrying")
    await bot.stop()


async def test_doctor_passes_a_valid_setup_without_an_identify(sandbox):
    await sandbox.add_sandbox_guild().opt_in()
    output = await sandbox.start("doctor").wait_for_exit()
    assert "PROBLEM" not in output
    assert f"tokenizer: {tokenizer_name()}" in output
    links = re.findall(r"authorize\?client_id=900000000000000001\S*permissions=(\d+)", output)
    basic, moderation, banning, automod = (Permissions(int(value)) for value in links)
    assert basic < moderation < banning < automod
    assert automod.manage_guild and not banning.manage_guild and "(OCR): on" in output
    assert (basic.manage_messages, moderation.moderate_members, moderation.ban_members) == (False, True, False)
    assert not sandbox.discord.gateway.identify_payloads


async def test_doctor_names_every_problem(sandbox):
    sandbox_guild = sandbox.add_sandbox_guild()
    sandbox.data_directory.get_database_path(sandbox_guild.id).write_bytes(b"\x55" * 8192)
    sandbox.discord.application_flags = ApplicationFlags()
    sandbox.discord.application_overrides = {
        "interactions_endpoint_url": "https://example.org/interactions",
        "bot_require_code_grant": True,
    }
    sandbox_guild.guild["approximate_member_count"] = 12_000
    problems = [
        line
        for line in (await sandbox.start("doctor").wait_for_exit(expected_status=1)).splitlines()
        if "PROBLEM" in line
    ]
    assert len(problems) == 5
    assert f"{sandbox_guild.id}.db is damaged" in problems[0]
    assert "intent is off" in problems[1]
    assert "Interactions Endpoint URL" in problems[2] and "Code Grant" in problems[3]
    assert "about 12,000 members" in problems[4]
