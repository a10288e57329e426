"""Runs the selected probes, and reports the result of each."""

from collections.abc import Callable

from onnxdoctor.core import catalogue
from onnxdoctor.core.rule import Rule
from onnxdoctor.examination.outcomes import ProbeResult, ProbeState
from onnxdoctor.examination.probes.context import (
    NoEvidenceError,
    NotApplicableError,
    ProbeContext,
    RunFailedError,
)
from onnxdoctor.lint.rules.operators.not_checked import NOT_CHECKED
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.inputs.contents import CannotGenerateError
from onnxdoctor.runtime.worker.messages import Ending
from onnxdoctor.support.log import log
from onnxdoctor.support.wording import series


def run_probes(
    context: ProbeContext, is_wanted: Callable[[Rule], bool]
) -> tuple[list[ProbeResult], list[Finding]]:
    """Returns each probe's result, and the findings.

    The `detail` of a failed probe's finding holds the inputs that show the fault.
    """
    results, findings, stopped = [], [], None
    cure = "raise --timeout or --memory-limit, if it was that; the run itself ended well"
    probes = sorted(catalogue.in_family("probes"), key=lambda rule: rule.order)
    for rule in filter(is_wanted, probes):
        assert rule.probe is not None
        log.info("the probe `%s` asks whether this happens: %s", rule.name, rule.summary)
        try:
            outcome = stopped or rule.probe(context)
        except NotApplicableError as reason:
            results.append(ProbeResult(rule.name, ProbeState.NOT_APPLICABLE, str(reason)))
            continue
        except NoEvidenceError as reason:
            results.append(ProbeResult(rule.name, ProbeState.NOT_CHECKED, str(reason)))
            cure = "such a model shows its faults only on real inputs, beside their --expect"
            continue
        except (RunFailedError, CannotGenerateError) as error:
            outcome = error
        if isinstance(outcome, Finding):
            results.append(ProbeResult(rule.name, ProbeState.FAILED, outcome.message))
            findings.append(outcome)
            context.suspicions = [*context.suspicions, outcome]
        elif isinstance(outcome, str):
            results.append(ProbeResult(rule.name, ProbeState.HELD, outcome))
        else:
            results.append(ProbeResult(rule.name, ProbeState.NOT_CHECKED, _why_not(outcome)))
            stopped = None if context.runner.time_left else outcome
    if cut := [result for result in results if result.state is ProbeState.NOT_CHECKED]:
        names = f"the probe{'s' if len(cut) > 1 else ''} {series(result.name for result in cut)}"
        findings.append(
            Finding(NOT_CHECKED, f"{names} not checked: {cut[0].reason}", cure, unchecked=names)
        )
    return results, findings


def _why_not(error: Exception) -> str:
    if not isinstance(error, RunFailedError):
        return "its inputs cannot be generated"
    if error.failure.ending is Ending.FAILED:
        return f"its generated inputs do not run: {error}"
    return f"the run was cut short, as {error}"
