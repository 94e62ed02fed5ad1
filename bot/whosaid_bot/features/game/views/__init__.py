"""Embeds, components and reply text of the game feature."""
