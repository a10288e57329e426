"""The WebAssembly build of onnxruntime-web, run under Node. npm fetches it on first use."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from onnxdoctor.core.target_names import TargetName
from onnxdoctor.model.release_table import Release
from onnxdoctor.runtime.backend import Backend, Session
from onnxdoctor.runtime.worker import fetching
from onnxdoctor.runtime.worker.messages import Portable
from onnxdoctor.support.errors import DoctorError


@dataclass(frozen=True)
class OnnxRuntimeWeb(Backend):
    name = "onnxruntime-web"

    release: str | None = None  # None means the release that was newest when it was first fetched
    optimization: str = "all"
    threads: int = 0  # 0 is one thread, as on a page that is not cross-origin isolated

    def __str__(self) -> str:
        release = self._fetched_release or self.release or "latest"
        return f"{self.name} {release} (wasm, optimization {self.optimization})"

    @property
    def _folder(self) -> Path:
        return fetching.home(f"{self.name}-{self.release or 'latest'}")

    @property
    def _package(self) -> Path:
        return self._folder / "node_modules" / self.name

    @property
    def _fetched_release(self) -> str | None:
        described = self._package / "package.json"
        return str(json.loads(described.read_bytes())["version"]) if described.exists() else None

    @property
    def is_ready(self) -> bool:
        return bool(shutil.which("node") and self._fetched_release)

    def fetch(self) -> None:
        def program(name: str) -> str:
            if (found := shutil.which(name)) is None:
                raise DoctorError(
                    f"`--backend {self.name}` needs Node.js, and `{name}` is not on PATH"
                )
            return found

        def fill(folder: Path) -> None:
            wanted = f"{self.name}@{self.release or 'latest'}"
            options = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
            fetching.install(
                wanted, [program("npm"), "install", *options, "--prefix", folder, wanted], folder
            )

        program("node")
        what = f"{self.name} {self.release or '(the latest)'}, from your npm registry,"
        fetching.fetch(what, self._folder, lambda: self.is_ready, fill)

    def open(self, model: Portable) -> Session:
        from onnxdoctor.runtime.backends.onnxruntime_web.node import Node
        from onnxdoctor.runtime.worker.hosted import HostedSession

        self.require_ready()
        place = self._package, self.threads or 1
        return HostedSession(place, lambda: Node(*place), model, self.options)

    @property
    def target(self) -> TargetName:
        release = self._fetched_release or self.release
        return TargetName(self.name, Release.parse(release) if release else None, "wasm")

    @property
    def widens_float16(self) -> bool:
        return True


BACKEND = OnnxRuntimeWeb()
