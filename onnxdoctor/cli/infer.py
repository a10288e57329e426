"""`onnxdoctor infer`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click

from onnxdoctor.cli import options
from onnxdoctor.cli.paths import WRITTEN_MODEL
from onnxdoctor.report.view import View


@click.command("infer")
@options.paths
@options.variant
@click.option(
    "--all", "everything", is_flag=True, help="List every value and finding, however many."
)
@click.option(
    "--filter",
    "patterns",
    metavar="TEXT",
    multiple=True,
    help="List the values whose name, node or operator has this text or fits this glob.",
)
@click.option("--unknown", is_flag=True, help="List the values whose shape is not exact.")
@click.option("--why", metavar="VALUE", multiple=True, help="Show how a value came by its type.")
@click.option("--cost", is_flag=True, help="Count parameters, multiply-accumulates and memory.")
@click.option("-o", "--output", type=WRITTEN_MODEL, help="Save the model here, with its types.")
@options.ignore_declared
@options.configuration
@options.gate
@options.batch
@options.output("infer")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    *,
    everything: bool,
    patterns: tuple[str, ...],
    unknown: bool,
    why: tuple[str, ...],
    cost: bool,
    output: Path | None,
    **shared: Any,
) -> None:
    """Work out the type and shape of every value."""
    from onnxdoctor.cli.job import Job
    from onnxdoctor.commands.infer import infer
    from onnxdoctor.core.inferred import InferResult

    job = Job(**shared)
    if output:
        job.require_one_model("-o")
    view = View("infer", everything=everything, patterns=patterns, unknown_only=unknown)
    work = partial(infer, explain=why, output=output, cost=cost)
    ctx.exit(job.run(view, work, kind=InferResult))
