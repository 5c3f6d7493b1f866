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


def least_costs(*scripts: str) -> list[tuple[float, int]]:
    """The scripts take turns, since the machine's speed drifts."""
    passes = [[cost_of(script) for script in scripts] for _ in range(1 if "--quick" in sys.argv else 5)]
    return [min(costs) for costs in zip(*passes, strict=True)]


if __name__ == "__main__":
    for job, script in JOBS.items():
        idle, usual, large = least_costs(INSTALL.format("e"), script(1000), script(10_000))
        for i, resource in enumerate(("time", "memory")):
            ratio = (large[i] - idle[i]) / (usual[i] - idle[i]) / 10
            print(
                json.dumps({"measure": f"{job}: {resource} per item, large / usual", "value": ratio, "at_most": LINEAR})
            )
