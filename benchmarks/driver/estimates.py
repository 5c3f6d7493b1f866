"""Medians of turns, and their 95% intervals.

The machine's speed drifts, and now and then a call is disturbed. So two engines are compared only within one turn, and
the figure is the median over the turns. Neither interval assumes a shape of the noise.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import geometric_mean, median

TAIL = 0.025
RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    """It has no interval if it comes from fewer than six turns."""

    value: float
    low: float | None = None
    high: float | None = None


def ratios_of(ours: Sequence[float], theirs: Sequence[float]) -> list[float]:
    """One for each turn that both took."""
    return [a / b for a, b in zip(ours, theirs, strict=False)]


def median_of(turns: Sequence[float]) -> Estimate:
    """The interval is the sign test's.

    A turn falls below the true median as a coin falls heads. So the true median lies below the k-th least of n turns
    only as often as n coins show fewer than k heads.
    """
    ordered, count = sorted(turns), len(turns)
    outcomes = accumulate(math.comb(count, heads) for heads in range(count + 1))
    rank = next(heads for heads, at_most in enumerate(outcomes) if at_most / 2**count > TAIL)
    if rank == 0:
        return Estimate(median(ordered))
    return Estimate(median(ordered), ordered[rank - 1], ordered[-rank])


def mean_of(workloads: Sequence[Sequence[float]]) -> Estimate:
    """The geometric mean of each workload's median.

    The interval is a bootstrap's: each workload's turns are drawn again, and the set of workloads stays as it is.
    """
    medians = [median_of(turns) for turns in workloads]
    if len(medians) == 1:
        return medians[0]
    value = geometric_mean(each.value for each in medians)
    if any(each.low is None for each in medians):
        return Estimate(value)
    draw = random.Random(0).choices
    means = sorted(geometric_mean(median(draw(turns, k=len(turns))) for turns in workloads) for _ in range(RESAMPLES))
    outside = int(RESAMPLES * TAIL)
    return Estimate(value, means[outside], means[-1 - outside])
