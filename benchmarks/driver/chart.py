"""The charts."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from .engines import JIT
from .estimates import Estimate
from .report import Bar

OURS, METERED, UNMETERED, INK = "#d9480f", "#4263eb", "#adb5bd", "#212529"


def draw(bars: list[Bar], path: Path) -> None:
    """Run times: a bar for each engine's geometric mean, and a dot for each program."""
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
    axes.set_title("Time of real programs, with TurboFan as 1 (shorter is faster)", loc="left", weight="bold")
    axes.set_xlabel("Bars are geometric means, with a line for the 95% interval; each dot is a program")
    kinds = {"metered, with page charges and rollback": OURS, "metered": METERED, "unmetered": UNMETERED}
    axes.legend(handles=[Patch(color=colour, label=label) for label, colour in kinds.items()], frameon=False)
    _save(figure, path)


def draw_charges(charges: dict[str, dict[int, Estimate]], path: Path) -> None:
    """The modes that call a function cost so much more than the inline ones that each kind has its own scale."""
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    panels = {
        "Inline": {"register": OURS, "memory": METERED, "control": UNMETERED},
        "Through a call": {"helper": "#2b8a3e", "interface": "#862e9c"},
    }
    for axes, (title, colours) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for mode, colour in colours.items():
            sizes, points = list(charges[mode]), charges[mode].values()
            axes.plot(sizes, [point.value for point in points], "o-", color=colour, markersize=4, label=mode)
            lows, highs = [point.low for point in points], [point.high for point in points]
            axes.fill_between(sizes, lows, highs, color=colour, alpha=0.25, linewidth=0)
        axes.set_xscale("log", base=2)
        axes.set_xticks(sizes, map(str, sizes))
        axes.axhline(0, color=INK, linewidth=0.6, linestyle=":")
        axes.spines[["top", "right"]].set_visible(False)
        axes.set(title=title, xlabel="Instructions in a block", ylabel="ns")
        axes.legend(frameon=False)
    figure.suptitle("Time of one charge, with its 95% interval", x=0.01, ha="left", weight="bold")
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    # The same figures give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "tally", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
