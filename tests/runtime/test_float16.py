"""Float16 as a GPU computes it, and many samples."""

from pathlib import Path

import numpy as np
import pytest

import onnxdoctor
from onnxdoctor.examination.judgement.float16 import HalfTrial
from tests.support import parse

SQUARE = "[n] s = Mul (x, x)  y = Div (s, x)"
FORMS = {
    "plain": "g (T[2] x) => (T[2] y) { SQUARE }",
    "branch": """g (T[2] x) => (T[2] out) <bool yes = {1}> { out = If (yes) <
        then_branch = a () => (T[2] y) { SQUARE },
        else_branch = b () => (T[2] z) { z = Neg (x) }> }""",
    "function": """g (T[2] v) => (T[2] w) { w = local.F (v) }
        <domain: "local", opset_import: ["" : 21]> F (x) => (y) { SQUARE }""",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("dtype", "options"), [("float16", []), ("float", ["--precision", "float16"])]
)
@pytest.mark.parametrize(
    ("x", "found"),
    [
        ([1000, 2], [("float16-overflow", "n")]),
        ([1e-4, 5e-5], [("float16-underflow", "n")]),
        ([10, 2], []),
    ],
)
def test_a_value_out_of_range_is_followed_to_its_effect(run, form, dtype, options, x, found):
    model = FORMS[form].replace("SQUARE", SQUARE).replace("T[", f"{dtype}[")
    np.save("x.npy", np.array(x, "float32" if options else dtype))
    entry = run(model, "--inputs", "x.npy", "--no-probes", *options)
    assert entry["found"] == found
    assert [place["node"] for place in entry.get("keep_float32", [])][:1] == ["n"] * len(found)


def test_only_the_overflow_that_matters_is_reported(run):
    model = """g (float[2] x, float[2] pad) => (float[2] p, float[2] y) <float low = {-6e4}> {
        bias = Mul (pad, low)  twice = Add (bias, bias)  masked = Add (x, twice)
        p = Softmax (masked)  [n] s = Mul (x, x)  y = Div (s, x) }"""
    given = ("--input", "x=[1000,2]", "--input", "pad=[0,0.9]", "--precision", "float16")
    assert run(model, *given)["found"] == [("float16-overflow", "n")]


def test_a_factor_that_only_clamping_saves_is_a_warning(run):
    model = """g (float[2] x, float[2] pad) => (float[2] p) <float low = {-3.4e38}> {
        [n] bias = Mul (pad, low)  masked = Add (x, bias)  p = Softmax (masked) }"""
    entry = run(model, "--input", "pad=[0,1]", "--precision", "float16")
    assert (entry["found"], entry["status"]) == ([("float16-overflow", "n")], "ok")


def test_a_near_tie_that_tips_is_no_loss(run):
    model = """g (float[2] x) => (float[1] y) <float[2] labels = {1, 9}> {
        best = ArgMax (x)  y = Gather (labels, best) }"""
    entry = run(model, "--input", "x=[1,1.0001]", "--precision", "float16")
    assert (entry["statistics"]["y"]["max"], entry["found"]) == (1, [])


def test_a_fused_operator_is_rounded_too(run):
    model = """g (float16[1,1] x) => (float16[1,1] y) {
        [n] s = com.microsoft.FusedMatMul (x, x)  y = Div (s, x) }"""
    assert run(model, "--input", "x=[[1000]]")["found"] == [("float16-overflow", "n")]


def test_the_worst_sample_is_examined(run):
    Path("samples").mkdir()
    for name, x in {"a": [1, 2], "b": [1, -2], "c": [3, 4]}.items():
        np.save(f"samples/{name}.npy", np.float32(x))
    entry = run("g (float[2] x) => (float[2] y) { [n] y = Log (x) }", "--samples", "samples")
    assert entry["found"] == [("non-finite-output", "n")]
    assert [entry["samples"][key] for key in ("count", "non_finite", "worst")] == [3, 1, "b.npy"]


def test_a_sample_that_does_not_fit_is_named(refusal, save):
    save(b'{"x": [1, 2]}', "samples/good.json"), save(b'{"x": [1]}', "samples/short.json")
    model = "g (float[2] x) => (float[2] y) { y = Neg (x) }"
    assert "short.json" in refusal(model, "--samples", "samples")


def test_a_folder_with_no_sample_is_refused(refusal):
    Path("samples").mkdir()
    model = "g (float[2] x) => (float[2] y) { y = Neg (x) }"
    assert "has no sample" in refusal(model, "--samples", "samples")


def test_an_overflow_in_every_layer_takes_no_run_for_each(monkeypatch):
    layers = " ".join(f"s{n} = Mul (x{n}, x{n})  x{n + 1} = Div (s{n}, x{n})" for n in range(40))
    model, runs = parse(f"g (float[2] x0) => (float[2] x40) {{ {layers} }}"), []
    run = HalfTrial._side
    monkeypatch.setattr(HalfTrial, "_side", lambda *given: runs.append(1) or run(*given))
    inputs = {"x0": np.float32([1000, 2])}
    result = onnxdoctor.run(model, inputs=inputs, precision="float16", no_probes=True)
    assert [d.rule for d in result.diagnostics] == ["float16-overflow"] * 40
    assert len(runs) == 4  # rounded, exact, the layers, and all but them
