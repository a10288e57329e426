"""A model on its way to taking any size, and what inference says of it."""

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
    sizes: frozenset[str]  # that were found to be traced
    example: TracedSizes
    edited: tuple[Node, ...] = ()
    decided: frozenset[Hashable] = frozenset()  # the keys of sites
    formulas: Mapping[str, str] = field(default_factory=dict)  # that were chosen, by their places
    guess: str | None = None  # the last formula for a cut, in words
    _found: dict[str, Any] = field(default_factory=dict)  # shared by the states of one model

    @staticmethod
    def of(
        model: Model, settings: Settings, sizes: frozenset[str], example: TracedSizes
    ) -> Unbaking:
        """Declared shapes may have the example's numbers too."""
        return Unbaking(Subject(analyse(model, trust_declared=False), settings), sizes, example)

    def then(self, edits: Sequence[Edit]) -> Unbaking | None:
        """None if no example fits them, or if they need a size that no input has."""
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
        """Those that are not decided yet, in the order of the graph."""
        if kind not in self._found:
            grammar, visits = self.grammar, self.subject.analysis.proven.visits()
            found = {s.key: s for visit in visits for s in find(visit, grammar) if s.options}
            self._found[kind] = sorted(found.values(), key=lambda site: position(site.node))
        return [site for site in self._found[kind] if site.key not in self.decided]

    @property
    def left(self) -> list[Baked]:
        """The earliest first: what comes after it is inferred from sizes that are out of place."""
        if "left" not in self._found:
            sizes = self.sizes | self.example.sizes.keys()
            failing: list[Baked] = [finding.detail for finding in baked_in_size.check(self.subject)]
            found = chain((b for b in failing if b.sizes & sizes), islice(self._silent(), 1))
            self._found["left"] = sorted(found, key=lambda baked: position(baked.failing))
        return [baked for baked in self._found["left"] if not self._is_meant(baked)]

    def start_at(self, baked: Baked) -> None:
        self._found["left"] = [baked]

    def _is_meant(self, baked: Baked) -> bool:
        """An index that this reading takes for a constant."""
        is_index = baked.holder and baked.holder.held is Held.INDEX
        return bool(is_index) and (baked.failing.first_output, (1, 0)) in self.decided

    def _silent(self) -> Iterator[Baked]:
        """Once the example's size is known, so are the numbers for it that make no node fail."""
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
        """Whether the example would still run."""
        traced, needs = self.example.sizes, (need.condition for need in self.subject.analysis.needs)
        return self._errors <= before._errors and all(
            c.holds(traced) for c in needs if {s.name for s in c.symbols} <= traced.keys()
        )

    def betters(self, before: Unbaking) -> bool:
        """Whether the first number is gone."""
        return self.is_sound(before) and _place(before.left[0]) not in map(_place, self.left)

    @property
    def _errors(self) -> int:
        return sum(f.rule.severity is Severity.ERROR for f in self.subject.analysis.findings)

    @property
    def mixes_sizes(self) -> bool:
        """Whether two sizes that the example had alike must now be equal."""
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
        """Whether the sizes came out where the outputs declare them, and nowhere else."""
        before, after = start._mislabelled(), self._mislabelled()
        is_number = any(label in self.sizes and isinstance(size, int) for label, size in after)
        old, new = (sum(not isinstance(size, int) for _, size in axes) for axes in (before, after))
        return not is_number and new <= old and self._gives_declared_numbers

    @property
    def _gives_declared_numbers(self) -> bool:
        """An exporter writes the sizes that the example's outputs had."""
        return len(self.example.instances) > 1 or all(
            self.example.values_of(size) in ([], [label])
            for label, size in self._output_axes()
            if isinstance(label, int) and label > 0 and not isinstance(size, int)
        )

    def _output_axes(self) -> Iterator[tuple[object, Dim]]:
        """What each is declared to be, and what it is."""
        for _, _, axes in self.subject.analysis.proven.output_axes():
            yield from ((label, by_name(size)) for label, size in axes)

    def _mislabelled(self) -> list[tuple[str, Dim]]:
        """The axes of outputs that are declared to be a size of the inputs, and are not."""
        return [
            (label, size)
            for label, size in self._output_axes()
            if isinstance(label, str) and label in self.subject.analysis.sizes
            if size != symbol(label)
        ]


def _place(baked: Baked) -> tuple[object, ...]:
    return baked.sizes, baked.failing.first_output, baked.holder and baked.holder.node.first_output


def position(node: Node) -> int:
    while node.graph.owner:
        node = node.graph.owner
    return node.index


def applied(subject: Subject, edits: Iterable[Edit]) -> Model | None:
    """None if they need a size that no input has."""
    axes = {a.symbol.name: (a.input, a.position) for a in reversed(subject.roles.axes)}
    draft = Draft(subject.model)
    try:
        for edit in edits:
            edit.apply(edit.node, draft, axes)
    except KeyError:
        return None
    return draft.done()
