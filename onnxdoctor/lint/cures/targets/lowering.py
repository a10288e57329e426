"""A model at another opset: by onnx's converter where that works, and else node by node."""

from collections.abc import Iterator

from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.axes import shape_in
from onnxdoctor.lint.cures.targets.equivalents import define
from onnxdoctor.model import schemas
from onnxdoctor.model.attributes import value_of
from onnxdoctor.model.graph import Model
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import set_attribute
from onnxdoctor.rewrite.opsets import converted, restamped
from onnxdoctor.rewrite.remove import remove_where

COUNTED_SPLIT_SINCE = 18  # the opset
MAX_DEPTH = 6  # of definitions within one another
# Operands that were attributes of the same name in earlier versions.
_ONCE_ATTRIBUTES = ("axes", "split")


def at_opset(analysis: Analysis, opset: int, domain: str) -> Iterator[Model]:
    for _ in range(MAX_DEPTH):
        draft = Draft(analysis.model)
        too_new = [
            v
            for v in _visits(analysis, domain)
            if not schemas.standard(domain, v.node.op_type, opset)
        ]
        if not any([define(draft, visit) for visit in too_new]):  # noqa: C419 - each must run
            break
        analysis = analyse(draft.done())
    splits = [v for v in _visits(analysis, domain) if v.node.attribute("num_outputs")]
    if splits and opset < COUNTED_SPLIT_SINCE:
        draft = Draft(analysis.model)
        for visit in splits:
            _give_parts(draft, visit)
        analysis = analyse(draft.done())
    if not domain and not analysis.model.bodies and (model := converted(analysis.model, opset)):
        yield model
    draft = Draft(analysis.model)
    for visit in _visits(analysis, domain):
        _adapt(draft, visit, opset)
    yield restamped(draft.done(), opset, domain)


def _visits(analysis: Analysis, domain: str) -> list[Visit]:
    return [*{v.node: v for v in analysis.visits() if v.node.domain == domain}.values()]


def _give_parts(draft: Draft, visit: Visit) -> None:
    """A Split into a number of parts makes the last one smaller where they cannot be equal."""
    node, new, count = visit.node, draft.before(visit.node), len(visit.node.outputs)
    length = new.axis(node.inputs[0], axis := node.setting("axis", 0))
    sizes = [size for value in visit.results for size in shape_in(value)[axis:][:1]]
    if len(known := [size for size in sizes if isinstance(size, int)]) == count:
        parts = new.ints(*known)
    else:
        part = new.op("Div", new.op("Add", length, new.ints(count - 1)), new.ints(count))
        last = new.op("Sub", length, new.op("Mul", part, new.ints(count - 1)))
        parts = new.join([*[part] * (count - 1), last])
    draft.node(node).input[1:] = [parts]
    remove_where(draft.node(node).attribute, lambda attribute: attribute.name == "num_outputs")


def _adapt(draft: Draft, visit: Visit, opset: int) -> None:
    """What it cannot adapt stays, for `check` to refuse."""
    node, proto = visit.node, draft.node(visit.node)
    now, then = schemas.of(node), schemas.standard(node.domain, node.op_type, opset)
    if now is None or then is None or now is then:
        return
    for at, value in reversed([*enumerate(visit.operands)]):
        name, numbers = now.input(at).name, getattr(value and value.fact, "known_ints", None)
        if name in _ONCE_ATTRIBUTES and name in then.attributes and (numbers or value is None):
            del proto.input[at]
            if numbers:
                set_attribute(proto, name, numbers)
    if node.op_type == "Shape" and "start" not in then.attributes and node.attributes:
        rank, new = len(shape_in(visit.operands[0])), draft.instead_of(node)
        axes = range(rank)[node.setting("start", 0) : node.setting("end", rank)]
        new.op("Gather", new.op("Shape", node.inputs[0]), new.ints(*axes), into=node.outputs[0])
    idle = {a.name for a in node.attributes if value_of(a) == now.defaults.get(a.name)}
    remove_where(proto.attribute, lambda a: a.name in idle and a.name not in then.attributes)
