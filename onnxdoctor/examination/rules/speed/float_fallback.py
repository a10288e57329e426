"""Nodes between DequantizeLinear and QuantizeLinear ran in float, not in integers.

Such a model only marks where integers may be used. onnxruntime replaces a marked node by an integer
kernel if it has one that fits. If not, the node runs in float, and its operands are converted in
every run. `run --profile` reads this from the kernels that really ran, and gives one finding for
each cause.

On x86 processors, onnxruntime first turns signed activations into unsigned ones, and does so only
where an activation has one reader. So a network with residual connections loses many of its
integer kernels if it is quantised with the default `activation_type`, which is signed.

## How to mend it

Follow the finding's help, or let `repair --speed --reference FLOAT --samples INPUTS` try several
ways to quantise.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.lint.profiled import Profiled
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.support.wording import series

LEAST_SHARE = 0.05
_LAYERS = ("Conv", "ConvTranspose", "MatMul", "Gemm")
# Those for which onnxruntime has a QLinear or a Q form.
_HAVE_KERNELS = (
    *("Conv", "MatMul", "Gemm", "Add", "Mul", "AveragePool", "GlobalAveragePool"),
    *("LeakyRelu", "Sigmoid", "Softmax", "Concat", "Where", "MaxPool"),
)


class _Cause(NamedTuple):
    why: str
    cure: str


_UNFUSED = _Cause("this level of optimisation puts in no integer kernels", "use --optimization all")
_NO_KERNEL = _Cause(
    "the runtime has no integer kernel for the operator",
    "quantise only the layers, with `op_types_to_quantize`",
)
_SIGNED = _Cause(
    "a signed activation beside it has several readers",
    "quantise with `activation_type=QuantType.QUInt8`",
)
_FLOAT_OPERAND = _Cause(
    "an operand is not quantised", "quantise all operands of these nodes, or none"
)
_FLOAT_RESULT = _Cause(
    "the result is used in float", "quantise the results of these nodes too, or leave the nodes out"
)
_WIDTH = _Cause("the operands are not 8-bit integers", "quantise to 8 bits")
_UNKNOWN = _Cause("the graph does not show why", "quantise in another way")


def _makers(node: Node, count: int | None = None) -> list[Node | None]:
    graphs = ((node.graph.resolve(name), name) for name in node.inputs[:count] if name)
    return [graph.producers.get(name) if graph else None for graph, name in graphs]


def _readers(*nodes: Node) -> list[Node]:
    return [reader for node in nodes for reader in node.readers]


def _of_type(op_type: str, nodes: list[Node | None] | list[Node]) -> list[Node]:
    return [node for node in nodes if node and node.op_type == op_type]


def _cause(run: Profiled, node: Node) -> _Cause:
    def levels(dequantiser: Node) -> str:
        return dtype_in(run.subject.analysis.value(dequantiser.graph, dequantiser.inputs[0]))

    factors = _makers(node, 2 if node.op_type in (*_LAYERS, "Add", "Mul") else 1)
    before, after = _of_type("DequantizeLinear", factors), _readers(node)
    if [reader.op_type for reader in after] in (["Relu"], ["Clip"]):  # a quantiser can absorb it
        after = _readers(*after)
    if not run.fuses:
        return _UNFUSED
    if node.op_type not in _HAVE_KERNELS:
        return _NO_KERNEL
    if len(before) < len(factors):
        return _FLOAT_OPERAND
    if {*map(levels, before)} - {"int8", "uint8"}:
        return _WIDTH
    sources = _of_type("QuantizeLinear", [m for maker in before for m in _makers(maker, 1)])
    for quantiser in (*sources, *_of_type("QuantizeLinear", after)):
        if len(_readers(*(ends := _readers(quantiser)))) > 1 and levels(ends[0]) == "int8":
            return _SIGNED
    is_quantised = after and len(_of_type("QuantizeLinear", after)) == len(after)
    return _UNKNOWN if is_quantised else _FLOAT_RESULT


def explain(run: Profiled) -> Iterator[Finding]:
    groups: dict[_Cause, dict[Node, None]] = defaultdict(dict)
    for node in (k.node for k in run.where(lambda k: run.provider and k.is_in_float) if k.node):
        dequantisers = _of_type("DequantizeLinear", _makers(node))
        if any(_of_type("QuantizeLinear", _makers(maker, 1)) for maker in dequantisers):
            groups[_cause(run, node)][node] = None
    for (why, cure), nodes in groups.items():
        conversions = {
            *(maker for node in nodes for maker in _of_type("DequantizeLinear", _makers(node))),
            *_of_type("QuantizeLinear", _readers(*nodes)),
        }
        if run.blames(kernels := run.of((*nodes, *conversions)), LEAST_SHARE):
            message = (
                f"{_counted(run, [*nodes])} ran in float, which with the conversions takes "
                f"{run.cost(kernels)}"
            )
            advice = f"{cure}; `repair --speed` tries several ways"
            yield Finding(
                FLOAT_FALLBACK,
                message,
                advice,
                next(iter(nodes)),
                notes=(Related(f"the cause: {why}"),),
            )


def _counted(run: Profiled, nodes: list[Node]) -> str:
    """As in "20 of 53 Conv and 16 of 16 Add nodes"."""
    ours, every = (Counter(n.op_type for n in group) for group in (nodes, run.subject.model.nodes))
    counts = (f"{count:,} of {every[op_type]:,} {op_type}" for op_type, count in ours.items())
    return f"{series(counts, limit=4)} nodes" if nodes[1:] else f"this quantised {nodes[0].op_type}"


FLOAT_FALLBACK = Rule(__name__, WARNING, explain=explain, order=3)
