"""The driver's statistics, and that it notices engines that disagree."""

import random
import unittest
from dataclasses import replace
from pathlib import Path

from .engines import JIT, Tally
from .estimates import Estimate, mean_of, median_of
from .process import BenchmarkError
from .report import Measure
from .sections.charges import verdict
from .timing import Plan, time_engines
from .workloads import KERNELS, Build, Workload


class Charges(unittest.TestCase):
    def test_the_verdict_follows_the_intervals(self) -> None:
        win, tie, loss = Estimate(0.2, 0.1, 0.3), Estimate(0.2, -0.1, 0.5), Estimate(-0.2, -0.3, -0.1)
        self.assertIn("register beats memory", verdict({1: win, 2: win}))
        self.assertIn("faster by 0.200 ns a charge at size 1.", verdict({1: win, 2: tie}))
        self.assertIn("does not beat memory", verdict({1: tie, 2: tie}))
        self.assertIn("does not beat memory.** Memory is faster", verdict({1: tie, 2: loss}))
        self.assertIn("neither", verdict({1: win, 2: loss}))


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


class Checks(unittest.TestCase):
    def test_engines_that_disagree_fail_the_run(self) -> None:
        workloads = [Workload("sha1", Build.C_32, KERNELS / "sha1.c", rounds=1)]
        wrong = {"replies": OnAnotherKernel("wrong"), "counts": ClaimingTheDefaultPrices("wrong", ("--costs=unit",))}
        for what, engine in wrong.items():
            with self.assertRaisesRegex(BenchmarkError, f"{what} of sha1 .* differ"):
                time_engines(Plan(workloads, quick=True), workloads, {JIT: 1, engine: 1})
