import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnxdoctor.model.ort_api import onnxruntime
from onnxdoctor.model.reader import read
from onnxdoctor.runtime.backend import backend_named
from onnxdoctor.runtime.backends.onnxruntime import session
from onnxdoctor.runtime.execution.runner import Ending, Runner
from onnxdoctor.runtime.worker.portable import portable
from tests.support import parse

RELU = "g (float[2] x) => (float[2] y) { [act] y = Relu (x) }"
ENDLESS = """g (float[1] x) => (float[1] y) <bool yes = {1}> {
  [spin] y = Loop ("", yes, x) <body = b (int64 i, bool go, float[1] a) => (bool more, float[1] b) {
    more = Identity (go)
    b = Neg (a)
  }>
}"""
OPERATOR = """import os, signal, time
from pathlib import Path
from onnx.reference.op_run import OpRun

class Relu(OpRun):
    def _run(self, x):
        print("noise")
        %s
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs signals")


def sequence(dtype, length, shape=None):
    return {
        "kind": "sequence",
        "elem": {"kind": "tensor", "dtype": dtype, "shape": shape},
        "length": length,
    }


def test_an_empty_sequence_keeps_its_element_type(run, backend):
    graph = """g (double[2] x, seq(int32) given) => (seq(double) none, one, erased, same, cut) {
      none = SequenceEmpty <dtype = 11> ()
      one = SequenceInsert (none, x)
      erased = SequenceErase (one)
      same = Identity (given)
      nothing = Constant <value = int64[0] {}> ()
      cut = SplitToSequence (nothing)
    }"""
    entry = run(graph, *backend, "--input", "given=[]", "--trace")
    assert entry["inputs"]["given"] == sequence("int32", 0)
    assert entry["outputs"] == {
        "none": sequence("float64", 0),
        "one": sequence("float64", 1, [2]),
        "erased": sequence("float64", 0),
        "same": sequence("int32", 0),
        "cut": sequence("int64", 0),
    }
    assert entry["trace"]["steps"][1]["inputs"]["none"]["type"] == sequence("float64", 0)


def test_another_element_type_cannot_be_inserted(run, backend):
    graph = "g (double[2] x) => (s) { e = SequenceEmpty () [add] s = SequenceInsert (e, x) }"
    entry = run(graph, *backend)
    assert (entry["status"], entry["found"][0][1]) == ("failed", "add")


def test_optionals_are_empty_or_filled(run, backend):
    graph = """g (optional(float[2]) x, int8[1] n) => (bool has, optional(float[2]) same, made) {
      has = OptionalHasElement (x)
      same = Identity (x)
      made = Optional (n)
    }"""
    entry = run(graph, *backend, "--input", "x=null")
    assert entry["statistics"]["has"]["max"] == 0
    assert entry["outputs"]["same"]["elem"]["dtype"] == "float32"
    assert entry["outputs"]["made"]["kind"] == "optional"


def test_narrow_types_go_in_and_come_out(run, backend):
    graph = """g (int4[3] x) => (bfloat16[3] y, float8e4m3fn[3] z, float[3] f) <float one = {1}> {
      f = DequantizeLinear (x, one)
      y = Cast <to = 16> (f)
      z = Cast <to = 17> (f)
    }"""
    Path("out.json").write_text('{"y": [-8, 7, 2], "z": [-8, 7, 2], "f": [-8, 7, 2]}')
    entry = run(graph, *backend, "--input", "x=[-8,7,2]", "--expect", "out.json")
    assert entry["found"] == []
    assert [kind["dtype"] for kind in entry["outputs"].values()] == [
        "bfloat16",
        "float8_e4m3fn",
        "float32",
    ]


@pytest.mark.parametrize(("release", "sessions"), [("1.20.1", 2), ("1.21.0", 1)])
def test_only_an_old_release_is_fed_narrow_types_by_way_of_float32(monkeypatch, release, sessions):
    opened, open_session = [], session._session
    monkeypatch.setattr(session, "_session", lambda *args: opened.append(1) or open_session(*args))
    monkeypatch.setattr(onnxruntime(), "__version__", release)
    model = read(parse("g (bfloat16[2] x) => (float[2] y) { y = Cast <to = 1> (x) }"))
    loaded = backend_named().open(portable(model.copy().proto, model))
    found = loaded.run({"x": np.array([0.5, -3], ml_dtypes.bfloat16)})
    assert (found["y"].tolist(), len(opened)) == ([0.5, -3], sessions)


def test_a_narrow_output_comes_out_beside_a_string_input(run):
    graph = "g (string[1] x) => (bfloat16[1] y) { f = Cast <to = 1> (x) y = Cast <to = 16> (f) }"
    entry = run(graph, "--input", 'x=["2.5"]')
    assert (entry["outputs"]["y"]["dtype"], entry["statistics"]["y"]["max"]) == ("bfloat16", 2.5)


def test_the_backends_agree_on_ml_operators_and_early_quantisation(run):
    graph = """g (float[3,2] x, string[4] word, map(int64,float) m, uint8[2] q)
    => (maps, ids, dense, f) <float scale = {0.5}> {
      maps = ai.onnx.ml.ZipMap <classlabels_strings = ["a", "b"]> (x)
      ids = ai.onnx.ml.CategoryMapper <cats_strings = ["p", "q"], cats_int64s = [4, 5]> (word)
      dense = ai.onnx.ml.CastMap <map_form = "SPARSE", max_map = 5> (m)
      f = DequantizeLinear (q, scale)
    }"""
    run(graph, "--save-outputs", "out.npz", opset=13)
    entry = run(graph, "--backend", "reference", "--expect", "out.npz", opset=13)
    assert (entry["found"], len(entry["expected"])) == ([], 4)


def test_functions_get_their_attributes_and_defaults(run, backend):
    graph = """g (float[1] x) => (float[1] a, float[1] b) {
      a = local.Outer <slope = 0.5> (x)
      b = local.Outer (x)
    }
    <domain: "local", opset_import: ["" : 21, "local" : 1]>
    Outer <slope: float = 0.25> (x) => (y) { y = local.Inner <alpha: float = @slope> (x) }
    <domain: "local", opset_import: ["" : 21]>
    Inner <alpha> (x) => (y) { y = LeakyRelu <alpha: float = @alpha> (x) }"""
    entry = run(graph, *backend, "--input", "x=[-8]", "--trace", "--filter", "LeakyRelu")
    assert [found["min"] for found in entry["statistics"].values()] == [-4, -2]
    assert [step["outputs"]["y"]["min"] for step in entry["trace"]["steps"]] == [-4, -2]


def test_a_custom_operator_overrides_inside_functions_too(run):
    Path("ops.py").write_text(OPERATOR % "return (x + 100,)")
    graph = """g (float[1] x) => (float[1] y) { t = Relu (x) y = local.F (t) }
    <domain: "local", opset_import: ["" : 21]>
    F (x) => (y) { y = Relu (x) }"""
    options = ("--backend", "reference", "--input", "x=[1]")
    assert run(graph, *options, "--custom-ops", "ops.py")["statistics"]["y"]["max"] == 201
    assert run(graph, *options)["statistics"]["y"]["max"] == 1


def test_an_absent_provider_is_an_error(refusal):
    assert "has no `RknpuExecutionProvider`" in refusal(RELU, "--provider", "Rknpu")


def test_a_value_can_be_exposed_and_a_pass_disabled():
    model = read(
        parse("""g (int64 x, int64 z) => (int64 y) <int64 one = {1}> {
      inverse = Div (one, x)
      y = Mul (inverse, z)
    }""")
    )
    feeds = {"x": np.array(2), "z": np.array(10)}
    with Runner(model, backend_named().tuned(disabled_passes=("DivMulFusion",))) as runner:
        assert runner.run(feeds).values == {"y": 0}
        assert runner.run(feeds | {"x": np.array(1)}, ["inverse"]).values == {"inverse": 1}


def weighty():
    model = parse("g (float[1,300] x) => (float[1,1000] y) { y = MatMul (x, w) }")
    model.graph.initializer.append(
        numpy_helper.from_array(np.full((300, 1000), 2, np.float32), "w")
    )
    return model


def test_inline_weights_are_not_sent_to_the_worker(run, save, backend):
    path = save(weighty())
    model = read(path)
    assert len(portable(model.proto, model).content) < 1000
    assert run(path, *backend, "--input", f"x={[[1] * 300]}")["statistics"]["y"]["mean"] == 600


@posix_only
def test_a_model_in_the_hugging_face_cache_runs(run, folder, backend):
    blobs, snapshot = folder / "blobs", folder / "snapshots" / "main"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    onnx.save(weighty(), snapshot / "model.onnx", save_as_external_data=True, location="data")
    for name, blob in (("model.onnx", "aa"), ("data", "bb")):
        (snapshot / name).rename(blobs / blob)
        (snapshot / name).symlink_to(Path("../../blobs", blob))
    entry = run(snapshot / "model.onnx", *backend, "--input", f"x={[[1] * 300]}")
    assert entry["statistics"]["y"]["mean"] == 600
    (blobs / "bb").unlink()
    assert run(snapshot / "model.onnx", *backend)["found"] == [("external-data", None)]


def test_an_endless_loop_is_a_time_out_and_the_next_run_works():
    with Runner(read(parse(ENDLESS)), timeout=0.5) as runner:
        assert runner.run({"x": np.float32([1])}).failure.ending is Ending.TIMEOUT
    with Runner(read(parse(RELU))) as runner:
        assert runner.run({"x": np.float32([-1, 1])}).values["y"].tolist() == [0, 1]


def test_an_endless_loop_is_named(run):
    entry = run(ENDLESS, "--timeout", 2)
    assert (entry["status"], entry["exit"], entry["found"]) == ("timeout", 1, [("timeout", "spin")])


@posix_only
def test_a_worker_killed_by_a_signal_is_a_crash_at_its_node(run):
    Path("ops.py").write_text(OPERATOR % "os.kill(os.getpid(), signal.SIGKILL)")
    entry = run(RELU, "--backend", "reference", "--custom-ops", "ops.py")
    assert (entry["status"], entry["exit"], entry["found"]) == ("crashed", 1, [("crashed", "act")])
    assert "SIGKILL" in entry["diagnostics"][0]["message"]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    return True


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(("sent", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_the_worker_ends_with_its_parent(save, sent, status):
    Path("ops.py").write_text(OPERATOR % 'Path(f"{os.getpid()}.pid").touch(); time.sleep(300)')
    options = ("--backend", "reference", "--custom-ops", "ops.py")
    parent = subprocess.Popen(
        [sys.executable, "-m", "onnxdoctor", "run", save(RELU), *options],
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job ignores it
    )
    try:
        wait_for(lambda: list(Path().glob("*.pid")))
        parent.send_signal(signal.Signals[sent])
        assert parent.wait(60) == status
    finally:
        parent.kill()
    wait_for(lambda: has_ended(next(Path().glob("*.pid")).stem))
