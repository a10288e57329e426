"""Runs the repaired model on each target that is available as a backend on this machine."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from onnxdoctor.comparison.coverage.search import Search
from onnxdoctor.comparison.pair import Pair
from onnxdoctor.comparison.samples import Comparator
from onnxdoctor.comparison.side import Sample
from onnxdoctor.core.comparison import agree
from onnxdoctor.core.target_names import TargetName
from onnxdoctor.examination.rules.runtime.not_repaired import NOT_REPAIRED
from onnxdoctor.model.findings import Finding
from onnxdoctor.repair.curing import Repair
from onnxdoctor.repair.results import Deployment
from onnxdoctor.runtime.backend import Backend, backend_named
from onnxdoctor.runtime.inputs.choose import CannotGenerateError, Chooser
from onnxdoctor.runtime.options import InputSource
from onnxdoctor.runtime.ways import backend_for
from onnxdoctor.runtime.worker.messages import Ending
from onnxdoctor.support.wording import plural


def deployments(repair: Repair) -> Iterator[tuple[Deployment, Finding | None]]:
    """Yields the result on each target, with a finding if it forbids writing the model."""
    for target in repair.subject.targets:
        if (backend := _backend(repair, target.name)) is None:
            yield Deployment(target.label, False, "predicted from its table, and not run"), None
            continue
        repair.workspace.progress(f"running the result on {target.label}")
        is_sound, text = _tried_on(repair, backend)
        cure = f"`onnxdoctor diff --backend onnxruntime --backend {backend.spelled}` shows where"
        finding = Finding(NOT_REPAIRED, f"on {target.label}, the result {text}", cure)
        yield Deployment(target.label, True, text), None if is_sound else finding


def _backend(repair: Repair, target: TargetName) -> Backend | None:
    """Returns the backend that runs a target, or None if this machine has none.

    That is the user's `--backend` if it names a release of the target, otherwise one that is
    already installed. Nothing is downloaded here.
    """
    asked = repair.workspace.backend
    is_asked = target.is_met_by(asked.target) and asked.options.get("release")
    found = asked if is_asked else backend_for(target)
    return found and found.tuned(custom_ops=asked.custom_ops)


def _tried_on(repair: Repair, backend: Backend) -> tuple[bool, str]:
    """Compares the model on `backend` with the same model on the installed onnxruntime.

    The inputs are the user's samples, or generated ones if there are none. Returns whether the
    model passed, and a sentence for the report.
    """
    subject, samples = repair.subject, repair.samples
    here = replace(repair.workspace, backend=backend_named().tuned(custom_ops=backend.custom_ops))
    there, pair = replace(here, backend=backend), Pair(subject.analysis, subject.analysis)
    # Each runtime computes float16 and int8 in its own way, so such outputs only have to meet the
    # default gate of their precision.
    own = ((name, pair.policy(name)) for name in subject.model.main.outputs)
    policies = {name: replace(rules, is_copy=rules.precision.is_reduced) for name, rules in own}
    with (
        here.side(subject.model, doubting=[Ending.REFUSED]) as ours,
        there.side(subject.model) as theirs,
    ):
        comparator = Comparator(ours, theirs, policies)
        search = Search(comparator, (ours, theirs))
        with suppress(CannotGenerateError):
            if samples.are_given:
                search.on_given(Sample(samples.name(n), samples[n].feeds) for n in samples.kept)
            else:
                source = InputSource(seed=samples.seed)
                search.on_generated(Chooser(subject.analysis, source, subject.roles))
        coverage = search.coverage()
    if comparator.failed and (failure := comparator.failed.failure):
        return False, f"does not run: {failure.message}"
    outputs, inputs = search.outputs(coverage), f"{plural(coverage.samples, 'set')} of inputs"
    if wrong := next((name for name, found in outputs.items() if found.match is False), None):
        return False, f"gives another `{wrong}` than it does here: {outputs[wrong].detail}"
    if agree(outputs):
        return True, f"ran, and gave the same results as here on {inputs}"
    return bool(coverage.samples), f"ran on {inputs}, with no output that could be compared"
