"""Typical sizes for what is not pinned, at which formulas are weighed against one another."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.roles import Roles
from onnxdoctor.symbolic import Dim, Symbol, equal, evaluate, symbols_of

LENGTH = 128
SIDE = 224  # of an image
FALLBACKS = (256, 64, 32, 16, 8, 4, 3, 2, 1)  # where the model refuses the typical size


class ExampleSizes:
    """One row, of 128 tokens or 224 pixels a side, after an empty cache; or as the model allows."""

    def __init__(self, analysis: Analysis, roles: Roles, wanted: Mapping[str, int]) -> None:
        self._sizes: dict[str, int] = {}
        self._wanted = wanted
        typical = {a.symbol.name: SIDE for a in roles.axes if a.tensor.rank > 3}
        typical |= dict.fromkeys(roles.batch, 1) | dict.fromkeys(roles.past, 0) | dict(wanted)
        free = dict.fromkeys(axis.symbol for axis in roles.axes)
        known = analysis.knowledge
        # A mask comes last, since its length follows from the others.
        masked = {a.symbol for a in roles.axes if a.input in roles.masks} - {
            a.symbol for a in roles.axes if a.input not in roles.masks
        }
        for size in sorted(free, key=masked.__contains__):
            if size in masked and roles.past and roles.sequence:
                lengths = (self._sizes.get(min(role), 0) for role in (roles.past, roles.sequence))
                typical.setdefault(size.name, sum(lengths) or LENGTH)
            # Of what a node allows, 0 and 1 are only ways out: an empty input, or broadcasting.
            tied = (n for n in map(known.simplify, _equals(analysis, size)) if n not in (0, 1))
            usual = typical.get(size.name, LENGTH)
            for option in (known.simplify(size.dim), *tied, usual, *FALLBACKS):
                if isinstance(option, int) and (learned := known.assume(equal(size.dim, option))):
                    self._sizes[size.name], known = option, learned
                    break

    def __call__(self, dim: Dim) -> int:
        for size in symbols_of([dim]):
            if size.name not in self._sizes:
                typical = self._wanted.get(size.name, LENGTH)
                self._sizes[size.name] = int(max(size.low, min(typical, size.high)))
        with suppress(ZeroDivisionError):
            return evaluate(dim, self._sizes)
        return 0

    def sizes(self, of: set[Symbol]) -> dict[str, int]:
        return {size.name: self(size.dim) for size in sorted(of)}


def _equals(analysis: Analysis, size: Symbol) -> list[Dim]:
    """What some node would have a size equal."""
    needs = (need.condition for need in analysis.needs if size in need.condition.symbols)
    gaps = [gap for condition in needs for gap, exact in condition.options if exact]
    return [other for gap in gaps for other in (size.dim - gap, size.dim + gap)]
