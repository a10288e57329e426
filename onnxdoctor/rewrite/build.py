"""Writes new nodes as one writes expressions. Each call gives the name of its result."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.tensors import make_tensor
from onnxdoctor.rewrite.insert import claim_name, insert_before, make_node
from onnxdoctor.symbolic import Dim, Symbol
from onnxdoctor.symbolic.expr import Apply, Atom, terms_of

Axes = Mapping[str, tuple[str, int]]  # for the name of a size, a tensor and its axis that has it

_OPERATORS = {"//": "Div", "min": "Min", "max": "Max", "broadcast": "Max"}


class Builder:
    """Puts nodes before one, in place. They take its name, with a suffix."""

    def __init__(self, anchor: Node) -> None:
        self._anchor = anchor
        self._stem = anchor.name or anchor.first_output or anchor.op_type
        self.opset = anchor.graph.opsets.get("", 0)

    def op(self, op_type: str, *inputs: str, into: str | None = None, **settings: Any) -> str:
        name = claim_name(f"{self._stem}/{op_type}", self._anchor.graph.model.taken_names)
        node = make_node(op_type, inputs, into or name, **settings)
        node.name = name
        self.add([node])
        return into or name

    def add(self, nodes: Iterable[pb.NodeProto]) -> None:
        insert_before(self._anchor, nodes)

    def constant(self, dtype: str, shape: Sequence[int], values: Sequence[float]) -> str:
        if dtypes.BY_NAME[dtype].packing is None:
            return self.cast(self.constant("float32", shape, values), dtype)
        return self.op("Constant", value=make_tensor(dtype, shape, values))

    def scalar(self, dtype: str, value: float) -> str:
        return self.constant(dtype, (), [value])

    def ints(self, *values: int) -> str:
        return self.constant("int64", [len(values)], values)

    def cast(self, data: str, dtype: str, into: str | None = None) -> str:
        return self.op("Cast", data, into=into, to=dtypes.BY_NAME[dtype].code)

    def reshape(self, data: str, *shape: int) -> str:
        return self.op("Reshape", data, self.ints(*shape))

    def join(self, vectors: Sequence[str]) -> str:
        return vectors[0] if len(vectors) == 1 else self.op("Concat", *vectors, axis=0)

    def take(self, data: str, *places: int, axis: int = 0) -> str:
        return self.op("Gather", data, self.ints(*places), axis=axis)

    def axis(self, data: str, axis: int) -> str:
        """Its size, as a vector of one element."""
        return self.take(self.op("Shape", data), axis)

    def positions(self, size: str) -> str:
        """From 0, and short of a size that is a vector of one element."""
        return self.op(
            "Range", self.scalar("int64", 0), self.reshape(size), self.scalar("int64", 1)
        )

    def size(self, dim: Dim, axes: Axes) -> str:
        """A vector of one element. Raises KeyError for a size that `axes` lacks."""
        terms = []
        for atoms, factor in terms_of(dim).items() or [((), 0)]:
            factors = [self._atom(atom, axes) for atom in atoms]
            factors += [self.ints(factor)] if factor != 1 or not atoms else []
            terms.append(reduce(lambda a, b: self.op("Mul", a, b), factors))
        return reduce(lambda a, b: self.op("Add", a, b), terms)

    def _atom(self, atom: Atom, axes: Axes) -> str:
        if isinstance(atom, Symbol):
            return self.axis(*axes[atom.name])
        assert isinstance(atom, Apply)
        return self.op(_OPERATORS[atom.operation], *(self.size(arg, axes) for arg in atom.args))
