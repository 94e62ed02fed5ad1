"""Embeds, components and reply text of the history feature."""
