"""`run`: execute a model, and say which node went wrong."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from onnxdoctor.commands.common import examine, folder_findings, pinnable, subject_of
from onnxdoctor.commands.guard import Access
from onnxdoctor.core.catalogue import for_running, is_selected
from onnxdoctor.core.settings import Selection, Settings
from onnxdoctor.examination.result import RunResult
from onnxdoctor.examination.rules.runtime.run_failed import RUN_FAILED
from onnxdoctor.inference.rules.shapes.pinned_shape import PINNED_SHAPE
from onnxdoctor.lint import engine
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.reader import Source
from onnxdoctor.pipeline.samples import real_samples
from onnxdoctor.runtime.backend import Backend, backend_named
from onnxdoctor.runtime.execution.ort_files import read_runnable
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.options import InputSource, Watch
from onnxdoctor.runtime.storage.data_sets import data_sets_of

if TYPE_CHECKING:
    from onnxdoctor.core.answers import Answers
    from onnxdoctor.examination.state import Examination, Setup

HISTOGRAM_BINS = 10


class RunOptions(NamedTuple):
    source: InputSource = InputSource()
    backend: Backend = backend_named()  # its `custom_ops` are taken from the settings
    watch: Watch = Watch()
    timeout: float | None = None  # for the runs of one model, and again for each section
    save_inputs: Path | None = None
    save_outputs: Path | None = None
    selection: Selection = Selection()  # the command line's
    memory_limit: int | None = None
    test_data: bool = False  # the model's own inputs and outputs, in the place of given ones
    keep_values: bool = False


def run(source: Source, settings: Settings, options: RunOptions | None = None) -> RunResult:
    return examine(
        source, settings, RunResult, partial(_run, settings, options or RunOptions()), read_runnable
    )


def _run(settings: Settings, options: RunOptions, model: Model, path: str) -> RunResult:
    backend = options.backend.tuned(custom_ops=settings.custom_ops)
    with Runner(model, backend, options.timeout) as runner:
        runner.restart_clock()
        runner.memory_limit = options.memory_limit
        runner.preload()
        # These import numpy, which takes as long as the worker needs to load most models.
        from onnxdoctor.examination.sections import measure_all
        from onnxdoctor.examination.state import Setup
        from onnxdoctor.runtime.inputs.choose import CannotGenerateError

        subject = subject_of(model, settings)
        result = RunResult(path=path, backend=backend, pinnable=pinnable(subject))
        if unfit := [f for f in subject.analysis.findings if f.rule is PINNED_SHAPE]:
            return replace(result, diagnostics=engine.diagnose(unfit, settings))
        chosen = for_running(settings, options.selection)
        misfits, _ = folder_findings(replace(subject, settings=chosen), path)
        setup = Setup(runner, subject, options.watch, partial(is_selected, settings=chosen))
        try:
            found, answers = _examine(setup, options, is_lead=settings.folder_lead in (None, path))
        except CannotGenerateError as error:
            findings = [*misfits, _not_run(subject, *error.args)]
            return replace(result, diagnostics=engine.diagnose(findings, settings))
        sections = measure_all(setup, found)
    _save(found, options)
    diagnostics = engine.diagnose(_findings(setup, found, misfits), settings)
    result = replace(result, diagnostics=diagnostics, answers=answers, sections=sections)
    return _with_run(result, found, subject, options)


def _examine(
    setup: Setup, options: RunOptions, *, is_lead: bool
) -> tuple[Examination, Answers | None]:
    """Examines the model on its test data, on real samples, or on given and generated tensors."""
    if options.test_data:
        from onnxdoctor.examination.regression import Regression

        return Regression(setup, options.source.seed).examine(), None
    if (samples := real_samples(options.source, setup.subject.model.main.inputs)).each:
        from onnxdoctor.commands.run_samples import examine_with_answers

        return examine_with_answers(setup, options.source, samples, is_lead=is_lead)
    from onnxdoctor.examination import examining

    return examining.examine(setup, options.source), None


def _save(found: Examination, options: RunOptions) -> None:
    if not (options.save_inputs or options.save_outputs):
        return
    from onnxdoctor.runtime.storage.files import save

    if options.save_inputs:
        # If the outputs are saved too, the inputs must be the ones that gave them.
        witness = None if options.save_outputs or not found.inputs.generated else found.witness
        if witness:
            found.notes.append(f"`{options.save_inputs}` has the inputs on which a probe failed")
        save(options.save_inputs, witness or found.inputs.values, "input")
    if options.save_outputs and found.outcome.failure is None:
        save(options.save_outputs, found.outcome.values, "output")


def _findings(setup: Setup, found: Examination, misfits: list[Finding]) -> list[Finding]:
    """The findings to report. One that explains a failed run is kept even if it is ignored."""
    settings = setup.subject.settings
    kept = (
        f
        for f in found.findings
        if (found.outcome.failure and f.rule.family != "suspect")
        or (setup.is_wanted(f.rule) and not engine.is_ignored_at_node(f, settings))
    )
    explained = {misfit.at for misfit in misfits if isinstance(misfit.at, Node)}
    return [*misfits, *(f for f in kept if f.rule is not RUN_FAILED or f.at not in explained)]


def _with_run(
    result: RunResult, found: Examination, subject: Subject, options: RunOptions
) -> RunResult:
    """Adds what the examination found, with statistics in the place of arrays."""
    from onnxdoctor.runtime.summary import summarise

    inputs, outcome, labels = found.inputs, found.outcome, subject.analysis.sizes
    return replace(
        result,
        inputs={name: summarise(value) for name, value in inputs.values.items()},
        generated=inputs.how,
        sizes={name: size for name, size in inputs.sizes.values.items() if name in labels},
        reasons=inputs.sizes.reasons,
        outputs={name: summarise(value, HISTOGRAM_BINS) for name, value in outcome.values.items()},
        seconds=None if outcome.failure else outcome.seconds,
        comparisons=found.comparisons,
        notes=tuple(found.notes),
        probes=tuple(found.probes),
        samples=found.samples,
        data_sets=found.data_sets,
        keep_float32=tuple(found.keep_float32),
        values=(inputs.values, outcome.values) if options.keep_values else None,
    )


def stored_data_of(models: Iterable[str]) -> Iterator[Access]:
    """The files that `--test-data` reads, so that the guard can keep outputs off them."""
    for data in (data for model in models for data in data_sets_of(Path(model))):
        for path, role in ((data.inputs, "input"), (data.outputs, "output")):
            if path:
                yield Access(path, "test data", role)


def _not_run(subject: Subject, name: str, reason: str) -> Finding:
    message = f"the input `{name}` cannot be generated: {reason}"
    cure = "declare its type, or give it with --input"
    return Finding(RUN_FAILED, message, cure, subject.model.main, name)
