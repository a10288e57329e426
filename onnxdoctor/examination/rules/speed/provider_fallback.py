"""Nodes ran on the CPU, though another provider was asked for.

Each change of provider also copies tensors between the devices, and makes one wait for the other.
`run --profile --provider NAME` reports the nodes and the copies together. Arithmetic on shapes is
left out, since onnxruntime keeps that on the CPU on purpose.

## How to mend it

`check --target` says why a provider does not take a node, and `repair --target` rewrites some.
"""

from collections import Counter
from collections.abc import Iterator

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.core.target_names import CPU
from onnxdoctor.inference.kernels import Kernel
from onnxdoctor.lint.profiled import Profiled
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import plural, series

LEAST_SHARE = 0.05


def explain(run: Profiled) -> Iterator[Finding]:
    def is_on_shapes(kernel: Kernel) -> bool:
        node = kernel.node
        result = node and run.subject.analysis.value(node.graph, node.first_output or "")
        return bool(result and not result.from_data)

    if run.provider in (None, CPU):
        return
    copies = run.where(lambda kernel: kernel.op_type.startswith("Memcpy"))
    left = run.where(lambda k: k.provider == CPU and k not in copies and not is_on_shapes(k))
    if left and run.blames([*left, *copies], LEAST_SHARE):
        name = str(run.provider).removesuffix("ExecutionProvider")
        message = f"{plural(len(left), 'node')} ran on the CPU, not on {name}, for {run.cost(left)}"
        counts = Counter(kernel.op_type for kernel in left)
        notes = [f"they are {series(f'{count:,} {op_type}' for op_type, count in counts.items())}"]
        if copies:
            moved = plural(len(copies), "copy", "copies")
            notes.append(f"{moved} between the devices: {run.cost(copies)}")
        cure = (
            f"`onnxdoctor check --target onnxruntime:{name}` says why, for the providers it knows"
        )
        yield Finding(PROVIDER_FALLBACK, message, cure, left[0].node, notes=(*map(Related, notes),))


PROVIDER_FALLBACK = Rule(__name__, WARNING, explain=explain)
