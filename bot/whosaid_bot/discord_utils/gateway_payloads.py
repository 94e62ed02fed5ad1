"""Gives access to the fields of gateway events that discord.py drops when it parses them.

discord.py's public `on_socket_raw_receive` is not an option: only the host can enable it, and its listeners run after
other listeners may have seen the parsed objects.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import discord

from whosaid_bot.errors import log_failure

type Payload = Mapping[str, Any]
type PayloadObserver = Callable[[Payload], None]


@contextmanager
def observe_payloads(bot: discord.Client, observers: Mapping[str, PayloadObserver]) -> Iterator[None]:
    """Within the context, call `observers[event name]` with each event's payload just before discord.py parses it."""
    parsers = bot._connection.parsers
    original_parsers = {event: parsers[event] for event in observers}
    for event, observer in observers.items():
        parsers[event] = partial(_observe_and_parse, event, observer, original_parsers[event])
    try:
        yield
    finally:
        parsers.update(original_parsers)


def _observe_and_parse(event: str, observer: PayloadObserver, parser: PayloadObserver, payload: Payload) -> None:
    # An exception in a parser would close the gateway connection.
    try:
        observer(payload)
    except Exception as error:
        log_failure(f"Reading the payload of {event}", error)
    parser(payload)
