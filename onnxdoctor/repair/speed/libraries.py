"""Runs an optimiser or a quantiser in a worker process, and adapts the model that it returns."""

from __future__ import annotations

from itertools import count
from pathlib import Path
from typing import Any, Self

import psutil

from onnxdoctor.model import reader, tensors, writer
from onnxdoctor.model.graph import Model, canonical_domain
from onnxdoctor.model.store import replace_data
from onnxdoctor.repair.speed.candidate import NotMadeError
from onnxdoctor.repair.workspace import Workspace
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.remove import remove_where
from onnxdoctor.support.errors import DoctorError, UnreadableError
from onnxdoctor.support.worker import Worker, WorkerEndedError

# The share of the free memory past which the worker is stopped; a library loads the whole model,
# and can take twelve times its size.
MEMORY_SHARE = 0.8
_SERVICE = "onnxdoctor.repair.speed.tools:Tools"


class Libraries:
    """A context manager for the worker. Its results keep their weights in the scratch folder."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._numbers = workspace, count()
        self._worker: Worker | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._worker:
            self._worker.stop()

    def apply(self, tool: str, model: Model, *arguments: Any) -> Model:
        """Returns the model that `tool`, the name of a method of `Tools`, makes from `model`.

        Raises NotMadeError and OutOfTimeError.
        """
        workspace = self._workspace
        (folder := workspace.folder / f"candidate-{next(self._numbers)}").mkdir()
        source, target = folder / "source" / "model.onnx", folder / "model.onnx"
        if not (self._worker and self._worker.is_alive):
            self._worker = Worker(_SERVICE, str(workspace.folder))
        try:
            source.parent.mkdir()
            writer.write(with_named_nodes(model), source)
            limit = int(MEMORY_SHARE * psutil.virtual_memory().available)
            request = tool, source, target, *arguments
            self._worker.ask(workspace.require_time(), *request, memory_limit=limit)
            return self._in_place_of(model, target)
        except WorkerEndedError as error:
            workspace.require_time()
            raise NotMadeError(f"the library {error}") from None
        except (DoctorError, UnreadableError) as error:
            raise NotMadeError(str(error)) from None
        finally:
            for file in filter(Path.is_file, source.parent.iterdir()):
                file.unlink()

    def _in_place_of(self, model: Model, result: Path) -> Model:
        made = adopted(self._workspace, reader.read(result), model)
        graph, old = made.proto.graph, model.proto.graph
        # A library declares shapes under its own names, and not always correctly. So the inner
        # declarations are dropped, and the inputs and outputs get back the user's.
        for inner in made.graphs:
            del inner.proto.value_info[:]
        stated = {info.name: info for info in (*old.input, *old.output)}
        for info in (info for info in (*graph.input, *graph.output) if info.name in stated):
            info.CopyFrom(stated[info.name])
        used = {"", *(node.domain for node in made.nodes)}
        remove_where(made.proto.opset_import, lambda o: canonical_domain(o.domain) not in used)
        return Draft(made.reindexed()).done()  # the quantiser leaves subgraphs out of order


def with_named_nodes(model: Model) -> Model:
    """Returns a copy in which every node has a name, since the libraries tell nodes apart by it."""
    copy = model.copy()
    for node in copy.nodes:
        node.proto.name = node.name or node.first_output or ""
    return copy


def adopted(workspace: Workspace, other: Model, model: Model) -> Model:
    """Returns a copy of `other`, with the metadata of `model`, to be written in its place."""
    copy = other.copy()
    for tensor in (stored.proto for stored in tensors.stored_tensors(copy)):
        if not tensors.is_inline(tensor):
            borrowed = workspace.store.borrow(tensor, other)
            if borrowed.raw_data:
                replace_data(tensor, borrowed)
            else:
                tensor.CopyFrom(borrowed)
    del copy.proto.metadata_props[:]
    copy.proto.metadata_props.extend(model.proto.metadata_props)
    return Model(copy.proto, model.origin)
