"""Hands out the symbols of one inference, and remembers what each stands for."""

from __future__ import annotations

from collections.abc import Mapping
from math import inf

from onnxdoctor.inference.facts import ANY_SIZE, Fact, Seq, Tensor, Unknown
from onnxdoctor.inference.values import Loss, Value
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.support.memo import Memo
from onnxdoctor.symbolic import Dim, Expr, SizeKind, Symbol, substitute, symbols_of

MAX_EXPRESSION = 120  # atoms in one size
MAX_NAMED_ELEMENTS = 8
MAX_SIZE = 2**63 - 1

# Labels that exporters put on unrelated sizes.
PLACEHOLDERS = frozenset({"?", "*", "_", "-1", "none", "null", "unk", "unknown", "dynamic"})

# The facts that have nothing to name, by id: repeated layers share theirs.
_complete: Memo[int, Fact] = Memo(1 << 12)


def is_placeholder(label: str) -> bool:
    return label.strip().lower() in PLACEHOLDERS


class Symbols:
    def __init__(self, pins: Mapping[str, int]) -> None:
        self._pins = pins
        self.named: dict[str, Dim] = {}  # the labels on the model's inputs
        self.origins: dict[int, Loss] = {}  # by serial
        self._issued: list[Dim] = []  # a symbol's serial is its place here, from 1
        self._prefixes: dict[str, int] = {}

    @property
    def count(self) -> int:
        return len(self._issued)

    def _issue(self, name: str, kind: SizeKind, low: float = 0, high: float = inf) -> Dim:
        self._issued.append(Symbol(name, kind, self.count + 1, low, high, low == -inf).dim)
        return self._issued[-1]

    def of_input(self, name: str, axis: int, declared: int | str | None) -> Dim:
        if isinstance(declared, int):
            return declared
        if declared is None or is_placeholder(declared):
            return self._issue(f"{name}[{axis}]", SizeKind.ANONYMOUS)
        if declared not in self.named:
            self.named[declared] = self._pins.get(declared, self._issue(declared, SizeKind.NAMED))
        return self.named[declared]

    def fresh(self, kind: SizeKind, origin: Loss, low: float = 0, high: float = inf) -> Dim:
        if low == high:
            return int(low)
        prefix = "_v" if low == -inf else "_n"  # only an element can be negative
        size = self._issue(
            self._name(prefix) if kind is SizeKind.DATA else f"?{self.count}", kind, low, high
        )
        self.origins[self.count] = origin
        return size

    def as_issued(self, dim: Dim) -> Dim:
        """Without the narrower bounds that a branch has learned, which hold only in there."""
        return substitute(
            dim, {s: self._issued[s.serial - 1] for s in symbols_of([dim]) if s.serial}
        )

    def _name(self, prefix: str) -> str:
        while True:
            number = self._prefixes[prefix] = self._prefixes.get(prefix, 0) + 1
            name = prefix if number == 1 else f"{prefix}{number}"
            if name not in self.named:
                return name

    def name_unknowns(self, value: Value, at: Node | Graph, reason: str = "") -> None:
        """Give each unknown size, and each element of a short integer vector, a symbol."""
        fact = value.fact
        if id(fact) not in _complete:
            self._name_unknowns(value, at, reason)
            if value.fact is fact and value.loss is None:
                _complete.keep(id(fact), fact)

    def _name_unknowns(self, value: Value, at: Node | Graph, reason: str) -> None:
        fact = value.fact

        def loss(why: str = "") -> Loss:
            inherited = (source.loss for source in value.sources if source and source.loss)
            own = Loss(at, reason or why or "its inputs do not determine the shape", value.name)
            return own if reason else next(inherited, own)

        if isinstance(fact, Unknown) or (isinstance(fact, Tensor) and fact.shape is None):
            value.loss = loss()
        elif isinstance(fact, Seq) and fact.length == ANY_SIZE:
            kind = SizeKind.DATA if value.from_data else SizeKind.LOST
            length = self.fresh(kind, loss("the sequence can have any length"))
            value.retype(fact._replace(length=length))
        elif isinstance(fact, Tensor):
            shape = fact.dims
            if any(map(_is_unusable, shape)):
                shape = tuple(
                    self.fresh(SizeKind.LOST, loss(_why_lost(dim))) if _is_unusable(dim) else dim
                    for dim in shape
                )
                value.retype(fact.with_shape(shape))
            elif fact.dtype in ("int64", "int32") and len(shape) <= 1:
                value.retype(self._name_elements(value, fact, at))

    def _name_elements(self, value: Value, fact: Tensor, at: Node | Graph) -> Fact:
        count = fact.size
        if not isinstance(count, int) or count > MAX_NAMED_ELEMENTS:
            return fact
        elements = (None,) * count if fact.elements is None else fact.elements
        if (
            fact.elements is not None
            and None not in elements
            and not any(map(_is_unusable, elements))
        ):
            return fact
        kind = SizeKind.DATA if value.from_data else SizeKind.LOST
        what = (
            "it is an element of" if value.from_data else "no formula is known for the elements of"
        )
        origin = Loss(at, f"{what} `{value.name}`", value.name)
        named = tuple(
            self.fresh(kind, origin, -inf) if e is None or _is_unusable(e) else e for e in elements
        )
        return fact._replace(elements=named)


def _is_unusable(dim: object) -> bool:
    if isinstance(dim, int):
        return dim > MAX_SIZE
    if not isinstance(dim, Expr):
        return False
    return dim.size > MAX_EXPRESSION or dim.key == ANY_SIZE.key


def _why_lost(dim: Dim) -> str:
    return "" if dim == ANY_SIZE else "the formula for the size grew too large"


def is_newer(dim: Dim, mark: int) -> bool:
    """Whether `dim` has a symbol that was made after `Symbols.count` stood at `mark`."""
    return isinstance(dim, Expr) and any(s.serial > mark for s in symbols_of([dim]))


def is_raw(dim: Dim) -> bool:
    """Whether `dim` comes from tensor elements of which not even the sign is known."""
    return any(s.low == -inf for s in symbols_of([dim]))
