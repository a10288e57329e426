"""Makes a model that was exported in training mode behave as it should at inference."""

from collections.abc import Iterator

from onnxdoctor.inference.registry import traits_of
from onnxdoctor.lint.cures import Cure, IncurableError
from onnxdoctor.lint.cures.expectation import put_expectation
from onnxdoctor.lint.rules.suspect.training_mode import in_training
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants, statistics
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.remove import remove_where
from onnxdoctor.support.wording import plural

_MOVED = (
    "the running statistics are no longer the trained ones: PyTorch's trace in training mode "
    "moved them toward its example's, and the graph does not hold that example"
)


def cure(subject: Subject, finding: Finding) -> Iterator[Cure]:
    assert isinstance(finding.at, Node)
    kind, draft = finding.at.op_type, Draft(subject.model)
    visits = {v.node: v for v, _ in in_training(subject) if v.node.op_type == kind}
    nodes, counted = [*visits], plural(len(visits), f"{kind} node")
    if kind == "BatchNormalization":
        _require_statistics(nodes)
        for node in nodes:
            _use_statistics(draft.node(node))
        is_moved = subject.model.proto.producer_name == "pytorch" and any(
            node.setting("momentum", 0.9) < 1 for node in nodes
        )
        change, differs = (
            f"had {counted} use the running statistics",
            "the original normalised by the batch",
        )
        yield Cure(draft.done(), change, nodes, differs=differs, doubt=_MOVED if is_moved else None)
        return
    is_dropout = callable(traits_of(finding.at).random)
    for node, visit in visits.items():
        if is_dropout:
            del draft.node(node).input[-1]  # without its `training_mode` input, it drops nothing
        else:
            put_expectation(draft, visit)
    change = (
        f"switched off {counted}"
        if is_dropout
        else f"replaced the masks of {counted} by their mean"
    )
    yield Cure(draft.done(), change, nodes, differs="the original was random")


def _use_statistics(node: pb.NodeProto) -> None:
    remove_where(node.attribute, lambda attribute: attribute.name == "training_mode")
    del node.output[1:]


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
