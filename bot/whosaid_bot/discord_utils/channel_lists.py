"""Formats lists of channel mentions."""

from collections.abc import Collection
from itertools import batched

from whosaid_bot.locales import Catalogue

_MAX_MENTIONS_PER_LINE = 60
"""This many mentions and the surrounding sentence fit in one Discord message."""


class ChannelListFormatter:
    """Formats localized lines that list channels.

    `max_mentions` limits the mentions in each line. `is_truncated` becomes true once any list has been truncated.
    """

    def __init__(self, translate: Catalogue, max_mentions: int | None = None) -> None:
        self.translate = translate
        self.max_mentions = max_mentions
        self.is_truncated = False

    def format_mentions(self, channels: Collection[str]) -> str:
        """Return up to `max_mentions` mentions of `channels`, followed by the count of those omitted."""
        mentioned_ids = list(channels)[: self.max_mentions]
        text = " ".join(f"<#{channel}>" for channel in mentioned_ids)
        if len(mentioned_ids) == len(channels):
            return text
        self.is_truncated = True
        return self.translate("channels-and-more", channels=text, more=len(channels) - len(mentioned_ids))

    def format_lines(self, key: str, *, channels: Collection[str], **variables: object) -> list[str]:
        """Format the Fluent message `key` for `channels`.

        Return no line if it is empty, and several if it is too long for one.
        """
        ids = list(channels)
        per_line = _MAX_MENTIONS_PER_LINE if self.max_mentions is None else max(1, len(ids))
        groups = batched(ids, per_line, strict=False)
        return [self.translate(key, channels=self.format_mentions(group), **variables) for group in groups]
