"""Compares the outputs of a run with those that the user expects."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from onnxdoctor.comparison.judge import compare
from onnxdoctor.comparison.pair import Pair
from onnxdoctor.comparison.policy import FLOAT16, FLOAT32, Policy, coarsest
from onnxdoctor.comparison.samples import Comparator
from onnxdoctor.comparison.side import ModelSide, Sample, StoredSide, Values
from onnxdoctor.core.comparison import Comparison, agree
from onnxdoctor.core.diagnostics import NoteKind, Related
from onnxdoctor.examination.judgement.resemblance import resemblance
from onnxdoctor.examination.rules.runtime.not_watched import NOT_WATCHED
from onnxdoctor.examination.rules.runtime.nothing_compared import NOTHING_COMPARED
from onnxdoctor.examination.rules.runtime.unexpected_output import UNEXPECTED_OUTPUT
from onnxdoctor.examination.slips.naming import with_causes
from onnxdoctor.examination.slips.search import SlipSearch
from onnxdoctor.inference.dataflow import random_in_main
from onnxdoctor.lint import engine
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.inputs.given import by_name, narrowed
from onnxdoctor.runtime.options import ValueSource, Watch
from onnxdoctor.runtime.storage import files
from onnxdoctor.runtime.storage.literals import MisfitError
from onnxdoctor.runtime.summary import show
from onnxdoctor.runtime.values import OptionalValue, Value, type_of
from onnxdoctor.support.wording import did_you_mean, plural, quoted


def load(path: ValueSource, outputs: files.Wanted, notes: list[str]) -> dict[str, Value]:
    expected = files.load(path, outputs, "output")
    if not any(re.fullmatch(r"arr_\d+", name) for name in expected):
        return expected
    return by_name(expected, outputs, [n for n in outputs if n not in expected], path, notes)


def check(
    runner: Runner,
    subject: Subject,
    feeds: Mapping[str, Value],
    outputs: Mapping[str, Value],
    path: ValueSource,
    watch: Watch,
    notes: list[str],
) -> tuple[dict[str, Comparison], list[Finding]]:
    main = subject.model.main
    try:
        expected = load(path, {name: type_of(v) for name, v in outputs.items()}, notes)
    except MisfitError as error:  # such as a fraction where the output has integers
        cure = "the model's output has another type than the expected one"
        return {}, [Finding(UNEXPECTED_OUTPUT, str(error), cure)]
    if not expected.keys() & outputs.keys():
        holds = f"has {quoted(expected)}" if expected else "holds no outputs"
        message = f"nothing was compared: `{path}` {holds}, and the model gives {quoted(outputs)}"
        cure = "name the expected values after the model's outputs, as --save-outputs does"
        return {}, [Finding(NOTHING_COMPARED, message, cure)]
    findings = [
        Finding(
            UNEXPECTED_OUTPUT,
            f"the model has no output `{name}`, which is expected{did_you_mean(name, outputs)}",
            f"it gives {quoted(outputs)}",
            main,
            name,
        )
        for name in expected
        if name not in outputs
    ]
    expected = {n: _fitted(wanted, outputs[n]) for n, wanted in expected.items() if n in outputs}
    policies = _policies(subject, expected, watch)
    comparisons = _compared(runner, subject, feeds, outputs, expected, policies)
    differences = []
    for name, found in comparisons.items():
        if found.match is False:
            differences.append(_difference(subject, name, outputs[name], expected[name], found))
        elif found.match is None:
            rule = NOTHING_COMPARED if agree(comparisons) is None else NOT_WATCHED
            message = f"`{name}` is not as expected, and that proves nothing: {found.doubt}"
            cure = "give inputs that lie further from a tie, or state a tolerance with --atol"
            findings.append(Finding(rule, message, cure, main, name, unchecked=f"`{name}`"))

    def agrees(name: str, value: Value) -> bool:
        return bool(compare(value, expected[name], policies[name]).match)

    # The search for a cause ignores outputs that were excused as rounding or gave no evidence.
    telling = {
        n: v for n, v in expected.items() if comparisons[n].match is False or agrees(n, outputs[n])
    }
    search = SlipSearch(runner, subject, feeds, outputs, telling, agrees)
    if differences and (causes := search.causes()):
        findings.append(with_causes(_as_one(differences, least=1)[0], causes))
    else:
        alike: dict[tuple[str | None, ...], list[Finding]] = {}
        for finding in differences:
            finding = _with_guess(subject, finding)
            alike.setdefault((comparisons[finding.value or ""].aspect, finding.help), []).append(
                finding
            )
        findings += (finding for group in alike.values() for finding in _as_one(group))
    if skipped := [name for name in outputs if name not in expected]:
        message = f"nothing is expected of {quoted(skipped)}, so it was not compared"
        findings.append(
            Finding(
                NOT_WATCHED,
                message,
                f"add it to `{path}`",
                main,
                skipped[0],
                unchecked=quoted(skipped),
            )
        )
    return comparisons, findings


def _fitted(wanted: Value, actual: Value) -> Value:
    if isinstance(actual, OptionalValue) and not isinstance(wanted, OptionalValue):
        wanted = OptionalValue(None, wanted)  # a .npz file cannot mark a value as optional
    return narrowed(wanted, type_of(actual))


def _policies(subject: Subject, expected: Values, watch: Watch) -> dict[str, Policy]:
    """Returns each output's policy. The user's expected values count as evidence even if they are
    all zeros, or the model is random."""
    pair, policies = Pair(subject.analysis, subject.analysis, watch.tolerance), {}
    for name in expected:
        rules = replace(pair.policy(name), zeros_count=True, random=(None, None))
        if watch.in_float16:
            rules = replace(rules, precision=coarsest(rules.precision, FLOAT16), is_copy=True)
        policies[name] = rules
    return policies


def _compared(
    runner: Runner,
    subject: Subject,
    feeds: Values,
    outputs: Values,
    expected: Values,
    policies: Mapping[str, Policy],
) -> dict[str, Comparison]:
    with ModelSide(runner, subject.analysis) as model:
        is_steady = random_in_main(subject.analysis).keys().isdisjoint(expected)
        sides = StoredSide(expected), StoredSide(outputs, model if is_steady else None)
        return Comparator(*sides, policies).run([Sample("", feeds)]).outputs()


def _as_one(alike: list[Finding], least: int = 2) -> list[Finding]:
    """Merges findings that share a remedy, as the outputs of many layers do, into the first one.

    They are merged only if there are at least `least` besides the first.
    """
    first, *others = alike
    if len(others) < least:
        return alike
    names = quoted(other.value or "" for other in others)
    more = plural(len(others), "more output differs", "more outputs differ")
    return [first.with_notes(Related(f"{more} likewise: {names}"))]


def _difference(
    subject: Subject, name: str, actual: Value, expected: Value, found: Comparison
) -> Finding:
    main, notes, cure = subject.model.main, [], None
    message = f"the output `{name}` is not as expected: {found.reason or found.detail}"
    if found.max_abs_error and not found.ruling:
        errors = (
            f"the largest error is {show(found.max_abs_error)}, and "
            f"{show(found.max_rel_error)} relative"
        )
        notes.append(
            Related(f"{errors}; the tolerance is {found.atol:.3g} + {found.rtol:g} × |expected|")
        )
    if isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray):
        likeness = None if found.aspect == "dtype" else resemblance(actual, expected, found)
        notes += [Related(likeness)] if likeness else []
    if found.is_measured and found.error < FLOAT32.limit:
        cure = "the difference is small enough for rounding; if that is near enough, raise --rtol"
    elif found.is_measured:
        cure = (
            "that is more than rounding, and none of the usual slips that were tried explains it: "
            "check the inputs' preparation, and that the export was in eval mode"
        )
    return Finding(
        UNEXPECTED_OUTPUT, message, cure, main.producers.get(name, main), name, tuple(notes)
    )


def _with_guess(subject: Subject, finding: Finding) -> Finding:
    """If `check` suspects a node upstream of the output, adds that to the finding as a guess."""
    main = subject.model.main
    way = main.upstream(main.makers([finding.value or ""]))
    if known := next((f for f in engine.suspicions(subject) if f.at in way), None):
        guess = Related(f"it may come from this: {known.message}", known.location, NoteKind.GUESS)
        return replace(finding.with_notes(guess), help=known.help)
    return finding
