"""Checks the text in images with OCR, under a bounded queue. The recognized text is scored and then discarded."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack

from whosaid_bot.clock import MINUTE
from whosaid_bot.errors import log_failure
from whosaid_bot.features.spam.attachments import ImageReader
from whosaid_bot.features.spam.rules import images
from whosaid_bot.features.spam.rules.image_decoding import UnreadableImageError
from whosaid_bot.features.spam.rules.ocr import SCAM_THRESHOLD, is_ocr_available, score_text
from whosaid_bot.features.spam.rules.ocr_worker import OcrError, OcrWorker
from whosaid_bot.metrics import QUEUE_DEPTH
from whosaid_bot.runtime.caches import ExpiringCache
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_classifier.spam import Evidence

MAX_QUEUED_MESSAGE_COUNT = 100
"""Per guild, for watched messages and again for explicit requests."""

_PRIORITY_TIMEOUT_SECONDS = 30
_RESULT_TTL = 15 * MINUTE
_MAX_RESULT_COUNT = 1000


class _SharedWorker:
    """The process's one OCR worker. Each guild has at most two waiters for `lock`, so guilds take turns."""

    def __init__(self, exit_stack: AsyncExitStack) -> None:
        self.is_available = is_ocr_available()
        self.worker = OcrWorker(exit_stack)
        self.lock = asyncio.Lock()


class _ImageTextChecker:
    """One guild's OCR queues, for watched messages and for priority requests, and its recent results."""

    def __init__(self, guild_context: GuildContext) -> None:
        self._guild_context = guild_context
        self._shared = guild_context.executors.get_resource(_SharedWorker)
        self._locks = {is_priority: asyncio.Lock() for is_priority in (False, True)}
        self._queue_lengths = Counter[bool]()
        self._results: ExpiringCache[str, bool] = ExpiringCache(guild_context.clock, _RESULT_TTL, _MAX_RESULT_COUNT)

    async def has_scam_text(self, image_hashes: Sequence[str], *, is_priority: bool) -> bool:
        """Return whether any of the images has a scam's text. False if the queue is full or the request times out."""
        results = [self._results.get(image_hash) for image_hash in image_hashes]
        if any(results) or None not in results or self._queue_lengths[is_priority] >= MAX_QUEUED_MESSAGE_COUNT:
            return any(results)
        self._queue_lengths[is_priority] += 1
        try:
            with QUEUE_DEPTH.labels("ocr").track_inprogress():
                async with asyncio.timeout(_PRIORITY_TIMEOUT_SECONDS if is_priority else None):
                    for image_hash in image_hashes:
                        # Locked per image, so that every queued message gets its first image read early.
                        async with self._locks[is_priority]:
                            if await self._check_image(image_hash, is_priority=is_priority):
                                return True
        except TimeoutError:
            pass
        finally:
            self._queue_lengths[is_priority] -= 1
        return False

    async def _check_image(self, image_hash: str, *, is_priority: bool) -> bool:
        if (result := self._results.get(image_hash)) is not None:
            return result
        reader = self._guild_context.get_state(ImageReader)
        # The entry expires, which also bounds how long a message can stay queued.
        if (image := reader.recent_images.get(image_hash)) is None:
            return False
        try:
            async with self._shared.lock:
                # The download slot is released first, so that OCR does not delay the hashing of other images.
                async with reader.download(image.source, on_request=is_priority) as data:
                    pass
                text = await self._shared.worker.recognize(data)
        except UnreadableImageError:
            return False
        except OcrError as error:
            log_failure("Reading the text in an image", error)
            text = ""
        result = await self._guild_context.executors.run_background(score_text, text) > SCAM_THRESHOLD
        self._results.put(image_hash, result)
        return result


async def check_image_text(
    guild_context: GuildContext,
    image_hashes: Sequence[str],
    *,
    is_priority: bool = True,
    can_read: Callable[[str], bool] = lambda channel: True,
) -> tuple[Evidence, ...]:
    """Return suspicious evidence if an image shows a scam's text. Takes about a second for each new image.

    `image_hashes` must come from a recent `read_media`. Without the `ocr` extra there is no evidence. An image like one
    labelled not spam in a channel that satisfies `can_read` is skipped.
    """
    if not image_hashes or not guild_context.executors.get_resource(_SharedWorker).is_available:
        return ()
    uncleared_hashes = await images.drop_cleared_images(guild_context, image_hashes, can_read)
    checker = guild_context.get_state(_ImageTextChecker)
    has_scam_text = await checker.has_scam_text(uncleared_hashes, is_priority=is_priority)
    return (images.IMAGE_TEXT_EVIDENCE,) if has_scam_text else ()
