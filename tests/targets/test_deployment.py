"""What stops a model where it ships, beyond its operators; and the copy with fixed sizes."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from onnxdoctor.targets.names import parse_target
from tests.repair.conftest import repair, samples
from tests.speed.networks import feeds, perceptron
from tests.support import check, needs_recent_oracle, parse, session

__all__ = ["repair", "samples"]

BRANCHES = """g (float[N,2] x, bool c) => (float[N,2] y)
    <uint8[2,2] w = {{1,2,3,4}}, int16[2,2] wide = {{1,2,3,4}},
     float s = {{0.5}}, float[2] v = {{1,2}}> {{
    y = If (c) <then_branch = a () => (float[N,2] p) {{ {} }},
                else_branch = b () => (float[N,2] q) {{ q = Neg (x) }}>
}}"""
PRODUCT = "  p = MatMul (x, d)"
LOCAL = "k = Constant <value = float {0.5}> ()  "
SHARED_SCALE = BRANCHES.format("[dq] d = DequantizeLinear (w, s)" + PRODUCT)


def with_data_file(model):
    onnx.save(model, "split.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    return Path("split.onnx")


@needs_recent_oracle
@pytest.mark.parametrize(
    "branch",
    [
        "[dq] d = DequantizeLinear (w, s)" + PRODUCT,
        "[dq] d = DequantizeLinear (w, v)" + PRODUCT,
        "[dq] d = DequantizeLinear <axis = 0> (w, v)" + PRODUCT,
        "[dq] d = DequantizeLinear (wide, s)" + PRODUCT,
        LOCAL + "[dq] d = DequantizeLinear (w, k)" + PRODUCT,
        LOCAL + "t = Transpose (w)  [dq] d = DequantizeLinear (t, k)" + PRODUCT,
        "t = Transpose (w)  [dq] d = DequantizeLinear (t, s)" + PRODUCT,
        "[dq] e = DequantizeLinear (w, s)  d = Transpose (e)" + PRODUCT,
        "[dq] d = DequantizeLinear (w, s)  p = Gemm (x, d)",
        "[dq] d = DequantizeLinear (w, s)  e = Relu (d)  p = MatMul (x, e)",
    ],
)
def test_a_fusion_is_foreseen_to_fail_exactly_where_it_does(branch):
    model = parse(BRANCHES.format(branch))
    try:
        session(model, optimise=True)
    except Exception:  # noqa: BLE001 - its errors share no base class
        expected = ["dq"]
    else:
        expected = []
    assert [d.location.node for d in check(model, target="onnxruntime==1.32").errors] == expected
    assert check(model, target="onnxruntime==1.24").ok


@needs_recent_oracle
def test_the_branch_gets_its_own_constants_and_is_run_on_the_installed_release(repair):
    done = repair(SHARED_SCALE, "--target", "onnxruntime")
    given = {"x": np.eye(2, dtype="f"), "c": np.array(True)}
    (got,) = session(done.model, optimise=True).run(None, given)
    np.testing.assert_allclose(got, [[0.5, 1], [1.5, 2]], rtol=0.02)
    assert done.targets[0]["was_run"]


def test_external_data_is_a_doubt_in_a_browser_and_repair_takes_it_in(repair):
    path = with_data_file(perceptron())
    (doubt,) = check(path, target="web", select="target-doubt").diagnostics
    assert "externalData" in doubt.help
    done = repair(path, "--target", "web")
    Path("weights").unlink()
    given = feeds((2, 32))[0]
    np.testing.assert_array_equal(
        session("out.onnx").run(None, given), session(perceptron()).run(None, given)
    )
    assert not done.targets[0]["was_run"]


@pytest.mark.parametrize(
    ("short", "whole"),
    [
        ("coreml", "onnxruntime:CoreML"),
        ("CUDA==1.23", "onnxruntime==1.23:CUDA"),
        ("directml", "onnxruntime:dml"),
        ("web", "onnxruntime-web"),
        ("webgpu==1.22", "onnxruntime-web==1.22:webgpu"),
    ],
)
def test_the_names_that_people_type(short, whole):
    assert parse_target(short) == parse_target(whole)


def test_one_target_gets_a_verdict(doctor, save):
    good = save("g (float[2] x) => (float[2] y) { y = Neg (x) }", "good.onnxtxt")
    bad = save("g (double[2] x) => (double[2] y) { y = Elu (x) }", "bad.onnxtxt")

    def said(*paths):
        return " ".join(doctor("check", *paths, "--target", "onnxruntime==1.22").stdout.split())

    assert "Will it run on onnxruntime 1.22? Yes." in said(good)
    assert "Will it run on onnxruntime 1.22? Yes for 1 and no for 1." in said(good, bad)


FLATTEN = """g (float[n,h,4] x, float[n,1] b) => (float[n,?] y)
    <int64[1] first = {0}, int64[1] rest = {-1}> {
    s = Shape (x)  n = Gather (s, first)  t = Concat <axis = 0> (n, rest)
    r = Reshape (x, t)  y = Add (r, b)
}"""


def shapes(model):
    ends = (*model.graph.input, *model.graph.output)
    return [[d.dim_value or d.dim_param for d in end.type.tensor_type.shape.dim] for end in ends]


@pytest.mark.parametrize("pins", [["--input-shape", "x=2x3x4"], ["--dim", "n=2", "--dim", "h=3"]])
def test_pinned_sizes_are_written_in_and_their_arithmetic_is_folded(repair, pins):
    done = repair(FLATTEN, *pins)
    assert shapes(done.model) == [[2, 3, 4], [2, 1], [2, 12]]
    assert done.operators == ["Constant", "Reshape", "Add"]
    x = feeds((2, 3, 4))[0]["x"]
    np.testing.assert_array_equal(done.run(x=x, b=np.ones((2, 1), "f"))[0], x.reshape(2, 12) + 1)


def test_the_sizes_that_are_not_pinned_stay_free(repair):
    done = repair(FLATTEN, "--dim", "n=2")
    assert shapes(done.model)[:2] == [[2, "h", 4], [2, 1]]
    assert done.run(x=np.ones((2, 5, 4), "f"), b=np.ones((2, 1), "f"))[0].shape == (2, 20)


def test_a_configurations_sizes_are_not_written_in(repair, save):
    save(b"[dims]\nn = 2", "onnxdoctor.toml")
    assert repair(FLATTEN).outcome == "healthy"


def test_sizes_at_which_the_model_cannot_work_are_refused(repair):
    text = (
        """g (float[n] x) => (float[?,2] y) <int64[2] pairs = {-1, 2}> { y = Reshape (x, pairs) }"""
    )
    done = repair(text, "--dim", "n=3")
    assert (done.model, done.left[0]) == (None, "reshape")


def test_fixed_sizes_end_the_fall_backs_of_nnapi(repair):
    assert repair(perceptron(), "--target", "nnapi", "--dim", "N=1").left == []
