"""Modals with a single text input."""

from typing import Any, cast

import discord


def build_text_modal(
    custom_id: str, title: str, label: str, text_input: discord.ui.TextInput[discord.ui.Modal]
) -> discord.ui.Modal:
    """Return a modal whose submission goes to the `on_button` handler of `custom_id`."""
    modal = discord.ui.Modal(title=title, custom_id=custom_id)
    modal.add_item(discord.ui.Label(text=label, component=text_input))
    # discord.py does not track a stopped modal. Routing by `custom_id` also works after a restart.
    modal.stop()
    return modal


def get_modal_text(interaction: discord.Interaction) -> str:
    """Return the text that was submitted in a modal from `build_text_modal`."""
    [label] = cast(dict[str, Any], interaction.data)["components"]
    return str(label["component"]["value"])
