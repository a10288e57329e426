"""Which graphs of a folder a command means, when it works on one graph or on a pair."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from onnxdoctor.pipeline.layout import GraphFile, folder_around, folder_at
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import quoted


class Paired(NamedTuple):
    labels: tuple[str, str]  # of the two sides as wholes
    pairs: list[tuple[str, str]]
    lone: tuple[list[str], list[str]]  # the graphs of each side that the other has no match for


def graphs_of(path: str, variant: str | None) -> list[GraphFile]:
    if (folder := folder_at(path)) is None or not folder.is_one_model:
        raise DoctorError(f"`{path}` is a folder, and not that of one export; name a model in it")
    return folder.of_variant(variant)


def one_graph(path: str, variant: str | None) -> str:
    """The path itself, unless it is a folder."""
    if not os.path.isdir(path):
        if variant:
            raise DoctorError(
                f"--variant chooses among the files of a folder, and `{path}` is none"
            )
        return path
    first, *others = graphs = graphs_of(path, variant)
    if others:
        names = quoted((graph.path for graph in graphs), "or")
        raise DoctorError(f"`{path}` has several graphs, and this works on one; name {names}")
    return first.path


def paired(paths: Sequence[str], variants: Sequence[str]) -> Paired:
    """For `diff`: one or two paths, of which at least one is a folder, and up to two variants."""
    if len(variants) > 2 or (len(paths) == 1 and len(variants) == 2 and len({*variants}) == 1):
        raise DoctorError("give --variant once, or twice with different names")
    sides = [(paths[end], variants[end] if variants else None) for end in (0, -1)]
    ours, theirs = (_by_stem(*side) for side in sides)
    first, last = (f"{p} ({v})" if v and os.path.isdir(p) else p for p, v in sides)
    if len(ours) == len(theirs) == 1 and (paths[1:] or ours.keys() == theirs.keys()):
        return Paired((first, last), [*zip(ours.values(), theirs.values(), strict=True)], ([], []))
    pairs = [(path, theirs[stem]) for stem, path in ours.items() if stem in theirs]
    if not pairs:
        raise DoctorError(f"no graph of `{first}` has a namesake in `{last}`; name two files")
    # A variant need not have every graph, and a file that is named stands for itself alone.
    are_wholes = len(paths) == 2 and all(map(os.path.isdir, paths)) and len({*variants}) < 2
    only_ours = [path for stem, path in ours.items() if stem not in theirs and are_wholes]
    only_theirs = [path for stem, path in theirs.items() if stem not in ours and are_wholes]
    return Paired((first, last), pairs, (only_ours, only_theirs))


def _by_stem(path: str, variant: str | None) -> dict[str, str]:
    """An encoder comes first, since an error that starts there is passed on."""
    if os.path.isdir(path):
        graphs = sorted(graphs_of(path, variant), key=lambda graph: -graph.part)
        return {graph.stem: graph.path for graph in graphs}
    folder = folder_around(path)
    return {folder.file(path).stem if folder else path: path}
