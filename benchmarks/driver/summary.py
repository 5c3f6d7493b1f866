"""The table that the manual's page opens with. A figure that stands there is left out of its own section."""

from dataclasses import replace

from .report import Findings, Table, figures_of, replace_figures

NAME = "summary"
# By section: its heading's anchor, and how the names of its headline measures begin.
HEADLINES = {
    "programs": ("real-programs", ("Real programs / ", "With page tracking")),
    "messages": ("short-messages", ("Short messages / ",)),
    "kernels": ("kernels", ("",)),
    "metering": ("what-metering-costs", ("`register` / `none`",)),
    "compilation": ("compiling-and-starting", ("Compile throughput / ",)),
}


def _rows_of(page: str) -> list[list[str]]:
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in figures_of(page, NAME).splitlines()[2:]]


def lift_headlines(page: str, name: str, findings: Findings) -> tuple[str, Findings]:
    """Gives the page with this section's rows of the summary replaced, and what is left for the section itself."""
    if name not in HEADLINES:
        return page, findings
    anchor, beginnings = HEADLINES[name]
    lifted = [measure for measure in findings.measures if measure.verdict and measure.measure.startswith(beginnings)]
    rows = [row for row in _rows_of(page) if not row[0].endswith(f"](#{anchor})")]
    rows += [[f"[{measure.measure}](#{anchor})", *measure.row()[1:]] for measure in lifted]
    order = [f"{each})" for each, _ in HEADLINES.values()]
    rows.sort(key=lambda row: order.index(row[0].rpartition("#")[2]))
    table = Table("", ["Measure", "Figure", "95% interval", "Target", "Verdict"], rows)
    rest = [measure for measure in findings.measures if measure not in lifted]
    return replace_figures(page, NAME, table.markdown()), replace(findings, measures=rest)
