"""The model was exported in training mode.

Dropout then drops at random, BatchNormalization normalises by the batch in hand and ignores its
running statistics, and stochastic depth leaves out layers. It runs, and its results are worse and
vary. onnxruntime's optimiser may remove such a Dropout, so it can seem right there and nowhere
else. Noise that is added, as in a vocoder, is no mask and is left alone.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[batch,4] x) => (float[batch,4] y) <float rate = {0.5}, bool training = {1}> {
  y = Dropout (x, rate, training)
}
```

## How to mend it

Call `model.eval()` before the export, and pass `training=self.training` to `F.dropout`, whose
default is true. If the randomness is meant, as for Monte Carlo dropout, ignore this rule, and
switch off onnxruntime's pass EliminateDropout.

`repair` switches Dropout off, replaces another random mask by its mean, and has BatchNormalization
use its running statistics, unless those are gone. PyTorch's trace changes them, so there the result
is written only with `--best-effort`, or if it meets a gate against `--reference`.
"""

from collections.abc import Iterator
from itertools import islice

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.lint.cures import cure_in
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding, as_one
from onnxdoctor.model.graph import Node

_CURE = "call model.eval() before the export, and give F.dropout `training=self.training`"
_MAX_STEPS = 8  # from a random node to the product with its mask


def check(subject: Subject) -> Iterator[Finding]:
    found: dict[str, dict[Node, Finding]] = {}
    for visit, message in in_training(subject):
        finding = Finding(TRAINING_MODE, message, _CURE, visit.node)
        found.setdefault(visit.node.op_type, {})[visit.node] = finding
    for alike in found.values():
        yield from as_one([*alike.values()])


def in_training(subject: Subject) -> Iterator[tuple[Visit, str]]:
    model = subject.model
    kinds = [node.op_type for node in model.operators if _may_train(node)]
    if kinds and not model.proto.training_info:
        for visit in subject.analysis.visits(*kinds):
            if visit.scope.runs and (message := _trains(visit)):
                yield visit, message


def _may_train(node: Node) -> bool:
    return node.op_type == "BatchNormalization" or bool(traits_of(node).random)


def _trains(visit: Visit) -> str | None:
    node = visit.node
    if node.op_type == "BatchNormalization":
        is_on = any(a.name == "training_mode" and a.i for a in visit.attributes)
        # Before there was such an attribute, the further outputs asked for it.
        if is_on or (node.graph.opsets.get("", 0) < 14 and any(node.outputs[1:])):
            return "BatchNormalization is in training mode, so it uses the statistics of the batch"
    if not visit.is_random:
        return None
    if callable(traits_of(node).random):  # a switch that is an input is the caller's choice
        is_fixed = not any(value.from_data for value in visit.operands[-1:] if value)
        return (
            f"{node.op_type} is in training mode, so it drops elements at random"
            if is_fixed
            else None
        )
    return f"{node.op_type} makes a random mask, as dropout does" if _masks(visit) else None


def _masks(visit: Visit) -> bool:
    """Whether the random numbers become 0 or 1 by a fixed rate, and then choose or multiply."""
    node, scope = visit
    rate = next(iter(visit.operands), None) if node.op_type == "Bernoulli" else None
    if rate and rate.from_data:  # that is sampling
        return False
    waiting = [(name, node.op_type == "Bernoulli") for name in node.outputs]
    for name, is_binary in islice(waiting, _MAX_STEPS * 4):
        for reader, position in node.graph.readers.get(name, ()):
            others = [scope.lookup(other) for other in reader.inputs if other != name]
            traits = traits_of(reader)
            if any(other and other.from_data for other in others):
                if is_binary and (
                    reader.op_type == "Mul" or (reader.op_type, position) == ("Where", 0)
                ):
                    return True
            elif traits.elementwise or position in traits.moves:
                decides = reader.op_type.startswith(("Less", "Greater", "Floor", "Round"))
                waiting += ((result, is_binary or decides) for result in reader.outputs)
    return False


TRAINING_MODE = Rule(__name__, WARNING, check=check, cure=cure_in("training"))
