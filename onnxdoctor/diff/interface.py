"""Changes to inputs and outputs, and whether a caller of the old model can use the new one."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from enum import IntEnum

from onnxdoctor.core.valuetypes import (
    MapType,
    OptionalType,
    SequenceType,
    Size,
    TensorType,
    ValueType,
)
from onnxdoctor.diff.alignment import Alignment
from onnxdoctor.diff.flow import Op
from onnxdoctor.diff.results import Change, Level
from onnxdoctor.inference.inputs import OVERRIDABLE_SINCE_IR
from onnxdoctor.inference.symbols import is_placeholder
from onnxdoctor.model.graph import Model
from onnxdoctor.model.types import declared_types
from onnxdoctor.support.wording import quoted


class Effect(IntEnum):
    """What a change in the declared type of an input or output means for callers."""

    NONE = 0
    RELABELLED = 1  # only the name of a dimension changed
    REDECLARED = 2  # an output is described more or less precisely
    COMPATIBLE = 3
    BREAKING = 4


_HARMLESS = {
    Effect.RELABELLED: (Level.NAMES, "has other dimension names"),
    Effect.REDECLARED: (Level.METADATA, "is declared otherwise"),
}


def changes(alignment: Alignment, renamed_weights: Collection[tuple[str, str]]) -> Iterator[Change]:
    a, b = alignment.a, alignment.b
    sizes = _Sizes(alignment)
    for role, ours, theirs in (("input", a.inputs, b.inputs), ("output", a.outputs, b.outputs)):
        old, new = declared_types(a.graph, role), declared_types(b.graph, role)
        for op in ours:
            before = old[op.name]
            if op.partner is None:
                yield _change(op, None, role, "was removed", f": {before or '?'}")
                continue
            if op.name != op.partner.name:
                yield _change(op, op.partner, role, "was renamed", f" to `{op.partner.name}`")
            after = new[op.partner.name]
            if effect := sizes.effect(before, after, role):
                yield _retyped(op, role, f": {before or '?'} -> {after or '?'}", effect)
        for op in theirs:
            if op.partner is None:
                kind = new[op.name]
                needed = role == "input" and not isinstance(kind, OptionalType)
                yield _change(None, op, role, "was added", f": {kind or '?'}", breaking=needed)
        yield from _reordering(ours, theirs, role)
    yield from _defaults(alignment, renamed_weights)


def _change(
    a: Op | None, b: Op | None, role: str, what: str, detail: str, *, breaking: bool = True
) -> Change:
    subject = a or b
    assert subject is not None
    places = a.location() if a else None, b.location() if b else None
    message = f"the {role} `{subject.name}` {what}{detail}"
    return Change(Level.INTERFACE, *places, message, f"{role} {what}", breaking)


def _retyped(op: Op, role: str, detail: str, effect: Effect) -> Change:
    if effect not in _HARMLESS:
        breaking = effect is Effect.BREAKING
        return _change(op, op.partner, role, "changed type", detail, breaking=breaking)
    level, what = _HARMLESS[effect]
    return _change(op, op.partner, role, what, detail)._replace(level=level, breaking=None)


def _reordering(ours: list[Op], theirs: list[Op], role: str) -> Iterator[Change]:
    kept = [op.partner for op in ours if op.partner]
    # Outputs are also fetched by position, so one that is put in before others moves them.
    now = theirs[: len(kept)] if role == "output" else [op for op in theirs if op.partner]
    if kept != now:
        order = f"the {role}s are now in the order {quoted(op.name for op in theirs)}"
        places = ours[0].flow.graph.location(), theirs[0].flow.graph.location()
        yield Change(Level.INTERFACE, *places, order, f"{role}s reordered", role == "output")


def _overridable(model: Model) -> list[str]:
    allowed = model.proto.ir_version >= OVERRIDABLE_SINCE_IR
    return [name for name in model.main.inputs if allowed and name in model.main.stored]


def _defaults(alignment: Alignment, renamed: Collection[tuple[str, str]]) -> Iterator[Change]:
    """Yields the changes to inputs that have a default value.

    Some exporters list every weight as such an input, so a renamed weight is not reported here.
    """
    a, b = alignment.models
    ours, theirs = dict.fromkeys(_overridable(a)), dict.fromkeys(_overridable(b))
    moved = [(old, new) for old, new in renamed if old in ours and new in theirs]
    gone, come = {old for old, _ in moved} | {*theirs}, {new for _, new in moved} | {*ours}
    old_inputs, new_inputs = {*a.main.inputs}, {*b.main.inputs}
    for name in (name for name in ours if name not in gone):
        stays = name in new_inputs
        what = "lost its default" if stays else "with a default was removed"
        after = b.main.location(name) if stays else None
        text = f"the input `{name}` {what}"
        yield Change(Level.INTERFACE, a.main.location(name), after, text, f"input {what}", True)
    for name in (name for name in theirs if name not in come):
        was = name in old_inputs
        what = "now has a default" if was else "with a default was added"
        before = a.main.location(name) if was else None
        text = f"the input `{name}` {what}"
        yield Change(Level.INTERFACE, before, b.main.location(name), text, f"input {what}", False)


class _Sizes:
    """Compares declared types. A dimension's name matters only for which axes it makes equal."""

    def __init__(self, alignment: Alignment) -> None:
        # For each dimension name of the new inputs, the old size of the first axis that has it.
        self._tied: dict[str, Size] = {}
        self._dynamic = {
            dim.dim_param
            for model in alignment.models
            for declared in model.proto.graph.input
            for dim in declared.type.tensor_type.shape.dim
        }

    def effect(self, a: ValueType | None, b: ValueType | None, role: str) -> Effect:
        if a is None or b is None:
            return Effect.NONE if a == b else self._vaguer(b is None, role)
        if isinstance(a, TensorType) and isinstance(b, TensorType):
            return self._tensor(a, b, role)
        if isinstance(a, MapType) and isinstance(b, MapType) and a.key == b.key:
            return self.effect(a.value, b.value, role)
        if isinstance(a, SequenceType | OptionalType) and isinstance(b, type(a)):
            return self.effect(a.elem, b.elem, role)
        wide, narrow = (b, a) if role == "input" else (a, b)
        lenient = isinstance(wide, OptionalType) and wide.elem == narrow
        return Effect.COMPATIBLE if lenient else Effect.BREAKING

    def _vaguer(self, new_is_vaguer: bool, role: str) -> Effect:
        if role == "output":
            return Effect.REDECLARED
        return Effect.COMPATIBLE if new_is_vaguer else Effect.BREAKING

    def _tensor(self, a: TensorType, b: TensorType, role: str) -> Effect:
        if (a.dtype, a.sparse) != (b.dtype, b.sparse):
            return Effect.BREAKING
        if a.shape is None or b.shape is None:
            return Effect.NONE if a == b else self._vaguer(b.shape is None, role)
        if len(a.shape) != len(b.shape):
            return Effect.BREAKING
        pairs = zip(a.shape, b.shape, strict=True)
        return max((self._size(x, y, role) for x, y in pairs), default=Effect.NONE)

    def _size(self, a: Size, b: Size, role: str) -> Effect:
        ties = role == "input" and isinstance(b, str) and not is_placeholder(b)
        if ties and self._tied.setdefault(str(b), a) != a:
            return Effect.BREAKING  # two sizes that were free must now be equal
        if a == b:
            return Effect.NONE
        if isinstance(a, int) and isinstance(b, int):
            return Effect.BREAKING
        if not isinstance(a, int) and not isinstance(b, int):
            return Effect.RELABELLED
        if role == "output" and {a, b} & self._dynamic:
            # The size follows an input's, and the change to that input says whether callers break.
            return Effect.COMPATIBLE
        return self._vaguer(isinstance(a, int), role)
