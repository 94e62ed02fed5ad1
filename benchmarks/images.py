"""How many image scams are caught, by earlier flags and by OCR, and what matching costs.

python -m benchmarks.images DATA hashes|ocr|speed [--ocr-cache FILE]

DATA/images/scam has one directory for each message, whose names sort by date, and DATA/images/benign has single images.
Choose constants on the earlier half only: the first half of the messages, and every other benign image.
"""

import argparse
import asyncio
import json
import os
import random
import tempfile
import time
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from statistics import mean, median

from PIL import ImageChops

from tests.support.images import encode_image
from whosaid_bot.core import labels
from whosaid_bot.features.spam.image_sources import MAX_IMAGES_PER_MESSAGE
from whosaid_bot.features.spam.rules.image_decoding import decode_image
from whosaid_bot.features.spam.rules.image_hash import hash_image
from whosaid_bot.features.spam.rules.images import detect_images
from whosaid_bot.features.spam.rules.ocr import SCAM_THRESHOLD, TextRecognizer, score_text
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext, GuildRegistry
from whosaid_bot.settings import Settings
from whosaid_bot.storage.data_directory import DataDirectory
from whosaid_classifier.spam import Strength

type Messages = Sequence[Sequence[Path]]


def print_counts(label: str, scam_results: Sequence[bool], benign_results: Sequence[bool]) -> None:
    middle = (len(scam_results) + 1) // 2
    parts = scam_results[:middle], scam_results[middle:], benign_results[::2], benign_results[1::2]
    counts = [f"{sum(part)}/{len(part)}" for part in parts]
    print("{:20} scam messages: earlier {}, later {}; benign images: first {}, second {}".format(label, *counts))


def hash_files(paths: Sequence[Path]) -> tuple[str, ...]:
    return tuple(filter(None, (hash_image(path.read_bytes()) for path in paths)))


async def flag_images(guild_context: GuildContext, hashes_per_message: Sequence[tuple[str, ...]]) -> None:
    messages = [Message(os.urandom(8).hex(), "author", "", image_hashes=hashes) for hashes in hashes_per_message]
    items = list(map(labels.MessageToLabel, messages))
    await labels.label_messages(guild_context, items, spam=True, moderator="moderator", via="button")


async def measure_hashes(guild_context: GuildContext, scam: Messages, benign: Messages) -> None:
    """Check each scam message with all earlier ones flagged, then the benign images with all of them flagged."""
    checks = []
    for hashes in map(hash_files, scam):
        checks += await detect_images(guild_context, [hashes])
        await flag_images(guild_context, [hashes])
    benign_checks = await detect_images(guild_context, list(map(hash_files, benign)))
    for label, minimum in (("Copy", Strength.CONFIRMED), ("Copy or similar", Strength.SUSPICIOUS)):
        results = [any(each.strength >= minimum for each in check.evidence) for check in (*checks, *benign_checks)]
        print_counts(label, results[: len(scam)], results[len(scam) :])


def measure_ocr(image_directory: Path, scam: Messages, benign: Messages, cache_path: Path | None) -> None:
    """Score each image's text. `cache_path` keeps the texts between runs, as JSON Lines."""
    lines = cache_path.read_text("utf-8").splitlines() if cache_path and cache_path.exists() else []
    rows = {row["path"]: row for row in map(json.loads, lines)}
    recognizer = TextRecognizer()

    def get_row(path: Path) -> dict:
        key = path.relative_to(image_directory).as_posix()
        if key not in rows:
            started_at = time.process_time()
            text = recognizer.recognize(path.read_bytes())
            rows[key] = {"path": key, "text": text, "cpu": time.process_time() - started_at}
        return rows[key]

    def score_message(paths: Sequence[Path]) -> float:
        return max(score_text(get_row(path)["text"]) for path in paths)

    scam_scores, benign_scores = list(map(score_message, scam)), list(map(score_message, benign))
    if cache_path:
        cache_path.write_text("".join(json.dumps(row) + "\n" for row in rows.values()), "utf-8")
    lowest_scam, highest_benign = min(scam_scores[: (len(scam) + 1) // 2]), max(benign_scores[::2])
    print(f"Earlier half: lowest scam score {lowest_scam:.2f}, highest benign score {highest_benign:.2f}")
    print_counts(
        f"Score above {SCAM_THRESHOLD}",
        *([score > SCAM_THRESHOLD for score in scores] for scores in (scam_scores, benign_scores)),
    )
    print(f"CPU time an image: {mean(row['cpu'] for row in rows.values()):.2f} s")


def generate_filler_hashes(benign: Messages, count: int) -> list[str]:
    """Return the hashes of `count` distinct images: the benign ones, wrapped around by random offsets."""
    rng, hashes = random.Random(0), set()
    sources = [decode_image(paths[0].read_bytes(), 256).resize((256, 256)) for paths in benign]
    while len(hashes) < count:
        filler = ImageChops.offset(rng.choice(sources), rng.randrange(256), rng.randrange(256))
        if image_hash := hash_image(encode_image(filler, "JPEG")):
            hashes.add(image_hash)
    return sorted(hashes)


async def measure_speed(registry: GuildRegistry, scam: Messages, benign: Messages) -> None:
    """Time one image's lookup, labels' revision query included, among 100 and among 10,000 flagged images."""
    real_hashes = hash_files([path for paths in scam for path in paths])
    fillers = generate_filler_hashes(benign, 10_000)
    contexts = {}
    for count in (100, 10_000):
        contexts[count] = await registry.open(str(count))
        await flag_images(contexts[count], list(batched([*real_hashes[:100], *fillers][:count], 4, strict=False)))
        started_at = time.process_time()
        await detect_images(contexts[count], [real_hashes[:1]])
        print(f"{count:6,} flagged images: index loaded in {time.process_time() - started_at:.3f} s of CPU")
    seconds = {count: [] for count in contexts}
    for image_hash in real_hashes[100:] * 3:
        for count, guild_context in contexts.items():
            started_at = time.process_time()
            await detect_images(guild_context, [[image_hash]])
            seconds[count].append(time.process_time() - started_at)
    for count, durations in seconds.items():
        print(f"{count:6,} flagged images: median lookup {median(durations) * 1000:.2f} ms of CPU")
    started_at = time.process_time()
    image_count = len(hash_files([paths[0] for paths in scam]))
    print(f"Decoding and hashing: {(time.process_time() - started_at) / image_count * 1000:.1f} ms of CPU an image")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("measurement", choices=("hashes", "ocr", "speed"))
    parser.add_argument("--ocr-cache", type=Path)
    arguments = parser.parse_args()
    image_directory = arguments.data / "images"
    scam = [sorted(each.iterdir())[:MAX_IMAGES_PER_MESSAGE] for each in sorted((image_directory / "scam").iterdir())]
    benign = [[path] for path in sorted((image_directory / "benign").iterdir())]
    if arguments.measurement == "ocr":
        measure_ocr(image_directory, scam, benign, arguments.ocr_cache)
        return
    with tempfile.TemporaryDirectory() as data_directory:
        os.environ.update(WHOSAID_DATA_DIR=data_directory, WHOSAID_KEY="test key")
        async with GuildRegistry(DataDirectory.from_settings(Settings.from_environment())) as registry:
            if arguments.measurement == "hashes":
                await measure_hashes(await registry.open("1"), scam, benign)
            else:
                await measure_speed(registry, scam, benign)


if __name__ == "__main__":
    asyncio.run(main())
