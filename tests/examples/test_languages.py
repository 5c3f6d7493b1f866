"""Motoko by line, and TypeScript by its own functions."""

import json
import re
import shutil
import subprocess
import unittest

from test_examples import TOP, output_of
from test_lines import ENGINES, InFolder, line_of, tally

BOARD = TOP / "tests/examples/board/main.mo"
BOARDS = ("build/canisters/board-debug.wasm", "build/canisters/board64-debug.wasm")
CART = TOP / "tests/examples/cart/index.ts"
OLDER_AZLE = TOP / "tests/examples/older-azle"


def setUpModule():
    output_of("examples/build.sh", BOARD.parent)
    output_of("env", "DEBUG=1", "examples/build.sh", BOARD.parent)


def by_name(report):
    return {row["name"]: row for row in report["functions"]}


class Checks(InFolder):
    def profiles(self, *call):
        """What all the engines agree on. Its rows sum to the unprofiled count."""
        reports = [tally("profile", *call, "--engine", engine) for engine in ENGINES]
        self.assertEqual(reports[1:], reports[:1] * 2)
        plain = tally("call", *call[:3])["instructions"]
        for rows in ("lines", "functions"):
            self.assertEqual(sum(row["self"] for row in reports[0][rows]), plain)
        return reports[0]

    def script(self, text):
        (self.folder / "test.tally").write_text(text)
        return self.folder / "test.tally"


class Motoko(Checks):
    def test_the_costliest_line_comes_first_and_namesakes_are_apart(self):
        for module in BOARDS:
            report = self.profiles(module, "score", "(20000)")
            self.assertEqual(report["lines"][0]["line"], line_of(BOARD, "the costliest line"))
            self.assertEqual((report["notes"], report["warnings"]), ([], []))
            self.assertEqual({row["file"] for row in report["lines"] if row["line"]}, {"board/main.mo"})
            calls = {name: row["calls"] for name, row in by_name(report).items() if name.startswith("add")}
            plain, squares = line_of(BOARD, "n + 1"), line_of(BOARD, "var sum")
            self.assertEqual(calls, {"add (List.mo)": 1, f"add (main.mo:{plain})": 1, f"add (main.mo:{squares})": 2})
            place = f"anonymous (main.mo:{line_of(BOARD, 'the anonymous function')}:"
            self.assertEqual([row["calls"] for row in report["functions"] if row["name"].startswith(place)], [2])

    def test_a_line_that_never_ran_and_one_that_traps(self):
        for module in BOARDS:
            for engine in ENGINES:
                coverage = self.folder / "a.lcov"
                tally("profile", module, "score", "(5)", "--engine", engine, "-o", coverage)
                lines = dict(re.findall(r"^DA:(\d+),(\d+)$", coverage.read_text(), re.M))
                self.assertEqual(lines[str(line_of(BOARD, "the idle line"))], "0")
                self.assertEqual(lines[str(line_of(BOARD, "the costliest line"))], "7")
                (message,) = tally("call", module, "spend", "(9)", "--engine", engine)["messages"]
                first = next(frame for frame in message["frames"] if frame["line"])
                self.assertEqual(first["line"], line_of(BOARD, "the trapping line"))

    def test_the_page_has_the_source(self):
        tally("profile", BOARDS[1], "score", "(5)", "-o", self.folder / "a.html")
        self.assertIn("the idle line", (self.folder / "a.html").read_text())

    def test_without_lines_the_own_functions_come_first(self):
        for module in (name.replace("-debug", "") for name in BOARDS):
            summary = output_of("build/tally", "profile", module, "score", "(20000)")
            self.assertRegex(next(line for line in summary.splitlines() if "%  " in line), r"add \(func \d+\)$")
            self.assertIn("moc -g", summary)
            self.assertNotRegex(summary, "Cargo|B_mul|bigint")

    def test_a_comparison_follows_lines_that_moved(self):
        source = self.folder / "main.mo"
        source.write_text("\n\n\n\n\n" + BOARD.read_text().replace("i * i % 7", "i % 7"))
        output_of("node", "examples/motoko.mjs", source, self.folder / "new", "64", "-g")
        for old in (BOARDS[1], BOARDS[1].replace("-debug", "")):
            changes = tally("profile", self.folder / "new.wasm", "score", "(20000)", "--against", old)["changes"]
            own = [row for row in changes if re.match("add|anonymous", row["name"])]
            self.assertTrue(own)
            self.assertEqual([row["name"] for row in own if 0 in (row["total"], row["total_before"])], [])

    def test_a_branching_recursion_keeps_its_lines_and_fills_no_limit(self):
        source = self.folder / "main.mo"
        source.write_text("""persistent actor {
          func fibonacci(n : Nat) : Nat {
            if (n < 2) return n;
            let last = fibonacci(n - 1);
            last + fibonacci(n - 2);
          };
          public func go() : async Nat { fibonacci(26) };
        };""")
        output_of("node", "examples/motoko.mjs", source, self.folder / "new", "64", "-g")
        report = self.profiles(self.folder / "new.wasm", "go", "()")
        self.assertEqual((report["notes"], by_name(report)["fibonacci"]["calls"]), ([], 392_835))
        totals = {row["line"]: row["total"] for row in report["lines"]}
        # All but a few of the calls have each of the two lines somewhere on their stack.
        for line in (4, 5):
            self.assertAlmostEqual(totals[line] / by_name(report)["fibonacci"]["total"], 1, delta=0.001)

    def test_garbage_collection_is_a_cost_of_its_own(self):
        for module, word in zip(BOARDS, (4, 8), strict=True):
            report = self.profiles(module, "litter", "(100)")
            collection = report["messages"][0]["collection_instructions"]
            self.assertGreater(collection, 0)
            rows = [row["self"] for row in report["lines"] if row["file"] == "[garbage collection]"]
            self.assertEqual(rows, [collection])
            first = report["allocated"][0]
            self.assertEqual(first["line"], line_of(BOARD, "the littering line"))
            self.assertAlmostEqual(first["bytes"], 100 * 100_000 * word, delta=100 * 10 * word)
            for engine in ENGINES:
                (traced,) = tally("call", module, "litter", "(100)", "--trace", "--engine", engine)["messages"]
                self.assertEqual(traced, report["messages"][0])
            self.assertEqual(tally("profile", module, "litter", "(0)")["messages"][0]["collection_instructions"], 0)

    def test_a_benchmark_says_when_the_collector_is_the_reason(self):
        statements = f"install c {TOP / BOARDS[1]}\nrepeat %d\ncall c litter (1)\nend\nbench b c litter (2)\n"
        output_of("build/tally", "bench", "--script", self.script(statements % 72), "--persist")
        (result,) = tally("bench", "--script", self.script(statements % 76))["results"]
        self.assertEqual((result["status"], result["collection_instructions_before"]), ("regressed", 0))
        self.assertTrue(result["is_due_to_collection"])


class TypeScript(Checks):
    @classmethod
    def setUpClass(cls):
        output_of("examples/build.sh", CART.parent)
        if not (OLDER_AZLE / "node_modules").exists():
            output_of("npm", "ci", "--prefix", OLDER_AZLE, "--ignore-scripts")
        output_of("env", f"AZLE_PACKAGE={OLDER_AZLE}", "SUFFIX=-older", "examples/build.sh", CART.parent)

    def call(self, method, argument="()", module="build/canisters/cart.wasm"):
        return module, method, argument, "--source-root", CART.parent

    def test_each_kind_of_function_has_its_calls_and_its_line(self):
        expected = {
            "burn": (1, "function burn"),
            "mixed": (1, "async mixed"),
            "fibonacci": (177, "function fibonacci"),
            "countdown": (1, "function* countdown"),
            "refuse": (1, "const refuse"),
            "Cart.constructor": (1, "class Cart"),
            "Cart.get size": (1, "get size"),
            "Cart.#count": (1, "#count():"),
            "Cart.total": (1, "  total()"),
            "add": (7, "function add"),
            "ping": (1, "ping():"),
        }
        older = tally("profile", *self.call("mixed", module="build/canisters/cart-older.wasm"))
        for report in (self.profiles(*self.call("mixed")), older):
            self.assertEqual((report["functions"][0]["name"], report["lines"][0]["function"]), ("burn", "burn"))
            self.assertEqual((report["notes"], report["warnings"]), ([], []))
            own = {
                name: (row["calls"], row["file"], row["line"]) for name, row in by_name(report).items() if row["own"]
            }
            self.assertEqual(own.pop("Cart.total.(anonymous+1)")[:2], (7, "main.js"))
            self.assertEqual(own, {name: (n, "index.ts", line_of(CART, text)) for name, (n, text) in expected.items()})
            self.assertGreater(by_name(report)["mixed"]["total"], by_name(report)["burn"]["total"])

    def test_the_line_in_the_bundle(self):
        burn = by_name(tally("profile", *self.call("burn", "(10)")))
        bundle = (TOP / "build/azle/cart/.azle/main/main.js").read_text().split("\n")
        self.assertEqual(bundle[burn["burn"]["bundle_line"] - 1], "function burn(rounds) {")
        self.assertEqual(bundle[burn["default.burn"]["bundle_line"] - 1], "  burn(rounds) {")

    def test_a_trap(self):
        for module in ("build/canisters/cart.wasm", "build/canisters/cart-older.wasm"):
            report = tally("profile", *self.call("fail", module=module))
            self.assertEqual(report["status"], "rejected")
            self.assertEqual([by_name(report)[name]["calls"] for name in ("fail", "burn", "refuse")], [1, 1, 1])
            self.assertEqual(sum(row["self"] for row in report["lines"]), tally("call", module, "fail")["instructions"])

    def test_a_file_that_the_module_was_not_made_from_gives_neither_lines_nor_text(self):
        shutil.copy(TOP / "build/canisters/cart.wasm", self.folder)

        def page_with(text):
            (self.folder / "index.ts").write_text(text)
            command = (TOP / "build/tally", "profile", "cart.wasm", "mixed", "--json", "-o", "a.html")
            done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=True)
            return json.loads(done.stdout)["lines"][0]["file"], "hunter2" in (self.folder / "a.html").read_text()

        self.assertEqual(page_with(CART.read_text() + "// hunter2\n"), ("index.ts", True))
        self.assertEqual(page_with('function burn() { return "hunter2"; }\n'), ("main.js", False))

    def test_what_cannot_be_checked_gets_no_name(self):
        self.assertIn("have no name", tally("profile", *self.call("evaluated"))["warnings"][0])
        # Without this mark the heap is read as that of another QuickJS.
        module = self.folder / "other.wasm"
        module.write_bytes((TOP / "build/canisters/cart.wasm").read_bytes().replace(b"QuickJS-ng", b"QuickJS-xx"))
        report = tally("profile", module, "mixed")
        self.assertIn("have no name", report["warnings"][0])
        self.assertEqual([row["name"] for row in report["functions"] if row["bundle_line"]], [])
        self.assertEqual(sum(row["self"] for row in report["functions"]), report["instructions"])

    def test_a_benchmark_names_the_function_that_grew(self):
        statements = f"install c {TOP}/build/canisters/cart.wasm\nbench b c burn (%d : nat32)\n"
        output_of("build/tally", "bench", "--script", self.script(statements % 100), "--persist")
        (result,) = tally("bench", "--script", self.script(statements % 900))["results"]
        self.assertEqual(result["grown"][0]["function"], "burn")


class DebugFile(Checks):
    TEXT = """volatile int sink;
        __attribute__((export_name("canister_update go"))) void go(void) {
          sink = 7 / sink;
        }"""

    def module_naming(self, name):
        """It is in a folder of its own, and whole.c.wasm, one folder up, has its DWARF."""
        module = self.folder / "out/bare.wasm"
        module.parent.mkdir(exist_ok=True)
        output_of("wasm-strip", "--keep-section=name", self.compile_c("whole", self.TEXT), "-o", module)
        section = b"\x13external_debug_info" + bytes([len(name)]) + name.encode()
        module.write_bytes(module.read_bytes() + bytes([0, len(section)]) + section)
        return module

    def test_it_is_read_beside_the_module_or_in_the_project(self):
        module = self.module_naming("https://example.org/whole.c.wasm")
        self.assertEqual(tally("profile", module, "go", "--source-root", self.folder)["lines"][0]["line"], 3)
        shutil.move(self.folder / "whole.c.wasm", module.parent)
        self.assertEqual(tally("call", module, "go")["messages"][0]["frames"][0]["line"], 3)

    def test_it_is_refused_outside_and_for_other_code(self):
        (warning,) = tally("profile", self.module_naming("../whole.c.wasm"), "go")["warnings"]
        self.assertIn("../whole.c.wasm, and it is outside", warning)
        module = self.module_naming("other.wasm")
        shutil.move(self.compile_c("other", self.TEXT.replace("7", "8")), module.parent / "other.wasm")
        self.assertIn("its code is not the module's", tally("profile", module, "go")["warnings"][0])


if __name__ == "__main__":
    unittest.main()
