"""Replaces a Loop or a Scan by the single operator that it computes step by step."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from onnxdoctor.core.valuetypes import TensorType
from onnxdoctor.inference.axes import dtype_in, shape_in
from onnxdoctor.lint.patterns.loops import Cell, RowWise, Steps, Total, replaceable_loops
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.arrays import Array, from_array
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.types import to_proto
from onnxdoctor.repair.speed.candidate import NotMadeError
from onnxdoctor.repair.workspace import Workspace
from onnxdoctor.rewrite.build import Builder
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.extract import extract
from onnxdoctor.rewrite.insert import make_node

AXES_AS_INPUTS_SINCE = 13
LEAST_OPSET = 11


def without_loops(workspace: Workspace, subject: Subject) -> Model | None:
    model = subject.model
    found = [
        pair for pair in replaceable_loops(subject.analysis) if pair[0].node.graph is model.main
    ]
    if not found:
        return None
    if model.opsets.get("", 0) < LEAST_OPSET:
        raise NotMadeError(f"the rewrite needs opset {LEAST_OPSET} or later")
    draft = Draft(model)
    for steps, form in found:
        build = draft.instead_of(steps.node)
        rows = _rows(build, steps)
        match form:
            case Cell():
                _recurrent(workspace, draft, build, steps, form, rows)
            case Total():
                _total(build, steps, form, rows)
            case RowWise():
                _on_all_rows(draft, build, steps, form, rows)
    return draft.done()


def _rows(build: Builder, steps: Steps) -> str:
    """Builds the tensor that the loop iterates over, with one row for each step that it takes."""
    rank = len(shape_in(steps.analysis.value(steps.node.graph, steps.tensor)))
    if len(shape_in(steps.analysis.value(steps.body, steps.row))) != rank - 1:
        raise NotMadeError("the shape of what the loop goes through is not known")
    rows, axis = steps.tensor, steps.axis % rank
    if axis:
        rows = build.op("Transpose", rows, perm=[axis, *(a for a in range(rank) if a != axis)])
    if steps.node.op_type == "Scan":
        return rows
    count = build.reshape(steps.node.inputs[0], 1)
    count = build.op("Where", build.op("Less", count, build.ints(0)), build.ints(0), count)
    return build.op("Slice", rows, build.ints(0), count, build.ints(0))


def _along(build: Builder, op_type: str, data: str, axis: int, **settings: int) -> str:
    """Adds a node that works on one axis, given as an input or an attribute as the opset needs."""
    if build.opset >= AXES_AS_INPUTS_SINCE:
        return build.op(op_type, data, build.ints(axis), **settings)  # type: ignore[arg-type]
    return build.op(op_type, data, axes=[axis], **settings)  # type: ignore[arg-type]


def _give(build: Builder, value: str, output: str) -> None:
    if output:
        build.op("Identity", value, into=output)


def _collect(build: Builder, steps: Steps, name: str, stacked: str) -> None:
    """Connects the loop's scan outputs to `stacked`, which holds the value `name` of every step.

    Raises NotMadeError if the model uses a scan output of any other value.
    """
    for each, output in steps.collected:
        if each != name and output in steps.node.graph.used:
            raise NotMadeError(f"the loop also collects `{each}`")
        _give(build, stacked, output)


def _total(build: Builder, steps: Steps, form: Total, rows: str) -> None:
    start, _, new, end = form.sum
    _give(build, build.op("Add", start, _along(build, "ReduceSum", rows, 0, keepdims=0)), end)
    sums = build.op("CumSum", rows, build.scalar("int64", 0))
    _collect(build, steps, new, build.op("Add", start, sums))


def _on_all_rows(draft: Draft, build: Builder, steps: Steps, form: RowWise, rows: str) -> None:
    names = {steps.row: rows}
    names |= {name: build.op("Constant", value=t) for name, t in steps.body.stored.items()}
    for node in form.nodes:
        names |= {name: draft.name(name) for name in node.outputs if name}
        copy = pb.NodeProto()
        copy.CopyFrom(node.proto)
        copy.input[:] = [names.get(name, name) for name in node.inputs]
        copy.output[:] = [names.get(name, name) for name in node.outputs]
        build.add([copy])
    for name, output in steps.collected:
        _give(build, names[name], output)


def _recurrent(
    workspace: Workspace, draft: Draft, build: Builder, steps: Steps, cell: Cell, rows: str
) -> None:
    weights = _weights(workspace, steps, cell)
    stored = [build.op("Constant", value=from_array(weight[None])) for weight in weights]
    states = [state for state in (cell.hidden, cell.memory) if state]
    settings: dict[str, int] = {"hidden_size": weights[1].shape[1]}
    if cell.reset_part:
        settings["linear_before_reset"] = 1
    starts = [_along(build, "Unsqueeze", state.start, 0) for state in states]
    # With no steps, a loop returns its initial state, but onnxruntime's GRU crashes. So an empty
    # sequence is padded with one step, whose result is discarded.
    count = build.axis(rows, 0)
    has_steps = build.op("Greater", count, build.ints(0))
    spare = build.cast(build.op("Not", has_steps), "int64")
    rows = build.op("Pad", rows, build.join([build.ints(0, 0, 0), spare, build.ints(0, 0)]))
    node = make_node(cell.op_type, [rows, *stored, "", *starts], draft.name("all"), **settings)
    if cell.op_type == "RNN":
        kind = pb.AttributeProto.STRINGS
        node.attribute.add(name="activations", type=kind, strings=[cell.activation.encode()])
    node.name = steps.node.name
    node.output.extend(draft.name(f"{state.end}_last") for state in states)
    build.add([node])
    for state, last in zip(states, node.output[1:], strict=True):
        final = build.op("Where", has_steps, _along(build, "Squeeze", last, 0), state.start)
        _give(build, final, state.end)
    every = _along(build, "Squeeze", node.output[0], 1)
    _collect(build, steps, cell.hidden.new, build.op("Slice", every, build.ints(0), count))


def _weights(workspace: Workspace, steps: Steps, cell: Cell) -> tuple[Array, Array, Array]:
    """Returns the inputs W, R and B of the RNN, GRU or LSTM that computes this cell.

    The gates are affine, so running them on zero and on unit vectors reveals their biases and
    matrices.
    """
    leaves = [steps.row, cell.hidden.old, *filter(None, [cell.reset_hidden])]
    values = [steps.analysis.value(steps.body, name) for name in leaves]
    widths = [shape[1] for shape in map(shape_in, values) if len(shape) == 2]
    sizes = [width for width in widths if isinstance(width, int)]
    if len(sizes) < len(leaves) or {*map(dtype_in, values)} != {"float32"}:
        raise NotMadeError("the cell's input and state are not float32 rows of a fixed width")
    units = np.eye(1 + sum(sizes), sum(sizes), -1, np.float32)
    ends = np.cumsum(sizes)[:-1]
    feeds = dict(zip(leaves, map(np.ascontiguousarray, np.split(units, ends, 1)), strict=True))
    wanted = [*cell.gates, *filter(None, [cell.reset_part])]
    with workspace.runner(_gates_alone(steps, leaves, wanted)) as runner:
        outcome = runner.run(feeds)
    results = [np.asarray(outcome.values.get(name)) for name in wanted]
    if any(result.shape != (len(units), sizes[1]) for result in results):
        raise NotMadeError("the cell's gates depend on more than its input, its state and weights")
    if cell.is_flipped:  # 1 - sigmoid(z) is sigmoid(-z)
        results[0] = -results[0]
    biases = [result[0] for result in results]
    parts = [np.split(result[1:] - result[0], ends) for result in results]
    count = len(cell.gates)
    on_input, on_state = ([part[at] for part in parts[:count]] for at in (0, 1))
    state_biases = [np.zeros_like(bias) for bias in biases[:count]]
    if cell.reset_hidden:
        on_state[-1] = parts[-1][2]
    if cell.reset_part:
        on_state[-1], state_biases[-1] = parts[-1][1], biases[-1]
    return np.hstack(on_input).T, np.hstack(on_state).T, np.hstack([*biases[:count], *state_biases])


def _gates_alone(steps: Steps, leaves: Sequence[str], wanted: Sequence[str]) -> Model:
    """Extracts a model that computes the gates in `wanted` from the values in `leaves`."""
    body, outer = steps.body, steps.node.graph
    inner = body.in_order(body.upstream(body.makers(wanted), leaves))
    read = {name for node in inner for name in node.reads}
    before = outer.in_order(outer.upstream(outer.makers(read & {*body.captured})))
    read.update(name for node in before for name in node.reads)
    if not read.isdisjoint(outer.inputs):
        raise NotMadeError("the cell's weights are not constants")
    rows = to_proto(TensorType("float32", (None, None)))
    own = {n: t for n, t in body.stored.items() if n in read and isinstance(t, pb.TensorProto)}
    proto = extract(
        outer.model,
        (node.proto for node in (*before, *inner)),
        (pb.ValueInfoProto(name=name) for name in dict.fromkeys(wanted)),
        {**dict.fromkeys(leaves, rows), **own},
        kept=read,
    )
    return Model(proto, outer.model.origin)
