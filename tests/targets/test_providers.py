"""Fall-backs to the CPU, and the pieces that they cut a graph into."""

import pytest

from tests.support import check, single

CUDA = "onnxruntime==1.23:CUDA"


def fallbacks(model, target):
    result = check(model, target=target)
    assert not result.errors
    return [d.location.node for d in result.diagnostics if d.rule == "target-fallback"]


def summary(model, target=CUDA):
    return check(model, target=target, select="target-summary").diagnostics[0]


@pytest.mark.parametrize(
    ("target", "model", "falls_back"),
    [
        (CUDA, single("Det", "float[3,3]"), True),
        (CUDA, single("Relu", "float16[3]"), False),
        (CUDA, single("Add", "bfloat16[2]", "bfloat16[2]"), False),  # the CPU has no such kernel
        (CUDA, single("Mish", "float[2]"), False),  # it has all that this expands into
        ("onnxruntime:DirectML", single("Sqrt", "double[2]"), True),
        ("onnxruntime:dml", single("Sqrt", "float[2]"), False),
        ("onnxruntime:CoreML", single("Relu", "float[1,1,1,1,1,2]"), True),
        ("onnxruntime:CoreML", single("Relu", "float[N,2]"), False),
        ("onnxruntime:CoreML", single("Gemm", "float[2,2]", "float[2,2]"), True),
        ("onnxruntime:CoreML", single("Gemm", "float[2,1]", "float[1,1] = {1}"), False),
        ("onnxruntime:NNAPI", single("Relu", "float[N,2]"), True),
        ("onnxruntime:NNAPI", single("Relu", "float[1,2]"), False),
        ("coreml", single("Relu", "float[16384,2]"), False),
        ("coreml", single("Relu", "float[2,16385]"), True),
        ("coreml", single("Add", "int32[2]", "int32[2]"), True),
        ("coreml", single("Add", "float16[2]", "float16[2]"), False),
        ("coreml", single("GridSample", "float[1,1,4,4]", "float[1,4,4,2]"), False),
        ("coreml", single('GridSample <mode = "cubic">', "float[1,1,4,4]", "float[1,4,4,2]"), True),
        ("nnapi", single("Mul", "int64[2]", "int64[2]"), True),
        ("nnapi", single("Cast <to = 7>", "float[2]"), True),
        ("nnapi", single("Split", "float[4]", [2, 2], outputs=2), False),
        ("nnapi", single("Split", "float[4]", [1, 3], outputs=2), True),
        ("nnapi", single("Split <num_outputs = 2>", "float[5]", outputs=2), True),
        ("qnn", single("Relu", "float[1,2]"), False),
        ("qnn", single("Relu", "float[N,2]"), True),
        ("qnn", single("Hardmax", "float[1,2]"), True),
        ("qnn", single("ArgMax <select_last_index = 1>", "float[1,2]"), True),
        ("onnxruntime-web:webgpu", single("Hardmax", "float[2]"), True),
        ("onnxruntime-web:webgpu", single("Erf", "float[2]"), False),
    ],
)
def test_what_falls_back(target, model, falls_back):
    assert fallbacks(model, target) == ["n"] * falls_back


def test_what_is_folded_does_not_fall_back():
    model = "g (float x) => (y) <float[1,1] w = {2}> { d = Det (w) y = Mul (x, d) }"
    assert fallbacks(model, CUDA) == []


@pytest.mark.parametrize(
    ("target", "rule"), [(CUDA, "target-kernel"), ("onnxruntime:NNAPI", "target-doubt")]
)
def test_a_node_that_nobody_takes_is_an_error_only_if_that_was_measured(target, rule):
    found = check(single("Det", "bfloat16[2,2]", opset=22), target=target, select="target")
    assert [d.rule for d in found.diagnostics if d.severity != "info"] == [rule]


def test_pieces_and_the_nodes_that_cut_the_most():
    found = summary("""g (float[2,2] x) => (y) {
        a = Relu (x) [first] b = Hardmax (a) c = Relu (b) d = Hardmax (c) e = Relu (d)
        [last] y = Det (e)
    }""")
    assert found.message.endswith("takes 3 of 6 nodes, in 3 pieces")
    assert found.help == "mending 2 Hardmax nodes like Hardmax `first` would save 2 pieces"


def test_fallbacks_side_by_side_make_one_cut():
    found = summary("""g (float[2,2] x) => (y) {
        a = Relu (x) b = Hardmax (a) c = Relu (b) d = Det (a) y = Add (c, d)
    }""")
    assert found.message.endswith("in 2 pieces")


def test_a_provider_with_no_table_is_not_passed():
    result = check(single("Abs", "float[2]"), target="onnxruntime==1.23:VitisAI")
    assert result.verdict("onnxruntime 1.23 (VitisAI)") == "not fully checked"
