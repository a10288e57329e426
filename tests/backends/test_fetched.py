"""An old onnxruntime and onnxruntime-web, as they really run."""

from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest

import onnxdoctor
from tests.runtime.test_ort_files import as_ort
from tests.speed.networks import weighted
from tests.support import parse
from tests.targets.test_deployment import SHARED_SCALE, with_data_file

OLD, WEB = "onnxruntime==1.17", "onnxruntime-web==1.31"
both = pytest.mark.parametrize("backend", [OLD, WEB])
FLOATS = [0.1, -0.0, np.inf, np.nan, 6e-8]
ELEMENTS = {
    **{name: np.array(FLOATS, name) for name in ("float16", "float32", "float64")},
    **{
        name: np.array([np.iinfo(name).min, np.iinfo(name).max, np.iinfo(name).max - 1], name)
        for name in (f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
    },
    "bool": np.array([[True, False], [False, True]]),
    "string": np.array(["größe", "", '"\n😀'], object),
    "scalar": np.array(1.5, "f"),
    "empty": np.zeros((0, 3), "f"),
    "transposed": np.arange(6, dtype="f").reshape(2, 3).T,
}


def old(text, opset=19, **weights):
    model = weighted(text, opset, **weights)
    model.ir_version = 9
    return model


def passing_on(arrays, op_type="Identity", opset=19):
    def described(prefix):
        for name, array in arrays.items():
            code = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            yield onnx.helper.make_tensor_value_info(prefix + name, code, array.shape)

    nodes = [onnx.helper.make_node(op_type, [name], [f"new_{name}"]) for name in arrays]
    graph = onnx.helper.make_graph(nodes, "g", [*described("")], [*described("new_")])
    opsets = [onnx.helper.make_opsetid("", opset)]
    return onnx.helper.make_model(graph, ir_version=9 + (opset > 19), opset_imports=opsets)


def assert_crosses(arrays, backend, **options):
    found = onnxdoctor.run(
        passing_on(arrays, **options), inputs=arrays, backend=backend, no_probes=True
    )
    for name, array in arrays.items():
        back = found.outputs[f"new_{name}"]
        assert (back.dtype, back.shape) == (array.dtype, array.shape)
        assert (
            back.tolist() == array.tolist()
            if array.dtype == object
            else back.tobytes() == array.tobytes()
        )


@both
def test_every_plain_type_crosses_bit_for_bit(backend):
    assert_crosses(ELEMENTS, backend)


def test_the_types_that_numpy_lacks_cross_too():
    kinds = (ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn)
    values = [0.1, -3, 200]
    assert_crosses({kind.__name__: np.array(values, kind) for kind in kinds}, OLD)
    assert_crosses({"infinite": np.array([np.inf, 1], ml_dtypes.float8_e5m2)}, OLD)


def test_four_bits_reach_the_browser():
    model = parse("g (int4[3] x) => (float[3] y) <float s = {2}> { y = DequantizeLinear (x, s) }")
    found = onnxdoctor.run(model, inputs={"x": np.array([-8, 7, 1], ml_dtypes.int4)}, backend=WEB)
    assert found.outputs["y"].tolist() == [-16, 14, 2]


def test_what_javascript_cannot_carry_is_a_failure_and_no_pass(run):
    found = run("g (seq(float[2]) x) => (int64 y) { y = SequenceLength (x) }", "--backend", WEB)
    assert found["exit"] == 1


def test_the_release_is_the_one_that_is_named(run):
    model = "g (float[2] x) => (float[2] y) { y = Tanh (x) }"
    assert run(model, "--backend", OLD)["found"][0][0] == "target-version"
    found = run(old(model), "--backend", OLD, "--profile")
    assert (found["exit"], found["backend"]["release"]) == (0, "1.17")
    assert [node["op_type"] for node in found["profile"]["nodes"]] == ["Tanh"]


def test_a_crash_in_the_other_process_is_a_finding_at_its_node(run):
    model = old("g (int64[1] a, int64[1] b) => (int64[1] y) { [ratio] y = Div (a, b) }")
    given = "--input", f"a=[{-(2**63)}]", "--input", "b=[-1]"
    for backend in (OLD, WEB):
        assert run(model, *given, "--backend", backend)["found"] == [("crashed", "ratio")]


@both
def test_an_endless_loop_is_stopped(run, backend):
    model = old("""g (float x) => (float y) <bool yes = {1}> {
        y = Loop ("", yes, x) <body = b (int64 i, bool go, float v) => (bool on, float w) {
            on = Identity (go)  w = Neg (v)
        }>
    }""")
    assert run(model, "--backend", backend, "--timeout", 3)["found"][0][0] == "timeout"


@both
def test_large_weights_and_data_files_are_found(diff, doctor, backend):
    model = old("g (float[N,64] x) => (float[N,64] y) { y = MatMul (x, w) }", w=(64, 64))
    found = diff(model, None, "--backend", "onnxruntime", "--backend", backend)
    assert (found["status"], found["outputs"]["y"]["match"]) == (0, True)
    assert found["speed"]["ratio"] > 0
    path = with_data_file(model)
    assert doctor("diff", path, "--backend", "onnxruntime", "--backend", backend).exit_code == 0


def test_an_ort_file_runs_in_the_browser(run):
    path = as_ort(parse("g (float[2] x) => (float[2] y) { y = Neg (x) }"))
    assert run(path, "--backend", WEB, "--input", "x=[1,2]")["statistics"]["y"]["min"] == -2


# Reduced from a 4-bit Llama: natively, `accuracy_level` 4 rounds the activations to 8 bits.
FOUR_BITS = """g (float[N,64] x) => (float[N,16] y) {
    [before] a = Tanh (x)
    [product] y = com.microsoft.MatMulNBits
        <K = 64, N = 16, bits = 4, block_size = 32, accuracy_level = 4> (a, w, scales)
}"""


def test_the_node_where_the_browser_parts_from_python_is_named_and_reduced(diff, doctor):
    levels = np.random.default_rng(0).integers(0, 256, (16, 2, 16), np.uint8)
    ways = "--backend", "onnxruntime", "--backend", WEB
    found = diff(weighted(FOUR_BITS, w=levels, scales=(16, 2)), None, *ways)
    assert (found["status"], found["first_divergence"]["a"]["node"]) == (1, "product")
    done = doctor("reduce", "a.onnx", *ways, "-o", "small.onnx")
    assert [node.name for node in onnx.load("small.onnx").graph.node] == ["product"]
    assert f"--backend {WEB}" in done.stdout


def test_the_fusion_that_check_foresees_really_fails_and_its_cure_really_runs(run, repair):
    assert run(SHARED_SCALE, "--backend", WEB)["exit"] == 1
    done = repair(SHARED_SCALE, "--target", WEB, "--target", "onnxruntime==1.18")
    assert [(t["target"], t["was_run"]) for t in done.targets] == [
        ("onnxruntime-web 1.31 (wasm)", True),
        ("onnxruntime 1.18", False),
    ]


def test_a_repair_for_a_release_is_run_on_that_release(repair):
    done = repair(
        "g (float[2] x) => (float[2] y) { y = Tanh (x) }", "--target", OLD, "--backend", OLD
    )
    assert done.model.ir_version == 9
    assert done.targets[0]["result"].startswith("ran, and gave the same results")


@pytest.mark.parametrize("backend", ["onnxruntime==1.999", "onnxruntime-web==1.999"])
def test_a_release_that_does_not_exist_is_no_pass(doctor, save, backend):
    done = doctor("run", save("g (float x) => (float y) { y = Neg (x) }"), "--backend", backend)
    assert (done.exit_code, done.stdout) == (2, "")
    assert "cannot fetch" in done.stderr


def test_a_projects_own_settings_do_not_choose_what_is_fetched(doctor, save, monkeypatch):
    Path("uv.toml").write_text('index-url = "file:///no/such/index"\n')
    Path(".npmrc").write_text("registry=file:///no/such/registry\n")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path.cwd().with_name(f"{Path.cwd().name}-new")))
    for backend in (OLD, WEB):
        done = doctor(
            "run", save(old("g (float x) => (float y) { y = Neg (x) }")), "--backend", backend
        )
        assert (done.exit_code, "Fetching" in done.stderr) == (0, True)
