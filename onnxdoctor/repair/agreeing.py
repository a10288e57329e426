"""Holds a cured model against the one before it, wherever that one worked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from onnxdoctor.comparison.judge import compare
from onnxdoctor.comparison.policy import precisions
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model
from onnxdoctor.repair.samples import Samples
from onnxdoctor.repair.workspace import Feeds, Workspace
from onnxdoctor.runtime.inputs.choose import CannotGenerateError, Chooser, Inputs
from onnxdoctor.runtime.inputs.recipes import FALLBACKS, USUAL
from onnxdoctor.runtime.messages import Ending
from onnxdoctor.runtime.options import InputSource
from onnxdoctor.runtime.precision.halves import HalfModel
from onnxdoctor.runtime.watch.origins import kinds_in
from onnxdoctor.support.wording import percent, plural, series

MAX_GIVEN = 4  # samples
GENERATED = 2


class Evidence(NamedTuple):
    holds: bool | None  # None if nothing could be compared
    text: str
    feeds: Feeds | None = None  # on which both run


Forms = tuple[Model, Model]  # before and after


def agreement(
    workspace: Workspace, before: Subject, after: Model, samples: Samples, traced: Mapping[str, int]
) -> Evidence:
    compared = partial(_compared, workspace, before, samples, traced)
    found = compared((before.model, after))
    # A CPU rounds float16 where it likes, and even the order of the nodes moves those places.
    if found.holds is False and found.feeds and (half := HalfModel(before.analysis)):
        exact = compared((half.rounding(()), HalfModel(analyse(after)).rounding(())))
        if exact.holds:
            return exact._replace(text=f"{exact.text}, if both are computed in float32")
    return found


def _compared(
    workspace: Workspace, before: Subject, samples: Samples, traced: Mapping[str, int], forms: Forms
) -> Evidence:
    # What a target objects to, the backend here may refuse or get wrong too.
    doubting = (
        Ending.REFUSED,
        *[Ending.FAILED, Ending.CRASHED] * bool(workspace.settings.targets and not traced),
    )
    session = partial(workspace.session, optimised=False, doubting=doubting)
    computed_in, errors, shared = precisions(before.analysis), list[float](), None
    with session(forms[0]) as old, session(forms[1]) as new:
        for inputs in _attempts(before, samples, traced, errors):
            expected = old(inputs.values)
            if expected.failure or any(kinds_in(v) for v in expected.values.values()):
                continue
            if failure := (actual := new(inputs.values)).failure:
                return Evidence(False, f"the result does not run: {failure.message}")
            found = {
                n: compare(actual.values[n], v, None, computed_in.get(n, ()))
                for n, v in expected.values.items()
            }
            for name, comparison in found.items():
                if not comparison.match:
                    change = f"it would change `{name}`: {comparison.detail}"
                    return Evidence(False, change, inputs.values)
            if any(comparison.compared for comparison in found.values()):
                errors.append(max(comparison.error for comparison in found.values()))
                shared = shared or inputs.values
    if not errors:
        return Evidence(None, "the original runs on no inputs, so there is nothing to agree with")
    at = f" with {series(f'{name} = {size}' for name, size in traced.items())}" * bool(traced)
    how = f"is within {percent(max(errors))} of" if max(errors) else "gives exactly the outputs of"
    return Evidence(
        True, f"{how} the original, on {plural(len(errors), 'set')} of inputs{at}", shared
    )


def _attempts(
    subject: Subject, samples: Samples, traced: Mapping[str, int], compared: list[float]
) -> Iterator[Inputs]:
    """Given ones, generated ones, and other plausible ones for as long as none was `compared`."""
    with suppress(CannotGenerateError):
        for number in samples.kept[:MAX_GIVEN] if samples.are_given else ():
            inputs = samples.inputs(number)
            if all(inputs.sizes.values.get(name, size) == size for name, size in traced.items()):
                yield inputs
    chooser = Chooser(subject.analysis, InputSource(seed=samples.sources[0].seed), subject.roles)
    for count, recipe in enumerate((*[USUAL] * GENERATED, *FALLBACKS)):
        if count < GENERATED or not compared:
            with suppress(CannotGenerateError):
                yield chooser.make(recipe, traced, count)
