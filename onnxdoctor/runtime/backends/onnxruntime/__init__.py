"""onnxruntime, on any of its providers."""

from dataclasses import dataclass
from importlib.util import find_spec

from onnxdoctor.core.target_names import CPU, TargetName
from onnxdoctor.runtime.backend import Backend, Session
from onnxdoctor.runtime.messages import Portable
from onnxdoctor.support.errors import DoctorError


@dataclass(frozen=True)
class OnnxRuntime(Backend):
    name = "onnxruntime"

    provider: str = CPU
    optimization: str = "all"
    threads: int = 0  # 0 leaves it to onnxruntime
    disabled_passes: tuple[str, ...] = ()  # optimisers and rewrite rules, as in "DivMulFusion"

    def __str__(self) -> str:
        provider = self.provider.removesuffix("ExecutionProvider")
        return f"onnxruntime ({provider}, optimization {self.optimization})"

    def open(self, model: Portable) -> Session:
        if find_spec("onnxruntime") is None:
            raise DoctorError("onnxruntime is not installed: pip install onnxruntime")
        from onnxdoctor.runtime.backends.onnxruntime.session import OrtSession

        return OrtSession(model, self.options)

    @property
    def target(self) -> TargetName:
        return TargetName(self.name, None, self.provider)

    @property
    def widens_float16(self) -> bool:
        return self.provider == CPU

    @property
    def keeps_its_memory(self) -> bool:
        return True


BACKEND = OnnxRuntime()
