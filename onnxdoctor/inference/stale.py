"""Declarations that are proven wrong, reported once for each cause."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from onnxdoctor.core.diagnostics import Operand, Related
from onnxdoctor.core.rule import Rule
from onnxdoctor.inference.describe import describe, spans
from onnxdoctor.inference.facts import Fact, Seq, Tensor
from onnxdoctor.inference.faults import row
from onnxdoctor.inference.values import Value
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.wording import plural
from onnxdoctor.symbolic import Knowledge


@dataclass
class Stale:
    """A wrong declaration, and those downstream that are wrong with it."""

    declarations: list[tuple[Graph, str]] = field(default_factory=list)
    victims: list[Node] = field(default_factory=list)  # nodes that needed what was declared
    excused: bool = False  # another finding has the same cause
    is_meant: bool = False  # the declaration is the likelier to be right

    def finding(
        self,
        rule: Rule,
        message: str,
        value: Value,
        graph: Graph,
        declared: Fact,
        axes: Sequence[int],
        knowledge: Knowledge,
    ) -> Finding:
        passed_in = graph.owner is not None and value.name in graph.inputs
        where = "input" if passed_in else "output" if value.name in graph.outputs else "value_info"
        rows = (
            Operand("declared", value.name, describe(declared), where, spans(declared, axes)),
            row("inferred", value, knowledge, axes),
        )
        maker = value.maker
        own = maker if isinstance(maker, Node) and maker.graph is graph else graph
        remedy = "correct the declaration or, if it says what was meant, what makes the value"
        at = graph.owner if passed_in else own
        return Finding(rule, message, remedy, at, value.name, (), rows, self)


class StaleValues:
    """The values whose declaration is wrong, each with what was declared."""

    def __init__(self) -> None:
        self.known: dict[Value, tuple[Stale, Fact]] = {}

    def add(self, value: Value, stale: Stale, declared: Fact) -> None:
        self.known[value] = (stale, declared)

    def among(self, values: Sequence[Value | None]) -> list[Stale]:
        return [self.known[value][0] for value in values if value in self.known]

    def as_declared(self, value: Value | None) -> Value | None:
        if value not in self.known or not isinstance(value.fact, Tensor):
            return value
        return value.renamed(value.name, self.known[value][1])

    def excuse_sequences(self, maker: Node | str) -> None:
        for value, (stale, _) in self.known.items():
            if isinstance(value.fact, Seq) and value.maker == maker:
                stale.excused = True


def concluded(finding: Finding, proven: Callable[[Graph, str], pb.TypeProto]) -> Finding | None:
    """The finding with what the rest of the walk has added to it; None if it is not needed."""
    stale = finding.detail
    if not isinstance(stale, Stale):
        return finding
    if stale.excused:
        return None
    notes = [Related(f"{n.label} needs the declared type", n.location()) for n in stale.victims[:2]]
    if more := len(set(stale.declarations)) - 1:
        notes.append(
            Related(f"{plural(more, 'more declaration is', 'more declarations are')} wrong with it")
        )
    finding = replace(finding, notes=(*finding.notes, *notes))
    if (
        stale.victims or stale.is_meant
    ):  # so the declaration is right, and dropping it would mend nothing
        return replace(finding, help="correct the node that makes the value", detail=None)
    return replace(finding, detail={place: proven(*place) for place in stale.declarations})
