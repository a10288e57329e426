"""onnx's reference evaluator."""

from dataclasses import dataclass

from onnxdoctor.runtime.backend import Backend, Session
from onnxdoctor.runtime.worker.messages import Portable


@dataclass(frozen=True)
class ReferenceBackend(Backend):
    name = "reference"

    def __str__(self) -> str:
        return "the reference evaluator"

    def open(self, model: Portable) -> Session:
        from onnxdoctor.inference import custom
        from onnxdoctor.runtime.backends.reference.session import ReferenceSession

        with custom.loaded(self.custom_ops) as modules:
            return ReferenceSession(model, modules)


BACKEND = ReferenceBackend()
