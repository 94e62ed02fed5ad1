"""The chart for `whosaid evaluate --plot`."""

import warnings
from pathlib import Path

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure

from whosaid_bot.cli.support.terminal import escape_unprintable
from whosaid_bot.errors import WhosaidError
from whosaid_classifier.authors import Report

_COLOUR = "#4e9a8b"
_CJK_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Apple SD Gothic Neo", "Yu Gothic", "Malgun Gothic", "IPAGothic")


def save_plot(report: Report, confusions: list[tuple[str, int]], path: Path) -> None:
    """Save charts of `report`'s accuracy and calibration, and of `confusions`, to the image file `path`."""
    installed_fonts = set(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *(font for font in _CJK_FONTS if font in installed_fonts)]
    with rc_context({"font.family": fonts, "text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        try:
            _build_figure(report, confusions).savefig(path, dpi=120)
        except (OSError, ValueError) as error:
            raise WhosaidError(f"Can't write the picture {path}: {error}") from error


def _build_figure(report: Report, confusions: list[tuple[str, int]]) -> Figure:
    figure = Figure(figsize=(13, 4), layout="constrained")
    accuracy_axes, calibration_axes, confusion_axes = (figure.add_subplot(1, 3, index) for index in (1, 2, 3))

    rates = [report.baseline, report.top1, report.top3]
    bars = accuracy_axes.bar(["Most active member", "Top-1", "Top-3"], rates, color=["#aaaaaa", _COLOUR, _COLOUR])
    accuracy_axes.bar_label(bars, [f"{rate:.0%}" for rate in rates])
    accuracy_axes.set(title=f"Right on {report.messages:,} newer messages", ylim=(0, 1.08))

    calibration_axes.plot([0, 1], [0, 1], "--", color="#aaaaaa")
    predicted_probabilities = [probability for probability, _, _ in report.reliability]
    observed_accuracies = [fraction for _, fraction, _ in report.reliability]
    calibration_axes.plot(predicted_probabilities, observed_accuracies, "o-", color=_COLOUR)
    calibration_axes.set(title=f"Calibration error {report.calibration_error:.3f}", xlabel="Claimed", ylabel="Right")

    confusion_axes.barh(range(len(confusions)), [count for _, count in confusions], color=_COLOUR)
    confusion_axes.set_yticks(range(len(confusions)), [escape_unprintable(pair[:50]) for pair, _ in confusions])
    confusion_axes.set(title="Most often mistaken", xlabel="Messages")
    confusion_axes.invert_yaxis()
    return figure
