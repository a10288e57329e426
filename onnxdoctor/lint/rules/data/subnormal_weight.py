"""A weight has many subnormal elements. Found by `check --weights` and by `run --profile`.

Weight decay can leave a pruned layer with numbers below 1.2e-38. They change no result, but Intel
processors compute with them many times slower. One such number holds up a whole vector of 8 or 16,
so a weight is reported where they are 1% of its elements or more.

## Example

```textproto --weights
ir_version: 10 opset_import { version: 21 }
graph {
  name: "g"
  node { op_type: "Neg" input: "w" output: "y" }
  initializer { name: "w" data_type: 1 dims: 2 float_data: [1e-40, 3e-41] }
  output { name: "y" type { tensor_type { elem_type: 1 shape { dim { dim_value: 2 } } } } }
}
```

## How to mend it

Set them to 0 before the export, or give onnxruntime `session.set_denormal_as_zero`.
`repair --speed` sets them to 0 if that is faster on this machine.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.profiled import Profiled
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.tensors import Stored
from onnxdoctor.support.wording import percent, plural

LEAST_SHARE = 0.01
_CURE = "set them to 0, or give onnxruntime `session.set_denormal_as_zero`"


def subnormal_weights(subject: Subject) -> Iterator[tuple[Stored, float]]:
    """Each with the share of its elements that are subnormal."""
    from onnxdoctor.model.statistics import subnormal_share  # it needs numpy

    shares = ((stored, subnormal_share(stored.proto, subject.model)) for stored in subject.tensors)
    return ((stored, share) for stored, share in shares if share >= LEAST_SHARE)


def check(subject: Subject) -> Iterator[Finding]:
    for stored, share in subnormal_weights(subject):
        message = (
            f"{percent(share)} of {stored.label} is subnormal, which is slow on Intel processors"
        )
        yield Finding(SUBNORMAL_WEIGHT, message, _CURE, stored.holder, stored.name or None)


def _readers(stored: Stored) -> list[Node]:
    holder = stored.holder
    graph = holder if isinstance(holder, Graph) else holder.graph
    names = [stored.name] if isinstance(holder, Graph) else holder.outputs
    return [reader for name in names for reader, _ in graph.readers.get(name, ())]


def explain(run: Profiled) -> Iterator[Finding]:
    weights = [stored for stored, _ in subnormal_weights(run.subject)]
    if run.blames(kernels := run.of(node for stored in weights for node in _readers(stored))):
        message = (
            f"the nodes that read {plural(len(weights), 'weight')} with subnormal numbers take "
            f"{run.cost(kernels)}; such numbers are slow on Intel processors"
        )
        yield Finding(SUBNORMAL_WEIGHT, message, _CURE, kernels[0].node)


SUBNORMAL_WEIGHT = Rule(__name__, WARNING, check=check, explain=explain, order=8, needs="weights")
