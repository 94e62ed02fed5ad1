"""Lists the images that Discord shows for a message, and downloads them from Discord's hosts only."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import aiohttp
import discord
from yarl import URL

from whosaid_bot.discord_utils import convert
from whosaid_bot.features.spam.rules.image_decoding import MAX_BYTES, UnreadableImageError

MAX_IMAGES_PER_MESSAGE = 10
"""Discord's limit for uploads."""
DISCORD_ORIGINS = frozenset(
    {
        "https://cdn.discordapp.com",
        "https://media.discordapp.net",
        "https://images-ext-1.discordapp.net",
        "https://images-ext-2.discordapp.net",
    }
)

_IMAGE_CONTENT_TYPES = ("image/png", "image/apng", "image/jpeg", "image/gif", "image/webp", "image/avif")
_ATTACHMENT_PATH = r"/(?:ephemeral-)?attachments/\d+/(\d+)/"
_ATTACHMENT_ID = re.compile(_ATTACHMENT_PATH)
_IMAGE_FILE_LINK = re.compile(
    rf"https?://[\w.:-]{{1,64}}{_ATTACHMENT_PATH}[\w.%-]{{1,1024}}\.(?:a?png|jpe?g|gif|webp|avif)\?[\w=&%.-]+",
    re.IGNORECASE,
)


class ImageSource(NamedTuple):
    """Where to download an image."""

    url: str
    upload: discord.Attachment | None = None
    """Set for a file that was uploaded with the message. Only then is the size known before the download."""


def list_image_sources(message: discord.Message) -> list[ImageSource]:
    """Return up to `MAX_IMAGES_PER_MESSAGE` distinct images: uploads first, then embedded and linked images."""
    uploads = [ImageSource(file.url, file) for file in convert.get_attachments(message) if _is_image(file)]
    others = [ImageSource(url) for url in _iter_image_urls(message) if url and is_discord_url(url)]
    sources: dict[str, ImageSource] = {}
    for source in (*uploads, *others):
        # One file has several URLs, which differ in host and signature.
        attachment_id = _ATTACHMENT_ID.search(source.url)
        sources.setdefault(attachment_id[1] if attachment_id else source.url, source)
    return list(sources.values())[:MAX_IMAGES_PER_MESSAGE]


def is_discord_url(url: str) -> bool:
    """Return whether `url` has exactly the scheme, host and port of one of `DISCORD_ORIGINS`."""
    return url.startswith(tuple(f"{origin}/" for origin in DISCORD_ORIGINS))


async def download_image(session: aiohttp.ClientSession, source: ImageSource) -> bytes:
    """Return the file of `source`. Raises `UnreadableImageError` if it exceeds `MAX_BYTES` or is not served."""
    if source.upload:
        return await source.upload.read()
    # discord.py's own download follows redirects, and has no size limit.
    async with session.get(URL(source.url, encoded=True), allow_redirects=False) as response:
        if response.status != 200:
            raise UnreadableImageError(f"Discord answered the image request with status {response.status}.")
        data = bytearray()
        async for chunk in response.content.iter_any():
            data += chunk
            if max(len(data), response.content_length or 0) > MAX_BYTES:
                raise UnreadableImageError(f"The image is larger than {MAX_BYTES // 2**20} MiB.")
        return bytes(data)


def _is_image(file: discord.Attachment) -> bool:
    return (file.content_type or "").startswith(_IMAGE_CONTENT_TYPES)


def _iter_image_urls(message: discord.Message) -> Iterator[str | None]:
    """Yield Discord's proxy URL for each embedded image, since its original URL can name any host."""
    for embed in convert.get_authored_embeds(message):
        yield from (embed.image.proxy_url, embed.thumbnail.proxy_url)
    for body in convert.get_bodies(message):
        # discord.py sets no attribute when Discord omits this optional field.
        yield from _iter_component_urls(getattr(body, "components", ()))
        # The preview of a link to an image file. The thumbnail of a page or video is not the sender's choice.
        yield from (embed.thumbnail.proxy_url for embed in body.embeds if embed.type == "image")
        # Discord serves an attachment only with a signature. An unsigned link is read when its preview arrives.
        yield from (link[0] for link in _IMAGE_FILE_LINK.finditer(body.content) if "hm=" in link[0])


def _iter_component_urls(components: Iterable[discord.Component]) -> Iterator[str | None]:
    for component in components:
        if isinstance(component, discord.MediaGalleryComponent):
            media = (item.media for item in component.items)
            yield from (each.proxy_url for each in media if not (each.content_type or "").startswith("video/"))
        elif isinstance(component, discord.ThumbnailComponent):
            yield component.media.proxy_url
        elif isinstance(component, discord.SectionComponent):
            yield from _iter_component_urls([component.accessory])
        elif isinstance(component, discord.Container):
            yield from _iter_component_urls(component.children)
