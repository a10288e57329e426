"""One state of the search: a partly cured model, and what inference says of it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.axes import names_in, shape_in
from onnxdoctor.inference.blame import Baked, Held
from onnxdoctor.lint.cures.sizes import offsets, reshapes
from onnxdoctor.lint.cures.sizes.example import Edit, TracedSizes, by_name
from onnxdoctor.lint.cures.sizes.formulas import Formulas
from onnxdoctor.lint.cures.sizes.sites import Site
from onnxdoctor.lint.rules.suspect import baked_in_size
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.symbolic import Dim, symbol


@dataclass
class Unbaking:
    subject: Subject
    sizes: frozenset[str]  # the names of the sizes that were found to be traced
    example: TracedSizes
    edited: tuple[Node, ...] = ()
    # The keys of the sites that have been given a reading.
    decided: frozenset[Hashable] = frozenset()
    # The formulas chosen so far, by their place in words.
    formulas: Mapping[str, str] = field(default_factory=dict)
    guess: str | None = None  # the latest formula chosen for a cut, in words
    # A cache, shared by the states that have the same model.
    _found: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(
        model: Model, settings: Settings, sizes: frozenset[str], example: TracedSizes
    ) -> Unbaking:
        """Returns the first state. Declared shapes are ignored, since they may be traced too."""
        return Unbaking(Subject(analyse(model, trust_declared=False), settings), sizes, example)

    def then(self, edits: Sequence[Edit]) -> Unbaking | None:
        """Returns the state after these edits.

        Returns None if they contradict the example's known sizes, or need a size that no input has.
        """
        if (example := self.example.adding(edits[0].traced)) is None:
            return None
        if (model := applied(self.subject, edits)) is None:
            return None
        subject = Subject(analyse(model, trust_declared=False), self.subject.settings)
        edited = (*self.edited, *(edit.node for edit in edits))
        formulas = {**self.formulas, **dict(filter(None, [edits[0].choice]))}
        return replace(
            self, subject=subject, example=example, edited=edited, formulas=formulas, _found={}
        )

    @property
    def grammar(self) -> Formulas:
        return Formulas(self.example, self.sizes, self.subject.roles.batch)

    def sites(self, find: Callable[[Visit, Formulas], Iterable[Site]], kind: str) -> list[Site]:
        """Returns the undecided sites that `find` yields, in graph order. `kind` is a cache key."""
        if kind not in self._found:
            grammar, visits = self.grammar, self.subject.analysis.proven.visits()
            found = {s.key: s for visit in visits for s in find(visit, grammar) if s.options}
            self._found[kind] = sorted(found.values(), key=lambda site: position(site.node))
        return [site for site in self._found[kind] if site.key not in self.decided]

    @property
    def left(self) -> list[Baked]:
        """The traced numbers that remain, in graph order.

        The earliest must be cured first, since later shapes are inferred from its wrong size.
        """
        if "left" not in self._found:
            sizes = self.sizes | self.example.sizes.keys()
            failing: list[Baked] = [finding.detail for finding in baked_in_size.check(self.subject)]
            found = chain((b for b in failing if b.sizes & sizes), islice(self._silent(), 1))
            self._found["left"] = sorted(found, key=lambda baked: position(baked.failing))
        return [baked for baked in self._found["left"] if not self._is_meant(baked)]

    def start_at(self, baked: Baked) -> None:
        self._found["left"] = [baked]

    def _is_meant(self, baked: Baked) -> bool:
        """Returns whether the number is a Gather's index whose reading has already been decided."""
        is_index = baked.holder and baked.holder.held is Held.INDEX
        return bool(is_index) and (baked.failing.first_output, (1, 0)) in self.decided

    def _silent(self) -> Iterator[Baked]:
        """Yields the traced numbers that make no node fail, but give wrong results.

        They can be recognised only once the example's size is known.
        """
        subject, traced = self.subject, self.example.sizes
        for visit in subject.analysis.proven.visits("Reshape", "Gather") if traced else ():
            node = visit.node
            if not node.inputs:
                continue
            for name in names_in(shape_in(visit.operands[0])) & traced.keys():
                baked = Baked(frozenset([name]), node, None)
                if node.op_type == "Gather":
                    is_wrong = name in subject.roles.batch and offsets.row_length(
                        visit, name, traced[name]
                    )
                else:
                    is_wrong = reshapes.swallows(visit) == (name, traced[name]) or (
                        reshapes.cuts_across(visit)
                        and any(reshapes.edits(subject, baked, self.example))
                    )
                if is_wrong:
                    yield baked

    def is_sound(self, before: Unbaking) -> bool:
        """Returns whether the model would still run on the example, with no more errors."""
        traced, needs = self.example.sizes, (need.condition for need in self.subject.analysis.needs)
        return self._errors <= before._errors and all(
            c.holds(traced) for c in needs if {s.name for s in c.symbols} <= traced.keys()
        )

    def betters(self, before: Unbaking) -> bool:
        """Returns whether the model is sound and the first traced number of `before` is gone."""
        return self.is_sound(before) and _place(before.left[0]) not in map(_place, self.left)

    @property
    def _errors(self) -> int:
        return sum(f.rule.severity is Severity.ERROR for f in self.subject.analysis.findings)

    @property
    def mixes_sizes(self) -> bool:
        """Whether two sizes that merely happened to be equal in the example must stay equal."""
        traced = self.example.sizes
        for condition, _ in self.subject.analysis.needs:
            names = {size.name for size in condition.symbols}
            if (
                len(names) == 2
                and traced.keys() >= names
                and any(exact for _, exact in condition.options)
            ):
                others = (traced | {name: 2 * traced[name]} for name in names)
                if not any(map(condition.holds, others)):
                    return True
        return False

    def keeps_promises(self, start: Unbaking) -> bool:
        """Returns whether the outputs' inferred sizes agree with their declared ones."""
        before, after = start._mislabelled(), self._mislabelled()
        is_number = any(label in self.sizes and isinstance(size, int) for label, size in after)
        old, new = (sum(not isinstance(size, int) for _, size in axes) for axes in (before, after))
        return not is_number and new <= old and self._gives_declared_numbers

    @property
    def _gives_declared_numbers(self) -> bool:
        """Whether each output size that is declared as a number has that value for the example.

        An exporter declares the sizes that the example's outputs had.
        """
        return len(self.example.instances) > 1 or all(
            self.example.values_of(size) in ([], [label])
            for label, size in self._output_axes()
            if isinstance(label, int) and label > 0 and not isinstance(size, int)
        )

    def _output_axes(self) -> Iterator[tuple[object, Dim]]:
        """Yields the declared and the inferred size of each axis of each output."""
        for _, _, axes in self.subject.analysis.proven.output_axes():
            yield from ((label, by_name(size)) for label, size in axes)

    def _mislabelled(self) -> list[tuple[str, Dim]]:
        """Returns the output axes that are declared as a size of the inputs, but have another."""
        return [
            (label, size)
            for label, size in self._output_axes()
            if isinstance(label, str) and label in self.subject.analysis.sizes
            if size != symbol(label)
        ]


def _place(baked: Baked) -> tuple[object, ...]:
    return baked.sizes, baked.failing.first_output, baked.holder and baked.holder.node.first_output


def position(node: Node) -> int:
    """Returns a node's index in its outermost graph, or that of the node that encloses it."""
    while node.graph.owner:
        node = node.graph.owner
    return node.index


def applied(subject: Subject, edits: Iterable[Edit]) -> Model | None:
    """Returns the model with the edits made, or None if they need a size that no input has."""
    axes = {a.symbol.name: (a.input, a.position) for a in reversed(subject.roles.axes)}
    draft = Draft(subject.model)
    try:
        for edit in edits:
            edit.apply(edit.node, draft, axes)
    except KeyError:
        return None
    return draft.done()
