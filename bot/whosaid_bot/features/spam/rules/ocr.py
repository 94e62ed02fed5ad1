"""Recognizes the text in an image with RapidOCR, which the `ocr` extra installs, and scores it."""

import os
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from whosaid_bot.features.spam.rules.image_decoding import decode_image
from whosaid_classifier.spam import SpamModel

SCAM_THRESHOLD = 2.6
"""The score above which an image's text is a scam's.

Ordinary screenshots exceed the threshold for messages, since an app's captions resemble advertising. This one lies
midway between the two classes in the earlier half of the data of benchmarks/images.py.
"""

_WINDOW_LENGTH = 200
_MIN_SIDE_PIXELS = 16
_SIDE_PIXELS = 1280
_DETECTION_SIDE_PIXELS = 640
_MIN_CONFIDENCE = 0.5
# Recognition time is proportional to a line's aspect ratio (width over height), about 4 ms per unit.
_MIN_ASPECT_RATIO = 3
"""Shorter lines are icons and one-word captions."""
_PADDED_ASPECT_RATIO = 6.7
"""The recognizer pads shorter lines to this."""
_ASPECT_RATIO_BUDGET = 220


def is_ocr_available() -> bool:
    """Return whether the `ocr` extra is installed."""
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


def score_text(recognized_text: str) -> float:
    """Return the highest text score of overlapping windows, so that an app's menus do not dilute a scam's sentences.

    It uses the pretrained model, because a guild's labels can raise ordinary screenshots above `SCAM_THRESHOLD`.
    """
    text, step = recognized_text.replace("\n", " "), _WINDOW_LENGTH // 2
    windows = [text[start : start + _WINDOW_LENGTH] for start in range(0, max(1, len(text) - step), step)]
    return max(check.text_score for check in SpamModel().predict_many(windows))


class TextRecognizer:
    """A single-threaded OCR engine. It takes about 400 MB, so the bot creates it only in a worker process."""

    def __init__(self) -> None:
        # By default ONNX Runtime uploads usage events to Microsoft. It reads this variable when it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        from rapidocr import RapidOCR

        model_directory = Path(str(files("rapidocr"))) / "models"
        self._engine = RapidOCR(
            params={
                "Global.log_level": "critical",
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                "EngineConfig.onnxruntime.inter_op_num_threads": 1,
                # Without explicit paths, RapidOCR downloads a model that is missing or has another checksum.
                "Det.model_path": str(max(model_directory.glob("*_det_*.onnx"))),
                "Rec.model_path": str(max(model_directory.glob("*_rec_*.onnx"))),
                "Det.limit_type": "max",
                "Det.limit_side_len": _DETECTION_SIDE_PIXELS,
                "Rec.rec_batch_num": 1,
            }
        )

    def recognize(self, data: bytes) -> str:
        """Return the longest lines of text in the image `data`, in reading order."""
        from rapidocr.main import RapidOCRError

        image = decode_image(data, _SIDE_PIXELS)
        image.thumbnail((_SIDE_PIXELS, _SIDE_PIXELS))
        if min(image.size) < _MIN_SIDE_PIXELS:
            return ""
        try:
            line_images, _ = self._engine.detect_and_crop(
                np.asarray(image)[..., ::-1].copy(), {"preprocess": {"ratio_h": 1.0, "ratio_w": 1.0}}
            )
        except RapidOCRError:
            return ""
        indexes = _select_lines([line.shape[1] / line.shape[0] for line in line_images])
        if not indexes:
            return ""
        result = self._engine.recognize_txt([line_images[index] for index in indexes])
        return "\n".join(
            text for text, score in zip(result.txts or (), result.scores, strict=True) if score >= _MIN_CONFIDENCE
        )


def _select_lines(aspect_ratios: list[float]) -> list[int]:
    """Return the sorted indexes of the longest lines that fit in `_ASPECT_RATIO_BUDGET`."""
    indexes, remaining_budget = [], float(_ASPECT_RATIO_BUDGET)
    for index, aspect_ratio in sorted(enumerate(aspect_ratios), key=lambda item: -item[1]):
        cost = max(aspect_ratio, _PADDED_ASPECT_RATIO)
        if aspect_ratio >= _MIN_ASPECT_RATIO and cost <= remaining_budget:
            indexes.append(index)
            remaining_budget -= cost
    return sorted(indexes)
