"""What If, Loop, Scan and SequenceMap have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.facts import ANY_SIZE, UNKNOWN, Fact, UndecidedError, map_dims
from onnxdoctor.inference.rules.control_flow.dead_branch import DEAD_BRANCH
from onnxdoctor.inference.rules.control_flow.subgraph_signature import SUBGRAPH_SIGNATURE
from onnxdoctor.inference.rules.types.declared_type import DECLARED_TYPE
from onnxdoctor.inference.symbols import is_newer
from onnxdoctor.inference.values import Scope, Value
from onnxdoctor.inference.walk import COST_OF_LEARNING, Progress
from onnxdoctor.model.graph import Graph
from onnxdoctor.support.wording import plural
from onnxdoctor.symbolic import Knowledge


class Pass(NamedTuple):
    """One walk over a subgraph. It counts for nothing until it is adopted."""

    progress: Progress
    scope: Scope
    values: list[Value | None]
    facts: list[Fact]


def body_of(node: Call, role: str, inputs: int, outputs: int, layout: str) -> Graph:
    """The subgraph, which must take and give this many values."""
    body = node.node.subgraphs.get(role)
    if body is None:
        raise UndecidedError
    defaults = {name for name, _ in body.initializers}
    takes = max(min(inputs, len(body.inputs)), sum(name not in defaults for name in body.inputs))
    for noun, have, want in (("input", takes, inputs), ("output", len(body.outputs), outputs)):
        if have != want:
            raise node.fault(
                SUBGRAPH_SIGNATURE, f"`{role}` has {plural(have, noun)}, but needs {want}", layout
            )
    return body


def run(
    node: Call,
    body: Graph,
    facts: Sequence[Fact] = (),
    sources: Sequence[Value | None] = (),
    knowledge: Knowledge | None = None,
) -> Pass:
    """`sources` are the outer values that the inputs come from."""
    walk, inputs = node.walk, []
    for name, fact, source in zip(body.inputs, facts, sources, strict=False):
        if source is None:
            value = Value(name, fact, node.node, from_data=True)
        else:
            value = source.renamed(name, fact)
            value.from_data = True
        walk.symbols.name_unknowns(value, node.node)
        inputs.append(value)
    walk.budget -= COST_OF_LEARNING
    with walk.aside(knowledge) as progress:
        scope = walk.graph(body, inputs, node.scope)
    values = scope.outputs
    inner = [value.given(progress.knowledge) if value else UNKNOWN for value in values]
    outer = [
        map_dims(fact, lambda dim: walk.knowledge.simplify(walk.symbols.as_issued(dim)))
        for fact in inner
    ]
    return Pass(progress, scope, values, outer)


def adopt(node: Call, done: Pass, *, certain: bool = False) -> None:
    node.walk.adopt(done.progress, certain=certain)
    node.inner += done.values
    node.scope.bodies.setdefault(node.node, []).append(done.scope)


def add_failures(done: Pass, special: Pass) -> None:
    """Take over what fails in a pass over one particular iteration."""
    found = special.progress.findings
    done.progress.findings = {
        k: f for k, f in found.items() if f.is_failure
    } | done.progress.findings
    done.progress.faults += special.progress.faults


def adopt_dead(node: Call, done: Pass, *, proven: bool = True) -> None:
    """For a subgraph that is not known to be reachable: what would fail in there is no error."""
    findings, runs = {}, "never runs" if proven else "may never run"
    for key, finding in done.progress.findings.items():
        if finding.is_failure:
            findings[key] = replace(
                finding,
                rule=DEAD_BRANCH,
                message=f"in a subgraph that {runs}, {finding.message}",
                help="mend or remove it: onnxruntime may refuse to load a model for it",
                is_failure=False,
            )
        elif finding.rule is not DECLARED_TYPE:
            findings[key] = finding
    node.walk.adopt(replace(done.progress, findings=findings, faults=0))
    done.scope.runs = not proven
    node.scope.bodies.setdefault(node.node, []).append(done.scope)


def outlasting(fact: Fact, mark: int) -> Fact:
    """Without the sizes made since `mark`, which can differ from one iteration to the next."""
    return map_dims(fact, lambda dim: ANY_SIZE if is_newer(dim, mark) else dim)
