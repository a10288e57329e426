"""The provider computes float16 nodes in float32, and casts their values there and back.

onnxruntime's CPU provider has few kernels for float16, so such a model does all the work of the
float32 one, and the casts too. `run --profile` reports the casts where they take time.

## How to mend it

Run the float32 model on this provider, or an int8 one. Float16 pays on a GPU.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.inference.kernels import Kernel
from onnxdoctor.lint.profiled import Profiled
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import plural

LEAST_SHARE = 0.03


def explain(run: Profiled) -> Iterator[Finding]:
    def is_widened(kernel: Kernel) -> bool:
        node = kernel.node
        first = (
            run.subject.analysis.value(node.graph, node.inputs[0]) if node and node.inputs else None
        )
        return kernel.dtype == "float32" and dtype_in(first) == "float16"

    widened = run.where(lambda kernel: kernel.op_type != "Cast" and is_widened(kernel))
    casts = run.where(lambda k: k.op_type == "Cast" and k.dtype in ("float16", "float32"))
    if widened and run.blames(casts, LEAST_SHARE):
        message = (
            f"{plural(len(widened), 'float16 node')} ran in float32, and casting takes "
            f"{run.cost(casts)}"
        )
        cure = "run the float32 model on this provider; float16 pays on a GPU"
        yield Finding(WIDENED_FLOAT16, message, cure, widened[0].node)


WIDENED_FLOAT16 = Rule(__name__, WARNING, explain=explain, order=3)
