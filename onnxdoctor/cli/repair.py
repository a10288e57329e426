"""`onnxdoctor repair`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from onnxdoctor.cli import options, runtime_options
from onnxdoctor.cli.paths import WRITTEN_MODEL, Used
from onnxdoctor.core.measures import Limit
from onnxdoctor.core.settings import REPAIR_TIMEOUT, Gates, Selection, parse_budget
from onnxdoctor.report.view import View
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.runtime.options import InputSource


@click.command("repair")
@click.argument("path", metavar="MODEL", type=click.Path(allow_dash=True, readable=False))
@options.variant
@click.option(
    "-o",
    "--output",
    type=WRITTEN_MODEL,
    help="Write the cured model here. For a folder, this may be a new folder.",
)
@click.option(
    "--new-variant",
    metavar="NAME",
    help="Write a folder's cured graphs beside the others, as _NAME.onnx.",
)
@click.option(
    "--precision",
    type=click.Choice(["float16", "int8"]),
    help="Convert to this type, but for the nodes that need float32.",
)
@click.option("--speed", is_flag=True, help="Write the fastest form that meets the gate.")
@click.option(
    "--reference",
    type=Used(writes=False, is_model=True, may_be_folder=True),
    metavar="MODEL",
    help="The model whose results are right, such as the one that was quantised.",
)
@click.option(
    "--max-size",
    metavar="BYTES",
    callback=lambda _ctx, _option, text: (
        None if text is None else max(parse_budget(text, "--max-size"), 1)
    ),
    help="For a 4-bit model: write the most accurate one within this size, as in 250M.",
)
@options.targets
@click.option(
    "--best-effort", is_flag=True, help="Write the best model found, even if it falls short."
)
@click.option(
    "--unsafe-fixes", is_flag=True, help="Also narrow types, and rewrite what outputs declare."
)
@runtime_options.inputs(samples=True)
@runtime_options.backends
@click.option(
    "--expect",
    type=Used(writes=False, role="output"),
    metavar="FILE_OR_DIR",
    help="The outputs that are right for --inputs.",
)
@runtime_options.gates
@runtime_options.limits
@options.selection
@options.time_limit("repair", REPAIR_TIMEOUT)
@options.configuration
@options.everything
@options.output("repair")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    *,
    path: str,
    variant: str | None,
    output: Path | None,
    new_variant: str | None,
    max_size: int | None,
    precision: str | None,
    speed: bool,
    reference: Path | None,
    best_effort: bool,
    unsafe_fixes: bool,
    source: InputSource,
    backends: tuple[Backend, ...],
    expect: Path | None,
    gates: Gates,
    limits: tuple[Limit, ...],
    select: tuple[str, ...],
    extend_select: tuple[str, ...],
    ignore: tuple[str, ...],
    timeout: float | None,
    everything: bool,
    **shared: Any,
) -> None:
    """Write a cured model, verified by running it.

    It cures what an export got wrong, converts to mixed precision, gives a quantised model back its
    accuracy, makes a model faster, and rewrites what a target refuses. The model itself is never
    changed.
    """
    from onnxdoctor.runtime.worker.pool import warm_up

    if output is None and new_variant is None:
        raise click.UsageError("Missing option '-o' / '--output'.")
    backend = runtime_options.one_backend(backends)
    warm_up()
    from onnxdoctor.cli.job import CANNOT_DO, CLEAN, FINDINGS, STDIN, Job
    from onnxdoctor.commands.repair import RepairOptions
    from onnxdoctor.commands.repair_folder import repair_any
    from onnxdoctor.core.results import Pinnable
    from onnxdoctor.core.rules.model.internal_error import INTERNAL_ERROR
    from onnxdoctor.report.status import status_line

    job = Job([path], selection=Selection(select or None, extend_select, ignore), **shared)
    _ = job.models
    pinned = Pinnable(tuple(job.dims), tuple(job.input_shapes))
    with status_line() as show:
        chosen = RepairOptions(
            output,
            source,
            backend,
            reference,
            expect,
            gates,
            precision,
            best_effort,
            unsafe_fixes,
            timeout,
            pinned,
            job.selection,
            show,
            limits,
            max_size,
            speed,
        )
        model = sys.stdin.buffer.read() if path == STDIN else path
        result = repair_any(
            model,
            variant,
            new_variant,
            lambda m: job.settings(m if isinstance(m, str) else path),
            chosen,
        )
    job.report(result, View("repair", everything=everything))
    ctx.exit(CANNOT_DO if result.has(INTERNAL_ERROR) else CLEAN if result.ok else FINDINGS)
