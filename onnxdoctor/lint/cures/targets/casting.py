"""Computes a node in another element type, for a runtime that has no kernel for the node's own."""

from collections.abc import Iterator, Sequence

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.inference.values import Value
from onnxdoctor.lint.cures import Cure
from onnxdoctor.model import dtypes, schemas
from onnxdoctor.model.graph import Model
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import set_attribute
from onnxdoctor.support.wording import plural

# For each type, the types that hold all its values.
_WIDER = {
    "bool": ("uint8", "int32", "float32"),
    **dict.fromkeys(("int8", "uint8", "int16", "uint16"), ("int32", "int64", "float32")),
    "int32": ("int64", "float64"),
    "uint32": ("int64", "float64"),
    **dict.fromkeys(("float16", "bfloat16"), ("float32",)),
    "float32": ("float64",),
}
# For each type, the types that hold only the values that usually occur.
_NARROWER = {
    "int64": ("int32", "float32"),
    "int32": ("float32",),
    "uint64": ("int64",),
    "float64": ("float32",),
}
# The integers that each type holds exactly.
_WHOLE = dtypes.INTEGER_RANGE | {"float32": (-(2**24), 2**24)}
# These operators only move, choose or compare values, so they give the same result in any type that
# holds the values.
_CHOOSING = frozenset(
    [
        "ArgMax",
        "ArgMin",
        "CenterCropPad",
        "Clip",
        "Compress",
        "Concat",
        "DepthToSpace",
        "Equal",
        "Expand",
        "Flatten",
        "Gather",
        "GatherElements",
        "GatherND",
        "Greater",
        "GreaterOrEqual",
        "Identity",
        "Less",
        "LessOrEqual",
        "Max",
        "MaxPool",
        "Min",
        "NonZero",
        "OneHot",
        "Pad",
        "ReduceMax",
        "ReduceMin",
        "Relu",
        "Reshape",
        "ReverseSequence",
        "Shape",
        "Sign",
        "Size",
        "Slice",
        "SpaceToDepth",
        "Split",
        "Squeeze",
        "Tile",
        "TopK",
        "Transpose",
        "Trilu",
        "Unique",
        "Unsqueeze",
        "Where",
    ]
)
# These operators give the same low bits in a wider integer type, and the Cast back keeps only
# those.
_WRAPPING = frozenset(
    [
        "Abs",
        "Add",
        "BitwiseAnd",
        "BitwiseNot",
        "BitwiseOr",
        "BitwiseXor",
        "CumSum",
        "Div",
        "Einsum",
        "MatMul",
        "Mod",
        "Mul",
        "Neg",
        "PRelu",
        "Range",
        "ReduceProd",
        "ReduceSum",
        "ReduceSumSquare",
        "ScatterElements",
        "ScatterND",
        "Sub",
    ]
)
_TYPE_BOUND = ("BitCast", "BitShift", "Cast", "CastLike", "QuantizeLinear", "DequantizeLinear")


def around(model: Model, visits: Sequence[Visit]) -> Iterator[Cure]:
    """Yields cures that put Casts around these nodes, which share an operator and its types.

    A cure that can change the results has a `risk`.
    """
    first, nodes = visits[0], [visit.node for visit in visits]
    schema, op_type = schemas.of(first.node), first.node.op_type
    if schema is None or first.node.subgraphs or op_type in _TYPE_BOUND:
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
                change = f"computed {plural(len(nodes), f'{op_type} node')} in {new}, not {old}"
                risks = (_risk(visit, schema, variables, old, new) for visit in visits)
                yield Cure(draft.done(), change, nodes, risk=next(filter(None, risks), None))


def _risk(
    visit: Visit, schema: schemas.Schema, variables: set[str], old: str, new: str
) -> str | None:
    """Returns why computing in `new` may change the results, or None if it cannot."""
    op_type = visit.node.op_type
    if new not in _WIDER.get(old, ()):
        cast = (v for at, v in enumerate(visit.operands) if schema.input(at).variable in variables)
        # Inside a function nothing is proven, since its other calls may pass other values.
        is_proven = not visit.node.graph.root.is_function and all(_fits(v, new) for v in cast if v)
        is_exact = is_proven and op_type in _CHOOSING
        return None if is_exact else f"{new} does not hold every {old}"
    if old in dtypes.FLOATS or op_type in _CHOOSING or (op_type in _WRAPPING and "int" in new):
        return None
    return f"{op_type} may round or overflow otherwise in {new} than in {old}"


def _fits(value: Value, dtype: str) -> bool:
    """Returns whether `dtype` is proven to hold every element of the value."""
    source = value.sources[0] if getattr(value.maker, "op_type", None) == "Cast" else None
    if dtype_in(source) == dtype or dtype in _WIDER.get(dtype_in(source), ()):
        return True
    is_whole = "int" in dtype_in(value)
    return is_whole and isinstance(value.fact, Tensor) and value.fact.lies_within(*_WHOLE[dtype])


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
