"""What is written, what is kept, and what the user is told."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnxdoctor.model import writer
from tests.support import ROOT, needs_recent_oracle, parse, session

TRACED = (
    "g (float[batch,2,3] x) => (float[batch,6] y) <int64[2] t = {1,-1}> "
    "{ [flat] y = Reshape (x, t) }"
)
HEALTHY = sorted((ROOT / "tests/exports/models").glob("*.healthy.*.onnx"))


def dense():
    model = parse("g (float[n,64] x) => (float[n,64] y) { [layer] y = MatMul (x, w) }")
    weight = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    model.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    return model, weight


@needs_recent_oracle
@pytest.mark.parametrize("path", HEALTHY[::3], ids=lambda path: path.stem)
def test_a_healthy_export_needs_nothing_and_is_copied(repair, path):
    done = repair(path)
    assert (done.outcome, done.steps, done.left) == ("healthy", [], [])
    assert done.model == onnx.load(path)


def test_the_report_says_what_changed_between_two_lines_of_verdict(doctor, save):
    done = doctor("repair", save(TRACED), "-o", "out.onnx")
    lines = done.stdout.splitlines()
    assert "repaired[baked-in-size]: read `batch` from the inputs" in done.stdout
    assert "with batch = 1" in " ".join(done.stdout.split())
    assert lines[0] == lines[-1] == "Repaired and verified. Wrote `out.onnx`."
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("form", ["concise", "markdown"])
def test_the_other_formats_give_the_reason_of_a_refusal(doctor, save, form):
    model = "g (float[n] x) => (float[n] y) <float[3] p = {1,5,2}> { y = Add (x, p) }"
    done = doctor("repair", save(model), "-o", "out.onnx", "--output-format", form)
    assert "not repaired: `p` [3] holds values" in done.stdout


def test_names_and_metadata_are_kept_and_the_original_is_not_touched(repair, save):
    model, _ = dense()
    model.doc_string, model.graph.node[0].doc_string = "the model", "the node"
    model.metadata_props.add(key="licence", value="MIT")
    done = repair(path := save(model), "--precision", "float16")
    (layer,) = (node for node in done.model.graph.node if node.op_type == "MatMul")
    assert (layer.name, layer.doc_string, layer.input[1]) == ("layer", "the node", "w")
    assert (done.model.doc_string, done.model.metadata_props) == ("the model", model.metadata_props)
    assert onnx.load(path) == model


def test_external_data_stays_external_in_a_file_of_its_own(repair):
    model, weight = dense()
    onnx.save(model, "m.onnx", save_as_external_data=True, location="w.data")
    Path("out.onnx.data").write_text("the user's")
    done = repair(Path("m.onnx"), "--precision", "float16")
    assert Path("out.onnx.1.data").read_bytes() == weight.astype(np.float16).tobytes()
    assert Path("w.data").read_bytes() == weight.tobytes()
    assert Path("out.onnx.data").read_text() == "the user's"
    assert done.after["size"] == pytest.approx(8192, abs=512)


def test_a_result_past_the_limit_of_one_file_gets_external_data(repair, monkeypatch):
    monkeypatch.setattr(writer, "MAX_FILE", 5000)
    model, weight = dense()
    repair(model, "--precision", "float16")
    assert Path("out.onnx").stat().st_size < 1000
    actual = session("out.onnx").run(None, {"x": np.eye(64, dtype=np.float32)})[0]
    assert actual == pytest.approx(weight, abs=0.01)


def test_a_fault_that_is_left_keeps_the_cured_ones_from_being_written(repair):
    model = TRACED.replace("y = Reshape (x, t)", "r = Reshape (x, t) y = Softmax <axis = 0> (r)")
    done = repair(model)
    assert (done.exit, len(done.steps), done.left) == (1, 1, ["rows"])
    assert repair(model, "--best-effort").run(x=np.zeros((2, 2, 3), np.float32))[0].shape == (2, 6)
    assert repair(model, "--ignore", "rows").outcome == "repaired"


def test_the_configuration_gives_the_gates(repair):
    Path("onnxdoctor.toml").write_text("[gates]\ny = {max-error = 1e-5}\n")
    done = repair(dense()[0], "--precision", "float16")
    assert done.standard["gate"] == "an error of 0.001% at most"
    assert [place["node"] for place in done.steps[0]["nodes"]] == ["layer"]


def test_nothing_is_written_when_the_time_runs_out(repair):
    done = repair(TRACED, "--timeout", 1e-6)
    assert (done.exit, done.outcome) == (1, "not repaired")
    assert "the time ran out" in done.said


def test_a_file_that_is_no_model_is_a_finding(repair, save):
    assert repair(save(b"PK\x03\x04 not a model", "m.onnx")).left == ["unreadable-model"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--reference", "other.onnxtxt"], "the reference does not give `y`"),
        (["--reference", "out.npz"], "the reference is unreadable"),
        (["--expect", "out.npz"], "--expect needs the inputs"),
        (["--dim", "bach=2"], "did you mean `batch`"),
    ],
)
def test_wrong_usage_names_its_cause(doctor, save, options, cause):
    save("g (float[2] x) => (float[2] z) { z = Relu (x) }", "other.onnxtxt")
    np.savez("out.npz", y=np.zeros(1))
    done = doctor("repair", save(TRACED), "-o", "out.onnx", *options)
    assert (done.exit_code, cause in done.stderr) == (2, True), done.output


def test_a_selection_that_is_written_for_check_does_not_make_every_model_healthy(repair):
    Path("onnxdoctor.toml").write_text('select = ["hygiene"]')
    assert repair(TRACED).outcome == "repaired"
    assert repair(TRACED, "--select", "hygiene").outcome == "healthy"
