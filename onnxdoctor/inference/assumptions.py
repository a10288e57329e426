"""Runs inference over a model, and tells what is proven from what rests on an assumption."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.inference.analysis import Analysis, Walked
from onnxdoctor.inference.engine import Engine
from onnxdoctor.inference.facts import UNKNOWN
from onnxdoctor.inference.inputs import Pins, input_values
from onnxdoctor.inference.limits import beyond_limit
from onnxdoctor.inference.rules.shapes.unusable_default import UNUSABLE_DEFAULT
from onnxdoctor.inference.stale import concluded
from onnxdoctor.inference.values import Value
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.support.wording import series


def analyse(model: Model, pins: Pins | None = None, *, trust_declared: bool = True) -> Analysis:
    """Walks again without an assumption only if the walk before it leaned on one."""
    pins = pins or Pins()
    assumed = general = _walk(model, pins, claims=trust_declared, defaults=True)
    if assumed.defaults:
        general = _walk(model, pins, claims=trust_declared, defaults=False)
    proven = (
        _walk(model, pins, claims=False, defaults=False) if general.engine.claims.used else general
    )
    with_defaults, with_claims, certain = (w.engine.progress for w in (assumed, general, proven))
    findings = [
        finding if key in certain.findings else _resting_on_claim(finding, general)
        for key, finding in with_claims.findings.items()
    ]
    findings += [
        _resting_on_default(finding, assumed)
        for key, finding in with_defaults.findings.items()
        if key not in with_claims.findings and finding.is_failure
    ]
    needs = [need.condition for need in certain.needs]
    findings += proven.engine.claims.labels.wrong(certain.knowledge, needs)
    analysis = Analysis(model, pins, (), assumed, proven)
    findings = list(filter(None, (concluded(f, analysis.proven.declaration) for f in findings)))
    labels = pins.labels(model)
    if pinned := [f"{name} = {labels[name]}" for name in labels if name in analysis.sizes]:
        findings = list(_with_pins(findings, series(pinned)))
        if any(finding.is_failure for finding in findings):
            unpinned = analyse(model, trust_declared=trust_declared)
            findings = [beyond_limit(f, unpinned, labels) if f.is_failure else f for f in findings]
    return replace(analysis, findings=tuple(findings))


def _walk(model: Model, pins: Pins, *, claims: bool, defaults: bool) -> Walked:
    engine = Engine(model, pins.labels(model), trust_claims=claims)
    inputs, assumed = input_values(engine, pins, use_defaults=defaults)
    main = engine.graph(model.main, inputs)
    return Walked(engine, main, list(engine.functions.check_uncalled()), assumed)


def _nearest(finding: Finding, walked: Walked, among: Iterable[Value]) -> Value | None:
    node = finding.at
    if not isinstance(node, Node):
        return None
    reads = [scope.lookup(n) for scope in walked.scopes.get(node.graph, ()) for n in node.reads]
    names = {(value.name, value.maker) for value in among}
    ancestry = Value("", UNKNOWN, "", reads).ancestry()
    return next((value for value in ancestry if (value.name, value.maker) in names), None)


def _resting_on_claim(finding: Finding, walked: Walked) -> Finding:
    claim = _nearest(finding, walked, walked.engine.claims.used)
    what = f"the declared type of `{claim.name}`" if claim else "a declared type"
    note = Related(f"this rests on {what}, which may be what is wrong (see --ignore-declared)")
    return replace(finding, notes=(*finding.notes, note))


def _resting_on_default(finding: Finding, walked: Walked) -> Finding:
    default = _nearest(finding, walked, walked.defaults)
    what = f"`{default.name}`" if default else "an input"
    return replace(
        finding,
        rule=UNUSABLE_DEFAULT,
        message=f"with the default of {what}, {finding.message}",
        help=f"correct the initializer, or always feed {what}",
        detail=None,
    )


def _with_pins(findings: list[Finding], pinned: str) -> Iterator[Finding]:
    for finding in findings:
        note = (Related(f"pinned: {pinned}"),) if finding.is_failure else ()
        yield replace(finding, notes=finding.notes + note)
