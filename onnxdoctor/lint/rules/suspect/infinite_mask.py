"""Padding and a causal mask are both filled with -inf, so a whole row can be masked.

With padding on the left, the first position may attend only to padding. Softmax of a row of -inf is
NaN, and the next layer spreads it to every token. A padding mask alone is left in peace, as is a
Softmax whose NaN is replaced.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[batch,n,n] scores, bool[batch,n] attention_mask) => (float[batch,n,n] y)
  <int64[1] axis = {1}, float fill = {-inf}> {
  keys = Unsqueeze (attention_mask, axis)
  size = Shape (scores)
  rows = Expand (keys, size)
  allowed = Trilu <upper = 0> (rows)
  masked = Where (allowed, scores, fill)
  y = Softmax (masked)
}
```

## How to mend it

Fill with `torch.finfo(dtype).min`, or another large finite number, as `repair` does.
"""

from collections.abc import Iterator

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.inference.masks import HALF_MASK, holds_minus_infinity
from onnxdoctor.lint.cures import Cure
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding, as_one
from onnxdoctor.model.graph import Node
from onnxdoctor.support.wording import plural

_LOW = -1e38  # three of these can be added in float32


def check(subject: Subject) -> Iterator[Finding]:
    yield from as_one(_everywhere(subject))


def cure(subject: Subject, _finding: Finding) -> Iterator[Cure]:
    from onnxdoctor.rewrite.draft import Draft

    draft, nodes = (
        Draft(subject.model),
        [f.at for f in _everywhere(subject) if isinstance(f.at, Node)],
    )
    for node in nodes:
        for at, value in enumerate(subject.analysis.visit(node).operands):
            if value and holds_minus_infinity(value):
                new, dtype = draft.before(node), dtype_in(value)
                low = new.scalar(dtype, HALF_MASK if dtype == "float16" else _LOW)
                is_scalar = getattr(value.fact, "shape", None) == ()
                draft.node(node).input[at] = low if is_scalar else new.op("Max", value.name, low)
    change = f"filled {plural(len(nodes), 'mask')} with a finite number in the place of -inf"
    yield Cure(draft.done(), change, nodes)


def _everywhere(subject: Subject) -> list[Finding]:
    if len(subject.roles.inputs) < 2 or not _has_infinity(subject):
        return []
    found: dict[Node, Finding] = {}
    for visit, labels in subject.roles.softmaxes:
        infinite = [label for label in labels if label.infinite]
        padding = min(
            (m for m in infinite if m.cause in subject.roles.masks),
            key=lambda m: str(m.cause),
            default=None,
        )
        if padding and padding.infinite and any(isinstance(m.cause, Node) for m in infinite):
            softmax = visit.node
            finding = Finding(
                INFINITE_MASK,
                f"with padding on the left in `{padding.cause}`, this mask "
                "fills a whole row with -inf",
                "fill with a finite number, such as torch.finfo(dtype).min",
                padding.infinite,
                notes=(Related(f"{softmax.label} then gives NaN", softmax.location()),),
            )
            found.setdefault(padding.infinite, finding)
    return [*found.values()]


def _has_infinity(subject: Subject) -> bool:
    if not any(node.op_type == "Where" for node in subject.model.operators):
        return False
    fills = subject.analysis.visits("Where")
    return any(holds_minus_infinity(value) for visit in fills for value in visit.operands)


INFINITE_MASK = Rule(__name__, WARNING, check=check, cure=cure)
