"""Changes to what is computed: opsets, functions, nodes, their attributes and their wiring."""

from __future__ import annotations

from collections.abc import Iterator

from onnxdoctor.diff import attributes, rewrites
from onnxdoctor.diff.alignment import Alignment
from onnxdoctor.diff.flow import Flow, Kind, Op, Ref
from onnxdoctor.diff.pairing import reads_alike
from onnxdoctor.diff.results import Change, Level
from onnxdoctor.diff.rewrites import Rewrite, is_unpaired, operand_pairs
from onnxdoctor.diff.stored import Weights


def changes(alignment: Alignment, weights: Weights) -> Iterator[Change]:
    yield from _opsets(alignment)
    yield from _functions(alignment)
    found = [rewrite for pair in alignment.graphs for rewrite in rewrites.rewrites(*pair)]
    wiring = _Wiring(found, weights)
    for a, b in alignment.graphs[1:]:
        yield from _signature(a, b)
    settings: dict[tuple[Kind, Kind], list[str]] = {}  # a cache of attribute differences
    has_swaps = len(weights.pairs) < len(weights.met)
    for ours, theirs in alignment.pairs:
        for what in _edits(ours, theirs, settings):
            places, pattern = (ours.location(), theirs.location()), f"{ours.op_type}: {what}"
            yield Change(Level.STRUCTURE, *places, f"{ours.title}: {what}", pattern)
        if has_swaps or not reads_alike(ours, theirs):
            yield from wiring.changes(ours, theirs)
    yield from map(rewrites.describe, found)


def _opsets(alignment: Alignment) -> Iterator[Change]:
    """Yields the changes of opset versions.

    A function's own import is reported only if it changed differently from the model's. An import
    that is added or removed for the domain of local functions is left out, since the functions' own
    changes are reported.
    """
    a, b = alignment.a.graph, alignment.b.graph
    local = {key[0] for model in alignment.models for key in model.functions} - {""}
    bodies = [(x.graph, y.graph) for x, y in alignment.functions if x and y]
    for ours, theirs in ((a, b), *bodies):
        for domain in dict.fromkeys([*ours.opsets, *theirs.opsets]):
            old, new = ours.opsets.get(domain), theirs.opsets.get(domain)
            follows = (old, new) == (a.opsets.get(domain), b.opsets.get(domain))
            one_sided = None in (old, new)
            if old == new or (one_sided and domain in local):
                continue
            if ours is not a and (follows or one_sided):
                continue
            name = f"the opset of `{domain or 'ai.onnx'}`"
            name += "" if ours is a else f" in function `{ours.role}`"
            if one_sided:
                verb = "added" if old is None else "removed"
                message, pattern = f"{name}, version {old or new}, was {verb}", f"opset {verb}"
            else:
                message = pattern = f"{name}: {old} -> {new}"
            before = None if old is None else ours.location()
            after = None if new is None else theirs.location()
            yield Change(Level.STRUCTURE, before, after, message, pattern)


def _functions(alignment: Alignment) -> Iterator[Change]:
    for a, b in alignment.functions:
        places = a.graph.location() if a else None, b.graph.location() if b else None
        if a and b:
            ours, theirs = (attributes.function_defaults(flow.graph) for flow in (a, b))
            for name in sorted({*ours, *theirs}):
                old, new = ours.get(name), theirs.get(name)
                if not attributes.equal(old, new):
                    what = f"the default of {name}: {attributes.transition(old, new, name)}"
                    text = f"function `{a.graph.role}`: {what}"
                    yield Change(Level.STRUCTURE, *places, text, "function default changed")
        elif only := a or b:
            verb = "removed" if a else "added"
            text = f"function `{only.graph.role}` was {verb}"
            yield Change(Level.STRUCTURE, *places, text, f"function {verb}")


def _signature(a: Flow, b: Flow) -> Iterator[Change]:
    for role, ours, theirs in (("inputs", a.inputs, b.inputs), ("outputs", a.outputs, b.outputs)):
        if len(ours) != len(theirs):
            what = f"{role}: {len(ours)} -> {len(theirs)}"
            places = a.graph.location(), b.graph.location()
            yield Change(Level.STRUCTURE, *places, f"{' › '.join(a.graph.trail)}: {what}", what)


def _edits(a: Op, b: Op, settings: dict[tuple[Kind, Kind], list[str]]) -> list[str]:
    x, y, kinds = a.node, b.node, (a.kind, b.kind)
    if x is None or y is None:
        return []
    if kinds not in settings:
        settings[kinds] = [*attributes.differences(x, a.attributes, y, b.attributes)]
    found = settings[kinds].copy()
    old, new = len(x.outputs) - x.outputs.count(""), len(y.outputs) - y.outputs.count("")
    if old != new:
        found.append(f"outputs: {old} -> {new}")
    if a.bodies or b.bodies:
        found += [f"{role}: a subgraph -> unset" for role in a.bodies if role not in b.bodies]
        found += [f"{role}: unset -> a subgraph" for role in b.bodies if role not in a.bodies]
    return found


class _Wiring:
    """Finds the nodes that read other values than before.

    A node does not count as rewired if the nodes that produce its input were merely rewritten.
    """

    def __init__(self, found: list[Rewrite], weights: Weights) -> None:
        self._weights = weights
        # For each rewritten node, all the values that its side of the rewrite reads.
        self._intake: dict[Op, set[Ref]] = {}
        for rewrite in found:
            for ops in (rewrite.old, rewrite.new):
                intake = {ref for op in ops for _, ref in op.sources()}
                self._intake |= dict.fromkeys(ops, intake)

    def changes(self, a: Op, b: Op) -> Iterator[Change]:
        moved = [
            f"{f'input {slot} ' if a.node else ''}{_moved(old, new)}"
            for slot, (old, new) in enumerate(operand_pairs(a, b))
            if not self._is_same(old, new)
        ]
        if moved:
            message = f"{a.title} was rewired: {'; '.join(moved)}"
            yield Change(
                Level.STRUCTURE, a.location(), b.location(), message, f"{a.op_type} rewired"
            )

    def _is_same(self, old: Ref | None, new: Ref | None) -> bool:
        if is_unpaired(old) or is_unpaired(new):
            return self._is_rewritten(old, new) or self._is_rewritten(new, old)
        if old is None or new is None:
            return old is new
        if old.op.weight and new.op.weight:
            return not self._weights.is_swap(old.op, new.op)
        return old.partner == new

    def _is_rewritten(self, made: Ref | None, other: Ref | None) -> bool:
        """Whether `made` comes from a rewrite that explains why the other model reads `other`."""
        if made is None or not is_unpaired(made):
            return False
        if other is None or other.partner is None:
            return True
        is_merged = made.op.label == other.op.label  # duplicate nodes were merged into one
        return is_merged or other.partner in self._intake.get(made.op, ())


def _moved(old: Ref | None, new: Ref | None) -> str:
    """Says how a node's input changed. Two values of one name are told apart by their producers."""
    if old is None or new is None or old.name != new.name:
        now, then = (f"`{ref.name}`" if ref else "absent" for ref in (new, old))
        return f"is {now}, and was {then}"
    if (now := _maker(new)) != (then := _maker(old)):
        return f"`{new.name}` comes from {now}, and came from {then}"
    heir = f"; the old one is now `{old.partner.name}`" if old.partner else ""
    return f"is another value of the name `{new.name}`{heir}"


def _maker(ref: Ref) -> str:
    if ref.op.node:
        return ref.op.node.short_label
    return "an initializer" if ref.op.weight else "an input"
