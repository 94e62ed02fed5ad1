"""Which evidence moderators' labels give for an image."""

from functools import cache
from itertools import count
from pathlib import Path

import pytest

from tests.support.images import encode_image, generate_photo, generate_screenshot, make_variant
from whosaid_bot.core import labels
from whosaid_bot.features.spam.rules import image_index
from whosaid_bot.features.spam.rules.image_hash import hash_image
from whosaid_bot.features.spam.rules.images import detect_images
from whosaid_bot.message import Message
from whosaid_bot.storage.erasure_rules import ErasureCause

pytestmark = pytest.mark.anyio

FORMAT_2_HASHES = Path(__file__).with_name("format2_image_hashes.txt").read_text().split()
"""The hashes that the release of format 2 computed for photo 1 and screenshot 1. Never regenerate them."""
COPY, SIMILAR = ("CONFIRMED", "picture"), ("SUSPICIOUS", "similar_image")
_message_ids = count(1)


@cache
def hash_photo(seed, shift=None, image_format="PNG"):
    photo = generate_photo(seed)
    return hash_image(encode_image(photo if shift is None else make_variant(photo, shift=shift), image_format))


@pytest.fixture
async def guild_context(guild_registry):
    return await guild_registry.open("1")


async def label_images(guild_context, *image_hashes, spam=True, channel="general"):
    message = Message(str(next(_message_ids)), "author", "", channel, image_hashes=image_hashes)
    return await labels.label_message(guild_context, message, spam=spam, moderator="mod", via="button")


async def find_evidence(guild_context, *image_hashes, **options):
    [check] = await detect_images(guild_context, [image_hashes], **options)
    return next(((each.strength.name, each.reason.kind) for each in check.evidence), None)


async def test_copy_is_confirmed_and_variant_is_suspicious(guild_context):
    await label_images(guild_context, hash_photo(1))
    assert await find_evidence(guild_context, hash_photo(1, image_format="JPEG")) == COPY
    for shift in (0, 0.04, 0.12, 0.15):
        assert await find_evidence(guild_context, hash_photo(1, shift)) == SIMILAR
    assert await find_evidence(guild_context, hash_photo(2), hash_photo(1, 0.15), hash_photo(1)) == COPY
    assert await find_evidence(guild_context, *map(hash_photo, range(2, 12))) is None
    assert await find_evidence(guild_context) is None


async def test_uncropped_image_is_similar_to_its_flagged_crop(guild_context):
    await label_images(guild_context, hash_photo(1, 0.15))
    assert await find_evidence(guild_context, hash_photo(1)) == SIMILAR


async def test_unrelated_greyscale_images_are_not_similar(guild_context):
    hashes = [hash_image(encode_image(generate_photo(seed).convert("L"))) for seed in range(12)]
    await label_images(guild_context, *hashes[:6])
    assert await find_evidence(guild_context, *hashes[6:]) is None


async def test_not_spam_suppresses_similar_images_but_not_copies_of_the_flagged_one(guild_context):
    flagged, cleared, other = (hash_image(encode_image(generate_screenshot(seed))) for seed in range(3))
    await label_images(guild_context, flagged)
    assert await find_evidence(guild_context, other) == SIMILAR
    label = await label_images(guild_context, cleared, spam=False)
    checks = await detect_images(guild_context, [[cleared], [other], [cleared, hash_photo(1)]])
    assert checks == [((), True), ((), False), ((), False)]
    assert await find_evidence(guild_context, cleared, flagged) == COPY
    await labels.remove_labels(guild_context, [label])
    assert await find_evidence(guild_context, other) == SIMILAR


async def test_older_not_spam_label_suppresses_only_images_that_are_nearer_to_it(guild_context):
    await label_images(guild_context, hash_photo(1, 0.04), spam=False)
    await label_images(guild_context, hash_photo(1, 0.12))
    assert await find_evidence(guild_context, hash_photo(1, 0.03)) is None
    assert await find_evidence(guild_context, hash_photo(1, 0.13)) == SIMILAR


async def test_newest_label_on_a_copy_wins_over_many_older_ones(guild_context):
    for quality in range(80, 90):
        await label_images(guild_context, hash_image(encode_image(generate_photo(1), "JPEG", quality=quality)))
    await label_images(guild_context, hash_image(encode_image(generate_photo(1), "JPEG", 0.5)), spam=False)
    assert await find_evidence(guild_context, hash_photo(1)) is None
    await label_images(guild_context, hash_photo(1, image_format="WEBP"))
    assert await find_evidence(guild_context, hash_photo(1)) == COPY


async def test_labels_in_unreadable_channels_have_no_effect(guild_context):
    await label_images(guild_context, hash_photo(1), hash_photo(2), channel="secret")
    await label_images(guild_context, hash_photo(3))
    await label_images(guild_context, hash_photo(3), spam=False, channel="secret")
    options = {"can_read": lambda channel: channel == "general"}
    assert await find_evidence(guild_context, hash_photo(1), hash_photo(2, 0.15), **options) is None
    assert await find_evidence(guild_context, hash_photo(3), **options) == COPY


async def test_format_2_hashes_match_their_copies(guild_context):
    await label_images(guild_context, *FORMAT_2_HASHES)
    for image in (generate_photo(1), generate_screenshot(1)):
        assert await find_evidence(guild_context, hash_image(encode_image(image, "JPEG", 0.7))) == COPY
    assert await find_evidence(guild_context, FORMAT_2_HASHES[0]) == COPY
    assert await find_evidence(guild_context, hash_image(encode_image(generate_screenshot(2)))) is None


async def test_copy_is_found_among_screenshots_of_one_app_with_few_comparisons(guild_context, monkeypatch):
    screenshots = [generate_screenshot(seed).reduce(2) for seed in range(20)]
    await label_images(guild_context, *(hash_image(encode_image(image, "JPEG", quality=90)) for image in screenshots))
    comparisons, is_same_image = [], image_index.is_same_image
    monkeypatch.setattr(image_index, "is_same_image", lambda *pair: comparisons.append(pair) or is_same_image(*pair))
    for image in screenshots[::7]:
        assert await find_evidence(guild_context, hash_image(encode_image(image, "JPEG", 0.8))) == COPY
    assert len(comparisons) <= 3 * 4


async def test_erased_label_no_longer_matches(guild_context):
    await label_images(guild_context, hash_photo(1), channel="removed")
    await label_images(guild_context, hash_photo(2))
    assert await find_evidence(guild_context, hash_photo(1)) == COPY
    async with guild_context.database.begin_write() as tx:
        await guild_context.erase(tx, ErasureCause.CHANNEL_REMOVAL, ["removed"])
    assert [await find_evidence(guild_context, hash_photo(seed)) for seed in (1, 2)] == [None, COPY]
