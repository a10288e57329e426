"""Cures a size that tracing turned into a number, so that the model reads it from its inputs.

"The example" is the input that the model was traced with. Each edit replaces a number by a formula
of the input sizes. That implies what the example's sizes were, and changes no result at those
sizes. Shape inference then checks the edit and points to the next number, until none is left.

A number that makes no shape wrong may have been a formula too, so a graph can have several
readings. `repair` chooses among them.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, product

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import names_in, shape_in
from onnxdoctor.inference.blame import Baked
from onnxdoctor.lint.cures import Cure, Cures, IncurableError, Reading
from onnxdoctor.lint.cures.declarations import loosened
from onnxdoctor.lint.cures.sizes import reshapes, scalars
from onnxdoctor.lint.cures.sizes.doubts import doubts
from onnxdoctor.lint.cures.sizes.example import Edit, TracedSizes
from onnxdoctor.lint.cures.sizes.search import SizeSearch
from onnxdoctor.lint.cures.sizes.sites import Site
from onnxdoctor.lint.cures.sizes.unbaking import Unbaking, applied
from onnxdoctor.lint.rules.suspect import baked_in_size
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import plural, quoted, series
from onnxdoctor.symbolic import symbol

MAX_READINGS = 1024  # with more readings than this, the cure gives up


def cure(subject: Subject, finding: Finding) -> Cures:
    starts = [(baked.sizes, baked) for baked in _before_probe(subject, finding)]
    if isinstance(own := finding.detail, Baked):
        # Curing all the traced sizes together is tried first, since known outputs may come from
        # inputs in which all of them differ from the example's.
        every = [found.detail for found in baked_in_size.check(subject)] or [own]
        together = own.sizes.union(*(baked.sizes for baked in every))
        starts = [*{together: every[0], own.sizes: own}.items()]
    reason = "no Reshape on the way has the example's size, and nothing else says what was meant"
    for sizes, first in starts:
        known = _needed(subject.analysis.proven, sizes) if own else TracedSizes()
        try:
            yield from unbaked(subject, sizes, known, None if known.sizes else first)
        except IncurableError as error:
            reason = str(error) if isinstance(own, Baked) else reason
        else:
            return
    raise IncurableError(reason)


def _needed(analysis: Analysis, names: frozenset[str]) -> TracedSizes:
    """Returns the sizes at whose one value alone the model works, which must be the example's."""
    sizes = {
        n: analysis.knowledge.simplify(analysis.sizes[n]) for n in names & analysis.sizes.keys()
    }
    return TracedSizes(
        {symbol(n): size for n, size in sizes.items() if isinstance(size, int) and size}
    )


def _before_probe(subject: Subject, finding: Finding) -> Iterator[Baked]:
    """Yields the suspect Reshapes upstream of a probe's finding, as places to start from.

    A probe names the first node at which a fault shows, but the cause may be an earlier Reshape.
    """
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
    subject: Subject,
    sizes: frozenset[str],
    example: TracedSizes,
    first: Baked | None = None,
    done: str = "",
) -> Cures:
    """Searches for all readings of the graph, and yields them as one list. Raises IncurableError.

    `first` is the number to start with, in the place of those that inference finds. `done`
    describes a change that the caller has already made to the model, for the report.
    """
    start = Unbaking.of(subject.model, subject.settings, sizes, example)
    if first:
        start.start_at(first)
    search, found = SizeSearch(start), dict[object, Reading]()
    for end in search.ends():
        for reading in islice(_readings(end, done), MAX_READINGS + 1) if end else ():
            found.setdefault((frozenset(reading.formulas.items()), *reading.doubts), reading)
        if len(found) > MAX_READINGS:
            break
        yield None
    if not found:
        raise IncurableError(search.reason or "no formula of the sizes gives the declared outputs")
    if not search.is_complete:
        places = dict.fromkeys(place for reading in found.values() for place in reading.formulas)
        raise IncurableError(
            "too many numbers may have come from the example's sizes to try every reading, "
            f"such as {series(places, limit=3)}"
        )
    yield [each._replace(doubts=[*each.doubts, *search.doubts]) for each in found.values()]


def _readings(end: Unbaking, done: str) -> Iterator[Reading]:
    """Yields the readings of a model whose shapes are cured.

    There is one for each combination of meanings of the scalars that its nodes compute with.
    """
    visits, sites = end.subject.analysis.proven.visits(), end.sites(scalars.sites, "scalars")
    open_ = [doubt for visit in visits for doubt in doubts(visit, end.grammar, end.decided)]
    open_ += (site.doubt for site in sites if site.node.graph.root.is_function)
    groups: list[list[Site]] = []
    while sites := [site for site in sites if not site.node.graph.root.is_function]:
        groups.append(sites[0].twins(sites))
        sites = [site for site in sites if site.key not in {twin.key for twin in groups[-1]}]
    for texts in product(*([None, *group[0].options] for group in groups)):
        chosen = [(group, text) for group, text in zip(groups, texts, strict=True) if text]
        edits = [site.options[text] for group, text in chosen for site in group]
        example: TracedSizes | None = end.example
        for edit in edits:
            example = example and example.adding(edit.traced)
        if example:
            formulas = {**end.formulas, **{group[0].place: text for group, text in chosen}}
            yield Reading(
                formulas, [*dict.fromkeys(open_)], partial(_cure, end, edits, example, done)
            )


def _cure(end: Unbaking, edits: Sequence[Edit], example: TracedSizes, done: str) -> Cure:
    model = applied(end.subject, edits)
    assert model is not None  # a scalar's formula uses only sizes that the inputs have
    nodes, traced = [*end.edited, *(edit.node for edit in edits)], example.sizes
    places = plural(len({node.first_output for node in nodes}), "place")
    read = (
        f"read {quoted(sorted(traced or end.sizes))} from the inputs, in {places} that had a number"
    )
    change = f"{done}, and {read}" if done and nodes else done or read
    return Cure(loosened(model), change, nodes, traced)
