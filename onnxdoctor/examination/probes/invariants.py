"""Checks that two runs agree in some part of each value, and finds the node where that ends."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from onnxdoctor.comparison.locate.lockstep import first_spoilt, in_step
from onnxdoctor.core.comparison import Comparison, agree
from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import Rule
from onnxdoctor.examination.probes.context import (
    Feeds,
    NoEvidenceError,
    NotApplicableError,
    ProbeContext,
)
from onnxdoctor.examination.probes.slicing import Track, take
from onnxdoctor.model.arrays import Array
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.stepping.stepper import StepError
from onnxdoctor.runtime.values import Value
from onnxdoctor.support.wording import percent

# Takes a value's name and its results in the two runs. Returns the part of each that should be
# equal, or None if the value has no such part.
Parts: TypeAlias = "Callable[[str, Value, Value], tuple[Array, Array] | None]"


class Breach(NamedTuple):
    output: str
    difference: Comparison

    def __str__(self) -> str:
        if self.difference.is_bounded and self.difference.rtol:
            return f"`{self.output}` changes by {percent(self.difference.error)}"
        return f"`{self.output}` changes: {self.difference.detail}"


@dataclass
class Invariant:
    context: ProbeContext
    a: Feeds
    b: Feeds
    parts: Parts

    def breaches(self, outputs: Iterable[str], results: tuple[Feeds, Feeds]) -> list[Breach]:
        """Returns the outputs whose parts differ between the two runs.

        Raises NotApplicableError if no output has such parts, and NoEvidenceError if they prove
        nothing.
        """
        pairs = {n: pair for n in outputs if (pair := self.parts(n, results[0][n], results[1][n]))}
        if not any(a.size for a, _ in pairs.values()):
            raise NotApplicableError("no output can be split that way")

        def part_of(name: str, value: Value) -> Value:
            pair = self.parts(name, value, results[1][name])
            return pair[0] if pair else value

        ours, theirs = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
        found = self.context.compare(self.a, ours, theirs, part_of)
        if agree(found) is None:
            name = next(iter(found))
            raise NoEvidenceError(f"`{name}` shows nothing, as {found[name].doubt}")
        return [Breach(name, output) for name, output in found.items() if output.match is False]

    def finding(
        self, rule: Rule, message: str, cure: str, output: str, sizes: Collection[str]
    ) -> Finding:
        if (node := self._culprit(output, sizes)) is None:
            main = self.context.subject.model.main
            return Finding(rule, message, cure, main, output, detail=self.b)
        note = Related(f"this is the first node on the way to `{output}` at which that shows")
        return Finding(rule, message, cure, node, notes=(note,), detail=self.b)

    def _culprit(self, output: str, sizes: Collection[str]) -> Node | None:
        verdicts = {}
        with suppress(StepError):
            for _, results in in_step(self.context.runner, self.a, self.b):
                for name, values in results.items():
                    if pair := self.parts(name, *values):
                        verdicts[name] = self.context.is_spoilt(name, *pair)
        return first_spoilt(self.context.subject.analysis, verdicts, output, sizes)


def along(track: Track, a: slice, b: slice | None = None, *, once: bool = False) -> Parts:
    """Selects the positions `a` of the first run and `b` (by default `a`) of the second.

    With `once`, a value that has the track on several axes, as attention scores do, is skipped.
    """

    def parts(name: str, x: Value, y: Value) -> tuple[Array, Array] | None:
        axes = track.axes(name, x)
        if not axes or (once and len(axes) > 1) or not isinstance(y, np.ndarray):
            return None
        pair = take(x, axes, a), take(y, axes, b or a)
        return pair if pair[0].shape == pair[1].shape else None

    return parts
