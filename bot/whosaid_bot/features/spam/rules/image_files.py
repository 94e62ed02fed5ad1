"""Checks image files on the command line, where OCR can run in the same process."""

from collections.abc import Sequence
from pathlib import Path

from whosaid_bot.errors import WhosaidError
from whosaid_bot.features.spam.rules import images
from whosaid_bot.features.spam.rules.image_decoding import MAX_BYTES, UnreadableImageError
from whosaid_bot.features.spam.rules.image_hash import hash_image
from whosaid_bot.features.spam.rules.ocr import SCAM_THRESHOLD, TextRecognizer, is_ocr_available, score_text
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_classifier.spam import Check


async def check_image_files(guild_context: GuildContext, check: Check, paths: Sequence[Path]) -> Check:
    """Return `check`, the result for a message's text, combined with the result for its images at `paths`."""
    files_by_hash = await guild_context.executors.run_background(_read_files, paths)
    message = Message("", "", "", image_hashes=tuple(files_by_hash))
    check = await images.apply_image_verdict(guild_context, message, check, lambda channel: True)
    if is_ocr_available():
        recognizer = await guild_context.executors.run_background(TextRecognizer)
        for image_hash in await images.drop_cleared_images(guild_context, message.image_hashes):
            text = await guild_context.executors.run_background(recognizer.recognize, files_by_hash[image_hash])
            if score_text(text) > SCAM_THRESHOLD:
                return check.add_evidence(images.IMAGE_TEXT_EVIDENCE)
    return check


def _read_files(paths: Sequence[Path]) -> dict[str, bytes]:
    """Return the content of each of `paths` by its perceptual hash, omitting nearly blank images."""
    files_by_hash = {}
    for path in paths:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        try:
            if image_hash := hash_image(data):
                files_by_hash[image_hash] = data
        except UnreadableImageError as error:
            raise WhosaidError(f"Can't read {path}: {error}") from None
    return files_by_hash
