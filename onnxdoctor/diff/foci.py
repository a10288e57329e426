"""What a page draws of each side of a diff."""

from __future__ import annotations

from onnxdoctor.core.excerpts import Focus
from onnxdoctor.diff.results import Change, Discrepancy


def foci(found: Change | Discrepancy) -> tuple[Focus, Focus]:
    """The side that lacks a node shows the place where the other has it."""
    whole = found.nodes if isinstance(found, Change) else None
    a, b = whole or ((at,) if at else () for at in (found.a, found.b))
    return Focus(a or b, is_foreign=not a), Focus(b or a, is_foreign=not b)
