"""Reads from the inputs a size that was traced as a number.

Each edit puts a formula in the place of a number, so it says what the example's sizes were, and
changes nothing there. Inference judges it, and then shows the next number, until none is left.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import names_in, scalar_in, shape_in
from onnxdoctor.inference.blame import Baked
from onnxdoctor.lint.cures import Cure, IncurableError
from onnxdoctor.lint.cures.declarations import loosened
from onnxdoctor.lint.cures.sizes import reshapes
from onnxdoctor.lint.cures.sizes.example import TracedSizes
from onnxdoctor.lint.cures.sizes.search import SizeSearch
from onnxdoctor.lint.cures.sizes.unbaking import Unbaking
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import plural, quoted
from onnxdoctor.symbolic import symbol


def cure(subject: Subject, finding: Finding) -> Iterator[Cure | None]:
    if isinstance(baked := finding.detail, Baked):
        known = _needed(subject.analysis.proven, baked.sizes)
        yield from unbaked(subject, baked.sizes, known, None if known.sizes else baked)
    for baked in _before_probe(subject, finding):
        with suppress(IncurableError):
            yield from unbaked(subject, baked.sizes, TracedSizes(), baked)
    raise IncurableError(
        "no Reshape on the way has the example's size, and nothing else says what was meant"
    )


def _needed(analysis: Analysis, names: frozenset[str]) -> TracedSizes:
    """A size at which alone the model works is the example's."""
    sizes = {
        n: analysis.knowledge.simplify(analysis.sizes[n]) for n in names & analysis.sizes.keys()
    }
    return TracedSizes(
        {symbol(n): size for n, size in sizes.items() if isinstance(size, int) and size}
    )


def _before_probe(subject: Subject, finding: Finding) -> Iterator[Baked]:
    """A probe names the first node at which a fault shows. It may lie in a Reshape before that."""
    main = subject.model.main
    way = main.in_order(main.upstream(node for node in main.nodes if node is finding.at))
    for visit in map(subject.analysis.proven.visit, way):
        if visit.node.op_type == "Reshape" and (
            reshapes.cuts_across(visit) or reshapes.swallows(visit)
        ):
            sizes = names_in(shape_in(visit.operands[0]))
            for size in sorted(sizes & subject.roles.batch or sizes):
                yield Baked(frozenset([size]), visit.node, None)


def unbaked(
    subject: Subject, sizes: frozenset[str], example: TracedSizes, first: Baked | None = None
) -> Iterator[Cure | None]:
    """`first` is where to start, if not at what inference finds. Raises IncurableError."""
    search, start = SizeSearch(), Unbaking.of(subject.model, subject.settings, sizes, example)
    start.left = [first] if first else start.left
    for end in search.ends(start):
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


def _alike(subject: Subject, traced: Mapping[str, int]) -> Iterator[str]:
    """A divisor from the example's size makes no shape wrong, so nothing proves it."""
    for visit in subject.analysis.visits("Div"):
        if len(visit.operands) == 2:
            data, divisor = visit.operands
            names = [name for name, size in traced.items() if 2 < size == scalar_in(divisor)]
            if names and data and data.from_data:
                yield (
                    f"{visit.node.label} divides by {traced[names[0]]}, "
                    f"which `{names[0]}` was too; "
                    "nothing shows that it is that size, so it stays"
                )
                return
