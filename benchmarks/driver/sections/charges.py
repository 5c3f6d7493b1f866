"""Nanoseconds a charge in each metering mode, from the program in benchmarks/charges/."""

import json

from ..estimates import Estimate
from ..process import BUILD, output_of
from ..report import Findings, Table
from ..timing import Plan

MODES = ["register", "memory", "helper", "interface", "control"]
DIFFERENCE = "memory_less_register"


def _cell(estimate: Estimate) -> str:
    """Half the interval's width is rounded up, so that the cell never claims more than was measured."""
    assert estimate.low is not None and estimate.high is not None
    return f"{estimate.value:z.3f} ± {(estimate.high - estimate.low) / 2 + 0.0005:.3f}"


def verdict(differences: dict[int, Estimate]) -> str:
    """In words, from the intervals of `memory` less `register` for each size of block."""
    wins = {size: each.value for size, each in differences.items() if each.low is not None and each.low > 0}
    losses = {size: -each.value for size, each in differences.items() if each.high is not None and each.high < 0}
    ties = [size for size in differences if size not in wins and size not in losses]

    def where(sizes: list[int]) -> str:
        if len(sizes) == len(differences):
            return "at every size of block"
        return f"at {'size' if len(sizes) == 1 else 'sizes'} {', '.join(map(str, sizes))}"

    def margin(gaps: dict[int, float]) -> str:
        least, most = f"{min(gaps.values()):.3f}", f"{max(gaps.values()):.3f}"
        return f"by {least if least == most else f'{least} to {most}'} ns a charge {where(list(gaps))}"

    if wins and losses:
        sentences = ["**On this processor neither the register nor memory is always the faster.**"]
    else:
        sentences = [f"**On this processor the register {'beats' if wins else 'does not beat'} memory.**"]
    if wins:
        sentences.append(f"The register is faster {margin(wins)}.")
    if losses:
        sentences.append(f"Memory is faster {margin(losses)}.")
    if ties:
        sentences.append(f"The 95% interval of their difference holds zero {where(ties)}.")
    return " ".join(sentences)


def charges(plan: Plan) -> Findings:
    columns: dict[str, dict[int, Estimate]] = {}
    for line in output_of(BUILD / "benchmarks/charges_benchmark", *(["--quick"] if plan.quick else [])).splitlines():
        fields = json.loads(line)
        size = fields.pop("size")
        for name, numbers in fields.items():
            columns.setdefault(name, {})[size] = Estimate(*numbers)
    table = Table(
        "Nanoseconds, with 95% intervals",
        ["Instructions", "Block under `none`", *(f"`{mode}`" for mode in MODES), "`memory` less `register`"],
        [
            [str(size), *(_cell(columns[name][size]) for name in ("block", *MODES, DIFFERENCE))]
            for size in columns["block"]
        ],
    )
    return Findings([], [table], verdict=verdict(columns[DIFFERENCE]), charges={mode: columns[mode] for mode in MODES})
