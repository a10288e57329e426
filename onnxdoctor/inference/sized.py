"""What an operator's formula for its cost is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from onnxdoctor.inference.facts import Fact, Tensor, UndecidedError
from onnxdoctor.symbolic import Dim


class Sized(NamedTuple):
    """A node whose types are inferred. To ask for what is not known leaves it uncounted."""

    operands: Sequence[Fact | None]
    results: Sequence[Fact | None]
    attributes: Mapping[str, Any]  # those that the node sets

    def has(self, position: int) -> bool:
        return position < len(self.operands) and self.operands[position] is not None

    def operand(self, position: int) -> Tensor:
        return _tensor(self.operands, position)

    def number(self, position: int) -> Dim:
        """The one element of an operand."""
        if (scalar := self.operand(position).scalar) is None:
            raise UndecidedError
        return scalar

    @property
    def result(self) -> Tensor:
        """The first."""
        return _tensor(self.results, 0)


Macs: TypeAlias = Callable[[Sized], Dim]
Packed: TypeAlias = Callable[[Sized], Mapping[int, Dim]]  # how many weights these operands hold


def no_products(_node: Sized) -> Dim:
    """For heavy work of another kind, such as a Fourier transform. A cost says that it is there."""
    return 0


def _tensor(facts: Sequence[Fact | None], position: int) -> Tensor:
    found = facts[position] if position < len(facts) else None
    if not isinstance(found, Tensor):
        raise UndecidedError
    return found
