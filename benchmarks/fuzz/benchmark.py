"""`tally fuzz` beside a client of tally-server, on one canister; and its memory. The driver runs this as a section."""

import json
import subprocess
import time
from collections.abc import Callable
from statistics import median

from benchmarks.server.benchmark import (
    BUILD,
    FIRST_CANISTER,
    QUICK,
    Client,
    call_of,
    installation,
    report,
    report_turns,
    resident_megabytes,
    server,
)

MODULE = BUILD / "canisters/shop-rust.wasm"
# The mended shop, so that the whole time goes to the search.
FUZZ = [
    *(str(BUILD / "tally"), "fuzz", str(MODULE), "--init-arg", "(opt true)"),
    *("--invariant", "stock_adds_up", "--allow", "only the shop itself", "--json"),
]
ORDER_OF_NOTHING = b"DIDL\x00\x01\x79\x00\x00\x00\x00"
NO_ARGUMENTS = b"DIDL\x00\x00"


def fuzzer_rate(seed: int, seconds: float) -> float:
    """Over the whole command. The checks of the invariant do not count as calls."""
    start = time.perf_counter()
    result = json.loads(subprocess.check_output([*FUZZ, "--seed", str(seed), "--time", str(seconds)]))
    calls: int = result["calls"]
    return calls / (time.perf_counter() - start)


def rate_of(call: Callable[[], object], seconds: float) -> float:
    start = time.perf_counter()
    calls = 0
    while time.perf_counter() - start < seconds:
        call()
        calls += 1
    return calls / (time.perf_counter() - start)


def rates() -> None:
    seconds = 0.2 if QUICK else 5
    order = call_of(FIRST_CANISTER, "order", ORDER_OF_NOTHING)
    check = call_of(FIRST_CANISTER, "stock_adds_up", NO_ARGUMENTS)
    fuzzer, updates, queries = [], [], []
    with server():
        client = Client()
        instance = client.instance_with_canister(installation(MODULE.read_bytes(), NO_ARGUMENTS))
        for seed in range(2 if QUICK else 9):
            fuzzer.append(fuzzer_rate(seed, seconds))
            updates.append(rate_of(lambda: client.update(instance, order), seconds / 5))
            queries.append(rate_of(lambda: client.send("POST", f"{instance}/read/query", check), seconds / 5))
    report("The fuzzer's calls", median(fuzzer), "/s")
    report_turns("The same / a client's updates", fuzzer, updates, at_least=10)
    report_turns("The same / a client's queries", fuzzer, queries)


def memory() -> None:
    seconds = 1 if QUICK else 600
    with subprocess.Popen([*FUZZ, "--seed", "0", "--time", str(seconds + 1)], stdout=subprocess.DEVNULL) as fuzzer:
        time.sleep(seconds / 10)
        early = resident_megabytes(fuzzer.pid)
        time.sleep(seconds * 9 / 10)
        late = resident_megabytes(fuzzer.pid)
    if fuzzer.returncode != 0:
        raise RuntimeError(f"the mended shop has exited with {fuzzer.returncode}")
    report("Memory after ten minutes", late, "MB")
    report("The same / that after one minute", late / early, at_most=1.1)


if __name__ == "__main__":
    subprocess.check_call(["examples/build.sh", "examples/shop-rust"])
    rates()
    memory()
