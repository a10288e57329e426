"""A value in a graph: its fact, and where that came from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from onnxdoctor.inference.facts import UNKNOWN, Fact, map_dims
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.rewrite.binding import Arguments
from onnxdoctor.symbolic import Dim, Knowledge


@lru_cache(maxsize=1 << 13)
def _simplified(fact: Fact, knowledge: Knowledge) -> Fact:
    return map_dims(fact, knowledge.simplify)


class Loss(NamedTuple):
    """The place where something became unknown, and why."""

    at: Node | Graph
    reason: str
    value: str | None = None


class Value:
    __slots__ = ("_refined", "_version", "fact", "from_data", "loss", "maker", "name", "sources")

    def __init__(
        self,
        name: str,
        fact: Fact,
        maker: Node | str,
        sources: Sequence[Value | None] = (),
        from_data: bool = False,
        *,
        loss: Loss | None = None,
    ) -> None:
        self.name, self.fact = name, fact
        self.maker = maker  # a node, or a word such as "input"
        self.sources = sources
        self.from_data = from_data  # whether its elements depend on those of an input
        self.loss = loss  # where its type or its rank was lost, if it was
        self._refined: Fact = UNKNOWN
        self._version = -1

    def given(self, knowledge: Knowledge) -> Fact:
        """The fact, simplified by what has been learned since."""
        if knowledge.is_empty:
            return self.fact
        if self._version != knowledge.version:
            self._refined = _simplified(self.fact, knowledge)
            self._version = knowledge.version
        return self._refined

    def retype(self, fact: Fact) -> None:
        self.fact, self.loss, self._version = fact, None, -1

    def renamed(self, name: str, fact: Fact | None = None) -> Value:
        """The same value as a subgraph or a function sees it."""
        fact = self.fact if fact is None else fact
        return Value(name, fact, self.maker, self.sources, from_data=self.from_data, loss=self.loss)

    @property
    def made_by(self) -> str:
        return self.maker if isinstance(self.maker, str) else self.maker.short_label

    def ancestry(self) -> Iterator[Value]:
        """Itself and all that it was computed from, nearest first."""
        queue, seen = [self], {self}
        for value in queue:
            yield value
            for source in value.sources:
                if source is not None and source not in seen:
                    seen.add(source)
                    queue.append(source)


class Scope:
    """The values of one graph, in one call or one pass over it."""

    def __init__(self, graph: Graph, parent: Scope | None, arguments: Arguments | None) -> None:
        self.graph, self.parent = graph, parent
        self.arguments = arguments  # the attributes of the call that it is part of
        self.bodies: dict[Node, list[Scope]] = {}  # of each call, and each node with subgraphs
        self.trips: dict[Node, Dim] = {}  # how often a node runs its body
        self.runs = True  # false for a subgraph that is proven never to run
        self.values: dict[str, Value | None] = {}  # None is an optional input that a call left out

    @property
    def outputs(self) -> list[Value | None]:
        return [self.lookup(name) for name in self.graph.outputs]

    def lookup(self, name: str) -> Value | None:
        scope: Scope | None = self
        while scope is not None:
            if name in scope.values:
                return scope.values[name]
            scope = scope.parent
        loss = Loss(self.graph, "nothing defines it before it is read", name)
        return Value(name, UNKNOWN, "nothing", loss=loss) if name else None


class Applied(NamedTuple):
    facts: Sequence[Fact]
    reason: str = ""  # for whatever is left unknown
    inner: Sequence[Value | None] = ()
    random: bool = False
    reads_elements: bool = True


FAULTY = "the node has a fault"
