"""Replaces a random mask by its mean, which is what dropout amounts to at inference."""

from math import floor

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import dtype_in, scalar_in
from onnxdoctor.inference.values import Value
from onnxdoctor.lint.cures import IncurableError
from onnxdoctor.model.graph import Node
from onnxdoctor.model.tensors import numbers
from onnxdoctor.rewrite.build import Builder
from onnxdoctor.rewrite.draft import Draft


def put_expectation(draft: Draft, source: Visit) -> None:
    """Replaces the mask that is made from the random numbers of `source` by its mean.

    Raises IncurableError if the mean cannot be worked out.
    """
    if source.node.op_type == "Bernoulli":
        mask, share = source, None
    else:
        mask, share = _decision(source)
    while dtype_in(mask.results[0]) == "bool":
        mask, _ = _only_reader(mask)
        if mask.node.op_type == "Not" and share is not None:
            share = 1 - share
        elif mask.node.op_type not in ("Cast", "Where"):
            raise _unknown(mask)
    new, dtype = draft.instead_of(mask.node), dtype_in(mask.results[0])
    if not dtype.startswith(("float", "bfloat")):
        raise _unknown(mask)
    if share is None:
        mean = new.cast(source.node.inputs[0], dtype)
    else:
        mean = new.op("Expand", new.scalar(dtype, share), _shape(new, source))
    if mask.node.op_type == "Where":
        _, kept, dropped = mask.node.inputs
        gain = new.op("Mul", mean, new.op("Sub", kept, dropped))
        new.op("Add", dropped, gain, into=mask.node.outputs[0])
    else:
        new.op("Identity", mean, into=mask.node.outputs[0])


def _decision(source: Visit) -> tuple[Visit, float]:
    """Returns the node that turns uniform random numbers into 0 or 1, and the probability of 1."""
    if not source.node.op_type.startswith("RandomUniform"):
        raise _unknown(source)
    low, high = source.node.setting("low", 0.0), source.node.setting("high", 1.0)
    visit = source
    while True:
        visit, position = _only_reader(visit)
        kind = visit.node.op_type
        if kind == "Floor" and floor(low) == 0 and 1 < high <= 2:
            return visit, (high - 1) / (high - low)
        if kind == "Round" and 0 <= low < 0.5 < high <= 1.5:
            return visit, (high - 0.5) / (high - low)
        if kind == "Cast" and "float" in dtype_in(visit.results[0]):
            continue
        number = _number(visit, 1 - position)
        if kind.startswith(("Less", "Greater")):
            below = min(max((number - low) / (high - low), 0), 1)
            return visit, below if kind.startswith("Less") == (position == 0) else 1 - below
        if kind == "Add" or (kind, position) == ("Sub", 0):
            shift = number if kind == "Add" else -number
            low, high = low + shift, high + shift
        else:
            raise _unknown(visit)


def _only_reader(visit: Visit) -> tuple[Visit, int]:
    readers = visit.node.graph.readers.get(visit.node.outputs[0], [])
    if len(readers) != 1 or readers[0][0].graph is not visit.node.graph:
        raise _unknown(visit)
    return Visit(readers[0][0], visit.scope), readers[0][1]


def _number(visit: Visit, position: int) -> float:
    """Returns the constant scalar that a node's input holds, even if it was expanded to a shape."""
    value = visit.operands[position] if len(visit.operands) == 2 else None
    for source in value.ancestry() if value and not value.from_data else ():
        if (number := scalar_in(source)) is not None:
            return number
        maker = getattr(source.maker, "op_type", None)
        if maker == "ConstantOfShape" and (fill := _fill(source)) is not None:
            return fill
        if maker not in ("Expand", "Cast", "CastLike", "Identity"):
            break
    raise _unknown(visit)


def _fill(value: Value) -> float | None:
    assert isinstance(value.maker, Node)
    tensor = value.maker.setting("value")
    return next(iter(numbers(tensor, value.maker.graph.model) or ()), None) if tensor else 0


def _shape(new: Builder, source: Visit) -> str:
    if source.node.inputs:
        return new.op("Shape", source.node.inputs[0])
    return new.ints(*source.node.setting("shape", ()))


def _unknown(visit: Visit) -> IncurableError:
    return IncurableError(f"the mean of the mask cannot be worked out past {visit.node.label}")
