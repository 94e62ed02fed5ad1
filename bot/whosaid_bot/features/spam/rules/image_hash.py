"""Perceptual hashes, which identify copies of an image and similar images.

A hash has three parts:

1. ImageHash's difference hash (dHash) encodes the layout, and rejects most pairs quickly.
2. Screenshots of one app share a layout, so copies are confirmed on each tile of an 8 x 8 grid: the sign and quantized
   magnitude of its lowest DCT coefficients. Compression noise is weak and uniform, whereas a change of content is
   strong and local.
3. Region codes identify a variant with other words or a shifted crop. Each is a 256-bit pHash of brightness and colour,
   for the whole image and for nine overlapping crops. Hashes stored in database format 2 lack this part.
"""

import base64
import zlib
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from whosaid_bot.features.spam.rules.image_decoding import decode_image

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_DHASH_DISTANCE = 12
REGION_COUNT = 10
CODE_WORD_COUNT = 4
"""The number of 64-bit words in a region code or a sketch."""

_GRID_SIZE = 8
_TILE_PIXELS = 32
_SIDE_PIXELS = _GRID_SIZE * _TILE_PIXELS
_FREQUENCY_COUNT = 8
# Quantization thresholds for a coefficient's magnitude, in grey levels out of 255, and the highest quantized level.
_WEAK_THRESHOLD, _STRONG_THRESHOLD = 0.15, 0.5
_STRONG_LEVEL = 2

_DHASH_HEX_LENGTH = 16
_MAX_CONFLICTS_PER_TILE = 7
_MIN_DETAILED_TILE_COUNT = 4
_MIN_STRONG_COEFFICIENTS_PER_TILE = 8

_REGIONS_SEPARATOR = "."
_CROP_PIXELS = 218
_CROP_OFFSETS = (0, (_SIDE_PIXELS - _CROP_PIXELS) // 2, _SIDE_PIXELS - _CROP_PIXELS)
_REGION_BOXES = (
    (0, 0, _SIDE_PIXELS, _SIDE_PIXELS),
    *((left, top, left + _CROP_PIXELS, top + _CROP_PIXELS) for top in _CROP_OFFSETS for left in _CROP_OFFSETS),
)
_REGION_FREQUENCY_COUNT = 17
_FREQUENCY_ORDER = np.argsort(
    np.hypot(*np.ogrid[:_REGION_FREQUENCY_COUNT, :_REGION_FREQUENCY_COUNT]), axis=None, kind="stable"
)[1:257]
"""The flat indexes of a region's 256 lowest DCT coefficients, less its mean."""
# Rows: brightness, green against red, blue against yellow.
_OPPONENT_COLOURS = np.array([[0.299, 0.587, 0.114], [-1, 1, 0], [-0.5, -0.5, 1]])
_GREYSCALE_FALLBACK_WEIGHT = 0.2


def hash_image(data: bytes) -> str | None:
    """Return the perceptual hash of the first frame in `data`, or None if it has too little detail to distinguish."""
    # Imported lazily, because many processes never hash an image.
    import imagehash
    from PIL.Image import Resampling

    image = decode_image(data, 4 * _SIDE_PIXELS).resize((_SIDE_PIXELS, _SIDE_PIXELS), Resampling.LANCZOS)
    greyscale_image = image.convert("L")
    levels = _compute_dct_levels(np.asarray(greyscale_image, np.float32))
    strong_per_tile = (np.abs(levels) == _STRONG_LEVEL).sum(axis=1)
    if (strong_per_tile >= _MIN_STRONG_COEFFICIENTS_PER_TILE).sum() < _MIN_DETAILED_TILE_COUNT:
        return None
    return (
        str(imagehash.dhash(greyscale_image))
        + base64.b64encode(zlib.compress(levels.tobytes())).decode()
        + _REGIONS_SEPARATOR
        + base64.b64encode(_compute_region_codes(image)).decode()
    )


def is_same_image(first: str, second: str) -> bool:
    """Return whether two hashes are of the same image, resized or recompressed."""
    if first == second:
        return True
    if (parse_dhash(first) ^ parse_dhash(second)).bit_count() > MAX_DHASH_DISTANCE:
        return False
    first_levels, second_levels = _parse_levels(first), _parse_levels(second)
    # A conflict is a coefficient that is strong in one image, and absent or opposite in the other.
    is_strong = np.maximum(np.abs(first_levels), np.abs(second_levels)) == _STRONG_LEVEL
    conflicts = is_strong & (first_levels * second_levels <= 0)
    return bool(conflicts.sum(axis=1).max() <= _MAX_CONFLICTS_PER_TILE)


def parse_dhash(image_hash: str) -> int:
    """Return the 64-bit dHash of `image_hash`."""
    return int(image_hash[:_DHASH_HEX_LENGTH], 16)


def parse_region_codes(image_hash: str) -> bytes:
    """Return the concatenated region codes of `image_hash`, the whole image's first. Empty for a format 2 hash."""
    return base64.b64decode(image_hash.partition(_REGIONS_SEPARATOR)[2])


def compute_sketch(image_hash: str) -> bytes:
    """Return a 256-bit summary of the tiles of `image_hash`, whose Hamming distance ranks candidates for a copy."""
    levels = _parse_levels(image_hash)
    # Four bits per tile, each the sign of a sum of 15 coefficients.
    return np.packbits(levels[:, :60].reshape(-1, 15, 4).sum(axis=1) > 0).tobytes()


def _parse_levels(image_hash: str) -> NDArray[np.int8]:
    packed = base64.b64decode(image_hash[_DHASH_HEX_LENGTH:].partition(_REGIONS_SEPARATOR)[0])
    return np.frombuffer(zlib.decompress(packed), np.int8).reshape(_GRID_SIZE * _GRID_SIZE, -1)


def _compute_dct(tiles: NDArray[np.floating], frequency_count: int) -> NDArray[np.float64]:
    """Return the lowest coefficients of the 2-D DCT-II over the last two axes of `tiles`."""
    frequency, position = np.ogrid[:frequency_count, :_TILE_PIXELS]
    # (frequencies, pixels), scaled so that a coefficient is the root mean square of its wave.
    basis = np.cos(np.pi * frequency * (position + 0.5) / _TILE_PIXELS) / _TILE_PIXELS
    basis[1:] *= np.sqrt(2)
    coefficients: NDArray[np.float64] = basis @ tiles @ basis.T
    return coefficients


def _compute_dct_levels(pixels: NDArray[np.float32]) -> NDArray[np.int8]:
    """Return (tiles, coefficients) levels from -2 to 2: each tile's 2-D DCT-II, less its mean brightness."""
    tiles = pixels.reshape(_GRID_SIZE, _TILE_PIXELS, _GRID_SIZE, _TILE_PIXELS).swapaxes(1, 2)
    coefficients = _compute_dct(tiles, _FREQUENCY_COUNT).reshape(_GRID_SIZE * _GRID_SIZE, -1)[:, 1:]
    magnitudes = np.digitize(np.abs(coefficients), [_WEAK_THRESHOLD, _STRONG_THRESHOLD])
    levels: NDArray[np.int8] = (np.sign(coefficients) * magnitudes).astype(np.int8)
    return levels


def _compute_region_codes(image: Image) -> bytes:
    """Return a code for each of `_REGION_BOXES`: the signs of its DCT coefficients, lowest frequencies first."""
    from PIL.Image import Resampling

    regions = np.array([image.resize((_TILE_PIXELS, _TILE_PIXELS), Resampling.BILINEAR, box) for box in _REGION_BOXES])
    planes = np.moveaxis(regions @ _OPPONENT_COLOURS.T, -1, 0)
    coefficients = _compute_dct(planes, _REGION_FREQUENCY_COUNT).reshape(3, REGION_COUNT, -1)[..., _FREQUENCY_ORDER]
    # (2, regions, 64) each. Without the finer brightness term, all greyscale images would share their colour bits.
    brightness, fine_brightness = coefficients[0].reshape(REGION_COUNT, 2, 64, 2).transpose(1, 3, 0, 2)
    colour = coefficients[1:, :, :64] + _GREYSCALE_FALLBACK_WEIGHT * fine_brightness
    return np.packbits(np.concatenate([brightness, colour]).transpose(1, 2, 0) > 0).tobytes()
