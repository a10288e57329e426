"""The stages that sentence-transformers lists in modules.json, to follow the graph."""

from pathlib import PurePosixPath
from typing import NamedTuple

from onnxdoctor.inference.roles import names
from onnxdoctor.pipeline.ends import Ends
from onnxdoctor.pipeline.settings_files import CONFIG, MODULES, SettingsFiles

POOLING, DENSE, NORMALIZE = "Pooling", "Dense", "Normalize"


class Stage(NamedTuple):
    kind: str  # the name of its class
    folder: str

    def file(self, name: str = CONFIG) -> str:
        return f"{self.folder}/{name}"


def stages_after_graph(settings: SettingsFiles) -> list[Stage]:
    listed = settings.content(MODULES)
    stages = [
        # The last step of the path alone, so that it cannot lead out of the folder.
        Stage(str(m.get("type")).rpartition(".")[2], PurePosixPath(str(m.get("path"))).name)
        for m in (listed if isinstance(listed, list) else ())
        if isinstance(m, dict)
    ]
    return [stage for stage in stages[1:] if stage.folder != ".."]


def stages_lacking(ends: Ends, settings: SettingsFiles) -> tuple[str, list[Stage]] | None:
    """The output at which the graph ends, and the listed stages that it does not hold.

    None if the graph gives no embedding, of the whole sample or of each token.
    """
    stages = stages_after_graph(settings)
    pooled = [n for n in ends.outputs if len(ends.shape(n)) == 2 and not names.POOLER.search(n)]
    if pooled:
        output = next(filter(names.EMBEDDINGS.search, pooled), pooled[0])
        width = ends.shape(output)[-1]
        for at, stage in enumerate(stages):
            taken = settings.value(stage.file(), "in_features")
            later = [settings.value(other.file(), "out_features") for other in stages[at:]]
            if stage.kind == DENSE and width == taken and width not in later:
                return output, stages[at:]
        return output, []
    of_tokens = (name for name in ends.outputs if len(ends.shape(name)) == 3)
    return next(((name, stages) for name in of_tokens), None)
