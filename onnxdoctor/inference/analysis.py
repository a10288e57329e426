"""Runs inference over a model, and tells what is proven from what rests on an assumption."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from onnxdoctor.diagnostics import Related
from onnxdoctor.inference.engine import Walk
from onnxdoctor.inference.facts import UNKNOWN, Fact, map_dims
from onnxdoctor.inference.inputs import Pins, input_values
from onnxdoctor.inference.stale import concluded
from onnxdoctor.inference.values import Value
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.symbolic import Dim, Kind
from onnxdoctor.symbolic.algebra import complexity
from onnxdoctor.symbolic.summary import Need, Statement, summarise
from onnxdoctor.wording import series


@dataclass
class Analysis:
    model: Model
    best: Walk  # with every assumption: the source of types
    firm: Walk  # with none: the source of constraints
    findings: list[Finding]
    defaults: list[str]  # the inputs whose default was used

    def values(self, graph: Graph) -> dict[str, Value]:
        scope = self.best.progress.scopes.get(graph)
        return {name: value for name, value in scope.values.items() if value} if scope else {}

    def value(self, graph: Graph, name: str) -> Value | None:
        scope = self.best.progress.scopes.get(graph)
        return scope.lookup(name) if scope else None

    def fact(self, value: Value) -> Fact:
        """Inputs stay as they are declared. Other sizes are said as simply as the needs allow."""

        def simplest(dim: Dim) -> Dim:
            return min(dim, self.best.knowledge.simplify(dim), key=complexity)

        fact = value.fact if value.maker == "input" else map_dims(value.fact, simplest)
        return self.best.claims.labels.aliased(fact)

    @property
    def proven(self) -> Analysis:
        """The same without assumptions: what may be written into the model."""
        return replace(self, best=self.firm)

    @cached_property
    def needs(self) -> list[Need[Node]]:
        """The conditions that are on input sizes alone."""
        return [
            need
            for need in self.firm.progress.needs
            if all(size.kind <= Kind.ANONYMOUS for size in need.condition.symbols)
        ]

    @cached_property
    def constraints(self) -> list[Statement[Node]]:
        return summarise(self.needs)


def analyse(model: Model, pins: Pins | None = None, *, trust_declared: bool = True) -> Analysis:
    """Walks again without an assumption only if the walk before it leaned on one."""
    pins = pins or Pins()
    best, defaults = _walk(model, pins, claims=trust_declared, defaults=True)
    general = _walk(model, pins, claims=trust_declared, defaults=False)[0] if defaults else best
    firm = _walk(model, pins, claims=False, defaults=False)[0] if general.claims.used else general

    findings = [
        finding if key in firm.progress.findings else _resting_on_claim(finding, general)
        for key, finding in general.progress.findings.items()
    ]
    findings += [
        _resting_on_default(finding, best, defaults)
        for key, finding in best.progress.findings.items()
        if key not in general.progress.findings and finding.is_failure
    ]
    findings += firm.claims.labels.wrong(
        firm.knowledge, [need.condition for need in firm.progress.needs]
    )
    findings = list(filter(None, map(concluded, findings)))
    if pinned := [
        f"{name} = {size}"
        for name, size in pins.labels(model).items()
        if name in best.symbols.named
    ]:
        findings = list(_with_pins(findings, series(pinned)))
    return Analysis(model, best, firm, findings, [value.name for value in defaults])


def _walk(model: Model, pins: Pins, *, claims: bool, defaults: bool) -> tuple[Walk, list[Value]]:
    walk = Walk(model, pins.labels(model), trust_claims=claims)
    inputs, assumed = input_values(walk, pins, use_defaults=defaults)
    walk.graph(model.main, inputs)
    walk.functions.check_uncalled()
    return walk, assumed


def _nearest(finding: Finding, walk: Walk, among: set[Value]) -> Value | None:
    node = finding.at
    scope = walk.progress.scopes.get(node.graph) if isinstance(node, Node) else None
    if scope is None or not isinstance(node, Node):
        return None
    start = Value("", UNKNOWN, "", [scope.lookup(name) for name in node.reads])
    names = {(value.name, value.maker) for value in among}
    return next((v for v in start.ancestry() if (v.name, v.maker) in names), None)


def _resting_on_claim(finding: Finding, walk: Walk) -> Finding:
    claim = _nearest(finding, walk, walk.claims.used)
    what = f"the declared type of `{claim.name}`" if claim else "a declared type"
    note = Related(f"this rests on {what}, which may be what is wrong (see --ignore-declared)")
    return replace(finding, notes=(*finding.notes, note))


def _resting_on_default(finding: Finding, walk: Walk, defaults: list[Value]) -> Finding:
    default = _nearest(finding, walk, set(defaults))
    what = f"`{default.name}`" if default else "an input"
    return replace(
        finding,
        rule="unusable-default",
        message=f"with the default of {what}, {finding.message}",
        help=f"correct the initializer, or always feed {what}",
        detail=None,
    )


def _with_pins(findings: list[Finding], pinned: str) -> Iterator[Finding]:
    for finding in findings:
        note = (Related(f"pinned: {pinned}"),) if finding.is_failure else ()
        yield replace(finding, notes=finding.notes + note)
