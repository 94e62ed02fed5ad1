"""Sends command and button interactions, and records the bot's replies."""

import os
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from discord import AppCommandOptionType as Option
from discord import InteractionResponseType as Callback
from discord import InteractionType, MessageFlags

from tests.support.loopback.api import ApiError, get_or_404
from tests.support.loopback.state import BOT_USER
from tests.support.loopback.stopwatch import Stopwatch
from tests.support.loopback.validation import iter_components, require_content
from tests.support.loopback.waiting import wait_until

_SCALAR_OPTION_TYPES = {str: Option.string, int: Option.integer, bool: Option.boolean, float: Option.number}
_DEFERRED_CALLBACK_TYPES = (Callback.deferred_channel_message, Callback.deferred_message_update)


class RecordedReply(NamedTuple):
    reply_type: str
    """The callback's type, such as "deferred_channel_message", else "followup" or "edit"."""
    elapsed_seconds: float
    """Seconds since the interaction was sent."""
    body: dict
    message: dict | None
    """None for a reply that shows no message."""


@dataclass
class RecordedInteraction:
    channel: dict
    source_message: dict | None
    name: str
    """The command's name or the component's custom id."""
    stopwatch: Stopwatch
    sent_at: float = field(default_factory=time.monotonic)
    replies: list[RecordedReply] = field(default_factory=list)
    messages: dict = field(default_factory=dict)
    """The reply messages by id. The first is also stored under "@original"."""
    is_deferred: bool = False
    is_expired: bool = False
    """Whether the first response came after the deadline."""

    def record_reply(self, reply_type, body, message):
        self.replies.append(RecordedReply(reply_type, time.monotonic() - self.sent_at, body, message))

    async def wait_for_reply(self):
        """Wait for the first reply that contains a message, and return that message."""
        await wait_until(lambda: self.is_expired or any(reply.message for reply in self.replies))
        assert not self.is_expired, f"The first response to {self.name} missed the deadline."
        return next(reply.message for reply in self.replies if reply.message)


class InteractionRoutes:
    def __init__(self, state, dispatch, response_timeout):
        self.process_ids = {os.getpid()}
        """The processes whose waits for a CPU don't count towards `response_timeout`."""
        self.expired_names = []
        self._response_timeout = response_timeout
        self._state = state
        self._dispatch = dispatch
        self._interactions_by_token = {}
        message_path = "/webhooks/{application_id}/{token}/messages/{message_id}"
        self.routes = [
            ("POST", "/interactions/{interaction_id}/{token}/callback", self._handle_callback),
            ("POST", "/webhooks/{application_id}/{token}", self._create_followup),
            ("GET", message_path, self._get_message),
            ("PATCH", message_path, self._edit_message),
            ("DELETE", message_path, self._delete_message),
        ]

    def invoke_command(self, channel, member, command, /, *, locale="en-US", **values):
        """Invoke the slash command `command`, including any subcommands, such as "whosaid-admin channel add".

        `values` are its options. Pass a channel, member or role as its dict.
        """
        resolved = {"channels": {}, "members": {}, "users": {}, "roles": {}}
        options = [self._build_option(name, value, resolved, channel, member) for name, value in values.items()]
        name, *subcommands = command.split()
        for subcommand, option_type in zip(
            reversed(subcommands), (Option.subcommand, Option.subcommand_group), strict=False
        ):
            options = [{"name": subcommand, "type": option_type.value, "options": options}]
        data = {"id": self._state.generate_id(), "name": name, "type": 1, "options": options, "resolved": resolved}
        return self._dispatch_interaction(InteractionType.application_command, channel, member, data, locale)

    def invoke_message_command(self, message, member, command, *, locale="en-US"):
        data = {"id": self._state.generate_id(), "name": command, "type": 3, "target_id": message["id"]}
        data["resolved"] = {"messages": {message["id"]: message}}
        channel = self._state.channels[message["channel_id"]]
        return self._dispatch_interaction(InteractionType.application_command, channel, member, data, locale)

    def click_button(self, message, member, button, *, locale="en-US"):
        """Click the button of `message` whose label or custom id is `button`."""
        buttons = iter_components(message["components"])
        (custom_id,) = [item["custom_id"] for item in buttons if button in (item.get("label"), item.get("custom_id"))]
        channel = self._state.channels[message["channel_id"]]
        data = {"custom_id": custom_id, "component_type": 2}
        return self._dispatch_interaction(InteractionType.component, channel, member, data, locale, message)

    def select_options(self, message, member, custom_id, values, *, locale="en-US"):
        """Choose `values` in the select menu `custom_id` of `message`. Pass a channel, member or role as its dict."""
        (menu,) = [item for item in iter_components(message["components"]) if item.get("custom_id") == custom_id]
        channel = self._state.channels[message["channel_id"]]
        resolved = {"channels": {}, "members": {}, "users": {}, "roles": {}}
        values = [self._build_option(custom_id, value, resolved, channel, member)["value"] for value in values]
        data = {"custom_id": custom_id, "component_type": menu["type"], "values": values, "resolved": resolved}
        return self._dispatch_interaction(InteractionType.component, channel, member, data, locale, message)

    def _build_option(self, name, value, resolved, channel, requester):
        if not isinstance(value, dict):
            return {"name": name, "type": _SCALAR_OPTION_TYPES[type(value)].value, "value": value}
        if "user" in value:
            option_type, target_id = Option.user, value["user"]["id"]
            resolved["users"][target_id], resolved["members"][target_id] = (
                value["user"],
                self._add_permissions(channel, value),
            )
        elif "guild_id" in value:
            option_type, target_id = Option.channel, value["id"]
            resolved["channels"][target_id] = value | {
                "permissions": self._add_permissions(value, requester)["permissions"]
            }
        else:
            option_type, target_id = Option.role, value["id"]
            resolved["roles"][target_id] = value
        return {"name": name, "type": option_type.value, "value": target_id}

    def _add_permissions(self, channel, member):
        return member | {"permissions": str(self._state.compute_permissions(channel, member).value)}

    def _dispatch_interaction(self, interaction_type, channel, member, data, locale, source_message=None):
        token = self._state.generate_id()
        payload = {
            "id": token,
            "token": token,
            "application_id": BOT_USER["id"],
            "type": interaction_type.value,
            "version": 1,
            "data": data,
            "guild_id": channel["guild_id"],
            "channel_id": channel["id"],
            "channel": channel,
            "member": self._add_permissions(channel, member),
            "app_permissions": self._add_permissions(channel, self._state.get_bot_member(channel))["permissions"],
            "locale": locale,
            "guild_locale": self._state.guilds[channel["guild_id"]]["preferred_locale"],
            "attachment_size_limit": 10 * 2**20,
            "authorizing_integration_owners": {"0": channel["guild_id"]},
            "context": 0,
        }
        interaction = self._interactions_by_token[token] = RecordedInteraction(
            channel, source_message, data.get("name") or data["custom_id"], Stopwatch(self.process_ids)
        )
        self._dispatch(
            "INTERACTION_CREATE", payload | ({"message": source_message} if source_message else {}), channel["guild_id"]
        )
        return interaction

    def _handle_callback(self, request, interaction_id, token):
        interaction = get_or_404(self._interactions_by_token, token, 10062)
        if interaction.replies:
            raise ApiError(400, 40060, "Interaction has already been acknowledged.")
        if interaction.stopwatch.get_elapsed_seconds() > self._response_timeout:
            interaction.is_expired = True
            self.expired_names.append(interaction.name)
            raise ApiError(404, 10062, "Unknown interaction")
        callback_type = Callback(request.body["type"])
        body = (request.body.get("data") or {}) | {"files": request.body.get("files", {})}
        if callback_type is Callback.channel_message:
            require_content(body)
        fields = {} if callback_type is Callback.modal else self._state.store_uploads(body, interaction.source_message)
        message = None
        if callback_type in (Callback.channel_message, Callback.deferred_channel_message):
            message = self._create_message(interaction, fields)
            interaction.is_deferred = callback_type in _DEFERRED_CALLBACK_TYPES
        elif callback_type in (Callback.message_update, Callback.deferred_message_update):
            message = (
                self._state.edit_message(interaction.source_message, **fields) if fields else interaction.source_message
            )
        interaction.record_reply(
            callback_type.name, request.body, None if callback_type in _DEFERRED_CALLBACK_TYPES else message
        )
        result = {"interaction": {"id": interaction_id, "type": 2}}
        if message:
            interaction.messages["@original"] = interaction.messages[message["id"]] = message
            result["interaction"]["response_message_id"] = message["id"]
            result["resource"] = {"type": callback_type.value, "message": message}
        return result

    def _create_followup(self, request, application_id, token):
        interaction = get_or_404(self._interactions_by_token, token, 10015)
        if not interaction.replies:
            raise ApiError(404, 10015, "Unknown Webhook")
        if interaction.is_deferred:
            message = self._update_message(interaction, interaction.messages["@original"], request.body)
        else:
            require_content(request.body)
            message = self._create_message(interaction, self._state.store_uploads(request.body))
            interaction.messages[message["id"]] = message
        interaction.record_reply("followup", request.body, message)
        return message

    def _get_message(self, request, application_id, token, message_id):
        return get_or_404(get_or_404(self._interactions_by_token, token, 10015).messages, message_id, 10008)

    def _edit_message(self, request, **ids):
        message, interaction = self._get_message(request, **ids), self._interactions_by_token[ids["token"]]
        interaction.record_reply("edit", request.body, self._update_message(interaction, message, request.body))
        return message

    def _delete_message(self, request, **ids):
        message, interaction = self._get_message(request, **ids), self._interactions_by_token[ids["token"]]
        interaction.messages = {key: other for key, other in interaction.messages.items() if other is not message}
        interaction.is_deferred = False
        if message["id"] in self._state.messages:
            self._state.delete_message(message)

    def _update_message(self, interaction, message, body):
        """Edit `message`, keeping its flags: whether it is ephemeral is fixed at creation, even by a deferral."""
        interaction.is_deferred = False
        fields = self._state.store_uploads(body, message)
        return self._state.edit_message(message, **fields | {"flags": message.get("flags", 0)})

    def _create_message(self, interaction, fields):
        is_ephemeral = fields.get("flags", 0) & MessageFlags.ephemeral.flag
        create = self._state.build_message if is_ephemeral else self._state.send_message
        return create(interaction.channel, self._state.get_bot_member(interaction.channel), **fields)
