"""Readers for DiscordChatExporter's JSON and CSV."""
