"""The size, the time and the accuracy of a model before and after its repair."""

from __future__ import annotations

from collections.abc import Callable, Collection
from math import isfinite

from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.sections import Cell, Kind, Table
from onnxdoctor.repair.results import RepairResult
from onnxdoctor.support.wording import byte_size, duration, percent

Outputs = Collection[Comparison]


def table(result: RepairResult) -> Table | None:
    """A row that would be empty is left out."""
    sides = [figures for figures in (result.before, result.after) if figures]
    if not result.after and not result.standard:
        return None
    rows = {
        "size": [byte_size(side.size) for side in sides],
        "time per run, here": [duration(s.seconds) if s.seconds else "" for s in sides],
        "work in float16": _shares([side.float16_share for side in sides]),
        "work in integers": _shares([side.integer_share for side in sides]),
    }
    measures: dict[str, Callable[[Outputs], str]] = {
        "top-1 agreement": _top1,
        "KL divergence": _divergence,
        "largest error": _error,
    }
    if result.standard and "cosine" in result.standard.gate:
        measures["cosine"] = _cosine
    for label, measure in measures.items():
        rows[label] = [measure((side.outputs or {}).values()) for side in sides]
        rows[f"{label}, held out"] = [measure((side.held_out or {}).values()) for side in sides]
    cells = [
        [Cell(label), *(Cell(text, Kind.NUMBER) for text in texts)]
        for label, texts in rows.items()
        if any(texts)
    ]
    header = ("", "before", "after")[: len(sides) + 1]
    return Table(header, cells, None, "{0}: before {1}, after {2}" if sides[1:] else "{0}: {1}")


def _shares(shares: list[float | None]) -> list[str]:
    texts = ["" if share is None else f"{share:.0%}" for share in shares]
    return texts if {*texts} - {"", "0%"} else []


def _top1(outputs: Outputs) -> str:
    shares = [found.agreement.means[0] for found in outputs if found.agreement]
    return f"{min(shares):.1%}" if shares else ""


def _divergence(outputs: Outputs) -> str:
    means = (found.agreement.means[2] for found in outputs if found.agreement)
    known = [mean for mean in means if isfinite(mean)]  # an output of labels has no divergence
    return f"{max(known):.3g}" if known else ""


def _cosine(outputs: Outputs) -> str:
    cosines = [c.cosine for c in outputs if c.match is not None and c.cosine is not None]
    return f"{min(cosines):.5f}" if cosines else ""


def _error(outputs: Outputs) -> str:
    """The largest relative error of any output that was judged, on any sample."""
    judged = (found for found in outputs if found.match is not None)
    errors = [found.spread.worst_error if found.spread else found.error for found in judged]
    return percent(max(errors)) if errors else ""
