"""Matches a node to the kernels of a table, by its version and its types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from onnxdoctor.inference.signature import type_list
from onnxdoctor.model.schemas import UNLIMITED
from onnxdoctor.targets.obstacle import Obstacle
from onnxdoctor.targets.operation import Operation, Slot

DATA = "*"  # a published list gives only the types that an operator computes in
_DATA_INPUT = {"Where": 1, "OneHot": 2, "ConstantOfShape": None}  # None is the output


class Kernel(NamedTuple):
    first: int
    last: int
    types: dict[str, list[str]]  # by type variable, by the name of an input or output, or DATA

    @staticmethod
    def of(fact: dict[str, Any]) -> Kernel:
        first, last = fact["versions"]
        return Kernel(first, last, {k: names.split("|") for k, names in fact["types"].items()})

    def serves(self, since: int) -> bool:
        """An open-ended kernel is only for the version that it was written for."""
        return self.first == since or self.first < since <= self.last < UNLIMITED

    def misfits(self, operation: Operation, slots: Sequence[Slot]) -> list[tuple[str, Slot]]:
        """Each constraint is tested on the first value that it applies to."""
        tested = ((key, _slot_for(key, operation, slots)) for key in self.types)
        return [(key, slot) for key, slot in tested if slot and slot.type not in self.types[key]]


def _slot_for(key: str, operation: Operation, slots: Sequence[Slot]) -> Slot | None:
    if key == DATA:
        is_made = not operation.operands or operation.name.endswith("Window")
        position = _DATA_INPUT.get(operation.name, None if is_made else 0)
        return next((slot for slot in slots if slot.position == position), None)
    return next((s for s in slots if key in (s.parameter.variable, s.parameter.name)), None)


def missing_kernel(
    kernels: Sequence[Kernel], operation: Operation, slots: Sequence[Slot]
) -> Obstacle | None:
    name = operation.name
    if not kernels:
        return Obstacle(f"has no kernel for {name}", "express it with other operators")
    candidates = [kernel for kernel in kernels if kernel.serves(operation.since)]
    if not candidates:
        starts = [kernel.first for kernel in kernels]
        if max(starts) < operation.since:
            remedy = f"export at an opset below {operation.since}"
        else:
            remedy = f"export at opset {min(s for s in starts if s > operation.since)} or later"
        return Obstacle(f"has no kernel for {name} at version {operation.since}", remedy)
    misfits = min((kernel.misfits(operation, slots) for kernel in candidates), key=len)
    if not misfits:
        return None
    key, slot = misfits[0]
    offered = {kind for kernel in candidates for kind in kernel.types.get(key, ())}
    if slot.type in offered:
        together = " with ".join(dict.fromkeys(slot.type for slot in slots))
        fitting = min(candidates, key=lambda kernel: len(kernel.misfits(operation, slots)))
        remedy = f"Cast `{slot.parameter.name}` to {type_list(fitting.types[key])}"
        return Obstacle(f"has no {name} kernel for {together}", remedy, slot.position)
    usable = offered & slot.parameter.types or offered
    remedy = f"Cast to a type that it has a kernel for: {type_list(usable)}"
    return Obstacle(f"has no {name} kernel for {slot.type}", remedy, slot.position)
