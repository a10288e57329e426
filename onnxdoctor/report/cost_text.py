"""What every form of a report says of a cost, and of a change in cost."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from onnxdoctor.core.cost import FIGURES, Amount, ModelCost, Uncounted, spelled
from onnxdoctor.support.wording import plural, series


def amount(figure: str, found: Amount, mark: str = "*") -> str:
    """With `mark` on a number that holds only at the example sizes."""
    text = spelled(figure, found.example) + mark * isinstance(found.counted, str)
    if found.is_whole:
        return text
    return f"at least {text}" if found.example else "not known"


def example(sizes: Mapping[str, int]) -> str:
    return series((f"{name}={size}" for name, size in sizes.items()), limit=6)


def left_out(entry: Uncounted) -> str:
    more = f" and {plural(entry.nodes - 1, 'more node')}" if entry.nodes > 1 else ""
    where = " › ".join(entry.location.trail) or "the main graph"
    return f"the {FIGURES[entry.figure]} of {where}{more}: {entry.reason}"


def figures(cost: ModelCost) -> Iterator[tuple[str, str]]:
    """Each in full: a whole number or a formula."""
    for figure, found in cost.figures.items():
        unit = " bytes" if "bytes" in figure else ""
        yield FIGURES[figure], f"{'' if found.is_whole else 'at least '}{found.counted}{unit}"


def changes(a: ModelCost, b: ModelCost, *, in_brief: bool = False) -> list[str]:
    """A line for each figure that moved and, unless `in_brief`, one for those that stayed."""
    lines, same, by_example = [], [], False
    for figure, label in FIGURES.items():
        old, new = a.figures.get(figure), b.figures.get(figure)
        before, after = (amount(figure, found, "") if found else "none" for found in (old, new))
        if old and new and old == new and old.is_whole and old.example:
            same.append(label)
        elif before != after and not _is_noise(figure, old, new):
            ratio = change_ratio(old, new) if old and new else ""
            lines.append(f"{label} {before} → {after}{ratio}")
            by_example |= any(found and isinstance(found.counted, str) for found in (old, new))
    if not lines:
        return []
    footing = [f"the same {series(same)}"] if same and not in_brief else []
    if by_example:
        clash = any(b.example_sizes.get(name, n) != n for name, n in a.example_sizes.items())
        sides = [a.example_sizes, b.example_sizes] if clash else [a.example_sizes | b.example_sizes]
        footing.insert(0, f"at {' → '.join(map(example, sides))}")
    return lines + footing


def _is_noise(figure: str, old: Amount | None, new: Amount | None) -> bool:
    """The peak moves a little with any change in the order of nodes."""
    if figure != "peak_activation_bytes" or not (old and new) or old.is_whole != new.is_whole:
        return False
    return 100 * abs(new.example - old.example) < old.example


def change_ratio(old: Amount, new: Amount) -> str:
    if not (old.is_whole and new.is_whole and 0 < old.example < 1e300 and new.example < 1e300):
        return ""
    change = new.example / old.example - 1
    return f" ({change:+.{0 if abs(change) >= 0.1 else 1}%})"
