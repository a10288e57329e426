"""One result for two folders, from the results for each pair of their graphs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from onnxdoctor.core.comparison import Coverage
from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.results import in_file, joined
from onnxdoctor.core.speed import Speed
from onnxdoctor.diff.results import Change, DiffResult, Discrepancy, Divergence, Level, Sensitivity
from onnxdoctor.pipeline.choosing import Paired


def as_one(parts: Sequence[DiffResult], paired: Paired) -> DiffResult:
    """Merges the results for the pairs of graphs, and prefixes places and outputs with the file."""
    if len(parts) == 1 and not any(paired.lone):
        return parts[0]
    named = [_in_files(part) for part in parts]
    ran = [part for part in named if part.outputs is not None]
    # An error that starts in the encoder is the one to explain first.
    worst = next((part for part in ran if not part.outputs_agree), named[0])
    ours, theirs = (joined(paired.labels[end], [p.models[end] for p in parts]) for end in (0, 1))
    return replace(
        worst,
        models=(ours, theirs),
        parts=tuple(parts),
        changes=(*_unpaired_files(paired), *(change for part in named for change in part.changes)),
        costs=None,
        speed=_total_speed([part.speed for part in parts]),
        task=next(filter(None, (part.task for part in parts)), None),
        sensitivity=_ranked([part.sensitivity for part in named]) or worst.sensitivity,
        compared=all(part.compared for part in parts),
        inputs=named[0].inputs,
        outputs={n: c for part in ran for n, c in (part.outputs or {}).items()} if ran else None,
        coverage=_covered([part.coverage for part in ran if part.coverage]),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _unpaired_files(paired: Paired) -> Iterator[Change]:
    """Yields a change for each file that only one of the folders has."""
    for end, paths in enumerate(paired.lone):
        for name in (Path(path).name for path in paths):
            a, b = (None, Location(name)) if end else (Location(name), None)
            said = f"the file `{name}` {'added' if end else 'removed'}"
            yield Change(Level.INTERFACE, a, b, said, said, breaking=not end)


def _in_files(part: DiffResult) -> DiffResult:
    ours, theirs = (Path(model.path).name for model in part.models)

    stem = Path(theirs if part.is_of_source else ours).stem

    def placed(found: Discrepancy) -> Discrepancy:
        return found._replace(
            a=found.a if part.is_of_source else in_file(ours, found.a), b=in_file(theirs, found.b)
        )

    def change(found: Change) -> Change:
        at = found.a or found.b
        is_placed = at and (at.op_type or at.value) and at.trail
        return found._replace(
            a=found.a and in_file(ours, found.a),
            b=found.b and in_file(theirs, found.b),
            message=found.message if is_placed else f"{ours} › {found.message}",
        )

    first, sources, profile = part.divergence
    costs = (
        cost._replace(location=in_file(ours, cost.location), b=in_file(theirs, cost.b))
        for cost in part.sensitivity.costs
    )
    return replace(
        part,
        changes=tuple(map(change, part.changes)),
        outputs=part.outputs and {f"{stem}/{n}": c for n, c in part.outputs.items()},
        divergence=Divergence(first and placed(first), tuple(map(placed, sources)), profile),
        sensitivity=part.sensitivity._replace(costs=tuple(costs)),
    )


def _ranked(each: Sequence[Sensitivity]) -> Sensitivity | None:
    """Merges the files' rankings of nodes into one.

    Gives None unless every ranking was measured on the final scores, since the shares of different
    files could not be compared otherwise.
    """
    found = [part for part in each if part.costs]
    totals = [part.divergence for part in found if part.divergence]
    if not found or len(totals) < len(found):
        return None
    costs = (
        cost._replace(share=cost.share * total / sum(totals))
        for part, total in zip(found, totals, strict=True)
        for cost in part.costs
    )
    ranked = tuple(sorted(costs, key=lambda cost: -cost.share))
    return Sensitivity(ranked, sum(p.nodes for p in found), sum(p.runs for p in found), sum(totals))


def _total_speed(each: Sequence[Speed | None]) -> Speed | None:
    """Gives the folder's speed: that of a whole reply if one was timed, else the graphs' sum."""
    timed = [speed for speed in each if speed]
    if whole := next((speed for speed in timed if speed.a.tokens or not each[1:]), None):
        return whole
    if len(timed) < len(each):
        return None
    from onnxdoctor.comparison.timing import added, compared  # imported late: it loads numpy

    return compared(added([speed.a for speed in timed]), added([speed.b for speed in timed]))


def _covered(each: Sequence[Coverage]) -> Coverage | None:
    if not each:
        return None
    return Coverage(
        min(found.samples for found in each),
        any(found.is_generated for found in each),
        tuple({size[0]: size for found in each for size in found.sizes}.values()),
        each[-1].padding,
        (sum(found.branches[0] for found in each), sum(found.branches[1] for found in each)),
        tuple(dict.fromkeys(gap for found in each for gap in found.gaps)),
        tuple(name for found in each for name in found.unproven),
    )
