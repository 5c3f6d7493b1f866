"""Lines, inlined functions and coverage, on Rust and C canisters with debug information."""

import json
import re
import subprocess
import tempfile
import unittest
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from test_examples import TOP, output_of

ENGINES = ("jit", "interpreter", "reference")
PRIMES = "build/canisters/primes-c-debug.wasm"
GUESTBOOK = "build/canisters/guestbook-debug.wasm"
PRIMES_SOURCE = TOP / "examples/primes-c/main.c"
GUESTBOOK_SOURCE = TOP / "examples/guestbook/src/lib.rs"


def setUpModule() -> None:
    output_of("env", "DEBUG=1", "examples/build.sh", "examples/primes-c", "examples/guestbook")


def line_of(source: Path, text: str) -> int:
    (number,) = (number for number, line in enumerate(source.read_text().splitlines(), start=1) if text in line)
    return number


def tally(*arguments: str | Path) -> dict[str, Any]:
    """What a call reports, whether it replies or not."""
    done = subprocess.run(("build/tally", *arguments, "--json"), cwd=TOP, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        raise AssertionError(done.stderr)
    report: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return report


def source_lines(report: dict[str, Any]) -> list[tuple[str, int]]:
    """The hottest first."""
    return [(row["file"], row["line"]) for row in report["lines"] if row["line"] != 0]


@dataclass
class CoveredFile:
    lines: dict[int, int] = field(default_factory=dict)
    calls: dict[str, int] = field(default_factory=dict)
    starts: dict[str, int] = field(default_factory=dict)


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def compile_c(self, name: str, text: str) -> Path:
        source = self.folder / f"{name}.c"
        source.write_text(text)
        output_of("clang-16", "--target=wasm32", "-g", "-nostdlib", "-Wl,--no-entry", source, "-o", f"{source}.wasm")
        return Path(f"{source}.wasm")


class Lines(InFolder):
    def test_lines_sum_to_the_unprofiled_count(self) -> None:
        calls = [
            (PRIMES, "count", "(2000)"),
            ("build/canisters/primes-c64-debug.wasm", "count", "(2000)"),
            (PRIMES, "mean_gap", "(1)"),
            (PRIMES, "count", "(2000)", "--limit", "300000"),
            (GUESTBOOK, "invite", "(60)"),
            (GUESTBOOK, "invite", "(60)", "--costs", "ic-2025"),
            (GUESTBOOK, "invite", "(3000)", "--costs", "unit", "--limit", "100000"),
        ]
        for call in calls:
            plain = tally("call", *call)["instructions"]
            reports = [tally("profile", *call, "--engine", engine) for engine in ENGINES]
            with self.subTest(call=call):
                for report in (*reports, tally("profile", *call, "--innermost-lines")):
                    self.assertEqual(sum(row["self"] for row in report["lines"]), plain)
                    self.assertEqual(sum(row["self"] for row in report["functions"]), plain)
                    self.assertTrue(source_lines(report))
                self.assertEqual(reports[0]["lines"], reports[1]["lines"])
                self.assertEqual(reports[0]["lines"], reports[2]["lines"])

    def test_the_hot_line_of_c(self) -> None:
        for engine in ENGINES:
            report = tally("profile", PRIMES, "count", "(2000)", "--engine", engine)
            hottest = [("main.c", line_of(PRIMES_SOURCE, text)) for text in ("divisor = 2;", "number % divisor")]
            self.assertEqual(source_lines(report)[:2], hottest)
            inlined = {row["name"]: row["inlined"] for row in report["functions"]}
            self.assertEqual((inlined["divides"], inlined["is_prime"]), (True, False))

    def test_library_code_is_charged_to_the_line_that_led_to_it(self) -> None:
        call = (GUESTBOOK, "invite", "(600)")
        for engine in ENGINES:
            own = source_lines(tally("profile", *call, "--engine", engine))
            hottest = {("src/lib.rs", line_of(GUESTBOOK_SOURCE, text)) for text in ("guests.contains", "guests.insert")}
            self.assertEqual(set(own[:2]), hottest)
        self.assertNotEqual(source_lines(tally("profile", *call, "--innermost-lines"))[0][0], "src/lib.rs")

    def test_inlined_functions_leave_the_totals_of_the_others_alone(self) -> None:
        call = ("profile", PRIMES, "count", "(2000)")
        by_function = tally(*call, "--by-function", "-o", self.folder / "functions.folded")
        by_line = tally(*call, "-o", self.folder / "lines.folded")
        self.assertEqual(source_lines(by_function), [])
        self.assertEqual(
            {row["name"]: (row["total"], row["calls"]) for row in by_line["functions"] if not row["inlined"]},
            {row["name"]: (row["total"], row["calls"]) for row in by_function["functions"]},
        )
        self.assertIn(";is_prime;divides ", (self.folder / "lines.folded").read_text())
        self.assertNotIn("divides", (self.folder / "functions.folded").read_text())

    def test_a_module_with_lines_equals_itself_without_them(self) -> None:
        output_of("examples/build.sh", "examples/primes-c")
        report = tally("profile", PRIMES, "count", "(200)", "--against", "build/canisters/primes-c.wasm")
        self.assertEqual((report["instructions_before"], report["changes"]), (report["instructions"], []))

    def test_benchmarks_keep_the_functions_of_the_module(self) -> None:
        script = self.folder / "bench.tally"
        script.write_text(f"install c {TOP / PRIMES}\nbench count c count (200)\n")
        output_of("build/tally", "bench", "--script", script, "--persist", "--profile", self.folder / "a.folded")
        (functions,) = self.folder.glob("*.functions.yml")
        self.assertIn("is_prime", functions.read_text())
        self.assertNotIn("divides", functions.read_text())

    def test_damaged_debug_information_gives_a_warning_and_functions(self) -> None:
        module = bytearray((TOP / PRIMES).read_bytes())
        start = module.index(b".debug_info") + len(".debug_info")
        module[start : start + 32] = b"\xfe" * 32
        damaged = self.folder / "damaged.wasm"
        damaged.write_bytes(module)
        report = tally("profile", damaged, "count", "(2000 : nat32)")
        self.assertIn("profiled by function", report["warnings"][0])
        self.assertEqual(report["functions"][0]["name"], "is_prime")
        self.assertEqual(sum(row["self"] for row in report["lines"]), report["instructions"])


class Coverage(InFolder):
    def coverage(self, *arguments: str | Path) -> dict[str, CoveredFile]:
        path = self.folder / "coverage.lcov"
        tally(*arguments, "--profile", path)
        files: dict[str, CoveredFile] = {}
        for record in path.read_text().split("end_of_record\n")[:-1]:
            (name,) = re.findall(r"^SF:(.*)$", record, re.M)
            self.assertNotIn(name, files)
            files[name] = CoveredFile(
                {int(line): int(count) for line, count in re.findall(r"^DA:(\d+),(\d+)$", record, re.M)},
                {function: int(count) for count, function in re.findall(r"^FNDA:(\d+),([^,\n]+)$", record, re.M)},
                {function: int(line) for line, function in re.findall(r"^FN:(\d+),([^,\n]+)$", record, re.M)},
            )
            self.check_as_lcov_2_does(files[name])
        return files

    def check_as_lcov_2_does(self, file: CoveredFile) -> None:
        """A function reaches as far as the next one, and has run exactly if one of its lines has."""
        self.assertEqual(file.calls.keys(), file.starts.keys())
        for function, start in file.starts.items():
            end = min((other for other in file.starts.values() if other > start), default=max(file.lines) + 1)
            self.assertIn(start, file.lines)
            self.assertEqual(file.calls[function] != 0, any(file.lines.get(line) for line in range(start, end)))

    def test_c(self) -> None:
        for engine in ENGINES:
            file = self.coverage("profile", PRIMES, "count", "(100)", "--engine", engine)[str(PRIMES_SOURCE)]
            self.assertEqual(file.lines[line_of(PRIMES_SOURCE, "too high")], 0)
            self.assertEqual(file.lines[line_of(PRIMES_SOURCE, "reply_nat32(primes_below")], 1)
            self.assertEqual([file.calls[name] for name in ("is_prime", "count", "mean_gap", "share")], [100, 1, 0, 0])

    def test_rust_and_genhtml(self) -> None:
        for engine in ENGINES:
            files = self.coverage("profile", GUESTBOOK, "sign", '("a")', "--engine", engine)
            self.assertEqual(list(files), [str(GUESTBOOK_SOURCE)])
            file = files[str(GUESTBOOK_SOURCE)]
            self.assertEqual(file.lines[line_of(GUESTBOOK_SOURCE, "guests.contains")], 1)
            self.assertEqual(file.lines[line_of(GUESTBOOK_SOURCE, "sign(format!")], 0)
            self.assertEqual([file.calls[f"guestbook::{name}"] for name in ("has_signed", "sign_all")], [1, 0])
        summary = output_of("genhtml", "-o", self.folder / "html", self.folder / "coverage.lcov")
        self.assertIn(f"({sum(map(bool, file.lines.values()))} of {len(file.lines)} lines)", summary)
        self.assertIn(f"({sum(map(bool, file.calls.values()))} of {len(file.calls)} functions)", summary)

    def test_installations_traps_and_several_modules(self) -> None:
        text = """volatile int zero, sink;
            __attribute__((export_name("canister_init"))) void init(void) { sink = 1; }
            void divide(void) {
              sink = sink / zero;
              sink = 2;
            }
            __attribute__((export_name("canister_update go"))) void go(void) {
              divide();
              sink = 3;
            }"""
        module = self.compile_c("trap", text)
        script = self.folder / "test.tally"
        script.write_text(
            f"install a {module}\ninstall b {module}\ninstall c {TOP / PRIMES}\n"
            "profile a go\nexpect-reject\ncall b go\nexpect-reject\ncall c count (10)\n"
        )
        for engine in ENGINES:
            files = self.coverage("run", script, "--engine", engine)
            lines = files[str(self.folder / "trap.c")].lines
            self.assertEqual([lines[number] for number in (2, 4, 5, 8, 9)], [2, 2, 0, 2, 0])
            self.assertEqual(files[str(PRIMES_SOURCE)].calls["is_prime"], 10)

    def test_a_path_stays_data(self) -> None:
        text = """#line 1 "a,b\\nDA:9,9\\nend_of_record\\n.c"
            volatile int sink; __attribute__((export_name("canister_update go"))) void go(void) { sink = 1; }"""
        ((path, file),) = self.coverage("profile", self.compile_c("path", text), "go").items()
        self.assertTrue(path.endswith(r"/a,b\x0aDA:9,9\x0aend_of_record\x0a.c"), path)
        self.assertEqual(file.lines, {1: 1})


if __name__ == "__main__":
    unittest.main()
