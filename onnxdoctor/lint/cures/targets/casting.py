"""Computes a node in another element type, for a runtime that has no kernel for its own."""

from collections.abc import Iterator, Sequence

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.lint.cures import Cure
from onnxdoctor.model import dtypes, schemas
from onnxdoctor.model.graph import Model
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import set_attribute
from onnxdoctor.support.wording import plural

# The types that hold every value of a type, and those that hold the values that mostly occur.
_WIDER = {
    "bool": ("uint8", "int32", "float32"),
    **dict.fromkeys(("int8", "uint8", "int16", "uint16"), ("int32", "int64", "float32")),
    "int32": ("int64", "float64"),
    "uint32": ("int64", "float64"),
    **dict.fromkeys(("float16", "bfloat16"), ("float32",)),
    "float32": ("float64",),
}
_NARROWER = {
    "int64": ("int32", "float32"),
    "int32": ("float32",),
    "uint64": ("int64",),
    "float64": ("float32",),
}


def around(model: Model, visits: Sequence[Visit]) -> Iterator[Cure]:
    """For nodes that are alike. A cure that can lose something says so in a note."""
    first, nodes = visits[0], [visit.node for visit in visits]
    if (schema := schemas.of(first.node)) is None or first.node.subgraphs:
        return
    slots = [
        *((schema.input(at), value) for at, value in enumerate(first.operands)),
        *((schema.output(at), value) for at, value in enumerate(first.results)),
    ]
    for old in dict.fromkeys(dtype_in(value) for _, value in slots):
        for new in (*_WIDER.get(old, ()), *_NARROWER.get(old, ())):
            variables = {
                p.variable for p, value in slots if dtype_in(value) == old and new in p.types
            }
            if variables:
                draft = Draft(model)
                for visit in visits:
                    _cast(draft, visit, schema, variables, old, new)
                counted = plural(len(nodes), f"{first.node.op_type} node")
                notes = [f"{new} does not hold every {old}"] * (new in _NARROWER.get(old, ()))
                yield Cure(
                    draft.done(), f"computed {counted} in {new}, not {old}", nodes, notes=notes
                )


def _cast(
    draft: Draft, visit: Visit, schema: schemas.Schema, variables: set[str], old: str, new: str
) -> None:
    node, proto, build = visit.node, draft.node(visit.node), draft.before(visit.node)
    for at, value in enumerate(visit.operands):
        if dtype_in(value) == old and schema.input(at).variable in variables:
            proto.input[at] = build.cast(node.inputs[at], new)
    for at, value in enumerate(visit.results):
        if dtype_in(value) == old and schema.output(at).variable in variables:
            proto.output[at] = draft.name(f"{node.outputs[at]}_{new}")
            build.cast(proto.output[at], old, into=node.outputs[at])
            for name in {"dtype", "to", "output_datatype"} & schema.attributes.keys():
                set_attribute(proto, name, dtypes.BY_NAME[new].code)
