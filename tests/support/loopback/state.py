"""The loopback server's guilds, channels, members and messages, and the gateway events for changes to them."""

from bisect import insort
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import count
from mimetypes import guess_file_type

from discord import ChannelType, PermissionOverwrite, Permissions
from discord.utils import snowflake_time, time_snowflake, utcnow

from tests.support.loopback.validation import extract_message_fields

EVERYONE_PERMISSIONS = Permissions(
    view_channel=True,
    read_message_history=True,
    send_messages=True,
    send_messages_in_threads=True,
    embed_links=True,
    attach_files=True,
    add_reactions=True,
    use_application_commands=True,
)
BOT_USER = {"id": "900000000000000001", "username": "whosaid", "discriminator": "0001", "avatar": None, "bot": True}
OWNER_USER = {"id": "900000000000000002", "username": "operator", "discriminator": "0", "avatar": None}
THREAD_TYPES = {ChannelType.news_thread.value, ChannelType.public_thread.value, ChannelType.private_thread.value}
OBFUSCATED_CHANNEL_FLAG = 1 << 17
BOT_ROLE_POSITION = 10

# A fixed creation time for members, roles and channels, so that their ids are deterministic.
_CREATED_AT = datetime(2020, 1, 1, tzinfo=UTC)


class DiscordState:
    """In-memory Discord state. Add guilds before the bot connects. A change with `live=False` dispatches no event."""

    def __init__(self, dispatch):
        self.guilds = {}
        self.channels = {}
        self.members = defaultdict(dict)
        """By guild id, then user id."""
        self.messages = {}
        self.history = defaultdict(list)
        """Each channel's message ids, as integers in ascending order."""
        self.reacting_users = defaultdict(dict)
        """By message id, then emoji: a list of users."""
        self.bans = defaultdict(set)
        """By guild id: user ids."""
        self.automod_rules = defaultdict(dict)
        """By guild id, then rule id."""
        self.attachment_data = {}
        """By attachment id."""
        self.cdn_url = None
        self._dispatch = dispatch
        self._id_counter = count(1)

    def generate_id(self, at=None):
        return str(time_snowflake(at or utcnow()) + next(self._id_counter) % 2**22)

    def add_guild(self, name="guild", **fields):
        # Consecutive guilds fall on consecutive shards, and have the same ids in every run.
        guild_id = str((200_000_000_000 + next(self._id_counter) * 720_720 + len(self.guilds)) << 22)
        guild = {
            "id": guild_id,
            "name": name,
            "owner_id": OWNER_USER["id"],
            "preferred_locale": "en-US",
            "channels": [],
        }
        guild |= {"roles": [_build_role(guild_id, "@everyone", EVERYONE_PERMISSIONS, 0)], **fields}
        self.guilds[guild_id] = guild
        self._add_user_to_guild(guild, BOT_USER, [])
        return guild

    def remove_guild(self, guild, *, live=True):
        self._dispatch_if_live(live, "GUILD_DELETE", {"id": guild["id"]}, guild["id"])
        del self.guilds[guild["id"]]

    def add_role(self, guild, name, *, position=1, **permissions):
        role = _build_role(self.generate_id(_CREATED_AT), name, Permissions(**permissions), position)
        guild["roles"].append(role)
        self._dispatch("GUILD_ROLE_CREATE", {"guild_id": guild["id"], "role": role}, guild["id"])
        return role

    def add_member(self, guild, name, *, roles=(), created_at=_CREATED_AT, joined_at=_CREATED_AT, **permissions):
        """Add a member to `guild`. Any `permissions`, such as `manage_guild=True`, are granted through a new role."""
        roles = [*roles, self.add_role(guild, name, **permissions)] if permissions else roles
        user = {"id": self.generate_id(created_at), "username": name, "discriminator": "0", "avatar": None}
        return self._add_user_to_guild(guild, user, [role["id"] for role in roles], joined_at)

    def grant_bot_permissions(self, guild, **permissions):
        """Give the bot a managed role with `permissions`, at `BOT_ROLE_POSITION`."""
        role = self.add_role(guild, BOT_USER["username"], position=BOT_ROLE_POSITION, **permissions)
        role |= {"managed": True, "tags": {"bot_id": BOT_USER["id"]}}
        self._dispatch("GUILD_ROLE_UPDATE", {"guild_id": guild["id"], "role": role}, guild["id"])
        bot_member = self.members[guild["id"]][BOT_USER["id"]]
        bot_member["roles"].append(role["id"])
        self._dispatch("GUILD_MEMBER_UPDATE", bot_member | {"guild_id": guild["id"]}, guild["id"])

    def ban_user(self, guild, user_id, delete_message_seconds=0):
        self.bans[guild["id"]].add(user_id)
        self.members[guild["id"]].pop(user_id, None)
        min_id = time_snowflake(utcnow() - timedelta(seconds=delete_message_seconds), high=True)
        for channel_id in [id_ for id_, channel in self.channels.items() if channel["guild_id"] == guild["id"]]:
            recent_ids = (str(message_id) for message_id in self.history[channel_id] if message_id > min_id)
            self.bulk_delete_messages([id_ for id_ in recent_ids if self.messages[id_]["author"]["id"] == user_id])

    def add_channel(self, guild, name="general", **fields):
        channel = {"id": self.generate_id(_CREATED_AT), "guild_id": guild["id"], "name": name, "type": 0, "position": 0}
        channel |= {"permission_overwrites": [], **fields}
        guild["channels"].append(channel)
        self.channels[channel["id"]] = channel
        self._dispatch("CHANNEL_CREATE", self.get_gateway_channel(channel), guild["id"])
        return channel

    def edit_channel(self, channel, **fields):
        channel.update(fields)
        self._dispatch("CHANNEL_UPDATE", self.get_gateway_channel(channel), channel["guild_id"])

    def set_overwrite(self, channel, target, **permissions):
        """Replace the overwrite of `target`: a member, a role, or the guild for @everyone."""
        allow, deny = PermissionOverwrite(**permissions).pair()
        overwrite = {"id": target.get("user", target)["id"], "type": int("user" in target)}
        overwrite |= {"allow": str(allow.value), "deny": str(deny.value)}
        other_overwrites = [other for other in channel["permission_overwrites"] if other["id"] != overwrite["id"]]
        self.edit_channel(channel, permission_overwrites=[*other_overwrites, overwrite])

    def get_gateway_channel(self, channel):
        """Return `channel` as the gateway sends it: obfuscated, if the bot can't view it."""
        if self.is_visible_to_bot(channel):
            return channel
        stand_in = {"id": channel["guild_id"], "type": 0, "allow": "0", "deny": str(Permissions.view_channel.flag)}
        obfuscated_fields = {
            "name": "___hidden___",
            "flags": OBFUSCATED_CHANNEL_FLAG,
            "permission_overwrites": [stand_in],
        }
        return channel | obfuscated_fields | {"nsfw": False, "topic": None, "last_message_id": None}

    def is_visible_to_bot(self, channel):
        return self.compute_permissions(channel, self.get_bot_member(channel)).view_channel

    def add_thread(self, parent, name="thread", *, archived_at=None, private=False):
        thread_type = ChannelType.private_thread if private else ChannelType.public_thread
        thread = {"id": self.generate_id(), "guild_id": parent["guild_id"], "parent_id": parent["id"], "name": name}
        thread |= {"type": thread_type.value, "owner_id": OWNER_USER["id"], "message_count": 0, "member_count": 0}
        thread["thread_metadata"] = {
            "archived": archived_at is not None,
            "archive_timestamp": (archived_at or utcnow()).isoformat(),
            "auto_archive_duration": 1440,
        }
        self.channels[thread["id"]] = thread
        is_live = not archived_at and self.is_visible_to_bot(thread)
        self._dispatch_if_live(is_live, "THREAD_CREATE", thread | {"newly_created": True}, parent["guild_id"])
        return thread

    def get_active_threads(self):
        """Return the unarchived threads that the bot can view, by guild id."""
        threads = defaultdict(list)
        for channel in self.channels.values():
            is_active = channel["type"] in THREAD_TYPES and not channel["thread_metadata"]["archived"]
            if is_active and channel["guild_id"] in self.guilds and self.is_visible_to_bot(channel):
                threads[channel["guild_id"]].append(channel)
        return threads

    def compute_guild_permissions(self, guild, member):
        role_ids = {guild["id"], *member["roles"]}
        permissions = Permissions()
        for role in guild["roles"]:
            permissions.value |= int(role["permissions"]) if role["id"] in role_ids else 0
        is_owner = member["user"]["id"] == guild["owner_id"]
        return Permissions.all() if permissions.administrator or is_owner else permissions

    def compute_permissions(self, channel, member):
        guild = self.guilds[channel["guild_id"]]
        permissions = self.compute_guild_permissions(guild, member)
        if permissions.administrator:
            return permissions
        source = self.channels[channel["parent_id"]] if channel["type"] in THREAD_TYPES else channel
        for targets in ({guild["id"]}, set(member["roles"]), {member["user"]["id"]}):
            allow = deny = 0
            for overwrite in source["permission_overwrites"]:
                if overwrite["id"] in targets:
                    allow, deny = allow | int(overwrite["allow"]), deny | int(overwrite["deny"])
            permissions.handle_overwrite(allow, deny)
        return permissions

    def get_bot_member(self, channel):
        return self.members[channel["guild_id"]][BOT_USER["id"]]

    def build_attachment(self, filename, data, **fields):
        """Return an attachment payload whose URLs serve `data` from the loopback server."""
        attachment_id = self.generate_id()
        self.attachment_data[attachment_id] = data
        url = f"{self.cdn_url}/attachments/{attachment_id}/{filename}"
        attachment = {"id": attachment_id, "filename": filename, "size": len(data), "url": url, "proxy_url": url}
        return attachment | {"content_type": guess_file_type(filename)[0], **fields}

    def store_uploads(self, body, edited_message=None):
        """Return the message fields of the request `body`, with its uploaded files as attachments."""
        fields = extract_message_fields(body)
        if "attachments" in fields:
            kept_ids = {str(attachment["id"]) for attachment in fields["attachments"] or ()}
            old_attachments = edited_message["attachments"] if edited_message else ()
            fields["attachments"] = [attachment for attachment in old_attachments if attachment["id"] in kept_ids]
            fields["attachments"] += [self.build_attachment(*file) for file in body.get("files", {}).items()]
        return fields

    def build_message(self, channel, member, content="", *, at=None, **fields):
        """Return a message payload without adding it to the channel's history, as for an ephemeral reply."""
        message_id = self.generate_id(at)
        return {
            "id": message_id,
            "channel_id": channel["id"],
            "author": member["user"],
            "content": content or "",
            "type": 0,
            "timestamp": snowflake_time(int(message_id)).isoformat(),
            "edited_timestamp": None,
            **dict.fromkeys(["tts", "mention_everyone", "pinned"], False),
            **dict.fromkeys(["mentions", "mention_roles", "attachments", "embeds"], ()),
            **fields,
        }

    def send_message(self, channel, member, content="", *, at=None, live=True, **fields):
        message = self.build_message(channel, member, content, at=at, **fields)
        self.messages[message["id"]] = message
        insort(self.history[channel["id"]], int(message["id"]))
        channel["last_message_id"] = str(self.history[channel["id"]][-1])
        self._dispatch_message_event(live, "MESSAGE_CREATE", message)
        return message

    def edit_message(self, message, *, live=True, **fields):
        message.update(fields, edited_timestamp=utcnow().isoformat())
        self._dispatch_message_event(live and message["id"] in self.messages, "MESSAGE_UPDATE", message)
        return message

    def delete_message(self, message, *, live=True):
        del self.messages[message["id"]]
        self.history[message["channel_id"]].remove(int(message["id"]))
        self._dispatch_channel_event(live, "MESSAGE_DELETE", message, {"id": message["id"]})

    def bulk_delete_messages(self, ids):
        """Delete in bulk. Unknown ids are ignored, as on Discord."""
        existing_messages = [self.messages[message_id] for message_id in ids if message_id in self.messages]
        for message in existing_messages:
            self.delete_message(message, live=False)
        if existing_messages:
            self._dispatch_channel_event(
                True,
                "MESSAGE_DELETE_BULK",
                existing_messages[0],
                {"ids": [deleted_message["id"] for deleted_message in existing_messages]},
            )

    def add_reaction(self, message, member, emoji, *, live=True):
        self.reacting_users[message["id"]].setdefault(emoji, []).append(member["user"])
        event_fields = {"member": member, "message_author_id": message["author"]["id"]}
        self._dispatch_reaction_event(live, "MESSAGE_REACTION_ADD", message, member, emoji, event_fields)

    def remove_reaction(self, message, member, emoji, *, live=True):
        self.reacting_users[message["id"]][emoji].remove(member["user"])
        self._dispatch_reaction_event(live, "MESSAGE_REACTION_REMOVE", message, member, emoji, {})

    def _dispatch_reaction_event(self, live, event, message, member, emoji, data):
        message["reactions"] = [
            {"emoji": {"id": None, "name": name}, "count": len(users), "me": BOT_USER in users}
            | {"count_details": {"normal": len(users), "burst": 0}}
            for name, users in self.reacting_users[message["id"]].items()
            if users
        ]
        data |= {"message_id": message["id"], "user_id": member["user"]["id"], "emoji": {"id": None, "name": emoji}}
        self._dispatch_channel_event(live, event, message, data | {"burst": False, "type": 0})

    def _add_user_to_guild(self, guild, user, role_ids, joined_at=_CREATED_AT):
        member = {"user": user, "roles": role_ids, "joined_at": joined_at.isoformat()}
        member |= {"deaf": False, "mute": False, "flags": 0}
        self.members[guild["id"]][user["id"]] = member
        return member

    def _dispatch_message_event(self, live, event, message):
        if live:
            member = self.members[self.channels[message["channel_id"]]["guild_id"]].get(message["author"]["id"])
            self._dispatch_channel_event(live, event, message, message | ({"member": member} if member else {}))

    def _dispatch_channel_event(self, live, event, message, data):
        channel = self.channels[message["channel_id"]]
        data |= {"channel_id": channel["id"], "guild_id": channel["guild_id"]}
        self._dispatch_if_live(live and self.is_visible_to_bot(channel), event, data, channel["guild_id"])

    def _dispatch_if_live(self, live, event, data, guild_id):
        if live:
            self._dispatch(event, data, guild_id)


def _build_role(role_id, name, permissions, position):
    return {"id": role_id, "name": name, "permissions": str(permissions.value), "position": position}
