"""`run` on texts, pictures and recordings: their answers, and the usual examination on them."""

from __future__ import annotations

from math import inf

from onnxdoctor.core.answers import Answers
from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.examination.examining import examine
from onnxdoctor.examination.state import Examination, Setup
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.answering import answer_all
from onnxdoctor.pipeline.errors import NoAnswerError, UnknownTaskError
from onnxdoctor.pipeline.feeding import Feeding, NotTakenError, feeding_of
from onnxdoctor.pipeline.rules.samples.no_answer import NO_ANSWER
from onnxdoctor.pipeline.samples import RealSamples
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.options import InputSource


def examine_with_answers(
    setup: Setup, source: InputSource, samples: RealSamples, *, is_lead: bool
) -> tuple[Examination, Answers | None]:
    """Of the files of a folder only one gives the answers, and `is_lead` is true for that one."""
    runner, subject, in_float16 = setup.runner, setup.subject, setup.watch.in_float16

    def runner_for(part: Subject) -> Runner:
        if part is subject and not in_float16:
            return runner
        model = HalfModel(part.analysis, converted=True).rounding() if in_float16 else part.model
        other = Runner(
            model,
            runner.backend.tuned(optimization="none") if in_float16 else runner.backend,
            runner.timeout,
        )
        other.memory_limit = runner.memory_limit
        return other

    with feeding_of(subject, samples, source, runner_for) as feeding:
        runner.deadline = inf  # while answering, the time limit is for each run of a graph
        answers, findings = answer_all(feeding, source.progress) if is_lead else (None, [])
        try:
            fed = feeding.source(source)
            runner.restart_clock()
            found = examine(setup, fed)
            if setup.watch.profile and answers and not found.outcome.failure:
                _time_tokens(found, feeding, runner)
        except (NoAnswerError, UnknownTaskError, NotTakenError) as error:
            if is_lead and isinstance(error, NotTakenError):
                raise
            runner.restart_clock()
            found = examine(setup, InputSource(None, source.named, source.seed))
            findings = findings or [_not_reached(error)]
        found.notes += [] if answers or not is_lead else feeding.notes
    if found.outcome.failure:  # the finding on the failure says why there is no answer
        findings = [finding for finding in findings if finding.rule is not NO_ANSWER]
    found.findings += findings
    return found, answers


def _time_tokens(found: Examination, feeding: Feeding, runner: Runner) -> None:
    from onnxdoctor.comparison.timing import in_turns
    from onnxdoctor.pipeline.pacing import of_a_reply, stages_of
    from onnxdoctor.runtime.execution.stopwatch import NotTimedError

    runner.restart_clock()
    if stages := stages_of(feeding):
        runs = [Execution(s.subject.model, runner.backend, s.feeds, runner.timeout) for s in stages]
        try:
            found.tokens = of_a_reply(stages, in_turns(runs)).tokens
        except NotTimedError as error:
            found.gave_up("timing the tokens", str(error))


def _not_reached(error: Exception) -> Finding:
    message = f"the real samples do not reach this graph, so it ran on generated inputs: {error}"
    return Finding(NO_ANSWER, message, severity=Severity.INFO, unchecked="real samples")
