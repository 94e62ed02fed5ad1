"""Discord helpers that several features use: the base cog, replies, permissions and conversion."""
