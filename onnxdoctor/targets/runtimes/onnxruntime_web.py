"""onnxruntime in the browser. wasm and WebGPU share onnxruntime's core; WebGL is another engine."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from onnxdoctor.core.target_names import TargetName
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Model
from onnxdoctor.model.tensors import data_locations, needed_entries, stored_tensors
from onnxdoctor.support.wording import byte_size, quoted
from onnxdoctor.targets.coverage import Coverage
from onnxdoctor.targets.folding import operations
from onnxdoctor.targets.interface import unfit_ports
from onnxdoctor.targets.runtimes.onnxruntime import releases
from onnxdoctor.targets.runtimes.onnxruntime.cpu import CpuProvider
from onnxdoctor.targets.runtimes.onnxruntime.fusions import failed_fusions
from onnxdoctor.targets.runtimes.onnxruntime.providers import Accelerator, Device
from onnxdoctor.targets.runtimes.onnxruntime.session import DefaultSession
from onnxdoctor.targets.target import Concern, Remark, Target

MAX_FILE = 0x7FE00000  # Chrome's largest ArrayBuffer
MAX_MEMORY = 1 << 32  # of 32-bit WebAssembly
WEBGPU = Device("webgpu", "webgpu")
RETURNED = {dtype.name for dtype in dtypes.BY_NAME.values() if dtype.packing} | {"string"}
FED = RETURNED | {"int4", "uint4"}


class WebTarget(Target):
    def __init__(self, name: TargetName, custom_ops: Sequence[Path]) -> None:
        super().__init__(name, custom_ops)
        self._wasm = Coverage.named("wasm", self.wanted)
        self._release = self.wanted or self._wasm.release
        self.label = f"onnxruntime-web {self._release} ({name.provider})"

    def judge(self, analysis: Analysis) -> Iterator[Remark]:
        yield from self._too_large(analysis.model)
        if self.name.provider == "webgl":
            yield from self._on_webgl(analysis)
            return
        yield from self._data_files(analysis.model)
        is_gpu, basis = self.name.provider == WEBGPU.name, self._wasm.inexact
        cpu = CpuProvider(self._release, self._wasm)
        device = Accelerator(WEBGPU, self._release) if is_gpu else None
        session = DefaultSession(self.label, cpu, device, basis=basis)
        yield from releases.too_new(analysis.model, self._release, self.label)
        yield from unfit_ports(analysis, self.label, FED, RETURNED, basis)
        yield from session.judge(analysis, operations(analysis))
        yield from () if is_gpu else failed_fusions(analysis, self._release, self.label, basis)

    def _on_webgl(self, analysis: Analysis) -> Iterator[Remark]:
        """It folds nothing, and has no CPU to fall back on."""
        webgl = Coverage.named("webgl", self._release)
        yield from unfit_ports(analysis, self.label, RETURNED, RETURNED, webgl.documented)
        yield webgl.never_run
        for node in operations(analysis, folds_ifs=False):
            if found := webgl.obstacle(node):
                found = found._replace(help=f"{found.help}; or use the wasm backend")
                yield from found.remarks(self.label, node, webgl.documented)

    def _data_files(self, model: Model) -> Iterator[Remark]:
        if files := data_locations(model):
            yield Remark(
                Concern.DOUBT,
                f"{self.label} does not find the external data in {quoted(files)} by itself",
                "pass each file in the session's `externalData`, or save the model as one file",
                basis="the model loads only if the page that creates the session passes them",
                needs_one_file=True,
            )

    def _too_large(self, model: Model) -> Iterator[Remark]:
        tensors = (stored.proto for stored in stored_tensors(model))
        weights = sum(needed_entries(t) for t in tensors if t.data_type in dtypes.BY_CODE)
        # On a GPU, external weights need not lie in WebAssembly's memory.
        held = weights if self.name.provider == "wasm" else 0
        for what, size, most, remedy in (
            ("a file", model.origin.blob.length, MAX_FILE, "move the weights to external data"),
            ("weights", held, MAX_MEMORY, "quantize the weights, or use the webgpu backend"),
        ):
            if size > most:
                message = f"{self.label} takes {what} of {byte_size(most)}, not {byte_size(size)}"
                basis = "this rests on onnxruntime's page on large models, not on a run"
                yield Remark(Concern.DOUBT, message, remedy, basis=basis)


TARGET = WebTarget
