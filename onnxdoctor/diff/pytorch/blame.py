"""Finds the first PyTorch module whose result the ONNX model does not compute.

That the model lacks a tensor proves little, since exporters fold and fuse nodes. A missing tensor
counts as wrong only if the model has another value in its place, or if nothing that is computed
from it is right.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import zip_longest
from math import inf
from typing import NamedTuple

from onnxdoctor.diff.pytorch.contents import is_varied
from onnxdoctor.diff.pytorch.judging import Compared, Export
from onnxdoctor.diff.pytorch.recording import Crossing, ModuleCall, Recording, Seen, TorchStep
from onnxdoctor.diff.pytorch.scopes import Scopes
from onnxdoctor.diff.pytorch.walk import Sightings, error_between
from onnxdoctor.examination.outcomes import Match
from onnxdoctor.model.arrays import Array, is_float

NOISE = 40  # how many rounding steps of error a correct value may have accumulated


class Culprit(NamedTuple):
    call: ModuleCall
    crossing: Crossing  # the call's wrong result, or the wrong tensor that it passes to a submodule
    value: tuple[str, Array] | None  # the name and content of the model's value in that place
    folded: tuple[ModuleCall, ...] = ()  # calls that the exporter fused into one node with this one
    # Where the call's Python code takes another branch: its step in this run, and on the given
    # inputs.
    fork: tuple[TorchStep | None, TorchStep | None] | None = None


class Inquiry:
    """Compares the inner values of the model and of the module on one set of inputs.

    `healthy` is the inquiry for the user's own inputs, if model and module agree on those.
    """

    def __init__(self, export: Export, run: Compared, healthy: Inquiry | None = None) -> None:
        self._run, self._healthy = run, healthy
        source, model = export.source, export.analysis.model
        self.recording = Recording(source.module)
        source.run(run.variant.changes, within=self.recording.running())
        self.scopes = Scopes(model, self.recording.modules)
        noise = NOISE * export.step
        error = max((run.comparisons[name].error for name in run.differing), default=inf)
        self.is_rounding = error < noise
        crossings = self.recording.crossings
        near = min(max(error / 100, noise), max(10 * noise, 1e-4) if noise < 1e-3 else noise)
        self.sightings = Sightings((crossing.seen for crossing in crossings), near)
        keep = {name for crossing in crossings for name in self._places(crossing)}
        self.sightings.walk(
            export.runner, run.variant.feeds, keep if run.match is not Match.MATCHES else ()
        )

    @cached_property
    def places(self) -> dict[object, set[str]]:
        """Maps each crossing's key to the model's values that equal it. Read on a healthy run."""
        return {c.key: self.sightings.names[c.seen] for c in self.recording.crossings}

    def _places(self, crossing: Crossing) -> list[str]:
        if self._healthy:
            return sorted(self._healthy.places.get(crossing.key, ()))
        return self.scopes.edges.get((crossing.call.name, crossing.is_result), [])

    def culprit(self) -> Culprit | None:
        """Finds the first module call whose result, or argument to a submodule, is wrong.

        Gives None if the difference is small enough for rounding, or if no recorded tensor is
        wrong.
        """
        crossings = self.recording.crossings
        paths = {self._run.wires[name] for name in self._run.differing}
        ends = [c for c in crossings if c.is_result and not c.call.caller and c.path in paths]
        suspects = (
            _ancestors(end.seen for end in ends) if ends and self.recording.is_whole else None
        )
        inner = (c for c in crossings if c.call.caller and (suspects is None or c.seen in suspects))
        first = next(filter(self._is_wrong, inner), None) or next(iter(ends), None)
        if first is None or self.is_rounding:
            return None
        call = first.call if first.is_result else first.call.caller
        assert call is not None
        return Culprit(call, first, self._counterpart(first), self._folded(first), self.fork(call))

    def _is_wrong(self, crossing: Crossing) -> bool:
        seen, sightings = crossing.seen, self.sightings
        names, places = sightings.names[seen], self._places(crossing)
        if self._healthy:
            return bool(places) and sightings.computed >= {*places} and names.isdisjoint(places)
        if not (crossing.is_result or _is_telling(seen)):  # a mask has many equivalent forms
            return False
        if not names and seen not in self._vouched_for:
            return True
        if names and seen.sources and not self._is_handed_on(crossing):
            return False  # the model computes it, though under the name of another module
        strangers = (sightings.kept.get(name) for name in places if name not in sightings.found)
        return (
            names.isdisjoint(places)
            and _is_telling(seen)
            and any(
                v is not None and v.shape == seen.array.shape and is_float(v) for v in strangers
            )
        )

    def _is_handed_on(self, crossing: Crossing) -> bool:
        """Whether the tensor is one that the call was given, as a Dropout's result is."""
        given = (
            c.seen for c in self.recording.crossings if c.call is crossing.call and not c.is_result
        )
        return crossing.is_result and crossing.seen in given

    @cached_property
    def _vouched_for(self) -> set[Seen]:
        """The tensors that the model computes too, and all that they were computed from.

        Masks and constants do not vouch for their sources, since they can match by chance.
        """
        return _ancestors(
            s for s, names in self.sightings.names.items() if names and _is_telling(s)
        )

    def _counterpart(self, crossing: Crossing) -> tuple[str, Array] | None:
        array, kept = crossing.seen.array, self.sightings.kept

        def distance(name: str) -> tuple[bool, bool, float]:
            if kept[name].shape != array.shape:
                return True, kept[name].ndim != array.ndim, abs(kept[name].size - array.size)
            return False, False, error_between(kept[name], array)

        names = [
            n for n in self._places(crossing) if n in kept and is_float(kept[n]) == is_float(array)
        ]
        best = min(names, key=distance, default=None)
        return None if best is None else (best, kept[best])

    def _folded(self, crossing: Crossing) -> tuple[ModuleCall, ...]:
        """Finds a BatchNorm that reads this result, if the exporter seems to have fused the two."""
        readers = (
            c.call for c in self.recording.crossings if c.seen is crossing.seen and not c.is_result
        )
        norms = [call for call in readers if "BatchNorm" in call.kind and crossing.is_result]
        has_nodes = [(c.name, True) in self.scopes.edges for c in (crossing.call, *norms[:1])]
        return tuple(norms[:1]) if not all(has_nodes) and not self._healthy else ()

    def fork(self, call: ModuleCall) -> tuple[TorchStep | None, TorchStep | None] | None:
        """Finds the first step at which the call's Python code departs from the healthy run's."""
        calls = self._healthy.recording.calls if self._healthy else ()
        twin = next((c for c in calls if (c.name, c.number) == (call.name, call.number)), None)
        pairs = zip_longest(call.steps, twin.steps) if twin else ()
        return next((pair for pair in pairs if pair[0] != pair[1]), None)


def _is_telling(seen: Seen) -> bool:
    return is_float(seen.array) and is_varied(seen.array)


def _ancestors(ends: Iterable[Seen]) -> set[Seen]:
    found = set(waiting := list(ends))
    while waiting:
        waiting += (new := waiting.pop().sources - found)
        found |= new
    return found
