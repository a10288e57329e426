"""After a cure, a size that was a number may be one no longer."""

from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb


def loosened(model: Model) -> Model:
    """In place: no declared size of an output or an inner value is a number that is not proven."""
    analysis = analyse(model, trust_declared=False).proven
    for graph in model.graphs:
        for role, declared in graph.declared():
            if role != "input" or graph is not model.main:
                known = analysis.declaration(graph, declared.name).tensor_type.shape.dim
                for ours, theirs in zip(declared.type.tensor_type.shape.dim, known, strict=False):
                    if ours.HasField("dim_value") and not theirs.HasField("dim_value"):
                        ours.CopyFrom(
                            pb.TensorShapeProto.Dimension(dim_param=theirs.dim_param or None)
                        )
    return model
