"""Which image files are decoded, and to which pixels."""

import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from tests.support.images import encode_image, generate_photo
from whosaid_bot.features.spam.rules.image_decoding import (
    MAX_BYTES,
    MAX_PIXELS,
    UnreadableImageError,
    decode_image,
    encode_preview,
)

PHOTO = generate_photo(1).resize((16, 12)).resize((64, 48))
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF")
FILES = {image_format: encode_image(PHOTO, image_format) for image_format in FORMATS}
# One entry, the horizontal resolution, whose eight values lie outside the EXIF block.
MALFORMED_EXIF = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 2, 0x011A, 5, 8, 670, 0)
PNG_HEADER_LENGTH = 33


def assert_decodes_to(data, expected=PHOTO):
    difference = np.asarray(decode_image(data, 1024), float) - np.asarray(expected.convert("RGB"))
    assert np.abs(difference).mean() < 6


def insert_jpeg_segment(marker, content):
    return FILES["JPEG"][:2] + struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content + FILES["JPEG"][2:]


def insert_png_chunk(chunk_type, content, offset=PNG_HEADER_LENGTH, crc_error=0):
    chunk = len(content).to_bytes(4) + chunk_type + content + (zlib.crc32(chunk_type + content) ^ crc_error).to_bytes(4)
    return FILES["PNG"][:offset] + chunk + FILES["PNG"][offset:]


@pytest.mark.parametrize("image_format", FORMATS)
def test_each_format_is_decoded(image_format):
    assert_decodes_to(FILES[image_format])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "data",
    [
        pytest.param(insert_jpeg_segment(0xE1, MALFORMED_EXIF), id="jpeg-exif"),
        pytest.param(insert_jpeg_segment(0xE2, b"MPF\0II*"), id="jpeg-multi-picture"),
        pytest.param(insert_jpeg_segment(0xE2, b"ICC_PROFILE\0"), id="jpeg-icc"),
        pytest.param(insert_jpeg_segment(0xE0, b"JFIF"), id="jpeg-jfif"),
        pytest.param(FILES["JPEG"][:-2], id="jpeg-without-end"),
        pytest.param(FILES["JPEG"] + b"trailing bytes", id="jpeg-trailer"),
        pytest.param(insert_png_chunk(b"tEXt", b"a\0b", crc_error=1), id="png-crc"),
        pytest.param(insert_png_chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(2**22))), id="png-huge-text"),
        pytest.param(insert_png_chunk(b"iCCP", b"a\0\7"), id="png-icc"),
        pytest.param(insert_png_chunk(b"pHYs", b"\0", offset=-12), id="png-short-chunk-after-pixels"),
        pytest.param(insert_png_chunk(b"eXIf", MALFORMED_EXIF[6:]), id="png-exif"),
        pytest.param(FILES["PNG"][:-12], id="png-without-end"),
        pytest.param(encode_image(PHOTO, "WEBP", exif=MALFORMED_EXIF), id="webp-exif"),
    ],
)
def test_malformed_metadata_is_ignored(data):
    assert_decodes_to(data)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(image_format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encode_image(PHOTO, image_format, exif=exif)
    assert_decodes_to(data, ImageOps.exif_transpose(Image.open(io.BytesIO(data))))


def test_16_bit_greyscale_is_scaled():
    greyscale = PHOTO.convert("L")
    assert_decodes_to(encode_image(Image.fromarray(np.asarray(greyscale).astype("u2") * 257)), greyscale)


@settings(max_examples=150)
@given(st.sampled_from(FORMATS), st.integers(0, 400), st.binary(max_size=6), st.integers(0, 6))
def test_corrupt_file_is_decoded_or_rejected(image_format, offset, inserted, removed_count):
    data = FILES[image_format]
    try:
        assert decode_image(data[:offset] + inserted + data[offset + removed_count :], 64).mode == "RGB"
    except UnreadableImageError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("make_data", "cause"),
    [
        (lambda: b"", "not a PNG"),
        (lambda: encode_image(PHOTO, "TIFF"), "not a PNG"),
        (lambda: FILES["PNG"][:2000], "truncated"),
        (lambda: FILES["PNG"] + bytes(MAX_BYTES), "20 MiB"),
        (lambda: encode_image(Image.new("1", (MAX_PIXELS // 1000, 1001))), "pixels"),
        (lambda: b"\xff\xd8" + b"\xff\xfe\0\2" * 100_000, "segments"),
        (lambda: FILES["PNG"][:8] + bytes(12) * 100_000, "chunks"),
    ],
)
def test_invalid_or_oversized_image_is_rejected_with_its_cause(make_data, cause):
    with pytest.raises(UnreadableImageError, match=cause):
        decode_image(make_data(), 64)


def test_preview_is_a_small_jpeg_without_metadata():
    exif = Image.Exif()
    exif[0x013B] = "photographer"
    preview = encode_preview(encode_image(PHOTO, "WEBP", 25, exif=exif, method=0))
    assert Image.open(io.BytesIO(preview), formats=["JPEG"]).size == (1280, 960) and b"photographer" not in preview
