"""Which images of a message are read, from where, and within which limits."""

from contextlib import suppress
from types import SimpleNamespace

import discord
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.images import encode_image, generate_photo
from whosaid_bot.features.spam import attachments, image_sources
from whosaid_bot.features.spam.image_sources import DISCORD_ORIGINS, is_discord_url
from whosaid_bot.features.spam.rules.image_decoding import MAX_BYTES
from whosaid_bot.features.spam.rules.image_hash import hash_image, is_same_image

pytestmark = pytest.mark.anyio

FILES = [encode_image(generate_photo(seed), "JPEG", 0.5) for seed in range(12)]
HASHES = tuple(map(hash_image, FILES))
SIGNATURE = "?ex=1&is=2&hm=3&"


@pytest.fixture
async def cdn(monkeypatch):
    """A loopback server as Discord's only origin. It serves `FILES[n]` at /attachments/1/n/a.jpg."""
    requested_paths = []

    async def serve_file(request):
        requested_paths.append(request.path)
        match request.match_info["name"]:
            case "redirect.jpg":
                raise web.HTTPFound("/attachments/1/0/a.jpg")
            case "missing.jpg":
                raise web.HTTPNotFound
            case "endless.jpg":
                response = web.StreamResponse()
                await response.prepare(request)
                with suppress(ConnectionError):
                    await response.write(FILES[0])
                    while True:
                        await response.write(bytes(2**20))
                return response
        return web.Response(body=FILES[int(request.match_info["index"])])

    application = web.Application()
    application.router.add_get("/attachments/1/{index}/{name}", serve_file)
    async with TestServer(application) as server:
        origin = f"http://127.0.0.1:{server.port}"
        monkeypatch.setattr(image_sources, "DISCORD_ORIGINS", {origin})
        yield SimpleNamespace(
            requested_paths=requested_paths,
            make_url=lambda index, name="a.jpg": f"{origin}/attachments/1/{index}/{name}",
        )


@pytest.fixture
async def guild_context(guild_registry):
    return await guild_registry.open("1")


async def fetch_message(guild_fixture, text="", *, files=(), by_app=False, **payload):
    """Create a message with the uploads `files`, and return it as the bot sees it, with `payload` merged in."""
    backend, channel_id = guild_fixture.backend, guild_fixture.general.id
    uploads = [backend.cdn.store_attachment(backend.snowflake(), channel_id, *file, None) for file in files]
    author = backend.bot_user if by_app else guild_fixture.maya
    created = guild_fixture.create_message(guild_fixture.general, author, text or "look", attachments=uploads)
    bot = guild_fixture.env.bot
    data = await bot.http.get_message(channel_id, created.id)
    # simcord has no media proxy and makes no link previews, so they are added to the payload.
    return discord.Message(state=bot._connection, channel=bot.get_channel(channel_id), data=data | payload)


async def test_ten_uploads_are_read_up_to_discords_default_size(guild_fixture, guild_context):
    files = [(f"{index}.jpg", data) for index, data in enumerate(FILES[:8])]
    files += [("large.jpg", FILES[8].ljust(MAX_BYTES, b"\0")), ("a.avif", encode_image(generate_photo(9), "AVIF"))]
    media = await attachments.read_media(guild_context, await fetch_message(guild_fixture, files=files))
    assert media.images[:9] == HASHES[:9] and is_same_image(media.images[9], HASHES[9])


async def test_images_of_embeds_and_components_are_read_through_the_proxy(guild_fixture, guild_context, cdn):
    def make_media(index):
        return {"url": cdn.make_url(11), "proxy_url": cdn.make_url(index)}

    gallery = {"type": 12, "items": [{"media": make_media(2)}, {"media": make_media(3)}]}
    section = {"type": 9, "components": [], "accessory": {"type": 11, "media": make_media(4)}}
    message = await fetch_message(
        guild_fixture,
        by_app=True,
        embeds=[{"type": "rich", "image": make_media(0), "thumbnail": make_media(1)}],
        components=[{"type": 17, "components": [gallery, section]}],
    )
    assert (await attachments.read_media(guild_context, message)).images == HASHES[:5]
    assert len(cdn.requested_paths) == 5


async def test_attachment_link_is_read_once_and_other_links_are_not(guild_fixture, guild_context, cdn):
    links = [cdn.make_url(0) + SIGNATURE, cdn.make_url(1) + SIGNATURE, cdn.make_url(2), cdn.make_url(3)]
    previews = [
        {"type": "image", "url": links[1], "thumbnail": {"url": links[1], "proxy_url": links[1] + "width=9"}},
        {"type": "image", "url": links[2], "thumbnail": {"url": links[2], "proxy_url": links[2] + SIGNATURE}},
        {"type": "article", "url": links[3], "thumbnail": {"url": links[3], "proxy_url": cdn.make_url(4)}},
    ]
    other_links = [cdn.make_url(5, "a.exe") + SIGNATURE, cdn.make_url(6).replace("127.0.0.1", "localhost") + SIGNATURE]
    message = await fetch_message(guild_fixture, " ".join([f"[a]({links[0]})", *links, *other_links]), embeds=previews)
    assert sorted((await attachments.read_media(guild_context, message)).images) == sorted(HASHES[:3])
    assert len(cdn.requested_paths) == 3


async def test_at_most_ten_images_are_requested(guild_fixture, guild_context, cdn):
    message = await fetch_message(guild_fixture, " ".join(cdn.make_url(index) + SIGNATURE for index in range(12)))
    assert (await attachments.read_media(guild_context, message)).images == HASHES[:10]
    assert len(cdn.requested_paths) == 10


async def test_redirect_error_and_endless_response_are_skipped(guild_fixture, guild_context, cdn):
    names = ["redirect.jpg", "missing.jpg", "endless.jpg", "a.jpg"]
    text = " ".join(cdn.make_url(index, name) + SIGNATURE for index, name in enumerate(names, 1))
    assert (await attachments.read_media(guild_context, await fetch_message(guild_fixture, text))).images == HASHES[4:5]
    assert len(cdn.requested_paths) == 4


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://cdn.discordapp.com/attachments/1/2/a.png", True),
        ("https://images-ext-1.discordapp.net/external/a/https/host.example/a.png", True),
        ("http://cdn.discordapp.com/a.png", False),
        ("https://cdn.discordapp.com.example/a.png", False),
        ("https://cdn.discordapp.com@host.example/a.png", False),
        ("https://cdn.discordapp.com:8443/a.png", False),
        ("https://host.example/https://cdn.discordapp.com/a.png", False),
    ],
)
def test_only_discords_exact_origins_are_accepted(monkeypatch, url, expected):
    monkeypatch.setattr(image_sources, "DISCORD_ORIGINS", DISCORD_ORIGINS)
    assert is_discord_url(url) == expected


async def test_exhausted_rate_limit_leaves_explicit_requests_their_own(guild_fixture, guild_context, monkeypatch):
    monkeypatch.setattr(attachments, "MAX_TOKENS_PER_MINUTE", 4)
    message = await fetch_message(guild_fixture, files=[("a.jpg", FILES[0].ljust(2**20, b"\0"))])
    assert (await attachments.read_media(guild_context, message)).images == HASHES[:1]
    assert await attachments.read_media(guild_context, message) == ((), (f"file:{2**20}.jpg",))
    assert (await attachments.read_media(guild_context, message, on_request=True)).images == HASHES[:1]


async def test_previews_are_spoilers_and_omit_unreadable_files(guild_fixture, guild_context):
    message = await fetch_message(guild_fixture, files=[("a.png", b"no image"), ("b.jpg", FILES[0]), ("c.txt", b"c")])
    [file] = await attachments.fetch_spoiler_files(guild_context, message)
    assert file.filename == "SPOILER_image-1.jpg" and is_same_image(hash_image(file.fp.read()), HASHES[0])
