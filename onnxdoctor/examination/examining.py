"""The way of one run: choose the inputs, execute the model, and judge what came out.

`sections.measure_all` then takes the further measurements that the report shows.
"""

from __future__ import annotations

from onnxdoctor.comparison.side import ModelSide
from onnxdoctor.examination import attempts
from onnxdoctor.examination.judgement import merging, outputs, rounded, sizes
from onnxdoctor.examination.outcomes import Screening
from onnxdoctor.examination.probes.context import ProbeContext
from onnxdoctor.examination.probes.engine import run_probes
from onnxdoctor.examination.screening import screen
from onnxdoctor.examination.state import Examination, Setup
from onnxdoctor.lint import engine
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.inputs.choose import Chooser
from onnxdoctor.runtime.inputs.samples import sifted
from onnxdoctor.runtime.options import InputSource


def examine(setup: Setup, source: InputSource) -> Examination:
    """Raises CannotGenerateError if an input is neither given nor possible to generate."""
    half = HalfModel(setup.subject.analysis, converted=setup.watch.in_float16)
    chooser, samples, notes = _choose_inputs(setup, source, half)
    found = Examination(*_execute(setup, chooser), samples=samples)
    found.notes += [*notes, *chooser.notes]
    _judge(setup, found, chooser, half)
    return found


def _choose_inputs(
    setup: Setup, source: InputSource, half: HalfModel
) -> tuple[Chooser, Screening | None, list[str]]:
    """If there are many samples, all are run briefly and the worst is chosen."""
    subject, samples = setup.subject, None
    source, notes = sifted(source, subject.model.main.inputs)
    if source.samples:
        samples, source = screen(setup.runner, subject, source, half or None)
    return Chooser(subject.analysis, source, subject.roles), samples, [*notes]


def _execute(setup: Setup, chooser: Chooser) -> attempts.Attempt:
    """If generated inputs make the model fail or give NaN, other inputs are tried."""
    attempt = attempts.run(setup.runner, setup.subject, chooser)
    if attempt.outcome.failure is None and setup.watch.expect is None:
        return attempts.with_non_finite(setup.runner, setup.subject, chooser, attempt)
    return attempt


def _judge(setup: Setup, found: Examination, chooser: Chooser, half: HalfModel) -> None:
    suspicions, probed = engine.suspicions(setup.subject), list[Finding]()
    found.findings += sizes.find(setup.subject, found.inputs)
    if found.outcome.failure is None:
        unrounded = found.outcome.values
        of_float16 = rounded.judge(setup, found, chooser, half) if half else []
        outputs.judge(setup, found)
        blamed = {finding.at for finding in found.findings}
        found.findings += [finding for finding in of_float16 if finding.at not in blamed]
        if setup.watch.probes:
            with ModelSide(setup.runner, setup.subject.analysis) as side:
                context = ProbeContext(
                    setup.subject, side, chooser, found.inputs, unrounded, suspicions
                )
                found.probes, probed = run_probes(context, setup.is_wanted)
            found.witness = next((finding.detail for finding in probed if finding.detail), None)
    wanted = [finding for finding in suspicions if setup.is_wanted(finding.rule)]
    found.findings = merging.once_each(wanted, probed, found.findings, setup.subject.settings)
