"""Restores the offset of each row in a Gather from a flattened batch.

`x[torch.arange(batch), index]` is exported as a Gather from the flattened x, at `index` plus an
offset for each row. Constant folding keeps the example's offsets, and for a batch of one it removes
them altogether.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import dtype_in, names_in
from onnxdoctor.inference.blame import Baked
from onnxdoctor.lint.cures.sizes.example import Edit, TracedSizes, sizes_in
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.build import Axes
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.symbolic import Dim, exact_quotient, symbol


def row_length(visit: Visit, batch: str, traced: int) -> Dim | None:
    """Returns the length of one row, if this Gather reads a flattened batch at fixed offsets.

    `traced` is the example's batch size. Returns None for any other node.
    """
    node = visit.node
    if node.op_type != "Gather" or len(node.inputs) != 2 or node.setting("axis", 0):
        return None
    data, indices = visit.operands
    length = exact_quotient(sizes[0], symbol(batch)) if (sizes := sizes_in(data)) else None
    if length in (None, 1) or not indices or not data or not data.from_data:
        return None
    # An Add of offsets that were all 0 has been folded away.
    if getattr(indices.maker, "op_type", "") in ("ArgMax", "ArgMin"):
        is_in_row = length in sizes_in(indices.sources[0]) and sizes_in(indices)[:1] == [
            symbol(batch)
        ]
        return length if is_in_row else None
    is_sum = getattr(indices.maker, "op_type", "") == "Add"
    fixed = [
        sizes_in(v) for v in (indices.sources if is_sum else [indices]) if v and not v.from_data
    ]
    is_folded = any(shape[:1] == [traced] for shape in fixed)
    return length if is_folded and not any(batch in names_in(shape) for shape in fixed) else None


def edits(subject: Subject, baked: Baked, example: TracedSizes) -> Iterator[Edit]:
    visit = subject.analysis.proven.visit(baked.failing)
    for batch in (name for name in baked.sizes if example.sizes.get(name) == 1):
        shape = sizes_in(visit.operands[-1])
        if (length := row_length(visit, batch, 1)) and shape[:1] in ([1], [symbol(batch)]):
            put = partial(_add, symbol(batch), length, len(shape), dtype_in(visit.operands[1]))
            yield Edit(visit.node, {}, put)


def _add(
    batch: Dim, length: Dim, rank: int, dtype: str, node: Node, draft: Draft, axes: Axes
) -> None:
    new = draft.before(node)
    starts = new.op("Mul", new.positions(new.size(batch, axes)), new.size(length, axes))
    starts = new.reshape(starts, -1, *[1] * (rank - 1))
    starts = starts if dtype == "int64" else new.cast(starts, dtype)
    draft.node(node).input[1] = new.op("Add", node.inputs[1], starts)
