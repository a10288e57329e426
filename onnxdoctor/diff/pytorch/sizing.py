"""Chooses the other sizes at which an export is tried, and makes the inputs for each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from onnxdoctor.diff.pytorch import contents
from onnxdoctor.diff.pytorch.source import Arrays, SourceModule
from onnxdoctor.diff.pytorch.wiring import Wires
from onnxdoctor.inference.roles.kinds import AxisKind
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.arrays import Array
from onnxdoctor.runtime.inputs.choose import CannotGenerateError, Chooser, Inputs
from onnxdoctor.runtime.inputs.recipes import USUAL
from onnxdoctor.runtime.options import InMemory, InputSource
from onnxdoctor.runtime.values import tensors_in

FAR = (16, 65, 300, 1040)  # sizes, odd and even, beyond the thresholds common in model code
MIN_SIDE = 8  # the smallest image side that is tried, unless the given side is under twice this
NEAR = 4.5  # inputs up to this many times the given size are tried whatever they cost
MAX_WORK = 1 << 27  # for larger inputs, the most elements that the module may compute
MAX_INPUT = 1 << 22  # for larger inputs, the most elements that they may have


class Variant(NamedTuple):
    sizes: dict[str, int]  # the sizes that differ from those of the user's inputs
    feeds: Arrays
    changes: Arrays  # the same inputs for the module, by the path of each argument


class Sizer:
    def __init__(
        self,
        subject: Subject,
        source: SourceModule,
        wires: Wires,
        feeds: Arrays,
        seed: int,
        work: int,
    ) -> None:
        analysis, roles = subject.analysis, subject.roles
        given = Chooser(analysis, InputSource(InMemory("inputs", feeds)), roles).first().sizes
        self.given, self._kinds = given.values, given.kinds
        self._chooser = Chooser(analysis, InputSource(seed=seed), roles)
        self._source, self._wires, self._feeds, self._seed = source, wires, feeds, seed
        self._axes = [axis for axis in roles.axes if wires.get(axis.input) in source.tensors]
        self._masks = {name for name, kind in roles.kinds.items() if kind.is_mask}
        self._elements = max(sum(array.size for array in feeds.values()), 1)
        self._room = max(NEAR, min(MAX_WORK / max(work, 1), MAX_INPUT / self._elements))

    @property
    def names(self) -> list[str]:
        """The names of the dynamic axes, except those whose size follows from another's."""
        names = list(dict.fromkeys(axis.symbol.name for axis in self._axes))
        made = self._make({name: size + 1 for name, size in self.given.items()}, names)
        free = [n for n in names if not made or made.sizes.values[n] == self.given[n] + 1]
        return [n for at, n in enumerate(free) if self._tied(n).isdisjoint(free[:at])]

    def _alike(self, name: str) -> set[str]:
        """Gives the axes that have the same position and size as `name` in the user's inputs."""
        places = {axis.position for axis in self._axes if axis.symbol.name == name}
        others = {axis.symbol.name for axis in self._axes if axis.position in places}
        return {other for other in others if self.given[other] == self.given[name]}

    def _tied(self, name: str) -> set[str]:
        """Gives the axes that must change together with `name`.

        The axes of the same position and size do, if one of them is unnamed or belongs only to a
        mask: a module may accept a mismatch between those without raising an error.
        """
        own = {a.symbol.name for a in self._axes if a.is_named and a.input not in self._masks}
        return alike if (alike := self._alike(name)) - own else {name}

    def ladder(self, name: str) -> list[int]:
        """Lists the sizes to try for an axis, in ascending order."""
        size = self.given[name]
        least = min(MIN_SIDE, size // 2) if self._kinds[name] is AxisKind.SIDE else 1
        sizes = {least, 2, size // 2, size + 1, 2 * size, *(far for far in FAR if far > 2 * size)}
        return sorted(other for other in sizes - {size} if other >= max(least, 1))

    def variants(self, wanted: Mapping[str, int], *, is_asked: bool = False) -> Iterator[Variant]:
        """Yields inputs of the `wanted` sizes, to be tried in turn until the module accepts one.

        First the other axes keep their sizes. Then those that were equal to a wanted axis change
        with it. Then all the others change to suit the model, and last the wanted sizes may too.
        Inputs that are too large are skipped. If the user asked for the sizes, they are never
        changed or skipped.
        """
        tied, alike = (
            {other: size for name, size in wanted.items() for other in group(name)} | dict(wanted)
            for group in (self._tied, self._alike)
        )
        every = [*self.given]
        ways = [(tied, every), (alike, every), (tied, [*tied])]
        if not is_asked:
            ways.append((tied, []))
        seen = [self.given] if wanted else []
        for sizes, held in ways:
            made = self._make(sizes, held)
            if made is None or made.sizes.values in seen:
                continue
            seen.append(made.sizes.values)
            elements = sum(t.size for value in made.values.values() for t in tensors_in(value))
            if is_asked or elements <= self._room * self._elements:
                yield from self._filled(made)

    def _make(self, sizes: Mapping[str, int], held: Sequence[str]) -> Inputs | None:
        with suppress(CannotGenerateError):
            return self._chooser.make(USUAL, self.given | dict(sizes), held=held)
        return None

    def _filled(self, made: Inputs) -> Iterator[Variant]:
        random = np.random.default_rng(self._seed)
        sizes = {n: size for n, size in made.sizes.values.items() if size != self.given[n]}
        for is_new in (True, False) if sizes else (True,):
            feeds = {}
            for name, given in self._feeds.items():
                generated, content = made.values[name], made.contents[name]
                assert isinstance(generated, np.ndarray)
                if self._wires[name] not in self._source.tensors or generated.ndim != given.ndim:
                    found: Array | None = given  # a Python number, or an input without a rank
                elif is_new:
                    found = contents.renewed(given, generated, content, random)
                else:
                    found = contents.repeated(given, generated, content)
                if found is not None:
                    feeds[name] = found
            if len(feeds) == len(self._feeds):
                changes = {self._wires[name]: array for name, array in feeds.items()}
                yield Variant(sizes, feeds, changes)
                if unused := self._unused(sizes):
                    yield Variant(sizes, feeds, changes | unused)

    def _unused(self, sizes: Mapping[str, int]) -> Arrays:
        """Resizes the arguments that the export dropped, on axes that matched a resized input's."""
        moves = {
            (axis.position, self.given[name]): sizes[name]
            for axis in self._axes
            if (name := axis.symbol.name) in sizes
        }
        grown = {}
        for path in self._source.tensors - {*self._wires.values()}:
            given = self._source.leaves[path]
            shape = tuple(moves.get(place, place[1]) for place in enumerate(given.shape))
            if shape != given.shape and (found := contents.stretched(given, shape)) is not None:
                grown[path] = found
        return grown
