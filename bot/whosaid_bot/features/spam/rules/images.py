"""The image detector: compares images with those that moderators labelled."""

import asyncio
from collections.abc import Callable, Sequence
from copy import replace
from itertools import batched, chain
from typing import NamedTuple

from whosaid_bot.features.spam.rules.image_index import ImageIndex, ImageMatch, LabelledImage
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import image_labels, labels
from whosaid_bot.storage.erasure_rules import Erasure
from whosaid_bot.storage.labels import Label
from whosaid_classifier.spam import Check, Detector, Evidence, Reason, Strength

IMAGE_TEXT = "image_text"
"""The `Reason.kind` of scam text that OCR found in an image."""
IMAGE_TEXT_EVIDENCE = Evidence(Detector.IMAGE, Strength.SUSPICIOUS, Reason(IMAGE_TEXT))
"""Its reason quotes nothing, because evidence is stored and recognized text must not be."""

_LOAD_BATCH_SIZE = 500


class ImageCheck(NamedTuple):
    """The result for one message's images."""

    evidence: tuple[Evidence, ...] = ()
    """At most one item: confirmed for a copy of a flagged image, or suspicious for a similar image."""
    is_cleared: bool = False
    """Whether there are images, and each is a copy of one that is labelled not spam."""


class _IndexLoader:
    """Keeps one guild's `ImageIndex` in sync with its labels, reading each label once."""

    def __init__(self, guild_context: GuildContext) -> None:
        self._guild_context = guild_context
        self._lock = asyncio.Lock()
        self._revision: int | None = None
        self._images_by_label: dict[int, list[LabelledImage]] = {}
        self._index = ImageIndex()

    def erase(self, erasure: Erasure) -> None:
        """Drop the hashes of erased labels from memory, without waiting for the next lookup."""
        if self._images_by_label:
            name = f"Updating the image index of server {self._guild_context.name}"
            # A read that is not urgent waits for the erasure's transaction to commit.
            self._guild_context.tasks.schedule(name, lambda: self.load_index(urgent=False))

    async def load_index(self, *, urgent: bool = True) -> ImageIndex:
        """Return an index of the committed labels."""
        async with self._guild_context.database.begin_read(urgent=urgent) as tx:
            revision = await labels.get_revision(tx)
        async with self._lock:
            if self._revision is None or self._revision < revision:
                await self._update_index()
            return self._index

    async def _update_index(self) -> None:
        database, executors = self._guild_context.database, self._guild_context.executors
        async with database.begin_read(urgent=True) as tx:
            revision, label_ids = await labels.get_revision(tx), await image_labels.list_effective_ids(tx)
        if label_ids != self._images_by_label.keys():
            images_by_label = {key: value for key, value in self._images_by_label.items() if key in label_ids}
            for batch in batched(label_ids - images_by_label.keys(), _LOAD_BATCH_SIZE, strict=False):
                async with database.begin_read(urgent=True) as tx:
                    new_labels = await labels.list_by_ids(tx, batch)
                images_by_label |= await executors.run_background(_parse_labels, new_labels)
            self._index = await executors.run_background(ImageIndex, chain.from_iterable(images_by_label.values()))
            self._images_by_label = images_by_label
        self._revision = revision


async def detect_images(
    guild_context: GuildContext,
    hashes_per_message: Sequence[Sequence[str]],
    can_read: Callable[[str], bool] = lambda channel: True,
) -> list[ImageCheck]:
    """Return the result for each item of `hashes_per_message`, by the labels whose channel satisfies `can_read`."""
    matches = await _match_images(guild_context, list(chain.from_iterable(hashes_per_message)), can_read)
    return [_combine_matches([matches[image_hash] for image_hash in hashes]) for hashes in hashes_per_message]


async def apply_image_verdict(
    guild_context: GuildContext, message: Message, check: Check, can_read: Callable[[str], bool]
) -> Check:
    """Return `check`, the result for the text of `message`, combined with the labels on its images.

    Image evidence makes any message spam. Images labelled not spam clear only a message without text.
    """
    [image_check] = await detect_images(guild_context, [message.image_hashes], can_read)
    if image_check.evidence or check.verdict != "empty" or not message.image_hashes:
        return check.add_evidence(*image_check.evidence)
    if image_check.is_cleared:
        return replace(check.clear(), explain=lambda: [Reason("picture", weight=-1.0)])
    return replace(check, verdict="unsure")


async def drop_cleared_images(
    guild_context: GuildContext, image_hashes: Sequence[str], can_read: Callable[[str], bool] = lambda channel: True
) -> list[str]:
    """Return `image_hashes` without the copies of images labelled not spam, and the images similar to those."""
    matches = await _match_images(guild_context, image_hashes, can_read)
    return [each for each in image_hashes if (match := matches[each]) is None or match.image.is_spam]


async def _match_images(
    guild_context: GuildContext, image_hashes: Sequence[str], can_read: Callable[[str], bool]
) -> dict[str, ImageMatch | None]:
    """Return the match of each of `image_hashes` among the labels whose channel id satisfies `can_read`."""
    if not image_hashes:
        return {}
    index = await guild_context.get_state(_IndexLoader).load_index()
    is_channel_readable = [can_read(channel) for channel in index.channels]
    return await guild_context.executors.run_background(
        lambda: {image_hash: index.find_match(image_hash, is_channel_readable) for image_hash in set(image_hashes)}
    )


def _parse_labels(new_labels: Sequence[Label]) -> dict[int, list[LabelledImage]]:
    return {
        label.id: [LabelledImage.from_label(label, image_hash) for image_hash in label.image_hashes]
        for label in new_labels
    }


def _combine_matches(matches: Sequence[ImageMatch | None]) -> ImageCheck:
    spam_matches = [match for match in matches if match and match.image.is_spam]
    if not spam_matches:
        return ImageCheck(is_cleared=bool(matches) and all(match and match.is_copy for match in matches))
    image, is_copy = max(spam_matches, key=lambda match: match.is_copy)
    strength, kind = (Strength.CONFIRMED, "picture") if is_copy else (Strength.SUSPICIOUS, "similar_image")
    return ImageCheck((Evidence(Detector.IMAGE, strength, Reason(kind, labelled_at=image.labelled_at)),))
