"""Converting between floats and integers takes longer than the integer kernels that it serves.

Each quantised layer that stands alone needs its operands quantised and its result dequantised. For
a small layer, that costs more than integers can save. `run --profile` reports it.

## How to mend it

Quantise whole stretches of the network, or only its large layers. With the float model as
`--reference`, `repair --speed` times several ways, and that model too.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.kernels import CONVERSIONS
from onnxdoctor.lint.profiled import Profiled, seconds_of
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import duration

LEAST_SHARE = 0.15


def explain(run: Profiled) -> Iterator[Finding]:
    served = seconds_of(kernel for kernel in run.kernels if kernel.is_in_integers)
    kernels = run.where(lambda kernel: kernel.op_type in CONVERSIONS)
    if served and seconds_of(kernels) > served and run.blames(kernels, LEAST_SHARE):
        message = (
            f"converting to and from integers takes {run.cost(kernels)}, which is more than all "
            f"integer kernels take ({duration(served)})"
        )
        cure = "quantise only the large layers; `repair --speed` times several ways, and float too"
        yield Finding(COSTLY_CONVERSIONS, message, cure, kernels[0].node)


COSTLY_CONVERSIONS = Rule(__name__, WARNING, explain=explain, order=5)
