"""onnxruntime, on any of its providers. A release other than the installed one is fetched."""

from dataclasses import dataclass
from importlib.util import find_spec

from onnxdoctor.core.target_names import CPU, TargetName
from onnxdoctor.model.ort_api import installed_release
from onnxdoctor.model.release_table import Release
from onnxdoctor.runtime.backend import Backend, Session
from onnxdoctor.runtime.worker.messages import Portable
from onnxdoctor.support.errors import DoctorError


@dataclass(frozen=True)
class OnnxRuntime(Backend):
    name = "onnxruntime"

    release: str | None = None  # None means the installed release
    provider: str = CPU
    optimization: str = "all"
    threads: int = 0  # 0 lets onnxruntime choose
    disabled_passes: tuple[str, ...] = ()  # optimisers and rewrite rules, as in "DivMulFusion"

    def __str__(self) -> str:
        provider = self.provider.removesuffix("ExecutionProvider")
        return f"{self.spelled.replace('==', ' ')} ({provider}, optimization {self.optimization})"

    @property
    def _other_release(self) -> str | None:
        """The release to run in a separate environment, or None if the installed one is used."""
        return (
            None
            if self.release is None or self.release == str(installed_release())
            else self.release
        )

    @property
    def is_ready(self) -> bool:
        from onnxdoctor.runtime.backends.onnxruntime import releases

        return self._other_release is None or releases.is_fetched(self._other_release)

    def fetch(self) -> None:
        if self._other_release:
            from onnxdoctor.runtime.backends.onnxruntime import releases

            releases.fetch(self._other_release)

    def open(self, model: Portable) -> Session:
        if self._other_release:
            from onnxdoctor.runtime.backends.onnxruntime import elsewhere, releases
            from onnxdoctor.runtime.worker.hosted import HostedSession

            self.require_ready()
            python = releases.python_of(self._other_release)
            return HostedSession(python, lambda: elsewhere.Environment(python), model, self.options)
        if find_spec("onnxruntime") is None:
            raise DoctorError("onnxruntime is not installed: pip install onnxruntime")
        from onnxdoctor.runtime.backends.onnxruntime.session import OrtSession

        return OrtSession(model, self.options)

    @property
    def target(self) -> TargetName:
        return TargetName(
            self.name,
            Release.parse(self.release) if self.release else installed_release(),
            self.provider,
        )

    @property
    def widens_float16(self) -> bool:
        return self.provider == CPU

    @property
    def keeps_its_memory(self) -> bool:
        # A fetched release runs in a process whose memory is not measured.
        return not self._other_release


BACKEND = OnnxRuntime()
