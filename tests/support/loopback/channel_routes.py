"""The REST routes for guilds, channels and messages."""

from bisect import bisect_left, bisect_right
from datetime import timedelta

from discord import ChannelType
from discord.utils import time_snowflake, utcnow

from tests.support.loopback.api import ApiError, get_or_404, require_permissions, require_valid
from tests.support.loopback.state import BOT_USER, THREAD_TYPES
from tests.support.loopback.validation import require_content

_MAX_BULK_DELETE_AGE = timedelta(days=14)


class ChannelRoutes:
    def __init__(self, state):
        self._state = state
        message_path = "/channels/{channel_id}/messages/{message_id}"
        self.routes = [
            ("GET", "/guilds/{guild_id}", lambda request, guild_id: get_or_404(state.guilds, guild_id, 10004)),
            ("GET", "/guilds/{guild_id}/channels", self._list_channels),
            ("GET", "/guilds/{guild_id}/threads/active", self._list_active_threads),
            ("GET", "/channels/{channel_id}", lambda request, channel_id: self._get_channel(channel_id)),
            ("GET", "/channels/{channel_id}/threads/archived/public", self._list_archived_threads),
            ("POST", "/channels/{channel_id}/threads", self._create_forum_thread),
            ("GET", "/channels/{channel_id}/messages", self._list_messages),
            ("POST", "/channels/{channel_id}/messages", self._create_message),
            ("POST", "/channels/{channel_id}/messages/bulk-delete", self._bulk_delete),
            ("GET", message_path, self._get_message),
            ("PATCH", message_path, self._edit_message),
            ("DELETE", message_path, self._delete_message),
            ("GET", message_path + "/reactions/{emoji}", self._list_reacting_users),
        ]

    def _list_channels(self, request, guild_id):
        return list(filter(self._state.is_visible_to_bot, get_or_404(self._state.guilds, guild_id, 10004)["channels"]))

    def _list_active_threads(self, request, guild_id):
        return {"threads": self._state.get_active_threads()[guild_id], "members": []}

    def _list_archived_threads(self, request, channel_id):
        def get_archive_timestamp(thread):
            return thread["thread_metadata"]["archive_timestamp"]

        require_permissions(self._get_bot_permissions(self._get_channel(channel_id)), "read_message_history")
        threads = [
            thread
            for thread in self._state.channels.values()
            if thread["type"] == ChannelType.public_thread.value
            and thread["parent_id"] == channel_id
            and thread["thread_metadata"]["archived"]
            and get_archive_timestamp(thread) < request.query.get("before", "9999")
        ]
        limit = int(request.query.get("limit", 50))
        page = sorted(threads, key=get_archive_timestamp, reverse=True)[:limit]
        return {"threads": page, "members": [], "has_more": len(threads) > limit}

    def _create_forum_thread(self, request, channel_id):
        thread = self._state.add_thread(self._get_channel(channel_id), request.body["name"])
        return thread | {"message": self._send_as_bot(thread, request.body["message"])}

    def _list_messages(self, request, channel_id):
        if not self._get_bot_permissions(self._get_channel(channel_id)).read_message_history:
            return []
        ids, limit = self._state.history[channel_id], int(request.query.get("limit", 50))
        if "after" in request.query:
            start = bisect_right(ids, int(request.query["after"]))
            page = ids[start : start + limit]
        else:
            end = bisect_left(ids, int(request.query.get("before", 2**64)))
            page = ids[max(end - limit, 0) : end]
        return [self._state.messages[str(message_id)] for message_id in reversed(page)]

    def _create_message(self, request, channel_id):
        return self._send_as_bot(self._get_channel(channel_id), request.body)

    def _bulk_delete(self, request, channel_id):
        channel, ids = self._get_channel(channel_id), [str(message_id) for message_id in request.body["messages"]]
        require_permissions(self._get_bot_permissions(channel), "manage_messages")
        if not 2 <= len(ids) <= 100:
            raise ApiError(400, 50016, "Provided too few or too many messages to delete")
        require_valid(len(set(ids)) == len(ids), "messages")
        if min(map(int, ids)) < time_snowflake(utcnow() - _MAX_BULK_DELETE_AGE):
            raise ApiError(400, 50034, "You can only bulk delete messages that are under 14 days old.")
        channel_message_ids = set(self._state.history[channel_id])
        self._state.bulk_delete_messages([id_ for id_ in ids if int(id_) in channel_message_ids])

    def _get_message(self, request, channel_id, message_id):
        if not self._get_bot_permissions(self._get_channel(channel_id)).read_message_history:
            raise ApiError(403, 50001, "Missing Access")
        return self._find_message(channel_id, message_id)

    def _edit_message(self, request, channel_id, message_id):
        _require_unarchived(self._get_channel(channel_id))
        message = self._find_message(channel_id, message_id)
        if message["author"]["id"] != BOT_USER["id"]:
            raise ApiError(403, 50005, "Cannot edit a message authored by another user")
        return self._state.edit_message(message, **self._state.store_uploads(request.body, message))

    def _delete_message(self, request, channel_id, message_id):
        message = self._find_message(channel_id, message_id)
        if message["author"]["id"] != BOT_USER["id"]:
            require_permissions(self._get_bot_permissions(self._get_channel(channel_id)), "manage_messages")
        self._state.delete_message(message)

    def _find_message(self, channel_id, message_id):
        self._get_channel(channel_id)
        message = self._state.messages.get(message_id)
        if message is None or message["channel_id"] != channel_id:
            raise ApiError(404, 10008, "Unknown Message")
        return message

    def _list_reacting_users(self, request, emoji, **ids):
        users = self._state.reacting_users[self._get_message(request, **ids)["id"]].get(emoji, [])
        if request.query.get("type") == "1":  # super reactions
            return []
        remaining_users = [user for user in users if int(user["id"]) > int(request.query.get("after", 0))]
        return sorted(remaining_users, key=lambda user: int(user["id"]))[: int(request.query.get("limit", 25))]

    def _send_as_bot(self, channel, body):
        require_permissions(
            self._get_bot_permissions(channel),
            "send_messages_in_threads" if channel["type"] in THREAD_TYPES else "send_messages",
            *(
                permission
                for key, permission in [("embeds", "embed_links"), ("files", "attach_files")]
                if body.get(key)
            ),
        )
        require_content(body)
        return self._state.send_message(channel, self._state.get_bot_member(channel), **self._state.store_uploads(body))

    def _get_channel(self, channel_id):
        channel = get_or_404(self._state.channels, channel_id, 10003)
        if channel["guild_id"] not in self._state.guilds or not self._state.is_visible_to_bot(channel):
            raise ApiError(403, 50001, "Missing Access")
        return channel

    def _get_bot_permissions(self, channel):
        return self._state.compute_permissions(channel, self._state.get_bot_member(channel))


def _require_unarchived(channel):
    if channel.get("thread_metadata", {}).get("archived"):
        raise ApiError(400, 50083, "Thread is archived")
