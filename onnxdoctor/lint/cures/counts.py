"""Makes a node work for any count: clamps the `k` of a TopK, or names the axes of a Squeeze."""

from collections.abc import Iterator, Sequence

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import shape_in
from onnxdoctor.lint.cures import Cure, IncurableError
from onnxdoctor.lint.cures.declarations import loosened
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import set_attribute
from onnxdoctor.support.wording import plural

AXES_AS_INPUT = 13  # the first opset in which Squeeze takes its axes as an input


def cure(subject: Subject, finding: Finding) -> Iterator[Cure]:
    node = finding.at
    assert isinstance(node, Node)
    if node.op_type == "Squeeze":
        yield with_axes(subject, [node])
    elif node.op_type == "TopK" and len(node.inputs) == 2:
        draft = Draft(subject.model)
        new = draft.before(node)
        count = new.axis(node.inputs[0], node.setting("axis", -1))
        draft.node(node).input[1] = new.op("Min", node.inputs[1], count)
        change = "clamped `k` to the count, so that it takes all when there are fewer"
        yield Cure(loosened(draft.done()), change, [node])
    else:
        raise IncurableError(f"nothing says what this {node.op_type} should give for such a count")


def with_axes(subject: Subject, nodes: Sequence[Node]) -> Cure:
    draft = Draft(subject.model)
    for node in nodes:
        _name_axes(draft, subject.analysis.proven.visit(node))
    change = f"had {plural(len(nodes), 'Squeeze node')} drop only the axes that are always 1"
    return Cure(loosened(draft.done()), change, nodes, mends_shapes=True)


def _name_axes(draft: Draft, visit: Visit) -> None:
    node = visit.node
    if not (shape := shape_in(visit.operands[0])):
        raise IncurableError("the rank of its operand is not known")
    axes = [axis for axis, size in enumerate(shape) if size == 1]
    if not axes:
        draft.instead_of(node).op("Identity", node.inputs[0], into=node.outputs[0])
    elif (new := draft.before(node)).opset >= AXES_AS_INPUT:
        draft.node(node).input[1:] = [new.ints(*axes)]
    else:
        set_attribute(draft.node(node), "axes", axes)
