"""Processes a guild's watched messages in batches, and passes the resulting assignments to `AutoModerator`."""

from functools import partial

import discord

from whosaid_bot.features.incidents.auto_moderator import AutoModerator
from whosaid_bot.features.incidents.publisher import AlertPublisher
from whosaid_bot.features.incidents.rules.tracker import IncidentTracker
from whosaid_bot.features.incidents.rules.watched_messages import IncomingMessage
from whosaid_bot.features.spam.image_text import check_image_text
from whosaid_bot.metrics import QUEUE_DEPTH
from whosaid_bot.runtime.guilds import GuildContext

_BATCH_SIZE = 200


class MessageWatcher:
    """Queues one guild's messages for detection. Each `GuildContext` has one instance.

    Batches grow during a raid, and so do bulk deletions.
    """

    def __init__(self, guild_context: GuildContext) -> None:
        self._guild_context = guild_context
        self._guild: discord.Guild
        self._queue: list[IncomingMessage] = []

    def enqueue(self, guild: discord.Guild, incoming: IncomingMessage) -> None:
        """Queue a new or edited message for classification in the background."""
        self._guild = guild
        self._queue.append(incoming)
        QUEUE_DEPTH.labels("detection").inc()
        self._guild_context.tasks.start(f"Watching the posts of server {guild.id}", self._drain_queue)

    def read_reported_images(self, guild: discord.Guild, incoming: IncomingMessage) -> None:
        """Run OCR in the background on a reported message, and add any evidence to its alert."""
        task_name = f"Reading the images of reported message {incoming.message.id}"
        self._guild_context.tasks.start(task_name, partial(self._read_reported_images, guild, incoming))

    async def _read_reported_images(self, guild: discord.Guild, incoming: IncomingMessage) -> None:
        for evidence in await check_image_text(self._guild_context, incoming.media.images):
            await self._guild_context.get_state(IncidentTracker).append_evidence(incoming.message, evidence)
            self._guild_context.get_state(AlertPublisher).schedule_publish(guild)

    async def _drain_queue(self) -> None:
        tracker = self._guild_context.get_state(IncidentTracker)
        while self._queue:
            batch, self._queue = self._queue[:_BATCH_SIZE], self._queue[_BATCH_SIZE:]
            QUEUE_DEPTH.labels("detection").dec(len(batch))
            assignments = await tracker.process_batch(batch)
            self._guild_context.get_state(AutoModerator).handle_assignments(self._guild, assignments)
            for incoming in filter(tracker.should_read_image_text, batch):
                task_name = f"Reading the images of message {incoming.message.id} at {incoming.timestamp}"
                self._guild_context.tasks.start(task_name, partial(self._read_image_text, incoming))

    async def _read_image_text(self, incoming: IncomingMessage) -> None:
        """Run OCR, which no alert waits for, and queue `incoming` again if that finds evidence."""
        if evidence := await check_image_text(self._guild_context, incoming.media.images, is_priority=False):
            self.enqueue(self._guild, incoming._replace(extra_evidence=evidence))
