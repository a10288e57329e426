"""RNN, GRU and LSTM."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.facts import Tensor, shaped
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.shapes.recurrent import RECURRENT
from onnxdoctor.inference.sized import Sized
from onnxdoctor.support.wording import quoted
from onnxdoctor.symbolic import Dim

_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
_FUNCTIONS = {"RNN": 1, "GRU": 2, "LSTM": 3}
_ACTIVATIONS = (
    "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu Softsign "
    "Softplus"
)


def recurrent_macs(node: Sized) -> Dim:
    """Each step of each row meets every weight once."""
    first, second, _ = node.operand(0).dims
    return first * second * (node.operand(1).size + node.operand(2).size)


@op(*_GATES, thorough=True, macs=recurrent_macs)
def recurrent(
    node: Call,
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None,
    lengths: Tensor | None,
    initial_h: Tensor | None,
    initial_c: Tensor | None,
    peepholes: Tensor | None,
    *,
    direction: str,
    hidden_size: int | None = None,
    layout: int = 0,
) -> list[Tensor]:
    node.positive(hidden_size=hidden_size)
    ways, gates = 1 + (direction == "bidirectional"), _GATES[node.op_type]
    _check_activations(node, node.attributes.get("activations", ()), ways)
    steps, batch, features = node.unpack(x, 3)
    if layout:
        steps, batch = batch, steps
    hidden: Dim = hidden_size or node.unpack(r, 3)[2]
    rows = "hidden_size" if gates == 1 else f"{gates}*hidden_size"
    node.expect(
        RECURRENT, w, f"[directions, {rows}, input features]", ways, gates * hidden, features
    )
    node.expect(RECURRENT, r, f"[directions, {rows}, hidden_size]", ways, gates * hidden, hidden)
    rest = (bias, lengths, initial_h, initial_c, peepholes)
    return unroll(node, rest, steps=steps, batch=batch, ways=ways, gates=gates, hidden=hidden)


def unroll(
    node: Call,
    rest: Sequence[Tensor | None],
    *,
    steps: Dim,
    batch: Dim,
    ways: int,
    gates: int,
    hidden: Dim,
) -> list[Tensor]:
    """Checks the five inputs after the weights, and gives the outputs."""
    bias, lengths, initial_h, initial_c, peepholes = rest
    layout = node.attributes.get("layout")
    node.expect(RECURRENT, bias, f"[directions, {2 * gates}*hidden_size]", ways, 2 * gates * hidden)
    node.expect(RECURRENT, peepholes, "[directions, 3*hidden_size]", ways, 3 * hidden)
    node.expect(RECURRENT, lengths, "one length per batch entry", batch)
    node.within(lengths, 0, steps, "length")
    state = (batch, ways, hidden) if layout else (ways, batch, hidden)
    for initial in (initial_h, initial_c):
        node.expect(RECURRENT, initial, "one state per direction and batch entry", *state)
    every = (batch, steps, ways, hidden) if layout else (steps, *state)
    return [shaped(*every), shaped(*state), shaped(*state)]


def _check_activations(node: Call, activations: Sequence[str], ways: int) -> None:
    for name in activations:
        if name.lower() not in _ACTIVATIONS.lower().split():
            raise node.fault(
                ATTRIBUTE_VALUE,
                f"`{name}` is not an activation",
                f"use {quoted(_ACTIVATIONS.split(), 'or')}",
            )
    each = _FUNCTIONS[node.op_type]
    if activations and (node.op_type, len(activations)) != ("RNN", 2):  # RNN's own default has two
        node.length(
            RECURRENT, "`activations`", len(activations), each * ways, f"{each} per direction"
        )
