"""onnxruntime: the limits of each release from 1.6 on, and the kernels of each from 1.16 on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from onnxdoctor.core.target_names import CPU, TargetName
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.custom import is_library
from onnxdoctor.model.ort_api import installed_release
from onnxdoctor.model.release_table import Release
from onnxdoctor.targets.coverage import Coverage
from onnxdoctor.targets.folding import operations
from onnxdoctor.targets.operation import Operation
from onnxdoctor.targets.runtimes.onnxruntime import releases
from onnxdoctor.targets.runtimes.onnxruntime.cpu import CpuProvider
from onnxdoctor.targets.runtimes.onnxruntime.providers import DEVICES, Accelerator
from onnxdoctor.targets.runtimes.onnxruntime.session import DefaultSession
from onnxdoctor.targets.target import Concern, Remark, Target, not_checked

FOLDS_IFS = Release(1, 17)  # and later


class OnnxRuntimeTarget(Target):
    def __init__(self, name: TargetName, custom_ops: Sequence[Path]) -> None:
        super().__init__(name, custom_ops)
        self._known = Coverage.named("onnxruntime", None).table.releases
        self._release = self.wanted or installed_release() or self._known[-1]
        self._device = DEVICES.get(name.provider)
        short = (
            self._device.name if self._device else name.provider.removesuffix("ExecutionProvider")
        )
        self.label = f"onnxruntime {self._release}" + (f" ({short})" * (name.provider != CPU))

    def judge(self, analysis: Analysis) -> Iterator[Remark]:
        release, nodes = self._release, operations(analysis)
        yield from releases.too_new(analysis.model, release, self.label)
        if self.name.provider == CPU:
            yield from self._oldest(analysis, nodes)
        if release < self._known[0]:
            yield not_checked("kernels", f"they are known from onnxruntime {self._known[0]} on")
        elif self.name.provider != CPU and self._device is None:
            yield not_checked("kernels", f"those of {self.name.provider} are not known")
        else:
            cpu, device = CpuProvider(release), self._device and Accelerator(self._device, release)
            session = self._session(cpu, device)
            yield from session.judge(analysis, _in_release(nodes, release))

    def _session(self, cpu: CpuProvider, device: Accelerator | None = None) -> DefaultSession:
        has_library = any(map(is_library, self.custom_ops))
        return DefaultSession(self.label, cpu, device, has_library, cpu.coverage.inexact)

    def _oldest(self, analysis: Analysis, nodes: list[Operation]) -> Iterator[Remark]:
        first = releases.oldest_for(analysis.model)
        if first is None or any(f.is_failure or f.rule.at_load for f in analysis.findings):
            return
        for release in (known for known in self._known if known >= first):
            cpu = CpuProvider(release)
            found = map(cpu.obstacle, self._session(cpu).nodes(_in_release(nodes, release)))
            if all(obstacle is None or obstacle.basis for obstacle in found):
                message = f"the oldest onnxruntime that runs the model is {release}"
                if first < release == self._known[0]:
                    message += f" or earlier: its IR version and opsets load from {first} on"
                yield Remark(Concern.SUMMARY, message)
                return


def _in_release(nodes: list[Operation], release: Release) -> list[Operation]:
    analysis = nodes[0].analysis if nodes else None
    if analysis and release < FOLDS_IFS and any(graph.owners for graph in analysis.model.graphs):
        return operations(analysis, folds_ifs=False)
    return nodes


TARGET = OnnxRuntimeTarget
