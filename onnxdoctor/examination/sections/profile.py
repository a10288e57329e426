"""`--profile`: where the time of a run goes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, NamedTuple, Self

from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.sections import (
    Cell,
    Section,
    Sentence,
    Table,
    code,
    essential,
    number,
    section,
)
from onnxdoctor.core.speed import TokenTimes, token_times
from onnxdoctor.examination.sections import RunSection
from onnxdoctor.examination.state import Examination, Setup
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.support.records import Count, Hidden, Key, exported
from onnxdoctor.support.wording import duration, plural

if TYPE_CHECKING:
    from onnxdoctor.inference.kernels import Kernel

PERCENTILES = (50, 90, 99)
MAX_ROWS = 11
MAX_BODIES = 3  # loops and branches whose time is given as a whole


class TimedNode(NamedTuple):
    """The time of one node that the runtime ran."""

    name: str
    """The node's name in the runtime."""
    op_type: str
    """The node's operator, after the runtime's optimiser."""
    seconds: float
    """The node's time in one run, without its subgraphs; all the nodes add up to `p50`."""
    body_seconds: float | None
    """The time of the nodes in its subgraphs, if it has any."""
    provider: str | None
    """The execution provider that ran the node."""
    location: Location | None
    """The node in the model; null for a node that the runtime added."""


class TimedOperator(NamedTuple):
    """The time of all the nodes of one operator."""

    op_type: str
    """The operator, after the runtime's optimiser."""
    nodes: Count
    """How many nodes have this operator."""
    seconds: float
    """The time of those nodes in one run."""


class Profile(NamedTuple):
    """Where the time of a run goes."""

    warmup: Count
    """How many runs came before the timed ones."""
    runs: Hidden[tuple[float, ...]]  # the seconds of each run, the shortest first
    nodes: tuple[TimedNode, ...]
    """The time of each node, the slowest first."""
    tokens: Annotated[TokenTimes | None, Key("generation")] = None
    """How fast the model generates text; null if it does not."""

    @property
    def percentiles(self) -> dict[str, float]:
        """The percentiles of the runs by nearest rank, so each is a time that was measured."""
        return {f"p{p}": self.runs[-(-p * len(self.runs) // 100) - 1] for p in PERCENTILES}

    @exported
    def operators(self) -> list[TimedOperator]:
        """The time of each operator, the slowest first."""
        counts = Counter(node.op_type for node in self.nodes)
        totals = dict.fromkeys(counts, 0.0)
        for node in self.nodes:
            totals[node.op_type] += node.seconds
        rows = (TimedOperator(op, counts[op], totals[op]) for op in counts)
        return sorted(rows, key=lambda row: -row.seconds)

    @exported
    def run_count(self) -> Annotated[Count, Key("runs")]:
        """How many runs were timed."""
        return len(self.runs)

    @exported
    def seconds(self) -> dict[str, float]:
        """The time of a whole run: `min`, the percentiles `p50`, `p90` and `p99`, and `max`."""
        return {"min": self.runs[0], **self.percentiles, "max": self.runs[-1]}


@dataclass(frozen=True)
class ProfileSection(RunSection):
    profile: Profile
    """With `--profile`, the time of the runs and of each node."""

    @classmethod
    def measure(cls, setup: Setup, found: Examination) -> Self | None:
        runner, subject, watch, is_wanted = setup
        if watch.profile is None or found.outcome.failure:
            return None
        from onnxdoctor.comparison.timing import alone
        from onnxdoctor.examination.speed import causes
        from onnxdoctor.runtime.execution.profiling import kernels_of
        from onnxdoctor.runtime.execution.stopwatch import NotTimedError

        runner.close()  # so that only one copy of the weights is in memory
        run = Execution(subject.model, runner.backend, found.inputs.values, runner.time_left)
        try:
            timed = alone(run, *watch.profile, runner.memory_limit)
            run = run._replace(timeout=runner.time_left)
            kernels = kernels_of(run, timed.seconds, memory_limit=runner.memory_limit)
        except NotTimedError as error:
            found.gave_up("the profile", str(error))
            return None
        if not kernels:
            found.notes.append("this backend has no profiler, so only whole runs were timed")
        found.findings += causes(subject, kernels, runner.backend, is_wanted)
        return cls(_profile(watch.profile[0], timed.laps, kernels)._replace(tokens=found.tokens))

    def describe(self) -> Iterator[Section]:
        profile = self.profile
        runs = f"{plural(profile.run_count, 'run')}, after {profile.warmup:,} to warm up"
        times = ", ".join(f"{name} {duration(s)}" for name, s in profile.seconds.items())
        yield section("Time", Sentence(runs, "runs"), essential("time", times), *_remarks(profile))
        operators = [(op, number(count), seconds) for op, count, seconds in profile.operators]
        yield section("Time by operator", _shares(("operator", "nodes"), operators))
        nodes = [(node.name, Cell(node.op_type), node.seconds) for node in profile.nodes]
        yield section("Time by node", _shares(("node", "operator"), nodes))


def _profile(warmup: int, laps: Sequence[float], kernels: Sequence[Kernel]) -> Profile:
    inner: dict[Node, float] = {}
    for kernel in kernels:
        node = kernel.node
        while node := node and node.graph.owner:
            inner[node] = inner.get(node, 0.0) + kernel.seconds

    def timed(kernel: Kernel) -> TimedNode:
        node = kernel.node
        body = inner.get(node) if node and node.op_type == kernel.op_type else None
        place = node.location() if node else None
        return TimedNode(kernel.name, kernel.op_type, kernel.seconds, body, kernel.provider, place)

    return Profile(warmup, tuple(sorted(laps)), tuple(map(timed, kernels)))


def _remarks(profile: Profile) -> Iterator[Sentence]:
    """What the tables do not show: the time of whole loops and branches, and that of tokens."""
    total = sum(node.seconds for node in profile.nodes) or 1
    owners = [
        (n.seconds + n.body_seconds, n.op_type, n.name) for n in profile.nodes if n.body_seconds
    ]
    for seconds, op_type, name in sorted(owners, reverse=True)[:MAX_BODIES]:
        yield Sentence(f"{op_type} `{name}` takes {seconds / total:.0%}, with the nodes inside it.")
    if profile.tokens:
        yield Sentence(f"A reply gives {token_times(profile.tokens)}.")


def _shares(header: tuple[str, str], timed: Sequence[tuple[str, Cell, float]]) -> Table | None:
    """A table of times, which must come with the largest first."""
    if not (total := sum(seconds for _, _, seconds in timed)):
        return None
    rows = [
        (code(name), detail, number(s, duration(s)), number(s, f"{s / total:.1%}", s / timed[0][2]))
        for name, detail, s in timed
    ]
    return Table((*header, "a run", "share"), rows, MAX_ROWS, has_long_names=True)
