"""Lets engines take turns on the same workloads, checks that they agree, and compares their times."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median

from . import candid, ledger
from .engines import INJECTED_COSTS, Engine, Peer, Sample, WasmtimeWithCounter
from .estimates import Estimate, mean_of, median_of, ratios_of
from .process import TALLY, WORKLOADS, BenchmarkError, json_of, show_progress
from .report import Measure, Table, cell, figure
from .workloads import Build, Kind, Workload

# These calls are not timed: they leave the functions compiled and the allocator's memory touched.
WARM_UP_TURNS = 2
QUICK_DIVISOR = 50


@dataclass(frozen=True)
class Plan:
    """What the command line asked for. A quick run does the least that still checks every result."""

    workloads: Sequence[Workload]
    quick: bool
    fixed_turns: int | None = None
    compared: Sequence[Engine] = ()

    @property
    def programs(self) -> list[Workload]:
        return [workload for workload in self.workloads if workload.kind == Kind.PROGRAM]

    @property
    def programs_or_a_sample(self) -> list[Workload]:
        """For the slow sections. A quick run takes every fourth program, which still has one of each build."""
        return self.programs[::4] if self.quick else self.programs

    @property
    def messages(self) -> list[Workload]:
        return [workload for workload in self.workloads if workload.kind == Kind.MESSAGES]

    @property
    def kernels(self) -> list[Workload]:
        return [workload for workload in self.workloads if workload.is_kernel]

    def turns(self, usual: int) -> int:
        return self.fixed_turns or (1 if self.quick else usual)


Pair = tuple[Engine, Engine]
"""Stands for the first engine's time over the second's."""


@dataclass(frozen=True)
class Timings:
    """What each engine answered on each workload that it ran, turn by turn."""

    samples: dict[Engine, dict[Workload, list[Sample]]]

    @cached_property
    def seconds(self) -> dict[Engine, dict[Workload, list[float]]]:
        return {
            engine: {workload: [turn.seconds for turn in turns] for workload, turns in workloads.items()}
            for engine, workloads in self.samples.items()
        }

    def _turns(self, engine: Engine, base: Engine) -> dict[Workload, list[float]]:
        ours, theirs = self.seconds[engine], self.seconds.get(base, {})
        return {workload: ratios_of(ours[workload], theirs[workload]) for workload in ours if workload in theirs}

    def ratios(self, engine: Engine, base: Engine) -> dict[Workload, Estimate]:
        return {workload: median_of(turns) for workload, turns in self._turns(engine, base).items()}

    def mean(self, engine: Engine, base: Engine, *builds: Build) -> Estimate | None:
        """Over the workloads of these builds, or over all."""
        chosen = [turns for each, turns in self._turns(engine, base).items() if not builds or each.build in builds]
        return mean_of(chosen) if chosen else None

    def against_targets(self, title: str, pair: Pair, mean: float, worst: float | None = None) -> list[Measure]:
        ratios = self.ratios(*pair)
        slowest = max(ratios, key=lambda workload: ratios[workload].value, default=None)
        return [
            Measure.of(title, self.mean(*pair), at_most=mean),
            Measure.of(
                f"{title}, at worst{f': {slowest.name}' if slowest else ''}",
                ratios[slowest] if slowest else None,
                at_most=worst,
            ),
        ]

    def by_build(self, title: str, pairs: Mapping[str, Pair]) -> Table:
        """A row of geometric means for each pair."""
        present = {workload.build for workloads in self.seconds.values() for workload in workloads}
        builds = [build for build in Build if build in present]
        rows = [
            [name, cell(self.mean(*pair)) or "absent", *(cell(self.mean(*pair, build)) for build in builds)]
            for name, pair in pairs.items()
        ]
        return Table(title, ["", "All", *(build.value for build in builds)], rows if builds else [])

    def by_workload(self, title: str, shown: Engine, pairs: Mapping[str, Pair]) -> Table:
        """A row for each workload, with the time of a call on `shown`, and a column for each pair."""
        columns = [self.ratios(*pair) for pair in pairs.values()]
        rows = [
            [workload.name, figure(median(turns) * 1000), *(cell(column.get(workload)) for column in columns)]
            for workload, turns in self.seconds[shown].items()
        ]
        return Table(title, ["Workload", f"{shown.name}, ms", *pairs], rows)


def over_each(engine: Engine, bases: Sequence[Engine]) -> dict[str, Pair]:
    return {base.name: (engine, base) for base in bases}


def each_over(engines: Sequence[Engine], base: Engine) -> dict[str, Pair]:
    return {engine.name: (engine, base) for engine in engines}


def _require_equal(what: str, answers: Mapping[str, object]) -> None:
    if len(set(answers.values())) > 1:
        raise BenchmarkError(f"{what} differ:" + "".join(f"\n  {name}: {value}" for name, value in answers.items()))


@dataclass(frozen=True)
class Request:
    """What every engine is asked in one turn. If it sends messages, they come with the replies that they must get."""

    call: tuple[str, int | Path]
    messages: Sequence[ledger.Message] = ()


def _requests(workload: Workload, turns: int) -> Iterator[Request]:
    """The first call, and one for each turn. Short messages end with an audit."""
    if workload.kind != Kind.MESSAGES:
        yield Request(workload.first_call)
        yield from [Request(workload.call)] * turns
        return
    assert workload.size
    folder = WORKLOADS / "traffic" / f"{workload.stem}-{workload.build.slug}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    # With this file as its input, tally's peer repeats the run, as under a profiler.
    with (folder / "requests").open("w") as requests:
        print("load", workload.canister(), file=requests)
        for number, messages in enumerate(ledger.traffic(workload.stem, workload.size, workload.rounds, turns)):
            batch = folder / f"{number}.txt"
            batch.write_text("".join(message.line() for message in messages))
            print("send", batch, file=requests)
            yield Request(("send", batch), messages)


def _check_against_model(place: str, messages: Sequence[ledger.Message], engine: Engine, sample: Sample) -> None:
    _require_equal(f"the numbers of replies of {place}", {"the model": len(messages), engine.name: sample.messages})
    for number, (message, reply) in enumerate(zip(messages, sample.replies, strict=True), 1):
        values = {"the model": message.reply.hex(), engine.name: candid.values_in(bytes.fromhex(reply)).hex()}
        _require_equal(f"the replies of {place}, message {number} (`{message.method}`)", values)


def _ask(place: str, peers: Sequence[Peer], request: Request) -> dict[Engine, Sample]:
    samples = {peer.engine: peer.call(*request.call) for peer in peers}
    if request.messages:
        for engine, sample in samples.items():
            _check_against_model(place, request.messages, engine, sample)
    _require_equal(f"the replies of {place}", {engine.name: ",".join(each.replies) for engine, each in samples.items()})
    counts: dict[str, dict[str, int | None]] = defaultdict(dict)
    for engine, sample in samples.items():
        if engine.counting:
            counts[engine.counting][engine.name] = sample.instructions
    for comparable in counts.values():
        _require_equal(f"the instruction counts of {place}", comparable)
    return samples


def _check_injected_counter(workload: Workload, first_call: Mapping[Engine, Sample]) -> None:
    """The stand-in for the System API has a count of its own, so tally too must run it for the counts to be equal."""
    counts = {
        engine.name: sample.instructions
        for engine, sample in first_call.items()
        if isinstance(engine, WasmtimeWithCounter)
    }
    if counts:
        report = json_of(TALLY, "invoke", workload.standalone(), *workload.first_call, INJECTED_COSTS, "--json")
        counts["tally invoke"] = report["instructions"]
        _require_equal(f"the instruction counts of {workload.name}, first call", counts)


def _take_turns(workload: Workload, turns: Mapping[Peer, int], warm_up: int) -> dict[Engine, list[Sample]]:
    for peer in turns:
        show_progress(f"{workload.name}: loading on {peer.engine.name}")
        peer.load(peer.engine.module_of(workload))
    requests = _requests(workload, warm_up + max(turns.values()))
    _check_injected_counter(workload, _ask(f"{workload.name}, first call", list(turns), next(requests)))

    timed: dict[Engine, list[Sample]] = defaultdict(list)
    for turn in range(-warm_up, max(turns.values())):
        show_progress(f"{workload.name}: " + (f"turn {turn + 1}" if turn >= 0 else "warming up"))
        peers = [peer for peer, wanted in turns.items() if turn < wanted]
        first = turn % len(peers)
        samples = _ask(f"{workload.name}, call {warm_up + turn + 2}", peers[first:] + peers[:first], next(requests))
        if turn >= 0:
            for engine, sample in samples.items():
                timed[engine].append(sample)
    # Only the engines that took the last turn have the state that an audit expects.
    for audit in requests:
        _ask(f"{workload.name}, audit", peers, audit)
    return timed


def time_engines(plan: Plan, workloads: Sequence[Workload], turns: Mapping[Engine, int], divisor: int = 1) -> Timings:
    """Gives each installed engine as many timed turns on each workload as `turns` says.

    In one turn every engine makes the same call on the same state, and each turn starts with the next engine.
    `divisor` shrinks the workloads, for slow engines.
    """
    samples: dict[Engine, dict[Workload, list[Sample]]] = {engine: {} for engine in turns}
    with ExitStack() as stack:
        peers = [stack.enter_context(Peer(engine)) for engine in turns if workloads and engine.is_installed()]
        for workload in workloads:
            able = {peer: plan.turns(turns[peer.engine]) for peer in peers if peer.engine.can_run(workload)}
            shrunk = workload.shrunk(max(divisor, QUICK_DIVISOR) if plan.quick else divisor)
            for engine, taken in _take_turns(shrunk, able, 0 if plan.quick else WARM_UP_TURNS).items():
                samples[engine][workload] = taken
    return Timings(samples)
