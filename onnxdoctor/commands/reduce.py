"""`reduce`: the smallest model that still shows a fault."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from onnxdoctor.commands.common import examine, pinnable, subject_of
from onnxdoctor.commands.diff import Run
from onnxdoctor.commands.real_samples import as_tensors
from onnxdoctor.commands.reduce_disagreement import NO_FAULT, Disagreement
from onnxdoctor.core.results import Pinnable
from onnxdoctor.core.settings import DEFAULT_TIMEOUT, Settings
from onnxdoctor.examination import attempts
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model
from onnxdoctor.model.outline import outline
from onnxdoctor.model.reader import Source
from onnxdoctor.reduce import faults, saving
from onnxdoctor.reduce.cases import Case, KeptFault
from onnxdoctor.reduce.results import FaultKind, ReduceResult, Reduction
from onnxdoctor.reduce.search import Search
from onnxdoctor.reduce.user_test import UserTest
from onnxdoctor.runtime.backend import DEFAULT
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.inputs.choose import CannotGenerateError, Chooser, choose
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.files import scratch_folder

MAX_PRINTED = 12  # nodes of a model that is shown as text
MAX_TEXT = 6000  # characters: one node can hold a whole forest


class Request(NamedTuple):
    output: Path
    run: Run = Run()  # with two backends, the fault is their disagreement
    fault: FaultKind | None = None  # by default, the first of `check` and `run` to find one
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
    plain = min(backends, key=lambda backend: backend.spelled != DEFAULT)
    runner_for = partial(
        Runner, backend=plain.tuned(optimization="none"), timeout=request.run.timeout
    )
    fed = as_tensors(model, settings, request.run.source, plain, request.run.timeout)
    with scratch_folder() as scratch, fed as given:
        request = request._replace(run=request.run._replace(source=given.source))
        start, fault = _confirmed(subject, request, scratch)
        pins = Pins.of(settings)
        search = Search(start, fault, pins, runner_for, request.progress)
        case, notes = _with_some_feeds(search.run(), settings)
        saved = saving.save(case, fault, request.output, request.save_inputs, scratch)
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
        disagreement = Disagreement(model, settings, run)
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
            trial = attempts.run(runner, subject, Chooser(subject.analysis, run.source))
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
