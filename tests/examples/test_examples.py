"""The example canisters, built by their own toolchains and run by build/tally. `.ci/run examples` runs this."""

import itertools
import json
import os
import re
import subprocess
import unittest
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[2]
METER = Path(os.environ.get("TALLY_SHARED_DIR", TOP.parent / "shared")) / "ic/meter/run.mjs"
METHODS = {"for_update": "update", "for_composite_query": "query"}
# The flags that pick each cost model, by the meter's name for it.
MODELS = {"2026-07": (), "2025": ("--costs", "ic-2025")}
PAGE_CHARGE = 80_000
NO_ARGUMENTS = b"DIDL\0\0".hex()


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, cwd=TOP, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise AssertionError(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def call(canister: str, method: str, *flags: str) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(
        output_of("build/tally", "call", f"build/canisters/{canister}.wasm", method, "--json", *flags)
    )
    return report


def setUpModule() -> None:
    folders = ("counters-rust", "counters-motoko", "counters-typescript", "lock", "guestbook")
    output_of("examples/build.sh", *(f"examples/{folder}" for folder in folders))
    output_of("wat2wasm", "examples/counters-wat/counters.wat", "-o", "build/canisters/counters-wat.wasm")


class Advice(unittest.TestCase):
    def test_a_runtime_that_comes_linked_gets_no_linker_flags(self) -> None:
        for canister in ("counters-motoko", "counters-typescript"):
            report = output_of("build/tally", "profile", f"build/canisters/{canister}.wasm", "for_update", "--json")
            self.assertEqual(json.loads(report)["advice"], [])


class Counters(unittest.TestCase):
    def assert_about(self, value: float, expected: float) -> None:
        self.assertAlmostEqual(value / expected, 1, delta=0.1)

    def check_readings(self, canister: str, between_reads: range) -> None:
        for method in METHODS:
            with self.subTest(method=method, costs="ic-2026"):
                for message in call(canister, method)["messages"]:
                    (found,) = re.findall(r"counter 0 = (\d+), counter 1 = (\d+)", "\n".join(message["prints"]))
                    zero, one = map(int, found)
                    earlier = message["call_context_instructions"] - message["instructions"]
                    self.assertLess(zero, message["instructions"], "counter 0 starts afresh in each message")
                    pages, rest = divmod(one - zero - earlier, PAGE_CHARGE)
                    self.assertIn(rest, between_reads, "counter 1 adds the call context's earlier messages")
                    self.assertIn(pages * PAGE_CHARGE, range(message["page_instructions"] + 1))

            # Here no page charge hides the work in the readings.
            with self.subTest(method=method, costs="ic-2025"):
                messages = call(canister, method, *MODELS["2025"])["messages"]
                prints = "\n".join(line for each in messages for line in each["prints"])
                found = re.findall(r"(\w+): counter 0 = (\d+), counter 1 = (\d+)", prints)
                self.assertEqual([label for label, _, _ in found], ["before", "inside", "after", "inside", "after"])
                readings = [(int(zero), int(one)) for _, zero, one in found]
                work = readings[0][0]
                for messages, (zero, one) in enumerate(readings[::2], start=1):
                    self.assert_about(zero, work)
                    self.assert_about(one, messages * work)
                for zero, _ in readings[1::2]:
                    self.assertLess(zero, work / 50, "counter 0 starts afresh in a nested call")
                for zero, one in (readings[0], *readings[1::2]):
                    self.assertIn(one - zero, between_reads, "a new call context has nothing to add to counter 0")

    def test_wat(self) -> None:
        self.check_readings("counters-wat", range(200, 201))

    def test_rust(self) -> None:
        self.check_readings("counters-rust", range(200, 220))

    def test_motoko(self) -> None:
        self.check_readings("counters-motoko", range(200, 250))

    def test_typescript(self) -> None:
        # QuickJS interprets the second read.
        self.check_readings("counters-typescript", range(200, 6000))

    @unittest.skipUnless(METER.exists() or "CI" in os.environ, "needs the reference material in ../shared")
    def test_counts_and_replies_equal_the_reference_meter(self) -> None:
        for language in ("wat", "rust", "motoko", "motoko64", "typescript"):
            # Azle's init sets a timer that calls raw_rand, which the meter lacks. So the timer's export is renamed.
            canister = f"untimed-{language}"
            module = (TOP / f"build/canisters/counters-{language}.wasm").read_bytes()
            untimed = module.replace(b"canister_global_timer", b"disabled_global_timer", 1)
            (TOP / f"build/canisters/{canister}.wasm").write_bytes(untimed)
            for (method, kind), (profile, flags) in itertools.product(METHODS.items(), MODELS.items()):
                steps = (f"install build/canisters/{canister}.wasm {NO_ARGUMENTS}", f"{kind} 0 {method} {NO_ARGUMENTS}")
                metered = output_of("node", METER, "--profile", profile, *steps)
                counts = re.findall(r"^message: canister 0, (?!canister_(?:start|init)).*, (\d+) ", metered, re.M)
                for engine in ("jit", "interpreter"):
                    with self.subTest(canister=canister, method=method, engine=engine, profile=profile):
                        report = call(canister, method, "--engine", engine, *flags)
                        self.assertEqual([each["instructions"] for each in report["messages"]], list(map(int, counts)))
                        self.assertIn(f"reply: {report['reply_hex']}\n", metered)


class Profiles(unittest.TestCase):
    def test_stacks_sum_to_the_unprofiled_total(self) -> None:
        stacks = TOP / "build/example.folded"
        calls = [(f"counters-{language}", "for_update", "()") for language in ("wat", "rust", "motoko64", "typescript")]
        for canister, method, arguments in [*calls, ("lock", "with_lock", "(false)"), ("guestbook", "invite", "(99)")]:
            with self.subTest(canister=canister):
                plain = call(canister, method, arguments)
                profiled = call(canister, method, arguments, "--profile", str(stacks), "--slice", "1000")
                # An unprofiled call does not measure the collector apart.
                for message in profiled["messages"]:
                    message["collection_instructions"] = None
                self.assertEqual(profiled, plain)
                total = sum(int(line.rsplit(" ", 1)[1]) for line in stacks.read_text().splitlines())
                self.assertEqual(total, plain["instructions"])


class Lock(unittest.TestCase):
    def test_the_cleanup_callback_frees_the_lock(self) -> None:
        for engine in ("jit", "interpreter", "reference"):
            with self.subTest(engine=engine):
                lines = output_of("build/tally", "run", "examples/lock/lock.tally", "--json", "--engine", engine)
                trapping_call = json.loads(lines.splitlines()[1])
                self.assertIn("trapped with the lock held", trapping_call["reject_message"])
                self.assertIn("cleanup", trapping_call["messages"][-1]["entry"])


if __name__ == "__main__":
    unittest.main()
