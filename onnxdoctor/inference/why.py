"""Explains types: the chain of nodes that made one, and where knowledge was lost."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from math import inf

from onnxdoctor.core.inferred import Explanation, SizeOrigin, TypeStep
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import plain_symbol
from onnxdoctor.inference.describe import describe, describe_content
from onnxdoctor.inference.facts import Fact, dims_in, every_dim
from onnxdoctor.inference.values import Loss, Value
from onnxdoctor.model.graph import Node
from onnxdoctor.symbolic import SizeKind, Symbol, symbols_of

MAX_STEPS = 8

Cause = tuple[Loss, Symbol | None]  # with the symbol, for a size that depends on data


def _causes(analysis: Analysis, value: Value) -> dict[Cause, None]:
    found: list[Cause] = [(value.loss, None)] if value.loss else []
    for symbol in sorted(symbols_of(dims_in(analysis.fact(value)))):
        if loss := analysis.origin(symbol):
            # Values made before and after a size's bounds were narrowed have one size.
            size = plain_symbol(analysis.knowledge.simplify(symbol.dim))
            size = size if size and size.serial == symbol.serial else symbol
            size = Symbol(symbol.name, size.kind, size.serial, size.low, size.high)
            found.append((loss, size if symbol.kind is SizeKind.DATA else None))
    # The outputs of one node are one origin.
    return dict.fromkeys(
        (loss._replace(value=None) if isinstance(loss.at, Node) else loss, size)
        for loss, size in found
    )


def origins(analysis: Analysis, values: Iterable[Value]) -> tuple[SizeOrigin, ...]:
    """The most widely felt first."""
    counts = Counter(cause for value in values for cause in _causes(analysis, value))
    return tuple(
        SizeOrigin(
            loss.at.location(loss.value),
            loss.reason,
            symbol.name if symbol else None,
            (_finite(symbol.low), _finite(symbol.high)) if symbol else (None, None),
            count,
        )
        for (loss, symbol), count in counts.most_common()
    )


def _finite(bound: float) -> int | None:
    return None if abs(bound) == inf else int(bound)


def explain(analysis: Analysis, target: Value) -> Explanation:
    steps: list[TypeStep] = []
    value: Value | None = target
    repeats = 0
    while value is not None:
        fact, source = analysis.fact(value), _main_source(analysis, value)
        if steps and source and describe_content(analysis.fact(source)) == describe_content(fact):
            repeats += 1
        else:
            steps.append(TypeStep(value.name, describe_content(fact), value.made_by, repeats))
            repeats = 0
        value = source
    if len(steps) > MAX_STEPS:
        hidden = sum(1 + step.repeats for step in steps[MAX_STEPS - 3 : -2])
        steps[MAX_STEPS - 3 : -2] = [TypeStep(f"… {hidden} more nodes", "", "")]
    return Explanation(target.name, tuple(reversed(steps)), origins(analysis, [target]))


def _main_source(analysis: Analysis, value: Value) -> Value | None:
    """The operand that most of a value's type comes from; None where an unknown begins."""
    fact = analysis.fact(value)
    sources = [source for source in value.sources if source]
    if value.loss:
        return next((source for source in sources if source.loss == value.loss), None)
    wanted = symbols_of(dims_in(fact)) or symbols_of(every_dim(fact))
    if unknown := {symbol for symbol in wanted if symbol.kind >= SizeKind.DATA}:
        causes = {analysis.origin(symbol) for symbol in unknown}
        sources = [s for s in sources if s.loss in causes or _shared(analysis.fact(s), unknown)]

    def merit(source: Value) -> tuple[bool, int, int]:
        theirs = analysis.fact(source)
        common = set(dims_in(theirs)) & set(dims_in(fact))
        return describe(theirs) == describe(fact), len(symbols_of(common)), _shared(theirs, wanted)

    return max(sources, key=merit, default=None)


def _shared(fact: Fact, symbols: set[Symbol]) -> int:
    return len(symbols_of(every_dim(fact)) & symbols)
