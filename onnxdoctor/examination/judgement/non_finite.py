"""Blames each NaN or Inf in an output on the node that made it from finite operands."""

from __future__ import annotations

from collections.abc import Mapping

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.examination.judgement.origins import NonFinite, NonFiniteTracker, formula
from onnxdoctor.examination.rules.runtime.non_finite_output import NON_FINITE_OUTPUT
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.stepping.stepper import StepError, Stepper
from onnxdoctor.runtime.summary import NAN, kinds_in
from onnxdoctor.runtime.values import Value
from onnxdoctor.support.wording import quoted

_CURES = {
    "Log": "keep its operand above 0, with a Clip or a small epsilon",
    "Sqrt": "keep its operand at 0 or above, with a Clip or a small epsilon",
    "Div": "keep the divisor away from 0, with a small epsilon",
    "Reciprocal": "keep its operand away from 0, with a small epsilon",
    "Exp": "subtract the maximum first, or clip the operand",
    "Pow": "a negative base needs a whole exponent, and 0 a positive one",
    "Softmax": "if a whole row is masked, leave one position open, or mask with a finite number",
}


def find(runner: Runner, feeds: Mapping[str, Value], outputs: Mapping[str, Value]) -> list[Finding]:
    """Returns a finding for each origin of a NaN or an Inf in the outputs.

    A finding's `detail` is the number of such elements that its node made.
    """
    bad = {name: kinds for name, value in outputs.items() if (kinds := kinds_in(value))}
    if not bad:
        return []
    stepper, origins, main = Stepper(runner), NonFiniteTracker(), runner.model.main
    try:
        for step in stepper.steps(feeds):
            origins.observe(step)
    except StepError as error:
        why = f"a second run, a node at a time, stopped at {error.step.node.label}: {error}"
        return [_unplaced(runner, name, kinds, why) for name, kinds in bad.items()]
    findings = []
    reached: dict[tuple[object, ...], tuple[NonFinite, dict[str, None]]] = {}
    for name, kinds in bad.items():
        found = origins.of(stepper.outputs[name], name, main)
        if not found or (NAN in kinds and all(origin.is_mask for origin in found.values())):
            why = (
                "it has none when the nodes run one by one, so it may come from an optimisation "
                "or from a random operator"
            )
            findings.append(_unplaced(runner, name, kinds, why))
        for origin in (origin for origin in found.values() if not origin.is_mask):
            reached.setdefault((origin.at, origin.value), (origin, {}))[1][name] = None
    return findings + [_placed(origin, list(names)) for origin, names in reached.values()]


def _unplaced(runner: Runner, name: str, kinds: list[str], why: str) -> Finding:
    message = f"the output `{name}` holds {' and '.join(kinds)}"
    cure = "compare with `--optimization none` and `--backend reference`"
    return Finding(NON_FINITE_OUTPUT, message, cure, runner.model.main, name, (Related(why),))


def _placed(origin: NonFinite, outputs: list[str]) -> Finding:
    reach = f"which reaches the output{'s' if len(outputs) > 1 else ''} {quoted(outputs)}"
    if origin.source or not isinstance(origin.at, Node):
        message = f"the {origin.source} `{origin.value}` holds {origin.kind}, {reach}"
        cure = "feed finite values" if origin.source == "input" else "correct the stored values"
    else:
        example = f"{shown} gives" if (shown := formula(origin)) else f"{origin.at.op_type} makes"
        message = f"{example} {origin.kind}, {reach}"
        overflows = origin.dtype == "float16" and origin.kind != NAN and 0 not in origin.sample
        cure = _CURES.get(origin.at.op_type, "keep its operands in the range that it can take")
        cure = "keep this node in float32: float16 ends at 65504" if overflows else cure
    return Finding(
        NON_FINITE_OUTPUT,
        message,
        cure,
        origin.at,
        origin.value,
        origin.notes,
        origin.operands,
        origin.amount,
    )
