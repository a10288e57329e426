"""The changes between two models, as cards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from onnxdoctor.core.sections import Tone
from onnxdoctor.diff.foci import foci
from onnxdoctor.diff.results import Change, DiffResult, Discrepancy, Level
from onnxdoctor.report.content.findings import pane
from onnxdoctor.report.document import Card, Pane
from onnxdoctor.report.grouping import MAX_ALIKE
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import folded, plural, quoted, series

MAX_LINES = 8  # of one level
MAX_LINES_BESIDE_BLAME = 2  # a ranking of nodes says more than the list of changes
MAX_COSMETIC = 4  # changes of names or metadata that are listed, and not only counted
MAX_PATTERNS = 3  # of names, in the line for a repeated edit

_COSMETIC = (Level.NAMES, Level.METADATA)


def real(result: DiffResult) -> list[Change]:
    """The changes that may alter what the model computes or how it is called."""
    return [change for change in result.changes if change.level not in _COSMETIC]


def groups(result: DiffResult, view: View) -> list[list[Card]]:
    found: list[list[Card]] = []
    for level in Level:
        if not (changes := [change for change in result.changes if change.level is level]):
            continue
        if view.is_page:
            found += _drawn(result, changes)
        elif view.everything:
            found += ([_card(change, told(change))] for change in changes)
        else:
            found += ([card] for card in _in_short(result, changes))
    return found


def _card(change: Change, message: str) -> Card:
    return Card(change.level, Tone(change.kind), message)


def _drawn(result: DiffResult, changes: Sequence[Change]) -> Iterator[list[Card]]:
    """A card for each change of one level. Those that repeat one edit form a group."""
    level = changes[0].level
    for edit in _by_edit(changes):
        cards = [_card(change, told(change)) for change in edit]
        if level not in _COSMETIC:
            pairs = zip(cards, edit, strict=True)
            cards = [card._replace(panes=panes(result, change)) for card, change in pairs]
        if len(edit) <= MAX_ALIKE or level is Level.INTERFACE:
            yield from ([card] for card in cards)
        else:
            yield cards


def panes(result: DiffResult, found: Change | Discrepancy) -> list[Pane]:
    labels = result.ways or [model.path for model in result.models]
    sides = zip("AB", labels, result.models, foci(found), strict=True)
    return [pane(model, focus, f"{side} · {label}") for side, label, model, focus in sides]


def _in_short(result: DiffResult, changes: Sequence[Change]) -> Iterator[Card]:
    """A few cards for all the changes of one level. A repeated edit is one card."""
    level = changes[0].level
    has_blame = len(result.divergence.sources) > 1 or bool(result.sensitivity.costs)
    if level in _COSMETIC and has_blame:
        return
    if level in _COSMETIC and (result.outputs or len(changes) > MAX_COSMETIC):
        yield Card(level, Tone.CHANGED, counts(changes))
        return
    limit = MAX_LINES_BESIDE_BLAME if has_blame else MAX_LINES
    edits = _by_edit(changes)
    # Each weight and each input gets a line of its own, for as long as there is room.
    has_room = level in (Level.WEIGHTS, Level.INTERFACE) and len(changes) <= limit
    most_apart = len(changes) if has_room else min(MAX_ALIKE, limit - 1)
    parts = [
        part
        for edit in edits
        for part in ([edit] if len(edit) > most_apart else [[change] for change in edit])
    ]
    if len(parts) > limit:
        parts = sorted(edits, key=lambda part: (not part[0].breaking, -len(part)))
    shown = parts if len(parts) <= limit else parts[: limit - 1]
    yield from (_card(part[0], _repeated(part)) for part in shown)
    if rest := len(changes) - sum(map(len, shown)):
        yield Card(level, Tone.CHANGED, f"and {plural(rest, 'more change')} (--all lists them)")


def told(change: Change) -> str:
    """A change's message, with the subgraph that it lies in and whether it breaks callers."""
    at = change.a or change.b
    inside = " › ".join(at.trail[:-1]) if at and (at.op_type or at.value) else ""
    text = f"{inside} › {change.message}" if inside else change.message
    return f"{text} (breaks callers)" if change.breaking else text


def _by_edit(changes: Iterable[Change]) -> list[list[Change]]:
    """Groups the changes that repeat one edit in several places."""
    edits: dict[tuple[str, bool], list[Change]] = {}
    for change in changes:
        edits.setdefault((change.pattern, bool(change.breaking)), []).append(change)
    return list(edits.values())


def _repeated(changes: list[Change]) -> str:
    first = changes[0]
    if len(changes) == 1:
        return told(first)
    text = f"{len(changes):,} × {first.pattern}{_where(changes)}"
    if moved := [(c.drift.largest, c.a.value) for c in changes if c.drift and c.a]:
        largest, name = max(moved, key=lambda entry: entry[0])
        text += f", by up to {largest:.3g} in `{name}`" if largest else ""
    return f"{text} (breaks callers)" if first.breaking else text


def _where(changes: list[Change]) -> str:
    """The places of a repeated edit, if a few patterns name them all.

    For inputs and outputs, the new type is added if all have the same.
    """
    places = filter(None, (change.a or change.b for change in changes))
    names = folded(filter(None, (at.node or at.value for at in places)))
    is_interface = changes[0].level is Level.INTERFACE
    most = MAX_PATTERNS if is_interface else 1
    if len(names) > most or sum(map(len, names.values())) < len(changes):
        return ""
    detail, *others = {change.message.partition(": ")[2] for change in changes}
    shared = f": {detail}" if is_interface and detail and not others else ""
    return f", at {quoted(names)}{shared}"


def counts(changes: Iterable[Change]) -> str:
    patterns = Counter(change.pattern.partition(":")[0] for change in changes)
    return series(
        (text if n == 1 else f"{n:,} × {text}" for text, n in patterns.most_common()), limit=3
    )
