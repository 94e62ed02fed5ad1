"""Which images have matching perceptual hashes."""

from itertools import combinations

import pytest
from PIL import Image, ImageDraw

from tests.support.images import encode_image, generate_photo, generate_screenshot
from whosaid_bot.features.spam.rules.image_hash import hash_image, is_same_image


@pytest.mark.parametrize("generate_image", [generate_photo, generate_screenshot])
def test_image_matches_after_resizing_and_recompressing(generate_image):
    image = generate_image(1)
    original = hash_image(encode_image(image))
    copies = [
        encode_image(image, "JPEG", quality=30),
        encode_image(image, "JPEG", 0.5, quality=70),
        encode_image(image, "JPEG", 1.5, progressive=True),
        encode_image(image, "WEBP", 0.75),
        encode_image(image, "AVIF", 0.5, speed=10),
        encode_image(image.convert("RGBA"), scale=0.6),
        encode_image(image.convert("L"), "GIF"),
    ]
    assert [is_same_image(original, hash_image(copy)) for copy in copies] == [True] * len(copies)


def test_exif_orientation_is_applied():
    orientation = Image.Exif()
    orientation[0x0112] = 6
    rotated = encode_image(generate_photo(1).transpose(Image.Transpose.ROTATE_90), "JPEG", exif=orientation)
    assert is_same_image(hash_image(rotated), hash_image(encode_image(generate_photo(1))))


def test_transparent_background_matches_a_white_background():
    alpha_mask = generate_screenshot(1).convert("L").point(lambda level: 255 * (level > 128))
    transparent = Image.merge("LA", [Image.new("L", alpha_mask.size), alpha_mask])
    on_white = alpha_mask.point(lambda level: 255 - level)
    assert is_same_image(hash_image(encode_image(transparent)), hash_image(encode_image(on_white)))


@pytest.mark.parametrize("line_count", [1, 3, 9])
def test_different_screenshots_of_one_app_do_not_match(line_count):
    hashes = [hash_image(encode_image(generate_screenshot(seed, line_count))) for seed in range(6)]
    assert not any(is_same_image(*pair) for pair in combinations(hashes, 2))


def test_nearly_blank_images_have_no_hash():
    dot = Image.new("RGB", (400, 400), "white")
    ImageDraw.Draw(dot).ellipse((20, 20, 30, 30), fill="black")
    blanks = [Image.new("RGB", (400, 400)), Image.new("RGBA", (1, 1)), Image.linear_gradient("L"), dot]
    assert [hash_image(encode_image(blank)) for blank in blanks] == [None] * len(blanks)
