"""Holds the outputs of a run against those that the user expects."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from onnxdoctor.diagnostics import Related
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph
from onnxdoctor.runtime.compare import Comparison, compare, tolerance_for
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.storage import files
from onnxdoctor.runtime.storage.literals import MisfitError
from onnxdoctor.runtime.summary import show
from onnxdoctor.runtime.values import OptionalValue, Value, dtype_of, tensors_in, type_of
from onnxdoctor.wording import did_you_mean, quoted

RULE = "unexpected-output"


def check(
    main: Graph, outputs: Mapping[str, Value], path: Path, tolerance: Tolerance
) -> tuple[dict[str, Comparison], list[Finding]]:
    try:
        expected = files.load(path, {name: type_of(v) for name, v in outputs.items()}, "output")
    except MisfitError as error:  # such as a fraction where the output has integers
        cure = "the model's output has another type than the expected one"
        return {}, [Finding(str(error), cure, rule=RULE)]
    if not expected.keys() & outputs.keys():
        holds = f"has {quoted(expected)}" if expected else "holds no outputs"
        message = f"nothing was compared: `{path}` {holds}, and the model gives {quoted(outputs)}"
        cure = "name the expected values after the model's outputs, as --save-outputs does"
        return {}, [Finding(message, cure, rule="nothing-compared")]
    comparisons, findings = {}, []
    for name, wanted in expected.items():
        if name not in outputs:
            message = (
                f"the model has no output `{name}`, which is expected{did_you_mean(name, outputs)}"
            )
            findings.append(Finding(message, f"it gives {quoted(outputs)}", main, name, rule=RULE))
            continue
        actual = outputs[name]
        if isinstance(actual, OptionalValue) and not isinstance(wanted, OptionalValue):
            wanted = OptionalValue(None, wanted)  # a .npz has no other way to say it
        found = comparisons[name] = compare(actual, wanted, tolerance)
        if not found.match:
            findings.append(_difference(main, name, actual, found, tolerance))
    if skipped := [name for name in outputs if name not in expected]:
        message = f"nothing is expected of {quoted(skipped)}, so it was not compared"
        findings.append(
            Finding(message, f"add it to `{path}`", main, skipped[0], rule="not-watched")
        )
    return comparisons, findings


def _difference(
    main: Graph, name: str, actual: Value, found: Comparison, tolerance: Tolerance
) -> Finding:
    notes: tuple[Related, ...] = ()
    cure = None
    if found.aspect == "values" and (dtype := dtype_of(next(tensors_in(actual)))) != "string":
        rtol, atol = tolerance_for(dtype, tolerance)
        errors = (
            f"the largest error is {show(found.max_abs_error)}, and {show(found.max_rel_error)} "
            f"relative; the tolerance is {atol:g} + {rtol:g} × |expected|"
        )
        notes = (Related(errors),) if found.max_abs_error else ()
        cure = "if that is near enough, raise --rtol or --atol" if notes else None
    message = f"the output `{name}` is not as expected: {found.detail}"
    return Finding(message, cure, main.producers.get(name, main), name, notes, rule=RULE)
