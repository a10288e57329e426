"""Rewrites a model to compute the same with what a target supports.

A rewrite is kept only if the target then reports fewer problems.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.lint.cures import Cure, IncurableError, counts
from onnxdoctor.lint.cures.opsets import OLDEST_LOWERED, at_opset
from onnxdoctor.lint.cures.targets import casting
from onnxdoctor.lint.cures.targets.equivalents import DEFINED, replaced
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants, schemas, writer
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import plural
from onnxdoctor.targets.runtimes.onnxruntime.fusions import outer_constants
from onnxdoctor.targets.target import Concern, Remark, Stamp

MAX_DEPTH = 3  # how deeply operators' definitions are expanded within one another
_CONCERNS = (Concern.VERSION, Concern.REFUSAL, Concern.DOUBT, Concern.FALLBACK)
OLDEST_OPSET, SETTLED_OPSET = 7, 13


def cure(subject: Subject, finding: Finding) -> Iterator[Cure]:
    if isinstance(finding.detail, Stamp):
        yield from _stamped(subject, finding.detail)
    if any(r.needs_one_file and r.message == finding.message for r in _objections(subject)):
        yield _in_one_file(subject.model)
    if not isinstance(finding.at, Node) or finding.value:
        raise IncurableError("the cure would change the model's interface, or how it is stored")
    yield from _improvements(subject, finding.message, _objections(subject), MAX_DEPTH)
    raise IncurableError(
        f"the target takes no exact equivalent of this {finding.at.op_type}: none by its "
        "definition, in another type or at another opset"
    )


def _improvements(
    subject: Subject, message: str, original: Sequence[Remark], depth: int
) -> Iterator[Cure]:
    """Yields the rewrites of the nodes with this message that leave fewer problems than `original`.

    An operator's definition may hold a node that the target refuses too, which is then rewritten in
    its turn.
    """
    alike = {
        r.visit.node: r.visit for r in _objections(subject) if r.visit and r.message == message
    }
    for found in _ways(subject, [*alike.values()]) if alike else ():
        after = Subject(analyse(found.model), subject.settings)
        after.targets = subject.targets
        if _weight(left := _objections(after)) < _weight(original):
            yield found
        elif depth and found.change.endswith(DEFINED):
            new = (
                r.message
                for r in left
                if r.visit and r.message not in {o.message for o in original}
            )
            for inner in _improvements(after, next(new, ""), original, depth - 1):
                yield inner._replace(
                    change=f"{found.change}, and {inner.change}", nodes=found.nodes
                )


def _objections(subject: Subject) -> list[Remark]:
    return [r for t in subject.targets for c in _CONCERNS for r in t.remarks(subject.analysis, c)]


def _weight(objections: Sequence[Remark]) -> tuple[int, int]:
    """Returns a key for comparing sets of problems.

    One refusal outweighs any number of fallbacks.
    """
    fallbacks = sum(remark.concern is Concern.FALLBACK for remark in objections)
    return len(objections) - fallbacks, fallbacks


def _in_one_file(model: Model) -> Cure:
    if writer.stored_size(model) > writer.MAX_FILE:
        raise IncurableError("the weights are too large for one file")
    copy = model.copy()
    try:
        writer.take_in(copy)
    except DoctorError as error:
        raise IncurableError(str(error)) from None
    return Cure(copy.reindexed(), "took the external data into the model's own file", ())


def _stamped(subject: Subject, stamp: Stamp) -> Iterator[Cure]:
    """Yields the model at the IR version or the opset that the target asks for."""
    if stamp.domain is None:
        model = subject.model.copy()
        model.proto.ir_version = stamp.version
        yield Cure(model, f"set the IR version to {stamp.version}", ())
        raise IncurableError(f"the model uses what IR version {stamp.version} lacks")
    name = f"{stamp.domain} opset {stamp.version}".lstrip()
    yield Cure(at_opset(subject.model, stamp.version, stamp.domain), f"converted to {name}", ())
    raise IncurableError(f"an operator has a type or an operand that {name} does not allow")


def _ways(subject: Subject, visits: Sequence[Visit]) -> Iterator[Cure]:
    """Yields rewrites of these nodes, the most exact and the most local first."""
    nodes, first = [visit.node for visit in visits], visits[0].node
    counted = plural(len(nodes), f"{first.op_type} node")
    if first.op_type == "Squeeze" and not any(first.inputs[1:]) and not first.attributes:
        yield counts.with_axes(subject, nodes)
    if first.op_type == "DequantizeLinear" and outer_constants(first):
        yield _with_own_constants(subject.model, nodes)
    rewritten = [*replaced(subject.model, visits)]
    casts = [*casting.around(subject.model, visits)]
    exact = [found for found in casts if not found.risk]
    yield from (Cure(model, f"wrote {counted} {how}", nodes) for how, model in rewritten[:1])
    yield from exact
    yield from (Cure(model, f"wrote {counted} {how}", nodes) for how, model in rewritten[1:])
    for opset in _other_opsets(first):
        with suppress(IncurableError):
            yield Cure(at_opset(subject.model, opset), f"converted to opset {opset}", nodes)
    yield from (found for found in casts if found.risk)


def _with_own_constants(model: Model, nodes: Sequence[Node]) -> Cure:
    draft = Draft(model)
    for node in nodes:
        for at in outer_constants(node):
            tensor = constants.named(node.graph, node.inputs[at])
            draft.node(node).input[at] = draft.before(node).op("Constant", value=tensor)
    return Cure(draft.done(), "gave each subgraph its own copy of what it dequantises", nodes)


def _other_opsets(node: Node) -> list[int]:
    """Returns the nearest opsets at which the operator has another version, up to two each way."""
    own = node.graph.opsets.get("", 0)
    if own < OLDEST_OPSET:
        return [SETTLED_OPSET, OLDEST_OPSET]
    starts = [schema.since for schema in schemas.history(node.domain, node.op_type)]
    older = [start - 1 for start in starts[1:] if OLDEST_LOWERED < start <= own]
    return [] if node.domain else [*older[:-3:-1], *[start for start in starts if start > own][:2]]
