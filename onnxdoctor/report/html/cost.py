"""What a model costs, and how that changed."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.core.cost import FIGURES, Amount, ModelCost, Portion
from onnxdoctor.core.inferred import InferResult
from onnxdoctor.core.results import ModelResult
from onnxdoctor.report import cost_text as words
from onnxdoctor.report.html.content import Datum, Panel, Row, Tile, figure, literal
from onnxdoctor.report.text import place
from onnxdoctor.support.wording import byte_size, magnitude

_IN_A_BATCH = ("parameters", "weight_bytes", "macs")
COLUMNS = tuple(FIGURES[name] for name in _IN_A_BATCH)


def cost_in(result: ModelResult) -> ModelCost | None:
    return result.cost if isinstance(result, InferResult) else None


def cost_cells(cost: ModelCost | None) -> list[Datum]:
    """For a model's row among those of a batch."""
    if cost is None:
        return [figure(None)] * len(COLUMNS)
    amounts = ((name, cost.figures[name]) for name in _IN_A_BATCH)
    return [figure(found.example, words.amount(name, found)) for name, found in amounts]


def cost_tiles(cost: ModelCost) -> list[Tile]:
    return [Tile(words.amount(name, found), FIGURES[name]) for name, found in cost.figures.items()]


def cost_panels(cost: ModelCost) -> list[Panel]:
    rows = [
        (FIGURES[name], _amount(name, found), literal(_in_full(found, exact)))
        for (name, found), (_, exact) in zip(cost.figures.items(), words.figures(cost), strict=True)
    ]
    said = [f"* For example, at {words.example(cost.example_sizes)}."] * bool(cost.example_sizes)
    if cost.peak_at:
        said.append(f"Activations peak at {place('', cost.peak_at)}.")
    said += (f"Not counted: {words.left_out(entry)}" for entry in cost.uncounted)
    said += (f"Note: {note}" for note in cost.notes)
    top = max(cost.weight_bytes_by_type.values(), default=0) or 1
    types = [
        (literal(dtype), figure(size, byte_size(size), size / top))
        for dtype, size in cost.weight_bytes_by_type.items()
    ]
    return [
        Panel("Cost", ("", "amount", "exactly"), rows, said, is_wide=True),
        _portions("module", cost.modules if cost.modules[1:] else (), cost)._replace(is_wide=True),
        _portions("operator", cost.operators, cost),
        Panel("Weights by type", ("type", "size"), types),
    ]


def _amount(name: str, found: Amount | None) -> Datum:
    return Datum(words.amount(name, found) if found else "none", "number")


def _in_full(found: Amount, exact: str) -> str:
    if isinstance(found.counted, str):
        return exact
    is_known = found.is_whole or found.counted
    return exact.replace(str(found.counted), f"{found.counted:,}") if is_known else ""


def _portions(title: str, portions: Sequence[Portion], cost: ModelCost) -> Panel:
    most_work = max((p.example_macs for p in portions), default=0) or 1
    most_bytes = max((p.weight_bytes for p in portions), default=0) or 1
    rows: list[Row] = [
        (
            literal(p.name),
            figure(p.parameters, magnitude(p.parameters)),
            figure(p.weight_bytes, byte_size(p.weight_bytes), p.weight_bytes / most_bytes),
            figure(p.example_macs, magnitude(p.example_macs), p.example_macs / most_work),
        )
        for p in portions
    ]
    work = "MACs" + "*" * isinstance(cost.figures["macs"].counted, str)
    return Panel(f"Cost by {title}", (title, "parameters", "weights", work), rows)


def cost_change(a: ModelCost, b: ModelCost) -> Panel:
    rows = []
    for name in (name for name in FIGURES if name in a.figures or name in b.figures):
        old, new = a.figures.get(name), b.figures.get(name)
        moved = (
            words.change_ratio(old, new).strip(" ()")
            if old and new and old.example != new.example
            else ""
        )
        rows.append((FIGURES[name], _amount(name, old), _amount(name, new), Datum(moved, "number")))
    sizes = dict.fromkeys(words.example(c.example_sizes) for c in (a, b) if c.example_sizes)
    said = [f"* For example, at {' → '.join(sizes)}."] * bool(sizes)
    return Panel("Cost", ("", "A", "B", "change"), rows, said)
