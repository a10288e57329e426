"""`repair`: write a cured model, once it has been verified."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from onnxdoctor.commands.common import examine, pinnable
from onnxdoctor.commands.real_samples import as_tensors
from onnxdoctor.core.catalogue import for_running
from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.measures import Limit
from onnxdoctor.core.results import Pinnable
from onnxdoctor.core.settings import REPAIR_TIMEOUT, Gates, Selection, Settings
from onnxdoctor.examination.rules.probes.left_padding import LEFT_PADDING
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.lint import engine
from onnxdoctor.model import reader, tensors, writer
from onnxdoctor.model.graph import Model
from onnxdoctor.model.reader import Source
from onnxdoctor.model.types import declared_types
from onnxdoctor.repair.blockwise.matrices import has_blocks
from onnxdoctor.repair.curing import Repair
from onnxdoctor.repair.goal import Goal
from onnxdoctor.repair.precision import has_integers
from onnxdoctor.repair.results import RepairOutcome, RepairResult
from onnxdoctor.repair.samples import Samples
from onnxdoctor.repair.treatment import Treatment
from onnxdoctor.repair.workspace import Feeds, Workspace
from onnxdoctor.runtime.backend import Backend, backend_named
from onnxdoctor.runtime.options import InputSource, ValueSource
from onnxdoctor.runtime.storage import files
from onnxdoctor.support.errors import DoctorError, UnreadableError
from onnxdoctor.support.files import scratch_folder
from onnxdoctor.support.wording import quoted

if TYPE_CHECKING:
    from onnxdoctor.pipeline.feeding import Feeding


class RepairOptions(NamedTuple):
    output: Path | None = None  # None to write nothing
    source: InputSource = InputSource()
    backend: Backend = backend_named()
    reference: Source | None = None
    expect: ValueSource | None = None
    gates: Gates = Gates()
    precision: str | None = None  # to convert to
    best_effort: bool = False  # write the best model that was found, verified or not
    unsafe_fixes: bool = False
    timeout: float | None = None  # for all of it
    pinned: Pinnable = Pinnable()  # the names that must be the model's
    selection: Selection = Selection()  # the command line's
    progress: Callable[[str], None] = lambda _: None
    limits: tuple[Limit, ...] = ()  # the gates on the answers
    max_size: int | None = None  # bytes
    speed: bool = False


def repair(source: Source, settings: Settings, options: RepairOptions) -> RepairResult:
    if options.expect and (
        options.reference is not None or options.source.samples or options.source.texts[1:]
    ):
        raise DoctorError(
            "--expect is for one set of inputs, so it excludes --reference and --samples"
        )
    if options.expect and not options.source.is_given:
        raise DoctorError("--expect needs the inputs that give those outputs: add --inputs")
    if options.speed and options.precision == "float16":
        raise DoctorError("--speed excludes --precision float16: convert first, and then speed up")
    # The original has this limit too, and no result without padding is the worse for it.
    severity = {LEFT_PADDING.name: Severity.WARNING, **settings.severity}
    settings = replace(for_running(settings, options.selection), severity=severity)
    deadline = time.monotonic() + (options.timeout or REPAIR_TIMEOUT)
    backend = options.backend.tuned(custom_ops=settings.custom_ops)

    def work(model: Model, path: str) -> RepairResult:
        beside = Path(options.reference) if isinstance(options.reference, str | PathLike) else None
        given = as_tensors(model, settings, options.source, backend, options.timeout, beside)
        with scratch_folder() as folder, given as fed, ExitStack() as sessions:
            workspace = Workspace(
                settings, backend, folder, deadline, options.progress, options.unsafe_fixes
            )
            goal = _goal(workspace, options, model, fed.feeding, sessions)
            result = _repair(workspace, options._replace(source=fed.source), goal, model, path)
        return replace(result, notes=(*fed.notes, *result.notes))

    return examine(source, settings, RepairResult, work)


def _goal(
    workspace: Workspace,
    options: RepairOptions,
    model: Model,
    feeding: Feeding | None,
    sessions: ExitStack,
) -> Goal:
    truth = _truth(model, options)
    # Only the command line's sizes are written in. A configuration's are about one use of a model.
    settings, (dims, inputs) = workspace.settings, options.pinned
    sizes = Pins({n: settings.dims[n] for n in dims}, {n: settings.input_shapes[n] for n in inputs})
    goal = Goal(options.gates, options.precision, truth, options.max_size, options.speed, sizes)
    is_blockwise = isinstance(truth, Model) and has_blocks(model)
    if options.max_size and not (is_blockwise or goal.times_candidates):
        raise DoctorError(
            "--max-size is for a model with MatMulNBits, and needs its float --reference; "
            "or it goes with --speed"
        )
    if not options.limits:
        return goal
    if feeding is None or not (isinstance(truth, Model) or options.precision or options.speed):
        raise DoctorError(
            "--at-least and --at-most need real samples, and --reference, --precision or --speed"
        )
    from onnxdoctor.commands.repair_answers import TaskGate
    from onnxdoctor.pipeline.feeding import feeding_like, sides_on

    side_for = sessions.enter_context(sides_on(lambda part: workspace.runner(part.model)))
    right = (
        feeding_like(feeding, workspace.subject(truth), side_for)
        if isinstance(truth, Model)
        else feeding
    )
    return goal._replace(answer_gate=TaskGate(right, options.limits))


def _repair(
    workspace: Workspace, options: RepairOptions, goal: Goal, model: Model, path: str
) -> RepairResult:
    subject = workspace.subject(model)
    pinnable(subject).require(*options.pinned)
    state = Repair(workspace, subject, Samples(subject, options.source))
    (treatment := Treatment(state, goal)).carry_out()
    left, found = treatment.left, treatment.examination
    is_sound = not any(map(treatment.blocks, left))
    outcome = RepairOutcome.REPAIRED if state.steps else RepairOutcome.HEALTHY
    written = options.output if is_sound or (options.best_effort and state.steps) else None
    if written:
        is_for_web = any(name.runtime == "onnxruntime-web" for name in workspace.settings.targets)
        with_data = bool(tensors.data_locations(model)) and not is_for_web
        writer.write(state.subject.model.copy(), written, with_data=with_data)
    notes = [*state.samples.notes, *state.notes]
    if has_integers(model) and goal.truth is None and not goal.times_candidates:
        notes.append("the accuracy of a quantised model is judged only with --reference")
    if goal.times_candidates and not state.samples.are_given:
        notes.append("the times rest on generated inputs; --inputs or --samples gives real ones")
    elif state.reference and not state.samples.are_given:
        notes.append("this rests on generated inputs; --samples gives real ones")
    elif options.gates != Gates() and not state.reference:
        notes.append("the gates were not used: they go with --reference, --expect or float16")
    result = RepairResult(
        path=path,
        diagnostics=engine.diagnose(left, workspace.settings),
        outcome=outcome if is_sound else RepairOutcome.NOT_REPAIRED,
        steps=tuple(state.steps),
        before=treatment.figures(model),
        after=treatment.figures(state.subject.model) if state.steps else None,
        speeds=treatment.speeds,
        tried=tuple(state.tried) if goal.times_candidates else None,
        targets=tuple(treatment.targets),
        standard=state.reference.standard if state.reference else None,
        probes=tuple(found.probes) if found else (),
        notes=tuple(notes),
        written=str(written) if written else None,
    )
    if workspace.settings.excerpts:
        from onnxdoctor.commands.illustrate_repair import illustrated_repair

        return illustrated_repair(
            result, subject.analysis, state.subject.analysis, workspace.settings
        )
    return result


def _truth(model: Model, options: RepairOptions) -> Model | Feeds | None:
    if options.expect:
        expected = files.load(options.expect, declared_types(model.main, "output"), "output")
        if not expected or expected.keys() - {*model.main.outputs}:
            raise DoctorError(
                f"`{options.expect}` must hold some of the outputs "
                f"{quoted(model.main.outputs)}, and no other"
            )
        return expected
    if options.reference is None:
        return None
    try:
        reference = reader.read(options.reference)
    except UnreadableError as error:
        raise DoctorError(f"the reference is unreadable: {error.cause}") from None
    ours, theirs = model.main, reference.main
    for noun, lacking in (
        ("takes", [name for name in theirs.required_inputs if name not in ours.inputs]),
        ("does not give", [name for name in ours.outputs if name not in theirs.outputs]),
    ):
        if lacking:
            raise DoctorError(f"the reference {noun} {quoted(lacking)}, so it is not this model's")
    return reference
