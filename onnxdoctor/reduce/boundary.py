"""Supplies the types and the real values at which a graph is cut."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np

from onnxdoctor.core.valuetypes import TensorType
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.describe import public_type
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.inference.protos import to_type
from onnxdoctor.model.arrays import dtype_of, from_array
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.types import to_proto
from onnxdoctor.reduce.cases import Case
from onnxdoctor.reduce.cutting import Cut
from onnxdoctor.rewrite.extract import computing
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.inputs.given import misfit
from onnxdoctor.runtime.values import Value, type_of
from onnxdoctor.symbolic import Dim, render

MAX_FROZEN = 1 << 20  # elements of a computed constant that may become an initializer


class Boundary:
    def __init__(self, base: Case, pins: Pins, runner_for: Callable[[Model], Runner]) -> None:
        self._base, self._pins, self._runner_for = base, pins, runner_for
        self._values: dict[str, Value] = {}  # the values at cuts that have been computed so far

    @cached_property
    def _analysis(self) -> Analysis:
        return analyse(self._base.model, self._pins)

    def case(self, cut: Cut, *, fed: bool, concrete: bool = False) -> Case:
        """Builds the case for a cut. With `fed`, it includes inputs if they can be computed.

        With `concrete`, the new inputs are declared with the fixed sizes of those values, and a
        value that does not depend on the data in the model's inputs becomes an initializer instead.
        """
        values = self._computed(cut.severed) if fed else None
        if values is None:
            return Case(cut.build(self._inferred, {}), None)
        frozen = {n: t for n in values if concrete and (t := self._frozen(n, values[n]))}

        def typed(name: str) -> pb.TypeProto:
            if name not in values:
                return self._inferred(name, guess=False)
            value, described = self._analysis.value(cut.model.main, name), type_of(values[name])
            inferred = public_type(self._analysis.fact(value)) if value else None
            is_full = isinstance(inferred, TensorType) and None not in (
                inferred.dtype,
                inferred.shape,
            )
            if concrete or not is_full or misfit(values[name], inferred):
                return to_proto(described)
            return self._inferred(name)

        model = cut.build(typed, frozen)
        feeds = {**(self._base.feeds or {}), **values}
        return Case(model, {name: feeds[name] for name in model.main.inputs if name in feeds})

    def keep_only(self, names: Collection[str]) -> None:
        self._values = {name: value for name, value in self._values.items() if name in names}

    def _computed(self, names: list[str]) -> dict[str, Value] | None:
        if self._base.feeds is None:
            return None
        if missing := [name for name in names if name not in self._values]:
            types = {name: to_proto(type_of(value)) for name, value in self._values.items()}
            part = computing(self._base.model, missing, types)
            known = {**self._base.feeds, **self._values}
            with self._runner_for(part) as runner:
                outcome = runner.run({n: known[n] for n in part.main.inputs if n in known})
            if outcome.failure:
                return None
            self._values |= outcome.values
        return {name: self._values[name] for name in names}

    def _frozen(self, name: str, value: Value) -> pb.TensorProto | None:
        inferred = self._analysis.value(self._base.model.main, name)
        if inferred is None or inferred.from_data or not isinstance(value, np.ndarray):
            return None
        storable = value.size <= MAX_FROZEN and dtype_of(value) != "string"
        return from_array(value, name) if storable else None

    def _inferred(self, name: str, *, guess: bool = True) -> pb.TypeProto:
        """Gives the inferred type of a value.

        The result of a faulty node may have none, but a model must declare one. With `guess`, such
        a value is declared as float32.
        """
        analysis = self._analysis

        def label(dim: Dim) -> str | None:
            text = render(dim).strip("`")
            return text if text in analysis.sizes else None

        value = analysis.value(self._base.model.main, name)
        found = to_type(analysis.fact(value), label) if value else pb.TypeProto()
        if guess and not found.ByteSize():
            found.tensor_type.elem_type = pb.TensorProto.FLOAT
        return found
