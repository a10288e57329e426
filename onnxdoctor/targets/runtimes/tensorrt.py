"""TensorRT's ONNX parser, from its documentation alone."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from onnxdoctor.core.target_names import TargetName
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.facts import dims_in
from onnxdoctor.model import schemas
from onnxdoctor.symbolic import SizeKind, symbols_of
from onnxdoctor.targets.coverage import Coverage
from onnxdoctor.targets.folding import operations
from onnxdoctor.targets.obstacle import Obstacle
from onnxdoctor.targets.operation import Operation
from onnxdoctor.targets.target import Concern, Remark, Stamp, Target

OPSETS = range(9, 25)


class TensorRtTarget(Target):
    def __init__(self, name: TargetName, custom_ops: Sequence[Path]) -> None:
        super().__init__(name, custom_ops)
        self._coverage = Coverage.named("tensorrt", self.wanted)
        self.label = f"tensorrt {self.wanted or self._coverage.release}"

    def judge(self, analysis: Analysis) -> Iterator[Remark]:
        basis, opset = self._coverage.documented, analysis.model.opsets.get("", OPSETS[0])
        if opset not in OPSETS:
            message = f"{self.label} takes opsets {OPSETS[0]} to {OPSETS[-1]}, not {opset}"
            remedy = "export at one of them, or convert with `onnx.version_converter`"
            nearest = Stamp("", min(max(opset, OPSETS[0]), OPSETS[-1]))
            yield Remark(Concern.DOUBT, message, remedy, basis=basis, stamp=nearest)
        yield self._coverage.never_run
        for node in operations(analysis, folds_ifs=False):
            if found := self._obstacle(node) or _sized_by_data(node) or _narrowed(node):
                yield from found.remarks(self.label, node, basis)

    def _obstacle(self, node: Operation) -> Obstacle | None:
        found = self._coverage.obstacle(node)
        if found and node.domain not in schemas.latest_opsets():
            return Obstacle(f"needs a plugin for {node.key}", "export it unfused, or load one")
        if found and node.is_folded:
            return found._replace(help="fold the model's constants, which removes this node")
        return found


def _narrowed(node: Operation) -> Obstacle | None:
    if node.is_folded or not any(slot.type == "float64" for slot in node.slots):
        return None
    return Obstacle(
        "has no exact float64, and computes in float32 in its place",
        "export the model in float32, and check that it is still accurate",
    )


def _sized_by_data(node: Operation) -> Obstacle | None:
    dims = (dim for value in node.results if value for dim in dims_in(value.fact))
    origins = (node.analysis.origin(s) for s in symbols_of(dims) if s.kind is SizeKind.DATA)
    if node.node.subgraphs or not any(origin and origin.at is node.node for origin in origins):
        return None
    return Obstacle(
        f"cannot plan the size of this {node.name}'s result, which depends on data",
        "pad the result to a fixed size, or compute this part outside the engine",
    )


TARGET = TensorRtTarget
