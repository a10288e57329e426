"""Chooses the few nodes that explain a finding, and the way from its cause to its symptom."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from onnxdoctor.core.diagnostics import NoteKind, Related
from onnxdoctor.core.excerpts import Excerpt, Focus
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.describe import describe
from onnxdoctor.inference.origins import Tracer
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.sketch import MAX_WAY, Sketch
from onnxdoctor.model.graph import Node
from onnxdoctor.model.wiring import Port, Vertex, Wire, Wiring, is_stored, maker
from onnxdoctor.support.wording import plural

MAX_FOCUS = 16  # nodes of one rewrite
MAX_WAYS = 3  # that notes or operands give
MAX_OPERANDS, MAX_READERS = 4, 2  # of a node in focus
MAX_FURTHER_UP = 2  # operands of each operand's maker
MAX_CONTEXT = 8  # boxes, past which only what the finding names is added
MAX_BOXES = 20  # past which the inputs of a subgraph are not followed outward


def cut(analysis: Analysis, wiring: Wiring, focus: Focus, other: Wiring) -> Excerpt | None:
    """None if it points at no node or value. `other` is the model that a foreign focus is in."""
    home = other if focus.is_foreign else wiring
    found = [*dict.fromkeys(vertex for at in focus.at if (vertex := home.find(at)))]
    if focus.is_foreign:
        found = [*islice(_meeting_points(wiring, other, found), 1)]
    if not found:
        return None
    sketch = Sketch(analysis, found[-MAX_FOCUS:], marked=() if focus.is_foreign else found)
    if len(found) > 1:
        _surround_rewrite(sketch, wiring, found)
    else:
        _Cutter(sketch, wiring, found[0], focus).cut()
    return sketch.excerpt()


def _meeting_points(ours: Wiring, theirs: Wiring, lacking: Sequence[Vertex]) -> Iterator[Vertex]:
    """What makes, in our model, the values that their nodes read or write."""
    for vertex in lacking:
        for wire in (*theirs.incoming(vertex), *theirs.outgoing(vertex)):
            graph = ours.graph(wire.graph.location())
            if graph and graph.resolve(wire.name) and not is_stored(wire.source):
                yield maker(graph, wire.name)


def _surround_rewrite(sketch: Sketch, wiring: Wiring, nodes: Sequence[Vertex]) -> None:
    """Its nodes, and where data enters and leaves them. Weights would double its width."""
    shown, whole = nodes[-MAX_FOCUS:], set(nodes)
    wires = (wire for node in shown for wire in wiring.incoming(node))
    entering = (w for w in wires if w.source not in whole and not is_stored(w.source))
    leaving = (w for node in shown for w in wiring.outgoing(node) if w.target not in whole)
    for wire in (*islice(entering, MAX_OPERANDS), *islice(leaving, MAX_OPERANDS - 1)):
        sketch.add(wire)
    sketch.connect([wire for vertex in sketch.shown for wire in wiring.incoming(vertex)])
    if len(shown) < len(nodes):
        sketch.leave_out(plural(len(nodes) - len(shown), "earlier node"), before=shown[0])


class _Cutter:
    def __init__(self, sketch: Sketch, wiring: Wiring, centre: Vertex, focus: Focus) -> None:
        self._sketch, self._wiring, self._centre, self._focus = sketch, wiring, centre, focus
        self._noted = [wiring.find(note.location) for note in focus.notes if note.location]
        self._tracer = Tracer(wiring, self._noted)

    def cut(self) -> None:
        sketch, focus = self._sketch, self._focus
        noted = zip(focus.notes, self._noted, strict=True)
        for number, (note, other) in enumerate(islice(noted, MAX_WAYS), 1):
            if other and note.kind is not NoteKind.FURTHER_CASE and not self._encloses(other):
                self._follow_note(number, note, other)
        if not self._follow_cycle():
            self._follow_to_output()
        if sketch.roles.get(self._centre) != "symptom" and not self._blames_an_attribute():
            for name, is_dtype in [*dict.fromkeys(focus.blamed)][:MAX_WAYS]:
                self._follow_operand(name, is_dtype=is_dtype)
        self._surround()
        self._show_attribute_sources()
        self._show_namesake()
        self._show_recursion()

    def _operands(self) -> list[Wire]:
        """What the centre reads, and what its subgraphs give it if the finding blames that."""
        blamed = {name for name, _ in self._focus.blamed}
        given = (wire for wire in self._wiring.returned(self._centre) if wire.graph.owner)
        return [
            *self._tracer.incoming(self._centre),
            *(wire for wire in given if wire.name in blamed),
        ]

    def _way(self, start: Vertex, end: Vertex) -> list[Wire]:
        """That of the data if there is any, or else that of its sizes."""
        way = partial(self._wiring.way, start, end, self._tracer.calls)
        return way(avoids=lambda node: traits_of(node).reads_shape_only) or way()

    def _encloses(self, vertex: Vertex) -> bool:
        """A call or a loop is where the finding lies, and not what it leads to."""
        if not isinstance(vertex, Node):
            return False
        bodies = [*vertex.subgraphs.values(), *vertex.graph.model.called_by([vertex])]
        return any(self._centre.graph in body.walk() for body in bodies)

    def _follow_note(self, number: int, note: Related, other: Vertex) -> None:
        value = note.location and note.location.value
        if isinstance(other, Node) and value and value in other.inputs:
            other = maker(other.graph, value)
        self._sketch.annotate(other, number)
        if way := self._way(other, self._centre):
            self._sketch.mark(way, "suspect" if note.kind is NoteKind.GUESS else "cause", "symptom")
        else:
            self._sketch.mark(self._way(self._centre, other), "cause", "symptom")

    def _follow_cycle(self) -> bool:
        centre = self._centre
        if not any(centre in cycle for cycle in centre.graph.cycles):
            return False
        for wire in self._tracer.incoming(centre):
            if (way := self._way(centre, wire.source)) or wire.source == centre:
                self._sketch.mark([*way, wire])
                break
        return True

    def _follow_to_output(self) -> None:
        """To one that the finding names, unless a note has shown the symptom."""
        roles, main = self._sketch.roles, self._centre.graph.model.main
        if not any(role == "symptom" for vertex, role in roles.items() if vertex != self._centre):
            named = (name for name in self._focus.mentions if name in main.outputs)
            if (name := next(named, None)) is not None:
                way = self._way(self._centre, Port(main, name, is_output=True))
                self._sketch.mark(way, "cause", "symptom")

    def _blames_an_attribute(self) -> bool:
        node, focus = self._centre, self._focus
        is_named = isinstance(node, Node) and any(map(node.attribute, focus.mentions))
        return is_named and len(focus.blamed) == 1

    def _follow_operand(self, name: str, *, is_dtype: bool) -> None:
        """Back to where the element type or the shape that is at fault first appears."""

        def aspect(wire: Wire) -> str:
            text = self._sketch.type_of(wire, describe).partition("[")[0 if is_dtype else 2]
            return "" if "?" in text or "…" in text else text

        for operand in (wire for wire in self._operands() if wire.name == name):
            self._sketch.mark(self._tracer.way_to(operand, aspect), "origin")

    def _surround(self) -> None:
        """Its operands and its readers, and then further up while there is room."""
        sketch, centre, value = self._sketch, self._centre, self._focus.at[0].value
        operands = self._operands()
        for wire in (wire for wire in operands if wire.name == value):
            sketch.add(wire)
            if isinstance(wire.source, Port) and centre in sketch.marked:
                sketch.marked.add(wire.source)
        readers = [*self._wiring.outgoing(centre)]
        unshown_makers = self._add_some({wire.source: wire for wire in operands}, MAX_OPERANDS)
        unshown_readers = self._add_some({wire.target: wire for wire in readers}, MAX_READERS)
        for operand in [wire for wire in operands if wire.source in sketch.shown]:
            computed = (w for w in self._tracer.incoming(operand.source) if not is_stored(w.source))
            for wire in islice(computed, MAX_FURTHER_UP):
                if len(sketch.shown) < MAX_CONTEXT and wire.source not in sketch.passed_over:
                    sketch.add(wire)
        self._reach_across([wire for wire in operands if wire.source in sketch.shown])
        for vertex in list(sketch.shown):
            sketch.connect([*self._tracer.incoming(vertex), *self._wiring.returned(vertex)])
        if rest := unshown_makers - sketch.shown.keys():
            count = sum(wire.source in rest for wire in operands)
            sketch.leave_out(plural(count, "more input"), before=centre)
        if rest := unshown_readers - sketch.shown.keys():
            sketch.leave_out(plural(len(rest), "more reader"), after=centre)

    def _reach_across(self, operands: Sequence[Wire]) -> None:
        """Shows what stands behind the inputs and outputs of subgraphs and functions."""
        sketch = self._sketch

        def content(wire: Wire) -> str:
            return sketch.type_of(wire).partition(" = ")[2]

        for operand in filter(content, operands):
            way = self._tracer.way_to(operand, content)
            if len(way) <= MAX_WAY and any(w.source.graph is not self._centre.graph for w in way):
                for wire in way:
                    sketch.add(wire)
        for port in (ports := [vertex for vertex in sketch.shown if isinstance(vertex, Port)]):
            for wire in (*self._tracer.incoming(port), *self._tracer.carried(port)):
                if wire.source not in sketch.passed_over and len(sketch.shown) < MAX_BOXES:
                    if isinstance(wire.source, Port) and wire.source not in sketch.shown:
                        ports.append(wire.source)
                    sketch.add(wire)

    def _show_attribute_sources(self) -> None:
        """The calls that set the attributes which the centre, or a node of a note, refers to."""
        nodes = [n for n in (self._centre, *self._noted) if isinstance(n, Node)]
        for node in (nodes := [n for n in dict.fromkeys(nodes) if n in self._sketch.shown]):
            names = [f"@{a.ref_attr_name}" for a in node.attributes if a.ref_attr_name]
            callers = self._wiring.users(node.graph.root)
            if names and callers:
                call = next((call for call in callers if call in self._tracer.calls), callers[0])
                self._sketch.link(call, node, ", ".join(names))
                if call not in nodes:
                    nodes.append(call)
                    if call in self._noted:
                        self._sketch.annotate(call, self._noted.index(call) + 1)

    def _show_namesake(self) -> None:
        """The value of an enclosing graph that has the same name as the one at fault."""
        graph, name = self._centre.graph, self._focus.at[0].value
        if name and graph.owner and graph.defines(name) and graph.owner.graph.resolve(name):
            self._sketch.link(maker(graph.owner.graph, name), self._centre, "same name")

    def _show_recursion(self) -> None:
        """The call by which a function that the centre calls comes back to the centre's own."""
        centre = self._centre
        if isinstance(centre, Node) and centre.callee:
            for call in self._wiring.users(centre.graph.root):
                if call is not centre and call.graph.root in centre.graph.model.called_by([centre]):
                    self._sketch.link(centre, call, "calls")
                    self._sketch.link(call, centre, "calls")
                    break

    def _add_some(self, neighbours: Mapping[Vertex, Wire], limit: int) -> set[Vertex]:
        """Gives those that it leaves out. One alone takes no more room than a count of it."""
        new = [vertex for vertex in neighbours if vertex not in self._sketch.shown]
        room = max(limit - len(neighbours) + len(new), 0)
        left_out = set(new[room:] if len(new) > room + 1 else ())
        for vertex, wire in neighbours.items():
            if vertex not in left_out:
                self._sketch.add(wire)
        return left_out
