"""What `infer --cost` shows of a model at a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from rich.text import Text

from onnxdoctor.core.cost import FIGURES, ModelCost, Portion, spelled
from onnxdoctor.report import cost_text as words
from onnxdoctor.report.screen import Screen, bar, styled
from onnxdoctor.support.wording import byte_size, magnitude, percent, series

MARGIN = 22  # the column of labels
MAX_FORMULA = 170  # characters
MAX_MODULES, MAX_OPERATORS, MAX_NOTES = 14, 6, 6
BAR_WIDTH = 10


def show_cost(screen: Screen, cost: ModelCost, *, every: bool) -> None:
    for figure, amount in cost.figures.items():
        lead = Text(f"  {FIGURES[figure]}".ljust(MARGIN), "bold")
        screen.paragraph(_headline(cost, figure), lead)
        if isinstance(formula := amount.counted, str):
            fits = every or len(formula) <= MAX_FORMULA
            screen.paragraph(
                styled(formula if fits else "--all shows its formula", "dim"), " " * MARGIN
            )
    screen.line()
    if cost.example_sizes:
        sizes = words.example(cost.example_sizes)
        screen.paragraph(f"* For example, at {sizes}. --dim and --input-shape pin sizes.", "  ", 4)
        screen.line()
    if len(cost.modules) > 1:
        _show_portions(screen, "module", cost.modules, cost, None if every else MAX_MODULES)
    _show_portions(screen, "operator", cost.operators, cost, None if every else MAX_OPERATORS)
    remarks = [("not counted", words.left_out(entry)) for entry in cost.uncounted]
    remarks += (("note", note) for note in cost.notes)
    for label, text in remarks[: None if every else MAX_NOTES]:
        screen.paragraph(text, Text(f"{label}: ", "bold"), indent=4)
    if remarks:
        screen.line()


def _headline(cost: ModelCost, figure: str) -> str:
    amount = cost.figures[figure]
    text = words.amount(figure, amount)
    if figure == "weight_bytes":
        types = list(cost.weight_bytes_by_type.items())
        main = [(dtype, n) for dtype, n in types if n * 1000 >= amount.example]
        if len(main) == 1:
            return f"{text} of {main[0][0]}"
        return f"{text}: {series(f'{byte_size(n)} {dtype}' for dtype, n in main)}".rstrip(": ")
    if figure == "peak_activation_bytes" and cost.peak_at:
        return f"{text}, at {cost.peak_at.trail[-1]}"
    is_rounded = isinstance(amount.counted, int) and spelled(figure, amount.counted)[-1].isalpha()
    return f"{text} ({amount.counted:,})" if is_rounded and "bytes" not in figure else text


def _show_portions(
    screen: Screen, title: str, portions: Sequence[Portion], cost: ModelCost, limit: int | None
) -> None:
    """The bars are of work, or of weights where there is none."""
    if not portions:
        return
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
    top = max(map(share, shown)) or 1
    rows = [
        (
            portion.name,
            magnitude(portion.parameters) if portion.parameters else "",
            magnitude(portion.example_macs) if portion.example_macs else "",
            percent(share(portion)) if share(portion) >= 1e-4 else "",
            bar(share(portion) / top, BAR_WIDTH),
        )
        for portion in shown
    ]
    header = (title, "params", "MACs" + "*" * isinstance(work.counted, str), "share", "")
    screen.table(header, rows, shorten=(0,))
    screen.line()
