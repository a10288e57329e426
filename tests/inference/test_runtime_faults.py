"""What onnxruntime refuses of its own operators is an error, and what it runs is not."""

# Cases and ONNX text read best unwrapped.
# ruff: noqa: E501

import pytest

from tests.inference.oracle import real_shapes
from tests.support import errors, infer, needs_recent_oracle, single

pytestmark = needs_recent_oracle

X, CACHE, TABLE = "float[2,3,8]", "float[2,2,5,4]", "float[16,4]"
SCALE, ZERO = "float = {0.5}", "uint8 = {3}"
Q = ["uint8[2,3,8]", SCALE, ZERO]
MHA, NBITS = (
    "MultiHeadAttention <num_heads = 2>",
    "MatMulNBits <K = 32, N = 4, bits = 4, block_size = 16>",
)

# fmt: off
# Nodes that run. Each fault below changes one operand, or a piece of the text.
SOUND = {
    "attention": ("Attention <num_heads = 2, qkv_hidden_sizes = [8, 8, 8]>", [X, "float[8,24]", "float[24]", "int32[2,3]", "", "float[1,2,3,3]"]),
    "quantized attention": ("QAttention <num_heads = 2>", ["uint8[2,3,8]", "uint8[8,24]", "float[24]", SCALE, "float[24]"]),
    "self": (MHA, [X, X, X, "float[24]", "int32[2,3]", "float[2,1,3,3]"]),
    "cross": (MHA, [X, CACHE, CACHE, "", "int32[2,3,5]"]),
    "grouped": ("GroupQueryAttention <num_heads = 2, kv_num_heads = 1, do_rotary = 1>", ["float[2,3,32]", *["float[2,3,16]"] * 2, *["float[2,1,5,16]"] * 2, "int32[2] = {2, 2}", "int32 = {3}", *["float[9,8]"] * 2, "", "float[2,2,3,3]", "float[2]"]),
    "rotary": ("RotaryEmbedding", ["float[2,2,3,8]", "int64[2,3]", TABLE, TABLE]),
    "partial rotary": ("RotaryEmbedding <num_heads = 2, rotary_embedding_dim = 2>", [X, "int64[1]", "float[16,1]", "float[16,1]"]),
    "streams": ("MRotaryEmbedding <mrope_section = [1, 1, 2]>", ["float[2,2,3,8]", "int64[3,2,3]", TABLE, TABLE]),
    "embed": ("EmbedLayerNormalization", ["int32[2,3]", "", "float[9,8]", "float[16,8]", "", "float[8]", "float[8]", "", "int32[1,3]"]),
    "skip": ("SkipLayerNormalization", [X, "float[3,8]", "float[8]"]),
    "longer skip": ("SkipLayerNormalization", [X, "float[3,3,8]", "float[8]"]),
    "gated": ("GatedRMSNorm", [X, "float[4]", X]),
    "n bits": (NBITS, ["float[2,32]", "uint8[4,2,8]", "float[4,2]", "uint8[4,1]", "int32[32]"]),
    "float zeros": (NBITS, ["float[2,32]", "uint8[4,2,8]", "float[8]", "float[8]"]),
    "omitted": (NBITS, ["float[2,32]", "uint8[0,2,8]", "float[3]"]),
    "bnb": ("MatMulBnb4 <K = 32, N = 4, quant_type = 1, block_size = 16>", ["float[2,32]", "uint8[64]", "float[8]"]),
    "past the table": ("GatherBlockQuantized <block_size = 16>", ["uint8[9,16]", [20], "float[9,2]", "uint8[9,1]"]),
    "dynamic": ("DynamicQuantizeMatMul", [X, "uint8[8,4]", SCALE, "", "float[4]"]),
    "gemm": ("QGemm", ["uint8[2,8]", SCALE, ZERO, "uint8[8,4]", SCALE, ZERO]),
    "sigmoid": ("QLinearSigmoid", [*Q, SCALE, ZERO]),
    "concat": ("QLinearConcat <axis = 1>", [SCALE, ZERO, *Q, *Q]),
    "where": ("QLinearWhere", ["bool[1]", *Q, *Q, SCALE, ZERO]),
    "pool": ("QLinearAveragePool <kernel_shape = [2]>", [*Q, SCALE, ZERO]),
    "global pool": ("QLinearGlobalAveragePool", [*Q, SCALE, ZERO]),
    "lstm": ("DynamicQuantizeLSTM <hidden_size = 2>", [X, "uint8[1,8,8]", "uint8[1,2,8]", "float[1,16]", "", "float[1,3,2]", "", "", *["float[1]", "uint8[1]"] * 2]),
    "experts": ("MoE <k = 1>", ["float[3,8]", "float[3,2]", "float[2,4,8]", "", "float[2,8,4]"]),
    "inverse": ("Inverse", ["float[1,1]"]),
    "no strings": ('Tokenizer <mark = 0, mincharnum = 1, pad_value = "#", separators = [" "]>', ["string[0]"]),
    "no rows": ('Tokenizer <mark = 0, mincharnum = 1, pad_value = "#", separators = [" "]>', ["string[0,2]"]),
    "blocked": ("nchwc.Conv", ["float[1,16,4,4]", "float[16,16,2,2]", "float[16]", "float[1,16,3,3]"]),
    "reorder": ("nchwc.ReorderOutput <channels = 12>", ["float[1,16,4,4]"]),
}
FAULTS = [
    ("attention", "attention", 3, "int32[3]"),
    ("attention", "attention", 3, "int32[1,3]"),
    ("attention", "attention", 5, "float[2,2,3,4]"),
    ("attention", "attention", "[8, 8, 8]", "[4, 12, 8]"),
    ("quantization", "quantized attention", 4, "float[3]"),
    ("attention", "self", 3, "float[25]"),
    ("attention", "self", 4, "int32[2,7]"),
    ("attention", "self", 5, "float[2,3,3,3]"),
    ("attention", "cross", 1, "float[2,3,5,4]"),
    ("attention", "cross", 2, "float[2,2,6,4]"),
    ("attention", "cross", 2, ""),
    ("attention", "cross", 4, "int32[2,4,5]"),
    ("attention", "grouped", 2, "float[2,4,16]"),
    ("attention", "grouped", 8, "float[9,4]"),
    ("attention", "grouped", 8, ""),
    ("attention", "grouped", 10, "float[2,2,4,3]"),
    ("attention", "grouped", 11, "float[3]"),
    ("attention", "rotary", 0, "float[2,2,3,1]"),
    ("attention", "rotary", 1, "int64[1,3]"),
    ("attention", "partial rotary", "num_heads = 2", "num_heads = 3"),
    ("attribute-value", "partial rotary", "num_heads = 2", "num_heads = 0"),
    ("attention", "streams", 1, "int64[2,3]"),
    ("operand-shape", "embed", 8, "int32[2,4]"),
    ("operand-shape", "skip", 1, "float[1,8]"),
    ("operand-shape", "gated", 2, "float[3,8]"),
    ("norm-parameter", "gated", 1, "float[5]"),
    ("quantization", "n bits", 1, "uint8[4,16]"),
    ("quantization", "n bits", 3, "uint8[3]"),
    ("quantization", "n bits", 4, "int32[33]"),
    ("attribute-value", "n bits", "bits = 4", "bits = 9"),
    ("attribute-value", "n bits", "block_size = 16", "block_size = 24"),
    ("quantization", "float zeros", 3, "float[4,1]"),
    ("quantization", "omitted", 1, "uint8[0,3,8]"),
    ("quantization", "bnb", 1, "uint8[63]"),
    ("quantization", "bnb", 2, "float[7]"),
    ("attribute-value", "bnb", "quant_type = 1", "quant_type = 2"),
    ("quantization", "past the table", 2, "float[9,1]"),
    ("quantization", "past the table", 3, "uint8[9,2]"),
    ("attribute-value", "past the table", "= 16", "= 0"),
    ("attribute-value", "past the table", "= 16", "= 16, bits = 5"),
    ("matmul", "dynamic", 4, "float[1]"),
    ("operand-shape", "gemm", 1, "float[3]"),
    ("operand-shape", "sigmoid", 3, "float[3]"),
    ("operand-shape", "concat", 6, "float[3]"),
    ("operand-shape", "where", 5, "float[3]"),
    ("operand-shape", "pool", 1, "float[3]"),
    ("operand-shape", "global pool", 2, "uint8[3]"),
    ("recurrent", "lstm", 3, "float[1,17]"),
    ("recurrent", "lstm", 5, "float[1,4,2]"),
    ("quantization", "lstm", 8, "float[2]"),
    ("operand-shape", "experts", 1, "float[3,3]"),
    ("matmul", "inverse", 0, "float[1,2]"),
    ("conv", "blocked", 2, "float[17]"),
    ("conv", "blocked", 3, "float[1,16,3,4]"),
    ("attribute-value", "reorder", "= 12", "= 20"),
]
# fmt: on


def node(call, operands):
    model = single(f"com.microsoft.{call}", *operands, outputs=2 if "Embed" in call[:5] else 1)
    if call.startswith("nchwc"):
        model.opset_import.add(domain="com.microsoft.nchwc", version=1)
    return model


@pytest.mark.parametrize("name", SOUND)
def test_what_runs_has_no_error_and_the_shape_of_the_run(name):
    model = node(*SOUND[name])
    result = infer(model)
    assert result.errors == []
    if "nchwc" not in SOUND[name][0]:  # whose kernels only some processors have
        assert tuple(result.values["o0"].shape) == real_shapes(model)[0]


@pytest.mark.parametrize(("rule", "name", "place", "change"), FAULTS)
def test_what_is_refused_is_an_error(rule, name, place, change):
    call, operands = SOUND[name]
    if isinstance(place, str):
        call = call.replace(place, change)
    model = node(call, [change if index == place else o for index, o in enumerate(operands)])
    assert errors(model) == [(rule, "n")]
    assert real_shapes(model) is None


@pytest.mark.parametrize(
    ("call", "opset"),
    [("Crop <border = [1, 1, 1, 1], scale = [4, 3]>", 9), ("Crop <border = [3, 0, 2, 0]>", 9), ("ImageScaler <bias = [1.0], scale = 1.0>", 9)],
)  # fmt: skip
def test_its_operators_in_the_default_domain(call, opset):
    model = single(call, "float[1,2,4,4]", opset=opset)
    assert errors(model) == [("operand-shape", "n")]
    assert real_shapes(model) is None


@pytest.mark.parametrize(
    ("rule", "call", "operands"),
    [
        ("norm-parameter", "GroupNorm <groups = 3, activation = 0>", [CACHE, "float[4]", "float[4]"]),
        ("operand-shape", "BiasAdd", [X, "float[8]", "float[2,4,8]"]),
        ("conv", "NhwcFusedConv", [CACHE, "float[3,4,1,1]", "", "float[2,3,2,5]"]),
        ("arity", "QLinearConcat <axis = 1>", [SCALE, ZERO, *Q, *Q[:2]]),
    ],
)  # fmt: skip
def test_faults_by_the_documentation_alone(rule, call, operands):
    assert errors(node(call, operands)) == [(rule, "n")]


def test_weights_that_may_be_omitted_constrain_neither_themselves_nor_their_scales():
    result = infer(node(NBITS, ["float[2,32]", "uint8[R,2,8]", "float[S,2]"]))
    assert {c.expr for c in result.constraints} == {"R <= 4", "R in (0, 4)"}
