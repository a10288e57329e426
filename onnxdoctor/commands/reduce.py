"""`reduce`: the smallest model that still shows a fault."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from onnxdoctor.commands.common import examine, pinnable, subject_of
from onnxdoctor.commands.diff import Run, run_both
from onnxdoctor.core.results import Pinnable
from onnxdoctor.core.settings import DEFAULT_TIMEOUT, Settings
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model
from onnxdoctor.model.outline import outline
from onnxdoctor.model.reader import Source
from onnxdoctor.reduce import faults, saving
from onnxdoctor.reduce.cases import Case, KeptFault, NodeKey
from onnxdoctor.reduce.results import FaultKind, ReduceResult, Reduction, Symptom
from onnxdoctor.reduce.search import Search
from onnxdoctor.reduce.user_test import UserTest
from onnxdoctor.runtime import trials
from onnxdoctor.runtime.backend import DEFAULT
from onnxdoctor.runtime.inputs.choose import CannotGenerateError, Chooser, choose
from onnxdoctor.runtime.pairs.judging import Judge
from onnxdoctor.runtime.pairs.optimiser import without
from onnxdoctor.runtime.pairs.sides import Side, run_all
from onnxdoctor.runtime.runner import Ending, Runner
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import series

MAX_PRINTED = 12  # nodes of a model that is shown as text
MAX_TEXT = 6000  # characters: one node can hold a whole forest
NO_FAULT = "there is no fault to keep"


class Request(NamedTuple):
    output: Path
    run: Run = Run()  # with two backends, the fault is their disagreement
    fault: FaultKind | None = (
        None  # `check` or `run`; by default the first of them to find anything
    )
    rule: str | None = None
    test: str | None = None
    match: str | None = None
    save_inputs: Path | None = None
    pinned: Pinnable = Pinnable()  # the names that the model must have
    progress: Callable[[int, int], None] = lambda _trials, _nodes: None


def reduce(source: Source, settings: Settings, request: Request) -> ReduceResult:
    """Raises DoctorError for a model that has no such fault."""
    return examine(source, settings, ReduceResult, partial(_reduce, settings, request))


def _reduce(settings: Settings, request: Request, model: Model, path: str) -> ReduceResult:
    backends = [backend.tuned(custom_ops=settings.custom_ops) for backend in request.run.backends]
    request = request._replace(run=request.run._replace(backends=tuple(backends)))
    subject = subject_of(model, settings)
    pinnable(subject).require(*request.pinned)
    plain = min(backends, key=lambda backend: backend.name != DEFAULT)
    runner_for = partial(
        Runner, backend=plain.tuned(optimization="none"), timeout=request.run.timeout
    )
    with tempfile.TemporaryDirectory(prefix="onnxdoctor-") as scratch:
        start, fault = _confirmed(subject, request, Path(scratch))
        pins = Pins(settings.dims, settings.input_shapes)
        search = Search(start, fault, pins, runner_for, request.progress)
        case, notes = _with_some_feeds(search.run(), settings)
        saved = saving.save(case, fault, request.output, request.save_inputs, Path(scratch))
    size = len(case.model.nodes)
    text = outline(case.model) if size <= MAX_PRINTED else ""
    reduction = Reduction(
        saved.symptom,
        (len(model.nodes), size),
        search.trials,
        str(request.output),
        str(saved.inputs) if saved.inputs else None,
        text if 0 < len(text) <= MAX_TEXT else None,
        tuple(fault.command(case, request.output, saved.inputs)),
        notes,
    )
    return ReduceResult(path=path, reduction=reduction)


def _confirmed(subject: Subject, request: Request, scratch: Path) -> tuple[Case, KeptFault]:
    model, settings, run = subject.model, subject.settings, request.run
    if len(run.backends) == 2:
        disagreement = _Disagreement(model, settings, run)
        return disagreement.start, disagreement
    try:
        case = Case(model, choose(subject.analysis, run.source).values)
    except CannotGenerateError:
        case = Case(model, None)
    checker = faults.Checker(model, settings)
    if request.test is not None:
        timeout = run.timeout or DEFAULT_TIMEOUT
        test = UserTest(request.test, request.match, checker, scratch, timeout)
        test.confirm(case)
        return case, test
    rule, tried = request.rule, []
    if request.fault is not FaultKind.RUN:
        for finding in checker.findings:
            if finding.rule.name == rule if rule else checker.is_error(finding):
                return case, faults.CheckFault(checker, finding)
        tried.append(f"`check` finds no {f'`{rule}`' if rule else 'error'}")
    if request.fault is not FaultKind.CHECK:
        if case.feeds is None:
            raise DoctorError("the model's inputs cannot be generated; give them with --inputs")
        with Runner(model, run.backends[0], run.timeout) as runner:  # it finds inputs that fit
            trial = trials.run(runner, subject, Chooser(subject.analysis, run.source))
        case = Case(model, trial.inputs.values)
        watcher = faults.Watcher(run.backends[0], settings, run.timeout)
        for trouble in list(watcher.troubles(case)):
            if rule in (None, trouble[1].rule.name):
                return case, faults.RunFault(watcher, trouble)
        tried.append(f"a run shows no `{rule}`" if rule else "the model runs, with finite outputs")
    raise DoctorError(f"{NO_FAULT}: {', and '.join(tried)}")


def _with_some_feeds(case: Case, settings: Settings) -> tuple[Case, tuple[str, ...]]:
    if case.feeds is not None:
        return case, ()
    why = "the nodes before the cut could not be run"
    try:
        feeds = choose(subject_of(case.model, settings).analysis).values
    except (CannotGenerateError, DoctorError):
        return case, ("there are no inputs, since none could be generated",)
    return case._replace(feeds=feeds), (f"the inputs are generated, since {why}",) if feeds else ()


class _Disagreement:
    """It stays the same while the node where the two part is there, and the same passes mend it."""

    needs_feeds = True

    def __init__(self, model: Model, settings: Settings, run: Run) -> None:
        self._settings, self._run = settings, run
        paired = run_both(model, model, settings, run)[1].paired
        outputs = paired.outputs
        self._endings = [o.failure and o.failure.ending for o in paired.outcomes]
        if all(self._endings):
            raise DoctorError("the model runs in neither way; reduce it with one of them")
        if not any(self._endings) and False not in (o.match for o in outputs.values()):
            agree = any(output.match for output in outputs.values())
            raise DoctorError(
                f"{NO_FAULT}: {'the two agree' if agree else 'no output is comparable'}"
            )
        divergence, self._passes = paired.explain(outputs)
        at = divergence.first and divergence.first.a
        parting = (
            n for n in model.nodes if at and (n.graph.path, n.index) == (at.graph, at.node_index)
        )
        # An optimiser's fault may show only at a later node, so its passes are the better witness.
        self.culprit = None if self._passes else next(map(NodeKey.of, parting), None)
        self.start = Case(model, paired.a.feeds)

    def shown_by(self, case: Case) -> Symptom | None:
        model, run = case.model, self._run
        culprit = next((node for node in model.nodes if NodeKey.of(node) == self.culprit), None)
        if self.culprit and culprit is None:
            return None
        sides = [Side(model, backend, case.feeds or {}, run.timeout) for backend in run.backends]
        endings, difference = self._compared(sides)
        if endings != self._endings or difference is None:
            return None
        if self._passes:
            if self._compared([without(side, self._passes) for side in sides])[1] is not None:
                return None
            difference += f"; they agree with {series(self._passes)} switched off"
        message = f"{run.backends[0]} and {run.backends[1]} disagree: {difference}"
        return Symptom(
            FaultKind.DISAGREEMENT, message, None, culprit.location() if culprit else None
        )

    def _compared(self, sides: list[Side]) -> tuple[list[Ending | None], str | None]:
        """How each side ended, and how the two differ."""
        a, b = outcomes = run_all(*sides)
        endings = [o.failure.ending if o.failure else None for o in outcomes]
        if failure := a.failure or b.failure:
            return endings, f"the {'first' if a.failure else 'second'} fails: {failure.message}"
        analysis = analyse(sides[0].model)
        judge = Judge(analysis, analysis, self._run.tolerance)
        for name, value in a.values.items():
            if (found := judge.output((name, name), value, b.values[name])).match is False:
                return endings, f"in `{name}` {found.detail}"
        return endings, None

    def command(self, case: Case, model: Path, inputs: Path | None) -> list[str]:
        run = self._run
        words = [faults.PROGRAM, "diff", faults.as_argument(model), *faults.fed(inputs)]
        limits = {**run.tolerance._asdict(), "timeout": run.timeout}
        words += faults.ways([*run.backends]) + faults.custom_ops(self._settings)
        return words + [
            f"--{name}={value!r}" for name, value in limits.items() if value is not None
        ]
