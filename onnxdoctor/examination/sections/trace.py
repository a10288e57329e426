"""`--trace`: what each node read and wrote."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self
from weakref import WeakKeyDictionary

from onnxdoctor.core.diagnostics import Location, place
from onnxdoctor.core.sections import Cell, Entries, Entry, Section, Sentence, Tone, section
from onnxdoctor.core.valuetypes import ValueType
from onnxdoctor.examination.judgement.evidence import summary_of
from onnxdoctor.examination.sections import RunSection
from onnxdoctor.examination.state import Examination, Setup
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.stepping.parts import StepValue
from onnxdoctor.runtime.stepping.stepper import Step, StepError, Stepper
from onnxdoctor.runtime.summary import Summary
from onnxdoctor.runtime.values import Value
from onnxdoctor.runtime.worker.messages import Ending
from onnxdoctor.support.records import Count, Hidden, Key, Merged, exported
from onnxdoctor.support.text import fits_filter
from onnxdoctor.support.wording import plural

MAX_REPEATS = 100  # runs of one node that are shown, in a loop or in a function


class TracedValue(NamedTuple):
    """The type and the statistics of a value that a node read or wrote."""

    type: ValueType
    """The value's type, with its actual shape."""
    summary: Merged[Summary]


class Traced(NamedTuple):
    """One run of one node."""

    location: Location
    """The node."""
    within: tuple[str, ...]
    """The function calls and loop iterations that this run is part of."""
    inputs: Hidden[dict[str, Summary]]
    outputs: Hidden[dict[str, Summary]]

    @exported
    def read(self) -> Annotated[dict[str, TracedValue], Key("inputs")]:
        """The values that the node read, by name."""
        return {name: TracedValue(found.type, found) for name, found in self.inputs.items()}

    @exported
    def written(self) -> Annotated[dict[str, TracedValue], Key("outputs")]:
        """The values that the node wrote, by name."""
        return {name: TracedValue(found.type, found) for name, found in self.outputs.items()}


class Trace(NamedTuple):
    """What each node read and wrote in a run."""

    steps: tuple[Traced, ...]
    """The nodes, in the order in which they ran."""
    omitted: Count = 0
    """How many further runs of nodes in loops are left out."""
    stopped: str | None = None
    """Where and why the trace stopped; null if it reached the end."""


@dataclass(frozen=True)
class TraceSection(RunSection):
    trace: Trace
    """With `--trace`, what each node read and wrote."""

    @classmethod
    def measure(cls, setup: Setup, found: Examination) -> Self | None:
        failure = found.outcome.failure
        if setup.watch.trace is None or (failure and failure.ending is Ending.TIMEOUT):
            return None
        trace = _trace(setup.runner, found.inputs.values, setup.watch.trace)
        if trace.stopped and failure is None:
            found.gave_up("the trace", trace.stopped)
        return cls(trace)

    def describe(self) -> Iterator[Section]:
        steps, omitted, _ = self.trace
        said = "" if steps else "No node that ran fits the filter."
        if omitted:
            said = f"… and {plural(omitted, 'later run')} of the same nodes."
        yield section("Trace", Entries(("node", "values"), [*map(_entry, steps)]), Sentence(said))


def _entry(step: Traced) -> Entry:
    node = step.location.trail[-1] if step.within else place("", step.location)
    lines = [
        Cell(f"{role} `{name}` {summary}", tone=Tone.ERROR if summary.has_non_finite else None)
        for role, values in (("in  ", step.inputs), ("out ", step.outputs))
        for name, summary in values.items()
    ]
    return Entry(Cell(", ".join((node, *reversed(step.within)))), lines)


def _trace(runner: Runner, feeds: Mapping[str, Value], patterns: Sequence[str]) -> Trace:
    seen: WeakKeyDictionary[StepValue, Summary] = WeakKeyDictionary()

    def summaries(names: Iterable[str], values: Iterable[StepValue | None]) -> dict[str, Summary]:
        present = {name: item for name, item in zip(names, values, strict=False) if item and name}
        seen.update({item: summary_of(item) for item in present.values() if item not in seen})
        return {name: seen[item] for name, item in present.items()}

    def traced(step: Step) -> Traced:
        node, within = step.node, tuple(note.message for note in step.within)
        operands, results = (
            summaries(node.inputs, step.operands),
            summaries(node.outputs, step.results),
        )
        return Traced(node.location(), within, operands, results)

    rows, stopped = [], None
    runs: Counter[Node] = Counter()
    try:
        for step in Stepper(runner).steps(feeds):
            if fits_filter((step.node.op_type, step.node.name, *step.node.outputs), patterns):
                runs[step.node] += 1
                rows += [traced(step)] if runs[step.node] <= MAX_REPEATS else []
    except StepError as error:
        rows.append(traced(error.step))
        stopped = f"{error.step.node.label}: {error}"
    return Trace(tuple(rows), sum(max(count - MAX_REPEATS, 0) for count in runs.values()), stopped)
