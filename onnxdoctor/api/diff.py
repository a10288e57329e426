"""`onnxdoctor.diff`."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from onnxdoctor.api import arguments, runtime_arguments
from onnxdoctor.api.arguments import Dims, File, Files, Names, Shapes, in_keywords
from onnxdoctor.api.configuration import Configured
from onnxdoctor.api.runtime_arguments import Samples, Values
from onnxdoctor.api.showing import Shown, findings
from onnxdoctor.commands import diff as command
from onnxdoctor.commands import usage
from onnxdoctor.commands.diff_folders import diff_folders
from onnxdoctor.core.results import Pinnable
from onnxdoctor.core.settings import Settings
from onnxdoctor.diff import results
from onnxdoctor.model.reader import Source
from onnxdoctor.report.content.diff import blame, changes, verdict
from onnxdoctor.report.view import View


@dataclass(frozen=True, kw_only=True, repr=False)
class DiffResult(Shown, results.DiffResult):
    """What changed, and where the results part."""

    @property
    def failed_on(self) -> list[str]:
        """The levels of `fail_on` at which the two differ."""
        return self.failures(self.view.fail_on)

    @property
    def ok(self) -> bool:
        return all(model.ok for model in self.models) and not self.failed_on

    def _subject(self, *, for_people: bool) -> Any:
        return self

    def _gist(self) -> str:
        said = [verdict.verdict(self, self.view.fail_on)]
        if first := self.divergence.first:
            said.append(f"They part at {blame.first_divergence(first)}")
        elif errors := tuple(error for model in self.models for error in model.errors):
            said.append(findings(errors))
        else:
            failing = [change for change in self.changes if change.level in self.failed_on]
            said += (f"First: {changes.told(change)}" for change in failing[:1])
        return " ".join(said)


@in_keywords
def diff(
    a: Source,
    b: Source | None = None,
    *,
    variant: Names = (),
    run: bool = False,
    inputs: Values | None = None,
    samples: Samples | None = None,
    text: Names = (),
    max_new_tokens: int | None = None,
    image: arguments.Image = None,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    min_cosine: float | None = None,
    min_top1: float | None = None,
    max_error: float | None = None,
    at_least: runtime_arguments.Limits = None,
    at_most: runtime_arguments.Limits = None,
    no_blame: bool = False,
    dims: Dims = None,
    input_shapes: Shapes = None,
    backend: Names | None = None,
    provider: Names | None = None,
    optimization: Names | None = None,
    threads: int | None = None,
    custom_ops: Files = (),
    config: File | None = None,
    timeout: float | None = None,
    fail_on: Names | None = None,
    all: bool = False,  # noqa: A002 - each is named after its option
) -> DiffResult:
    """Compare two models; or one, with two values of `backend`, `provider` or `optimization`."""
    own = arguments.settings(dims, input_shapes, custom_ops, image=image)
    configured = Configured(config)
    settings = configured.under(own, a)
    models = {"<a>": a, "<b>": b} if b is not None else {"<model>": a}
    arguments.reads(settings, *models.values())
    how = command.Run(
        runtime_arguments.backends(backend, provider, optimization, threads),
        runtime_arguments.source(inputs, seed, samples, text, max_new_tokens),
        runtime_arguments.tolerance(rtol, atol),
        runtime_arguments.seconds(timeout),
        runtime_arguments.gates(min_cosine, min_top1, max_error),
        runtime_arguments.limits(at_least, at_most),
        not no_blame,
    )
    gate = arguments.chosen("fail_on", fail_on, (*usage.LEVELS, usage.NO_LEVEL))
    variants = arguments.names(variant)
    run = usage.runs_in_diff([*models.values()], variants, how, gate, run=run)
    if fail_on is None:
        gate = usage.FAIL_ON_WITH_RUN if run else usage.FAIL_ON
    view = View("diff", everything=all, fail_on=gate)
    paths = [os.fspath(m) for m in models.values() if isinstance(m, str | os.PathLike)]
    settings_of = partial(configured.under, own)
    if len(paths) == 2 and usage.is_source(a):
        from onnxdoctor.commands.diff_source import diff_source

        return DiffResult.of(diff_source(paths[0], paths[1], variants, settings_of, how), view)
    if len(paths) == len(models) and any(map(os.path.isdir, paths)):
        pinned = Pinnable(tuple(own.dims), tuple(own.input_shapes))
        return DiffResult.of(
            diff_folders(paths, variants, settings_of, pinned, how if run else None), view
        )
    opened = [_open(model, name, settings) for name, model in models.items()]
    first, last = opened[0], opened[-1]
    if first.model and last.model:
        known = (first.result.pinnable or Pinnable()).merged(last.result.pinnable or Pinnable())
        known.require(own.dims, own.input_shapes)
    result = command.diff(first, last, settings, how if run else None)
    return DiffResult.of(result, view)


def _open(model: Source, name: str, settings: Settings) -> command.Opened:
    """`name` is for one that has no path."""
    opened = command.open_model(model, settings)
    if opened.result.path != "-":
        return opened
    return opened._replace(result=replace(opened.result, path=name))
