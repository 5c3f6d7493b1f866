"""Whether a script's time and memory grow in step with it, at ten times the usual size. The driver runs this."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

SCRIPT = Path("build/scaling.tally")
PEAK = Path("build/scaling-peak.txt")
INSTALL = "install {} ../benchmarks/server/echo.wat\n"
# A quadratic job would show ten here.
LINEAR = 1.5

JOBS: dict[str, Callable[[int], str]] = {
    "Calls in a script": lambda n: INSTALL.format("e") + "call e echo (1)\nexpect (1)\n" * 20 * n,
    "Canisters in a script": lambda n: "".join(INSTALL.format(f"e{i}") for i in range(n)),
    "Candid text to binary to text": lambda n: (
        INSTALL.format("e") + "call e echo (vec {" + 'record { a = 1; b = "two" };\n' * 30 * n + "})"
    ),
}


def cost_of(script: str) -> tuple[float, int]:
    SCRIPT.write_text(script)
    command = ["time", "--format=%M", f"--output={PEAK}", "build/tally", "run", str(SCRIPT)]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, int(PEAK.read_text())


def growth_of(script: Callable[[int], str]) -> list[float]:
    """One turn: how much the time and the memory of an item grow, beyond what the shortest script takes."""
    costs = [cost_of(text) for text in (INSTALL.format("e"), script(1000), script(10_000))]
    return [(large - idle) / (usual - idle) / 10 for idle, usual, large in zip(*costs, strict=True)]


if __name__ == "__main__":
    for job, script in JOBS.items():
        turns = [growth_of(script) for _ in range(1 if "--quick" in sys.argv else 7)]
        for resource, ratios in zip(("time", "memory"), zip(*turns, strict=True), strict=True):
            measure = f"{job}: {resource} per item, large / usual"
            print(json.dumps({"measure": measure, "turns": [ratios], "at_most": LINEAR}))
