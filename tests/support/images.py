"""Synthetic images, generated from a seed."""

import io
import random

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_WORDS = "the quick brown fox jumps over lazy dogs while we play one more game tonight okay".split()  # noqa: SIM905
SCAM_IMAGE_LINES = (
    "To celebrate my new crypto casino, I am giving",
    "away $3,000 to everyone who registers today!",
    "Enter the promo code and claim your free bonus.",
    "Withdraw your reward now. The offer is limited!",
)
HARMLESS_IMAGE_LINES = ("We hike to the old lighthouse on Sunday,", "so bring a coat and something for lunch.")


def generate_screenshot(seed, line_count=4):
    """Return a synthetic screenshot of a chat app. Only the message text depends on `seed`."""
    rng, font = random.Random(seed), ImageFont.load_default(16)
    image = Image.new("RGB", (1024, 600), (54, 57, 63))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 240, 600), fill=(40, 42, 46))
    draw.rectangle((260, 550, 1010, 585), fill=(70, 72, 80))
    for row in range(9):
        draw.ellipse((8, 10 + row * 60, 58, 60 + row * 60), fill=(88 + row * 15, 101, 242 - row * 20))
        draw.text((80, 20 + row * 30), f"# channel {row}", font=font, fill="white")
    for row in range(line_count):
        draw.ellipse((260, 20 + row * 52, 295, 55 + row * 52), fill=(200, 120, 60))
        draw.text((310, 30 + row * 52), " ".join(rng.choices(_WORDS, k=8)), font=font, fill="gainsboro")
    return image


def generate_photo(seed):
    """Return a photo-like image: random noise at several scales."""
    rng = np.random.default_rng(seed)
    layers = [
        np.asarray(Image.fromarray(rng.integers(0, 255, (side, side, 3), dtype="u1")).resize((480, 360)), float)
        for side in (4, 16, 64)
    ]
    return Image.fromarray(np.mean(layers, axis=0).astype("u1"))


def encode_image(image, image_format="PNG", scale=1.0, **options):
    """Return `image` resized by `scale` and encoded as `image_format`."""
    file = io.BytesIO()
    image.resize((round(image.width * scale), round(image.height * scale))).save(file, image_format, **options)
    return file.getvalue()


def make_variant(image, caption="other-site.example", shift=0.04):
    """Return `image` as a campaign reuses it: with a new `caption`, and cropped by `shift` at its top left."""
    variant = image.copy()
    draw = ImageDraw.Draw(variant)
    draw.rectangle((150, 150, 330, 172), fill="dimgrey")
    draw.text((154, 152), caption, font=ImageFont.load_default(16), fill="white")
    return variant.crop((round(image.width * shift), round(image.height * shift), image.width, image.height))


def draw_text_image(lines):
    """Return an image of `lines`, light on dark, that OCR can read."""
    image = Image.new("RGB", (640, 40 + 36 * len(lines)), (20, 24, 40))
    ImageDraw.Draw(image).multiline_text((20, 20), "\n".join(lines), "white", ImageFont.load_default(22), spacing=14)
    return image
