"""Updates the declared shapes after a cure, which may have made a fixed size dynamic."""

from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb


def loosened(model: Model) -> Model:
    """Makes dynamic each declared size that is a number which inference cannot prove.

    The model is changed in place and returned. Its own inputs are left alone.
    """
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
