"""What a value was computed from, as far as that bears on comparing it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from onnxdoctor.diff.weights import Weight
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Graph, Model, Node

RANDOM = ("RandomNormal", "RandomUniform", "Multinomial", "Bernoulli")  # and those with `Like`
PRECISIONS = ("bfloat16", "float16", "float32")  # the coarsest first


class Lineage:
    def __init__(self, model: Model) -> None:
        self._model = model

    @cached_property
    def random(self) -> dict[str, Node]:
        """The values of the main graph that depend on a random operator, each with one such."""
        return _Spread(self._model, _is_random, lambda _: ()).through(self._model.main)

    def precision(self, name: str) -> str | None:
        """The coarsest type of float that went into a value."""
        return next((dtype for dtype, names in self._made_from.items() if name in names), None)

    @cached_property
    def _made_from(self) -> dict[str, dict[str, Node]]:
        def spread(dtype: str) -> dict[str, Node]:
            code = dtypes.BY_NAME[dtype].code

            def makes(node: Node) -> bool:
                return any(
                    a.t.data_type == code or (a.name, a.i) == ("to", code) for a in node.attributes
                )

            def given(graph: Graph) -> Iterable[str]:
                stored = (n for n, t in graph.initializers if getattr(t, "data_type", 0) == code)
                inputs = (info for role, info in graph.declared() if role == "input")
                return [*stored, *(i.name for i in inputs if i.type.tensor_type.elem_type == code)]

            return _Spread(self._model, makes, given).through(self._model.main)

        return {dtype: spread(dtype) for dtype in PRECISIONS}


class _Spread:
    """Follows a trait from the nodes and the given values that have it, to all that they feed."""

    def __init__(
        self, model: Model, has: Callable[[Node], bool], given: Callable[[Graph], Iterable[str]]
    ) -> None:
        self._model, self._has, self._given = model, has, given
        self._bodies: dict[Graph, Node | None] = {}

    def through(self, graph: Graph) -> dict[str, Node]:
        given = set(self._given(graph))
        found: dict[str, Node] = {}
        for node in graph.order:
            own = self._has(node) or not given.isdisjoint(node.reads)
            inherited = (found[name] for name in node.reads if name in found)
            if origin := node if own else next(inherited, None) or self._inside(node):
                found |= dict.fromkeys(filter(None, node.outputs), origin)
        return found

    def _inside(self, node: Node) -> Node | None:
        called = self._model.functions.get(node.key) if self._model.functions else None
        for body in [called] if called else node.subgraphs.values():
            if body not in self._bodies:
                self._bodies[body] = None  # in case it calls itself
                found = self.through(body)
                self._bodies[body] = next((found[n] for n in body.outputs if n in found), None)
            if origin := self._bodies[body]:
                return origin
        return None


def _is_random(node: Node) -> bool:
    if node.op_type.removesuffix("Like") in RANDOM:
        return not node.domain
    training = node.inputs[2] if node.op_type == "Dropout" and len(node.inputs) > 2 else ""
    return bool(training) and not _is_false(node.graph, training)


def _is_false(graph: Graph, name: str) -> bool:
    owner = graph.resolve(name)
    if owner is None:
        return False
    if (stored := dict(owner.initializers).get(name)) is not None:
        return Weight(stored, graph.model).sample == b"\0"
    weight = Weight.of_constant(owner.producers[name]) if name in owner.producers else None
    return weight is not None and weight.sample == b"\0"
