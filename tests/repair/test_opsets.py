"""A model at another opset computes the same, on edge values and with each attribute."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from onnxdoctor.lint.cures import IncurableError
from onnxdoctor.lint.cures.opsets import at_opset
from onnxdoctor.lint.cures.opsets.meanings import STEPS
from onnxdoctor.model.reader import read
from tests.repair.edges import assert_alike, edge_feeds
from tests.support import check, needs_recent_oracle, session

pytestmark = needs_recent_oracle
X4, INTS = "float[2,3,5,6] x", "int64[2,3] x"
POOLS = [
    f"{op} <kernel_shape=[{k},2], strides=[{s},2], pads=[{p},1,{p},1], ceil_mode=1{more}> (x)"
    for op, more in (("MaxPool", ""), ("AveragePool", ""), ("LpPool", ", p=3"))
    for k, s, p in ((2, 2, 1), (3, 2, 0), (1, 3, 0), (3, 3, 2))
]
REDUCTIONS = ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "SumSquare", "Sum"]
# The opset, the other opset, the inputs, the constants, and the call.
SAME = [
    *((22, 11 + 7 * ("Lp" in call), "float[1,2,h,w] x", "", call) for call in POOLS),
    (22, 11, X4, "", "MaxPool <kernel_shape=[2,2], dilations=[2,1], storage_order=1> (x)"),
    (22, 11, X4, "", "AveragePool <kernel_shape=[2,2], dilations=[1,1], count_include_pad=1> (x)"),
    (22, 11, X4, "", "LpPool <kernel_shape=[2,2], dilations=[1,1]> (x)"),
    (12, 22, X4, "", "MaxPool <kernel_shape=[3,3], strides=[2,2], ceil_mode=1> (x)"),
    (20, 17, "float[1,4,6,2] x", "", "DFT (x)"),
    (20, 17, "float[1,4,6,2] x", "int64 a = {1}", "DFT <inverse=1> (x, , a)"),
    (20, 17, "float[1,4,6,1] x", "int64 n = {4}, int64 a = {-2}", "DFT <onesided=1> (x, n, a)"),
    (17, 20, "float[1,4,6,2] x", "", "DFT (x)"),
    (17, 20, "float[1,4,6,2] x", "", "DFT <axis=2> (x)"),
    *(
        (15, 13, X4, "", f"Shape {bounds} (x)")
        for bounds in (
            "",
            "<start=1>",
            "<start=-1>",
            "<end=-1>",
            "<start=-9, end=9>",
            "<start=3, end=1>",
        )
    ),
    (19, 18, X4, "int64[8] p = {0,1,2,0,0,0,5,7}", 'Pad <mode="wrap"> (x, p)'),
    (
        19,
        13,
        "float[2,n] x",
        "int64[2] p = {1,2}, int64[1] a = {-1}",
        'Pad <mode="wrap"> (x, p, , a)',
    ),
    (18, 11, X4, "int64[2] p = {1,-2}, float v = {7}, int64[1] a = {2}", "Pad (x, p, v, a)"),
    (10, 19, "double[2,3] x", "", "Pad <pads=[0,1,1,0], value=1.5> (x)"),
    (10, 13, X4, "", 'Pad <pads=[0,0,1,1,0,0,1,2], mode="reflect"> (x)'),
    *(
        (10, 13, X4, "", f"Clip {ends} (x)")
        for ends in ("<min=-1.0>", "<max=2.0>", "<min=0.0, max=6.0>")
    ),
    *(
        (
            a,
            b,
            f"{X4}, float[2,4,4,2] g",
            "",
            f'GridSample <mode="{prefix}{mode}", align_corners=1> (x, g)',
        )
        for a, b, prefix in ((20, 16, ""), (16, 20, "bi"))
        for mode in ("linear", "cubic")
    ),
    (20, 16, f"{X4}, float[2,4,4,2] g", "", "GridSample (x, g)"),
    *(
        (a, b, X4, "", f"{op} {axis} (x)")
        for a, b in ((13, 11), (11, 13))
        for op in ("Softmax", "LogSoftmax", "Hardmax")
        for axis in ("", "<axis=0>", "<axis=2>", "<axis=-1>")
    ),
    (19, 11, X4, "float[4] s = {1,1,2,0.6}", 'Resize <mode="cubic", exclude_outside=1> (x, , s)'),
    (19, 11, X4, "int64[4] s = {2,3,7,4}", 'Resize <nearest_mode="ceil"> (x, , , s)'),
    (11, 19, X4, "float[0] e = {}, int64[4] s = {2,3,7,4}", "Resize (x, e, e, s)"),
    (10, 13, X4, "float[4] s = {1,1,2,1.5}", "Resize (x, s)"),
    (10, 13, X4, "float[4] s = {1,1,2,0.5}", 'Resize <mode="linear"> (x, s)'),
    (7, 13, X4, "", 'Upsample <mode="linear", scales=[1.0,1.0,2.0,3.0]> (x)'),
    (9, 11, X4, "float[4] s = {1,1,2,3}", "Upsample (x, s)"),
    *(
        (
            a,
            b,
            X4,
            "float[1,4] r = {0,1,3,4}, int64[1] i = {1}",
            f"RoiAlign <output_height=2{more}> (x, r, i)",
        )
        for a, b, more in (
            (10, 16, ""),
            (16, 11, ', coordinate_transformation_mode="output_half_pixel"'),
        )
    ),
    (18, 13, "float[n] x", "", "y, z = Split <num_outputs=2> (x)"),
    (18, 13, "float[2,7] x", "", "y, z, w = Split <axis=-1, num_outputs=3> (x)"),
    (11, 18, "float[2,6] x", "", "y, z = Split <axis=1> (x)"),
    (11, 18, "float[2,6] x", "", "y, z = Split <axis=1, split=[1,5]> (x)"),
    *(
        case
        for name in REDUCTIONS
        for case in (
            (
                18,
                11,
                X4,
                "int64[2] a = {-1,1}",
                f"Reduce{name} <keepdims=0, noop_with_empty_axes=1> (x, a)",
            ),
            (18, 11, X4, "", f"Reduce{name} (x)"),
            (11, 18, X4, "", f"Reduce{name} <axes=[2]> (x)"),
        )
    ),
    (14, 13, X4, "int64[2] s = {6,-1}", "Reshape <allowzero=1> (x, s)"),
    (21, 11, X4, "float s = {0.5}, int8 z = {3}", "QuantizeLinear <axis=0> (x, s, z)"),
    (21, 11, "int8[4] x", "float s = {0.5}, int8 z = {3}", "DequantizeLinear <axis=0> (x, s, z)"),
    (13, 11, X4, "float r = {0.3}, bool t = {0}", "Dropout <seed=1> (x, r, t)"),
    (7, 13, X4, "", "Dropout <ratio=0.3> (x)"),
    (13, 11, X4, "", "c = Constant <value_float=2.0> () y = Mul (x, c)"),
    (13, 11, INTS, "", "c = Constant <value_ints=[1,2,3]> () y = Add (x, c)"),
    (9, 11, "int64[6] x", "int64 d = {3}, float[2] v = {0,1}", "OneHot <axis=0> (x, d, v)"),
    (9, 13, X4, "", "Slice <starts=[1,-2], ends=[99,-1], axes=[1,3]> (x)"),
    (9, 13, X4, "", "y, z = TopK <k=2, axis=2> (x)"),
    (9, 18, "float[3] x", "int64[1] i = {2}, float[1] u = {5}", "Scatter (x, i, u)"),
    (
        18,
        16,
        "float[3] x",
        "int64[1] i = {2}, float[1] u = {5}",
        'ScatterElements <reduction="add"> (x, i, u)',
    ),
    (18, 11, "float[3] x", "int64[1,1] i = {2}, float[1] u = {5}", "ScatterND (x, i, u)"),
    (13, 11, X4, "int64[1] a = {-1}", "Unsqueeze (x, a)"),
    (11, 13, "float[1,2,1] x", "", "Squeeze <axes=[0]> (x)"),
    (13, 11, INTS, "", "ArgMax <axis=1, select_last_index=0> (x)"),
    (13, 11, "int64[2,2] x", "", "MatMul (x, x)"),
    (10, 11, X4, "float[3,1,1,2] w = {1,2,3,4,5,6}", "ConvTranspose <strides=[2,1]> (x, w)"),
    (7, 15, X4, "float[3] c = {1,2,3}", "BatchNormalization <spatial=1> (x, c, c, c, c)"),
    (21, 17, X4, "float[3] s = {1,2,3}", "GroupNormalization <num_groups=1> (x, s, s)"),
    (17, 13, X4, "float[6] s = {1,2,3,4,5,6}", "LayerNormalization <epsilon=0.1> (x, s, s)"),
    *((20, 19, X4, "", f'Gelu <approximate="{how}"> (x)') for how in ("none", "tanh")),
    (20, 11, X4, "", "h = HardSwish (x) y = Mish (h)"),
    (24, 21, X4, "", "h = Cast <to=10> (x) y = CastLike (h, x)"),
    (24, 23, f"{X4}, float[5,5] m", "", "Attention <is_causal=1> (x, x, x, m)"),
    (28, 13, "uint8[4] x", "uint8 n = {3}", 'BitShift <direction="LEFT"> (x, n)'),
    (29, 13, "float[3,3] x", "", "Gemm <transA=1, alpha=2.0> (x, x)"),
    (28, 13, INTS, "int64 n = {-3}", "Mod (x, n)"),
]
NONE = [
    (
        22,
        19,
        X4,
        "",
        POOLS[4].replace("ceil_mode", "count_include_pad=1, ceil_mode"),
    ),
    (19, 22, X4, "", POOLS[0]),
    (19, 18, X4, "", "AveragePool <kernel_shape=[2,2], dilations=[2,2]> (x)"),
    (20, 19, "float[1,4,6,2] x, int64 a", "", "DFT (x, , a)"),
    (19, 18, f"{X4}, int64[8] p", "", 'Pad <mode="wrap"> (x, p)'),
    (20, 19, "float[1,1,2,2,2] x, float[1,2,2,2,3] g", "", "GridSample (x, g)"),
    (
        19,
        18,
        X4,
        "float[4] s = {1,1,2,2}",
        'Resize <coordinate_transformation_mode="half_pixel_symmetric"> (x, , s)',
    ),
    (18, 17, X4, "float[4] s = {1,1,1,0.5}", "Resize <antialias=1> (x, , s)"),
    (10, 11, X4, "float[4] s = {1,1,1,0.6}", "Resize (x, s)"),
    (16, 15, X4, "float[1,4] r = {0,1,3,4}, int64[1] i = {1}", "RoiAlign (x, r, i)"),
    (18, 17, X4, "", "ReduceMax <noop_with_empty_axes=1> (x)"),
    (18, 17, f"{X4}, int64[1] a", "", "ReduceMax (x, a)"),
    (
        18,
        17,
        "float[3] x",
        "int64[1,1] i = {2}, float[1] u = {5}",
        'ScatterND <reduction="max"> (x, i, u)',
    ),
    (14, 13, "float[3,0] x", "int64[2] s = {0,3}", "Reshape <allowzero=1> (x, s)"),
    (13, 12, X4, "float[3] s = {1,2,3}", "QuantizeLinear (x, s)"),
    (13, 11, X4, "float r = {0.3}, bool t = {1}", "Dropout (x, r, t)"),
    (13, 11, X4, "", "ArgMax <select_last_index=1> (x)"),
    (28, 27, "uint8[4] x", "", 'BitShift <direction="LEFT"> (x, x)'),
    (28, 27, X4, "", "Mod (x, x)"),
    (24, 23, X4, "", "Cast <to=18> (x)"),
    (
        10,
        11,
        X4,
        "float[3,1,1,2] w = {1,2,3,4,5,6}",
        'ConvTranspose <auto_pad="SAME_UPPER"> (x, w)',
    ),
    (13, 9, X4, "", "Relu (x)"),
]


def model_of(opset, inputs, constants, call):
    body = call if "y" in call.replace("=", " = ").replace(",", " ").split() else f"y = {call}"
    outputs = ", ".join(name for name in "yzw" if name == "y" or f", {name}" in body.split("=")[0])
    head = f'<ir_version: 10, opset_import: ["" : {opset}]>'
    model = onnx.parser.parse_model(
        f"{head} g ({inputs}) => ({outputs}) {f'<{constants}>' * bool(constants)} {{ {body} }}"
    )
    return onnx.shape_inference.infer_shapes(model)


def runner(model):
    try:
        return session(model)
    except Exception:  # noqa: BLE001 - the opset is too new for it, or it lacks the kernel
        return ReferenceEvaluator(model)


@pytest.mark.parametrize(("opset", "other", "inputs", "constants", "call"), SAME)
def test_it_computes_the_same(opset, other, inputs, constants, call):
    model = model_of(opset, inputs, constants, call)
    converted = at_opset(read(model), other).proto
    assert converted.opset_import[0].version == other
    assert [d.message for d in check(converted).errors] == []
    before, after = runner(model), session(converted)
    for feeds in edge_feeds(model):
        assert_alike(after.run(None, feeds), before.run(None, feeds))


@pytest.mark.parametrize(("opset", "other", "inputs", "constants", "call"), NONE)
def test_what_has_no_such_form_is_refused(opset, other, inputs, constants, call):
    with pytest.raises(IncurableError):
        at_opset(read(model_of(opset, inputs, constants, call)), other)


def test_each_change_of_meaning_has_a_case():
    calls = " ".join(case[-1] for case in SAME + NONE)
    assert {name for name, _ in STEPS if f"{name} " not in calls} == {"Scan", "LabelEncoder"}


def test_functions_and_branches_cross_too():
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["" : 20, "l" : 1]>
    g (bool c, float[1,4,6,2] x) => (float[1,4,6,2] y) {
      y = If (c) <then_branch = t () => (a) { a = l.F (x) },
        else_branch = e () => (b) { b = DFT (x) }>
    }
    <domain: "l", opset_import: ["" : 20]> F (p) => (q) { r = Gelu (p) q = DFT (r) }""")
    converted, x = at_opset(read(model), 17).proto, np.arange(48, dtype="f").reshape(1, 4, 6, 2)
    assert converted.functions[0].opset_import[0].version == 17
    for feeds in ({"c": np.array(flag), "x": x} for flag in (True, False)):
        assert_alike(session(converted).run(None, feeds), session(model).run(None, feeds))


def test_labels_that_were_read_otherwise_do_not_cross():
    text = """<ir_version: 9, opset_import: ["ai.onnx.ml" : 4]> g (int64[1] x) => (int64[1] y) {
      y = ai.onnx.ml.LabelEncoder <keys_int64s = [1,%d], values_int64s = [5,6]> (x) }"""
    assert (
        at_opset(read(onnx.parser.parse_model(text % 2)), 3, "ai.onnx.ml").opsets["ai.onnx.ml"] == 3
    )
    with pytest.raises(IncurableError):
        at_opset(read(onnx.parser.parse_model(text % 1)), 3, "ai.onnx.ml")
