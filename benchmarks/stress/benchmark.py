"""Whether a command's cost stays in bounds when one thing about it is very large. The driver runs this."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SCRIPT = Path("build/stress.tally")
PEAK = Path("build/stress-peak.txt")
QUICK = "--quick" in sys.argv
# A quick run divides every size by this.
SHRINK = 50 if QUICK else 1


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_kilobytes: int


def install(canisters: int) -> str:
    return f"repeat {canisters}\ninstall relay$i ../benchmarks/stress/relay.wat\nend\n"


RING = install(128)


def cost_of(script: str, *flags: str) -> Cost:
    """A rejected call stops a script, and so fails the benchmark."""
    SCRIPT.write_text(script)
    command = ["time", "--format=%M", f"--output={PEAK}", "build/tally", "run", str(SCRIPT), *flags]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return Cost(time.perf_counter() - start, int(PEAK.read_text()))


def memory_of_many_messages(flag: str) -> float:
    # Each call is two messages: the callee's, and the callback.
    many, fewer = (f"{RING}call relay0 repeat ({calls // SHRINK} : nat32)\n" for calls in (1_000_000, 100_000))
    return cost_of(many, flag).peak_kilobytes / cost_of(fewer, flag).peak_kilobytes


def json_on_a_large_heap() -> float:
    script = f"{install(1)}call relay0 fill ({16_384 // SHRINK} : nat32)\n"
    script += "call relay0 descend (0 : nat32)\n" * 100
    return cost_of(script, "--json").seconds / cost_of(script).seconds


def deep_call_graph() -> float:
    """Both scripts make the same number of calls."""
    deep = f"{RING}call relay0 descend ({50_000 // SHRINK} : nat32)\n"
    shallow = RING + f"call relay0 descend ({5_000 // SHRINK} : nat32)\n" * 10
    flags = ("--counter-1", "call-graph")
    return cost_of(deep, *flags).seconds / cost_of(shallow, *flags).seconds


def rounds_beside_idle_canisters() -> float:
    """Each round is long enough for rent to be due. The time of installing the canisters is taken off."""
    rounds = f"repeat {2_000_000 // SHRINK}\nadvance 10s\nend\n"
    many, few = (
        cost_of(setup + rounds).seconds - cost_of(setup).seconds for setup in map(install, (10_000 // SHRINK, 10))
    )
    return many / few


# Each measure, with the most that it should be.
MEASURES: dict[str, tuple[Callable[[], float], float]] = {
    "Memory of `--json`, over 2,000,000 messages / over 200,000": (lambda: memory_of_many_messages("--json"), 1.1),
    "Memory of `--trace`, the same": (lambda: memory_of_many_messages("--trace"), 1.1),
    "Filling a 1 GiB heap and 100 small calls, with `--json` / without": (json_on_a_large_heap, 2),
    "Time of a call under `call-graph`, at depth 50,000 / at 5,000": (deep_call_graph, 2),
    "Time of a round, beside 10,000 idle canisters / beside 10": (rounds_beside_idle_canisters, 1.5),
}

if __name__ == "__main__":
    for measure, (one_turn, at_most) in MEASURES.items():
        turns = [one_turn() for _ in range(1 if QUICK else 7)]
        print(json.dumps({"measure": measure, "turns": [turns], "at_most": at_most}))
