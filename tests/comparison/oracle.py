"""Whether an edit changes a result, by many inputs that owe nothing to the product's own."""

import numpy as np
from onnx import helper

from tests.diff.edits import graphs_in
from tests.support import session

SIZES = (1, 2, 3, 4, 5, 8, 13, 16, 21, 32, 48, 64, 96, 400, 1600)
MAX_ELEMENTS = 50_000
PADDING = 3
# An error over a whole output that is plainly past the tolerance of its type.
CHANGED = {"float16": 2e-2, "float32": 2e-3, "float64": 2e-3}


class Oracle:
    def __init__(self, model, seed, count):
        """Draws sizes and values at random, and keeps those on which the model runs."""
        self._model, self._random = model, np.random.default_rng(seed)
        self._limit = CHANGED["float16" if _has_halves(model) else "float32"]
        stored = {tensor.name for tensor in model.graph.initializer}
        self._inputs = [info for info in model.graph.input if info.name not in stored]
        runtime, self.cases, fitting = session(model), [], []
        for attempt in range(40 * count):
            is_known = fitting and attempt % 2
            sizes, top = self._random.choice(np.array(fitting)) if is_known else self._sizes()
            if (feeds := self._feeds(sizes, top)) and (results := _run(runtime, feeds)):
                self.cases.append((feeds, results))
                fitting.append((sizes, top))
            if len(self.cases) == count:
                break

    def _sizes(self):
        """Some sizes are the sum of two others, as a mask's is. Also a bound for the integers."""
        pick, sizes = self._random.choice, {}
        labels = [d.dim_param for i in self._inputs for d in i.type.tensor_type.shape.dim]
        labels = [*dict.fromkeys(labels)]
        for label in self._random.permutation(labels):
            known = [*sizes.values()]
            is_sum = len(known) > 1 and self._random.random() < 0.4
            sizes[label] = int(pick(known, 2, replace=False).sum() if is_sum else pick(SIZES))
        return sizes, int(pick([2, 16, 32, 50, 64, 100]))

    def _feeds(self, sizes, top):
        kinds = {info.name: info.type.tensor_type for info in self._inputs}
        shapes = {
            name: [dim.dim_value or sizes[dim.dim_param] for dim in kind.shape.dim]
            for name, kind in kinds.items()
        }
        if sum(map(np.prod, shapes.values())) > MAX_ELEMENTS:
            return None
        scale, side = self._random.choice([0.1, 1, 1, 4]), self._random.integers(3)
        feeds = {}
        for name, shape in shapes.items():
            dtype = helper.tensor_dtype_to_np_dtype(kinds[name].elem_type)
            feeds[name] = np.asarray(self._values(name, shape, dtype, scale, side, top), dtype)
        return feeds

    def _values(self, name, shape, dtype, scale, side, top):
        random = self._random
        if "mask" in name:
            mask = np.ones(shape)
            if side and shape[-1] > PADDING:
                mask[-1, slice(PADDING) if side == 1 else slice(-PADDING, None)] = 0
            return mask
        if dtype.kind == "O":
            return random.choice(_words(self._model), shape)
        if dtype.kind in "bi":
            return random.integers(0, 2 if dtype.kind == "b" or "type" in name else top, shape)
        return random.normal(random.choice([0, 0, scale]), scale, shape)

    def is_changed(self, other):
        """None for a model that never runs, which is no edit that a verdict could miss."""
        try:
            runtime = session(other)
        except Exception:  # noqa: BLE001 - onnxruntime's errors have no narrower base
            return None
        has_run = has_failed = False
        for feeds, expected in self.cases:
            if (actual := _run(runtime, feeds)) == []:
                continue
            has_run, has_failed = has_run or bool(actual), has_failed or not actual
            pairs = zip(actual or (), expected, strict=False)
            if any(self._differs(a, e, feeds) for a, e in pairs) or (has_run and has_failed):
                return True
        return False if has_run else None

    def _differs(self, actual, expected, feeds):
        if isinstance(expected, list | dict):
            ours, theirs = ([*v.values()] if isinstance(v, dict) else v for v in (actual, expected))
            pairs = zip(ours, theirs, strict=False)
            return len(ours) != len(theirs) or any(self._differs(*pair, feeds) for pair in pairs)
        a, e = np.asarray(actual), np.asarray(expected)
        if a.shape != e.shape or e.dtype.kind != "f":
            return not np.array_equal(a, e)
        # What a model gives at positions that are padded on the left means nothing.
        masks = [mask for name, mask in feeds.items() if "mask" in name and not mask[-1, 0]]
        for axis in (at for m in masks for at, n in enumerate(e.shape) if at and n == m.shape[-1]):
            a, e = (np.delete(side, range(PADDING), axis) for side in (a, e))
        a, e = a.astype(float), e.astype(float)
        if not np.isfinite(e).all():
            return False
        return not np.linalg.norm(a - e) <= self._limit * np.linalg.norm(e)


def _run(runtime, feeds):
    """None after a failure. No results if memory ran out, which says nothing of the model."""
    try:
        return runtime.run(None, feeds)
    except Exception as error:  # noqa: BLE001 - as above
        return [] if "alloc" in str(error) else None


def _has_halves(model):
    nodes = (node for graph in graphs_in(model.graph) for node in graph.node)
    return any(a.name == "to" and a.i == 10 for node in nodes for a in node.attribute) or any(
        tensor.data_type == 10 for tensor in model.graph.initializer
    )


def _words(model):
    lists = (a.strings for node in model.graph.node for a in node.attribute if "string" in a.name)
    return sorted({word.decode() for words in lists for word in words})
