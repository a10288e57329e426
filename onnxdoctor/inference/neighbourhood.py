"""Cuts the few nodes that explain a finding out of a model, with the types between them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.excerpts import Arrow, Box, BoxKind, Excerpt, Focus
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.describe import describe, describe_content
from onnxdoctor.model.attributes import value_of
from onnxdoctor.model.findings import ALSO_HOLDS
from onnxdoctor.model.graph import Node
from onnxdoctor.model.wiring import Port, Vertex, Wire, Wiring, maker
from onnxdoctor.support.wording import plural

MAX_FOCUS = 8  # nodes of one rewrite
MAX_NOTES = 3
MAX_OPERANDS, MAX_READERS = 4, 2  # of a node in focus
MAX_CONTEXT = 8  # boxes, past which only what the finding names is added
MAX_WAY = 5  # wires; a longer way keeps its ends
MAX_ATTRIBUTES, MAX_ELEMENTS = 4, 8


def cut(analysis: Analysis, wiring: Wiring, focus: Focus, other: Wiring) -> Excerpt | None:
    """None if it points at no node or value. `other` is the model that a foreign focus is in."""
    home = other if focus.is_foreign else wiring
    found = [*dict.fromkeys(v for at in focus.at[-MAX_FOCUS:] if (v := home.find(at)))]
    if focus.is_foreign:
        found = [*islice(_meeting_points(wiring, other, found), 1)]
    if not found:
        return None
    sketch = _Sketch(analysis, wiring, found)
    for number, note in enumerate(focus.notes[:MAX_NOTES], 1):
        sketch.follow_note(number, note)
    sketch.follow_to_output(focus.mentions)
    for name, is_dtype in focus.blamed[:MAX_NOTES]:
        sketch.follow_operand(name, is_dtype=is_dtype)
    sketch.surround()
    return sketch.excerpt(is_marked=not focus.is_foreign)


def _meeting_points(ours: Wiring, theirs: Wiring, lacking: Sequence[Vertex]) -> Iterator[Vertex]:
    """What makes, in our model, the values that their nodes read or write."""
    for vertex in lacking:
        for wire in (*theirs.incoming(vertex), *theirs.outgoing(vertex)):
            graph = ours.graph(wire.graph.location())
            if graph and graph.resolve(wire.name) and not _is_constant(wire.source):
                yield maker(graph, wire.name)


class _Sketch:
    def __init__(self, analysis: Analysis, wiring: Wiring, focus: Sequence[Vertex]) -> None:
        self._analysis, self._wiring, self._focus = analysis, wiring, focus
        self._centre = focus[0]
        self._shown = dict.fromkeys(focus)
        self._wires: dict[Wire, bool] = {}  # whether each is on the way
        self._roles: dict[Vertex, str] = {}
        self._notes: dict[Vertex, list[int]] = {}
        # What is left out between two wires, or before or after one vertex; and how much.
        self._skipped: dict[tuple[Wire, Wire], int] = {}
        self._crowds: list[tuple[Vertex | None, str, Vertex | None]] = []

    def follow_note(self, number: int, note: Related) -> None:
        at, centre = note.location, self._centre
        other = self._wiring.find(at) if at else None
        if at is None or other is None or note.message.startswith(ALSO_HOLDS):
            return
        if isinstance(other, Node) and at.value in other.inputs:
            other = maker(other.graph, at.value)
        self._shown[other] = None
        self._notes.setdefault(other, []).append(number)
        if other == centre or self._encloses(other):
            return
        if way := self._wiring.way(other, centre):
            self._mark(way, "suspect" if " may " in note.message else "cause", "symptom")
        elif way := self._wiring.way(centre, other):
            self._mark(way, "cause", "symptom")

    def _encloses(self, vertex: Vertex) -> bool:
        """A call or a loop is where the finding lies, and not what it leads to."""
        return isinstance(vertex, Node) and any(
            self._centre.graph in body.walk()
            for body in filter(None, (*vertex.subgraphs.values(), vertex.callee))
        )

    def follow_to_output(self, names: Sequence[str]) -> None:
        if any(role == "symptom" for v, role in self._roles.items() if v != self._centre):
            return
        main = self._analysis.model.main
        for name in [name for name in names if name in main.outputs][:1]:
            self._mark(self._wiring.way(self._centre, Port(main, name, True)), "cause", "symptom")

    def follow_operand(self, name: str, *, is_dtype: bool) -> None:
        """Back to where the element type or the shape that is at fault first appears."""

        def aspect(wire: Wire) -> str:
            return self._type(wire, describe).partition("[")[0 if is_dtype else 2]

        way = [wire for wire in self._wiring.incoming(self._centre) if wire.name == name][:1]
        if not way or self._roles.get(self._centre) == "symptom":  # a note has said where
            return
        wanted, seen = aspect(way[0]), {self._centre, way[0].source}
        while wanted and "?" not in wanted and "…" not in wanted:
            same = (w for w in self._wiring.incoming(way[-1].source) if aspect(w) == wanted)
            if (wire := next((w for w in same if w.source not in seen), None)) is None:
                break
            seen.add(wire.source)
            way.append(wire)
        self._mark(way[::-1], "origin", "")

    def _mark(self, way: list[Wire], first: str, last: str) -> None:
        if not way:
            return
        for vertex, role in ((way[0].source, first), (way[-1].target, last)):
            known = self._roles.get(vertex)
            is_between = {known, role} == {"cause", "symptom"}
            self._roles[vertex] = "" if is_between else known or role
        if len(way) > MAX_WAY:
            self._skipped[way[1], way[-2]] = len(way) - 3
            way = [way[0], way[-1]]
        for wire in way:
            self._add(wire, is_on_way=True)

    def _add(self, wire: Wire, *, is_on_way: bool = False) -> None:
        self._shown |= dict.fromkeys((wire.source, wire.target))
        self._wires[wire] = is_on_way or self._wires.get(wire, False)

    def surround(self) -> None:
        """All round the focus, and then further up while there is room."""
        for vertex in self._focus:
            is_alone = len(self._focus) == 1
            operands = self._wiring.incoming(vertex)
            if isinstance(vertex, Port) and not vertex.is_output:
                operands = operands[:1]  # of one call
            if rest := self._add_some(operands, MAX_OPERANDS if is_alone else 2):
                self._crowds.append((None, plural(rest, "more input"), vertex))
            readers = list(self._wiring.outgoing(vertex))
            if rest := self._add_some(readers, MAX_READERS if is_alone else 1):
                self._crowds.append((vertex, plural(rest, "more reader"), None))
        for wire in islice(self._further(), MAX_CONTEXT):
            if len(self._shown) < MAX_CONTEXT:
                self._add(wire)
        for vertex in list(self._shown):
            for wire in (*self._wiring.incoming(vertex), *self._wiring.returned(vertex)):
                if wire.source in self._shown:
                    self._add(wire)

    def _add_some(self, wires: Sequence[Wire], limit: int) -> int:
        """Gives the number that were left out."""
        new = [w for w in wires if not {w.source, w.target} <= self._shown.keys()]
        room = max(limit - len(wires) + len(new), 0)
        left_out = new[room:] if len(new) > room + 1 else []
        for wire in wires:
            if {wire.source, wire.target} <= self._shown.keys():
                self._add(wire)
        for wire in new[: len(new) - len(left_out)]:
            self._add(wire)
        return len(left_out)

    def _further(self) -> Iterator[Wire]:
        """What the operands are computed from, without weights and constants."""
        for operand in self._wiring.incoming(self._centre):
            if operand.source in self._shown:
                wires = self._wiring.incoming(operand.source)
                yield from [wire for wire in wires if not _is_constant(wire.source)][:2]

    def _type(self, wire: Wire, spell: Callable[..., str] = describe_content) -> str:
        value = self._analysis.value(wire.graph, wire.name)
        return spell(self._analysis.fact(value)) if value else "?"

    def excerpt(self, *, is_marked: bool) -> Excerpt:
        index: dict[Vertex | None, int] = {v: number for number, v in enumerate(self._shown)}
        boxes = [self._box(v, is_focus=is_marked and v in self._focus) for v in self._shown]
        arrows = [
            Arrow(index[w.source], index[w.target], w.name, self._type(w), is_on_way)
            for w, is_on_way in self._wires.items()
        ]
        for (first, last), count in self._skipped.items():
            gap, ends = len(boxes), (index[first.source], index[last.target])
            scope = boxes[ends[0]].scope if first.source.graph is last.target.graph else ""
            boxes.append(Box(BoxKind.GAP, plural(count, "step"), scope=scope))
            arrows.append(Arrow(ends[0], gap, first.name, self._type(first), True))
            arrows.append(Arrow(gap, ends[1], last.name, self._type(last), True))
        for source, words, target in self._crowds:
            gap = len(boxes)
            boxes.append(Box(BoxKind.GAP, words, scope=boxes[index[source or target]].scope))
            arrows.append(Arrow(index.get(source, gap), index.get(target, gap)))
        return Excerpt(tuple(boxes), tuple(arrows))

    def _box(self, vertex: Vertex, *, is_focus: bool) -> Box:
        role, notes = self._roles.get(vertex, ""), tuple(self._notes.get(vertex, ()))
        marks = (" › ".join(vertex.graph.trail), is_focus, role, notes)
        if isinstance(vertex, Port):
            return Box(kind := _kind(vertex), kind.value, vertex.name, *marks)
        shown = tuple(islice(_attributes(vertex), MAX_ATTRIBUTES if is_focus or notes else 0))
        return Box(BoxKind.NODE, vertex.op_type, vertex.name or f"#{vertex.index}", *marks, shown)


def _kind(port: Port) -> BoxKind:
    if port.is_output:
        return BoxKind.OUTPUT
    if port.name in port.graph.stored:
        return BoxKind.WEIGHT
    return BoxKind.INPUT if port.name in port.graph.given else BoxKind.MISSING


def _is_constant(vertex: Vertex) -> bool:
    if isinstance(vertex, Node):
        return vertex.op_type == "Constant"
    return _kind(vertex) is BoxKind.WEIGHT


def _attributes(node: Node) -> Iterator[str]:
    def spelled(value: object) -> str:
        return f"{value:g}" if isinstance(value, float) else str(value)

    for attribute in node.attributes:
        value = f"@{attribute.ref_attr_name}" if attribute.ref_attr_name else value_of(attribute)
        if isinstance(value, int | float | str):
            yield f"{attribute.name} = {spelled(value)[:100]}"
        elif isinstance(value, tuple) and all(isinstance(v, int | float) for v in value[:1]):
            shown = [*map(spelled, value[:MAX_ELEMENTS]), *["…"] * (len(value) > MAX_ELEMENTS)]
            yield f"{attribute.name} = [{', '.join(shown)}]"
