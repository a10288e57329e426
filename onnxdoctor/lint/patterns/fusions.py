"""Attention, layer normalisation and GELU, where a graph spells them out in plain operators."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import scalar_in
from onnxdoctor.model.graph import Node

# A pattern is still seen through these, though they may keep a runtime from fusing it.
CONVERSIONS = ("Cast", "QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "Identity")
PRODUCTS = ("MatMul", "MatMulInteger", "Einsum")
_ON_SCORES = ("Add", "Sub", "Mul", "Div", "Where", "Max", "Reshape", "Dropout", "IsNaN", "Tanh")
MAX_STEPS_ON_SCORES = 8

ATTENTION, LAYER_NORM, RMS_NORM, GELU = (
    "attention",
    "layer normalisation",
    "RMS normalisation",
    "GELU",
)


class Pattern(NamedTuple):
    kind: str
    key: Node  # if this runs by itself, the pattern was not fused
    nodes: list[Node]  # from the first to the last, with the conversions between them


class _Chain:
    """Grows from one node, backwards and forwards. A step that finds nothing changes nothing."""

    def __init__(self, key: Node) -> None:
        self.nodes, self._graph = [key], key.graph

    def back(self, *op_types: str) -> bool:
        way = _way(self.nodes[0], op_types, lambda node: self._graph.makers(node.inputs))
        self.nodes[:0] = reversed(way)
        return bool(way)

    def on(self, *op_types: str) -> bool:
        self.nodes += (way := _way(self.nodes[-1], op_types, lambda node: node.readers))
        return bool(way)


def _way(
    start: Node, op_types: tuple[str, ...], beside: Callable[[Node], list[Node]]
) -> list[Node]:
    """To the nearest node of these types, through conversions only."""
    ways = [[node] for node in beside(start)]
    for way in ways:
        if way[-1].op_type in op_types and way[-1].graph is start.graph:
            return way
        if way[-1].op_type in CONVERSIONS:
            ways += ([*way, node] for node in beside(way[-1]))
    return []


def patterns(analysis: Analysis) -> Iterator[Pattern]:
    for node in (node for node in analysis.model.nodes if not node.domain):
        chain = _Chain(node)
        match node.op_type:
            case "Softmax" if _is_attention(chain):
                yield Pattern(ATTENTION, node, chain.nodes)
            case "ReduceMean" if kind := _normalisation(analysis, chain):
                yield Pattern(kind, node, chain.nodes)
            case "Erf" | "Tanh" if _is_gelu(analysis, chain):
                yield Pattern(GELU, node, chain.nodes)


def _is_attention(chain: _Chain) -> bool:
    def reaches_a_product(step: Callable[..., bool]) -> bool:
        for _ in range(MAX_STEPS_ON_SCORES):
            if step(*PRODUCTS):
                return True
            if not step(*_ON_SCORES):
                break
        return False

    return reaches_a_product(chain.back) and reaches_a_product(chain.on)


def _has_operand(analysis: Analysis, node: Node, number: float) -> bool:
    return any(scalar_in(analysis.value(node.graph, name)) == number for name in node.inputs)


def _normalisation(analysis: Analysis, chain: _Chain) -> str | None:
    """From the mean of the squares."""
    if not chain.back("Pow", "Mul"):
        return None
    square = chain.nodes[0]
    if len({*square.inputs}) > 1 and not (
        square.op_type == "Pow" and _has_operand(analysis, square, 2)
    ):
        return None
    if not (chain.on("Add") and chain.on("Sqrt", "Pow") and chain.on("Div", "Reciprocal", "Mul")):
        return None
    if chain.nodes[-1].op_type == "Reciprocal" or _has_operand(analysis, chain.nodes[-1], 1):
        chain.on("Mul")
    if chain.on("Mul"):  # the scale, and then the bias
        chain.on("Add")
    uncentred = [*chain.nodes]
    if chain.back("Sub") and chain.back("ReduceMean"):
        return LAYER_NORM
    chain.nodes = uncentred[: -1 if uncentred[-1].op_type == "Add" else None]
    return RMS_NORM


def _is_gelu(analysis: Analysis, chain: _Chain) -> bool:
    is_exact = chain.nodes[0].op_type == "Erf"
    if not (chain.back("Div", "Mul") and chain.on("Add")):
        return False
    if not (_has_operand(analysis, chain.nodes[-1], 1) and chain.on("Mul")):
        return False
    halves = _has_operand(analysis, chain.nodes[-1], 0.5)
    following = [*chain.nodes]
    if chain.on("Mul") and not (halves or _has_operand(analysis, chain.nodes[-1], 0.5)):
        chain.nodes = following
    return is_exact or (chain.back("Add") and chain.back("Mul") and chain.back("Pow", "Mul"))
