"""Finds the batch or the tokens in any value, by how its shape follows the inputs' sizes."""

from collections.abc import Collection, Container, Mapping

import numpy as np

from onnxdoctor.examination.probes.context import Feeds, ProbeContext
from onnxdoctor.inference.facts import ANY_SIZE, Shape, Tensor
from onnxdoctor.model.arrays import Array
from onnxdoctor.model.types import declared_types
from onnxdoctor.runtime.inputs.choose import Inputs
from onnxdoctor.runtime.inputs.contents import Content
from onnxdoctor.runtime.values import Value
from onnxdoctor.symbolic import SizeKind, evaluate, parse, symbols_of


class Track:
    """One role, such as the batch, in runs at the sizes of `inputs`."""

    def __init__(self, context: ProbeContext, names: Collection[str], inputs: Inputs) -> None:
        self._analysis, self._sizes, self._past = (
            context.subject.analysis,
            inputs.sizes.values,
            inputs.sizes.past,
        )
        self.length = max(self._sizes.get(name, 0) for name in names)
        longer = self._sizes | dict.fromkeys(names, self.length + 1)
        self._longer = context.chooser.make(inputs.recipe, longer).sizes.values
        self._growth = max(self._longer.get(name, 0) for name in names) - self.length
        self._declared = declared_types(self._analysis.model.main, "output")

    def axes(self, name: str, value: Value) -> dict[int, int] | None:
        """The axes that it runs along, each with how many cached positions come before it.

        None if the value may have it in another form, as in `batch*heads` or an unknown size.
        """
        dims = self._dims(name)
        if (
            not isinstance(value, np.ndarray)
            or dims is None
            or len(dims) != value.ndim
            or not self._growth
        ):
            return None
        found = {}
        for axis, dim in enumerate(dims):
            try:
                now, then = evaluate(dim, self._sizes), evaluate(dim, self._longer)
            except (KeyError, ZeroDivisionError):
                return None
            if then - now == self._growth and now - self.length in (0, self._past):
                found[axis] = now - self.length
            elif then != now:
                return None
        return found

    def _dims(self, name: str) -> Shape | None:
        """As inferred, and where that is lost, as an output declares."""
        value = self._analysis.value(self._analysis.model.main, name)
        inferred = value.fact.shape if value and isinstance(value.fact, Tensor) else None
        declared = getattr(self._declared.get(name), "shape", None)
        if declared is None or (inferred is not None and len(inferred) != len(declared)):
            return inferred
        labels = (
            s if isinstance(s, int) else parse(s or "", self._analysis.sizes) for s in declared
        )
        stated = [ANY_SIZE if size is None else size for size in labels]
        pairs = zip(stated if inferred is None else inferred, stated, strict=True)
        return tuple(
            b if any(s.kind is SizeKind.LOST for s in symbols_of([a])) else a for a, b in pairs
        )


class FixedTrack(Track):
    """The tokens of a model that takes one length only: axis 1 of what starts as its mask does."""

    def __init__(self, mask: Array, others: Container[str]) -> None:
        """The `others` are inputs that are known not to run along the mask."""
        self._start, self._others, self.length = mask.shape, others, mask.shape[-1]

    def axes(self, name: str, value: Value) -> dict[int, int] | None:
        shape = value.shape if isinstance(value, np.ndarray) else None
        if name in self._others or (shape is not None and self.length not in shape[1:]):
            return {}
        return {1: 0} if shape and shape[:2] == self._start else None


def take(array: Value, axes: Mapping[int, int], part: slice) -> Array:
    """`part` counts from the first position that is not cached."""
    assert isinstance(array, np.ndarray)
    index = [slice(None)] * array.ndim
    for axis, cached in axes.items():
        index[axis] = slice(cached + part.start, cached + part.stop)
    return np.asarray(array[tuple(index)])


def spliced(
    track: Track, base: Feeds, other: Feeds, part: slice, but: Container[str | None] = ()
) -> Feeds:
    """`base`, with this part of each input that runs along the track taken from `other`."""
    feeds = dict(base)
    for name, value in base.items():
        if name not in but and isinstance(value, np.ndarray) and (axes := track.axes(name, value)):
            first = dict([min(axes.items())])
            feeds[name] = changed = value.copy()
            take(changed, first, part)[...] = take(other[name], first, part)
    return feeds


def unlike(base: Inputs, other: Inputs) -> Feeds:
    """`other`, with an index replaced where chance drew the same one again."""
    feeds = dict(other.values)
    for name, value in base.values.items():
        drawn = feeds[name]
        if (
            isinstance(value, np.ndarray)
            and isinstance(drawn, np.ndarray)
            and base.contents[name] is Content.INDICES
        ):
            feeds[name] = np.where(
                drawn == value, np.where(value > 0, value - 1, value.max(initial=0)), drawn
            ).astype(value.dtype)
    return feeds
