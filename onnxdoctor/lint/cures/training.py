"""Gives a model that was exported in training mode the behaviour of inference."""

from collections.abc import Callable, Iterator

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.lint.cures import Cure, IncurableError
from onnxdoctor.lint.cures.expectation import put_expectation
from onnxdoctor.lint.rules.suspect.training_mode import in_training
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants, statistics
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.remove import remove_where
from onnxdoctor.support.wording import plural

_MOVED = (
    "tracing in training mode may have moved the running statistics toward the example's, by one "
    "step of their momentum"
)


def cure(subject: Subject, finding: Finding) -> Iterator[Cure]:
    assert isinstance(finding.at, Node)
    kind, draft = finding.at.op_type, Draft(subject.model)
    visits = {v.node: v for v, _ in in_training(subject) if v.node.op_type == kind}
    counted, notes = plural(len(visits), f"{kind} node"), []
    edit: Callable[[Draft, Visit], None]
    if kind == "BatchNormalization":
        _require_statistics([*visits])
        edit, change, notes = (
            _use_statistics,
            f"had {counted} use the running statistics",
            [_MOVED],
        )
        differs = "the original normalised by the batch"
    else:
        is_dropout = callable(traits_of(finding.at).random)
        edit = _switch_off if is_dropout else put_expectation
        change = (
            f"switched off {counted}"
            if is_dropout
            else f"replaced the masks of {counted} by their mean"
        )
        differs = "the original was random"
    for visit in visits.values():
        edit(draft, visit)
    yield Cure(draft.done(), change, [*visits], differs=differs, notes=notes)


def _switch_off(draft: Draft, visit: Visit) -> None:
    """Without its last operand, the switch, it drops nothing."""
    del draft.node(visit.node).input[-1]


def _use_statistics(draft: Draft, visit: Visit) -> None:
    proto = draft.node(visit.node)
    remove_where(proto.attribute, lambda attribute: attribute.name == "training_mode")
    del proto.output[1:]


def _require_statistics(nodes: list[Node]) -> None:
    for node in nodes:
        if any(name in node.graph.used for name in node.outputs[1:]):
            raise IncurableError(f"the model uses the statistics that {node.label} gives")
        mean, variance = (constants.named(node.graph, name) for name in node.inputs[3:5])
        if mean is None or variance is None:
            raise IncurableError(f"the running statistics of {node.label} are not stored")
        found = (statistics.of_weight(tensor, node.graph.model) for tensor in (mean, variance))
        if [(s.least, s.greatest) for s in found] == [(0, 0), (1, 1)]:
            raise IncurableError(
                f"the running statistics of {node.label} are gone: every mean is 0 and every "
                "variance 1, as before any training"
            )
