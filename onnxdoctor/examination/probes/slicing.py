"""Finds the batch axis or the token axis of any value, by how its shape depends on the inputs."""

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
    """Follows one kind of axis, such as the batch, through a run at the sizes of `inputs`."""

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
        """Returns the value's axes that follow the track, each with its count of cached positions.

        Returns None if the track may be hidden in another size, such as `batch*heads` or an unknown
        one.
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
        """Returns a value's inferred shape. Where inference has lost a size, an output's declared
        size is used."""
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
    """The token axis of a model with a fixed sequence length.

    It is axis 1 of each value whose shape starts with the mask's shape.
    """

    def __init__(self, mask: Array, others: Container[str]) -> None:
        """`others` names the inputs that are known to have no token axis."""
        self._start, self._others, self.length = mask.shape, others, mask.shape[-1]

    def axes(self, name: str, value: Value) -> dict[int, int] | None:
        shape = value.shape if isinstance(value, np.ndarray) else None
        if name in self._others or (shape is not None and self.length not in shape[1:]):
            return {}
        return {1: 0} if shape and shape[:2] == self._start else None


def take(array: Value, axes: Mapping[int, int], part: slice) -> Array:
    """Returns a view of `part` along each of `axes`, counted from the first uncached position."""
    assert isinstance(array, np.ndarray)
    index = [slice(None)] * array.ndim
    for axis, cached in axes.items():
        index[axis] = slice(cached + part.start, cached + part.stop)
    return np.asarray(array[tuple(index)])


def spliced(
    track: Track, base: Feeds, other: Feeds, part: slice, but: Container[str | None] = ()
) -> Feeds:
    """Returns `base`, with `part` of each input along the track replaced by that of `other`.

    The inputs named in `but` are left as they are.
    """
    feeds = dict(base)
    for name, value in base.items():
        if name not in but and isinstance(value, np.ndarray) and (axes := track.axes(name, value)):
            first = dict([min(axes.items())])
            feeds[name] = changed = value.copy()
            take(changed, first, part)[...] = take(other[name], first, part)
    return feeds


def unlike(base: Inputs, other: Inputs) -> Feeds:
    """Returns the feeds of `other`, with each index that happens to equal `base`'s changed."""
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
