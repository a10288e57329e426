"""Each command from Python, on paths, ModelProtos and arrays."""

import json
import subprocess
import sys
from importlib import import_module
from inspect import signature

import numpy as np
import onnx
import pytest

import onnxdoctor
from onnxdoctor import DoctorError
from onnxdoctor.cli.main import COMMANDS
from tests.support import ROOT, parse, text

SCALE = (
    "g (float[N,2] x) => (float[N,2] y) <float k = {%s}> { [scale] s = Mul (x, k) y = Relu (s) }"
)
DOUBLE, TRIPLE = parse(SCALE % 2), parse(SCALE % 3)
FAULTY = parse("g (float[2] x) => (float[2] y) { a = Neg (x) [soft] y = Softmax <axis = 4> (a) }")
UNSORTED = parse("g (float[2] x) => (float[2] y) { y = Relu (a) a = Neg (x) }")
X = np.array([[1, -1]], np.float32)

# How a report is delivered, where settings come from, and what is about many models or about git.
NOT_IN_PYTHON = {"output_format", "output_file", "isolated", "exit_zero", "textconv"}
NOT_IN_PYTHON |= {"files_from", "exclude", "force_exclude", "shard", "jobs", "scheduler"}
NOT_IN_PYTHON |= {"no_cache", "cache_dir", "help", "verbose"}
# Python has one dict, `image`, for these.
NOT_IN_PYTHON |= {
    "channel_order",
    *(f"image_{key}" for key in ("size", "fit", "scale", "mean", "std")),
}


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "explain"])
def test_every_option_is_a_keyword(name):
    options = import_module(f"onnxdoctor.cli.{name}").command.params
    flags = {o.opts[-1][2:].replace("-", "_") for o in options if o.param_type_name == "option"}
    plural = {flag + "s" * (flag in ("dim", "input", "input_shape")) for flag in flags}
    in_workers = {"timeout", "memory_limit"} if name in ("check", "infer") else set()
    keywords = signature(getattr(onnxdoctor, name)).parameters
    assert plural - NOT_IN_PYTHON - in_workers - {*keywords} == set()


def test_run_gives_arrays_and_holds_them_to_the_expected_ones():
    result = onnxdoctor.run(DOUBLE, inputs={"x": X}, expect={"y": [[2, 0]]})
    assert result.ok
    assert (result.outputs["y"].tolist(), result.outputs["y"].dtype) == ([[2, 0]], np.float32)
    wrong = onnxdoctor.run(TRIPLE, X, expect=result.outputs["y"])
    assert (wrong.ok, wrong.comparisons["y"].max_abs_error) == (False, 1)
    assert onnxdoctor.run(TRIPLE, X, expect=result.outputs, atol=1).ok


def test_generated_inputs_come_back():
    result = onnxdoctor.run(DOUBLE, dims={"N": 5}, seed=3)
    np.testing.assert_array_equal(result.outputs["y"], np.maximum(2 * result.inputs["x"], 0))
    assert result.inputs["x"].shape == (5, 2)


def test_values_that_are_no_plain_arrays():
    model = parse(
        """g (seq(float[?]) items, optional(float[1]) maybe, string[2] words)
            => (seq(float[?]) same, bool has, string[2] said) {
            same = Identity (items) has = OptionalHasElement (maybe) said = Identity (words) }"""
    )
    given = {"items": [X[0, ::-1], [np.float32(5)]], "maybe": None, "words": np.array(["a", "é"])}
    outputs = onnxdoctor.run(model, given).outputs
    assert [item.tolist() for item in outputs["same"]] == [[-1, 1], [5]]
    assert (outputs["has"].item(), outputs["said"].tolist()) == (False, ["a", "é"])


def test_samples_in_memory_show_the_worst():
    model = parse("g (float[1] x) => (float[1] y) { y = Sqrt (x) }")
    result = onnxdoctor.run(model, samples=({"x": [value]} for value in (1, -1, 4)))
    assert (result.ok, result.to_json()["samples"]["worst"]) == (False, "samples[1]")


def test_diff_fails_on_the_levels_of_the_command():
    assert onnxdoctor.diff(DOUBLE, DOUBLE.SerializeToString()).ok
    assert onnxdoctor.diff(DOUBLE, TRIPLE).failed_on == ["weights"]
    assert onnxdoctor.diff(DOUBLE, TRIPLE, fail_on="interface").ok
    assert onnxdoctor.diff(DOUBLE, TRIPLE, run=True, inputs={"x": X}, atol=1).ok
    result = onnxdoctor.diff(DOUBLE, TRIPLE, run=True, inputs={"x": X})
    assert (result.failed_on, result.divergence.first.a.node) == (["outputs"], "scale")
    assert onnxdoctor.diff(DOUBLE, TRIPLE, run=True, samples=[X, 2 * X], min_cosine=0.99).ok
    assert onnxdoctor.diff(DOUBLE, backend=["onnxruntime", "reference"]).outputs["y"].match
    assert not onnxdoctor.diff(DOUBLE, b"no model").ok


def test_diff_feeds_an_input_that_only_the_second_model_has():
    second = parse("g (float[N,2] x, float k) => (float[N,2] y) { s = Mul (x, k) y = Relu (s) }")
    for k, match in ((2, True), (3, False)):
        result = onnxdoctor.diff(DOUBLE, second, run=True, inputs={"x": X, "k": k})
        assert result.outputs["y"].match is match


def test_reduce_writes_the_small_model(folder):
    result = onnxdoctor.reduce(FAULTY, "small.onnx")
    assert (result.ok, result.reduction.nodes) == (True, (2, 1))
    assert [node.name for node in onnx.load("small.onnx").graph.node] == ["soft"]
    with pytest.raises(DoctorError, match="there is no fault to keep"):
        onnxdoctor.reduce(DOUBLE, output="none.onnx")


def test_repair_writes_a_model_that_passes(folder):
    traced = ROOT / "examples/traced.onnxtxt"
    assert onnxdoctor.repair(traced).written is None
    result = onnxdoctor.repair(traced, "cured.onnx")
    assert (result.ok, result.outcome) == (True, "repaired")
    assert onnxdoctor.run("cured.onnx", fail_on="warning").ok
    assert not onnxdoctor.run(traced, fail_on="warning").ok
    assert onnxdoctor.repair(DOUBLE, inputs={"x": X}, expect={"y": [[2, 0]]}).ok
    assert not onnxdoctor.repair(TRIPLE, reference=DOUBLE, samples=[X, X + 1]).ok


def test_check_fixes_previews_and_keeps_a_baseline(save):
    path = save(UNSORTED)
    preview = onnxdoctor.check(path, diff=True)
    assert (preview.ok, "Neg" in preview.diff) == (False, True)
    assert onnxdoctor.check(UNSORTED, fix=True, output="copy.onnx").fixed
    assert onnxdoctor.check("copy.onnx").diagnostics == ()
    assert onnxdoctor.check(path, fix=True).fixed
    assert onnxdoctor.check(path).diagnostics == ()
    path = save(FAULTY)
    onnxdoctor.check(path, write_baseline="known.json")
    known = onnxdoctor.check(path, baseline="known.json")
    assert (known.ok, known.baselined) == (True, 1)


def test_the_gate_decides_ok_and_not_the_status():
    idle = parse("g (float[2] x) => (float[2] y) { y = Relu (x) unread = Neg (x) }")
    assert onnxdoctor.check(idle).ok
    result = onnxdoctor.check(idle, fail_on="info")
    assert (result.ok, result.status, result.standing) == (False, "ok", "fails the gate")


def test_a_configuration_is_read_only_when_it_is_named(save):
    idle = parse("g (float[N] x) => (float[N] y) { y = Relu (x) unread = Neg (x) }")
    config = save(b'fail-on = "info"\n[dims]\nN = 3\nother = 1', "onnxdoctor.toml")
    assert onnxdoctor.check(idle).ok
    assert not onnxdoctor.check(idle, config=config).ok
    assert onnxdoctor.check(idle, config=config, fail_on="error").ok
    assert onnxdoctor.run(idle, config=config).inputs["x"].shape == (3,)
    assert onnxdoctor.run(idle, config=config, dims={"N": 4}).inputs["x"].shape == (4,)
    with pytest.raises(DoctorError, match="read as the configuration"):
        onnxdoctor.infer(idle, config=config, output=config)


def test_infer_counts_the_cost():
    model = parse("g (float[N,3] x) => (y) <float[3,2] w = {1,2,3,4,5,6}> { y = MatMul (x, w) }")
    cost = onnxdoctor.infer(model, cost=True, dims={"N": 4}).to_json()["cost"]
    assert (cost["parameters"], cost["macs"]) == (6, 24)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("run", {"inputs": {"z": X}}, "no input `z`"),
        ("run", {"inputs": {"x": X.astype(int)}}, r"wants float32\[N, 2\] for `x`"),
        ("run", {"inputs": {"x": object()}}, "cannot read `x` in `inputs`: a `object` is no array"),
        ("run", {"inputs": {"x": np.array([None])}}, "objects that are not strings"),
        ("run", {"inputs": [X]}, "`inputs` must be a path, an array, or a dict"),
        ("run", {"inputs": "absent.npz"}, "`absent.npz` does not exist"),
        ("run", {"samples": []}, "one or more sets of inputs"),
        ("run", {"rtol": 0.1}, "`rtol` goes with `expect` or `test_data`"),
        ("run", {"expect": {"y": X}, "atol": float("nan")}, "`atol` must be a number of 0 or more"),
        ("run", {"backend": "onnxrutime"}, "did you mean `onnxruntime`"),
        ("run", {"backend": "reference", "threads": 1}, "`threads` go with onnxruntime"),
        ("run", {"test_data": True}, "the model must be a path"),
        ("run", {"dims": {"M": 1}}, "no dimension named `M`"),
        ("run", {"save_outputs": "y.txt"}, "cannot save values"),
        ("diff", {}, "give two models"),
        ("diff", {"b": TRIPLE, "inputs": {"x": X}}, "go with `run`"),
        ("diff", {"b": TRIPLE, "fail_on": "weight"}, "did you mean `weights`"),
        ("diff", {"b": 3}, "a model is a path, bytes or a ModelProto, not a `int`"),
        ("check", {"fix": True}, "only a file can be fixed in place"),
        ("check", {"output": "a.onnx"}, "`output` goes with `fix`"),
        ("check", {"dims": {"N": "many"}}, "`dims` maps names to sizes"),
        ("reduce", {"output": "a.onnx", "match": "x"}, "`match` goes with `test`"),
        ("repair", {"output": "."}, "is a folder"),
    ],
)
def test_wrong_usage_is_told_in_keywords(folder, name, options, cause):
    with pytest.raises(DoctorError, match=cause):
        getattr(onnxdoctor, name)(DOUBLE, **options)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("run", {"save_outputs": "./model.onnx"}),
        ("run", {"inputs": "x.npz", "save_outputs": "x.npz"}),
        ("run", {"samples": ["x.npz"], "save_inputs": "x.npz"}),
        ("run", {"save_inputs": "both.npz", "save_outputs": "both.npz"}),
        ("infer", {"output": "model.onnx"}),
        ("check", {"write_baseline": "model.onnx"}),
        ("reduce", {"output": "model.onnx"}),
        ("repair", {"output": "model.onnx"}),
        ("repair", {"output": "other.onnx", "reference": "other.onnx"}),
    ],
)
def test_no_write_costs_a_file(save, folder, name, options):
    save(DOUBLE, "other.onnx")
    np.savez("x.npz", x=X)
    path = save(DOUBLE)
    before = {file: file.read_bytes() for file in folder.iterdir()}
    with pytest.raises(DoctorError, match=r"would overwrite|would both write"):
        getattr(onnxdoctor, name)(path, **options)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


SCRIPT = """
import json, sys
import onnxdoctor.diff.results, onnxdoctor.reduce.results, onnxdoctor.repair.results
from onnxdoctor import check, diff, run
print("once")
assert check("model.onnxtxt").ok and diff("model.onnxtxt", "model.onnxtxt", run=True).ok
assert callable(onnxdoctor.reduce) and callable(onnxdoctor.repair)
compare_torch = onnxdoctor.compare_torch
assert "torch" not in sys.modules
print(json.dumps(run("model.onnxtxt", {"x": [[1, 2]]}).outputs["y"].tolist()))
sys.modules["torch"] = None
try:
    compare_torch(None, "model.onnxtxt")
except onnxdoctor.DoctorError as error:
    assert "needs PyTorch" in str(error)
else:
    sys.exit(1)
"""


def test_a_script_needs_no_main_guard_and_no_torch(save):
    save(text(SCALE % 2))
    script = save(SCRIPT.encode(), "script.py")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == ["once", json.dumps([[2.0, 4.0]])]
