"""onnxruntime: the limits of each release, and the kernels of the installed one."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from onnxdoctor.core.target_names import TargetName
from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.custom import is_library
from onnxdoctor.model.graph import Node
from onnxdoctor.support.wording import plural
from onnxdoctor.targets.runtimes.onnxruntime import kernels, releases
from onnxdoctor.targets.target import Obstacle, Versions


class OnnxRuntimeTarget:
    def __init__(self, name: TargetName, custom_ops: Sequence[Path]) -> None:
        self._name, self._has_library = name, any(map(is_library, custom_ops))
        self.label, self.newest = releases.label(name.version), releases.limits(name.version)

    def oldest_for(self, needed: Versions) -> str | None:
        release = releases.oldest_for(needed)
        return release and f"onnxruntime {release}"

    def obstacles(self, analysis: Analysis) -> Iterator[tuple[Visit, Obstacle]]:
        if kernels.why_unknown(self._name) is None:
            yield from kernels.obstacles(analysis, self._name, has_library=self._has_library)

    def unchecked(self, analysis: Analysis) -> Iterator[tuple[str, Node | None]]:
        if reason := kernels.why_unknown(self._name):
            yield f"kernels not checked: {reason}", None
        elif untyped := kernels.untyped_nodes(analysis):
            yield (
                f"kernels not checked for {plural(len(untyped), 'node')} of unknown types",
                untyped[0],
            )
        if self._has_library:
            yield "kernels not checked for custom operators: a library does not list them", None


TARGET = OnnxRuntimeTarget
