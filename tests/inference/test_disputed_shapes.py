"""Where onnx and onnxruntime part, there is a warning and no claim."""

# Cases and ONNX text read best unwrapped.
# ruff: noqa: E501

import pytest

from tests.inference.oracle import real_shapes
from tests.support import infer, needs_recent_oracle, single

X = "float[2,3]"
VALID = 'MaxPool <kernel_shape = [2, 2], strides = [2, 2], auto_pad = "VALID", ceil_mode = 1>'
SAME = 'AveragePool <kernel_shape = [3, 1], dilations = [2, 2], auto_pad = "SAME_UPPER">'

# fmt: off
# (operator, operands, what is still claimed, what the specification gives)
DISPUTED = [
    (VALID, ["float[1,1,5,4]"], "float32[1, 1, ?, 2]", (1, 1, 2, 2)),
    (VALID, ["float[1,1,5,5]"], "float32[1, 1, ?, ?]", (1, 1, 2, 2)),
    (SAME, ["float[1,1,9,4]"], "float32[1, 1, ?, 4]", (1, 1, 9, 4)),
    ("SplitToSequence <keepdims = 0>", [X, 1], "sequence<float32[…]> of 2", [(1, 3)] * 2),
    ("PRelu", ["float[1,3]", X], "float32[?, 3]", (1, 3)),
    ("PRelu", ["float[3]", X], "float32[…]", (3,)),
    ("ReduceSum <keepdims = 2>", [X], "float32[…]", (1, 1)),
    ("ReduceSum <noop_with_empty_axes = 2>", [X], "float32[…]", (2, 3)),
    ("ArgMax <keepdims = 2>", [X], "int64[…]", (1, 3)),
    ("Reshape <allowzero = 2>", [X, [0, 3]], "float32[…]", (0, 3)),
    ("MaxPool <kernel_shape = [3], strides = [2], ceil_mode = 2>", ["float[1,1,4]"], "float32[…]", (1, 1, 2)),
]
AGREED = [
    (VALID, ["float[1,1,4,6]"]),
    ("PRelu", [X, "float[1,3]"]),
    ("Squeeze", ["float[1,3]", [0, -2]]),
    ("ReduceSum <keepdims = 0>", [X, [0, 0]]),
    ("MeanVarianceNormalization <axes = [0, 0]>", [X]),
    ("Gemm <transB = 2>", [X, X]),
    ("Reshape", ["float[0,3]", [-1, 0]]),
]
# fmt: on


@needs_recent_oracle
@pytest.mark.parametrize(("call", "operands", "claimed", "specified"), DISPUTED)
def test_a_dispute_is_one_warning(call, operands, claimed, specified):
    model = single(call, *operands)
    result = infer(model)
    assert [d.severity for d in result.diagnostics if d.rule == "ambiguous-shape"] == ["warning"]
    assert result.errors == []
    assert str(result.values["o0"]) == claimed
    assert real_shapes(model)[0] != specified


@needs_recent_oracle
@pytest.mark.parametrize(("call", "operands"), AGREED)
def test_near_misses_keep_their_shape(call, operands):
    model = single(call, *operands)
    result = infer(model)
    assert not result.diagnostics
    assert tuple(result.values["o0"].shape) == real_shapes(model)[0]


def test_a_slope_may_stretch_a_size_that_turns_out_to_be_1():
    assert str(infer(single("PRelu", "float[N,C]", "float[3]")).values["o0"]) == "float32[N, 3]"


def test_each_of_two_like_nodes_is_warned_of():
    result = infer("""g (float[3] x, float[2,3] slope) => (y, z) {
        [a] y = PRelu (x, slope)
        [b] z = PRelu (x, slope)
    }""")
    assert [d.location.node for d in result.diagnostics] == ["a", "b"]
