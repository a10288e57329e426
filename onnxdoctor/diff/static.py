"""Every change between two models that can be found without running them."""

from __future__ import annotations

from typing import NamedTuple

from onnxdoctor.diff import cosmetic, interface, structure
from onnxdoctor.diff.alignment import Alignment, align
from onnxdoctor.diff.results import Change, Level
from onnxdoctor.diff.stored import Weights, name_of
from onnxdoctor.model.graph import Model


class StaticDiff(NamedTuple):
    alignment: Alignment
    weights: Weights
    changes: tuple[Change, ...]  # sorted by level, then in the order of the model's nodes


def compare(a: Model, b: Model) -> StaticDiff:
    alignment = align(a, b)
    weights = Weights(alignment)
    found = [
        *interface.changes(alignment, [(name_of(x), name_of(y)) for x, y in weights.renamed]),
        *structure.changes(alignment, weights),
        *weights.changes(),
        *cosmetic.names(alignment, weights),
        *cosmetic.metadata(alignment, weights),
    ]
    ranks = {level: rank for rank, level in enumerate(Level)}

    def position(change: Change) -> tuple[int, bool, int]:
        at = change.a or change.b
        assert at is not None
        inner = at.graph not in (None, a.main.path)
        return ranks[change.level], inner, -1 if inner or at.node_index is None else at.node_index

    return StaticDiff(alignment, weights, tuple(sorted(found, key=position)))
