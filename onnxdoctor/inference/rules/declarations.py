"""The fix that the rules about declared types share."""

from collections.abc import Sequence

from onnxdoctor.core.valuetypes import clash
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.types import from_proto
from onnxdoctor.rewrite.remove import remove_annotations
from onnxdoctor.rewrite.retype import redeclare


def correct_declarations(_model: Model, findings: Sequence[Finding]) -> None:
    """Each detail has the proven type of every graph and name that is declared wrongly."""
    by_graph: dict[Graph, dict[str, pb.TypeProto]] = {}
    for (graph, name), proven in (
        entry for finding in findings for entry in finding.detail.items()
    ):
        by_graph.setdefault(graph, {})[name] = proven
    for graph, types in by_graph.items():
        remove_annotations(graph, types)
        redeclare(graph, types)


def changes_the_interface(finding: Finding) -> bool:
    """Whether an output of the model would get another type or rank, or lose a fixed size."""

    def is_changed(old: pb.TypeProto, new: pb.TypeProto) -> bool:
        dims = zip(old.tensor_type.shape.dim, new.tensor_type.shape.dim, strict=False)
        is_resized = any(
            a.HasField("dim_value") and b.WhichOneof("value") and a.dim_value != b.dim_value
            for a, b in dims
        )
        return is_resized or bool(clash(from_proto(new), from_proto(old)))

    return any(
        is_changed(declared.type, proven)
        for (graph, name), proven in finding.detail.items()
        if graph is graph.model.main and name in graph.outputs
        for _, declared in graph.declared("output")
        if declared.name == name
    )
