"""Converts a model to another opset, so that it computes the same on every input.

The model crosses one opset at a time, so the nodes that one step writes are converted by the next.
onnx's converter is not used, because it casts integers to float32 and ignores changed defaults.
"""

from collections import defaultdict
from collections.abc import Iterable

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.facts import UndecidedError
from onnxdoctor.lint.cures import IncurableError
from onnxdoctor.lint.cures.definitions import define, simplified
from onnxdoctor.lint.cures.opsets.crossing import Crossing, is_plain
from onnxdoctor.lint.cures.opsets.meanings import REVIEWED, STEPS
from onnxdoctor.model import schemas
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.schemas import Schema
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.opsets import BROADCASTING_SINCE, restamped, with_broadcasting

# The oldest opset to convert down to; before it, negative axes and indices had no meaning.
OLDEST_LOWERED = 11
MAX_DEPTH = 6  # how deeply operators' definitions are expanded within one another


def at_opset(model: Model, opset: int, domain: str = "") -> Model:
    """Returns the model converted to an opset of `domain`.

    Raises IncurableError, which names the node that has no equivalent at that opset.
    """
    if not domain and 0 < model.opsets.get("", 0) < BROADCASTING_SINCE:
        if (newer := with_broadcasting(model)) is None:
            raise IncurableError(f"onnx cannot convert the model to opset {BROADCASTING_SINCE}")
        model = newer
    stamps = [graph.opsets[domain] for graph in model.graphs if domain in graph.opsets] or [opset]
    if not domain and opset < OLDEST_LOWERED and opset < max(stamps):
        raise IncurableError(f"no model is converted down to an opset before {OLDEST_LOWERED}")
    for since in range(max(stamps), opset, -1):
        model = _cross(model, domain, since, is_down=True)
    for since in range(min(stamps) + 1, opset + 1):
        model = _cross(model, domain, since, is_down=False)
    return restamped(model, domain, opset, opset)


def _cross(model: Model, domain: str, since: int, *, is_down: bool) -> Model:
    """Converts the model from opset `since - 1` to `since`, or the other way if `is_down`.

    A node that cannot be converted is replaced by its definition, which is then converted instead.
    """
    start, end = (since, since - 1) if is_down else (since - 1, since)

    def stamped(model: Model, opset: int) -> Model:
        return restamped(model, domain, *((0, opset) if is_down else (opset, schemas.UNLIMITED)))

    for _ in range(MAX_DEPTH):
        if not any(_changing(model.nodes, domain, start, end)):
            return model
        model = stamped(model, start)
        visits: defaultdict[Node, list[Visit]] = defaultdict(list)
        for visit in analyse(model).visits():
            visits[visit.node].append(visit)
        draft, stuck = Draft(model), []
        for node, own, other in _changing(model.nodes, domain, start, end):
            try:
                _step(Crossing(draft, node, visits[node], own), other, since)
            except UndecidedError:
                stuck.append(node)
        if not stuck:
            return stamped(draft.done(), end)
        draft = Draft(model)
        if lost := next((node for node in stuck if not define(draft, visits[node])), None):
            break
        model = simplified(draft.done())
    name = f"{domain} opset {end}".lstrip()
    raise IncurableError(f"{(lost or stuck[0]).label} has no form at {name} that computes the same")


def _changing(
    nodes: Iterable[Node], domain: str, start: int, end: int
) -> Iterable[tuple[Node, Schema, Schema | None]]:
    """Yields the nodes that need more than a new opset number, with their old and new schemas.

    The new schema is None if the operator does not exist there, or that opset is not reviewed.
    """
    for node in (node for node in nodes if node.domain == domain):
        own, other = (schemas.standard(domain, node.op_type, opset) for opset in (start, end))
        is_past = (node.graph.opsets.get(domain, end) - end) * (start - end) <= 0
        if own is None or own is other or is_past:
            continue
        since = max(start, end)
        is_known = since <= REVIEWED.get(domain, 0)
        if not (is_known and other and is_plain(own, other)) or (own.name, since) in STEPS:
            yield node, own, other if is_known else None


def _step(crossing: Crossing, other: Schema | None, since: int) -> None:
    if other is None:
        raise UndecidedError
    crossing.schema_after = other
    if steps := STEPS.get((other.name, since)):
        down, up = steps
        (up if other.since == since else down)(crossing)
    crossing.finish()
