"""Shrinks a case by cutting, inlining, bypassing and tidying, for as long as it keeps its fault."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.reduce import tidying
from onnxdoctor.reduce.boundary import Boundary
from onnxdoctor.reduce.cases import Case, KeptFault, NodeKey
from onnxdoctor.reduce.cutting import Cut, Piece, parts_of
from onnxdoctor.reduce.minimising import minimise
from onnxdoctor.rewrite.inline import inline
from onnxdoctor.runtime.execution.runner import Runner

MAX_UNWRAPPED = 100  # a function that calls itself could be unwrapped for ever


class Search:
    def __init__(
        self,
        case: Case,
        fault: KeptFault,
        pins: Pins,
        runner_for: Callable[[Model], Runner],
        progress: Callable[[int, int], None],
    ) -> None:
        """`runner_for` makes the runner that computes the values at a cut.

        `progress` is called after each trial, with the number of trials and of nodes left.
        """
        self.smallest = case
        self.trials = 0
        self._fault, self._pins = fault, pins
        self._runner_for, self._progress = runner_for, progress

    def run(self) -> Case:
        self._cut_all()
        for _ in range(MAX_UNWRAPPED):
            wrapped = self.smallest
            if not any(self._try(self._with(model)) for model in _unwrapped(wrapped.model)):
                break
            self._cut_all()
            if _size(self.smallest) >= _size(wrapped):
                self.smallest = wrapped
                break
        while self._bypass():
            self._cut_all()
        for edit in tidying.TIDYINGS:
            copy = self.smallest.model.copy()
            edit(copy)
            if copy.proto != self.smallest.model.proto:
                self._try(self._with(copy.reindexed()))
        return self.smallest

    def _with(self, model: Model) -> Case:
        return self.smallest._replace(model=model)

    def _try(self, case: Case) -> bool:
        if case.feeds is None and self._fault.needs_feeds:
            return False
        self.trials += 1
        shown = self._fault.shown_by(case) is not None
        if shown:
            self.smallest = case
        self._progress(self.trials, len(self.smallest.model.nodes))
        return shown

    def _cut_all(self) -> None:
        """Cuts until nothing more can go, since removing one node can make another unnecessary."""
        for concrete in (False, True):
            while True:
                before = self.smallest
                self._cut(concrete=concrete)
                if _size(self.smallest) >= _size(before):
                    break
            if len(self.smallest.model.main.nodes) <= 1 or self.smallest.feeds is None:
                break

    def _cut(self, *, concrete: bool) -> None:
        base = self.smallest
        boundary = Boundary(base, self._pins, self._runner_for)
        fed = self._fault.needs_feeds or concrete
        holder = self._holder(base.model)
        last: list[Cut] = []
        tried: set[object] = {_key_of(Cut(base.model, parts_of(base.model)))}

        def suffices(parts: Sequence[Piece]) -> bool:
            cut = Cut(base.model, parts)
            if last and _key_of(cut) == _key_of(last[0]):
                return True  # the same model as before: a kept node still uses what was taken away
            if _key_of(cut) in tried or (holder and holder not in cut.nodes):
                return False
            tried.add(_key_of(cut))
            if not self._try(boundary.case(cut, fed=fed, concrete=concrete)):
                return False
            boundary.keep_only(cut.severed)
            last[:] = [cut]
            return True

        guesses = self._guesses(base.model, holder) if holder else []
        minimise(next(filter(suffices, guesses), parts_of(base.model)), suffices)
        if last and not fed:  # a fault that needs no inputs still gets the real ones
            with_feeds = boundary.case(last[0], fed=True)
            if with_feeds.feeds is not None:
                self._try(with_feeds)

    def _holder(self, model: Model) -> Node | None:
        """Finds the main graph's node that is at fault, or has the faulty node in a subgraph."""
        marked = [node for node in model.nodes if NodeKey.of(node) == self._fault.culprit]
        node = marked[0] if len(marked) == 1 else None
        while node and node.graph.owner:
            node = node.graph.owner
        return node if node and node.graph is model.main else None

    def _guesses(self, model: Model, holder: Node) -> list[list[Piece]]:
        return [[holder], [*model.main.in_order(model.main.upstream([holder]))]]

    def _bypass(self) -> bool:
        """Removes nodes from bodies that could not be inlined, such as a Loop that fails late.

        Returns whether any node was removed.
        """
        base = self.smallest
        places = tidying.bypassable(analyse(base.model, self._pins))

        def suffices(kept: list[tidying.Place]) -> bool:
            return self._try(self._with(tidying.bypassed(base.model, {*places} - {*kept})))

        minimise(places, suffices)
        return self.smallest is not base


def _size(case: Case) -> tuple[int, int, int]:
    model = case.model
    return len(model.graphs), len(model.nodes), len(model.main.given)


def _key_of(cut: Cut) -> object:
    return frozenset((*cut.nodes, *cut.bodies)), frozenset(cut.names), tuple(cut.outputs)


def _unwrapped(model: Model) -> Iterator[Model]:
    """Yields copies of the model, each with one subgraph or function inlined so it can be cut."""
    for node in model.main.nodes:
        roles = [*node.subgraphs] if node.op_type in ("If", "Loop", "Scan") else []
        for role in [""] if node.callee else roles:
            copy = model.copy()
            twin = copy.main.nodes[node.index]
            inline(twin, twin.callee or twin.subgraphs[role])
            yield copy.reindexed()
