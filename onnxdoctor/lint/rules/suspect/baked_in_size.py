"""A size is declared dynamic, but a number from the example that was traced stands in its place.

Tracing records sizes as plain numbers, so a Reshape target, a table, a mask, a recurrent state or a
Slice bound can keep the batch or the length of the example. The model then works for that size, by
the accident of broadcasting also for 1, or within a narrow range. Beside a -1, the number can fold
the batch into another axis with no failure at all. The finding is at the node that holds it.

A table that is cut to the input's length is a limit on purpose, which `infer` shows. Inputs with no
elements are left out of account, and so are sizes that the weights fix, such as the channels.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[batch,4,4] x) => (float[1,16] y) <int64[2] target = {1, 16}> {
  y = Reshape (x, target)
}
```

## How to mend it

Export again with the size read from a tensor's shape (`x.shape[0]`), not from a Python number
(`len(x)`, `int(...)`). If it really is fixed, declare the number.

`repair` reads the size from the input, once every number that may have come from it is accounted
for. Where the graph can be read in several ways, it needs the right outputs at one other size. It
extends a stored tensor only if that repeats or counts along the axis, or is a triangular mask.
"""

from collections.abc import Iterator
from itertools import chain, islice
from math import inf
from operator import itemgetter

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.axes import elements_in, names_in, plain_symbol, shape_in
from onnxdoctor.inference.blame import (
    MAX_SEARCHED,
    Baked,
    Held,
    Holder,
    holder_before,
    holder_of,
    swallowed,
)
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.faults import evidence
from onnxdoctor.inference.narrowness import narrow_sizes
from onnxdoctor.inference.values import Value
from onnxdoctor.lint.cures import cure_in
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import schemas
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.support.wording import quoted
from onnxdoctor.symbolic import NOTHING, upper

CURE = "export with the size read from a tensor's shape, as x.shape[0] does and len(x) does not"
SPECIAL_TOKENS = 3  # the first positions may be read on purpose


def check(subject: Subject) -> Iterator[Finding]:
    analysis, blamed = subject.analysis.proven, set[str]()
    if not subject.roles.axes:
        return
    narrow = list(narrow_sizes(analysis.needs))
    if narrow and (analysis.pins.dims or analysis.pins.shapes):  # a pin narrows what is tied to it
        unpinned = {found.node for found in narrow_sizes(analyse(analysis.model).needs)}
        narrow = [found for found in narrow if found.node in unpinned]
    for sizes, node, allowed, is_limit in narrow:
        if all(map(subject.roles.is_of_features, sizes)):
            continue
        holder = holder_of(analysis.visit(node), sizes)
        is_meant = holder is None or holder.is_table or holder.node.op_type != "Slice"
        if blamed >= sizes or (is_limit and is_meant and not sizes <= subject.roles.promised_batch):
            continue
        blamed |= sizes
        names = f"{quoted(sorted(sizes))} {'is' if len(sizes) == 1 else 'are'} declared dynamic"
        place = holder.node if holder else node
        message = f"{names}, but this {place.op_type} works only where {allowed}"
        if len(sizes) > 1 and (found := _swallowed_at(analysis, place)):
            message = found[1]  # the other sizes only share its -1
        yield _finding(analysis, message, Baked(frozenset(sizes), node, holder))
    for sizes, message, holder in chain(
        *(find(subject) for find in (_swallowed, _lost, _folded, _indexed))
    ):
        if not blamed & sizes:
            blamed |= sizes
            yield _finding(analysis, message, Baked(frozenset(sizes), holder.node, holder))


def _swallowed(subject: Subject) -> Iterator[tuple[set[str], str, Holder]]:
    """A length as a number, which cuts the rows elsewhere at any other length."""
    analysis = subject.analysis.proven
    for _, node in analysis.needs:
        found = _swallowed_at(analysis, node)
        result = analysis.visit(node).results[0] if found else None
        if found and result and (holder := holder_before(result, [found[0]])):
            yield {found[0]}, found[1], holder


def _swallowed_at(analysis: Analysis, node: Node) -> tuple[str, str] | None:
    """The size that a Reshape has as a number beside a -1, and the message that says so."""
    visit = analysis.visit(node)
    if node.op_type != "Reshape" or len(shape := shape_in(visit.results[0])) <= 2:
        return None
    if found := swallowed(visit.operands[0], [*visit.operands, None][1], shape):
        size, number = found
        return size, f"`{size}` is declared dynamic, but this Reshape has it as {number}"
    return None


def _lost(subject: Subject) -> Iterator[tuple[set[str], str, Holder]]:
    """An axis of an output that should follow an input's, and does not."""
    analysis = subject.analysis.proven
    for name, value, axes in analysis.output_axes():
        shape = shape_in(value)
        for axis, (label, size) in enumerate(axes):
            if upper(size) == inf:
                continue
            expected = {str(label)} & analysis.sizes.keys()
            if axis == 0 and not expected and len(shape) > 1 and isinstance(size, int):
                expected = names_in(shape) & subject.roles.promised_batch
            is_fixed = names_in([size]) <= expected
            if (
                expected
                and is_fixed
                and (holder := holder_before(value, expected))
                and not holder.is_table
            ):
                lost = f"axis {axis} of the output `{name}` is {show(size)}"
                message = (
                    f"{quoted(expected)} is declared dynamic, but this "
                    f"{holder.node.op_type} has it as a number"
                )
                yield expected, f"{message}: {lost}", holder


def _folded(subject: Subject) -> Iterator[tuple[set[str], str, Holder]]:
    """An output whose first axis has taken up sizes that its later axes are declared to follow."""
    analysis, batch = subject.analysis.proven, subject.roles.batch
    for name, value, axes in analysis.output_axes():
        if not axes or not (isinstance(axes[0][0], int) or axes[0][0] in batch):
            continue
        (_, first), *later = axes
        sizes = names_in([first]) & analysis.sizes.keys() - batch
        is_fixed = any(isinstance(a, str) and isinstance(b, int) and b > 1 for a, b in later)
        if sizes and is_fixed and (holder := _first_to_fold(value, sizes)):
            message = (
                f"{quoted(sorted(sizes))} {'is' if len(sizes) == 1 else 'are'} declared "
                f"dynamic, but this Reshape has numbers, and its -1 takes the rest: "
                f"axis 0 of the output `{name}` is {show(first)}"
            )
            yield sizes, message, holder


def _first_to_fold(value: Value, sizes: set[str]) -> Holder | None:
    """The earliest Reshape before a value whose leading -1 takes up these sizes."""
    for each in reversed([*islice(value.ancestry(), MAX_SEARCHED)]):
        node, target = each.maker, [*each.sources, None, None][1]
        is_open = elements_in(target)[:1] == (-1,) and names_in(shape_in(each)[:1]) >= sizes
        if isinstance(node, Node) and node.op_type == "Reshape" and target and is_open:
            return Holder(node, target, f"the target `{target.name}`")
    return None


def _indexed(subject: Subject) -> Iterator[tuple[set[str], str, Holder]]:
    """The example's last position as an index, from x[:, n - 1] or from an unrolled loop."""
    analysis, found = subject.analysis.proven, []
    for _, node in analysis.needs:
        if node.op_type != "Gather" or len(node.inputs) != 2:
            continue
        data, index = analysis.visit(node).operands
        shape, axis = shape_in(data), node.setting("axis", 0)
        (number, *more) = elements_in(index) or (None,)
        is_far = isinstance(number, int) and number >= SPECIAL_TOKENS and not more
        if (
            index
            and is_far
            and axis in range(len(shape) - 1)
            and (size := plain_symbol(shape[axis]))
        ):
            found.append(
                (number, size.name, Holder(node, index, f"the index {number}", Held.INDEX))
            )
    for number, name, holder in sorted(found, key=itemgetter(0), reverse=True):
        named = {axis.symbol.name for axis in subject.roles.axes if axis.is_named}
        if name in named & (subject.roles.sequence | subject.roles.promised_batch):
            message = f"`{name}` is declared dynamic, but this Gather takes position {number} of it"
            yield {name}, message, holder


def _finding(analysis: Analysis, message: str, baked: Baked) -> Finding:
    _, failing, holder = baked
    node = holder.node if holder else failing
    notes = (
        [Related(f"the number is in {holder.what}", node.location(holder.constant.name))]
        if holder
        else []
    )
    if failing is not node:
        notes.append(Related(f"at any other size, {failing.label} fails", failing.location()))
    rows = evidence(schemas.of(node), analysis.visit(node).operands, NOTHING)
    return Finding(
        BAKED_IN_SIZE,
        message,
        f"{CURE}; or declare it as a number",
        node,
        None,
        tuple(notes),
        rows,
        baked,
    )


BAKED_IN_SIZE = Rule(__name__, WARNING, check=check, cure=cure_in("sizes"))
