"""Runs the model again with every value rounded to float16, as a GPU would compute it."""

from __future__ import annotations

from dataclasses import replace

from onnxdoctor.core.diagnostics import Related, Severity
from onnxdoctor.examination.judgement.float16 import CannotRoundError, HalfTrial, unclamped_factors
from onnxdoctor.examination.rules.runtime.float16_loss import FLOAT16_LOSS
from onnxdoctor.examination.rules.runtime.float16_overflow import FLOAT16_OVERFLOW
from onnxdoctor.examination.rules.runtime.float16_underflow import FLOAT16_UNDERFLOW
from onnxdoctor.examination.state import Examination, Setup
from onnxdoctor.model.findings import Finding, as_one
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.inputs.choose import Chooser
from onnxdoctor.runtime.stepping.stepper import StepError


def judge(setup: Setup, found: Examination, chooser: Chooser, half: HalfModel) -> list[Finding]:
    """The findings about float16. The rounded outputs replace those of the backend in `found`."""
    runner = setup.runner
    blames = any(map(setup.is_wanted, (FLOAT16_OVERFLOW, FLOAT16_UNDERFLOW, FLOAT16_LOSS)))
    try:
        with HalfTrial(runner, chooser.analysis, half, found.inputs.values) as trial:
            if half.is_converted or runner.backend.widens_float16:
                found.outcome = found.outcome._replace(values=trial.outputs)
                found.notes.append("every value is rounded to float16 between nodes, as on a GPU")
            if blames and not chooser.has_given:
                trial.widen(chooser)
            findings = trial.findings() if blames else []
    except (CannotRoundError, StepError) as error:
        found.gave_up("the run in true float16", str(error))
        return []
    found.keep_float32 = [node.location() for node in trial.kept]
    if found.inputs.generated:
        which = f", with {trial.sample.name}" if trial.sample.name else ""
        note = Related(f"the inputs were generated{which}; --inputs or --samples gives real ones")
        findings = [finding.with_notes(note) for finding in findings]
    if not half.is_converted:
        return findings
    # The user has asked whether the model survives float16, so "no" is an error.
    unclamped = as_one([*unclamped_factors(chooser.analysis)]) if blames else ()
    return [*(replace(finding, severity=Severity.ERROR) for finding in findings), *unclamped]
