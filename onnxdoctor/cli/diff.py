"""`onnxdoctor diff`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onnxdoctor.cli import options, runtime_options
from onnxdoctor.cli.paths import expanded
from onnxdoctor.commands.usage import FAIL_ON, FAIL_ON_WITH_RUN, LEVELS, NO_LEVEL, require_for_diff
from onnxdoctor.core.settings import Gates
from onnxdoctor.report.view import View
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.runtime.options import InputSource, Tolerance
from onnxdoctor.support.wording import did_you_mean, series

if TYPE_CHECKING:
    from onnxdoctor.cli.job import Job
    from onnxdoctor.commands.diff import Opened, Run
    from onnxdoctor.diff.results import DiffResult

GIT_ABSENT = "."  # the mode that git gives a side that does not exist
_GIT_NO_FILE = {"120000": "a link to", "160000": "a submodule at"}  # by mode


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
@options.time_limit("run")
@options.configuration
@options.output("diff")
@click.pass_context
def command(
    ctx: click.Context,
    /,
    *,
    paths: tuple[str, ...],
    run: bool,
    fail_on: tuple[str, ...] | None,
    every: bool,
    textconv: bool,
    source: InputSource,
    backends: tuple[Backend, ...],
    tolerance: Tolerance,
    gates: Gates,
    timeout: float | None,
    **shared: Any,
) -> None:
    """Compare two models, or one model run in two ways.

    For one model, give --backend, --provider or --optimization twice.
    """
    from onnxdoctor.cli.job import CANNOT_DO, CLEAN, FINDINGS, Job
    from onnxdoctor.commands.diff import Run, diff
    from onnxdoctor.core.rules.model.internal_error import INTERNAL_ERROR

    if textconv:
        _textconv(Job(paths, **shared))
        ctx.exit(CLEAN)
    how = Run(backends, source, tolerance, timeout, gates)
    if _is_from_git(paths):
        _drive(paths, Job([], **shared), how if run else None, every=every)
        ctx.exit(CLEAN)
    if len(paths) == 1 and "GIT_DIFF_PATH_TOTAL" in os.environ and len(backends) == 1:
        (job := Job([], **shared)).guard(paths)
        _print([f"{paths[0]}: unmerged"], job)
        ctx.exit(CLEAN)
    run = run or len(paths) == 1
    require_for_diff(len(paths), how, fail_on or (), run=run)
    job = Job(paths, **shared)
    opened = _open_all(job)
    result = diff(opened[0], opened[-1], job.settings(paths[0]), how if run else None)
    gate = fail_on or (FAIL_ON_WITH_RUN if run else FAIL_ON)
    _report(result, job, gate, every=every)
    if any(model.has(INTERNAL_ERROR) for model in result.models):
        ctx.exit(CANNOT_DO)
    sound = all(model.ok for model in result.models)
    ctx.exit(CLEAN if sound and not result.failures(gate) else FINDINGS)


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


def _report(result: DiffResult, job: Job, gate: Sequence[str], *, every: bool) -> None:
    job.report(result, View("diff", everything=every, fail_on=gate))


# git gives up on a diff at any exit status but 0, so neither of its two ways in has a gate.


def _is_from_git(paths: Sequence[str]) -> bool:
    """It gets the path, and each side's file, hash and mode. A move adds one or two more."""
    return len(paths) in (7, 8, 9) and all(re.fullmatch(r"\d{6}|\.", paths[at]) for at in (3, 6))


def _drive(arguments: Sequence[str], job: Job, how: Run | None, *, every: bool) -> None:
    from onnxdoctor.commands.diff import diff, open_model

    path, old, _, old_mode, new, _, new_mode, *moved = arguments
    job.guard([old, new])
    if GIT_ABSENT in (old_mode, new_mode):
        _print([f"{path}: {'added' if old_mode == GIT_ABSENT else 'deleted'}"], job)
        return
    if {old_mode, new_mode} & _GIT_NO_FILE.keys():
        sides = (_git_side(file, mode) for file, mode in ((old, old_mode), (new, new_mode)))
        _print([f"{path}: {' -> '.join(sides)}"], job)
        return
    settings = job.settings(path)

    def opened(file: str, name: str) -> Opened:
        found = open_model(file, settings)
        return found._replace(result=replace(found.result, path=name))

    a, b = opened(old, f"a/{path}"), opened(new, f"b/{moved[0] if moved else path}")
    _report(diff(a, b, settings, how), job, (), every=every)


def _git_side(file: str, mode: str) -> str:
    """For a link, git hands over a file that holds where it leads."""
    if mode not in _GIT_NO_FILE:
        return "a file"
    content = (
        Path(file).readlink() if Path(file).is_symlink() else os.fsdecode(Path(file).read_bytes())
    )
    return f"{_GIT_NO_FILE[mode]} `{str(content).strip()}`"


def _textconv(job: Job) -> None:
    from onnxdoctor.diff.listing import digest, listing
    from onnxdoctor.model.blob import Extent

    if len(job.paths) != 1:
        raise click.UsageError("--textconv takes one model")
    [(result, model)] = _open_all(job)
    if model is not None:
        _print(listing(model), job)
        return
    path = Path(result.path)
    content = [digest(Extent.of(path).chunks())] if os.access(path, os.R_OK) else []
    _print([*(diagnostic.message for diagnostic in result.diagnostics), *content], job)


def _print(lines: Iterable[str], job: Job) -> None:
    from onnxdoctor.cli import output
    from onnxdoctor.report.text import printable

    output.write(["".join(printable(line) + "\n" for line in lines)], job.output_file)
