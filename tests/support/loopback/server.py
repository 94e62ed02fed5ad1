"""The loopback HTTP server: login routes, latency, error injection, and a log of every request."""

import asyncio
import random
import time
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from urllib.parse import unquote

import yarl
from aiohttp import web
from discord import ApplicationFlags
from discord.gateway import DiscordWebSocket
from discord.http import Route

from tests.support.loopback.api import API_PREFIX, ApiError, build_json_response, read_body
from tests.support.loopback.channel_routes import ChannelRoutes
from tests.support.loopback.gateway import TOKEN, Gateway
from tests.support.loopback.interactions import InteractionRoutes
from tests.support.loopback.moderation_routes import ModerationRoutes
from tests.support.loopback.rate_limits import RateLimits
from tests.support.loopback.state import BOT_USER, OWNER_USER, DiscordState

HOST = "127.0.0.1"


def get_client_patches(port, scheme="http"):
    """Return the `setattr` arguments that point discord.py at a loopback server, before any client starts."""
    return [
        (Route, "BASE", f"{scheme}://{HOST}:{port}{API_PREFIX}"),
        (DiscordWebSocket, "DEFAULT_GATEWAY", yarl.URL(_build_gateway_url(port))),
    ]


def _build_gateway_url(port):
    return f"ws://{HOST}:{port}/gateway"


@dataclass
class RecordedRequest:
    method: str
    path: str
    query: dict
    body: dict | list | None
    received_at: float
    reason: str
    """The audit log reason, if any."""
    status: int | None = None


@dataclass
class InjectedError:
    pattern: str
    status: int
    remaining_count: int
    skip_count: int


class LoopbackServer(DiscordState):
    def __init__(self, *, seed=0, latency=(0.05, 0.15), rate_limits=True, response_timeout=3, shard_count=1):
        """`latency` is the range of a request's round trip, and `response_timeout` the deadline of an interaction's
        first response, both in seconds.
        """
        self.seed, self.latency = seed, latency
        self.error_rate = 0
        """The probability that a request, other than an interaction's, is answered with a 503."""
        self._rate_limits = RateLimits() if rate_limits else None
        self._request_counts = Counter()
        self.gateway = Gateway(self._send_ready, self._send_members)
        super().__init__(self.gateway.dispatch)
        self.port = None
        self.shard_count = shard_count
        self.application_flags = ApplicationFlags(gateway_message_content_limited=True)
        self.application_overrides = {}
        """Fields that replace those of the application's payload."""
        self.commands = []
        """The application commands from the last sync."""
        self.requests = []
        self.unrouted_requests = []
        """Requests that matched no route."""
        self.injected_errors = []
        self._interactions = InteractionRoutes(self, self.gateway.dispatch, response_timeout)
        self.invoke_command, self.click_button = self._interactions.invoke_command, self._interactions.click_button
        self.invoke_message_command = self._interactions.invoke_message_command
        self.select_options = self._interactions.select_options
        self.process_ids, self.expired_interactions = self._interactions.process_ids, self._interactions.expired_names

    @property
    def rate_limited_requests(self):
        return [recorded_request for recorded_request in self.requests if recorded_request.status == 429]

    @property
    def refused_requests(self):
        return [recorded_request for recorded_request in self.requests if recorded_request.status in (400, 401, 403)]

    async def __aenter__(self):
        app = web.Application(client_max_size=25 * 2**20)
        app.router.add_get("/gateway", self.gateway.handle_connection)
        app.router.add_get("/attachments/{attachment_id}/{filename}", self._serve_attachment)
        for method, path, handler in [
            ("GET", "/users/@me", lambda recorded_request: BOT_USER),
            ("GET", "/users/@me/guilds", self._list_guilds),
            ("GET", "/oauth2/applications/@me", self._get_application),
            ("GET", "/gateway/bot", self._get_gateway_info),
            ("GET", "/applications/{application_id}/commands", lambda recorded_request, application_id: self.commands),
            ("PUT", "/applications/{application_id}/commands", self._sync_commands),
            *ChannelRoutes(self).routes,
            *ModerationRoutes(self).routes,
            *self._interactions.routes,
            ("*", "/{path:.*}", self._handle_unknown_route),
        ]:
            app.router.add_route(method, API_PREFIX + path, partial(self._handle_request, f"{method} {path}", handler))
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, HOST, 0).start()
        self.port = self._runner.addresses[0][1]
        self.cdn_url = f"http://{HOST}:{self.port}"
        return self

    async def __aexit__(self, *exception):
        self.gateway.disconnect(1001)
        await self._runner.cleanup()

    def inject_error(self, pattern, status, *, times=1, after=0):
        """Skip `after` requests that match `pattern`, such as "GET /channels/*/messages", then answer `times` with
        `status`.
        """
        self.injected_errors.append(InjectedError(pattern, status, times, after))

    def find_requests(self, pattern):
        return [recorded_request for recorded_request in self.requests if _matches_pattern(recorded_request, pattern)]

    async def _handle_request(self, route, handler, request):
        body, rng = await read_body(request), self._create_rng(route)
        one_way_seconds = rng.uniform(*self.latency) / 2
        await asyncio.sleep(one_way_seconds)
        path = request.path.removeprefix(API_PREFIX)
        reason = unquote(request.headers.get("X-Audit-Log-Reason", ""))
        recorded_request = RecordedRequest(request.method, path, dict(request.query), body, time.monotonic(), reason)
        self.requests.append(recorded_request)
        # Without a Via header, discord.py treats a 429 as a Cloudflare ban and does not retry.
        headers = {"Via": "1.1 google"}
        try:
            is_interaction = "token" in request.match_info
            is_random_error = not is_interaction and rng.random() < self.error_rate
            if status := 503 if is_random_error else self._take_injected_status(recorded_request):
                raise ApiError(status, 0, "Scripted", {"retry_after": 0.05, "global": False})
            if not is_interaction and request.headers.get("Authorization") != f"Bot {TOKEN}":
                raise ApiError(401, 0, "401: Unauthorized")
            if self._rate_limits:
                headers |= self._rate_limits.count_request(route, request.match_info)
            result = handler(recorded_request, **request.match_info)
            response = (
                web.Response(status=204, headers=headers)
                if result is None
                else build_json_response(result, 200, headers)
            )
        except ApiError as error:
            response = build_json_response(error.body, error.status, headers | (error.headers or {}))
        recorded_request.status = response.status
        await asyncio.sleep(one_way_seconds)
        return response

    async def _serve_attachment(self, request):
        await asyncio.sleep(self._create_rng("attachment").uniform(*self.latency))
        data = self.attachment_data.get(request.match_info["attachment_id"])
        return web.Response(status=404) if data is None else web.Response(body=data)

    def _create_rng(self, route):
        """Return the generator for the next request to `route`, which is independent of requests to other routes."""
        self._request_counts[route] += 1
        return random.Random(f"{self.seed} {route} {self._request_counts[route]}")

    def _take_injected_status(self, recorded_request):
        for injected_error in self.injected_errors:
            if injected_error.remaining_count and _matches_pattern(recorded_request, injected_error.pattern):
                if not injected_error.skip_count:
                    injected_error.remaining_count -= 1
                    return injected_error.status
                injected_error.skip_count -= 1
        return None

    def _handle_unknown_route(self, recorded_request, path):
        self.unrouted_requests.append(recorded_request)
        raise ApiError(
            404, 0, f"The loopback server has no route for {recorded_request.method} {recorded_request.path}"
        )

    def _get_application(self, recorded_request):
        return {
            "id": BOT_USER["id"],
            "name": BOT_USER["username"],
            "flags": self.application_flags.value,
            "owner": OWNER_USER,
            "icon": None,
            **dict.fromkeys(["description", "verify_key"], ""),
            **dict.fromkeys(["bot_public", "bot_require_code_grant"], False),
            **self.application_overrides,
        }

    def _list_guilds(self, recorded_request):
        query = recorded_request.query
        ids = sorted(
            id_ for id_ in map(int, self.guilds) if int(query.get("after", 0)) < id_ < int(query.get("before", 2**64))
        )
        limit = int(query.get("limit", 200))
        return [
            {"id": guild["id"], "name": guild["name"], "icon": None, "features": []}
            | {"approximate_member_count": guild.get("approximate_member_count", len(self.members[guild["id"]]))}
            for guild in (self.guilds[str(id_)] for id_ in (ids[-limit:] if "before" in query else ids[:limit]))
        ]

    def _get_gateway_info(self, recorded_request):
        limit = {"total": 1000, "remaining": 1000, "reset_after": 0, "max_concurrency": 1}
        return {"url": _build_gateway_url(self.port), "shards": self.shard_count, "session_start_limit": limit}

    def _sync_commands(self, recorded_request, application_id):
        default_fields = {"application_id": application_id, "description": "", "version": "1"}
        self.commands = [default_fields | {"id": self.generate_id()} | command for command in recorded_request.body]
        return self.commands

    def _send_members(self, request):
        guild_id, user_ids = str(request["guild_id"]), [str(user_id) for user_id in request["user_ids"]]
        assert len(user_ids) <= 100
        members = self.members[guild_id]
        chunk = {"guild_id": guild_id, "chunk_index": 0, "chunk_count": 1, "nonce": request.get("nonce")}
        chunk["members"] = [members[user_id] for user_id in user_ids if user_id in members]
        chunk["not_found"] = [user_id for user_id in user_ids if user_id not in members]
        self.gateway.dispatch("GUILD_MEMBERS_CHUNK", chunk, guild_id)

    def _send_ready(self, session_id, session):
        guilds = [guild for guild in self.guilds.values() if session.handles_guild(guild["id"])]
        ready = {
            "v": 10,
            "user": BOT_USER,
            "session_id": session_id,
            "resume_gateway_url": _build_gateway_url(self.port),
            "shard": session.shard,
            "application": {"id": BOT_USER["id"], "flags": self.application_flags.value},
            "guilds": [{"id": guild["id"], "unavailable": True} for guild in guilds],
        }
        session.dispatch("READY", ready)
        threads = self.get_active_threads()
        for guild in guilds:
            # Without the members intent, Discord sends only the bot's own member.
            members = self.members[guild["id"]]
            guild_fields = {
                "members": [members[BOT_USER["id"]]],
                "member_count": len(members),
                "channels": [self.get_gateway_channel(channel) for channel in guild["channels"]],
                "threads": threads[guild["id"]],
            }
            session.dispatch("GUILD_CREATE", {"unavailable": False} | guild | guild_fields)


def _matches_pattern(recorded_request, pattern):
    return fnmatchcase(f"{recorded_request.method} {recorded_request.path}", pattern)
