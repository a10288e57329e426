"""Attention, a normalisation or GELU ran as separate nodes, where the runtime has one kernel.

Each separate node reads and writes a whole tensor. onnxruntime fuses these patterns only in the
exact forms that it knows. `run --profile` reports what was left, with its share of the time and
with what in the graph blocks the fusion.

It is `info` for attention that nothing blocks: a session fuses next to none, and the two matrix
products, which are most of its time, are needed in any form.

## How to mend it

Take away what the finding names, or export at opset 17 for LayerNormalization and at opset 20 for
Gelu. `repair --speed` tries onnxruntime's transformer optimiser, which knows more forms, and
rewrites a normalisation itself.
"""

from collections import defaultdict
from collections.abc import Iterator

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import INFO, WARNING, Rule
from onnxdoctor.lint.patterns.fusions import ATTENTION, GELU, Pattern, patterns
from onnxdoctor.lint.profiled import Profiled
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import plural

LEAST_SHARE = 0.05
_CURE = "`repair --speed` tries to fuse it"


def _blocker(run: Profiled, pattern: Pattern) -> str | None:
    graph, inside = pattern.key.graph, {*pattern.nodes}
    op_types = [node.op_type for node in pattern.nodes]
    if not run.fuses:
        return "this level of optimisation leaves out most fusions"
    for name in (node.outputs[0] for node in pattern.nodes[:-1]):
        if name in graph.outputs:
            return f"its inner value `{name}` is an output too"
        for reader, _ in graph.readers.get(name, ()) if pattern.kind != ATTENTION else ():
            if reader not in inside and reader.op_type != "Shape":
                return f"its inner value `{name}` is also read by {reader.label}"
    if "QuantizeLinear" in op_types:
        return "values inside it are quantised"
    if pattern.kind in (ATTENTION, GELU):
        return None
    before, after = op_types[: (at := pattern.nodes.index(pattern.key))], op_types[at:]
    if "Mul" in before:
        return "it squares with Mul, where the runtime looks for Pow"
    if "Reciprocal" in after or "Pow" in after or "Div" not in after:
        return "it multiplies by the inverse root, where the runtime looks for Sqrt and Div"
    return None if "Mul" in after else "it has no Mul by a scale, which the runtime looks for"


def explain(run: Profiled) -> Iterator[Finding]:
    left: dict[str, list[Pattern]] = defaultdict(list)
    ran = run.as_written
    for pattern in patterns(run.subject.analysis) if run.provider and run.subject.is_sound else ():
        if pattern.key in ran:
            left[pattern.kind].append(pattern)
    for kind, found in left.items():
        if run.blames(kernels := run.of(n for p in found for n in p.nodes), LEAST_SHARE):
            blocked = ((pattern, why) for pattern in found if (why := _blocker(run, pattern)))
            first, why = next(blocked, (found[0], None))
            message = (
                f"{kind} is not fused in {plural(len(found), 'place')}, "
                f"and takes {run.cost(kernels)}"
            )
            note = f"what blocks it: {why}" if why else "the session knows no fusion for this form"
            severity = INFO if kind == ATTENTION and not why else WARNING
            yield Finding(
                UNFUSED, message, _CURE, first.key, notes=(Related(note),), severity=severity
            )


UNFUSED = Rule(__name__, WARNING, explain=explain, order=7)
