"""Joins what the static checks, the run and the probes say about one place."""

from __future__ import annotations

from dataclasses import replace

from onnxdoctor.core.diagnostics import Related, Severity
from onnxdoctor.core.settings import Settings
from onnxdoctor.examination.rules.probes.sizes import SIZES
from onnxdoctor.examination.rules.runtime.generated_inputs import GENERATED_INPUTS
from onnxdoctor.examination.rules.runtime.run_failed import RUN_FAILED
from onnxdoctor.lint import engine
from onnxdoctor.lint.rules.suspect.baked_in_size import BAKED_IN_SIZE
from onnxdoctor.model.findings import Finding


def once_each(
    suspicions: list[Finding], probed: list[Finding], seen: list[Finding], settings: Settings
) -> list[Finding]:
    """One finding for each place, with the others at that place as its evidence.

    `suspicions` come from the graph alone, `probed` from the probes, and `seen` from the run.
    """
    failed = {(f.at, f.value) for f in seen if f.rule is RUN_FAILED}
    by_place = {(f.at, f.value): f for f in suspicions if (f.at, f.value) not in failed}
    for finding in probed:
        if known := by_place.get(place := (finding.at, finding.value)):
            by_place[place] = _confirmed(known, finding, settings) if finding.detail else known
        else:
            by_place[place] = finding
    # A warning that some generated inputs failed adds nothing to a finding that says why they did.
    is_explained = any(f.rule in (BAKED_IN_SIZE, SIZES) for f in by_place.values())
    excuses = (f for f in seen if f.rule is GENERATED_INPUTS and not f.unchecked)
    idle = [f for f in excuses if (is_explained and not f.value) or (f.at, f.value) in by_place]
    return [*(f for f in seen if f not in idle), *by_place.values()]


def _confirmed(known: Finding, probed: Finding, settings: Settings) -> Finding:
    """A suspicion becomes an error once a probe has shown wrong numbers."""
    note = Related(f"the probe `{probed.rule.name}` shows it: {probed.message}")
    is_proven = engine.severity_of(probed, settings) is Severity.ERROR
    return replace(known.with_notes(note), severity=Severity.ERROR if is_proven else known.severity)
