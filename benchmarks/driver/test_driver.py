"""The driver's statistics, that it notices wrong answers, and that the sandbox keeps what tally keeps."""

import random
import unittest
from dataclasses import replace
from pathlib import Path
from unittest import mock

from . import ledger
from .engines import JIT, SANDBOX, Peer, Tally, compiled_for_sandbox
from .estimates import Estimate, mean_of, median_of
from .process import WORKLOADS, BenchmarkError, assemble
from .report import Findings, Measure, figures_of
from .sections.charges import verdict
from .summary import lift_headlines
from .timing import Plan, time_engines
from .workloads import KERNELS, Build, Workload, listed_workloads


class Charges(unittest.TestCase):
    def test_the_verdict_follows_the_intervals(self) -> None:
        win, tie, loss = Estimate(0.2, 0.1, 0.3), Estimate(0.2, -0.1, 0.5), Estimate(-0.2, -0.3, -0.1)
        self.assertIn("register beats memory", verdict({1: win, 2: win}))
        self.assertIn("faster by 0.200 ns a charge at size 1.", verdict({1: win, 2: tie}))
        self.assertIn("does not beat memory", verdict({1: tie, 2: tie}))
        self.assertIn("does not beat memory.** Memory is faster", verdict({1: tie, 2: loss}))
        self.assertIn("neither", verdict({1: win, 2: loss}))


class Summary(unittest.TestCase):
    def test_a_section_replaces_only_its_own_headlines(self) -> None:
        page = "<!-- figures: summary -->\n<!-- end of summary -->"
        other = Measure("`memory` / `register`", 1.02)
        page, rest = lift_headlines(page, "metering", Findings([Measure("`register` / `none`", 1.5, at_most=1), other]))
        self.assertEqual(rest.measures, [other])
        for value in (2.5, 3.5):
            page, _ = lift_headlines(page, "kernels", Findings([Measure("simd", value, at_most=1)]))
        rows = figures_of(page, "summary").splitlines()[2:]
        self.assertEqual([row.split("|")[2].strip() for row in rows], ["3.50", "1.50"])


class Intervals(unittest.TestCase):
    def test_a_median_has_the_ranks_of_the_sign_tests_table(self) -> None:
        for count, ranks in {5: (None, None), 6: (1, 6), 9: (2, 8), 17: (5, 13), 100: (40, 61)}.items():
            self.assertEqual(median_of(range(count, 0, -1)), Estimate((count + 1) / 2, *ranks))

    def test_a_mean_is_geometric_and_ignores_a_wild_turn(self) -> None:
        self.assertAlmostEqual(mean_of([[2, 2, 900], [8, 8, 8]]).value, 4)

    def test_a_means_interval_is_narrow_and_nearly_always_holds_the_truth(self) -> None:
        noise = random.Random(1)
        held = 0
        for _ in range(20):
            mean = mean_of([[truth * noise.lognormvariate(0, 0.1) for _ in range(17)] for truth in (1, 2, 4)])
            assert mean.low and mean.high
            self.assertLess(mean.high / mean.low, 1.15)
            held += mean.low <= 2 <= mean.high
        self.assertGreaterEqual(held, 17)

    def test_a_verdict_says_when_the_target_is_inside_the_interval(self) -> None:
        verdicts = [Measure.of("", Estimate(1, 0.9, 1.1), at_most=bound).verdict for bound in (0.8, 0.95, 1.05, 1.2)]
        self.assertEqual(verdicts, ["**missed**", "**missed**, within noise", "met, within noise", "met"])


class OnAnotherKernel(Tally):
    def module_of(self, workload: Workload) -> Path:
        return replace(workload, source=KERNELS / "keccak.c").canister()


class ClaimingTheDefaultPrices(Tally):
    @property
    def counting(self) -> str | None:
        return JIT.counting


def listed(name: str) -> list[Workload]:
    return [workload for workload in listed_workloads() if workload.name == name]


class Checks(unittest.TestCase):
    def test_engines_that_disagree_fail_the_run(self) -> None:
        workloads = [Workload("sha1", Build.C_32, KERNELS / "sha1.c", rounds=1)]
        wrong = {"replies": OnAnotherKernel("wrong"), "counts": ClaimingTheDefaultPrices("wrong", ("--costs=unit",))}
        for what, engine in wrong.items():
            with self.assertRaisesRegex(BenchmarkError, f"{what} of sha1 .* differ"):
                time_engines(Plan(workloads, quick=True), workloads, {JIT: 1, engine: 1})

    def test_a_ledger_that_differs_from_its_model_fails_the_run(self) -> None:
        workloads = listed("transfer (Rust 3)")
        # Only the audit sees a wrong time, since it is only in the blocks.
        for constant, place in {"FEE": "first call", "TIME": "audit"}.items():
            with (
                mock.patch.object(ledger, constant, 5),
                self.assertRaisesRegex(BenchmarkError, f"replies of transfer .* {place}, message .* differ"),
            ):
                time_engines(Plan(workloads, quick=True), workloads, {JIT: 1})


# Both methods change a global, both memories and their sizes, and reply with what they then find.
COUNTERS = """(module
  (import "ic0" "msg_reply_data_append" (func $append (param i32 i32)))
  (import "ic0" "msg_reply" (func $reply))
  (import "ic0" "stable64_grow" (func $grow (param i64) (result i64)))
  (import "ic0" "stable64_read" (func $read (param i64 i64 i64)))
  (import "ic0" "stable64_write" (func $write (param i64 i64 i64)))
  (memory 2)
  (global $count (mut i32) (i32.const 0))
  (data (i32.const 65536) "\\10")
  (func $add (param $at i32) (result i32)
    (i32.store8 (local.get $at) (i32.add (i32.load8_u (local.get $at)) (i32.const 1)))
    (i32.load8_u (local.get $at)))
  (func $count
    (global.set $count (i32.add (global.get $count) (i32.const 1)))
    (i32.store8 (i32.const 0) (global.get $count))
    (i32.store8 (i32.const 1) (call $add (i32.const 65536)))
    (i32.store8 (i32.const 2) (memory.grow (i32.const 1)))
    (i32.store8 (i32.const 3) (call $add (i32.shl (i32.load8_u (i32.const 2)) (i32.const 16))))
    (i64.store8 (i32.const 4) (call $grow (i64.const 1)))
    (call $read (i64.const 5) (i64.const 9) (i64.const 1))
    (drop (call $add (i32.const 5)))
    (call $write (i64.const 9) (i64.const 5) (i64.const 1))
    (call $append (i32.const 0) (i32.const 6))
    (call $reply))
  (export "canister_update keep" (func $count))
  (export "canister_query discard" (func $count)))"""


@unittest.skipUnless(SANDBOX.is_installed(), "Wasmtime is absent")
class Sandbox(unittest.TestCase):
    def test_it_keeps_updates_and_rolls_queries_back(self) -> None:
        WORKLOADS.mkdir(exist_ok=True)
        canister, batch = assemble(COUNTERS, WORKLOADS / "counters.wasm"), WORKLOADS / "counters.txt"
        batch.write_text("query 0701 04 discard 00\nupdate 0701 04 keep 00\n" * 2)
        for engine, module in {JIT: canister, SANDBOX: compiled_for_sandbox(canister)}.items():
            with Peer(engine) as peer:
                peer.load(module)
                replies = peer.call("send", batch).replies
            self.assertEqual(replies, ("011102010001", "011102010001", "021203010102", "021203010102"), engine.name)

    def test_it_agrees_with_tally_on_a_real_program(self) -> None:
        workloads = listed("ledger (Motoko 32)")
        timings = time_engines(Plan(workloads, quick=True), workloads, {JIT: 1, SANDBOX: 1})
        self.assertIsNotNone(timings.mean(JIT, SANDBOX))
