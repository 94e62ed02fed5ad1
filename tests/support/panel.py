"""Drives the setup panel through simcord, and builds guild fixtures for its tests."""

import discord
import simcord.interactions
from simcord.components import walk_components

from tests.support.guild_fixture import get_replies

_TEXT_DISPLAY, _BUTTON = 10, 2
_BASE_PAYLOAD = simcord.interactions.base_payload


def set_client_locale(monkeypatch, locale):
    """Set `locale` on every later interaction."""

    def build_localized_payload(*arguments, **options):
        record, payload = _BASE_PAYLOAD(*arguments, **options)
        return record, payload | {"locale": locale}

    monkeypatch.setattr(simcord.interactions, "base_payload", build_localized_payload)


def create_category(guild_fixture, name, channel_count, required_role=None):
    """Return a new category and its `channel_count` text channels, readable only by `required_role` if it is given."""
    category = guild_fixture.guild.create_category(name)
    channels = [
        guild_fixture.guild.create_text_channel(f"{name}-{index}", category=category) for index in range(channel_count)
    ]
    if required_role:
        for channel in (category, *channels):
            guild_fixture.make_private(channel, required_role)
    return category, channels


def set_bot_permissions(guild_fixture, **permissions):
    """Change `permissions` in each of the bot's roles."""
    backend, guild_id = guild_fixture.backend, guild_fixture.guild.id
    for role_id in backend.get_member(guild_id, backend.bot_user.id).role_ids:
        role_permissions = discord.Permissions(backend.get_guild(guild_id).roles[role_id].permissions)
        role_permissions.update(**permissions)
        backend.edit_role(guild_id, role_id, {"permissions": role_permissions.value})


def get_learned_channel_ids(guild_fixture):
    return {int(channel) for (channel,) in guild_fixture.query_rows("SELECT id FROM channels")}


def get_ids(channels):
    return {channel.id for channel in channels}


def get_public_bot_messages(guild_fixture, channel):
    """Return the texts of the bot's non-ephemeral messages in `channel`."""
    messages = channel.history(viewer=guild_fixture.maya)
    return [
        message.content
        for message in messages
        if message.author.id == guild_fixture.backend.bot_user.id and not message.flags.ephemeral
    ]


async def get_guild_context(guild_fixture):
    return await guild_fixture.env.bot.get_cog("whosaid admin").app.find_guild(guild_fixture.guild.id)


async def get_config(guild_fixture):
    return (await get_guild_context(guild_fixture)).config


class PanelDriver:
    """An open setup panel. `interaction_count` counts the command and every later selection and click."""

    def __init__(self, guild_fixture, result):
        self.guild_fixture = guild_fixture
        self.message = get_replies(result)[0]
        self.interaction_count = 1

    @classmethod
    async def open(cls, guild_fixture):
        return cls(guild_fixture, await guild_fixture.run_admin_command("setup"))

    @property
    def components(self):
        return list(walk_components(self.message.components))

    @property
    def text(self):
        return "\n".join(component["content"] for component in self.components if component["type"] == _TEXT_DISPLAY)

    @property
    def button_labels(self):
        return [
            component["label"]
            for component in self.components
            if component["type"] == _BUTTON and not component.get("disabled")
        ]

    def find_component(self, name):
        """Return the component for `name`: an action, such as "alerts", or an action and menu, such as "channels
        learned".
        """
        action, _, menu = name.partition(" ")
        [matching_component] = [
            component
            for component in self.components
            if f":setup-{action}:" in component.get("custom_id", "") and component["custom_id"].endswith(menu)
        ]
        return matching_component

    def get_selected_values(self, name):
        """Return the values that the select menu `name` shows as selected."""
        menu = self.find_component(name)
        options = [option["value"] for option in menu.get("options", []) if option.get("default")]
        return options or [int(value["id"]) for value in menu.get("default_values", [])]

    async def select_values(self, name, *values):
        self.interaction_count += 1
        return await self.guild_fixture.admin.select(
            self.message, values, custom_id=self.find_component(name)["custom_id"]
        )

    async def click_button(self, name):
        self.interaction_count += 1
        return await self.guild_fixture.admin.click(self.message, custom_id=self.find_component(name)["custom_id"])
