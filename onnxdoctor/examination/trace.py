"""Each node's actual operands and results, as summaries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from weakref import WeakKeyDictionary

from onnxdoctor.examination.judgement.evidence import summary_of
from onnxdoctor.examination.result import Trace, Traced
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.stepping.parts import StepValue
from onnxdoctor.runtime.stepping.stepper import Step, StepError, Stepper
from onnxdoctor.runtime.summary import Summary
from onnxdoctor.runtime.values import Value

MAX_REPEATS = 100  # of one node, in a loop or in a function


def trace(runner: Runner, feeds: Mapping[str, Value], patterns: Sequence[str]) -> Trace:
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
            if _fits(step.node, patterns):
                runs[step.node] += 1
                rows += [traced(step)] if runs[step.node] <= MAX_REPEATS else []
    except StepError as error:
        rows.append(traced(error.step))
        stopped = f"{error.step.node.label}: {error}"
    return Trace(tuple(rows), sum(max(count - MAX_REPEATS, 0) for count in runs.values()), stopped)


def _fits(node: Node, patterns: Sequence[str]) -> bool:
    words = (node.op_type, node.name, *node.outputs)
    return not patterns or any(p in w or fnmatchcase(w, p) for p in patterns for w in words)
