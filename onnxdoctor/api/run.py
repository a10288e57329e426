"""`onnxdoctor.run`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from onnxdoctor.api import arguments, folders, runtime_arguments
from onnxdoctor.api.arguments import Dims, File, Files, Names, Shapes, access, in_keywords, whole
from onnxdoctor.api.configuration import Configured
from onnxdoctor.api.runtime_arguments import Samples, Values
from onnxdoctor.api.showing import ShownModel, named
from onnxdoctor.commands import run as command
from onnxdoctor.commands.guard import Access, guard
from onnxdoctor.commands.usage import require_for_run
from onnxdoctor.core.answers import Answer
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.examination import result as core
from onnxdoctor.examination.outcomes import ProbeResult, SetResult
from onnxdoctor.examination.sections.profile import Profile, ProfileSection
from onnxdoctor.examination.sections.trace import Trace, TraceSection
from onnxdoctor.model.reader import Source
from onnxdoctor.report.view import View
from onnxdoctor.runtime.options import Watch
from onnxdoctor.runtime.storage.files import require_savable
from onnxdoctor.runtime.values import to_native
from onnxdoctor.runtime.ways import one_backend
from onnxdoctor.support.errors import DoctorError


@dataclass(frozen=True, kw_only=True, repr=False)
class RunResult(ShownModel):
    """What was fed and what came out. A sequence is a list, a map a dict, and nothing is None."""

    inputs: dict[str, Any] = field(compare=False)
    outputs: dict[str, Any] = field(compare=False)  # empty if the run failed
    answers: tuple[Answer, ...]  # one for each text, picture or recording
    seconds: float | None
    sizes: dict[str, int]
    comparisons: dict[str, Comparison] | None  # with what was expected
    probes: tuple[ProbeResult, ...]
    data_sets: tuple[SetResult, ...] | None
    trace: Trace | None
    profile: Profile | None
    summary: core.RunResult  # as the reports take it, with statistics in the place of arrays

    def to_json(self) -> dict[str, Any]:
        return self.summary.to_json()

    def _subject(self, *, for_people: bool) -> Any:
        return [*self.files] or [named(self.summary) if for_people else self.summary]


@in_keywords
def run(
    model: Source,
    inputs: Values | None = None,
    *,
    variant: str | None = None,
    expect: Values | None = None,
    test_data: bool = False,
    samples: Samples | None = None,
    text: Names = (),
    max_new_tokens: int | None = None,
    image: arguments.Image = None,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    dims: Dims = None,
    input_shapes: Shapes = None,
    backend: str | None = None,
    provider: str | None = None,
    optimization: str | None = None,
    threads: int | None = None,
    precision: str | None = None,
    no_probes: bool = False,
    trace: bool = False,
    filter: Names = (),  # noqa: A002 - each is named after its option
    profile: bool = False,
    runs: int = 10,
    warmup: int = 2,
    save_inputs: File | None = None,
    save_outputs: File | None = None,
    select: Names | None = None,
    extend_select: Names = (),
    ignore: Names = (),
    custom_ops: Files = (),
    config: File | None = None,
    timeout: float | None = None,
    memory_limit: int | None = None,
    fail_on: str | None = None,
    all: bool = False,  # noqa: A002
) -> RunResult:
    """Execute a model, and say which node went wrong. Inputs that are not given are generated."""
    selection = arguments.selection(select, extend_select, ignore)
    own = arguments.settings(dims, input_shapes, custom_ops, fail_on, image, selection=(selection,))
    configured = Configured(config)
    files = folders.Files(model, variant)
    files.require_one(save_inputs=save_inputs, save_outputs=save_outputs)
    if filter and not trace:
        raise DoctorError("`filter` goes with `trace`")
    watch = Watch(
        runtime_arguments.values("expect", expect),
        runtime_arguments.tolerance(rtol, atol),
        arguments.names(filter) if trace else None,
        (whole("warmup", warmup), whole("runs", runs, 1)) if profile else None,
        not no_probes,
        bool(arguments.chosen("precision", precision, ["float16"])),
    )
    options = command.RunOptions(
        runtime_arguments.source(inputs, seed, samples, text, max_new_tokens),
        one_backend(runtime_arguments.backends(backend, provider, optimization, threads)),
        watch,
        runtime_arguments.seconds(timeout),
        arguments.file("save_inputs", save_inputs),
        arguments.file("save_outputs", save_outputs),
        selection,
        None if memory_limit is None else whole("memory_limit", memory_limit, 1),
        test_data,
        keep_values=True,
    )
    require_for_run(options.source, watch, test_data=test_data)
    _guard(arguments.reads(own, *files.models) + configured.reads, options)
    work = partial(command.run, options=options)
    result, each = files.examine(work, lambda m: configured.under(own, m, fail_on), own)
    fed, given = (
        {name: to_native(value) for name, value in values.items()}
        for values in result.values or ({}, {})
    )
    result, *each_file = (replace(found, values=None) for found in (result, *each))
    answers = result.answers.each if result.answers else ()
    view = View("run", everything=all)
    return RunResult.of(
        result,
        view,
        inputs=fed,
        outputs=given,
        summary=result,
        answers=answers,
        trace=next((s.trace for s in result.sections if isinstance(s, TraceSection)), None),
        profile=next((s.profile for s in result.sections if isinstance(s, ProfileSection)), None),
        files=tuple(each_file),
    )


def _guard(reads: list[Access], options: command.RunOptions) -> None:
    if options.test_data:
        if not (models := [str(read.path) for read in reads if read.is_model]):
            raise DoctorError("`test_data` lies beside a file, so the model must be a path")
        reads += command.stored_data_of(models)
    reads += runtime_arguments.read_by(options.source)
    reads += access("expect", options.watch.expect, "output")
    writes = [
        *access("save_inputs", options.save_inputs, "input"),
        *access("save_outputs", options.save_outputs, "output"),
    ]
    guard(reads, writes)
    for written in writes:
        require_savable(written.path)
