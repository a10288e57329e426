"""An export's folder in the place of a model."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import TypeVar

from onnxdoctor.api.showing import fails
from onnxdoctor.core.results import ModelResult, Pinnable, joined
from onnxdoctor.core.settings import Settings
from onnxdoctor.model.reader import Source
from onnxdoctor.pipeline import choosing
from onnxdoctor.pipeline.layout import folder_at, lead_of
from onnxdoctor.support.errors import DoctorError

Result = TypeVar("Result", bound=ModelResult)


def one_graph(model: Source, variant: str | None) -> Source:
    if isinstance(model, str | os.PathLike) and (variant or os.path.isdir(model)):
        return choosing.one_graph(os.fspath(model), variant)
    if variant:
        raise DoctorError("--variant chooses among the files of a folder, and none is named")
    return model


class Files:
    """The graphs that a call is about: those of a folder, or else the one model."""

    def __init__(self, model: Source, variant: str | None) -> None:
        is_folder = isinstance(model, str | os.PathLike) and os.path.isdir(model)
        self._root = (
            os.fspath(model) if isinstance(model, str | os.PathLike) and is_folder else None
        )
        self._lead: str | None = None
        if self._root is None:
            self.models: Sequence[Source] = [one_graph(model, variant)]
            return
        graphs, folder = choosing.graphs_of(self._root, variant), folder_at(self._root)
        graphs = [*folder.graphs] if folder and not variant else graphs
        self.models, self._lead = [graph.path for graph in graphs], lead_of(graphs).path

    def require_one(self, **outputs: object) -> None:
        for keyword in (keyword for keyword, given in outputs.items() if given and self.models[1:]):
            raise DoctorError(f"`{keyword}` takes one model, and `{self._root}` has several files")

    def examine(
        self,
        work: Callable[[Source, Settings], Result],
        settings_of: Callable[[Source], Settings],
        own: Settings,
    ) -> tuple[Result, tuple[Result, ...]]:
        """The result of the whole, and for a folder those of its files.

        The whole is the lead's result, with the diagnostics of all. `own` has the caller's pins.
        """
        results = []
        for model in self.models:
            settings = replace(settings_of(model), folder_lead=self._lead)
            result = work(model, settings)
            failing = fails(result, settings) or bool(getattr(result, "diff", None))
            results.append(replace(result, folder=self._root, fails_gate=failing))
        if known := [result.pinnable for result in results if result.pinnable is not None]:
            reduce(Pinnable.merged, known).require(own.dims, own.input_shapes)
        if self._root is None:
            return results[0], ()
        lead = next(result for result in results if result.path == self._lead)
        whole = replace(
            lead,
            path=self._root,
            diagnostics=joined(self._root, results).diagnostics,
            fails_gate=any(result.fails_gate for result in results),
        )
        return whole, tuple(results)
