"""Discord's limits on a message's content, embeds and components."""

from tests.support.loopback.api import ApiError, require_valid

_MESSAGE_FIELDS = ("content", "embeds", "components", "flags", "attachments")
_BUTTON, _MAX_UPLOAD_BYTES = 2, 20 * 2**20
_COMPONENTS_V2_FLAG = 1 << 15


def extract_message_fields(body):
    """Return the message fields of the request `body`. Raise `ApiError` if they exceed one of Discord's limits."""
    require_valid(len(body.get("content") or "") <= 2000, "content")
    _validate_embeds(body.get("embeds") or [])
    _validate_components(body.get("components") or [], body.get("flags", 0))
    if any(len(data) > _MAX_UPLOAD_BYTES for data in body.get("files", {}).values()):
        raise ApiError(413, 40005, "Request entity too large")
    fields = {key: body[key] for key in _MESSAGE_FIELDS if key in body}
    return fields | ({"content": ""} if fields.get("content", "") is None else {})


def require_content(body):
    """Raise `ApiError` if the request `body` would create an empty message."""
    if not any(body.get(key) for key in ("content", "embeds", "components", "files", "poll")):
        raise ApiError(400, 50006, "Cannot send an empty message")


def _validate_embeds(embeds):
    require_valid(len(embeds) <= 10, "embeds")
    total_length = 0
    for embed in embeds:
        fields = embed.get("fields", [])
        require_valid(len(fields) <= 25, "embeds.fields")
        for name, text, max_length in [
            ("title", embed.get("title", ""), 256),
            ("description", embed.get("description", ""), 4096),
            ("footer", embed.get("footer", {}).get("text", ""), 2048),
            ("author", embed.get("author", {}).get("name", ""), 256),
            *(("fields.name", field["name"], 256) for field in fields),
            *(("fields.value", field["value"], 1024) for field in fields),
        ]:
            require_valid(len(text) <= max_length, f"embeds.{name}")
            total_length += len(text)
    require_valid(total_length <= 6000, "embeds")


def _validate_components(rows, flags):
    components = list(iter_components(rows))
    if flags & _COMPONENTS_V2_FLAG:
        require_valid(len(components) <= 40, "components")
    else:
        require_valid(len(rows) <= 5 and all(1 <= len(row["components"]) <= 5 for row in rows), "components")
    custom_ids = [component["custom_id"] for component in components if "custom_id" in component]
    require_valid(len(set(custom_ids)) == len(custom_ids), "components.custom_id")
    require_valid(all(1 <= len(custom_id) <= 100 for custom_id in custom_ids), "components.custom_id")
    for component in components:
        require_valid(component["type"] != _BUTTON or len(component.get("label") or "") <= 80, "components.label")
        options = component.get("options", [])
        require_valid(len(options) <= 25, "components.options")
        require_valid(all(1 <= len(option["label"]) <= 100 for option in options), "components.options.label")


def iter_components(components):
    """Yield `components` and all their descendants."""
    for component in components:
        yield component
        yield from iter_components(component.get("components", []))
        yield from iter_components([component["accessory"]] if "accessory" in component else [])
