"""What a section finds, and its Markdown."""

import re
from dataclasses import dataclass, field

from .estimates import Estimate
from .process import BenchmarkError


def figure(value: float | None, missing: str = "absent") -> str:
    """Three significant digits, or all those before the point."""
    if value is None:
        return missing
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None or high is None else f"{figure(low)}–{figure(high)}"


def cell(estimate: Estimate | None) -> str:
    """Such as "1.20 (1.18–1.23)"."""
    if estimate is None:
        return ""
    ends = interval(estimate.low, estimate.high)
    return figure(estimate.value) + (f" ({ends})" if ends else "")


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        lines = [[cell.replace("|", "\\|") for cell in line] for line in (self.header, *self.rows)]
        first, *widths = (max(3, *map(len, column)) for column in zip(*lines, strict=True))
        lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
        padded = ([line[0].ljust(first), *map(str.rjust, line[1:], widths)] for line in lines)
        return (f"{self.title}:\n\n" if self.title else "") + "\n".join(f"| {' | '.join(line)} |" for line in padded)


@dataclass(frozen=True)
class Measure:
    """One figure, with its target if it has one. It has no value where a peer is absent."""

    measure: str
    value: float | None
    unit: str = "x"
    at_most: float | None = None
    at_least: float | None = None
    low: float | None = None
    high: float | None = None

    @staticmethod
    def of(
        measure: str,
        estimate: Estimate | None,
        unit: str = "x",
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> "Measure":
        if estimate is None:
            return Measure(measure, None, unit, at_most, at_least)
        return Measure(measure, estimate.value, unit, at_most, at_least, estimate.low, estimate.high)

    def _misses(self, value: float) -> bool:
        too_high = self.at_most is not None and value > self.at_most
        too_low = self.at_least is not None and value < self.at_least
        return too_high or too_low

    @property
    def verdict(self) -> str:
        if self.at_most is None and self.at_least is None:
            return ""
        if self.value is None:
            return "not measured"
        is_close = self.low is not None and self.high is not None and self._misses(self.low) != self._misses(self.high)
        return ("**missed**" if self._misses(self.value) else "met") + (", within noise" if is_close else "")

    def row(self) -> list[str]:
        bounds = (("at most", self.at_most), ("at least", self.at_least))
        target = ", ".join(f"{words} {bound:,g}" for words, bound in bounds if bound is not None)
        unit = "" if self.unit == "x" or self.value is None else f" {self.unit}"
        return [self.measure, figure(self.value) + unit, interval(self.low, self.high), target, self.verdict]


def table_of(measures: list[Measure], title: str = "") -> Table:
    return Table(
        title, ["Measure", "Figure", "95% interval", "Target", "Verdict"], [measure.row() for measure in measures]
    )


@dataclass(frozen=True)
class Bar:
    """An engine in the chart: its run time relative to the baseline, in the mean and on each program."""

    engine: str
    metered: bool
    mean: Estimate
    ratios: dict[str, float]


@dataclass
class Findings:
    measures: list[Measure]
    tables: list[Table] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)
    verdict: str = ""
    # For the chart of charges: nanoseconds by mode, and then by size of block.
    charges: dict[str, dict[int, Estimate]] = field(default_factory=dict)

    def markdown(self) -> str:
        tables = [table_of(self.measures), *self.tables]
        parts = [self.verdict, *(table.markdown() for table in tables if table.rows)]
        return "\n\n".join(filter(None, parts))


def _around_figures(page: str, name: str) -> tuple[str, str, str]:
    """Cuts the page within its two comments that name a section."""
    opening, closing = f"<!-- figures: {name} -->", f"<!-- end of {name} -->"
    found = re.search(f"{re.escape(opening)}(.*?){re.escape(closing)}", page, flags=re.DOTALL)
    if not found:
        raise BenchmarkError(f"the page has no place for {name}: add the lines {opening} and {closing}")
    return page[: found.start(1)], found[1], page[found.end(1) :]


def figures_of(page: str, name: str) -> str:
    return _around_figures(page, name)[1].strip()


def replace_figures(page: str, name: str, figures: str) -> str:
    before, _, after = _around_figures(page, name)
    return f"{before}\n\n{figures}\n\n{after}"
