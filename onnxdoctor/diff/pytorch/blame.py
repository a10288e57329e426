"""Finds the first module whose result the model does not compute.

A tensor that the model lacks proves little, since exporters fold and fuse. It counts if the model
has another value in its place, or if nothing that follows from it is right.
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
from onnxdoctor.examination.result import Match
from onnxdoctor.model.arrays import Array, is_float

NOISE = 40  # how many steps of rounding a value may have gathered


class Culprit(NamedTuple):
    call: ModuleCall
    crossing: Crossing  # its result, or what it hands to a submodule
    value: tuple[str, Array] | None  # what the model has in that place
    folded: tuple[ModuleCall, ...] = ()  # the calls that the exporter made one node with it
    fork: tuple[TorchStep | None, TorchStep | None] | None = None  # now, and on the given inputs


class Inquiry:
    """Of one run. `healthy` is that of the given inputs, if the two sides agree on those."""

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
        """For a healthy run: the values of the model that each crossing is."""
        return {c.key: self.sightings.names[c.seen] for c in self.recording.crossings}

    def _places(self, crossing: Crossing) -> list[str]:
        if self._healthy:
            return sorted(self._healthy.places.get(crossing.key, ()))
        return self.scopes.edges.get((crossing.call.name, crossing.is_result), [])

    def culprit(self) -> Culprit | None:
        """None if the module is scripted, or if all that the model computed is right."""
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
        """What went into a tensor that is right."""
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
        """A BatchNorm that takes this result, if only one of the two has nodes."""
        readers = (
            c.call for c in self.recording.crossings if c.seen is crossing.seen and not c.is_result
        )
        norms = [call for call in readers if "BatchNorm" in call.kind and crossing.is_result]
        has_nodes = [(c.name, True) in self.scopes.edges for c in (crossing.call, *norms[:1])]
        return tuple(norms[:1]) if not all(has_nodes) and not self._healthy else ()

    def fork(self, call: ModuleCall) -> tuple[TorchStep | None, TorchStep | None] | None:
        """Where its Python code takes another way than on the given inputs."""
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
