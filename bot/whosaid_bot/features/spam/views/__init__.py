"""Embeds, components and reply text of the spam feature."""
