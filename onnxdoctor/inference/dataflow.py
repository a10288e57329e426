"""One forward pass that carries labels from where they arise to all that is computed from there.

It goes into calls, into the branches that can run, and round loops until nothing changes.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.values import Scope, Value
from onnxdoctor.model.graph import Node

Label = TypeVar("Label", bound=Hashable)
Labels: TypeAlias = frozenset[Label]


def merged(groups: Iterable[Labels[Label]]) -> Labels[Label]:
    """Their union. Most nodes pass on what they get, and then no new set is made."""
    found: Labels[Label] = frozenset()
    for group in groups:
        if not group <= found:
            found = group if found <= group else found | group
    return found


def propagate(
    analysis: Analysis,
    step: Callable[[Visit, Sequence[Labels[Label]]], Labels[Label]],
    given: Callable[[Value], Iterable[Label]] = lambda _: (),
) -> dict[Value, Labels[Label]]:
    """The labels of each value. `given` has those of an input or an initializer.

    `step` gives those of a node's results, from its operands'. For an If or a Loop it gets only
    what controls the node, and the bodies supply the rest.
    """
    flow = _Pass(step, given)
    flow.through(analysis.main, (), {})
    return flow.found


def in_main(analysis: Analysis, labels: Mapping[Value, Labels[Label]]) -> dict[str, Labels[Label]]:
    """By name, for the values of the main graph that have any."""
    return {
        name: labels[value]
        for name, value in analysis.main.values.items()
        if value and value in labels
    }


class Influence(NamedTuple):
    input: str
    by_elements: bool  # or else by its shape alone


def influences(analysis: Analysis) -> dict[Value, Labels[Influence]]:
    """The inputs that each value depends on."""

    def step(visit: Visit, operands: Sequence[Labels[Influence]]) -> Labels[Influence]:
        if traits_of(visit.node).reads_shape_only:
            return frozenset(Influence(name, False) for name, _ in merged(operands))
        return merged(operands)

    inputs = set(analysis.model.main.inputs)

    def own_influence(value: Value) -> list[Influence]:
        is_input = value.name in inputs and value.maker != "initializer"
        return [Influence(value.name, True)] if is_input else []

    return propagate(analysis, step, own_influence)


def random_sources(analysis: Analysis) -> dict[Value, Labels[Node]]:
    """The random nodes that each value depends on."""

    def step(visit: Visit, operands: Sequence[Labels[Node]]) -> Labels[Node]:
        return merged(operands) | {visit.node} if visit.is_random else merged(operands)

    return propagate(analysis, step)


def random_in_main(analysis: Analysis) -> dict[str, Labels[Node]]:
    """The same by name, for the main graph. Most models have no such node, and need no pass."""
    has_any = any(visit.is_random for visit in analysis.visits())
    found = in_main(analysis, random_sources(analysis)) if has_any else {}
    # The room that a sliding cache has not used yet holds whatever was in memory.
    for node in (visit.node for visit in analysis.visits("GroupQueryAttention")):
        if node.setting("sliding_window_cache") and node.graph is analysis.model.main:
            found |= dict.fromkeys(node.outputs[1:3], frozenset([node]))
    return found


def downstream(analysis: Analysis, is_source: Callable[[Visit], bool]) -> dict[str, Labels[Node]]:
    """The values of the main graph whose elements come from such a node, each with the first."""

    def step(visit: Visit, operands: Sequence[Labels[Node]]) -> Labels[Node]:
        if traits_of(visit.node).reads_shape_only:
            return frozenset()
        return merged(operands) or frozenset([visit.node] if is_source(visit) else ())

    has_any = any(map(is_source, analysis.visits()))
    return in_main(analysis, propagate(analysis, step)) if has_any else {}


def earlier_forms(value: Value | None) -> Iterator[Value]:
    """The value, and what it was before each node that only moved or cast its elements."""
    while value:
        yield value
        traits = traits_of(value.maker) if isinstance(value.maker, Node) else None
        is_moved = traits and traits.moves == (0,) and not traits.chooses
        value = next(iter(value.sources), None) if is_moved else None


@dataclass
class _Pass(Generic[Label]):
    step: Callable[[Visit, Sequence[Labels[Label]]], Labels[Label]]
    given: Callable[[Value], Iterable[Label]]
    found: dict[Value, Labels[Label]] = field(default_factory=dict)
    # What comes round each loop is kept, or nested loops would multiply their passes.
    carried: dict[Scope, list[Labels[Label]]] = field(default_factory=dict)
    calls: dict[tuple[object, ...], list[Labels[Label]]] = field(default_factory=dict)

    def through(
        self, scope: Scope, inputs: Sequence[Labels[Label]], outer: Mapping[str, Labels[Label]]
    ) -> list[Labels[Label]]:
        graph, none = scope.graph, frozenset[Label]()
        known = {name: outer[name] for name in graph.captured if name in outer} if outer else {}
        known |= {n: frozenset(self.given(v)) for n in graph.given if (v := scope.values.get(n))}
        known.update(zip(graph.inputs, inputs, strict=False))
        for node in graph.order:
            visit, operands = Visit(node, scope), [known.get(name, none) for name in node.inputs]
            if node in scope.bodies:
                known.update(zip(node.outputs, self._inside(visit, operands, known), strict=False))
            else:
                known.update(dict.fromkeys(node.outputs, self.step(visit, operands)))
            known.pop("", None)
        for name, value in scope.values.items():
            if value and (labels := known.get(name)):
                self.found[value] = merged((self.found.get(value, none), labels))
        return [known.get(name, none) for name in graph.outputs]

    def _inside(
        self, visit: Visit, operands: list[Labels[Label]], known: Mapping[str, Labels[Label]]
    ) -> list[Labels[Label]]:
        node, bodies = visit.node, [body for body in visit.bodies if body.runs]
        if node.callee:
            if (call := (bodies[0], *operands)) not in self.calls:
                self.calls[call] = self.through(bodies[0], operands, {})
            return self.calls[call]
        if node.op_type == "If" and bodies:
            branches = [self.through(body, (), known) for body in bodies]
            control = self.step(visit, operands)
            return [merged((control, *results)) for results in zip(*branches, strict=False)]
        if visit.trips is None or not bodies or len(bodies[0].graph.inputs) < len(operands):
            inner = (r for body in bodies for r in self.through(body, operands, known))
            return [merged((self.step(visit, operands), *inner))] * len(node.outputs)
        is_loop = node.op_type == "Loop"  # its first input is no value that goes round
        states = len(operands) - (1 if is_loop else node.setting("num_scan_inputs", len(operands)))
        going = self.carried.get(bodies[0], operands)
        while True:
            going = [merged(pair) for pair in zip(going, operands, strict=True)]
            results = self.through(bodies[0], going, known)
            fed = zip(going[is_loop:], results[:states], strict=False)
            again = [*going[:is_loop], *map(merged, fed), *going[is_loop + states :]]
            if again == going:
                break
            going = again
        self.carried[bodies[0]] = going
        first_state = 2 if is_loop else 0  # a Loop has its trip count and its condition first
        control = self.step(visit, going[:first_state])
        finals = (*going[first_state : is_loop + states], *results[states:])
        return [merged((control, labels)) for labels in finals]
