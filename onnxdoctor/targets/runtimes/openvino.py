"""OpenVINO's ONNX front end, and its CPU device."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from onnxdoctor.core.target_names import TargetName
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.support.wording import quoted
from onnxdoctor.targets.coverage import Coverage
from onnxdoctor.targets.folding import operations
from onnxdoctor.targets.interface import unfit_ports
from onnxdoctor.targets.obstacle import Obstacle
from onnxdoctor.targets.operation import Operation
from onnxdoctor.targets.target import Remark, Target, not_checked


class OpenVinoTarget(Target):
    def __init__(self, name: TargetName, custom_ops: Sequence[Path]) -> None:
        super().__init__(name, custom_ops)
        self._coverage = Coverage.named("openvino", self.wanted)
        self.label = f"openvino {self.wanted or self._coverage.release}"

    def judge(self, analysis: Analysis) -> Iterator[Remark]:
        coverage, untried = self._coverage, list[Operation]()
        yield from unfit_ports(
            analysis, self.label, dtypes.BY_NAME, dtypes.BY_NAME, coverage.inexact
        )
        for node in needed(operations(analysis, folds_ifs=False)):
            if not coverage.facts("conversions", node):
                untried.append(node)
            elif found := obstacle(coverage, node):
                yield from found.remarks(self.label, node, coverage.inexact)
        if untried:
            names = quoted(dict.fromkeys(node.key for node in untried))
            yield not_checked(names, "never tried on OpenVINO", untried[0].visits[0])
        if not coverage.is_exact:
            yield not_checked("what is particular to this release", "it has no table")


def needed(nodes: Sequence[Operation]) -> Iterator[Operation]:
    """It keeps only what leads to an output."""

    @cache
    def alive(graph: Graph) -> set[Node]:
        return graph.upstream(graph.makers(graph.outputs))

    for node in nodes:
        node.visits = [visit for visit in node.visits if visit.node in alive(visit.node.graph)]
        if node.visits:
            yield node


def obstacle(coverage: Coverage, node: Operation) -> Obstacle | None:
    if coverage.facts("conversions", node) == [False]:
        is_function = node.standard and node.expansion
        remedy = "inline its standard definition" if is_function else "use other operators"
        return Obstacle(f"has no conversion for {node.name}", remedy)
    return None if node.is_folded else coverage.refusal(node)


TARGET = OpenVinoTarget
