"""Reads an `.ort` file, by having onnxruntime write out the graph that it holds."""

from __future__ import annotations

import os
from pathlib import Path

from onnxdoctor.core.settings import DEFAULT_TIMEOUT
from onnxdoctor.model import reader
from onnxdoctor.model.graph import Model
from onnxdoctor.model.ort_format import ORT, is_ort_format
from onnxdoctor.runtime.worker import pool
from onnxdoctor.runtime.worker.messages import Failure
from onnxdoctor.support.errors import UnreadableError
from onnxdoctor.support.files import scratch_folder


def read_runnable(source: reader.Source) -> Model:
    """Reads a model from an ONNX file or from an `.ort` file.

    A run of the whole model loads the `.ort` file itself. The graph that is read from it serves to
    choose the inputs and to explain the run.
    """
    if not (isinstance(source, str | os.PathLike) and is_ort_format(path := Path(source))):
        return reader.read(source)
    worker = pool.acquire()
    with scratch_folder() as folder:
        graph = folder / "graph.onnx"
        try:
            request = "unpack", path.absolute(), graph
            answer = pool.ask(worker, DEFAULT_TIMEOUT, *request, memory_limit=None)
        finally:
            pool.release(worker)
        if isinstance(answer, Failure):
            cause = f"onnxruntime cannot read this file in the ORT format: {answer.message}"
            raise UnreadableError(cause, "convert it again, with the release that is installed")
        model = reader.read(graph.read_bytes())
    model.origin, model.is_as_stored = model.origin._replace(path=path, form=ORT), True
    return model
