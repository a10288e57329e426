"""Where a model's time goes, and why."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from onnxdoctor.core import catalogue
from onnxdoctor.core.rule import Rule
from onnxdoctor.core.speed import OperatorTimes
from onnxdoctor.inference.kernels import Kernel
from onnxdoctor.lint import engine
from onnxdoctor.lint.profiled import Profiled
from onnxdoctor.lint.rules.data.subnormal_weight import SUBNORMAL_WEIGHT
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.backend import OPTIMIZATIONS, Backend

MAX_OPERATORS = 5
LEAST_OF_A_DIFFERENCE = 0.05  # of all that the operators' times have moved


def causes(
    subject: Subject, kernels: Sequence[Kernel], backend: Backend, is_wanted: Callable[[Rule], bool]
) -> list[Finding]:
    """The findings on why a model is slow.

    Ignored rules are asked too, so that the time that they explain is not blamed on another.
    """
    fuses = backend.optimisation_level >= OPTIMIZATIONS.index("extended")
    run = Profiled(subject, kernels, backend.options.get("provider"), fuses)
    rules = sorted((*catalogue.in_family("speed"), SUBNORMAL_WEIGHT), key=lambda rule: rule.order)
    found = (finding for rule in rules if rule.explain for finding in rule.explain(run))
    return [
        f for f in found if is_wanted(f.rule) and not engine.is_ignored_at_node(f, subject.settings)
    ]


def moved_operators(a: Sequence[Kernel], b: Sequence[Kernel]) -> tuple[OperatorTimes, ...]:
    """The operators whose time differs most between two models."""
    ours, theirs = (_by_operator(kernels) for kernels in (a, b))
    moves = Counter({op: abs(theirs.get(op, 0) - ours.get(op, 0)) for op in ours | theirs})
    least = LEAST_OF_A_DIFFERENCE * moves.total()
    return tuple(
        OperatorTimes(op_type, ours.get(op_type, 0.0), theirs.get(op_type, 0.0))
        for op_type, move in moves.most_common(MAX_OPERATORS)
        if move > least
    )


def _by_operator(kernels: Sequence[Kernel]) -> dict[str, float]:
    totals: dict[str, float] = {}
    for kernel in kernels:
        totals[kernel.op_type] = totals.get(kernel.op_type, 0.0) + kernel.seconds
    return totals
