"""An excerpt while it is being chosen, and its turn into plain data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from onnxdoctor.core.excerpts import Arrow, ArrowKind, Box, BoxKind, Excerpt
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.describe import describe_content
from onnxdoctor.inference.facts import Fact
from onnxdoctor.model.attributes import value_of
from onnxdoctor.model.graph import Node
from onnxdoctor.model.wiring import Port, Vertex, Wire
from onnxdoctor.support.wording import plural

MAX_WAY = 5  # wires; a longer way keeps its ends
MAX_PARALLEL = 4  # wires between two boxes
MAX_ATTRIBUTES, MAX_ELEMENTS, MAX_LETTERS = 4, 8, 100


class Sketch:
    def __init__(
        self, analysis: Analysis, shown: Iterable[Vertex], marked: Iterable[Vertex]
    ) -> None:
        self._analysis = analysis
        self.shown, self.marked = dict.fromkeys(shown), set(marked)
        self.roles: dict[Vertex, str] = {}
        self.passed_over: set[Vertex] = set()  # the middle of long ways
        self._wires: dict[Wire, bool] = {}  # whether each is on a way
        self._parallel: Counter[tuple[Vertex, Vertex]] = Counter()
        self._notes: dict[Vertex, list[int]] = {}
        self._skipped: dict[tuple[Wire, Wire], int] = {}  # the nodes of a way between two wires
        self._links: dict[tuple[Vertex, Vertex], str] = {}
        self._left_out: list[tuple[str, Vertex | None, Vertex | None]] = []

    def add(self, wire: Wire, *, is_on_way: bool = False) -> None:
        self.shown |= dict.fromkeys((wire.source, wire.target))
        self._parallel[wire.source, wire.target] += wire not in self._wires
        self._wires[wire] = is_on_way or self._wires.get(wire, False)

    def connect(self, wires: Iterable[Wire]) -> None:
        """Adds those that run between what is shown."""
        for wire in wires:
            is_between = wire.source in self.shown and wire.target in self.shown
            if is_between and self._parallel[wire.source, wire.target] < MAX_PARALLEL:
                self.add(wire)

    def link(self, source: Vertex, target: Vertex, words: str) -> None:
        """Shows that two things are related though no value passes between them."""
        self.shown |= dict.fromkeys((source, target))
        self._links[source, target] = words

    def annotate(self, vertex: Vertex, note: int) -> None:
        self.shown[vertex] = None
        self._notes.setdefault(vertex, []).append(note)

    def mark(self, way: Sequence[Wire], first: str = "", last: str = "") -> None:
        """`first` and `last` are the roles of its ends."""
        if not way:
            return
        for vertex, role in ((way[0].source, first), (way[-1].target, last)):
            known = self.roles.get(vertex)
            is_between = {known, role} == {"cause", "symptom"}
            self.roles[vertex] = "" if is_between else known or role
        if len(way) > MAX_WAY:
            self._skipped[way[1], way[-2]] = sum(isinstance(w.source, Node) for w in way[2:-1])
            self.passed_over.update(wire.source for wire in way[2:-1])
            way = [way[0], way[-1]]
        for wire in way:
            self.add(wire, is_on_way=True)

    def leave_out(
        self, words: str, *, after: Vertex | None = None, before: Vertex | None = None
    ) -> None:
        self._left_out.append((words, after, before))

    def type_of(self, wire: Wire, spell: Callable[[Fact], str] = describe_content) -> str:
        value = self._analysis.value(wire.graph, wire.name)
        return spell(self._analysis.fact(value)) if value else "?"

    def excerpt(self) -> Excerpt:
        index: dict[Vertex | None, int] = {vertex: n for n, vertex in enumerate(self.shown)}
        boxes = [*map(self._box, self.shown)]

        def arrow(wire: Wire, source: int, target: int, is_on_way: bool = True) -> Arrow:
            kind = ArrowKind.CARRIED if wire.is_carried else ArrowKind.VALUE
            return Arrow(source, target, wire.name, self.type_of(wire), is_on_way, kind)

        arrows = [arrow(w, index[w.source], index[w.target], on) for w, on in self._wires.items()]
        for (start, end), words in self._links.items():
            arrows.append(Arrow(index[start], index[end], type=words, kind=ArrowKind.LINK))
        for (first, last), count in self._skipped.items():
            before, gap, after = index[first.source], len(boxes), index[last.target]
            scope = boxes[before].scope if first.source.graph is last.target.graph else ""
            boxes.append(Box(BoxKind.GAP, plural(count, "node"), scope=scope))
            arrows += [arrow(first, before, gap), arrow(last, gap, after)]
        for words, source, target in self._left_out:
            gap = len(boxes)
            boxes.append(Box(BoxKind.GAP, words, scope=boxes[index[source or target]].scope))
            arrows.append(Arrow(index.get(source, gap), index.get(target, gap)))
        return Excerpt(tuple(boxes), tuple(arrows))

    def _box(self, vertex: Vertex) -> Box:
        is_focus, notes = vertex in self.marked, tuple(self._notes.get(vertex, ()))
        marks = (" › ".join(vertex.graph.trail), is_focus, self.roles.get(vertex, ""), notes)
        if isinstance(vertex, Port):
            return Box(kind := _kind(vertex), kind.value, vertex.name, *marks)
        is_detailed = is_focus or notes or any(vertex in ends for ends in self._links)
        shown = tuple(islice(_attributes(vertex), MAX_ATTRIBUTES if is_detailed else 0))
        return Box(BoxKind.NODE, vertex.op_type, vertex.name or f"#{vertex.index}", *marks, shown)


def _kind(port: Port) -> BoxKind:
    if port.is_output:
        return BoxKind.OUTPUT
    if port.name in port.graph.stored:
        return BoxKind.WEIGHT
    return BoxKind.INPUT if port.name in port.graph.given else BoxKind.MISSING


def _attributes(node: Node) -> Iterator[str]:
    def spelled(value: object) -> str:
        return f"{value:g}" if isinstance(value, float) else str(value)[:MAX_LETTERS]

    for attribute in node.attributes:
        value = f"@{attribute.ref_attr_name}" if attribute.ref_attr_name else value_of(attribute)
        if isinstance(value, int | float | str):
            yield f"{attribute.name} = {spelled(value)}"
        elif isinstance(value, tuple) and all(isinstance(v, int | float) for v in value[:1]):
            shown = [*map(spelled, value[:MAX_ELEMENTS])]
            if len(value) > MAX_ELEMENTS:
                shown.append("…")
            yield f"{attribute.name} = [{', '.join(shown)}]"
