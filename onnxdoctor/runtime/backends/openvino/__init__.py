"""OpenVINO on the CPU. The optional extra `openvino` installs it."""

from dataclasses import dataclass
from importlib.util import find_spec

from onnxdoctor.core.target_names import TargetName
from onnxdoctor.model.release_table import Release
from onnxdoctor.runtime.backend import Backend, Session
from onnxdoctor.runtime.worker.messages import Portable
from onnxdoctor.support.errors import DoctorError


@dataclass(frozen=True)
class OpenVino(Backend):
    name = "openvino"

    threads: int = 0  # 0 lets OpenVINO choose

    def __str__(self) -> str:
        return "OpenVINO"

    def open(self, model: Portable) -> Session:
        if find_spec("openvino") is None:
            raise DoctorError("`--backend openvino` needs OpenVINO: pip install openvino")
        from onnxdoctor.runtime.backends.openvino.session import OpenVinoSession

        return OpenVinoSession(model, self.threads)

    @property
    def target(self) -> TargetName | None:
        from importlib import metadata

        found = next(iter(metadata.distributions(name=self.name)), None)
        return TargetName(self.name, Release.parse(found.version), "") if found else None

    @property
    def widens_float16(self) -> bool:
        return True

    @property
    def keeps_its_memory(self) -> bool:
        return True


BACKEND = OpenVino()
