"""Finds the exports among the models of a batch, and keeps the files of the chosen variant."""

from __future__ import annotations

import os
from collections.abc import Container, Sequence
from functools import cache
from typing import NamedTuple

from onnxdoctor.pipeline.layout import PLAIN, Folder, GraphFile, folder_at, is_of_variant, lead_of
from onnxdoctor.support.errors import DoctorError


class Export(NamedTuple):
    root: str
    lead: str  # the graph that speaks for it, spelt as in the batch


def exports_among(
    paths: Sequence[str], named: Container[str], variant: str | None
) -> dict[str, Export | None]:
    """The paths that stay, in their order. One that was `named` itself is a model of its own."""
    at, kept = cache(folder_at), dict[str, Export | None]()
    members: dict[str, dict[GraphFile, str]] = {}
    folders: dict[str, Folder] = {}
    for path in paths:
        folder = None if path in named else at(os.path.dirname(path) or os.curdir)
        if folder and folder.is_one_model:
            folders[folder.root] = folder
            if variant is None or is_of_variant(folder.file(path), variant):
                kept[path], members.setdefault(folder.root, {})[folder.file(path)] = None, path
        elif path in named or variant in (None, PLAIN) or _has_suffix(path, variant):
            kept[path] = None
    for root, files in members.items():
        kept |= dict.fromkeys(files.values(), Export(root, files[lead_of(files)]))
    if paths and not kept:
        for folder in folders.values():
            folder.of_variant(variant)  # it says which variants there are
        raise DoctorError(f"no model of the variant `{variant}` was found")
    return kept


def _has_suffix(path: str, variant: str | None) -> bool:
    return os.path.splitext(path)[0].endswith(f"_{variant}")
