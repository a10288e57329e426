"""The fix that the rules about declared types share."""

from collections.abc import Sequence

from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Model
from onnxdoctor.model.onnx_api import pb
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
