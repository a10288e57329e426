"""Replaces an operator by the function body with which the ONNX standard defines it."""

from collections.abc import Sequence

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.inference.protos import to_type
from onnxdoctor.model import dtypes, schemas
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.inline import expand
from onnxdoctor.rewrite.insert import set_attribute


def define(draft: Draft, visits: Sequence[Visit]) -> bool:
    """Replaces one node by its definition, given all the visits of that node.

    Returns False, and changes nothing, if there is no definition or the visits need different ones.
    """
    functions = [*map(_definition, visits)]
    if not functions or functions[0] is None or any(f != functions[0] for f in functions):
        return False
    expand(draft, visits[0].node, functions[0])
    return True


def _definition(visit: Visit) -> pb.FunctionProto | None:
    node, schema = visit.node, schemas.of(visit.node)
    if schema is None or any(attribute.ref_attr_name for attribute in node.attributes):
        return None
    types = [to_type(value.fact) if value else pb.TypeProto() for value in visit.operands]
    return schema.function(node.proto, types, node.graph.opsets.get(node.domain, 0))


def simplified(model: Model) -> Model:
    """Replaces CastLike by Cast wherever the type is known.

    The standard's definitions are full of CastLike, which some runtimes lack.
    """
    targets: dict[Node, set[str]] = {}
    for visit in analyse(model).visits():
        if visit.node.op_type == "CastLike" and not visit.node.domain:
            targets.setdefault(visit.node, set()).add(dtype_in(visit.operands[1]))
    draft = Draft(model)
    for node, (dtype, *others) in targets.items():
        if dtype and not others:
            proto = draft.node(node)
            proto.op_type = "Cast"
            del proto.input[1:]
            set_attribute(proto, "to", dtypes.BY_NAME[dtype].code)
    return draft.done()
