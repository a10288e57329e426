"""A model on its way to taking any size, and what inference says of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.axes import names_in, shape_in
from onnxdoctor.inference.blame import Baked
from onnxdoctor.lint.cures.sizes import offsets, reshapes
from onnxdoctor.lint.cures.sizes.example import TracedSizes, sizes_in
from onnxdoctor.lint.rules.suspect import baked_in_size
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.types import declared_types
from onnxdoctor.symbolic import Dim, symbol


@dataclass
class Unbaking:
    subject: Subject
    sizes: frozenset[str]  # that were found to be traced
    example: TracedSizes
    edited: tuple[Node, ...] = ()

    @staticmethod
    def of(
        model: Model, settings: Settings, sizes: frozenset[str], example: TracedSizes
    ) -> Unbaking:
        """Declared shapes may have the example's numbers too."""
        return Unbaking(Subject(analyse(model, trust_declared=False), settings), sizes, example)

    def then(self, model: Model, example: TracedSizes, nodes: Sequence[Node]) -> Unbaking:
        after = Unbaking.of(model, self.subject.settings, self.sizes, example)
        after.edited = (*self.edited, *nodes)
        return after

    @cached_property
    def left(self) -> list[Baked]:
        """The earliest first: what comes after it is inferred from sizes that are out of place."""
        sizes = self.sizes | self.example.sizes.keys()
        failing: list[Baked] = [finding.detail for finding in baked_in_size.check(self.subject)]
        found = chain((b for b in failing if b.sizes & sizes), islice(self._silent(), 1))
        return sorted(found, key=_position)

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

    def betters(self, before: Unbaking) -> bool:
        """Whether the first number is gone, and the example would still run."""
        traced, needs = self.example.sizes, (need.condition for need in self.subject.analysis.needs)
        return (
            self._errors <= before._errors
            and all(c.holds(traced) for c in needs if {s.name for s in c.symbols} <= traced.keys())
            and _place(before.left[0]) not in map(_place, self.left)
        )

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
        return not is_number and new <= old

    def _mislabelled(self) -> list[tuple[str, Dim]]:
        """The axes of outputs that are declared to be a size of the inputs, and are not."""
        analysis, main, found = self.subject.analysis.proven, self.subject.model.main, []
        for name, declared in declared_types(main, "output").items():
            labels, sizes = (
                getattr(declared, "shape", None) or (),
                sizes_in(analysis.value(main, name)),
            )
            found += [(a, b) for a, b in zip(labels, sizes, strict=False) if a in analysis.sizes]
        return [(label, size) for label, size in found if size != symbol(label)]


def _place(baked: Baked) -> tuple[object, ...]:
    return baked.sizes, baked.failing.first_output, baked.holder and baked.holder.node.first_output


def _position(baked: Baked) -> int:
    node = baked.failing
    while node.graph.owner:
        node = node.graph.owner
    return node.index
