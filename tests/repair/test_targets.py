"""The same function in what a target supports."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.lint.cures.targets.equivalents import replaced
from onnxdoctor.model.reader import read
from tests.support import check, needs_recent_oracle, parse, session, single

pytestmark = needs_recent_oracle
RANDOM = np.random.default_rng(0)


def feeds_of(model):
    from onnx.helper import tensor_dtype_to_np_dtype

    types = {entry.name: entry.type.tensor_type for entry in model.graph.input}
    return {
        name: (3 * RANDOM.standard_normal([d.dim_value or 3 for d in kind.shape.dim])).astype(
            tensor_dtype_to_np_dtype(kind.elem_type)
        )
        for name, kind in types.items()
    }


@pytest.mark.parametrize(
    ("graph", "target", "change"),
    [
        (
            "g (float[3] x) => (float[3] y) { y = Relu (x) }",
            "onnxruntime==1.16",
            "converted to opset 19",
        ),
        (
            "g (float[3] x) => (float[3] y) { y = Gelu (x) }",
            "onnxruntime==1.16",
            "converted to opset 19",
        ),
        (
            """g (float[n,4] x) => (float[n,1] y) <int64[1] axes = {1}> {
              a, b = Split <axis = 1, num_outputs = 2> (x)
              c = Mul (a, b) d = Mish (c) y = ReduceMax (d, axes) }""",
            "onnxruntime==1.12",
            "converted to opset 17",
        ),
        ("g (double[3] x) => (double[3] y) { y = Tan (x) }", "onnxruntime", "in other terms"),
        (
            "g (double[3] x) => (double[3] y) { y = Erf (x) }",
            "onnxruntime==1.20",
            "in float32, not float64",
        ),
        ("g (int64[3] x) => (int64[3] y) { y = Relu (x) }", "onnxruntime", "in other terms"),
        ("g (int16[3] x) => (int16[3] y) { y = Max (x, x) }", "onnxruntime", "in int32, not int16"),
        (
            "g (float[3] x) => (float[3] y) { y = Softsign (x) }",
            "onnxruntime-web:webgl",
            "as the standard defines",
        ),
        (
            """g (float[1,1,7,n] x) => (float[1,1,7,n] y) <float[1,1,2,2] w = {1,2,3,4}> {
              y = Conv <auto_pad = "SAME_LOWER", dilations = [3,1]> (x, w) }""",
            "onnxruntime",
            "in other terms",
        ),
    ],
)
def test_the_target_takes_it_and_the_results_stay(repair, graph, target, change):
    model = parse(graph)
    done = repair(model, "--target", target)
    assert done.outcome == "repaired", done.said
    assert change in " ".join(step["change"] for step in done.steps)
    assert [
        d.message for d in check(done.model, target=target).diagnostics if d.severity != "info"
    ] == []
    feeds = feeds_of(model)
    assert done.run(**feeds)[0] == pytest.approx(
        ReferenceEvaluator(model).run(None, feeds)[0], rel=1e-5, abs=1e-6
    )


def test_an_operator_with_no_exact_equivalent_is_refused(repair):
    done = repair(
        "g (float[3] x) => (float[3] y) { y = Erf (x) }", "--target", "onnxruntime-web:webgl"
    )
    assert (done.exit, done.left) == (1, ["target-doubt"])
    assert "no exact equivalent" in done.said


def test_an_older_opset_that_would_change_the_results_is_not_taken(repair):
    model = """g (float[1,1,8] x) => (float[1,1,4] y) <float[3] s = {1,1,0.5}> {
      y = Resize <mode = "linear", antialias = 1> (x, , s) }"""
    assert repair(model, "--target", "onnxruntime==1.12").exit == 1


@pytest.mark.parametrize(
    ("call", "operands"),
    [
        ("Sum", ["float[2,3]", "float[3]", "float[1]"]),
        ("Mean", ["float[2,3]", "float[3]", "float[1]"]),
        *(
            (name, ["float[5]"])
            for name in ("Neg", "Reciprocal", "Relu", "Tan", "IsNaN", "Dropout", "Identity")
        ),
        (
            "Gemm <alpha = 2.0, beta = 3.0, transA = 1, transB = 1>",
            ["float[3,2]", "float[4,3]", "float[4]"],
        ),
        ('Conv <auto_pad = "SAME_UPPER", strides = [2,3]>', ["float[1,1,6,7]", "float[2,1,3,4]"]),
        ("ConvInteger", ["int8[1,1,4,4]", "int8[2,1,2,2]"]),
        ("com.microsoft.Gelu", ["float[5]"]),
        ("com.microsoft.BiasGelu", ["float[2,5]", "float[5]"]),
        ("com.microsoft.FastGelu", ["float[2,5]", "float[5]"]),
        ("com.microsoft.QuickGelu", ["float[5]"]),
        (
            "com.microsoft.SkipLayerNormalization",
            ["float[1,2,4]", "float[1,2,4]", *["float[4]"] * 3],
        ),
    ],
)
def test_each_formula_gives_what_onnxruntime_does(call, operands):
    model = single(call, *operands)
    analysis, feeds = analyse(read(model)), feeds_of(model)
    how, rewritten = next(replaced(analysis.model, [*analysis.visits()]))
    assert how == "in other terms"
    assert rewritten.proto.graph.node != model.graph.node
    expected = session(model).run(None, feeds)[0]
    assert session(rewritten.proto).run(None, feeds)[0] == pytest.approx(
        expected, rel=1e-4, abs=1e-5
    )


def test_a_split_at_an_older_opset_still_takes_a_length_that_does_not_divide(repair):
    model = "g (float[n] x) => (float[?] a, float[?] b) { a, b = Split <num_outputs = 2> (x) }"
    done = repair(model, "--target", "onnxruntime==1.12")
    assert [part.tolist() for part in done.run(x=np.float32([1, 2, 3]))] == [[1, 2], [3]]
