"""The OCR engine on unusual images, and the score of recognized text."""

from tests.support.images import HARMLESS_IMAGE_LINES, SCAM_IMAGE_LINES, encode_image, generate_photo
from whosaid_bot.features.spam.rules.ocr import SCAM_THRESHOLD, TextRecognizer, score_text


def test_images_without_text_or_with_an_extreme_shape_give_no_text():
    recognizer = TextRecognizer()
    for size in (1, 1), (1300, 1), (20, 1280), (1280, 20), (96, 96):
        assert recognizer.recognize(encode_image(generate_photo(1).resize(size))) == ""


def test_surrounding_text_does_not_hide_a_scam():
    padding = HARMLESS_IMAGE_LINES * 5
    assert score_text("\n".join([*padding, *SCAM_IMAGE_LINES, *padding])) > SCAM_THRESHOLD
    assert score_text("\n".join(padding)) < SCAM_THRESHOLD and score_text("") < SCAM_THRESHOLD
