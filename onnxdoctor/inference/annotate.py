"""Writes inferred types into a model, for Netron and the like."""

from __future__ import annotations

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.retype import declare


def annotate(analysis: Analysis) -> None:
    """Function bodies stay as they are, since their types can differ from call to call."""
    if analysis.defaults:  # the file must stay true for a caller who overrides them
        analysis = analysis.proven
    for graph in analysis.model.main.walk():
        assert isinstance(graph.proto, pb.GraphProto)
        values = analysis.values(graph)
        # Pinned sizes must show on the inputs too, or the rest would contradict them.
        for declared in graph.proto.input if graph.owner is None else ():
            if (value := values.get(declared.name)) and value.maker == "input":
                declare(declared, analysis.declaration(graph, declared.name))
        for name in (name for node in graph.nodes for name in node.outputs if name in values):
            described = analysis.declaration(graph, name)
            if name in graph.declarations:
                for declared in graph.declarations[name]:
                    declare(declared, described)
            elif described.ByteSize():
                graph.proto.value_info.add(name=name, type=described)
