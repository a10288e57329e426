"""The same function in what a target supports."""

from itertools import product

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.lint.cures.targets.casting import around
from onnxdoctor.lint.cures.targets.equivalents import replaced
from onnxdoctor.model.reader import read
from tests.repair.edges import assert_alike, edge_feeds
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
            "g (int32[1,4] x) => (int64[1,1] y) { w = Cast <to=7> (x) y = ArgMax <axis=1> (w) }",
            "onnxruntime==1.16",
            "in int32, not int64",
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
        ('Conv <auto_pad = "SAME_LOWER", group = 2>', ["float[1,2,6]", "float[2,1,4]", "float[2]"]),
        ("Gemm", ["float[2,3]", "float[3,4]"]),
        ("com.microsoft.QuickGelu <alpha = 0.5>", ["float[5]"]),
        ("com.microsoft.FastGelu", ["float[5]"]),
        (
            "com.microsoft.SkipLayerNormalization <epsilon = 0.1>",
            [*["float[1,2,4]"] * 2, "float[4]"],
        ),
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
    analysis = analyse(read(model))
    how, rewritten = next(replaced(analysis.model, [*analysis.visits()]))
    assert how == "in other terms"
    assert rewritten.proto.graph.node != model.graph.node
    for feeds in edge_feeds(model):
        assert_alike(session(rewritten.proto).run(None, feeds), session(model).run(None, feeds))


@pytest.mark.parametrize(
    ("graph", "target", "lost"),
    [
        ("g (double[3] x) => (double[3] y) { y = Erf (x) }", "onnxruntime==1.20", "float64"),
        ("g (int64[3,4] x) => (int64[1,4] y) { y = ArgMax (x) }", "onnxruntime==1.16", "int64"),
    ],
)
def test_a_type_is_narrowed_only_when_asked(repair, graph, target, lost):
    refused = repair(graph, "--target", target)
    assert refused.exit == 1
    assert "--unsafe-fixes would have computed" in refused.said
    asked = repair(graph, "--target", target, "--unsafe-fixes")
    assert asked.outcome == "repaired"
    assert asked.steps[0]["notes"][0].endswith(f"does not hold every {lost}")


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "uint32"])
@pytest.mark.parametrize("call", ["Add", "Sub", "Mul", "Max", "Less", "Min", "Concat <axis = 0>"])
def test_a_cast_without_a_risk_changes_no_edge_value(call, dtype):
    model = single(call, *[f"{dtype}[3,3]"] * 2)
    analysis = analyse(read(model))
    exact = [cure for cure in around(analysis.model, [*analysis.visits()]) if not cure.risk]
    assert exact
    for cure, feeds in product(exact, edge_feeds(model)):
        assert_alike(*(ReferenceEvaluator(m).run(None, feeds) for m in (cure.model.proto, model)))


def test_tensorrt_is_not_offered_float64(repair):
    assert repair(
        "g (int32[3] x) => (int32[3] y) <int64 a = {0}> { y = CumSum (x, a) }",
        "--target",
        "tensorrt",
    ).exit
    double = parse("g (double[3] x) => (double[3] y) { y = Exp (x) }")
    assert "no exact float64" in check(double, target="tensorrt").diagnostics[0].message


def test_a_split_at_an_older_opset_still_takes_a_length_that_does_not_divide(repair):
    model = "g (float[n] x) => (float[?] a, float[?] b) { a, b = Split <num_outputs = 2> (x) }"
    done = repair(model, "--target", "onnxruntime==1.12")
    assert [part.tolist() for part in done.run(x=np.float32([1, 2, 3]))] == [[1, 2], [3]]
