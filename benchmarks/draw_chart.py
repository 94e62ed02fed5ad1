"""Draws docs/accuracy.png from the two accuracy tables in docs/figures.md.

python -m benchmarks.draw_chart
"""

from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"


def parse_table(page: str, heading: str) -> list[tuple[str, float, float]]:
    """Each set's name, our figure and the best peer's."""
    rows = page.split(heading)[1].split("\n\n")[0].splitlines()[2:]
    return [(cells[1].strip(), float(cells[2]), float(cells[3])) for cells in (row.split("|") for row in rows)]


def main() -> None:
    page = (DOCS / "figures.md").read_text("utf-8")
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    charts = {"Authors: top-1": "| Set | Top-1 |", "Spam: Matthews correlation": "| Set | MCC |"}
    for axes, (title, heading) in zip(figure.subplots(1, 2, width_ratios=(1, 2)), charts.items(), strict=True):
        names, own_scores, peer_scores = zip(*parse_table(page, heading), strict=True)
        for shift, label, values, colour in (
            (-0.2, "whosaid", own_scores, "#4e9a8b"),
            (0.2, "Best peer", peer_scores, "#aaaaaa"),
        ):
            bars = axes.bar([index + shift for index in range(len(names))], values, 0.4, label=label, color=colour)
            axes.bar_label(bars, fmt="%.3f", fontsize=8)
        axes.set_xticks(range(len(names)), names, fontsize=8)
        axes.set_title(title)
        axes.margins(y=0.1)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(DOCS / "accuracy.png", dpi=100)


if __name__ == "__main__":
    main()
