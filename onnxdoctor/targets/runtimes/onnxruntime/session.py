"""What a default session makes of a model, on the CPU or with an accelerator before it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.model import schemas
from onnxdoctor.support.wording import plural
from onnxdoctor.targets import placement
from onnxdoctor.targets.folding import is_taken_out
from onnxdoctor.targets.obstacle import Obstacle
from onnxdoctor.targets.operation import Operation
from onnxdoctor.targets.runtimes.onnxruntime import releases
from onnxdoctor.targets.runtimes.onnxruntime.cpu import CpuProvider
from onnxdoctor.targets.runtimes.onnxruntime.providers import Accelerator
from onnxdoctor.targets.target import Remark, not_checked


@dataclass
class DefaultSession:
    label: str
    cpu: CpuProvider
    accelerator: Accelerator | None = None
    has_library: bool = False  # of custom operators
    basis: str | None = None  # why nothing is certain, if so

    def nodes(self, operations: Sequence[Operation]) -> Iterator[Operation]:
        """Those to judge. Past the newest opset, they say what stands in the way after that."""
        limits = releases.limits(self.cpu.coverage.release)
        for given in operations:
            node = given.at_most(limits.opsets.get(given.domain, given.opset)) if limits else given
            is_custom = node.domain not in schemas.latest_opsets()
            is_known = node.schema or (is_custom and not self.has_library)
            if is_known and not all(map(is_taken_out, node.visits)):
                yield node

    def judge(self, analysis: Analysis, operations: Sequence[Operation]) -> Iterator[Remark]:
        device, placed = self.accelerator, dict[Visit, Obstacle | None]()
        for node in self.nodes(operations):
            refusal, basis = self.cpu.obstacle(node), self.basis
            if device and not self.cpu.unknown(node):
                declined = device.obstacle(node, self.cpu)
                is_stuck = declined and refusal and not refusal.basis
                if not is_stuck and device.is_concerned_with(node):
                    placed |= {v: declined for v in node.visits if not is_taken_out(v)}
                refusal = refusal if declined else None
                if not device.is_certain:
                    basis = basis or device.coverage.documented
            if refusal:
                yield from self._with_later_release(refusal, node).remarks(self.label, node, basis)
        if device:
            yield from placement.fallbacks(analysis, placed, self.label, device.coverage.documented)
            yield device.coverage.never_run
        if untyped := [v for node in operations if not node.is_typed for v in node.visits]:
            what = f"kernels of {plural(len({v.node for v in untyped}), 'node')}"
            yield not_checked(what, "the types are not known", untyped[0])
        if self.basis:
            yield not_checked("what is particular to this release", "it has no table")
        if self.has_library:
            yield not_checked("kernels of custom operators", "a library does not list them")

    def _with_later_release(self, refusal: Obstacle, node: Operation) -> Obstacle:
        coverage = self.cpu.coverage
        for release in coverage.table.releases if self.cpu.is_native else ():
            if release > coverage.release and not CpuProvider(release).obstacle(node):
                return refusal._replace(help=f"{refusal.help}; or use onnxruntime {release}")
        return refusal
