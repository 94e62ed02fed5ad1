"""Decodes untrusted images as a browser shows them: upright, opaque, and whatever their metadata contains."""

import io
import re
import struct
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_BYTES = 20 * 2**20
"""Discord's default upload limit."""
MAX_PIXELS = 25_000_000
"""Decoding takes up to four bytes a pixel."""
MAX_JPEG_PIXELS = 64_000_000
"""Higher, because a JPEG can be decoded at a fraction of its size, unless it is progressive."""
MAX_WEBP_AVIF_PIXELS = 13_000_000
"""Lower, because their decoders hold several copies."""

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF")
_MAX_SEGMENT_COUNT = 50_000
_PREVIEW_SIDE_PIXELS = 1280

_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_JPEG_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])")
_JPEG_SCAN_MARKER = 0xDA
_JPEG_METADATA_MARKERS = frozenset({*range(0xE0, 0xF0), 0xFE})
"""APP0 to APP15, and comments."""
_JPEG_COLOUR_SPACE_HEADER = b"\xff\xee\0\x0eAdobe"
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
# The EXIF entry for orientation (tag 0x0112, one SHORT), in either byte order. A search needs no valid EXIF structure.
_ORIENTATION_ENTRY = re.compile(rb"\x12\x01\x03\0\x01\0\0\0([\x01-\x08])\0|\x01\x12\0\x03\0\0\0\x01\0([\x01-\x08])")
_TRANSPOSITIONS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


class UnreadableImageError(ValueError):
    """The image has an unsupported format, exceeds a limit, or could not be downloaded."""


def decode_image(data: bytes, min_side_pixels: int) -> Image:
    """Return the first frame of `data` in RGB, with EXIF orientation applied and a white background.

    A JPEG is decoded at a reduced size if both sides keep `min_side_pixels`.
    """
    # Imported lazily, because many processes never decode an image.
    from PIL import Image, UnidentifiedImageError

    if len(data) > MAX_BYTES:
        raise UnreadableImageError(f"The image is larger than {MAX_BYTES // 2**20} MiB.")
    data, exif = _split_metadata(data)
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as source:
            if source.width * source.height > (limit := _get_pixel_limit(source)):
                raise UnreadableImageError(f"The image has more than {limit:,} pixels.")
            source.draft("RGB", (min_side_pixels, min_side_pixels))
            image = _flatten_image(source)
            entry = _ORIENTATION_ENTRY.search(exif or source.info.get("exif", b""))
    except UnidentifiedImageError:
        raise UnreadableImageError("The file is not a PNG, JPEG, GIF, WebP or AVIF image.") from None
    # Pillow's decoders raise many types for corrupt data, including RuntimeError, IndexError and struct.error.
    except Exception as error:
        raise UnreadableImageError(str(error)) from None
    transposition = _TRANSPOSITIONS.get(ord(entry[1] or entry[2])) if entry else None
    return image.transpose(Image.Transpose[transposition]) if transposition else image


def encode_preview(data: bytes) -> bytes:
    """Return the image in `data` as a JPEG of at most `_PREVIEW_SIDE_PIXELS` a side, without metadata."""
    image = decode_image(data, _PREVIEW_SIDE_PIXELS)
    image.thumbnail((_PREVIEW_SIDE_PIXELS, _PREVIEW_SIDE_PIXELS))
    image.info.clear()
    file = io.BytesIO()
    image.save(file, "JPEG")
    return file.getvalue()


def _get_pixel_limit(source: Image) -> int:
    if source.format == "JPEG" and not source.info.get("progressive"):
        return MAX_JPEG_PIXELS
    return MAX_WEBP_AVIF_PIXELS if source.format in ("WEBP", "AVIF") else MAX_PIXELS


def _flatten_image(source: Image) -> Image:
    """Return `source` in RGB, composited on white."""
    if source.mode == "I;16":
        # `convert` clips 16-bit values instead of scaling them.
        source = source.point(lambda level: level / 256)
    if source.has_transparency_data and "A" not in source.getbands():
        source = source.convert("RGBA")
    image = source.convert("RGB")
    if source.has_transparency_data:
        image.paste("white", mask=source.getchannel("A").point(lambda opacity: 255 - opacity))
    return image


def _split_metadata(data: bytes) -> tuple[bytes, bytes]:
    """Return `(data without metadata, EXIF)`. Pillow rejects a JPEG or PNG for metadata that browsers ignore."""
    if data.startswith(_JPEG_START):
        return _split_jpeg_metadata(data)
    return _split_png_metadata(data) if data.startswith(_PNG_SIGNATURE) else (data, b"")


def _split_jpeg_metadata(data: bytes) -> tuple[bytes, bytes]:
    segments, exif, offset = [_JPEG_START], b"", len(_JPEG_START)
    for _ in range(_MAX_SEGMENT_COUNT):
        marker = _JPEG_MARKER.search(data, offset)
        if marker is None or ord(marker[1]) == _JPEG_SCAN_MARKER:
            # With an end marker appended, a truncated file decodes as far as it goes.
            return b"".join([*segments, data[offset:], _JPEG_END]), exif
        offset = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        segment = data[marker.start() : offset]
        if ord(marker[1]) not in _JPEG_METADATA_MARKERS or segment.startswith(_JPEG_COLOUR_SPACE_HEADER):
            segments.append(segment)
        elif segment.startswith(b"Exif", 4):
            exif = exif or segment
    raise UnreadableImageError(f"The image has more than {_MAX_SEGMENT_COUNT:,} segments.")


def _split_png_metadata(data: bytes) -> tuple[bytes, bytes]:
    chunks, exif, offset = [_PNG_SIGNATURE], b"", len(_PNG_SIGNATURE)
    for _ in range(_MAX_SEGMENT_COUNT):
        # A chunk is its length, type, content and CRC. A missing header counts as the end.
        length, chunk_type = struct.unpack_from(">I4s", data, offset) if offset + 8 <= len(data) else (0, b"IEND")
        chunk = data[offset : offset + length + 12]
        offset += len(chunk)
        if chunk_type == b"IEND":
            return b"".join([*chunks, chunk]), exif
        if chunk_type in _PNG_PIXEL_CHUNKS:
            chunks.append(chunk)
        elif chunk_type == b"eXIf":
            exif = chunk
    raise UnreadableImageError(f"The image has more than {_MAX_SEGMENT_COUNT:,} chunks.")
