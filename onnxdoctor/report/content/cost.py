"""What a model costs to store and to run, and how that differs between two models."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from onnxdoctor.core.cost import FIGURES, Amount, ModelCost, Portion, Uncounted, spelled
from onnxdoctor.core.diagnostics import place
from onnxdoctor.core.sections import (
    Cell,
    Kind,
    Section,
    Sentence,
    Table,
    code,
    essential,
    notes,
    number,
    section,
)
from onnxdoctor.report.document import Tile
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import byte_size, magnitude, percent, plural, series

MAX_FORMULA = 170  # characters
MAX_MODULES, MAX_OPERATORS, MAX_NOTES = 14, 6, 6
LEAST_SHARE = 1e-4  # a smaller share of the work is not printed

_IN_A_BATCH = ("parameters", "weight_bytes", "macs")


def sections(cost: ModelCost, view: View) -> Iterator[Section]:
    is_whole = view.is_full or view.form == "concise"
    rows = [
        (FIGURES[name], _amount(name, found), _exactly(name, found, is_whole=is_whole))
        for name, found in cost.figures.items()
    ]
    caveats = [essential("not counted", _left_out(entry)) for entry in cost.uncounted]
    caveats += notes(cost.notes)
    if not is_whole and (rest := len(caveats) - MAX_NOTES) > 0:
        caveats[MAX_NOTES:] = [Sentence(f"… and {rest:,} more: --all shows them.")]
    table = Table(("", "amount", "exactly"), rows, line="{0}: {2}")
    yield section("Cost", table, *_remarks(cost), *caveats)
    if len(cost.modules) > 1:
        yield _portions("module", cost.modules, cost, None if view.is_full else MAX_MODULES)
    yield _portions("operator", cost.operators, cost, None if view.is_full else MAX_OPERATORS)


def columns(cost: ModelCost) -> dict[str, Cell]:
    return {FIGURES[name]: _amount(name, cost.figures[name]) for name in _IN_A_BATCH}


def tiles(cost: ModelCost) -> list[Tile]:
    return [Tile(_amount(name, found).text, FIGURES[name]) for name, found in cost.figures.items()]


def _amount(figure: str, found: Amount | None) -> Cell:
    """The rounded figure. A star marks one that holds only at the example sizes."""
    if found is None:
        return number(None, "none")
    text = spelled(figure, found.example) + ("*" if isinstance(found.counted, str) else "")
    if not found.is_whole:
        text = f"at least {text}" if found.example else "not known"
    return number(found.example, text)


def _exactly(figure: str, found: Amount, *, is_whole: bool) -> Cell:
    """The figure as a whole number or a formula."""
    if not is_whole and len(str(found.counted)) > MAX_FORMULA:
        return Cell("--all shows its formula")
    unit = " bytes" if "bytes" in figure else ""
    return code(f"{'' if found.is_whole else 'at least '}{found.counted}{unit}")


def _remarks(cost: ModelCost) -> Iterator[Sentence]:
    if cost.example_sizes:
        sizes = _example(cost.example_sizes)
        yield Sentence(f"* For example, at {sizes}. --dim and --input-shape pin sizes.")
    types = [(t, n) for t, n in cost.weight_bytes_by_type.items() if n * 1000 >= cost.weight_bytes]
    if types[1:]:
        yield Sentence(f"The weights are {series(f'{byte_size(n)} of {t}' for t, n in types)}.")
    elif types:
        yield Sentence(f"The weights are {types[0][0]}.")
    if cost.peak_at:
        yield Sentence(f"The activations peak at {place('', cost.peak_at)}.")


def _example(sizes: Mapping[str, int]) -> str:
    return series((f"{name}={size}" for name, size in sizes.items()), limit=6)


def _left_out(entry: Uncounted) -> str:
    more = f" and {plural(entry.nodes - 1, 'more node')}" if entry.nodes > 1 else ""
    where = " › ".join(entry.location.trail) or "the main graph"
    return f"the {FIGURES[entry.figure]} of {where}{more}: {entry.reason}"


def _portions(
    title: str, portions: Sequence[Portion], cost: ModelCost, limit: int | None
) -> Section:
    """The shares are of the work, or of the weights if the model has no work that is counted."""
    work = cost.figures["macs"]

    def of_weights(portion: Portion) -> float:
        return portion.weight_bytes / max(cost.weight_bytes, 1)

    def share(portion: Portion) -> float:
        return portion.example_macs / work.example if work.example else of_weights(portion)

    shown = list(portions)
    if limit and len(portions) > limit:
        heaviest = set(sorted(portions, key=lambda p: -share(p) - of_weights(p))[: limit - 1])
        shown, rest = ([p for p in portions if (p in heaviest) is side] for side in (True, False))
        parameters, stored = sum(p.parameters for p in rest), sum(p.weight_bytes for p in rest)
        macs = sum(p.example_macs for p in rest)
        shown.append(Portion(f"… {len(rest):,} more", parameters, stored, 0, macs))
    top = max(map(share, shown), default=0) or 1
    rows = [
        [
            code(p.name),
            number(p.parameters, magnitude(p.parameters) if p.parameters else ""),
            *([] if limit else [number(p.weight_bytes, byte_size(p.weight_bytes))]),
            number(p.example_macs, magnitude(p.example_macs) if p.example_macs else ""),
            number(share(p), percent(share(p)) if share(p) >= LEAST_SHARE else "", share(p) / top),
        ]
        for p in shown
    ]
    macs_header = "MACs*" if isinstance(work.counted, str) else "MACs"
    header = (title, "params", *([] if limit else ["weights"]), macs_header, "share")
    return section(f"Cost by {title}", Table(header, rows, limit=None, has_long_names=True))


def comparison(a: ModelCost, b: ModelCost, view: View) -> Section:
    """A short report has only the figures that moved."""
    rows = []
    for name, label in FIGURES.items():
        old, new = a.figures.get(name), b.figures.get(name)
        before, after = _amount(name, old), _amount(name, new)
        has_moved = before.text != after.text and not _is_noise(name, old, new)
        if has_moved or (view.is_full and (old or new)):
            change = _change(old, new) if old and new and has_moved else ""
            rows.append((label, before, after, Cell(change, Kind.NUMBER)))
    table = Table(("", "A", "B", "change"), rows, line="cost: {0} {1} → {2}, {3}")
    if not any(cell.text.endswith("*") for row in rows for cell in row[1:3]):
        return section("Cost", table)
    differ = any(b.example_sizes.get(name, n) != n for name, n in a.example_sizes.items())
    sides = [a.example_sizes, b.example_sizes] if differ else [a.example_sizes | b.example_sizes]
    return section("Cost", table, essential("", f"* At {' → '.join(map(_example, sides))}."))


def _is_noise(figure: str, old: Amount | None, new: Amount | None) -> bool:
    """Whether the peak moved by less than 1%, as any change in the order of nodes can make it."""
    if figure != "peak_activation_bytes" or not (old and new) or old.is_whole != new.is_whole:
        return False
    return 100 * abs(new.example - old.example) < old.example


def _change(old: Amount, new: Amount) -> str:
    if not (old.is_whole and new.is_whole and 0 < old.example < 1e300 and new.example < 1e300):
        return ""
    change = new.example / old.example - 1
    return f"{change:+.{0 if abs(change) >= 0.1 else 1}%}"
