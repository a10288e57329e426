"""`run`: execute a model, and say which node went wrong."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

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

HISTOGRAM_BINS = 10


class RunOptions(NamedTuple):
    source: InputSource = InputSource()
    backend: Backend = backend_named()  # its `custom_ops` are taken from the settings
    watch: Watch = Watch()
    timeout: float | None = None  # for all that is run of one model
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
        # These import numpy, which takes as long as the worker needs for most models.
        from onnxdoctor.examination import examining
        from onnxdoctor.runtime.inputs.choose import CannotGenerateError
        from onnxdoctor.runtime.summary import summarise

        subject = subject_of(model, settings)
        result = partial(RunResult, path=path, backend=backend, pinnable=pinnable(subject))
        if unfit := [f for f in subject.analysis.findings if f.rule is PINNED_SHAPE]:
            return result(diagnostics=engine.diagnose(unfit, settings))
        chosen = for_running(settings, options.selection)
        source, watch, answers = options.source, options.watch, None
        misfits, _ = folder_findings(replace(subject, settings=chosen), path)
        is_wanted = partial(is_selected, settings=chosen)
        try:
            if options.test_data:
                from onnxdoctor.examination.regression import Regression

                found = Regression(runner, subject, source.seed, is_wanted).examine(watch)
            elif (samples := real_samples(source, model.main.inputs)).each:
                from onnxdoctor.commands.run_samples import examine_with_answers

                found, answers = examine_with_answers(
                    runner,
                    subject,
                    source,
                    samples,
                    lambda fed: examining.examine(runner, subject, fed, watch, is_wanted),
                    is_lead=settings.folder_lead in (None, path),
                    in_float16=watch.in_float16,
                )
            else:
                found = examining.examine(runner, subject, source, watch, is_wanted)
        except CannotGenerateError as error:
            return result(
                diagnostics=engine.diagnose([*misfits, _not_run(subject, *error.args)], settings)
            )
    inputs, outcome = found.inputs, found.outcome
    if options.save_inputs or options.save_outputs:
        from onnxdoctor.runtime.storage.files import save

        if options.save_inputs:
            # Outputs that are saved too must stay those of the inputs beside them.
            witness = None if options.save_outputs or not inputs.generated else found.witness
            found.notes += [
                f"`{options.save_inputs}` has the inputs on which a probe failed"
            ] * bool(witness)
            save(options.save_inputs, witness or inputs.values, "input")
        if options.save_outputs and outcome.failure is None:
            save(options.save_outputs, outcome.values, "output")
    findings = [
        f
        for f in found.findings
        if (outcome.failure and f.rule.family != "suspect")
        or (is_selected(f.rule, chosen) and not engine.is_ignored_at_node(f, settings))
    ]
    explained = {misfit.at for misfit in misfits if isinstance(misfit.at, Node)}
    findings = [f for f in findings if f.rule is not RUN_FAILED or f.at not in explained]
    labels = subject.analysis.sizes
    return result(
        diagnostics=engine.diagnose(misfits + findings, settings),
        answers=answers,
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
        trace=found.trace,
        profile=found.profile,
        values=(inputs.values, outcome.values) if options.keep_values else None,
    )


def stored_data_of(models: Iterable[str]) -> Iterator[Access]:
    """What `test_data` reads, for the guard."""
    for data in (data for model in models for data in data_sets_of(Path(model))):
        for path, role in ((data.inputs, "input"), (data.outputs, "output")):
            if path:
                yield Access(path, "test data", role)


def _not_run(subject: Subject, name: str, reason: str) -> Finding:
    message = f"the input `{name}` cannot be generated: {reason}"
    cure = "declare its type, or give it with --input"
    return Finding(RUN_FAILED, message, cure, subject.model.main, name)
