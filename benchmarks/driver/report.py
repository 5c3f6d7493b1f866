"""What a section finds, and its Markdown."""

import re
from dataclasses import dataclass, field

from .process import BenchmarkError


def figure(value: float | None, missing: str = "absent") -> str:
    """Three significant digits, or all those before the point."""
    if value is None:
        return missing
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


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

    @property
    def verdict(self) -> str:
        if self.at_most is None and self.at_least is None:
            return ""
        if self.value is None:
            return "not measured"
        too_high = self.at_most is not None and self.value > self.at_most
        too_low = self.at_least is not None and self.value < self.at_least
        return "**missed**" if too_high or too_low else "met"

    def row(self) -> list[str]:
        bounds = (("at most", self.at_most), ("at least", self.at_least))
        target = ", ".join(f"{words} {bound:,g}" for words, bound in bounds if bound is not None)
        unit = "" if self.unit == "x" or self.value is None else f" {self.unit}"
        return [self.measure, figure(self.value) + unit, target, self.verdict]


def table_of(measures: list[Measure], title: str = "") -> Table:
    return Table(title, ["Measure", "Figure", "Target", "Verdict"], [measure.row() for measure in measures])


@dataclass(frozen=True)
class Bar:
    """An engine in the chart: its run time on each workload, relative to the baseline."""

    engine: str
    metered: bool
    ratios: dict[str, float]


@dataclass
class Findings:
    measures: list[Measure]
    tables: list[Table] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)

    def markdown(self) -> str:
        return "\n\n".join(table.markdown() for table in (table_of(self.measures), *self.tables))


def replace_figures(page: str, name: str, figures: str) -> str:
    """Replaces what stands between the page's two comments that name a section."""
    opening, closing = f"<!-- figures: {name} -->", f"<!-- end of {name} -->"
    page, found = re.subn(
        f"{re.escape(opening)}.*?{re.escape(closing)}",
        lambda _: f"{opening}\n\n{figures}\n\n{closing}",
        page,
        flags=re.DOTALL,
    )
    if not found:
        raise BenchmarkError(f"the page has no place for {name}: add the lines {opening} and {closing}")
    return page
