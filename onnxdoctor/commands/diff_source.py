"""`diff` of a checkpoint and its export."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from onnxdoctor.commands.common import subject_of
from onnxdoctor.commands.diff import Run, open_model
from onnxdoctor.commands.diff_answers import AnswerWatch, under_limits
from onnxdoctor.commands.real_samples import runners_on
from onnxdoctor.commands.usage import HUB
from onnxdoctor.comparison.pair import is_coarse
from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.settings import Settings
from onnxdoctor.diff.folders import as_one
from onnxdoctor.diff.results import DiffResult, Discrepancy, Divergence
from onnxdoctor.diff.source.adapter import AsGraph, SourceSide
from onnxdoctor.diff.source.checkpoint import Checkpoint, load_checkpoint
from onnxdoctor.diff.source.comparing import SourceComparison
from onnxdoctor.diff.source.trials import Trial, Trials
from onnxdoctor.inference import custom
from onnxdoctor.lint import engine
from onnxdoctor.lint.subject import Subject
from onnxdoctor.pipeline.choosing import Paired, graphs_of
from onnxdoctor.pipeline.ends import Ends
from onnxdoctor.pipeline.errors import NoAnswerError, UnknownTaskError
from onnxdoctor.pipeline.feeding import Feeding, feeding_like, sides_on
from onnxdoctor.pipeline.layout import Folder, Part, folder_around
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.samples import real_samples
from onnxdoctor.runtime.inputs.choose import CannotGenerateError, Chooser
from onnxdoctor.runtime.inputs.samples import samples_of, sifted
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import quoted


def diff_source(
    source: str,
    export: str,
    variants: Sequence[str],
    settings_of: Callable[[str], Settings],
    run: Run,
) -> DiffResult:
    if variants[1:]:
        raise DoctorError("a checkpoint is compared with one variant; give --variant once")
    paths, others = [export], []
    if os.path.isdir(export):
        graphs = sorted(graphs_of(export, next(iter(variants), None)), key=lambda g: -g.part)
        paths = [graph.path for graph in graphs if graph.part is not Part.OTHER]
        others = [graph.name for graph in graphs if graph.part is Part.OTHER]
    run.progress(f"loading {source}")
    is_of_hub = source.startswith(HUB) and not os.path.exists(source)
    checkpoint = load_checkpoint(source, source.removeprefix(HUB) if is_of_hub else None)
    parts = [
        _Graph(source, checkpoint, settings_of(path), run).compared(
            path, with_answers=path is paths[-1]
        )
        for path in paths
    ]
    whole = as_one(parts, Paired((source, export), [], ([], [])))
    left_out = (
        [f"{quoted(others)} could not be compared, since no name says what part each plays"]
        if others
        else []
    )
    return replace(whole, notes=(*checkpoint.notes, *left_out, *whole.notes))


@dataclass
class _Graph:
    source: str
    checkpoint: Checkpoint
    settings: Settings
    run: Run

    def compared(self, path: str, *, with_answers: bool) -> DiffResult:
        own, model = open_model(path, self.settings)
        result = DiffResult(
            models=(ModelResult(path=self.source), own), is_of_source=True, gates=self.run.gates
        )
        if model is None:
            return replace(result, compared=False)
        runner_for = runners_on(self.run.backends[0], self.settings, self.run.timeout)
        try:
            with custom.loaded(self.settings.custom_ops), sides_on(runner_for) as side_for:
                subject = subject_of(model, self.settings)
                # A lone file has only the checkpoint's tokenizer and preprocessor.
                folder = folder_around(path) or Folder(self.source, (), self.checkpoint.settings)
                pipeline = Pipeline(subject, folder, side_for, self.run.source.max_new_tokens)
                feeding = Feeding(pipeline, real_samples(self.run.source, model.main.inputs))
                self.run.require_samples(feeding if feeding.samples.each else None)
                if feeding.samples.each and with_answers:
                    result = self._with_answers(result, feeding)
                with runner_for(subject) as runner:
                    found = SourceComparison(
                        self.checkpoint,
                        pipeline.own.ends,
                        runner,
                        self.run.tolerance,
                        self.run.gates,
                        self.run.progress,
                    )
                    found.run(self._trials(feeding), blames=self.run.blames and not self.run.limits)
        except CannotGenerateError as error:
            raise DoctorError(
                "the input `{}` cannot be generated: {}".format(*error.args)
            ) from None
        except (NoAnswerError, UnknownTaskError) as error:
            raise DoctorError(f"the samples cannot be fed to the model: {error}") from None
        result = replace(self._with_tensors(result, found), notes=(*feeding.notes, *result.notes))
        return under_limits(result) if self.run.limits else result

    def _with_answers(self, result: DiffResult, export: Feeding) -> DiffResult:
        def side_for(part: Subject) -> SourceSide:
            return SourceSide(AsGraph(self.checkpoint, Ends(part)))

        run = self.run
        watch = AnswerWatch(
            feeding_like(export, export.pipeline.subject, side_for), export, run.progress
        )
        for sample in export.samples.each:
            watch.add(sample.name)
        return watch.add_to(result, run.limits, has_other_gates=run.has_gates(self.settings))

    def _trials(self, feeding: Feeding) -> Iterator[Trial]:
        """The user's inputs come first. Beside them, a quantised copy is not judged on noise."""
        own, source = feeding.pipeline.own, self.run.source
        subject = own.ends.subject
        if feeding.samples.each:
            source = feeding.source(source, whole_texts=True)
        for name, entry in (
            samples_of(sifted(source, own.ends.inputs)[0]) if source.is_given else ()
        ):
            given = Chooser(subject.analysis, entry, subject.roles).first()
            feeds = {n: np.asarray(value) for n, value in given.values.items()}
            yield Trial(
                f"`{name}`" if name else "the given inputs", feeds, given.sizes.values, is_real=True
            )
        if not (source.is_given and is_coarse(subject.analysis)):
            yield from Trials(own.ends, own.file.part, self.checkpoint.settings, source.seed)

    def _with_tensors(self, result: DiffResult, found: SourceComparison) -> DiffResult:
        source, export = result.models
        first = None
        if finding := found.finding:
            export = replace(
                export, diagnostics=export.diagnostics + engine.diagnose([finding], self.settings)
            )
        if finding and found.module:
            module = Location(node=found.module, trail=(f"`{found.module}`",))
            error = max(output.error for output in found.outputs.values())
            first = Discrepancy(
                module, finding.location, error, reason="the checkpoint's module has another result"
            )
        return replace(
            result,
            models=(source, export),
            outputs=found.outputs,
            coverage=found.coverage,
            divergence=Divergence(first),
        )
