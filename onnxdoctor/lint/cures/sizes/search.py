"""Searches depth first for every set of edits after which inference finds no traced number."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain

from onnxdoctor.inference.blame import Baked, Held
from onnxdoctor.lint.cures.sizes import cuts, extents, numbers, offsets, reshapes
from onnxdoctor.lint.cures.sizes.example import Edit, TracedSizes, sizes_in
from onnxdoctor.lint.cures.sizes.sites import Site
from onnxdoctor.lint.cures.sizes.unbaking import Unbaking, position
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants
from onnxdoctor.model.graph import Node
from onnxdoctor.support.wording import quoted
from onnxdoctor.symbolic import substitute, symbol

MAX_FRUITLESS = 600  # the search gives up after this many edits in a row without a solution

Steps = Iterator[Unbaking | None]


@dataclass
class SizeSearch:
    start: Unbaking
    # Possible formulas that the search could not follow up.
    doubts: dict[str, None] = field(default_factory=dict)
    reason: str = ""  # why the attempt that got furthest failed
    is_complete: bool = False  # whether the search tried everything, and did not give up
    _found: int = 0  # the number of solutions so far
    _fruitless: int = 0
    _furthest: int = -1
    # The number of solutions found by restarting with each set of example sizes.
    _restarts: dict[object, int] = field(default_factory=dict)

    def ends(self) -> Steps:
        """Yields each solution, and None after every other step so that the caller can stop.

        The search keeps its own stack, since a large model needs more edits than Python can
        recurse.
        """
        stack: list[Steps] = [iter([self.start])]
        while stack and self._fruitless < MAX_FRUITLESS:
            for state in stack[-1]:
                if state and (steps := self._steps(state)):
                    stack.append(steps)
                    yield None
                    break
                is_end = state and not state.mixes_sizes and state.keeps_promises(self.start)
                if is_end:
                    self._found, self._fruitless = self._found + 1, 0
                yield state if is_end else None
            else:
                stack.pop()
        self.is_complete = not stack

    def _steps(self, state: Unbaking) -> Steps | None:
        """Returns the states that can follow this one, or None if nothing is left to decide.

        A cut is decided before the nodes after it are mended, since their sizes depend on it.
        """
        left, sites = state.left, state.sites(cuts.sites, "cuts")
        if sites and not (left and position(left[0].failing) < position(sites[0].node)):
            return self._reading(state, sites[0].twins(sites), is_cut=True)
        if left:
            return self._mending(state)
        sites = state.sites(partial(extents.sites, state.subject), "extents")
        return self._reading(state, sites[0].twins(sites), is_cut=False) if sites else None

    def _reading(self, state: Unbaking, sites: list[Site], *, is_cut: bool) -> Steps:
        """Yields the states that read these sites as a constant, and then as each formula."""
        first = sites[0]
        state = replace(state, decided=state.decided | {site.key for site in sites})
        yield state
        if first.node.graph.root.is_function:  # a function cannot read the model's inputs
            self.doubts[first.doubt] = None
            return
        for text in first.options:
            edits = [site.options[text]._replace(choice=(first.place, text)) for site in sites]
            self._fruitless += 1
            if (after := state.then(edits)) and after.is_sound(state):
                after.guess = f"{first.place} may be {text}" if is_cut else None
                yield from self._onward(state, after, first.node)
            yield None

    def _mending(self, state: Unbaking) -> Steps:
        """Yields the states that replace the earliest traced number which inference finds."""
        baked, subject, found = state.left[0], state.subject, self._found
        is_reshape = baked.failing.op_type == "Reshape"
        kinds = (reshapes,) if is_reshape and not baked.holder else (reshapes, offsets, numbers)
        has_way = False
        for edit in chain(*(kind.edits(subject, baked, state.example) for kind in kinds)):
            # A node that an earlier edit put in has no number from the example.
            if edit.node.first_output not in self._traced_outputs:
                continue
            example = state.example.adding(edit.traced)
            if not example or (self._found > found and not edit.choice) or _is_read(state, edit):
                continue
            before = self._found
            for nodes in dict.fromkeys([_repeats(subject, edit, example), (edit.node,)]):
                self._fruitless += 1
                after = state.then([edit._replace(node=node) for node in nodes])
                if after and after.betters(state):
                    has_way = True
                    yield from self._onward(state, after, edit.node)
                yield None
                if self._found > before:
                    break
        if not has_way and state.guess and (is_reshape or _is_folded(baked)):
            self.doubts[state.guess] = None
        if len(state.edited) > self._furthest:
            self._furthest, self.reason = len(state.edited), _why_not(baked)

    @cached_property
    def _traced_outputs(self) -> set[str | None]:
        return {node.first_output for node in self.start.subject.model.nodes}

    def _onward(self, state: Unbaking, after: Unbaking, node: Node) -> Steps:
        """Yields the state to continue from after an edit.

        If the edit reveals one of the example's sizes, an earlier cut may have new readings, so the
        search restarts from the unedited model with that size known.
        """
        is_new = not after.example.sizes.keys() <= state.example.sizes.keys()
        again = Unbaking(self.start.subject, self.start.sizes, after.example)
        here = node.graph.root is state.subject.model.main and position(node)
        earlier = {n.first_output for n in state.subject.model.nodes if position(n) <= here}
        if not is_new or not any(s.node.first_output in earlier for s in _cuts(again, state)):
            yield after
        elif (key := frozenset(after.example.numbers.items())) in self._restarts:
            self._found += self._restarts[key]
        else:
            self._restarts[key], found = 0, self._found
            yield again
            self._restarts[key] = self._found - found


def _cuts(again: Unbaking, state: Unbaking) -> list[Site]:
    """Returns the cuts that the new sizes reveal, in the unedited model and in the edited one."""
    known = Unbaking(state.subject, state.sizes, again.example)
    return [*again.sites(cuts.sites, "cuts"), *known.sites(cuts.sites, "cuts")]


def _is_read(state: Unbaking, edit: Edit) -> bool:
    """Returns whether the edit's formula was already tried, as a reading of a cut at that node."""
    every = replace(state, decided=frozenset()).sites(cuts.sites, "cuts")
    own = (site for site in every if site.node is edit.node and site.key in state.decided)
    return any(edit.traced == other.traced for site in own for other in site.options.values())


def _is_folded(baked: Baked) -> bool:
    """Returns whether the number is the size of a tensor that tracing folded into a Constant."""
    maker = baked.holder.constant.maker if baked.holder else None
    is_tensor = baked.holder is not None and baked.holder.held is Held.SHAPE
    return is_tensor and isinstance(maker, Node) and constants.is_constant(maker)


def _repeats(subject: Subject, edit: Edit, example: TracedSizes) -> tuple[Node, ...]:
    """Returns the edit's node, and all Reshapes that did the same to the example.

    Each layer of a model tends to have one, and editing them together saves a step for each.
    """
    known = {atom: size for name, size in example.sizes.items() for atom in symbol(name).atoms}

    def likeness(node: Node) -> object:
        if node.op_type != "Reshape" or not constants.named(node.graph, node.inputs[-1]):
            return node
        data, target = subject.analysis.proven.visit(node).operands
        shape = [substitute(size, known) for size in sizes_in(data)]
        return (node.attributes, shape, target.fact) if data and data.from_data and target else node

    own = likeness(edit.node)
    return tuple(node for node in edit.node.graph.nodes if likeness(node) == own)


def _why_not(baked: Baked) -> str:
    """Returns the reason, for the user, why a traced number could not be replaced."""
    holder, sizes = baked.holder, quoted(sorted(baked.sizes))
    if holder is None and baked.failing.op_type == "Gather":
        return f"{baked.failing.label} reads rows that lie end to end, at the example's places"
    if holder is None:
        return f"no number at {baked.failing.label} can be shown to be {sizes}"
    if holder.held is Held.INDEX:
        return (
            f"nothing shows that {holder.what} was the last position, or what a loop that was "
            "unrolled would do for another length"
        )
    if holder.node.op_type == "Split":
        return f"the example's {sizes} decided how many parts the Split has, and so what follows it"
    if holder.held in (Held.SHAPE, Held.TABLE) and not holder.constant.from_data:
        return (
            f"{holder.what} holds values for the example's {sizes} only, and nothing says what "
            "they would be for another"
        )
    return f"no formula of {sizes} in {holder.what} of {holder.node.label} makes every size fit"
