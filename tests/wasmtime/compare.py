"""Runs random modules on Wasmtime and on tally, and compares results, traps, globals and memory."""

import argparse
import statistics
import subprocess
import sys
import zlib
from itertools import zip_longest
from pathlib import Path

import wasmtime
from wasmtime import TrapCode

from tests.wasmtime.modules import make_module

# In tally's words.
TRAPS: dict[TrapCode | None, str] = {
    TrapCode.UNREACHABLE: "unreachable",
    TrapCode.MEMORY_OUT_OF_BOUNDS: "out of bounds memory access",
    TrapCode.TABLE_OUT_OF_BOUNDS: "out of bounds table access",
    TrapCode.INDIRECT_CALL_TO_NULL: "uninitialized element",
    TrapCode.BAD_SIGNATURE: "indirect call type mismatch",
    TrapCode.INTEGER_DIVISION_BY_ZERO: "integer divide by zero",
    TrapCode.INTEGER_OVERFLOW: "integer overflow",
    TrapCode.BAD_CONVERSION_TO_INTEGER: "invalid conversion to integer",
}
SMALL_PAGE = 4096
# A module that runs fewer instructions than this has tested little.
REAL_WORK = 2_000


def make_engine(canonical_nans: bool) -> wasmtime.Engine:
    config = wasmtime.Config()
    config.cranelift_nan_canonicalization = canonical_nans
    config.cranelift_opt_level = "none"
    config.parallel_compilation = False
    return wasmtime.Engine(config)


def outcome_of(store: wasmtime.Store, function: wasmtime.Func) -> str:
    try:
        results = function(store)
    except wasmtime.Trap as trap:
        return TRAPS.get(trap.trap_code, trap.message)
    words = results if isinstance(results, list) else [] if results is None else [results]
    return " ".join(["returned", *(f"{word % 2**64:x}" for word in words)])


def describe_memory(contents: bytearray) -> str:
    """The checksum covers the number and the bytes of each small page that is not all zero."""
    checksum = 0
    zeros = bytes(SMALL_PAGE)
    for start in range(0, len(contents), SMALL_PAGE):
        page = contents[start : start + SMALL_PAGE]
        if page != zeros:
            checksum = zlib.crc32(str(start // SMALL_PAGE).encode() + page, checksum)
    return f"memory: {len(contents)} bytes, {checksum:x}"


def run_on_wasmtime(engine: wasmtime.Engine, binary: bytes) -> list[str]:
    """What was seen, as runner.cpp writes it."""
    with wasmtime.Store(engine) as store, wasmtime.Module(engine, binary) as module:
        exports = wasmtime.Instance(store, module, []).exports(store)
        seen = [
            f"{name}: {outcome_of(store, item)}" for name, item in exports.items() if isinstance(item, wasmtime.Func)
        ]
        memory = exports["memory"]
        assert isinstance(memory, wasmtime.Memory)
        return [*seen, describe_memory(memory.read(store))]


def compare(runner: Path, path: Path, expected: list[str]) -> tuple[list[str], int]:
    """Gives the first difference in each of tally's ways of running, and the number of instructions."""
    ran = subprocess.run([runner, path], stdout=subprocess.PIPE, text=True, check=False, timeout=120)
    if ran.returncode != 0 or not ran.stdout:
        return [f"the runner ended with status {ran.returncode}"], 0
    differences = []
    counts = set()
    for line in ran.stdout.splitlines():
        way, instructions, *seen = line.split("\t")
        counts.add(int(instructions))
        unequal = [(ours, theirs) for ours, theirs in zip_longest(seen, expected) if ours != theirs]
        differences += [f"{way}\n    tally:    {ours}\n    Wasmtime: {theirs}" for ours, theirs in unequal[:1]]
    if len(counts) != 1:
        differences.append(f"tally's own counts differ: {sorted(counts)}")
    return differences, max(counts)


def can_fail(runner: Path, path: Path) -> bool:
    """Whether the comparison notices a Wasmtime that leaves NaNs as the processor makes them."""
    engine = make_engine(canonical_nans=False)
    for seed in range(100):
        path.write_bytes(make_module(seed))
        differences, _ = compare(runner, path, run_on_wasmtime(engine, path.read_bytes()))
        if any("Wasmtime: " in difference for difference in differences):
            return True
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner", type=Path, help="the program made of runner.cpp; modules that differ stay beside it")
    parser.add_argument("modules", type=int)
    parser.add_argument("first_seed", type=int, nargs="?", default=1)
    options = parser.parse_args()
    if options.modules < 1:
        parser.error("there must be at least one module")

    engine = make_engine(canonical_nans=True)
    counts = []
    calls = returns = failures = 0
    for seed in range(options.first_seed, options.first_seed + options.modules):
        path = options.runner.with_name(f"binaryen-{seed}.wasm")
        path.write_bytes(make_module(seed))
        expected = run_on_wasmtime(engine, path.read_bytes())
        differences, instructions = compare(options.runner, path, expected)
        counts.append(instructions)
        calls += len(expected) - 1
        returns += sum(": returned" in outcome for outcome in expected)
        if differences:
            failures += 1
            print(f"{path} differs:", *differences, sep="\n  ", flush=True)
        else:
            path.unlink()

    working = sum(count >= REAL_WORK for count in counts)
    print(f"{options.modules - failures} of {options.modules} modules agree with Wasmtime.")
    print(f"{returns} of {calls} calls returned. The median module ran {statistics.median_low(counts)} instructions,")
    print(f"and {working} ran at least {REAL_WORK}.")
    if 2 * working < options.modules or 2 * returns < calls:
        sys.exit("error: the modules do too little to test anything")
    if not can_fail(options.runner, options.runner.with_name(f"binaryen-control-{options.first_seed}.wasm")):
        sys.exit("error: the comparison does not notice a difference")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
