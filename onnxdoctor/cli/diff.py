"""`onnxdoctor diff`."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from onnxdoctor.cli import git_driver, options, runtime_options
from onnxdoctor.cli.paths import expanded
from onnxdoctor.commands.usage import (
    FAIL_ON,
    FAIL_ON_WITH_RUN,
    LEVELS,
    NO_LEVEL,
    is_source,
    runs_in_diff,
)
from onnxdoctor.core.settings import Gates
from onnxdoctor.report.view import View
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.runtime.options import InputSource, Tolerance
from onnxdoctor.support import collector
from onnxdoctor.support.wording import did_you_mean, series

if TYPE_CHECKING:
    from onnxdoctor.cli.job import Job
    from onnxdoctor.commands.diff import Opened, Run
    from onnxdoctor.core.measures import Limit
    from onnxdoctor.diff.results import DiffResult


def _levels(
    _ctx: click.Context, _option: click.Parameter, given: Sequence[str]
) -> tuple[str, ...] | None:
    names = tuple(name for text in given for name in text.replace(",", " ").split())
    for name in names:
        if name not in (*LEVELS, NO_LEVEL):
            hint = did_you_mean(name, LEVELS) or f"; choose from {series(LEVELS)}, or {NO_LEVEL}"
            raise click.BadParameter(f"{name!r} is not a level{hint}")
    if given and not names:
        raise click.BadParameter(f"name a level, or {NO_LEVEL}")
    return names or None


@click.command("diff")
@click.argument(
    "paths",
    metavar="A [B]",
    nargs=-1,
    type=click.Path(allow_dash=True, readable=False),
    callback=expanded,
)
@click.option(
    "--variant",
    "variants",
    metavar="NAME",
    multiple=True,
    help="Take a folder's files that end in _NAME.onnx, or plain. Twice compares two variants.",
)
@click.option("--run", is_flag=True, help="Also run both, and find where their results part.")
@click.option(
    "--fail-on",
    metavar="LEVEL,...",
    multiple=True,
    callback=_levels,
    help=f"The levels that exit 1: {series((*LEVELS, NO_LEVEL), 'or')}.  "
    f"[default: {', '.join(FAIL_ON)}; with --run, {', '.join(FAIL_ON_WITH_RUN)}]",
)
@click.option("--all", "every", is_flag=True, help="List every change, however many there are.")
@click.option("--textconv", is_flag=True, help="Print one model as lines for git to compare.")
@runtime_options.inputs(samples=True)
@runtime_options.backends
@runtime_options.tolerances
@runtime_options.gates
@runtime_options.limits
@click.option("--no-blame", is_flag=True, help="Do not look for the nodes that cause a difference.")
@options.time_limit("run")
@options.configuration
@options.output("diff")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    *,
    paths: tuple[str, ...],
    variants: tuple[str, ...],
    run: bool,
    fail_on: tuple[str, ...] | None,
    every: bool,
    textconv: bool,
    source: InputSource,
    backends: tuple[Backend, ...],
    tolerance: Tolerance,
    gates: Gates,
    limits: tuple[Limit, ...],
    no_blame: bool,
    timeout: float | None,
    **shared: Any,
) -> None:
    """Compare two models, or one model run in two ways.

    A model may be an export's folder. For two variants of one, give --variant twice.
    A may be the checkpoint that B was exported from: its folder, or hf:NAME.
    For one model, give --backend, --provider or --optimization twice.
    """
    from onnxdoctor.cli.job import CANNOT_DO, CLEAN, FINDINGS, Job
    from onnxdoctor.commands.diff import Run, diff
    from onnxdoctor.core.rules.model.internal_error import INTERNAL_ERROR
    from onnxdoctor.report.status import status_line

    if textconv:
        if len(paths) != 1:
            raise click.UsageError("--textconv takes one model")
        job = Job(paths, **shared)
        git_driver.textconv(job, *_open_all(job))
        ctx.exit(CLEAN)
    how = Run(backends, source, tolerance, timeout, gates, limits, not no_blame)
    if git_driver.is_from_git(paths):
        git_driver.drive(paths, Job([], **shared), how if run else None, every=every)
        ctx.exit(CLEAN)
    if len(paths) == 1 and "GIT_DIFF_PATH_TOTAL" in os.environ and len(backends) == 1:
        (job := Job([], **shared)).guard(paths)
        git_driver.print_lines([f"{paths[0]}: unmerged"], job)
        ctx.exit(CLEAN)
    run = runs_in_diff(paths, variants, how, fail_on or (), run=run)
    job = Job(paths, **shared)
    if not run:
        collector.rest()
    with status_line() as show:
        chosen = how._replace(progress=show) if run else None
        if is_source(paths[0]) and paths[1:]:
            result = _diff_source(job, variants, how._replace(progress=show))
        elif any(map(os.path.isdir, paths)):
            result = _diff_folders(job, variants, chosen)
        else:
            opened = _open_all(job)
            result = diff(opened[0], opened[-1], job.settings(paths[0]), chosen)
    gate = fail_on or (FAIL_ON_WITH_RUN if run else FAIL_ON)
    job.report(result, View("diff", everything=every, fail_on=gate))
    if any(model.has(INTERNAL_ERROR) for model in result.models):
        ctx.exit(CANNOT_DO)
    sound = all(model.ok for model in result.models)
    ctx.exit(CLEAN if sound and not result.failures(gate) else FINDINGS)


def _diff_source(job: Job, variants: Sequence[str], how: Run) -> DiffResult:
    from onnxdoctor.commands.diff_source import diff_source

    (source, export), job.paths = job.paths, job.paths[1:]
    _ = job.models
    return diff_source(source, export, variants, job.settings, how)


def _diff_folders(job: Job, variants: Sequence[str], how: Run | None) -> DiffResult:
    from onnxdoctor.commands.diff_folders import diff_folders
    from onnxdoctor.core.results import Pinnable

    if "-" in job.paths:
        raise click.UsageError("a folder cannot be compared with standard input")
    _ = job.models
    pinned = Pinnable(tuple(job.dims), tuple(job.input_shapes))
    return diff_folders(job.paths, variants, job.settings, pinned, how)


def _open_all(job: Job) -> list[Opened]:
    from onnxdoctor.cli.job import STDIN
    from onnxdoctor.commands.diff import open_model
    from onnxdoctor.core.results import Pinnable

    if [*job.paths].count(STDIN) > 1:
        raise click.UsageError("standard input can be only one of the models")
    job.require_files()
    opened = [
        open_model(sys.stdin.buffer.read() if path == STDIN else path, job.settings(path))
        for path in job.paths
    ]
    if all(model for _, model in opened):
        first, last = (opened[end].result.pinnable or Pinnable() for end in (0, -1))
        first.merged(last).require(job.dims, job.input_shapes)
    return opened
