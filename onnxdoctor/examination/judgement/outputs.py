"""Judges the outputs of a run that ended well."""

from onnxdoctor.examination.judgement import collapse, declared, failures, non_finite
from onnxdoctor.examination.state import Examination, Setup


def judge(setup: Setup, found: Examination) -> None:
    """Compares the outputs with any expected values, and with their declared types."""
    runner, subject, watch, _ = setup
    feeds, outputs = found.inputs.values, found.outcome.values
    if watch.expect is not None:
        from onnxdoctor.examination.judgement import expected

        compared, findings = expected.check(
            runner, subject, feeds, outputs, watch.expect, watch, found.notes
        )
        found.comparisons = compared
        # A NaN or an Inf is no fault where the expected output has it too.
        unforeseen = {
            n: v for n, v in outputs.items() if n not in compared or not compared[n].is_bounded
        }
        found.findings += findings + non_finite.find(runner, feeds, unforeseen)
    found.findings += failures.tolerated(runner, subject)
    found.findings += declared.find(subject, found.inputs, outputs)
    found.findings += collapse.find(subject.analysis, feeds, outputs)
