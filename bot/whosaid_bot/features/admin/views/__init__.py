"""Embeds, components and reply text of the admin feature."""
