"""Requirements that the specification states only in prose, old opsets' among them."""

# Cases and ONNX text read best unwrapped.
# ruff: noqa: E501

import onnx
import pytest

from tests.support import check, errors, infer, needs_recent_oracle, single

X, IMAGE, HEADS = "float[2,3]", "float[2,3,4,5]", "float[1,2,3,4]"

# fmt: off
FAULTS = [
    ("broadcast", "Add", [X, "float[3]"], 6),
    ("broadcast", "Less", [X, "float[2,1]"], 6),
    ("broadcast", "Pow <broadcast = 1>", [X, "float[2]"], 6),
    ("broadcast", "Sub <broadcast = 1>", ["float[3]", X], 6),
    ("broadcast", "Mul <broadcast = 1, axis = 1>", [IMAGE, "float[4,5]"], 1),
    ("broadcast", "Div <broadcast = 1, axis = 3>", [IMAGE, "float[5,1]"], 6),
    ("matmul", "Gemm", [X, "float[3,4]", "float[4]"], 6),
    ("shape-operand", "Upsample <height_scale = 0.5, width_scale = 1.0>", [IMAGE], 1),
    ("operand-rank", "Upsample <height_scale = 2.0, width_scale = 1.0>", [X], 1),
    ("attribute-value", "Mod <fmod = 2>", ["int64[2]", "int64[2]"], 13),
    ("attribute-value", "MaxPool <kernel_shape = [2, 2], storage_order = 2>", [IMAGE], 13),
    ("attribute-value", "NonMaxSuppression <center_point_box = 2>", ["float[1,2,4]", "float[1,1,2]"], 13),
    ("attribute-value", "RNN <layout = 2>", ["float[1,1,2]", "float[1,2,2]", "float[1,2,2]"], 14),
    ("attribute-value", "Unique <sorted = -1>", [X], 13),
    ("attribute-value", "Attention <qk_matmul_output_mode = 4>", [HEADS] * 3, 23),
    ("attention", "Attention <q_num_heads = 5, kv_num_heads = 2>", [HEADS] * 3, 23),
    ("attention", "Attention <q_num_heads = 2, kv_num_heads = 1>", [HEADS] * 3, 23),
    ("attention", "Attention", [*[HEADS] * 3, "", HEADS, HEADS, "int64[1]"], 24),
    ("reshape", "Reshape", ["float[0,3]", [0, -1]], 14),
]
SOUND = [
    ("Add", [X, X], 6, (2, 3)),
    ("Add <broadcast = 1>", [IMAGE, "float[4,5]"], 6, (2, 3, 4, 5)),
    ("Add <broadcast = 1, axis = 1>", [IMAGE, "float[3,4]"], 6, (2, 3, 4, 5)),
    ("Add <broadcast = 1, axis = 3>", [IMAGE, "float[1,1]"], 6, (2, 3, 4, 5)),
    ("Add <broadcast = 1, axis = 0>", [X, "float[2,1]"], 6, (2, 3)),  # as PyTorch exported it
    ("Gemm <broadcast = 1>", [X, "float[3,4]", "float[4]"], 6, (2, 4)),
    ("PRelu", [IMAGE, "float[3]"], 6, (2, 3, 4, 5)),
    ("Concat", [X, "float[2,4]"], 1, (2, 7)),
    ("Upsample <height_scale = 2.0, width_scale = 1.5>", [IMAGE], 1, (2, 3, 8, 7)),
    ("Attention <q_num_heads = 2, kv_num_heads = 2>", [HEADS] * 3, 23, (1, 2, 3, 4)),
]
# fmt: on


@pytest.mark.parametrize(("rule", "call", "operands", "opset"), FAULTS)
def test_a_breach_is_an_error(rule, call, operands, opset):
    assert errors(single(call, *operands, opset=opset)) == [(rule, "n")]


@pytest.mark.parametrize(("call", "operands", "opset", "shape"), SOUND)
def test_what_is_allowed_has_its_shape(call, operands, opset, shape):
    result = infer(single(call, *operands, opset=opset))
    assert (result.errors, tuple(result.values["o0"].shape)) == ([], shape)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("StatefulPartitionedCall", "TensorFlow"),
        ("TensorListStack", "TensorFlow"),
        ("SelectV2", "TensorFlow"),
        ("ATen", "PyTorch"),
        ("aten::index_put", "PyTorch"),
        ("ReLU", "`Relu`"),
        ("MyLayer", "a domain of its own"),
    ],
)
def test_an_untranslated_operator_names_its_framework(name, advice):
    model = single("Relu", X)
    model.graph.node[0].op_type = name
    (error,) = check(model).errors
    assert error.rule == "unknown-operator"
    assert advice in error.help


@needs_recent_oracle
@pytest.mark.parametrize(
    ("data", "valid"),
    [
        ({"int32_data": [63]}, True),
        ({"int32_data": [64]}, False),
        ({"int32_data": [-1]}, False),
        ({"raw_data": b"\x3f"}, True),
        ({"raw_data": b"\x40"}, False),
    ],
)
def test_float6_has_six_bits(data, valid):
    model = single("Relu", X)
    tensor = model.graph.initializer.add(name="q", dims=[1], data_type=27, **data)
    assert [rule for rule, _ in errors(model)] == ([] if valid else ["tensor-data"])
    if not valid:
        with pytest.raises(onnx.checker.ValidationError):
            onnx.checker.check_tensor(tensor)
