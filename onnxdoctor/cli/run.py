"""`onnxdoctor run`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from onnxdoctor.cli import options, runtime_options
from onnxdoctor.cli.paths import Used, accesses
from onnxdoctor.commands.usage import require_for_run
from onnxdoctor.core.settings import Selection
from onnxdoctor.report.view import View
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.runtime.options import InputSource, Tolerance, Watch

_GOES_WITH = {
    "filter": "trace",
    "runs": "profile",
    "warmup": "profile",
}


@click.command("run")
@options.paths
@options.variant
@runtime_options.inputs(samples=True)
@runtime_options.backends
@click.option(
    "--expect",
    type=Used(writes=False, role="output"),
    metavar="FILE_OR_DIR",
    help="Compare the outputs with these: .npz, .json or a test_data_set_N folder.",
)
@click.option(
    "--test-data",
    is_flag=True,
    help="Run each model on the inputs stored beside it, and expect the outputs stored there.",
)
@runtime_options.tolerances
@click.option(
    "--save-inputs",
    type=Used(writes=True, role="input"),
    metavar="FILE_OR_DIR",
    help="Keep what was fed, as .npz, .json or a folder of .pb files.",
)
@click.option(
    "--save-outputs",
    type=Used(writes=True, role="output"),
    metavar="FILE_OR_DIR",
    help="Keep what came out.",
)
@click.option(
    "--precision",
    type=click.Choice(["float16"]),
    help="Compute a float32 model as a float16 engine would.",
)
@click.option("--no-probes", is_flag=True, help="Make one run only.")
@options.selection
@click.option("--trace", is_flag=True, help="Show each node's actual inputs and outputs.")
@click.option(
    "--filter",
    metavar="TEXT",
    multiple=True,
    help="Trace the nodes whose name, operator or output has this text or fits this glob.",
)
@click.option("--profile", is_flag=True, help="Show the time by operator and by node.")
@click.option(
    "--runs",
    type=click.IntRange(1, 10_000),
    metavar="N",
    default=10,
    help="The runs that a profile times.  [default: 10]",
)
@click.option(
    "--warmup",
    type=click.IntRange(0, 10_000),
    metavar="N",
    default=2,
    help="The runs before those.  [default: 2]",
)
@options.configuration
@options.gate
@options.batch
@options.everything
@options.output("run")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    *,
    source: InputSource,
    backends: tuple[Backend, ...],
    expect: Path | None,
    test_data: bool,
    tolerance: Tolerance,
    save_inputs: Path | None,
    save_outputs: Path | None,
    precision: str | None,
    no_probes: bool,
    select: tuple[str, ...],
    extend_select: tuple[str, ...],
    ignore: tuple[str, ...],
    trace: bool,
    profile: bool,
    runs: int,
    warmup: int,
    everything: bool,
    **shared: Any,
) -> None:
    """Execute a model, and say which node went wrong."""
    from onnxdoctor.runtime.worker.pool import warm_up

    for option, needed in _GOES_WITH.items():
        if (
            ctx.get_parameter_source(option) is not ParameterSource.DEFAULT
            and not ctx.params[needed]
        ):
            raise click.UsageError(f"--{option} goes with --{needed}")
    backend, patterns = runtime_options.one_backend(backends), shared.pop("filter")
    watch = Watch(
        expect,
        tolerance,
        patterns if trace else None,
        (warmup, runs) if profile else None,
        not no_probes,
        precision is not None,
    )
    require_for_run(source, watch, test_data=test_data)
    if len(shared["paths"]) == 1 and Path(shared["paths"][0]).is_file():
        warm_up()  # first of all: it imports onnxruntime while this process imports the rest
    from onnxdoctor.cli.job import Job
    from onnxdoctor.commands.guard import guard
    from onnxdoctor.commands.run import RunOptions, run, stored_data_of
    from onnxdoctor.examination.result import RunResult
    from onnxdoctor.pipeline.samples import count_of

    job = Job(selection=Selection(select or None, extend_select, ignore), **shared)
    for option, path in (("--save-inputs", save_inputs), ("--save-outputs", save_outputs)):
        if path is not None:
            from onnxdoctor.runtime.storage.files import require_savable

            job.require_one_model(option)
            require_savable(path)
    if test_data:
        guard(stored_data_of(job.models), list(accesses(ctx, writes=True)))
    if len(job.models) > 1 and job.jobs != 1:  # the cores are shared out among the models
        backend = backend.tuned(threads=backend.options.get("threads") or 1)
    chosen = RunOptions(
        source,
        backend,
        watch,
        job.timeout,
        save_inputs,
        save_outputs,
        job.selection,
        job.memory_limit,
        test_data,
    )
    view = View("run", everything=everything, brief=len(job.models) > 1 and not (trace or profile))
    # Each sample is run once for its answer, and once more to find the worst. A trace and a
    # profile each have a time limit of their own.
    rounds = 1 + 2 * count_of(source) + sum((trace, profile))
    ctx.exit(job.run(view, partial(run, options=chosen), kind=RunResult, rounds=rounds))
