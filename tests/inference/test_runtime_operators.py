"""onnxruntime's own operators, each compared with a real run."""

# Cases and ONNX text read best unwrapped.
# ruff: noqa: E501

import numpy as np
import pytest
from onnx import helper

from tests.inference.test_soundness import value_of
from tests.support import check, errors, infer, session, single

SIZES = {"B": 2, "S": 3, "P": 5}
X, SCALE, ZERO = "float[B,S,8]", "float = {0.5}", "uint8 = {3}"
Q = ["uint8[B,S,8]", SCALE, ZERO]
IMAGE = ["uint8[B,4,S,P]", SCALE, ZERO, SCALE, ZERO]
CACHE = "float[B,2,P,4]"

# fmt: off
CASES = [
    ("Attention <num_heads = 2, unidirectional = 1>", [X, "float[8,24]", "float[24]", "", "float[2,B,2,P,4]"], 2),
    ("Attention <num_heads = 2, qkv_hidden_sizes = [8, 8, 4]>", [X, "float[8,20]", "float[20]"], 1),
    ("QAttention <num_heads = 2>", ["uint8[B,S,8]", "uint8[8,24]", "float[24]", SCALE, SCALE], 1),
    ("MultiHeadAttention <num_heads = 2>", [X, "float[B,P,8]", "float[B,P,4]"], 1),
    ("MultiHeadAttention <num_heads = 2>", [X, X, X, "", "", "", CACHE, CACHE], 3),
    ("MultiHeadAttention <num_heads = 2>", [X, CACHE, CACHE], 1),
    ("GroupQueryAttention <num_heads = 2, kv_num_heads = 1>", ["float[1,S,32]", "", "", "float[1,1,P,8]", "float[1,1,P,8]", "int32[1] = {7}", "int32 = {8}"], 3),
    ("RotaryEmbedding", ["float[B,2,S,8]", "int64[B,S]", "float[16,4]", "float[16,4]"], 1),
    ("EmbedLayerNormalization", ["int32[B,S]", "", "float[9,8]", "float[16,8]", "", "float[8]", "float[8]"], 3),
    ("SkipLayerNormalization", [X, "float[S,8]", "float[8]"], 1),
    ("SkipSimplifiedLayerNormalization", [X, X, "float[8]"], 1),
    ("Gelu", [X], 1),
    ("QuickGelu", [X], 1),
    ("FastGelu", [X, "float[8]"], 1),
    ("BiasGelu", [X, "float[8]"], 1),
    ("FusedMatMul <transB = 1>", [X, "float[B,P,8]"], 1),
    ("FusedMatMul <transA = 1, transBatchA = 1, transBatchB = 1>", ["float[8,B,S]", "float[8,B,P]"], 1),
    ('FusedGemm <transB = 1, activation = "Relu">', ["float[B,8]", "float[4,8]", "float[4]"], 1),
    ('FusedConv <activation = "Relu">', ["float[B,2,S,P]", "float[4,2,2,2]"], 1),
    ("MatMulNBits <K = 32, N = 4, bits = 4, block_size = 16>", ["float[B,S,32]", "uint8[4,2,8]", "float[8]"], 1),
    ("GatherBlockQuantized <block_size = 16>", ["uint8[9,16]", "int64[B,S]", "float[9,2]"], 1),
    ("DynamicQuantizeMatMul", [X, "uint8[8,4]", "float[4]"], 1),
    ("MatMulIntegerToFloat", ["uint8[B,S,8]", "uint8[8,4]", SCALE, "float[4]", "", "", "float[4]"], 1),
    ("QGemm", ["uint8[B,8]", SCALE, ZERO, "uint8[8,4]", SCALE, ZERO], 1),
    ("QLinearAdd", [*Q, "uint8[8]", SCALE, ZERO, SCALE, ZERO], 1),
    ("QLinearSigmoid", [*Q, SCALE, ZERO], 1),
    ("QLinearSoftmax <opset = 13>", [*Q, SCALE, ZERO], 1),
    ("QLinearConcat <axis = 1>", [SCALE, ZERO, *Q, *Q], 1),
    ("QLinearWhere", ["bool[B,1,1]", *Q, *Q, SCALE, ZERO], 1),
    ("QLinearAveragePool <kernel_shape = [2, 2], channels_last = 1>", IMAGE, 1),
    ("QLinearGlobalAveragePool", IMAGE, 1),
    ("NhwcMaxPool <kernel_shape = [2, 2]>", ["uint8[B,S,P,4]"], 1),
    ("QuantizeLinear", [X, SCALE, "int16 = {0}"], 1),
    ("DequantizeLinear", Q, 1),
    ("DynamicQuantizeLSTM <hidden_size = 2>", [X, "uint8[1,8,8]", "uint8[1,2,8]", *[""] * 5, *["float[1]", "uint8[1]"] * 2], 3),
    ("CDist", ["float[B,4]", "float[P,4]"], 1),
    ("ExpandDims", [X, "int32 = {-1}"], 1),
    ("MurmurHash3", ["int32[B,S]"], 1),
]
# fmt: on


@pytest.mark.parametrize(("call", "operands", "outputs"), CASES)
def test_the_inferred_types_are_those_of_a_real_run(call, operands, outputs):
    model = single(f"com.microsoft.{call}", *operands, outputs=outputs)
    feeds = {
        declared.name: np.ones(
            [SIZES.get(d.dim_param, d.dim_value) for d in declared.type.tensor_type.shape.dim],
            helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type),
        )
        for declared in model.graph.input
    }
    result = infer(model)
    assert result.errors == []
    inferred = [result.values[name] for name in result.outputs]
    assert [(t.dtype, tuple(value_of(size, SIZES) for size in t.shape)) for t in inferred] == [
        (real.dtype.name, real.shape) for real in session(model).run(None, feeds)
    ]


def test_an_operator_without_a_shape_rule_is_still_held_to_its_schema():
    assert errors(single("com.microsoft.Rfft", "int64[4]")) == [("type-constraint", "n")]
    assert str(infer(single("com.microsoft.Rfft", "float[4]")).values["o0"]) == "float32[…]"


def test_its_operators_in_the_default_domain_are_a_warning():
    result = check(
        single("SimplifiedLayerNormalization", X, "float[8]"), select="runtime-only-operator"
    )
    assert [d.severity for d in result.diagnostics] == ["warning"]


@pytest.mark.parametrize(
    ("call", "count", "hinted"),
    [
        ("com.microsoft.Gelu", 2, True),
        ("com.microsoft.Gelu <fast = 1>", 1, True),
        ("com.microsoft.BiasGelu", 1, False),
        ("Relu", 2, False),
    ],
)
def test_a_surplus_may_come_from_a_later_runtime(call, count, hinted):
    (error,) = check(single(call, *["float[4]"] * count)).errors
    assert ("the installed onnxruntime" in error.help) == hinted
