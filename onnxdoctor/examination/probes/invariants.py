"""Two runs that should agree in a part of each value, and the first node at which they do not."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import Rule
from onnxdoctor.examination.probes.context import Feeds, NotApplicableError, ProbeContext
from onnxdoctor.examination.probes.slicing import Track, take
from onnxdoctor.inference.axes import names_in, shape_in
from onnxdoctor.inference.blame import swallowed
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model.arrays import Array
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.stepping import StepError, Stepper
from onnxdoctor.runtime.values import Value
from onnxdoctor.support.wording import percent

# From a value's name and its two forms, to the parts that should be equal; None if there are none.
Parts: TypeAlias = "Callable[[str, Value, Value], tuple[Array, Array] | None]"

_LEVELS = ("int8", "uint8", "int16", "uint16", "int32")


class Breach(NamedTuple):
    output: str
    difference: Comparison

    def __str__(self) -> str:
        if self.difference.is_bounded:
            return f"`{self.output}` changes by {percent(self.difference.error)}"
        return f"`{self.output}` changes: {self.difference.detail}"


@dataclass
class Invariant:
    context: ProbeContext
    a: Feeds
    b: Feeds
    parts: Parts

    def breaches(self, outputs: Iterable[str], results: tuple[Feeds, Feeds]) -> list[Breach]:
        """Raises NotApplicableError if nothing could be compared."""
        pairs = {n: pair for n in outputs if (pair := self.parts(n, results[0][n], results[1][n]))}
        if not any(a.size for a, _ in pairs.values()):
            raise NotApplicableError("no output can be split that way")
        return [
            Breach(n, d) for n, pair in pairs.items() if (d := self.context.difference(n, *pair))
        ]

    def finding(
        self, rule: Rule, message: str, cure: str, output: str, sizes: Collection[str]
    ) -> Finding:
        if (node := self._culprit(output, sizes)) is None:
            main = self.context.subject.model.main
            return Finding(rule, message, cure, main, output, detail=self.b)
        note = Related(f"this is the first node on the way to `{output}` at which that shows")
        return Finding(rule, message, cure, node, notes=(note,), detail=self.b)

    def _culprit(self, output: str, sizes: Collection[str]) -> Node | None:
        """Back from the output through spoilt values, which passes by a harmless difference."""
        main, verdicts = self.context.subject.model.main, self._verdicts()
        if not verdicts.get(output) or output not in main.producers:
            return None
        judged, name = verdicts.keys(), output
        while True:
            span = main.in_order(main.upstream([main.producers[name]], judged))
            spoilt = (
                n for node in span for n in node.reads if verdicts.get(n) and n in main.producers
            )
            if (
                earlier := min(spoilt, key=lambda n: main.producers[n].index, default=None)
            ) is None:
                break
            name = earlier
        # In between lie values whose axes cannot be told. One that loses the size is the likeliest.
        analysis = self.context.subject.analysis
        for node in span:
            visit = analysis.visit(node)
            had, has = (
                names_in(d for v in values for d in shape_in(v)) & {*sizes}
                for values in (visit.operands, visit.results)
            )
            is_lost = (
                had
                and not has
                and not traits_of(node).reads_shape_only
                and any(v and v.from_data for v in visit.results)
            )
            target = [*visit.operands, None, None][1]
            if is_lost or (
                node.op_type == "Reshape"
                and swallowed(visit.operands[0], target, shape_in(visit.results[0]))
            ):
                return node
        return main.producers[name]

    def _verdicts(self) -> dict[str, bool]:
        """Whether each value that can be judged is spoilt."""
        runs = (
            Stepper(self.context.runner, descend=False).steps(feeds) for feeds in (self.a, self.b)
        )
        found = {}
        with suppress(StepError):
            for a, b in zip(*runs, strict=True):
                for name, x, y in zip(a.node.outputs, a.results, b.results, strict=False):
                    if x and y and not x.stored and (pair := self.parts(name, x.value, y.value)):
                        found[name] = self._is_spoilt(name, *pair)
        return found

    def _is_spoilt(self, name: str, a: Array, b: Array) -> bool:
        """Quantised integers are amounts round a zero point, and not indices that may tip."""
        if name in self.context.quantised and a.dtype.name in _LEVELS and a.size:
            centre = np.float32(a.mean())
            a, b = (levels.astype(np.float32) - centre for levels in (a, b))
        return self.context.difference(name, a, b) is not None


def along(track: Track, a: slice, b: slice | None = None, *, once: bool = False) -> Parts:
    """These positions in each run. With `once`, only of values that have the axis once."""

    def parts(name: str, x: Value, y: Value) -> tuple[Array, Array] | None:
        axes = track.axes(name, x)
        if not axes or (once and len(axes) > 1) or not isinstance(y, np.ndarray):
            return None
        pair = take(x, axes, a), take(y, axes, b or a)
        return pair if pair[0].shape == pair[1].shape else None

    return parts
