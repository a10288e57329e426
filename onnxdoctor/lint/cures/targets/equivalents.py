"""Writes an operator in terms of others, by a formula here or by the standard's definition."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from math import pi, sqrt

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import dtype_in, shape_in
from onnxdoctor.inference.facts import UndecidedError
from onnxdoctor.lint.cures.definitions import define, simplified
from onnxdoctor.model.graph import Model
from onnxdoctor.model.release_table import operator_key
from onnxdoctor.rewrite.build import Builder
from onnxdoctor.rewrite.draft import Draft

# A formula builds the nodes that compute a node's first output, and returns that value's name. It
# raises UndecidedError if it does not apply.
Formula = Callable[[Builder, Visit], str]
DEFINED = "as the standard defines them"
_FORMULAS: dict[str, Formula] = {}


def replaced(model: Model, visits: Sequence[Visit]) -> Iterator[tuple[str, Model]]:
    """Yields the model with these nodes replaced, each time with words that say how."""
    draft = Draft(model)
    if all(rewrite(draft, visit) for visit in visits):
        yield "in other terms", draft.done()
    draft = Draft(model)
    if all(define(draft, [visit]) for visit in visits):
        yield DEFINED, simplified(draft.done())


def rewrite(draft: Draft, visit: Visit) -> bool:
    node = visit.node
    formula = _FORMULAS.get(operator_key(node.domain, node.op_type))
    is_open = any(attribute.ref_attr_name for attribute in node.attributes)
    if formula is None or is_open or any(name in node.graph.used for name in node.outputs[1:]):
        return False
    try:
        draft.rename(formula(draft.instead_of(node), visit), node)
    except UndecidedError:
        return False
    return True


def _formula(*names: str) -> Callable[[Formula], Formula]:
    def register(formula: Formula) -> Formula:
        _FORMULAS.update(dict.fromkeys(names, formula))
        return formula

    return register


def _number(new: Builder, visit: Visit, number: float) -> str:
    if not (dtype := dtype_in(visit.operands[0])):
        raise UndecidedError
    return new.scalar(dtype, int(number) if "int" in dtype else number)


def _sum(new: Builder, names: Sequence[str]) -> str:
    return reduce(lambda a, b: new.op("Add", a, b), filter(None, names))


@_formula("Sum", "Mean")
def _many(new: Builder, visit: Visit) -> str:
    names = visit.node.inputs
    count = len(names) if visit.node.op_type == "Mean" else 1
    return new.op("Div", _sum(new, names), _number(new, visit, count))


@_formula("Identity", "Dropout")
def _same(new: Builder, visit: Visit) -> str:
    if visit.is_random or not dtype_in(visit.operands[0]):
        raise UndecidedError
    return new.cast(visit.node.inputs[0], dtype_in(visit.operands[0]))


@_formula("Neg")
def _negative(new: Builder, visit: Visit) -> str:
    return new.op("Mul", visit.node.inputs[0], _number(new, visit, -1))


@_formula("Reciprocal")
def _reciprocal(new: Builder, visit: Visit) -> str:
    return new.op("Div", _number(new, visit, 1), visit.node.inputs[0])


@_formula("Relu")
def _rectified(new: Builder, visit: Visit) -> str:
    return new.op("Max", visit.node.inputs[0], _number(new, visit, 0))


@_formula("Tan")
def _tangent(new: Builder, visit: Visit) -> str:
    return new.op("Div", *(new.op(part, visit.node.inputs[0]) for part in ("Sin", "Cos")))


@_formula("IsNaN")
def _is_nan(new: Builder, visit: Visit) -> str:
    return new.op("Not", new.op("Equal", *visit.node.inputs * 2))


@_formula("Gemm")
def _product(new: Builder, visit: Visit) -> str:
    node, (a, b, *bias) = visit.node, visit.node.inputs
    a, b = (
        new.op("Transpose", m) if node.setting(f"trans{n}") else m for m, n in ((a, "A"), (b, "B"))
    )
    terms = zip((new.op("MatMul", a, b), *filter(None, bias)), ("alpha", "beta"), strict=False)
    factors = [(term, node.setting(name, 1)) for term, name in terms]
    if "int" in dtype_in(visit.operands[0]) and any(factor % 1 for _, factor in factors):
        raise UndecidedError
    return _sum(
        new, [t if k == 1 else new.op("Mul", t, _number(new, visit, k)) for t, k in factors]
    )


@_formula("Conv", "ConvInteger")
def _convolution(new: Builder, visit: Visit) -> str:
    """Writes out a convolution's automatic padding, and moves its int8 inputs to uint8.

    A mix of int8 and uint8 can saturate.
    """
    node, inputs = visit.node, [*visit.node.inputs]
    settings = {a.name: node.setting(a.name) for a in node.attributes}
    if settings.get("auto_pad", "").startswith("SAME"):
        settings["pads"] = _same_pads(visit, settings.pop("auto_pad"))
    for signed in (at for at in (0, 1) if dtype_in(visit.operands[at]) == "int8"):
        inputs += [""] * (signed + 3 - len(inputs))
        inputs[signed + 2] = inputs[signed + 2] or new.scalar("int8", 0)
        for at in (signed, signed + 2):
            shifted = new.op("Add", new.cast(inputs[at], "int32"), new.scalar("int32", 128))
            inputs[at] = new.cast(shifted, "uint8")
    return new.op(node.op_type, *inputs, **settings)


def _same_pads(visit: Visit, mode: str) -> list[int]:
    sizes, kernel = (shape_in(value)[2:] for value in visit.operands[:2])
    steps = (visit.node.setting(name, [1] * len(kernel)) for name in ("strides", "dilations"))
    totals = []
    for size, length, stride, dilation in zip(sizes, kernel, *steps, strict=False):
        if not isinstance(length, int) or not (stride == 1 or isinstance(size, int)):
            raise UndecidedError
        # The number of positions that the last stride covers.
        last = (size - 1) % stride + 1 if isinstance(size, int) else 1
        totals.append(max((length - 1) * dilation + 1 - last, 0))
    if not totals or len(totals) != len(kernel):
        raise UndecidedError
    small, large = [n // 2 for n in totals], [n - n // 2 for n in totals]
    return small + large if mode == "SAME_UPPER" else large + small


@_formula("com.microsoft.Gelu", "com.microsoft.BiasGelu", "com.microsoft.FastGelu")
def _gelu(new: Builder, visit: Visit) -> str:
    def times(name: str, number: float) -> str:
        return new.op("Mul", name, _number(new, visit, number))

    x = _sum(new, visit.node.inputs)
    if visit.node.op_type == "FastGelu":
        cube = new.op("Mul", x, new.op("Mul", x, x))
        odd = new.op("Tanh", times(new.op("Add", x, times(cube, 0.044715)), sqrt(2 / pi)))
    else:
        odd = new.op("Erf", times(x, sqrt(0.5)))
    return new.op("Mul", times(x, 0.5), new.op("Add", odd, _number(new, visit, 1)))


@_formula("com.microsoft.QuickGelu")
def _quick_gelu(new: Builder, visit: Visit) -> str:
    x, alpha = visit.node.inputs[0], _number(new, visit, visit.node.setting("alpha", 1.702))
    return new.op("Mul", x, new.op("Sigmoid", new.op("Mul", x, alpha)))


@_formula("com.microsoft.SkipLayerNormalization")
def _skip_normalization(new: Builder, visit: Visit) -> str:
    x, skip, gamma, beta, bias = [*visit.node.inputs, "", ""][:5]
    total, epsilon = _sum(new, (x, skip, bias)), visit.node.setting("epsilon", 1e-12)
    return new.op("LayerNormalization", total, gamma, *filter(None, [beta]), epsilon=epsilon)
