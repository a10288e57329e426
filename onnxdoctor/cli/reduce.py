"""`onnxdoctor reduce`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from onnxdoctor.cli import options, runtime_options
from onnxdoctor.cli.paths import WRITTEN_MODEL, Used
from onnxdoctor.commands.usage import require_for_reduce
from onnxdoctor.report.view import View
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.runtime.options import InputSource, Tolerance


def _rule(_ctx: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name is not None:
        from onnxdoctor.core import catalogue
        from onnxdoctor.support.wording import did_you_mean

        if name not in (known := catalogue.families()):
            raise click.BadParameter(f"there is no rule {name!r}{did_you_mean(name, known)}")
    return name


@click.command("reduce")
@click.argument("path", metavar="MODEL", type=click.Path(allow_dash=True, readable=False))
@options.variant
@click.option("-o", "--output", type=WRITTEN_MODEL, required=True, help="Write the model here.")
@click.option(
    "--save-inputs",
    type=Used(writes=True, role="input"),
    metavar="FILE_OR_DIR",
    help="Write its inputs here.  [default: beside it]",
)
@click.option(
    "--fault",
    type=click.Choice(("check", "run")),
    help="Keep a fault of this kind.  [default: the first of them to find one]",
)
@click.option("--rule", metavar="RULE", callback=_rule, help="Keep a finding of this rule.")
@options.targets
@click.option("--weights", is_flag=True, help="Check the weights too, as `check` does.")
@click.option(
    "--test",
    metavar="COMMAND",
    help="Keep this command failing. {model} and {inputs} stand for the files.",
)
@click.option("--match", metavar="REGEX", help="With --test, its output must keep matching this.")
@runtime_options.inputs(samples=False)
@runtime_options.backends
@runtime_options.tolerances
@options.time_limit("trial")
@options.configuration
@options.output("reduce")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    *,
    path: str,
    variant: str | None,
    output: Path,
    save_inputs: Path | None,
    fault: str | None,
    rule: str | None,
    test: str | None,
    match: str | None,
    source: InputSource,
    backends: tuple[Backend, ...],
    tolerance: Tolerance,
    timeout: float | None,
    **shared: Any,
) -> None:
    """Find the smallest model that still shows a fault.

    The fault is an error of `check`, or else a run that fails, crashes or gives NaN. With
    --backend, --provider or --optimization twice, it is their disagreement.
    """
    from onnxdoctor.cli.job import CANNOT_DO, CLEAN, FINDINGS, STDIN, Job
    from onnxdoctor.commands.diff import Run
    from onnxdoctor.commands.reduce import Request, reduce
    from onnxdoctor.core.results import Pinnable
    from onnxdoctor.core.rules.model.internal_error import INTERNAL_ERROR
    from onnxdoctor.pipeline.choosing import one_graph
    from onnxdoctor.reduce.results import FaultKind

    path = one_graph(path, variant)
    job = Job([path], **shared)
    request = Request(
        output,
        Run(backends, source, tolerance, timeout),
        FaultKind(fault) if fault else None,
        rule,
        test,
        match,
        save_inputs,
        Pinnable(tuple(job.dims), tuple(job.input_shapes)),
        _show_progress,
    )
    require_for_reduce(request)
    job.require_files()
    if save_inputs:  # before the search, which may be long
        from onnxdoctor.runtime.storage.files import require_savable

        require_savable(save_inputs)
    try:
        content = sys.stdin.buffer.read() if path == STDIN else path
        result = reduce(content, job.settings(path), request)
    finally:
        _status_line("")
    job.report(result, View("reduce"))
    if result.has(INTERNAL_ERROR):
        ctx.exit(CANNOT_DO)
    ctx.exit(CLEAN if result.reduction else FINDINGS)


def _show_progress(trials: int, nodes: int) -> None:
    _status_line(f"trial {trials:,}: {nodes:,} nodes left")


def _status_line(text: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r{text:<40}\r", err=True, nl=False)
