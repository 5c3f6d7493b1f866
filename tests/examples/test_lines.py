"""Lines, inlined functions and coverage, on Rust and C canisters with debug information."""

import json
import math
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

# Only the first arm runs. For size, the compiler shares some instructions between it and the last.
ARMS = """use std::hint::black_box;
enum Op { Add(u64), Multiply(u64), Negate, Text(String) }
#[inline(never)]
fn apply(x: u64, op: &Op) -> Result<u64, String> {
    match op {
        Op::Add(n) => Ok(x + n),
        Op::Multiply(n) => Ok(x * n),
        Op::Negate => Err("negative".to_string()),
        Op::Text(text) => {
            let n = text.parse::<u64>().map_err(|error| error.to_string())?;
            Ok(n)
        }
    }
}
#[export_name = "canister_update go"]
fn go() {
    black_box((Op::Multiply(2), Op::Negate, Op::Text(String::new())));
    for op in &black_box(vec![Op::Add(1)]) { black_box(apply(black_box(1), op).unwrap()); }
}"""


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

    def compile_c(self, name: str, text: str, *flags: str) -> Path:
        source = self.folder / f"{name}.c"
        source.write_text(text)
        output_of(
            "clang-16", "--target=wasm32", "-g", "-nostdlib", "-Wl,--no-entry", *flags, source, "-o", f"{source}.wasm"
        )
        return Path(f"{source}.wasm")

    def compile_rust(self, name: str, text: str, *flags: str) -> Path:
        source, module = self.folder / "lib.rs", self.folder / f"{name}.wasm"
        source.write_text(text)
        output_of("rustc", "--target=wasm32-unknown-unknown", "--crate-type=cdylib", *flags, source, "-o", module)
        return module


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
        divisions = 0
        for number in range(2000):
            for divisor in range(2, math.isqrt(number) + 1):
                divisions += 1
                if number % divisor == 0:
                    break
        for engine in ENGINES:
            report = tally("profile", PRIMES, "count", "(2000)", "--engine", engine)
            hottest = [("main.c", line_of(PRIMES_SOURCE, text)) for text in ("number % divisor", "divisor = 2;")]
            self.assertEqual(source_lines(report)[:2], hottest)
            # The line is a remainder, which costs 10, and six instructions that cost 1.
            self.assertEqual(report["lines"][0]["self"], 16 * divisions)
            inlined = {row["name"]: row["inlined"] for row in report["functions"]}
            self.assertEqual((inlined["divides"], inlined["is_prime"]), (True, False))

    def test_library_code_is_charged_to_the_line_that_led_to_it(self) -> None:
        call = (GUESTBOOK, "invite", "(600)")
        for engine in ENGINES:
            own = source_lines(tally("profile", *call, "--engine", engine))
            hottest = {
                ("guestbook/src/lib.rs", line_of(GUESTBOOK_SOURCE, text))
                for text in ("guests.contains", "guests.insert")
            }
            self.assertEqual(set(own[:2]), hottest)
        self.assertNotEqual(source_lines(tally("profile", *call, "--innermost-lines"))[0][0], "guestbook/src/lib.rs")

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

    def test_the_debug_information_of_the_standard_library_alone_does_not_spoil_a_comparison(self) -> None:
        plain, debug = self.compile_rust("plain", ARMS, "-O"), self.compile_rust("debug", ARMS, "-O", "-g")
        self.assertIn("has no lines of your own", tally("profile", plain, "go")["notes"][0])
        report = tally("profile", debug, "go", "--against", plain)
        self.assertIn("leaves out inlined functions", report["notes"][0])
        self.assertEqual([row["name"] for row in report["changes"] if 0 in (row["self"], row["self_before"])], [])

    def test_a_call_that_runs_into_its_limit_has_a_line(self) -> None:
        for engine in ENGINES:
            (message,) = tally("call", PRIMES, "count", "(90000)", "--limit", "3000000", "--engine", engine)["messages"]
            self.assertTrue(all(frame["line"] for frame in message["frames"]), message["frames"])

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


class SourceInPages(InFolder):
    def page(self, module: Path, *flags: str | Path) -> str:
        command = (TOP / "build/tally", "profile", module, "go", "-o", "page.html", *flags)
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertIn("did not reply", done.stderr)
        return (self.folder / "page.html").read_text()

    def test_a_module_that_was_built_in_the_project_shows_its_source(self) -> None:
        self.assertIn("negative", self.page(self.compile_rust("arms", ARMS, "-g", "-O")))
        text = """volatile int sink; // needle
            __attribute__((export_name("canister_update go"))) void go(void) { sink = 1; }"""
        self.assertIn("needle", self.page(self.compile_c("own", text)))

    def test_a_file_that_a_module_merely_names_stays_out(self) -> None:
        (self.folder / "private").mkdir()
        (self.folder / "private/keys.c").write_text('const char *key = "hunter2";\n' * 3)
        for name in ("private/keys.c", self.folder / "private/keys.c", "/proc/self/cwd/private/keys.c"):
            text = f"""#line 1 "{name}"
                volatile int sink; __attribute__((export_name("canister_update go"))) void go(void) {{ sink = 1; }}"""
            module = self.compile_c("stranger", text)
            self.assertNotIn("hunter2", self.page(module))
            self.assertIn("hunter2", self.page(module, "--source-root", self.folder))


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

    def test_an_arm_that_shares_code_with_one_that_ran(self) -> None:
        module = self.compile_rust("arms", ARMS, "-g", "-Copt-level=s")
        source = self.folder / "lib.rs"
        lines = self.coverage("profile", module, "go")[str(source)].lines
        self.assertEqual([lines[line_of(source, text)] for text in ("x + n", "x * n", "map_err")], [1, 0, 0])

    def test_a_module_that_was_built_elsewhere(self) -> None:
        module = self.compile_rust("moved", ARMS, "-g", f"--remap-path-prefix={self.folder}=/build")
        files = self.coverage("profile", module, "go", "--source-root", self.folder)
        self.assertEqual(list(files), [str(self.folder / "lib.rs")])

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
            "profile a go\nexpect reject\ncall b go\nexpect reject\ncall c count (10)\n"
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
