"""Hands out the symbols of one inference, and remembers what each stands for."""

from __future__ import annotations

from collections.abc import Mapping
from math import inf

from onnxdoctor.inference.values import Loss
from onnxdoctor.symbolic import Dim, Expr, Kind, symbol, symbols_of

# Labels that exporters put on unrelated sizes.
PLACEHOLDERS = frozenset({"?", "*", "_", "-1", "none", "null", "unk", "unknown", "dynamic"})


def is_placeholder(label: str) -> bool:
    return label.strip().lower() in PLACEHOLDERS


class Symbols:
    def __init__(self, pins: Mapping[str, int]) -> None:
        self._pins = pins
        self.named: dict[str, Dim] = {}  # the labels on the model's inputs
        self.origins: dict[int, Loss] = {}  # by serial
        self.count = 0
        self._prefixes: dict[str, int] = {}

    def _serial(self) -> int:
        self.count += 1
        return self.count

    def of_input(self, name: str, axis: int, declared: int | str | None) -> Dim:
        if isinstance(declared, int):
            return declared
        if declared is None or is_placeholder(declared):
            return symbol(f"{name}[{axis}]", Kind.ANONYMOUS, self._serial())
        if declared not in self.named:
            free = symbol(declared, Kind.NAMED, self._serial())
            self.named[declared] = self._pins.get(declared, free)
        return self.named[declared]

    def fresh(
        self, kind: Kind, origin: Loss, low: float = 0, high: float = inf, prefix: str = "_n"
    ) -> Dim:
        if low == high:
            return int(low)
        serial = self._serial()
        self.origins[serial] = origin
        return symbol(
            self._name(prefix) if kind is Kind.DATA else f"?{serial}", kind, serial, low, high
        )

    def _name(self, prefix: str) -> str:
        while True:
            number = self._prefixes[prefix] = self._prefixes.get(prefix, 0) + 1
            name = prefix if number == 1 else f"{prefix}{number}"
            if name not in self.named:
                return name


def is_newer(dim: Dim, mark: int) -> bool:
    """Whether `dim` has a symbol that was made after `Symbols.count` stood at `mark`."""
    return isinstance(dim, Expr) and any(s.serial > mark for s in symbols_of([dim]))


def is_raw(dim: Dim) -> bool:
    """Whether `dim` comes from tensor elements of which not even the sign is known."""
    return any(s.low == -inf for s in symbols_of([dim]))
