"""Chooses the nodes that the HTML page draws for a difference, in each of the two models."""

from __future__ import annotations

from onnxdoctor.core.excerpts import Focus
from onnxdoctor.diff.results import Change, Discrepancy


def foci(found: Change | Discrepancy) -> tuple[Focus, Focus]:
    """Gives the nodes to draw in the first model and in the second.

    A model that lacks an added or removed node shows the place where the other model has it.
    """
    whole = found.nodes if isinstance(found, Change) else None
    a, b = whole or ((at,) if at else () for at in (found.a, found.b))
    return Focus(a or b, is_foreign=not a), Focus(b or a, is_foreign=not b)
