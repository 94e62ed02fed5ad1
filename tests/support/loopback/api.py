"""Helpers shared by the REST routes."""

import json

from aiohttp import web

API_PREFIX = "/api/v10"


class ApiError(Exception):
    """Raised by a route handler to return a Discord error response with the HTTP `status` and JSON error `code`."""

    def __init__(self, status, code, message, fields=None, headers=None):
        self.status, self.body, self.headers = status, {"code": code, "message": message, **(fields or {})}, headers


def build_json_response(body, status=200, headers=None):
    # discord.py rejects the charset that aiohttp's json_response adds to the content type.
    headers = {"Content-Type": "application/json", **(headers or {})}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


async def read_body(request):
    """Return the request's JSON body.

    For a multipart upload, add the file contents under "files", keyed by file name.
    """
    if request.content_type != "multipart/form-data":
        return await request.json() if request.can_read_body else None
    form = await request.post()
    files = {}
    for part in form.values():
        if isinstance(part, web.FileField):
            with part.file:
                files[part.filename] = part.file.read()
    return json.loads(form["payload_json"]) | {"files": files}


def require_valid(is_valid, field_name):
    if not is_valid:
        raise ApiError(400, 50035, f"Invalid Form Body: {field_name}")


def require_permissions(permissions, *names):
    if not all(getattr(permissions, name) for name in names):
        raise ApiError(403, 50013, "Missing Permissions")


def get_or_404(mapping, key, error_code):
    if key not in mapping:
        raise ApiError(404, error_code, "Unknown")
    return mapping[key]
