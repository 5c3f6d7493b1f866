"""Whether a script's time and memory grow in step with it, at ten times the usual size. The driver runs this."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

QUICK = "--quick" in sys.argv
SCRIPT = Path("build/scaling.tally")
PEAK = Path("build/scaling-peak.txt")
STATE = Path("build/scaling-state")
ECHO = "install {} ../benchmarks/server/echo.wat\n"
COUNTER = "install {} ../benchmarks/scaling/counter.wat\n"
SHORTEST = COUNTER.format("k") + "bench only k add\n"
LOG_LIMIT = "record { log_memory_limit = opt 2000000 }"
LARGE_LOG = f"call aaaaa-aa update_settings (record {{ canister_id = $k; settings = {LOG_LIMIT} }})\n"
# A quadratic job would show ten here.
LINEAR = 1.5
# Where the usual number of items adds less than this, their cost is lost in the noise.
LEAST_SECONDS = 0.002
LEAST_KILOBYTES = 1000

Script = Callable[[int], str]
Command = list[str]
RUN = ["run", str(SCRIPT)]
BENCH = ["bench", "--script", str(SCRIPT), "--persist"]
EVERY_FLAG = [
    RUN + flags
    for flags in (
        [],
        ["--state", str(STATE)],
        ["--json"],
        ["--trace"],
        ["--profile", "build/scaling.html"],
        ["--threads", "2"],
    )
]


def repeated(times: int, statement: str) -> str:
    return f"repeat {times}\n{statement.strip()}\nend\n"


JOBS: dict[str, tuple[Script, list[Command]]] = {
    "Calls in a script": (lambda n: ECHO.format("e") + "call e echo (1)\nexpect (1)\n" * 20 * n, [RUN]),
    "Candid text to binary to text": (
        lambda n: ECHO.format("e") + "call e echo (vec {" + 'record { a = 1; b = "two" };\n' * 30 * n + "})",
        [RUN],
    ),
    "Canisters, each called once": (
        lambda n: repeated(n, COUNTER.format("c$i")) + repeated(n, "call c$i add"),
        EVERY_FLAG,
    ),
    "Canisters, and as many rounds": (
        lambda n: repeated(n, COUNTER.format("c$i")) + repeated(n, "advance 1s"),
        EVERY_FLAG,
    ),
    "Calls in flight": (
        lambda n: COUNTER.format("k") + repeated(5 * n, "start x$i k add") + repeated(5 * n, "await x$i"),
        EVERY_FLAG,
    ),
    "Log lines": (lambda n: COUNTER.format("k") + LARGE_LOG + repeated(n, "call k print"), EVERY_FLAG),
    "Idle canisters beside a search": (
        lambda n: repeated(n, COUNTER.format("c$i")) + repeated(5, "start x$i c1 hop") + repeated(5, "await x$i"),
        [["explore", str(SCRIPT)]],
    ),
    "Benchmarks beside a baseline": (lambda n: COUNTER.format("k") + repeated(n, "bench b$i k add"), [BENCH]),
}


def cost_of(script: str, command: Command) -> tuple[float, int]:
    SCRIPT.write_text(script)
    shutil.rmtree(STATE, ignore_errors=True)
    line = ["time", "--format=%M", f"--output={PEAK}", "build/tally", *command]
    if command == BENCH:
        # A first run saves the baseline that the timed one reads.
        for results in SCRIPT.parent.glob(f"{SCRIPT.stem}_results*.yml"):
            results.unlink()
        subprocess.run(line, check=True, capture_output=True)
    start = time.perf_counter()
    subprocess.run(line, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start, int(PEAK.read_text())


def growth_of(script: Script, command: Command) -> list[float]:
    """One turn: how much the time and the memory of an item grow, beyond what the shortest script takes."""
    size = 20 if QUICK else 1000
    costs = [cost_of(text, command) for text in (SHORTEST, script(size), script(10 * size))]
    return [
        (large - idle) / max(usual - idle, least) / 10
        for idle, usual, large, least in zip(*costs, (LEAST_SECONDS, LEAST_KILOBYTES), strict=True)
    ]


if __name__ == "__main__":
    for job, (script, commands) in JOBS.items():
        by_command = [[growth_of(script, command) for _ in range(1 if QUICK else 5)] for command in commands]
        for position, resource in enumerate(("time", "memory")):
            ratios = max(([turn[position] for turn in turns] for turns in by_command), key=median)
            measure = f"{job}: {resource} per item, large / usual{', the worst flag' if len(commands) > 1 else ''}"
            print(json.dumps({"measure": measure, "turns": [ratios], "at_most": LINEAR}), flush=True)
