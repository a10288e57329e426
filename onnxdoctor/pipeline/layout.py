"""Recognises the folder of an export, and says which file plays which part.

Optimum, transformers.js, onnxruntime-genai and sentence-transformers all keep their graphs in the
folder or in `onnx/`, with settings beside them. No graph is opened here.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from onnxdoctor.pipeline.settings_files import GENAI, SettingsFiles
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import did_you_mean, quoted

PLAIN = "plain"  # the variant whose files have no suffix
SUBFOLDER = "onnx"


class Part(IntEnum):
    """In the order of preference for giving the answers."""

    MERGED = auto()  # a decoder with one branch for the first step and one for the later steps
    WHOLE = auto()
    DECODER = auto()  # of the first step, or of all steps
    LATER_STEPS = auto()  # a decoder that needs a cache
    ENCODER = auto()
    OTHER = auto()


FIRST_STEPS = (Part.MERGED, Part.DECODER, Part.WHOLE)

_PARTS = {  # a longer name stands before its prefix
    "decoder_model_merged": Part.MERGED,
    "decoder_with_past_model": Part.LATER_STEPS,
    "decoder_model": Part.DECODER,
    "encoder_model": Part.ENCODER,
    "model": Part.WHOLE,
}
_GRAPH = re.compile(r"(?i)(.+)\.onnx(txt)?")
_USUAL_SUFFIX = re.compile(r"(.+?)_((?:quantized|optimized|b?fp?16|q?u?int\d|q\d|bnb4|O\d).*)")


class GraphFile(NamedTuple):
    path: str
    part: Part
    stem: str  # its name without the variant
    variant: str

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


@dataclass(frozen=True)
class Folder:
    root: str
    graphs: tuple[GraphFile, ...]
    settings: SettingsFiles

    @property
    def variants(self) -> list[str]:
        return sorted({graph.variant for graph in self.graphs}, key=lambda v: (v != PLAIN, v))

    @property
    def is_one_model(self) -> bool:
        """If not, the graphs are unrelated, though the settings may still prepare their inputs."""
        return any(graph.part is not Part.OTHER for graph in self.graphs)

    def file(self, path: str) -> GraphFile:
        """The graph at this path, or one of no known part if the folder does not list it."""
        place = os.path.abspath(path)
        found = (graph for graph in self.graphs if os.path.abspath(graph.path) == place)
        return next(found, GraphFile(path, Part.OTHER, os.path.basename(path), PLAIN))

    def of_variant(self, variant: str | None) -> list[GraphFile]:
        """Without a name, those of the first variant. Raises DoctorError if there are none."""
        name = variant or self.variants[0]
        if found := [graph for graph in self.graphs if is_of_variant(graph, name)]:
            return found
        hint = did_you_mean(name, self.variants) or f"; it has {quoted(self.variants)}"
        raise DoctorError(f"`{self.root}` has no variant `{name}`{hint}")

    def partner(self, graph: GraphFile, *parts: Part) -> GraphFile | None:
        """The file that plays one of these parts for `graph`: of its variant, or else plain."""
        found = (other for other in self.graphs if other.part in parts)
        return min(
            found,
            key=lambda g: (g.variant != graph.variant, g.variant != PLAIN, parts.index(g.part)),
            default=None,
        )


def is_of_variant(graph: GraphFile, variant: str) -> bool:
    return graph.variant == variant or graph.variant.endswith(f"_{variant}")


def lead_of(graphs: Iterable[GraphFile]) -> GraphFile:
    """The graph that speaks for the folder: it gives the answers, and is held to the settings."""
    return min(graphs, key=lambda g: (g.part not in FIRST_STEPS, g.variant != PLAIN, g.part))


def folder_at(directory: str) -> Folder | None:
    """The export that this directory is, or is the `onnx` subfolder of."""
    directory = os.path.normpath(directory)
    roots = [directory]
    if os.path.basename(os.path.abspath(directory)) == SUBFOLDER:
        roots.insert(0, os.path.normpath(os.path.join(directory, os.pardir)))
    for root in roots:
        places = (root, os.path.normpath(os.path.join(root, SUBFOLDER)))
        if (settings := SettingsFiles(places)).describe_a_model:
            graphs = _classified([path for place in places for path in _graphs_in(place)], settings)
            return Folder(root, graphs, settings) if graphs else None
    # Optimum's names for the two halves say enough, even where the settings are missing.
    places = (directory, os.path.normpath(os.path.join(directory, SUBFOLDER)))
    paths = [path for place in places for path in _graphs_in(place)]
    halves = {_named_part(_stem(path), _PARTS)[0] for path in paths} - {Part.WHOLE, Part.OTHER}
    if len(halves) < 2:
        return None
    return Folder(roots[0], _classified(paths, SettingsFiles(())), SettingsFiles(places))


def folder_around(path: str) -> Folder | None:
    return folder_at(os.path.dirname(path) or os.curdir)


def _graphs_in(directory: str) -> list[str]:
    with suppress(OSError):
        names = sorted(filter(_GRAPH.fullmatch, os.listdir(directory)))
        return [os.path.normpath(os.path.join(directory, name)) for name in names]
    return []


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _classified(paths: Sequence[str], settings: SettingsFiles) -> tuple[GraphFile, ...]:
    parts = {
        _stem(named.value): part
        for side, part in (("decoder", Part.WHOLE), ("encoder", Part.ENCODER))
        if (named := settings.find(GENAI, f"model.{side}.filename", kind=str))
    } | _PARTS
    stems = {_stem(path) for path in paths}
    graphs = []
    for path in paths:
        part, stem = _named_part(_stem(path), parts)
        stem = _without_variant(stem, stems) if part is Part.OTHER else stem
        graphs.append(GraphFile(path, part, stem, _stem(path)[len(stem) + 1 :] or PLAIN))
    if len({graph.stem for graph in graphs}) == 1 and graphs[0].part is Part.OTHER:
        return tuple(graph._replace(part=Part.WHOLE) for graph in graphs)
    return tuple(graphs)


def _named_part(stem: str, parts: dict[str, Part]) -> tuple[Part, str]:
    """The part that a file's name starts with, and that start."""
    found = ((part, name) for name, part in parts.items() if f"{stem}_".startswith(f"{name}_"))
    return next(found, (Part.OTHER, stem))


def _without_variant(stem: str, stems: set[str]) -> str:
    """A suffix is one that exporters use, or what follows the whole name of another file."""
    if usual := _USUAL_SUFFIX.fullmatch(stem):
        return usual[1]
    starts = (stem[: cut.start()] for cut in re.finditer("_", stem))
    return next((start for start in starts if start in stems), stem)
