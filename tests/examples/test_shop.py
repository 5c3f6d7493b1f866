"""`tally explore` and `tally fuzz` on the shop's planted bugs, and on its mended twin. `.ci/run examples` runs this."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BUILDS = ("shop-rust", "shop-motoko", "shop-motoko64")
# Under a second's worth. A number of runs gives the same result on every machine.
RUNS = "4000"


def tally(*arguments):
    return subprocess.run([TOP / "build/tally", *arguments], cwd=TOP, capture_output=True, text=True, check=False)


def setUpModule():
    subprocess.run(["examples/build.sh", "examples/shop-rust", "examples/shop-motoko"], cwd=TOP, check=True)


class Shop(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_exit(self, ran, status):
        self.assertEqual(ran.returncode, status, ran.stdout + ran.stderr)

    def script(self, name, build, init=""):
        text = (TOP / "examples/shop-rust" / name).read_text()
        path = self.folder / name
        path.write_text(
            text.replace("../../build/canisters/shop-rust.wasm", f'"{TOP}/build/canisters/{build}.wasm" {init}')
        )
        return path

    def fuzz(self, build, *flags):
        shop = (f"build/canisters/{build}.wasm", "--invariant", "stock_adds_up", "--allow", "only the shop itself")
        return tally("fuzz", *shop, "--runs", RUNS, "--json", *flags)

    def test_explore_finds_what_run_does_not(self):
        bugs = (("payout.tally", (), "and got (200"), ("lock.tally", ("--faults",), "and got (true)"))
        for build in BUILDS:
            for name, flags, failure in bugs:
                with self.subTest(build=build, script=name):
                    script = self.script(name, build)
                    self.assert_exit(tally("run", script), 0)
                    explored = tally("explore", script, "--json", *flags)
                    self.assert_exit(explored, 1)
                    replayed = tally("run", script, "--order", json.loads(explored.stdout)["order"])
                    self.assert_exit(replayed, 1)
                    self.assertIn(failure, replayed.stderr)

                    mended = tally("explore", self.script(name, build, "(opt true)"), "--json", *flags)
                    self.assertEqual(json.loads(mended.stdout)["result"], "passed")

    def test_fuzz_finds_the_overflow_and_the_broken_invariant(self):
        for build in BUILDS:
            for seed in range(10):
                with self.subTest(build=build, seed=seed):
                    fuzzed = self.fuzz(build, "--seed", str(seed), "--threads", "2", "-o", self.folder / "bug.tally")
                    self.assert_exit(fuzzed, 1)
                    findings = {finding["method"]: finding for finding in json.loads(fuzzed.stdout)["findings"]}
                    self.assertEqual(sorted(findings), ["stock_adds_up", "voucher_value"])
                    calls = [
                        line.split()[2]
                        for line in findings["stock_adds_up"]["script"].splitlines()
                        if line.startswith("call ")
                    ]
                    self.assertEqual(calls, ["order", "cancel", "ship", "stock_adds_up"])
                    for method, failure in (("stock_adds_up", "and got (false)"), ("voucher_value", "overflow")):
                        replayed = tally("run", findings[method]["file"])
                        self.assert_exit(replayed, 1)
                        self.assertIn(failure, replayed.stderr)

    def test_fuzz_finds_nothing_in_the_mended_shop(self):
        for build in BUILDS:
            with self.subTest(build=build):
                self.assert_exit(self.fuzz(build, "--seed", "1", "--init-arg", "(opt true)"), 0)
