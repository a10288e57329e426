"""Constants, in whichever form a model stores them."""

from collections.abc import Sequence

from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.onnx_api import pb


def is_constant(node: Node) -> bool:
    return node.op_type == "Constant" and not node.domain and not node.inputs


def decode(attribute: pb.AttributeProto) -> pb.TensorProto | pb.SparseTensorProto | None:
    """The tensor that an attribute of Constant stands for."""
    a, tensor = attribute, pb.TensorProto
    match None if a.ref_attr_name else a.name:
        case "value" if a.HasField("t"):
            return a.t
        case "sparse_value" if a.HasField("sparse_tensor"):
            return a.sparse_tensor
        case "value_float":
            return tensor(data_type=tensor.FLOAT, float_data=[a.f])
        case "value_floats":
            return tensor(data_type=tensor.FLOAT, float_data=a.floats, dims=[len(a.floats)])
        case "value_int":
            return tensor(data_type=tensor.INT64, int64_data=[a.i])
        case "value_ints":
            return tensor(data_type=tensor.INT64, int64_data=a.ints, dims=[len(a.ints)])
        case "value_string":
            return tensor(data_type=tensor.STRING, string_data=[a.s])
        case "value_strings":
            return tensor(data_type=tensor.STRING, string_data=a.strings, dims=[len(a.strings)])
    return None


def held_by(
    node: Node, attributes: Sequence[pb.AttributeProto] | None = None
) -> pb.TensorProto | pb.SparseTensorProto | None:
    """None unless it is a sound Constant. `attributes` are its own, as a call binds them."""
    given = node.attributes if attributes is None else attributes
    return decode(given[0]) if is_constant(node) and len(given) == len(node.outputs) == 1 else None


def named(graph: Graph, name: str) -> pb.TensorProto | None:
    """The initializer or the Constant that a name means in this graph, if it is dense."""
    home = graph.resolve(name)
    if home is None:
        return None
    found = held_by(home.producers[name]) if name in home.producers else home.stored.get(name)
    return found if isinstance(found, pb.TensorProto) else None
