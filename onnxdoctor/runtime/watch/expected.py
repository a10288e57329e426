"""Holds the outputs of a run against those that the user expects."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.diagnostics import Related
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph
from onnxdoctor.runtime.compare import compare
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.rules.runtime.not_watched import NOT_WATCHED
from onnxdoctor.runtime.rules.runtime.nothing_compared import NOTHING_COMPARED
from onnxdoctor.runtime.rules.runtime.unexpected_output import UNEXPECTED_OUTPUT
from onnxdoctor.runtime.storage import files
from onnxdoctor.runtime.storage.literals import MisfitError
from onnxdoctor.runtime.summary import show
from onnxdoctor.runtime.tolerances import precisions
from onnxdoctor.runtime.values import OptionalValue, Value, type_of
from onnxdoctor.support.wording import did_you_mean, quoted


def check(
    analysis: Analysis, outputs: Mapping[str, Value], path: Path, tolerance: Tolerance
) -> tuple[dict[str, Comparison], list[Finding]]:
    main, computed_in = analysis.model.main, precisions(analysis)
    try:
        expected = files.load(path, {name: type_of(v) for name, v in outputs.items()}, "output")
    except MisfitError as error:  # such as a fraction where the output has integers
        cure = "the model's output has another type than the expected one"
        return {}, [Finding(UNEXPECTED_OUTPUT, str(error), cure)]
    if not expected.keys() & outputs.keys():
        holds = f"has {quoted(expected)}" if expected else "holds no outputs"
        message = f"nothing was compared: `{path}` {holds}, and the model gives {quoted(outputs)}"
        cure = "name the expected values after the model's outputs, as --save-outputs does"
        return {}, [Finding(NOTHING_COMPARED, message, cure)]
    comparisons, findings = {}, []
    for name, wanted in expected.items():
        if name not in outputs:
            message = (
                f"the model has no output `{name}`, which is expected{did_you_mean(name, outputs)}"
            )
            findings.append(
                Finding(UNEXPECTED_OUTPUT, message, f"it gives {quoted(outputs)}", main, name)
            )
            continue
        actual = outputs[name]
        if isinstance(actual, OptionalValue) and not isinstance(wanted, OptionalValue):
            wanted = OptionalValue(None, wanted)  # a .npz has no other way to say it
        found = comparisons[name] = compare(actual, wanted, tolerance, computed_in.get(name, ()))
        if not found.match:
            findings.append(_difference(main, name, found))
    if skipped := [name for name in outputs if name not in expected]:
        message = f"nothing is expected of {quoted(skipped)}, so it was not compared"
        findings.append(Finding(NOT_WATCHED, message, f"add it to `{path}`", main, skipped[0]))
    return comparisons, findings


def _difference(main: Graph, name: str, found: Comparison) -> Finding:
    notes: tuple[Related, ...] = ()
    cure = None
    if found.max_abs_error:
        errors = (
            f"the largest error is {show(found.max_abs_error)}, and {show(found.max_rel_error)} "
            f"relative; the tolerance is {found.atol:.3g} + {found.rtol:g} × |expected|"
        )
        notes = (Related(errors),)
        cure = "if that is near enough, raise --rtol or --atol"
    message = f"the output `{name}` is not as expected: {found.detail}"
    return Finding(UNEXPECTED_OUTPUT, message, cure, main.producers.get(name, main), name, notes)
