"""What a rule of the family `speed` is given: a model, and what really ran of it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from onnxdoctor.inference.kernels import Kernel
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Node
from onnxdoctor.support.wording import duration, percent

LEAST_SHARE = 0.1  # of a run, for a cause to be worth a finding
LEAST_SECONDS = 5e-5  # below this, what a profile shows is mostly the profiler


@dataclass
class Profiled:
    subject: Subject
    kernels: Sequence[Kernel]
    provider: str | None = None  # that was asked for; None unless the runtime is onnxruntime
    fuses: bool = True  # whether the level of optimisation lets the runtime fuse nodes
    _explained: set[Kernel] = field(default_factory=set)

    def where(self, is_wanted: Callable[[Kernel], object]) -> list[Kernel]:
        """A kernel that an earlier finding accounts for is left out, so no time is blamed twice."""
        return [k for k in self.kernels if k not in self._explained and is_wanted(k)]

    def of(self, nodes: Iterable[Node]) -> list[Kernel]:
        wanted = {*nodes}
        return self.where(lambda kernel: kernel.node in wanted)

    @property
    def as_written(self) -> set[Node]:
        """The nodes that ran as the operator that they are, so were neither fused nor removed."""
        return {k.node for k in self.kernels if k.node and k.node.op_type == k.op_type}

    def cost(self, kernels: Collection[Kernel]) -> str:
        """As in "38% of the time (19 ms)"."""
        return f"{percent(self._share(kernels))} of the time ({duration(seconds_of(kernels))})"

    def blames(self, kernels: Collection[Kernel], least: float = LEAST_SHARE) -> bool:
        """Whether they take enough time for a finding. If so, no later rule sees them."""
        matters = seconds_of(kernels) >= LEAST_SECONDS and self._share(kernels) >= least
        self._explained.update(kernels if matters else ())
        return matters

    def _share(self, kernels: Collection[Kernel]) -> float:
        return seconds_of(kernels) / (seconds_of(self.kernels) or 1)


def seconds_of(kernels: Iterable[Kernel]) -> float:
    return sum(kernel.seconds for kernel in kernels)
