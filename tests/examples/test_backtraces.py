"""Backtraces of Rust and C canisters that were built with debug information. `.ci/run examples` runs this."""

import itertools
import json
import os
import re
import subprocess
import unittest
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[2]
ENGINES = ("jit", "interpreter", "reference")


def setUpModule() -> None:
    command = ("examples/build.sh", "examples/primes-c", "examples/guestbook")
    subprocess.run(command, cwd=TOP, env={**os.environ, "DEBUG": "1"}, check=True)
    subprocess.run(command, cwd=TOP, check=True)


def line_of(source: str, text: str) -> int:
    lines = (TOP / "examples" / source).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, start=1) if text in line)
    return number


class Backtraces(unittest.TestCase):
    def trap(self, canister: str, *arguments: str) -> tuple[dict[str, Any], str]:
        """The message that trapped, and standard error."""
        command = ("build/tally", "call", f"build/canisters/{canister}.wasm", *arguments, "--json")
        done = subprocess.run(command, cwd=TOP, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 1, done.stderr)
        return json.loads(done.stdout)["messages"][-1], done.stderr

    def test_a_division_in_an_inlined_c_function(self) -> None:
        division = line_of("primes-c/main.c", "return whole / parts")
        call = line_of("primes-c/main.c", "share(limit, ")
        for canister, engine in itertools.product(("primes-c-debug", "primes-c64-debug"), ENGINES):
            with self.subTest(canister=canister, engine=engine):
                message, text = self.trap(canister, "mean_gap", "(2 : nat32)", "--engine", engine)
                places = [(frame["name"], frame["inlined"], frame["line"]) for frame in message["frames"]]
                self.assertEqual(places[:2], [("share", True, division), ("mean_gap", False, call)])
                self.assertRegex(text, rf"at share \(\S*main.c:{division}\)\n +at mean_gap \(\S*main.c:{call}\)\n")

    def test_a_rust_panic_starts_at_the_line_that_its_message_names(self) -> None:
        for engine, flags in itertools.product(ENGINES, ((), ("--profile", "build/panic.folded"))):
            with self.subTest(engine=engine, flags=flags):
                message, text = self.trap("guestbook-debug", "sign", "--arg-hex", "00", "--engine", engine, *flags)
                (line,) = re.findall(r"src/lib.rs:(\d+):", message["trap"])
                self.assertEqual(int(line), line_of("guestbook/src/lib.rs", "fn sign(name") - 1)
                self.assertTrue(message["frames"][0]["file"].endswith("src/lib.rs"), text)
                self.assertEqual(message["frames"][0]["line"], int(line))
                self.assertEqual(text.count("Panicked at"), 1)

    def test_the_machinery_is_left_out_without_debug_information_too(self) -> None:
        message, text = self.trap("guestbook", "sign", "--arg-hex", "00")
        self.assertIn("panicking", " ".join(message["backtrace"]))
        self.assertNotRegex(text, "panicking|unwrap_failed")
        self.assertIn("sign", text.split("\n    at ", 1)[1])

    def test_damaged_debug_information_gives_names_alone(self) -> None:
        module = (TOP / "build/canisters/primes-c-debug.wasm").read_bytes()
        start = module.index(b".debug_info") + len(b".debug_info")
        (TOP / "build/canisters/damaged.wasm").write_bytes(module[:start] + b"\xff" * 32 + module[start + 32 :])
        message, _ = self.trap("damaged", "mean_gap", "(2 : nat32)")
        self.assertEqual((message["frames"][0]["name"], message["frames"][0]["line"]), ("mean_gap", None))


if __name__ == "__main__":
    unittest.main()
