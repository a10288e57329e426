"""Checks that a cured model gives the outputs of the model before it, wherever that one worked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from onnxdoctor.comparison.coverage.search import Search
from onnxdoctor.comparison.pair import Pair
from onnxdoctor.comparison.samples import Comparator
from onnxdoctor.comparison.side import Sample
from onnxdoctor.core.comparison import Comparison, Coverage, agree
from onnxdoctor.diff import static
from onnxdoctor.diff.running.edited import edited_in
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.lint.cures import Cure
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model
from onnxdoctor.repair.samples import Samples
from onnxdoctor.repair.workspace import Feeds, Workspace
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.inputs.choose import CannotGenerateError, Chooser
from onnxdoctor.runtime.options import InputSource
from onnxdoctor.runtime.worker.messages import Ending
from onnxdoctor.support.wording import percent, plural, series


class Evidence(NamedTuple):
    """The result of checking one change to a model by running it."""

    holds: bool | None  # whether the change is verified; None if nothing could be compared
    text: str  # the finding in words, for the report
    feeds: Feeds | None = None  # inputs on which both models run


def agreement(workspace: Workspace, before: Subject, cure: Cure, samples: Samples) -> Evidence:
    """Compares the cured model with `before`, on the user's samples and on generated inputs."""
    compared, after = partial(_compared, workspace, before, samples, cure), cure.model
    found = compared(before.model, after)
    # A CPU runtime chooses where it rounds float16, and even the order of the nodes moves those
    # places. So two float16 models that differ are compared once more in float32.
    if not found.holds and found.feeds and (half := HalfModel(before.analysis)):
        exact = compared(half.rounding(()), HalfModel(analyse(after)).rounding(()))
        if exact.holds:
            return exact._replace(text=f"{exact.text}, if both are computed in float32")
    return found


def _compared(
    workspace: Workspace,
    before: Subject,
    samples: Samples,
    cure: Cure,
    old: Model,
    new: Model,
) -> Evidence:
    traced = cure.traced
    # The local backend may also refuse, or fail on, a node that a target objects to. In that case
    # onnx's reference evaluator runs the model instead.
    is_for_target = workspace.settings.targets and not traced
    doubting = (
        (Ending.REFUSED, Ending.FAILED, Ending.CRASHED) if is_for_target else (Ending.REFUSED,)
    )
    side = partial(workspace.side, optimised=False, doubting=doubting)
    pair = Pair(before.analysis, before.analysis)
    policies = {
        name: replace(
            pair.policy(name),
            random=(None, None),
            nan_is_open=True,
            shape_is_open=cure.mends_shapes,
        )
        for name in old.main.outputs
    }
    with side(old) as ours, side(new) as theirs:
        comparator = Comparator(ours, theirs, policies)
        search = Search(comparator, (ours, theirs), edited := edited_in(static.compare(old, new)))
        with suppress(CannotGenerateError):
            search.on_given(_given(samples, traced))
        with suppress(CannotGenerateError):
            source = InputSource(seed=samples.seed)
            search.on_generated(Chooser(before.analysis, source, before.roles), traced)
        coverage = search.coverage()
    found = _evidence(comparator, search.outputs(coverage), coverage, traced)
    if found.holds is None and found.feeds is not None and not edited:
        return Evidence(True, "it runs, and no node has changed", found.feeds)
    return found


def _given(samples: Samples, traced: Mapping[str, int]) -> Iterator[Sample]:
    """Yields the user's samples that have the sizes which the model was traced with.

    Each is optional: the original may fail on any of them, which is why it is being repaired.
    """
    for number, name in enumerate(samples.names if samples.are_given else ()):
        inputs = samples.inputs(number)
        if all(inputs.sizes.values.get(axis, size) == size for axis, size in traced.items()):
            yield Sample(name or "the given inputs", inputs.values, is_optional=True)


def _evidence(
    comparator: Comparator,
    outputs: dict[str, Comparison],
    coverage: Coverage,
    traced: Mapping[str, int],
) -> Evidence:
    if comparator.failed and (failure := comparator.failed.actual.failure):
        return Evidence(False, f"the result does not run: {failure.message}")
    if not coverage.samples or comparator.worst is None:
        return Evidence(None, "the original runs on no inputs, so there is nothing to agree with")
    feeds = comparator.worst.sample.feeds
    for name, found in outputs.items():
        if found.match is False:
            return Evidence(False, f"it would change `{name}`: {found.detail}", feeds)
    if coverage.unproven or not agree(outputs):
        name = (*coverage.unproven, *outputs)[0]
        why = series(coverage.gaps) and f"no input reached {series(coverage.gaps, 'or')}"
        return Evidence(
            None, f"nothing shows that `{name}` stays the same: {why or outputs[name].doubt}", feeds
        )
    error = max(found.error for found in outputs.values())
    how = f"is within {percent(error)} of" if error else "gives exactly the outputs of"
    at = f" with {series(f'{name} = {size}' for name, size in traced.items())}" if traced else ""
    return Evidence(
        True, f"{how} the original, on {plural(coverage.samples, 'set')} of inputs{at}", feeds
    )
