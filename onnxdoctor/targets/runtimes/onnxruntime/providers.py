"""The providers that take what they can of a graph, and leave the rest to the CPU."""

from __future__ import annotations

from typing import NamedTuple

from onnxdoctor.inference.axes import dtype_in, shape_in
from onnxdoctor.model.release_table import Release
from onnxdoctor.targets.coverage import Coverage
from onnxdoctor.targets.obstacle import Obstacle
from onnxdoctor.targets.operation import Operation, is_static
from onnxdoctor.targets.runtimes.onnxruntime.cpu import CpuProvider, expansion


class Device(NamedTuple):
    name: str
    table: str
    is_measured: bool = False  # its table is the registry of the real build
    compiles: bool = False  # it gets whole pieces, so even work on shapes can cut one
    max_rank: int | None = None
    max_size: int | None = None  # of an operand's axis
    needs_fixed_sizes: bool = False


DEVICES = {
    "CUDAExecutionProvider": Device("CUDA", "cuda", is_measured=True),
    "DmlExecutionProvider": Device("DirectML", "directml"),
    "CoreMLExecutionProvider": Device(
        "CoreML", "coreml", compiles=True, max_rank=5, max_size=16_384
    ),
    "NnapiExecutionProvider": Device("NNAPI", "nnapi", compiles=True, needs_fixed_sizes=True),
    "QNNExecutionProvider": Device("QNN", "qnn", compiles=True, needs_fixed_sizes=True),
}


class Accelerator:
    def __init__(self, device: Device, release: Release) -> None:
        self.device, self.coverage = device, Coverage.named(device.table, release)
        self.is_certain = device.is_measured and self.coverage.is_exact

    def is_concerned_with(self, node: Operation) -> bool:
        """A GPU's session keeps the arithmetic of shapes on the CPU by choice."""
        if node.is_folded:
            return False
        return self.device.compiles or not all(
            not value.from_data and dtype_in(value) in ("int64", "bool")
            for value in filter(None, node.results)
        )

    def obstacle(self, node: Operation, cpu: CpuProvider) -> Obstacle | None:
        found = self.coverage.obstacle(node) or self._unfit_shape(node)
        # A function is expanded only if no provider has a kernel for it.
        if found and cpu.missing_kernel(node) and (body := expansion(node)) is not None:
            inner = (self.obstacle(part, cpu) for part in body if self.is_concerned_with(part))
            first = next(filter(None, inner), None)
            return first and Obstacle(
                f"{first.message}, which {node.name} expands into", first.help
            )
        return found

    def _unfit_shape(self, node: Operation) -> Obstacle | None:
        most = self.device.max_rank
        for value in filter(None, (*node.operands, *node.results)):
            rank = len(shape_in(value))
            if most is not None and rank > most:
                message = f"takes rank {most} at most, and {node.name} has rank {rank} here"
                return Obstacle(message, "merge neighbouring axes, and drop those of size 1")
        limit = self.device.max_size
        for position, operand in enumerate(node.operands):
            longest = max((size for size in shape_in(operand) if isinstance(size, int)), default=0)
            if limit and longest > limit:
                message = f"takes no axis past {limit:,}, and {node.name} reads one of {longest:,}"
                return Obstacle(message, "split that operand along its long axis", position)
        if self.device.needs_fixed_sizes and not all(map(is_static, filter(None, node.operands))):
            return Obstacle(
                f"needs fixed sizes for {node.name}",
                "`onnxdoctor repair` with --dim or --input-shape writes a copy with fixed sizes",
            )
        return None
