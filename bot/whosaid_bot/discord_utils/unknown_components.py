"""Keeps the content of message components that discord.py doesn't know and would drop, such as Collapsibles.

discord.py has no public hook for this. Its component factory is the one point that gateway events, REST responses,
interactions and forwards all pass through. Messages without an unknown component are parsed exactly as before.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import discord

_KNOWN_TYPES = frozenset(component_type.value for component_type in discord.ComponentType)
_TEXT_KEYS = ("label", "description", "content")
_CHILD_KEYS = ("items", "components")
_FACTORY_NAME = "_component_factory"


def keep_unknown_components() -> Callable[[], None]:
    """Make discord.py parse each unknown component as a `Container`. Returns a function that undoes it."""
    factory = getattr(discord.message, _FACTORY_NAME)
    setattr(discord.message, _FACTORY_NAME, lambda payload, *args: factory(_replace_unknown(payload), *args))
    return partial(setattr, discord.message, _FACTORY_NAME, factory)


def _replace_unknown(payload: dict[str, Any]) -> dict[str, Any]:
    """Return `payload` with each unknown component in it replaced by a container of its text and its children."""
    if payload.get("type") in _KNOWN_TYPES:
        has_children = "components" in payload
        return payload | {"components": [*map(_replace_unknown, payload["components"])]} if has_children else payload
    texts = [
        {"type": discord.ComponentType.text_display.value, "content": payload[key]}
        for key in _TEXT_KEYS
        if isinstance(payload.get(key), str)
    ]
    children = [child for key in _CHILD_KEYS for child in payload.get(key) or () if isinstance(child, dict)]
    return {"type": discord.ComponentType.container.value, "components": [*texts, *map(_replace_unknown, children)]}
