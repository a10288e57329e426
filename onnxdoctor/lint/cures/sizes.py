"""Reads from the inputs a size that was traced as a number.

Each edit puts a formula in the place of a number, so it says what the example's sizes were, and
changes nothing there. Inference judges it, and then shows the next number, until none is left.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.axes import names_in, scalar_in, shape_in
from onnxdoctor.inference.blame import Baked, swallowed
from onnxdoctor.lint.cures import Cure, IncurableError, numbers, offsets, reshapes
from onnxdoctor.lint.cures.declarations import loosened
from onnxdoctor.lint.cures.example import Edit, TracedSizes, sizes_in
from onnxdoctor.lint.rules.shapes import baked_in_size
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.types import declared_types
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.support.wording import plural, quoted
from onnxdoctor.symbolic import Dim, substitute, symbol

MAX_REJECTED = 200  # edits, in one search


class _State(NamedTuple):
    subject: Subject
    example: TracedSizes
    left: list[Baked]
    edited: tuple[Node, ...] = ()


def cure(subject: Subject, finding: Finding) -> Iterator[Cure | None]:
    if isinstance(baked := finding.detail, Baked):
        analysis = subject.analysis.proven
        needed = {
            symbol(n): analysis.knowledge.simplify(analysis.sizes[n])
            for n in baked.sizes & analysis.sizes.keys()
        }
        known = TracedSizes(
            {dim: size for dim, size in needed.items() if isinstance(size, int) and size}
        )
        yield from unbaked(subject, baked.sizes, known, None if known.sizes else baked)
    # A probe names the first node at which the fault shows. It may lie in a Reshape before that.
    node, main = finding.at, subject.model.main
    way = (
        main.in_order(main.upstream([node]))
        if node in main.nodes and isinstance(node, Node)
        else []
    )
    for visit in map(subject.analysis.proven.visit, way):
        if visit.node.op_type == "Reshape" and (reshapes.cuts_across(visit) or _swallowed(visit)):
            sizes = names_in(shape_in(visit.operands[0]))
            for size in sorted(sizes & subject.roles.batch or sizes):
                with suppress(IncurableError):
                    only = frozenset([size])
                    yield from unbaked(subject, only, TracedSizes(), Baked(only, visit.node, None))
    raise IncurableError(
        "no Reshape on the way has the example's size, and nothing else says what was meant"
    )


def unbaked(
    subject: Subject, sizes: frozenset[str], example: TracedSizes, first: Baked | None = None
) -> Iterator[Cure | None]:
    search = _Search(sizes, subject)
    start = search.state(subject.model, example)
    for end in search.ends(start._replace(left=[first]) if first else start):
        if end is None:
            yield None
            continue
        traced = end.example.sizes
        places = plural(len(end.edited), "place")
        change = (
            f"read {quoted(sorted(traced or sizes))} from the inputs, in {places} that had a number"
        )
        notes = [*_alike(end.subject, traced)]
        yield Cure(loosened(end.subject.model), change, end.edited, traced, notes=notes)
    raise IncurableError(search.reason)


@dataclass
class _Search:
    sizes: frozenset[str]
    original: Subject
    rejected: int = 0
    reason: str = ""  # why the way that got furthest ended
    _furthest: int = -1

    def state(self, model: Model, example: TracedSizes, edited: tuple[Node, ...] = ()) -> _State:
        subject = Subject(analyse(model, trust_declared=False), self.original.settings)
        sizes = self.sizes | example.sizes.keys()
        found: list[Baked] = [finding.detail for finding in baked_in_size.check(subject)]
        left = chain((b for b in found if b.sizes & sizes), islice(_silent(subject, example), 1))
        # The earliest first: what comes after it is inferred from sizes that are out of place.
        return _State(subject, example, sorted(left, key=_position), edited)

    def ends(self, start: _State) -> Iterator[_State | None]:
        """Depth first, and without recursion. None comes after each step that is no end."""
        stack: list[Iterator[_State | None]] = [iter([start])]
        while stack and self.rejected < MAX_REJECTED:
            for state in stack[-1]:
                if state and state.left:
                    stack.append(self._after(state))
                    yield None
                    break
                is_end = state and not _ties(state) and _keeps_promises(start, state, self.sizes)
                yield state if is_end else None
            else:
                stack.pop()

    def _after(self, state: _State) -> Iterator[_State | None]:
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
                with suppress(KeyError):  # a size that no input has
                    for node in nodes:
                        edit.apply(node, draft, axes)
                    after = self.state(draft.done(), example, (*state.edited, *nodes))
                    yield after if _is_progress(state, after) else None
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


def _is_progress(before: _State, after: _State) -> bool:
    def errors(state: _State) -> int:
        return sum(f.rule.severity is Severity.ERROR for f in state.subject.analysis.findings)

    traced = after.example.sizes
    needs = (need.condition for need in after.subject.analysis.needs)
    return (
        errors(after) <= errors(before)
        and all(c.holds(traced) for c in needs if {s.name for s in c.symbols} <= traced.keys())
        and _place(before.left[0]) not in map(_place, after.left)
    )


def _place(baked: Baked) -> tuple[object, ...]:
    return baked.sizes, baked.failing.first_output, baked.holder and baked.holder.node.first_output


def _labelled(state: _State) -> list[tuple[str, Dim]]:
    """The axes of outputs that are declared to be a size of the inputs, and are something else."""
    analysis, main = state.subject.analysis.proven, state.subject.model.main
    axes = (
        zip(
            getattr(declared, "shape", None) or (),
            sizes_in(analysis.value(main, name)),
            strict=False,
        )
        for name, declared in declared_types(main, "output").items()
    )
    return [
        (label, size)
        for label, size in chain(*axes)
        if label in analysis.sizes and size != symbol(label)
    ]


def _keeps_promises(start: _State, end: _State, sizes: frozenset[str]) -> bool:
    """Whether the sizes came out where the outputs declare them, and nowhere else."""
    before, after = (_labelled(state) for state in (start, end))
    is_number = any(label in sizes and isinstance(size, int) for label, size in after)
    old, new = (sum(not isinstance(size, int) for _, size in axes) for axes in (before, after))
    return not is_number and new <= old


def _silent(subject: Subject, example: TracedSizes) -> Iterator[Baked]:
    """Once the example's size is known, so are the numbers for it that make no node fail."""
    for visit in subject.analysis.proven.visits() if example.sizes else ():
        node = visit.node
        if node.op_type not in ("Reshape", "Gather") or not node.inputs:
            continue
        for name in names_in(shape_in(visit.operands[0])) & example.sizes.keys():
            baked = Baked(frozenset([name]), node, None)
            if node.op_type == "Gather":
                is_wrong = name in subject.roles.batch and offsets.row_length(
                    visit, name, example.sizes[name]
                )
            else:
                is_wrong = _swallowed(visit) == (name, example.sizes[name]) or (
                    reshapes.cuts_across(visit) and any(reshapes.edits(subject, baked, example))
                )
            if is_wrong:
                yield baked


def _position(baked: Baked) -> int:
    node = baked.failing
    while node.graph.owner:
        node = node.graph.owner
    return node.index


def _swallowed(visit: Visit) -> tuple[str, int] | None:
    return swallowed(visit.operands[0], [*visit.operands, None][1], shape_in(visit.results[0]))


def _ties(state: _State) -> bool:
    """Whether two sizes that the example had alike must now be equal, since they were mixed up."""
    traced = state.example.sizes
    for condition, _ in state.subject.analysis.needs:
        names = sorted(symbol.name for symbol in condition.symbols)
        if len(names) == 2 and traced.keys() >= {*names} and any(e for _, e in condition.options):
            others = (traced | {name: 2 * traced[name]} for name in names)
            if not any(map(condition.holds, others)):
                return True
    return False


def _alike(subject: Subject, traced: Mapping[str, int]) -> Iterator[str]:
    """A divisor from the example's size makes no shape wrong, so nothing proves it."""
    for visit in subject.analysis.visits():
        if visit.node.op_type == "Div" and len(visit.operands) == 2:
            data, divisor = visit.operands
            names = [name for name, size in traced.items() if 2 < size == scalar_in(divisor)]
            if names and data and data.from_data:
                yield (
                    f"{visit.node.label} divides by {traced[names[0]]}, "
                    f"which `{names[0]}` was too; "
                    "nothing shows that it is that size, so it stays"
                )
                return


def _why_not(baked: Baked) -> str:
    holder, sizes = baked.holder, quoted(sorted(baked.sizes))
    if holder is None and baked.failing.op_type == "Gather":
        return f"{baked.failing.label} reads rows that lie end to end, at the example's places"
    if holder is None:
        return f"no number at {baked.failing.label} can be shown to be {sizes}"
    if holder.node.op_type == "Gather" and holder.what.startswith("the index"):
        return (
            f"nothing shows that {holder.what} was the last position, or what a loop that was "
            "unrolled would do for another length"
        )
    if holder.node.op_type == "Split":
        return f"the example's {sizes} decided how many parts the Split has, and so what follows it"
    if holder.what.startswith(("`", "the table")) and not holder.constant.from_data:
        return (
            f"{holder.what} holds values for the example's {sizes} only, and nothing says what "
            "they would be for another"
        )
    return f"no formula of {sizes} in {holder.what} of {holder.node.label} makes every size fit"
