"""Downloads and decodes a message's images, within size and rate limits. No image is retained."""

import asyncio
import io
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from copy import replace
from pathlib import PurePosixPath
from typing import NamedTuple

import aiohttp
import discord
from discord.app_commands import Cooldown

from whosaid_bot.clock import MINUTE
from whosaid_bot.discord_utils import convert
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS
from whosaid_bot.features.spam.image_sources import ImageSource, download_image, list_image_sources
from whosaid_bot.features.spam.rules.image_decoding import MAX_BYTES, UnreadableImageError, encode_preview
from whosaid_bot.features.spam.rules.image_hash import hash_image
from whosaid_bot.features.spam.rules.media import MediaKeys, make_file_key, make_sticker_key
from whosaid_bot.message import Message
from whosaid_bot.runtime.caches import MessageCache, MessageOrigin
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.erasure_rules import ErasureCause

MAX_TOKENS_PER_MINUTE = 1200
"""Per guild. An image takes one for each `_BYTES_PER_TOKEN` (at least one) and each `_DECODE_SECONDS_PER_TOKEN`."""

_BYTES_PER_TOKEN = 256 * 2**10
_DECODE_SECONDS_PER_TOKEN = 0.025
_DOWNLOAD_TIMEOUT_SECONDS = 20
_MAX_DOWNLOADS_PER_GUILD = 4
_MAX_DOWNLOADS_PER_PROCESS = 8
_SOURCE_TTL = 5 * MINUTE
_MAX_SOURCE_COUNT = 1000


class RecentImage(NamedTuple):
    """Where an image was last seen."""

    source: ImageSource
    origin: MessageOrigin


class _SharedResources:
    """The HTTP session, and the limits that bound the memory that images take across all guilds."""

    def __init__(self, exit_stack: AsyncExitStack) -> None:
        self.session = aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar())
        exit_stack.push_async_callback(self.session.close)
        self.download_semaphore = asyncio.Semaphore(_MAX_DOWNLOADS_PER_PROCESS)
        self.decode_lock = asyncio.Lock()


class ImageReader:
    """Downloads one guild's images. Explicit requests have their own rate limit, so a raid cannot exhaust it."""

    def __init__(self, guild_context: GuildContext) -> None:
        self._executors = guild_context.executors
        self._shared = guild_context.executors.get_resource(_SharedResources)
        self._download_semaphores = {
            on_request: asyncio.Semaphore(_MAX_DOWNLOADS_PER_GUILD) for on_request in (False, True)
        }
        self._rate_limits = {on_request: Cooldown(MAX_TOKENS_PER_MINUTE, 60) for on_request in (False, True)}
        self.recent_images: MessageCache[str, RecentImage] = guild_context.create_cache(
            _SOURCE_TTL, _MAX_SOURCE_COUNT, get_origin=lambda image: image.origin, ignored_causes={ErasureCause.EDIT}
        )
        """By hash, so that OCR downloads an image again instead of queueing its bytes."""

    @asynccontextmanager
    async def download(self, source: ImageSource, *, on_request: bool) -> AsyncIterator[bytes]:
        """Yield the file of `source`, which counts as a download in progress until the context exits.

        Raises `UnreadableImageError` if it exceeds `MAX_BYTES` or the rate limit, or cannot be downloaded.
        """
        declared_size = source.upload.size if source.upload else 0
        if declared_size > MAX_BYTES or not self._take_tokens(on_request, max(1, declared_size / _BYTES_PER_TOKEN)):
            raise UnreadableImageError(f"The image ({declared_size} bytes) exceeds the size or rate limit.")
        async with AsyncExitStack() as exit_stack:
            try:
                # The timeout includes the wait for the semaphores, so that slow downloads cannot build a backlog.
                async with asyncio.timeout(_DOWNLOAD_TIMEOUT_SECONDS):
                    await exit_stack.enter_async_context(self._download_semaphores[on_request])
                    await exit_stack.enter_async_context(self._shared.download_semaphore)
                    data = await download_image(self._shared.session, source)
            except REQUEST_ERRORS:
                raise UnreadableImageError("The image download failed or timed out.") from None
            if not source.upload:
                self._take_tokens(on_request, len(data) // _BYTES_PER_TOKEN)
            yield data

    async def decode[T](self, source: ImageSource, decoder: Callable[[bytes], T], *, on_request: bool) -> T:
        """Download `source` and return the result of `decoder`, which runs in a thread, one image at a time."""
        cpu_seconds = 0.0

        def run_decoder(data: bytes) -> T:
            nonlocal cpu_seconds
            started_at = time.thread_time()
            try:
                return decoder(data)
            finally:
                cpu_seconds = time.thread_time() - started_at

        async with self.download(source, on_request=on_request) as data, self._shared.decode_lock:
            try:
                return await self._executors.run_background(run_decoder, data)
            finally:
                # A small file can have many pixels, so its size does not bound its cost.
                self._take_tokens(on_request, cpu_seconds // _DECODE_SECONDS_PER_TOKEN)

    def _take_tokens(self, on_request: bool, token_count: float) -> bool:
        """Count `token_count` against the rate limit, and return whether it is within the limit."""
        now = asyncio.get_running_loop().time()
        return not self._rate_limits[on_request].update_rate_limit(now, tokens=math.ceil(token_count))


async def read_media(guild_context: GuildContext, message: discord.Message, *, on_request: bool = False) -> MediaKeys:
    """Return the keys of the images, files and stickers of `message`. An unreadable upload is keyed as a file."""
    attachments = convert.get_attachments(message)
    sender = convert.get_sender(message) or message.author
    origin = MessageOrigin(str(message.id), str(sender.id), *convert.get_channel_ref(message.channel))
    image_hashes = []
    for source, image_hash in await _decode_images(guild_context, message, hash_image, on_request=on_request):
        if image_hash is not None:
            image_hashes.append(image_hash)
            guild_context.get_state(ImageReader).recent_images.put(image_hash, RecentImage(source, origin))
        elif source.upload:
            attachments.remove(source.upload)
    file_keys = [make_file_key(file.size, PurePosixPath(file.filename).suffix) for file in attachments]
    sticker_keys = [make_sticker_key(sticker.id) for sticker in convert.get_stickers(message)]
    return MediaKeys(tuple(image_hashes), (*file_keys, *sticker_keys))


async def add_image_hashes(
    guild_context: GuildContext, converted_message: Message, message: discord.Message
) -> Message:
    """Return `converted_message` with the image hashes of `message`, under the rate limit for explicit requests."""
    media = await read_media(guild_context, message, on_request=True)
    return replace(converted_message, image_hashes=media.images)


async def fetch_spoiler_files(guild_context: GuildContext, message: discord.Message) -> list[discord.File]:
    """Return previews of the images of `message` as spoilers, for an ephemeral reply to a reader of its channel."""
    previews = await _decode_images(guild_context, message, encode_preview, on_request=True)
    return [
        discord.File(io.BytesIO(preview), f"image-{number}.jpg", spoiler=True)
        for number, (_, preview) in enumerate(previews, 1)
    ]


def has_image_preview(message: discord.Message) -> bool:
    """Return whether Discord shows a link of `message` as an image. The preview can arrive in a later update."""
    return any(embed.type == "image" for embed in message.embeds)


async def _decode_images[T](
    guild_context: GuildContext, message: discord.Message, decoder: Callable[[bytes], T], *, on_request: bool
) -> list[tuple[ImageSource, T]]:
    """Return `(source, result of decoder)` for each readable image of `message`, in order."""

    async def decode_source(source: ImageSource) -> tuple[ImageSource, T] | None:
        try:
            return source, await guild_context.get_state(ImageReader).decode(source, decoder, on_request=on_request)
        except UnreadableImageError:
            return None

    results = await asyncio.gather(*map(decode_source, list_image_sources(message)))
    return [result for result in results if result]
