"""The log, `/healthz` and `/metrics` of `whosaid run`."""

import logging
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus

from aiohttp import ClientSession, TraceConfig, TraceRequestEndParams, web
from prometheus_client import ProcessCollector
from prometheus_client.aiohttp import make_aiohttp_handler

from whosaid_bot.errors import WhosaidError, log
from whosaid_bot.metrics import DISCORD_RESPONSES, GATEWAY_CONNECTED, REGISTRY

_API_PREFIX = re.compile(r"^/api/v\d+")
# These path segments hold a token, or something that a member chose.
_SENSITIVE_PATH_SUFFIX = re.compile(r"(/(?:(?:webhooks|interactions)/\d+|reactions|invites))/.*")


def configure_logging(level: str) -> None:
    """Log to standard error at `level`. Libraries stay at INFO or above, since their DEBUG output has message text."""
    handler = logging.StreamHandler()
    handler.addFilter(_strip_traceback)
    log.setLevel(level)
    logging.basicConfig(
        level=max(log.level, logging.INFO), format="%(asctime)s %(levelname)s %(name)s: %(message)s", handlers=[handler]
    )


def _strip_traceback(record: logging.LogRecord) -> bool:
    """Replace a record's traceback by the exception's name, since its message may quote a member."""
    if record.exc_info and record.exc_info[0]:
        record.msg, record.args = f"{record.getMessage()} ({record.exc_info[0].__name__})", None
        record.exc_info = None
    return True


def create_http_trace() -> TraceConfig:
    """Return an `http_trace` for the client that counts Discord's responses and logs its refusals."""
    trace = TraceConfig()
    trace.on_request_end.append(_record_response)
    return trace


async def _record_response(_session: ClientSession, _context: object, request: TraceRequestEndParams) -> None:
    status = request.response.status
    DISCORD_RESPONSES.labels(status).inc()
    # 404 is routine: it is how the bot learns that a message or a member is gone.
    is_client_or_server_error = status >= HTTPStatus.BAD_REQUEST and status != HTTPStatus.NOT_FOUND
    path = _SENSITIVE_PATH_SUFFIX.sub(r"\1", request.url.path)
    route = _API_PREFIX.sub("", path) if _API_PREFIX.match(path) else "outside the API"
    log.log(
        logging.WARNING if is_client_or_server_error else logging.DEBUG,
        "Discord answered %d to %s %s.",
        status,
        request.method,
        route,
    )


@asynccontextmanager
async def serve_metrics(host: str, port: int, is_connected: Callable[[], bool]) -> AsyncIterator[None]:
    """Serve `/healthz` and `/metrics` on the bot's event loop, so that a blocked loop fails the health check."""

    async def check_health(_request: web.Request) -> web.Response:
        if is_connected():
            return web.Response(text="ok\n")
        return web.Response(status=HTTPStatus.SERVICE_UNAVAILABLE, text="not connected to Discord\n")

    GATEWAY_CONNECTED.set_function(is_connected)
    ProcessCollector(registry=REGISTRY)
    application = web.Application()
    application.add_routes([web.get("/healthz", check_health), web.get("/metrics", make_aiohttp_handler(REGISTRY))])
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise WhosaidError(
                f"Can't serve metrics on {host} port {port}: {error.strerror}. "
                "Check WHOSAID_METRICS_HOST and WHOSAID_METRICS_PORT."
            ) from error
        log.info("Serving /healthz and /metrics on %s port %d.", host, port)
        yield
    finally:
        await runner.cleanup()
