"""Embeds, components and reply text of the guess feature."""
