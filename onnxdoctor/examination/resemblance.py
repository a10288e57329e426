"""Says what a difference looks like, and which node could make it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import TypeAlias

import numpy as np

from onnxdoctor.comparison.judge import compare
from onnxdoctor.comparison.policy import Policy
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import Array, distances, widened
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.execution import Execution, run_all
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.runner import Runner
from onnxdoctor.runtime.values import Value

MAX_RUNS = 60  # of the part after a node, to try what else it could have given
RESHAPED = "it has the expected values, in another shape"
REORDERED = "it has the expected values, in another order"


def resemblance(actual: Array, expected: Array, found: Comparison) -> str | None:
    a, e = (widened(part).reshape(-1) for part in (actual, expected))
    if a.size != e.size or a.size < 2 or a.dtype.kind not in "fiu" or a.dtype != e.dtype:
        return None
    limits = Tolerance(found.rtol, found.atol) if found.is_measured else Tolerance()

    def is_expected(guess: Array, wanted: Array = e) -> bool:
        return bool(
            compare(guess.astype(e.dtype), wanted, Policy(tolerance=limits, zeros_count=True)).match
        )

    if is_expected(a):
        return RESHAPED
    if is_expected(np.sort(a), np.sort(e)):
        return REORDERED
    if a.dtype.kind != "f":
        return "the integers that differ are off by one" if distances(a, e).max() == 1 else None
    if not found.is_bounded:
        return None
    x, y = a.astype(np.float64), e.astype(np.float64)
    if (shift := float((x - y).mean())) and is_expected(x - shift):
        return f"it is what was expected, shifted by {shift:.4g}"
    factor = float((x * y).sum() / (y * y).sum()) if y.any() else 0.0
    return (
        f"it is {factor:.4g} times what was expected"
        if factor and is_expected(x / factor)
        else None
    )


@dataclass
class Suspects:
    """Tries what the output would be if one node computed as the source framework may."""

    runner: Runner
    analysis: Analysis
    feeds: Mapping[str, Value]
    output: str
    expected: Value
    tolerance: Tolerance
    runs: int = 0

    def find(self, *, is_reordered: bool) -> tuple[Node, str, str] | None:
        """The node, what it does, and the remedy."""
        main = self.runner.model.main
        side = Execution(
            main.model, self.runner.backend, self.feeds, self.runner.time_left
        ).unoptimised()
        for node in reversed(main.in_order(main.upstream(main.makers([self.output])))):
            guess = _GUESSES.get(node.op_type)
            if not guess or not self._is_worth_trying(node, is_reordered=is_reordered):
                continue
            self.runs += 1
            (outcome,) = run_all(side.only(list(dict.fromkeys([*node.inputs, node.outputs[0]]))))
            values = [outcome.values.get(name) for name in (*node.inputs, node.outputs[0])]
            if not all(isinstance(value, np.ndarray) for value in values):
                continue
            *operands, result = (np.asarray(value) for value in values)
            for other, what, cure in guess(node, *operands):
                if other is None or (
                    not np.array_equal(other, result) and self._gives_expected(side, node, other)
                ):
                    return node, what, cure
        return None

    def _is_worth_trying(self, node: Node, *, is_reordered: bool) -> bool:
        value = self.analysis.value(node.graph, node.outputs[0])
        if self.runs >= MAX_RUNS or not self.runner.time_left or not value or not value.from_data:
            return False
        is_real = dtype_in(value) in dtypes.FLOATS
        return (
            is_reordered if node.op_type == "Transpose" else not (is_real and node.op_type == "Div")
        )

    def _gives_expected(self, side: Execution, node: Node, result: Array) -> bool:
        self.runs += 1
        if self.runs > MAX_RUNS:
            return False
        if node.outputs[0] == self.output:
            return self._is_expected(result)
        (outcome,) = run_all(side.only([self.output], {node.outputs[0]: result}))
        return not outcome.failure and self._is_expected(outcome.values[self.output])

    def _is_expected(self, value: Value) -> bool:
        rules = Policy(tolerance=self.tolerance, zeros_count=True)
        return bool(compare(value, self.expected, rules).match)


# Each gives other results that the node could have had. None stands for one that needs no trial.
Guesses: TypeAlias = "Iterator[tuple[Array | None, str, str]]"


def _transposed(node: Node, x: Array) -> Guesses:
    own = list(node.setting("perm", range(x.ndim)[::-1]))
    orders = sorted(
        permutations(range(x.ndim)), key=lambda p: sum(a != b for a, b in zip(p, own, strict=False))
    )
    for order in orders[1:] if x.ndim <= 5 else ():
        what = f"with `perm` {list(order)} in the place of {own}, the output is as expected"
        yield np.ascontiguousarray(x.transpose(order)), what, f"set `perm` to {list(order)}"


def _floored(_node: Node, a: Array, b: Array) -> Guesses:
    if a.dtype.kind == "i" and b.all():
        what = (
            "integer Div truncates toward zero, and met a negative operand; with the floor, as "
            "Python's // takes, the output is as expected"
        )
        yield (
            np.asarray(a // b),
            what,
            "subtract Mod(a, b) before dividing, or divide as floats and Floor",
        )


def _other_remainder(node: Node, a: Array, b: Array) -> Guesses:
    if b.all():
        other, sign = (np.mod, "divisor") if node.setting("fmod") else (np.fmod, "dividend")
        what = f"with a remainder that has the sign of the {sign}, the output is as expected"
        yield np.asarray(other(a, b)), what, "change `fmod`"


def _on_threshold(node: Node, x: Array) -> Guesses:
    rows = np.atleast_2d(x)
    splits = zip(
        *(node.setting(n, ()) for n in ("nodes_featureids", "nodes_values", "nodes_modes")),
        strict=False,
    )
    for feature, threshold, mode in splits:
        if (
            mode != "LEAF"
            and feature < rows.shape[-1]
            and (rows[..., feature] == np.float32(threshold)).any()
        ):
            what = (
                f"feature {feature} of the input sits exactly on a tree's threshold, "
                f"{threshold:.9g}, which may have been rounded from float64"
            )
            yield (
                None,
                what,
                "round each threshold toward the side that its test leaves out, or keep float64",
            )


_GUESSES: dict[str, Callable[..., Guesses]] = {
    "Transpose": _transposed,
    "Div": _floored,
    "Mod": _other_remainder,
    "TreeEnsembleRegressor": _on_threshold,
    "TreeEnsembleClassifier": _on_threshold,
}
