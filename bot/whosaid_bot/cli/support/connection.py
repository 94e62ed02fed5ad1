"""Turns failures to reach Discord or to log in into messages that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import discord

from whosaid_bot.errors import WhosaidError
from whosaid_bot.settings import Settings

DEVELOPER_PORTAL = "the Developer Portal (https://discord.com/developers/applications)"
INTENT_DISABLED_MESSAGE = f"The Message Content intent is off. Switch it on under Bot in {DEVELOPER_PORTAL}."
UNREACHABLE_MESSAGE = "Can't reach Discord. Check the network and https://discordstatus.com, then try again."

_INVALID_TOKEN_MESSAGE = (
    f"Discord refused DISCORD_TOKEN. Get a new one with Reset Token, under Bot in {DEVELOPER_PORTAL}."
)
_CERTIFICATE_ERROR_MESSAGE = (
    "Can't verify Discord's TLS certificate ({reason}). With Python from python.org on macOS, run its "
    "Install Certificates.command. Elsewhere, check the clock and install the system's CA certificates. "
    "Behind a proxy with a certificate of its own, set SSL_CERT_FILE in the environment."
)
_CLOSE_CODE_MESSAGES = {
    4004: _INVALID_TOKEN_MESSAGE,
    4010: "Discord refused the shards. Check WHOSAID_SHARD_COUNT and WHOSAID_SHARD_IDS.",
    4011: "The bot is in too many servers for its shards. Set or raise WHOSAID_SHARD_COUNT.",
}


def require_token(settings: Settings) -> str:
    """Return `settings.token`. Raise `WhosaidError` if it is empty or is not printable ASCII."""
    if not settings.token:
        raise WhosaidError(
            f"DISCORD_TOKEN is not set. Copy .env.example to .env, and paste the token from {DEVELOPER_PORTAL}."
        )
    if not (settings.token.isascii() and settings.token.isprintable()):
        raise WhosaidError("DISCORD_TOKEN holds characters that no token has. Paste it again.")
    return settings.token


@contextmanager
def translate_connection_errors() -> Iterator[None]:
    """Turn a failure to connect into a WhosaidError."""
    # whosaid does not use voice, so suppress the warnings about its missing libraries.
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    try:
        yield
    except discord.LoginFailure:
        raise WhosaidError(_INVALID_TOKEN_MESSAGE) from None
    except discord.PrivilegedIntentsRequired:
        raise WhosaidError(INTENT_DISABLED_MESSAGE) from None
    except discord.ConnectionClosed as error:
        raise WhosaidError(
            _CLOSE_CODE_MESSAGES.get(error.code, f"Discord closed the connection with code {error.code}.")
        ) from None
    except aiohttp.ClientConnectorCertificateError as error:
        reason = getattr(error.certificate_error, "verify_message", error.certificate_error)
        raise WhosaidError(_CERTIFICATE_ERROR_MESSAGE.format(reason=reason)) from None
    except OSError, aiohttp.ClientError, discord.DiscordServerError, discord.GatewayNotFound:
        raise WhosaidError(UNREACHABLE_MESSAGE) from None
    except discord.HTTPException as error:
        raise WhosaidError(f"Discord refused a request with status {error.status}, code {error.code}.") from None
    except AttributeError as error:
        # When the first gateway connection fails, discord.py tries to resume a session that it never had.
        if error.name != "sequence":
            raise
        raise WhosaidError(UNREACHABLE_MESSAGE) from None
