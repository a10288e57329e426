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
from onnxdoctor.targets.runtimes.onnxruntime.fusions import failed_fusions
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
        self.label = f"onnxruntime {self._release}"
        if name.provider != CPU:
            short = name.provider.removesuffix("ExecutionProvider")
            self.label += f" ({self._device.name if self._device else short})"

    def judge(self, analysis: Analysis) -> Iterator[Remark]:
        release, nodes = self._release, operations(analysis)
        yield from releases.too_new(analysis.model, release, self.label)
        if self.name.provider == CPU:
            yield Remark(Concern.SUMMARY, self._oldest(analysis, nodes))
        if release < self._known[0]:
            yield not_checked("kernels", f"they are known from onnxruntime {self._known[0]} on")
        elif self.name.provider != CPU and self._device is None:
            yield not_checked("kernels", f"those of {self.name.provider} are not known")
        else:
            cpu, device = CpuProvider(release), self._device and Accelerator(self._device, release)
            session = self._session(cpu, device)
            yield from session.judge(analysis, _in_release(analysis, nodes, release))
            if device is None:
                yield from failed_fusions(analysis, release, self.label, cpu.coverage.inexact)

    def _session(self, cpu: CpuProvider, device: Accelerator | None = None) -> DefaultSession:
        has_library = any(map(is_library, self.custom_ops))
        return DefaultSession(self.label, cpu, device, has_library, cpu.coverage.inexact)

    def _oldest(self, analysis: Analysis, nodes: list[Operation]) -> str:
        first = releases.oldest_for(analysis.model)
        for release in (known for known in self._known if first and known >= first):
            cpu = CpuProvider(release)
            seen = self._session(cpu).nodes(_in_release(analysis, nodes, release))
            is_fused = not any(failed_fusions(analysis, release, "", None))
            if is_fused and all(found is None or found.basis for found in map(cpu.obstacle, seen)):
                is_faulty = any(f.is_failure or f.rule.at_load for f in analysis.findings)
                what = "the nodes that have no fault" if is_faulty else "the model"
                message = f"the oldest onnxruntime that runs {what} is {release}"
                if first != release == self._known[0]:
                    message += f" or earlier: its IR version and opsets load from {first} on"
                return message
        return f"no onnxruntime from {self._known[0]} to {self._known[-1]} runs the model"


def _in_release(analysis: Analysis, nodes: list[Operation], release: Release) -> list[Operation]:
    if release < FOLDS_IFS and any(graph.owners for graph in analysis.model.graphs):
        return operations(analysis, folds_ifs=False)
    return nodes


TARGET = OnnxRuntimeTarget
