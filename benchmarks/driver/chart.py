"""The chart of run times: a bar for each engine's geometric mean, and a dot for each program."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from .engines import JIT
from .report import Bar

OURS, METERED, UNMETERED, INK = "#d9480f", "#4263eb", "#adb5bd", "#212529"


def draw(bars: list[Bar], path: Path) -> None:
    means = {bar.engine: bar.mean.value for bar in bars}
    bars = sorted(bars, key=lambda bar: means[bar.engine], reverse=True)
    figure = Figure(figsize=(8, 1.3 + 0.36 * len(bars)), layout="constrained")
    axes = figure.subplots()
    for row, bar in enumerate(bars):
        colour = OURS if bar.engine == JIT.name else METERED if bar.metered else UNMETERED
        axes.barh(row, means[bar.engine], height=0.62, color=colour)
        if bar.mean.low is not None and bar.mean.high is not None:
            axes.hlines(row + 0.2, bar.mean.low, bar.mean.high, color=INK, linewidth=1.5)
        axes.scatter(list(bar.ratios.values()), [row] * len(bar.ratios), s=9, color=INK, alpha=0.45, linewidths=0)
        ink = "white" if bar.metered else INK
        axes.annotate(f" {means[bar.engine]:.2f}", (0, row), va="center", color=ink, weight="bold")

    axes.set_yticks(range(len(bars)), [bar.engine for bar in bars])
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.axvline(1, color=INK, linewidth=0.6, linestyle=":")
    axes.set_title("Time of real programs, with unmetered TurboFan as 1 (shorter is faster)", loc="left", weight="bold")
    axes.set_xlabel("Bars are geometric means, with a line for the 95% interval; each dot is a program")
    kinds = {"metered, with page charges and rollback": OURS, "metered": METERED, "unmetered": UNMETERED}
    axes.legend(handles=[Patch(color=colour, label=label) for label, colour in kinds.items()], frameon=False)
    # The same figures give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "tally", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
