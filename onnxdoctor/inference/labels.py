"""The names that a model gives to computed sizes. Exporters' labels are not always true."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice, product
from math import inf

from onnxdoctor.inference.describe import is_stated, show
from onnxdoctor.inference.facts import ANY_SIZE, Fact, Tensor, map_dims
from onnxdoctor.inference.protos import from_declared, from_type
from onnxdoctor.inference.rules.portability.loose_annotation import LOOSE_ANNOTATION
from onnxdoctor.inference.stale import Stale
from onnxdoctor.inference.symbols import Symbols, is_placeholder
from onnxdoctor.inference.values import Value
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph
from onnxdoctor.model.types import declared_as
from onnxdoctor.symbolic import (
    Condition,
    Dim,
    Expr,
    Knowledge,
    SizeKind,
    Symbol,
    evaluate,
    parse,
    substitute,
    symbol,
    symbols_of,
    upper,
)

TRIALS = 4
_TRIAL_SIZES = (16, 48, 7, 256, 1, 2)


class Labels:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._types: dict[bytes, Fact] = {}
        self._parsed: dict[str, Dim] = {}
        self._doubtful: list[tuple[Value, Graph, Tensor, int]] = []
        self._aliases: dict[int, str] = {}  # by serial

    def resolved(self, serialised: bytes) -> Fact:
        """What a declared type says in terms of the inputs' sizes."""
        if serialised not in self._types:
            fact, (proto, _, sizes) = from_declared(serialised), declared_as(serialised)
            if isinstance(fact, Tensor) and fact.shape:
                pairs = zip(fact.shape, sizes, strict=True)
                shape = [self._size(0, s) if s and isinstance(s, str) else n for n, s in pairs]
                self._types[serialised] = Tensor(fact.dtype, tuple(shape))
            else:
                self._types[serialised] = from_type(proto, self._size)
        return self._types[serialised]

    def _size(self, _axis: int, declared: int | str | None) -> Dim:
        if not isinstance(declared, str):
            return ANY_SIZE if declared is None else declared
        if declared not in self._parsed:
            parsed = parse(declared, self._symbols.named)
            self._parsed[declared] = ANY_SIZE if parsed is None else parsed
        return self._parsed[declared]

    def note(self, value: Value, graph: Graph, declared: Tensor, serialised: bytes) -> None:
        """Keep the sizes that differ from the inferred ones without being proven wrong."""
        inferred = value.fact.shape if isinstance(value.fact, Tensor) else None
        for axis, (said, real) in enumerate(
            zip(declared.shape or (), inferred or (), strict=False)
        ):
            if said is not ANY_SIZE:
                if said != real:
                    self._doubtful.append((value, graph, declared, axis))
            elif value.name not in graph.outputs:
                self._alias(real, str(declared_as(serialised).sizes[axis]))

    def _alias(self, size: Dim, label: str) -> None:
        atom = size.atom if isinstance(size, Expr) else None
        if isinstance(atom, Symbol) and atom.kind is SizeKind.DATA and label.isidentifier():
            taken = label in self._symbols.named or label in self._aliases.values()
            if not (taken or is_placeholder(label) or label.startswith("unk__")):
                self._aliases.setdefault(atom.serial, label)

    def aliased(self, fact: Fact) -> Fact:
        """With the names that `value_info` has for sizes that depend on data."""

        def rename(dim: Dim) -> Dim:
            known = [s for s in symbols_of([dim]) if s.serial in self._aliases]
            return substitute(
                dim,
                {
                    s: symbol(self._aliases[s.serial], s.kind, s.serial, s.low, s.high)
                    for s in known
                },
            )

        return map_dims(fact, rename) if self._aliases else fact

    def wrong(self, knowledge: Knowledge, needs: Sequence[Condition]) -> Iterator[Finding]:
        """The declared sizes that are false at every trial of sizes that meet the needs."""
        found: dict[tuple[Dim, Dim], Stale] = {}
        trials = cache(lambda: list(islice(self._trials(knowledge, needs), TRIALS)))
        for value, graph, declared, axis in self._doubtful:
            inferred = value.given(knowledge)
            assert isinstance(inferred, Tensor)
            said, real = declared.dims[axis], inferred.dims[axis]
            if (said, real) in found:
                found[said, real].declarations.append((graph, value.name))
            elif (
                (simple := knowledge.simplify(said)) != real
                and is_stated(real)
                and trials()
                and all(_differ(simple, real, sizes) for sizes in trials())
            ):
                stale = found[said, real] = Stale([(graph, value.name)])
                message = (
                    f"axis {axis} of `{value.name}` is declared {show(said)}, "
                    f"but it is {show(real)}"
                )
                # Where an input's size has become a number, the declaration is what is right.
                stale.is_meant = (
                    upper(real) < inf
                    and upper(said) == inf
                    and value.name in graph.outputs
                    and axis == 0
                )
                yield stale.finding(
                    LOOSE_ANNOTATION, message, value, graph, declared, [axis], knowledge
                )

    def _trials(self, knowledge: Knowledge, needs: Sequence[Condition]) -> Iterator[dict[str, int]]:
        free = {name: dim for name, dim in self._symbols.named.items() if isinstance(dim, Expr)}
        for base, order in product(_TRIAL_SIZES, (1, -1)):
            drawn = {name: base * (rank + 2) for rank, name in enumerate(list(free)[::order])}
            try:
                sizes = {
                    name: evaluate(knowledge.simplify(dim), drawn) for name, dim in free.items()
                }
            except (KeyError, ZeroDivisionError):
                continue
            if all(c.holds(sizes) for c in needs if all(s.name in sizes for s in c.symbols)):
                yield sizes


def _differ(a: Dim, b: Dim, sizes: dict[str, int]) -> bool:
    try:
        return evaluate(a, sizes) != evaluate(b, sizes)
    except (KeyError, ZeroDivisionError):
        return False
