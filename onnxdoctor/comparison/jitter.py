"""Makes a copy of a model that adds a random error, the size of a rounding error, at each node.

How much the copy's results vary from run to run shows how far two correct computations may differ.
That depends on the operands, not on the result: `a - b` near 0 is all rounding error, and `1e-6 *
x` is not.
"""

from collections.abc import Iterator
from itertools import count
from random import Random

from onnxdoctor.comparison.policy import BY_DTYPE
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.tensors import make_tensor
from onnxdoctor.rewrite.append import expanded
from onnxdoctor.rewrite.insert import claim_name, make_node

_WHERE_SINCE = 9
_NO_UNIFORM_SINCE = 22  # onnxruntime has no kernel for RandomUniformLike from this opset on
# Dropout choices that are mixed for each element. One is too few, since for some elements it hardly
# changes from run to run.
_COINS = 4
# Kernels compute these operators with terms near 1, as in `exp(x) - 1`. So even a tiny result has
# the absolute rounding error of a number near 1.
_BY_WAY_OF_ONE = frozenset(
    "Sigmoid Softplus Elu Selu Celu Gelu FastGelu BiasGelu QuickGelu Mish LSTM GRU".split()  # noqa: SIM905
)


def jittered(analysis: Analysis) -> Model:
    return expanded(analysis.model, _Jitter(analysis).with_errors)


class _Jitter:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._taken = analysis, set(analysis.model.taken_names)
        self._seeds = count(1)

    def with_errors(self, node: Node, copy: pb.NodeProto) -> Iterator[pb.NodeProto]:
        """Yields the node, with nodes round it that add errors to its results.

        A node that is not elementwise also gets errors in one operand, since it may sum up elements
        that cancel.
        """
        operands, results = (
            {
                at: value
                for at, name in enumerate(names)
                if name and (value := self._analysis.value(node.graph, name))
                if dtype_in(value) in BY_DTYPE.keys() & dtypes.FLOATS
            }
            for names in (node.inputs, node.outputs)
        )
        traits, has_data = traits_of(node), any(value.from_data for value in results.values())
        is_exact = traits.rearranges or traits.compares or traits.chooses or traits.random
        # Arithmetic on constants and sizes may compute a shape, which must stay exact.
        is_shaping = not has_data and (traits.sized_by_values or traits.elementwise)
        is_opaque = node.subgraphs or node.callee or not node.inputs or "" not in node.graph.opsets
        if is_exact or is_opaque or (is_shaping and node.op_type not in ("Sin", "Cos", "Exp")):
            yield copy
            return
        if operands and results and not traits.elementwise and node.domain != "ai.onnx.ml":
            at = max(operands, key=lambda position: operands[position].from_data)
            copy.input[at] = self._name(node.inputs[at])
            yield from self._error(node.inputs[at], copy.input[at], dtype_in(operands[at]))
        for at in results:
            copy.output[at] = self._name(node.outputs[at])
        yield copy
        for at, value in results.items():
            exact, name = copy.output[at], node.outputs[at]
            if node.op_type in _BY_WAY_OF_ONE:
                yield from self._error(exact, name, dtype_in(value), is_absolute=True)
            elif node.graph.opsets[""] < _WHERE_SINCE or dtype_in(value) == "bfloat16":
                yield from self._error(exact, name, dtype_in(value))
            else:  # whole numbers stay exact, since they may be sizes, masks or indices
                moved, floor, has_fraction = (self._name(name) for _ in range(3))
                yield from self._error(exact, moved, dtype_in(value))
                yield make_node("Floor", [exact], floor)
                yield make_node("Greater", [exact, floor], has_fraction)
                yield make_node("Where", [has_fraction, moved, exact], name)

    def _name(self, stem: str) -> str:
        return claim_name(f"{stem}/jitter{next(self._seeds)}", self._taken)

    def _error(
        self, source: str, target: str, dtype: str, *, is_absolute: bool = False
    ) -> Iterator[pb.NodeProto]:
        wide = "float64" if dtype == "float64" else "float32"
        centre, step = (
            (0.0, BY_DTYPE[dtype].step / 2) if is_absolute else (1.0, BY_DTYPE[dtype].step)
        )
        widened, drawn, moved = (self._name(source) for _ in range(3))
        yield make_node("Cast", [source], widened, to=dtypes.BY_NAME[wide].code)
        yield from self._drawn(widened, drawn, wide, centre - step, centre + step)
        yield make_node("Add" if is_absolute else "Mul", [widened, drawn], moved)
        yield make_node("Cast", [moved], target, to=dtypes.BY_NAME[dtype].code)

    def _drawn(
        self, like: str, target: str, dtype: str, low: float, high: float
    ) -> Iterator[pb.NodeProto]:
        """Yields nodes that fill `target` with random numbers from `low` to `high`.

        In an opset where onnxruntime lacks RandomUniformLike, the numbers are the sine of a
        weighted sum of a Dropout's random choices.
        """
        if self._analysis.model.opsets.get("", 0) < _NO_UNIFORM_SINCE:
            seed = float(next(self._seeds))
            yield make_node("RandomUniformLike", [like], target, low=low, high=high, seed=seed)
            return
        seed = next(self._seeds)
        constants = [
            make_tensor("float32", (), [0.5]),
            make_tensor("bool", (), [1]),
            make_tensor("int64", [1], [_COINS]),
            make_tensor(dtype, [_COINS], Random(seed).sample(range(1, 1000), _COINS)),
            make_tensor(dtype, (), [(high - low) / 2]),
            make_tensor(dtype, (), [(high + low) / 2]),
        ]
        names = [self._name(like) for _ in constants]
        for name, constant in zip(names, constants, strict=True):
            yield make_node("Constant", [], name, value=constant)
        ratio, training, coins, worths, reach, centre = names
        shape, longer, ones, kept, total, mixed, scaled = (self._name(like) for _ in range(7))
        yield make_node("Shape", [like], shape)
        yield make_node("Concat", [shape, coins], longer, axis=0)
        yield make_node("ConstantOfShape", [longer], ones, value=make_tensor(dtype, [1], [1]))
        yield make_node("Dropout", [ones, ratio, training], kept, seed=7919 * seed)
        yield make_node("MatMul", [kept, worths], total)
        yield make_node("Sin", [total], mixed)
        yield make_node("Mul", [mixed, reach], scaled)
        yield make_node("Add", [scaled, centre], target)
