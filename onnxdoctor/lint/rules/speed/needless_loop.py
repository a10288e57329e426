"""A Loop or a Scan computes, step by step, what one operator computes at once.

A runtime starts every node of the body anew in every step, which often costs more than the
arithmetic. The rule knows the cells of LSTM, GRU and RNN, a running total, and a body that treats
each row by itself. `run --profile` also mentions, as `info`, a loop that only resembles a cell.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[steps,4] x, float[4] start) => (float[4] total) {
  total = Scan <num_scan_inputs = 1, body = step (float[4] sum, float[4] row) => (float[4] more) {
    more = Add (sum, row)
  }> (start, x)
}
```

## How to mend it

Export the framework's own layer, such as `torch.nn.LSTM`, in the place of a loop over its cell.
`repair --speed` rewrites such a loop in the main graph.
"""

from collections.abc import Iterator
from dataclasses import replace

from onnxdoctor.core.rule import INFO, WARNING, Rule
from onnxdoctor.lint.profiled import Profiled
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding


def check(subject: Subject) -> Iterator[Finding]:
    if not any(node.op_type in ("Loop", "Scan") for node in subject.model.operators):
        return
    from onnxdoctor.lint.patterns.loops import Cell, Total, replaceable_loops

    for steps, form in replaceable_loops(subject.analysis) if subject.is_sound else ():
        if isinstance(form, Cell):
            does, instead = "computes a recurrent cell", f"one {form.op_type} node"
        elif isinstance(form, Total):
            does, instead = "keeps a running total", "one ReduceSum or CumSum"
        else:
            does, instead = "treats each row by itself", "the same nodes on the whole tensor"
        message = f"this {steps.node.op_type} {does}, which is slower than {instead}"
        cure = f"export it as {instead}, or let `repair --speed` rewrite it"
        yield Finding(NEEDLESS_LOOP, message, cure, steps.node)


def explain(run: Profiled) -> Iterator[Finding]:
    from onnxdoctor.lint.patterns.loops import resembles_a_cell

    proven = {finding.at: finding for finding in check(run.subject)}
    for loop in (node for node in run.subject.model.nodes if node.op_type in ("Loop", "Scan")):
        if not (found := proven.get(loop)) and resembles_a_cell(loop):
            message = f"this {loop.op_type} looks like a recurrent layer, computed step by step"
            cure = "if it is an LSTM, a GRU or an RNN, export it as that one operator"
            found = Finding(NEEDLESS_LOOP, message, cure, loop, severity=INFO)
        inner = (node for body in loop.subgraphs.values() for node in body.nested_nodes())
        if found and run.blames(kernels := run.of((loop, *inner))):
            yield replace(
                found, message=f"{found.message}; with its body it takes {run.cost(kernels)}"
            )


NEEDLESS_LOOP = Rule(__name__, WARNING, check=check, explain=explain, order=1)
