"""Lets a KV cache have any length, and makes the positions start after the cached tokens."""

from itertools import islice

from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.axes import shape_in
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.lint.cures import Cure, Cures, IncurableError
from onnxdoctor.lint.cures.sizes import unbaked
from onnxdoctor.lint.cures.sizes.example import TracedSizes
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import claim_name
from onnxdoctor.support.wording import plural
from onnxdoctor.symbolic import symbol


def cure(subject: Subject, finding: Finding) -> Cures:
    if finding.value:
        yield from _with_dynamic_length(subject)
    elif isinstance(finding.detail, Node):
        yield _with_shifted_positions(subject, finding.detail)
    else:
        raise IncurableError("nothing says what this node should give for an empty cache")


def _with_dynamic_length(subject: Subject) -> Cures:
    """Makes the caches' fixed length dynamic, and cures the numbers that assumed it."""
    roles, model = subject.roles, subject.model.copy()
    lengths = {c: shape_in(roles.inputs[c.past])[c.axis] for c in roles.caches}
    fixed = {cache: length for cache, length in lengths.items() if isinstance(length, int)}
    if len({*fixed.values()}) != 1:
        raise IncurableError("the caches have several lengths, and nothing says which go together")
    name = claim_name("past_length", {*subject.analysis.sizes})
    declared = {entry.name: entry for entry in model.proto.graph.input}
    for cache in fixed:
        declared[cache.past].type.tensor_type.shape.dim[cache.axis].dim_param = name
    opened = Subject(analyse(model, trust_declared=False), subject.settings)
    example = TracedSizes({symbol(name): next(iter(fixed.values()))})
    change = f"declared the length of {plural(len(fixed), 'cache')} as `{name}`"
    yield from unbaked(opened, frozenset([name]), example, done=change)


def _with_shifted_positions(subject: Subject, gather: Node) -> Cure:
    """Makes the positions that a Gather looks up start at the length of the cache.

    Their current first value is assumed to be the cache's length in the traced example.
    """
    places, cache = subject.analysis.visit(gather).operands[1], subject.roles.caches[0]
    assert places is not None
    assert isinstance(places.fact, Tensor) and places.fact.span
    first = places.fact.span[0]
    adders = [v for v in islice(places.ancestry(), 8) if getattr(v.maker, "op_type", "") == "Add"]
    offsets = [s for v in adders for s in v.sources if s and getattr(s.fact, "known_ints", None)]
    if len(offsets) > 1 or gather.graph.root.is_function:
        raise IncurableError(
            "several numbers are added to the positions, and nothing says "
            "which was the cache's length"
        )
    assert isinstance(first, int)
    draft = Draft(subject.model)
    new = draft.before(gather)
    shift = new.reshape(new.axis(cache.past, cache.axis))
    shift = new.op("Sub", shift, new.scalar("int64", first)) if first else shift
    shift = shift if places.fact.dtype == "int64" else new.cast(shift, str(places.fact.dtype))
    draft.node(gather).input[1] = new.op("Add", gather.inputs[1], shift)
    note = (
        f"the positions started at {first}, which is taken for the length of the example's cache; "
        "if the source skips rows of that table, export it again"
    )
    return Cure(
        draft.done(),
        "started the positions at the length of the cache",
        [gather],
        dict.fromkeys(subject.roles.past, first),
        notes=[note] if first else [],
    )
