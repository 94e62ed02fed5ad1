"""OCR on drawn images, in the real worker process."""

import asyncio
import sys

import psutil
import pytest

from tests.support.images import HARMLESS_IMAGE_LINES, SCAM_IMAGE_LINES, draw_text_image, encode_image
from tests.support.loopback.waiting import wait_until
from whosaid_bot.core import labels
from whosaid_bot.features.spam import attachments, image_text
from whosaid_bot.features.spam.image_text import check_image_text
from whosaid_bot.features.spam.rules.images import IMAGE_TEXT_EVIDENCE
from whosaid_bot.features.spam.rules.ocr_worker import OcrWorker
from whosaid_bot.message import Message

pytestmark = pytest.mark.anyio

SCAM_IMAGE, HARMLESS_IMAGE = draw_text_image(SCAM_IMAGE_LINES), draw_text_image(HARMLESS_IMAGE_LINES)


@pytest.fixture
async def guild_context(guild_registry):
    return await guild_registry.open("1")


@pytest.fixture
def upload_images(guild_fixture, guild_context):
    async def upload(*images):
        files = [("image.png", encode_image(image)) for image in images]
        sent = await guild_fixture.maya.send(guild_fixture.general, attachments=files)
        message = await guild_fixture.env.bot.get_channel(guild_fixture.general.id).fetch_message(sent.id)
        return (await attachments.read_media(guild_context, message)).images

    return upload


def find_workers():
    children = psutil.Process().children()
    return [child for child in children if child.status() != "zombie" and "ocr_worker" in child.cmdline()[-1]]


async def test_scam_text_is_suspicious_until_labelled_not_spam(guild_registry, guild_context, upload_images, caplog):
    caplog.set_level("DEBUG")
    harmless, scam, resized = await upload_images(HARMLESS_IMAGE, SCAM_IMAGE, SCAM_IMAGE.crop((8, 4, 640, 180)))
    assert await check_image_text(guild_context, [harmless]) == ()
    assert await check_image_text(guild_context, [harmless, scam]) == (IMAGE_TEXT_EVIDENCE,)
    assert "casino" not in caplog.text

    message = Message("1", "author", "", image_hashes=(scam,))
    await labels.label_message(guild_context, message, spam=False, moderator="mod", via="button")
    assert await check_image_text(guild_context, [scam, resized]) == ()

    [worker] = find_workers()
    assert "WHOSAID_KEY" not in worker.environ()
    await guild_registry.executors.close()
    assert find_workers() == []


async def test_killed_worker_is_logged_and_replaced(guild_context, upload_images, caplog):
    harmless, scam = await upload_images(HARMLESS_IMAGE, SCAM_IMAGE)
    task = asyncio.create_task(check_image_text(guild_context, [harmless]))
    await wait_until(find_workers)
    find_workers()[0].kill()
    assert await task == () and "The OCR process exited" in caplog.text
    assert await check_image_text(guild_context, [scam]) == (IMAGE_TEXT_EVIDENCE,)


async def test_queue_is_bounded_and_copies_are_read_once(guild_context, upload_images, monkeypatch):
    requests, is_released = [], asyncio.Event()

    async def recognize_when_released(_, data):
        requests.append(data)
        await is_released.wait()
        return "\n".join(SCAM_IMAGE_LINES)

    monkeypatch.setattr(OcrWorker, "recognize", recognize_when_released)
    monkeypatch.setattr(image_text, "MAX_QUEUED_MESSAGE_COUNT", 3)
    hashes = await upload_images(SCAM_IMAGE)
    tasks = [asyncio.create_task(check_image_text(guild_context, hashes, is_priority=False)) for _ in range(4)]
    [refused], queued = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    assert refused.result() == ()
    assert len(await upload_images(HARMLESS_IMAGE)) == 1
    is_released.set()
    assert await asyncio.gather(*queued) == [(IMAGE_TEXT_EVIDENCE,)] * 3 and len(requests) == 1


async def test_without_the_extra_no_process_starts(guild_context, upload_images, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    assert await check_image_text(guild_context, await upload_images(SCAM_IMAGE)) == () and find_workers() == []
