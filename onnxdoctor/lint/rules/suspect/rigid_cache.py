"""A KV cache cannot be empty, cannot grow, or does not move the positions on.

Generation starts from an empty cache and feeds each `present` back as `past`. That is impossible if
the length of `past` is a number, or if a node needs it to be 1 or more. And if that length was
traced into the positions, every token but one gets the wrong place. A cache that keeps its size, as
with a sliding window or a buffer of fixed room, is left alone. So is the branch of a merged decoder
that takes no cache.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[1,2,4,8] past_key, float[1,2,n,8] new) => (float[1,2,total,8] present_key) {
  present_key = Concat <axis = 2> (past_key, new)
}
```

## How to mend it

Declare the cache's length as a dynamic axis, and read it from the tensor's shape, not with
`int(...)`. `repair` does both.
"""

from collections.abc import Iterator
from itertools import islice

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.axes import dtype_in, names_in, shape_in
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.lint.cures import cure_in
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import dtypes
from onnxdoctor.model.findings import Finding, as_one
from onnxdoctor.model.graph import Node
from onnxdoctor.support.wording import quoted
from onnxdoctor.symbolic import Dim, Knowledge
from onnxdoctor.symbolic.conditions import NEVER
from onnxdoctor.symbolic.expr import Atom


def check(subject: Subject) -> Iterator[Finding]:
    roles, analysis = subject.roles, subject.analysis
    if not roles.caches:
        return
    yield from as_one([*_fixed(subject)])
    for condition, node in analysis.needs:
        empty: dict[Atom, Dim] = {s: 0 for s in condition.symbols if s.name in roles.past}
        at_one = dict.fromkeys((s.name for s in condition.symbols), 1)
        if empty and condition.map(Knowledge(empty).simplify) == NEVER and condition.holds(at_one):
            message = (
                f"the cache cannot be empty: this {node.op_type} needs "
                f"{quoted(sorted(roles.past), 'or')} to be 1 or more"
            )
            yield Finding(
                RIGID_CACHE, message, "make it work on an empty cache, for the first token", node
            )
            break
    yield from as_one([*_unmoved_positions(subject)])


def _fixed(subject: Subject) -> Iterator[Finding]:
    for past, present, axis, grower in subject.roles.caches:
        old = shape_in(subject.roles.inputs[past])[axis]
        new = shape_in(subject.analysis.value(subject.model.main, present))[axis]
        # Where the output is the Concat itself, nothing cuts it back to the size.
        if (
            grower
            and isinstance(grower.maker, Node)
            and isinstance(old, int)
            and _is_declared_fixed(subject, past, axis)
            and shape_in(grower)[axis : axis + 1] == (new,)
            and any(shape_in(part)[axis : axis + 1] == (old,) for part in grower.sources)
        ):
            message = (
                f"the cache `{past}` always holds {old} positions, so it cannot be empty, nor "
                f"take back the {show(new)} of `{present}`"
            )
            cure = f"declare axis {axis} of the cache as dynamic"
            yield Finding(RIGID_CACHE, message, cure, grower.maker, past)


def _is_declared_fixed(subject: Subject, name: str, axis: int) -> bool:
    """As against pinned by the user."""
    declared = next(info for info in subject.model.proto.graph.input if info.name == name)
    return any(dim.HasField("dim_value") for dim in declared.type.tensor_type.shape.dim[axis:][:1])


def _unmoved_positions(subject: Subject) -> Iterator[Finding]:
    """A table of floats that is read at places which follow the new tokens and nothing else."""
    roles = subject.roles
    uncached = {*roles.cache_switch.first_step.walk()} if roles.cache_switch else ()
    for visit in subject.analysis.visits("Gather") if roles.past else ():
        if len(visit.node.inputs) != 2 or visit.node.graph in uncached:
            continue
        table, places = visit.operands
        if not (table and places and isinstance(places.fact, Tensor) and places.fact.span):
            continue
        is_table = not table.from_data and dtype_in(table) in dtypes.FLOATS
        first, last = places.fact.span
        if (
            is_table
            and isinstance(first, int)
            and {*names_in([last])} & roles.sequence
            and not names_in([last]) - roles.sequence
        ):
            adders = (
                v.maker
                for v in islice(places.ancestry(), 8)
                if isinstance(v.maker, Node) and v.maker.op_type in ("Add", "Range")
            )
            message = f"the positions always start at {first}, whatever the length of the cache"
            note = Related(f"{visit.node.label} reads `{table.name}` there", visit.node.location())
            cure = "add the cache's length, read from its shape: int(...) makes a constant of it"
            yield Finding(
                RIGID_CACHE,
                message,
                cure,
                next(adders, visit.node),
                notes=(note,),
                detail=visit.node,
            )


RIGID_CACHE = Rule(__name__, WARNING, check=check, cure=cure_in("caches"))
