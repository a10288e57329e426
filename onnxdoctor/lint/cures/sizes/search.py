"""Tries edits, depth first, until inference finds no traced number left."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from onnxdoctor.inference.blame import Baked, Held
from onnxdoctor.lint.cures.sizes import numbers, offsets, reshapes
from onnxdoctor.lint.cures.sizes.example import Edit, TracedSizes, sizes_in
from onnxdoctor.lint.cures.sizes.unbaking import Unbaking
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.support.wording import quoted
from onnxdoctor.symbolic import substitute, symbol

MAX_REJECTED = 200  # edits, in one search


@dataclass
class SizeSearch:
    rejected: int = 0
    reason: str = ""  # why the way that got furthest ended
    _furthest: int = -1

    def ends(self, start: Unbaking) -> Iterator[Unbaking | None]:
        """Depth first, and without recursion. None comes after each step that is no end."""
        stack: list[Iterator[Unbaking | None]] = [iter([start])]
        while stack and self.rejected < MAX_REJECTED:
            for state in stack[-1]:
                if state and state.left:
                    stack.append(self._after(state))
                    yield None
                    break
                is_end = state and not state.mixes_sizes and state.keeps_promises(start)
                yield state if is_end else None
            else:
                stack.pop()

    def _after(self, state: Unbaking) -> Iterator[Unbaking | None]:
        baked, subject = state.left[0], state.subject
        kinds = (
            (reshapes, offsets, numbers)
            if baked.holder or baked.failing.op_type != "Reshape"
            else (reshapes,)
        )
        axes = {a.symbol.name: (a.input, a.position) for a in reversed(subject.roles.axes)}
        for edit in chain(*(kind.edits(subject, baked, state.example) for kind in kinds)):
            if (example := state.example.adding(edit.traced)) is None:
                continue
            for nodes in dict.fromkeys([_repeats(subject, edit, example), (edit.node,)]):
                draft = Draft(subject.model)
                try:
                    for node in nodes:
                        edit.apply(node, draft, axes)
                except KeyError:  # a size that no input has
                    break
                after = state.then(draft.done(), example, nodes)
                yield after if after.betters(state) else None
                self.rejected += 1
            if self.rejected >= MAX_REJECTED:
                break
        if len(state.edited) > self._furthest:
            self._furthest, self.reason = len(state.edited), _why_not(baked)


def _repeats(subject: Subject, edit: Edit, example: TracedSizes) -> tuple[Node, ...]:
    """The Reshapes that did the same to the example, as in each layer. One step mends them all."""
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
