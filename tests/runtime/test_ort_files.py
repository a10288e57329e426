"""`run` and `diff` take onnxruntime's own format."""

import json
from pathlib import Path

from onnxdoctor.model.ort_api import onnxruntime
from tests.speed.networks import perceptron


def as_ort(model, name="model.ort"):
    options = onnxruntime().SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = "saved.ort", 4
    onnxruntime().InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return Path("saved.ort").rename(name)


def test_it_is_run_and_probed_whatever_its_name(run):
    found = run(as_ort(perceptron(), "model.bin"), "--dim", "N=3")
    assert (found["exit"], found["outputs"]["y"]["shape"]) == (0, [3, 16])
    assert found["probes"]["effect"]["status"] == "held"


def test_it_is_compared_with_its_source(doctor, save):
    source, other = perceptron(), perceptron()
    other.graph.node[1].op_type = "Tanh"
    for model, status in ((source, 0), (other, 1)):
        done = doctor("diff", save(source), as_ort(model), "--run", "--output-format", "json")
        assert (done.exit_code, json.loads(done.stdout)["outputs"]["y"]["match"]) == (
            status,
            not status,
        )


def test_the_other_commands_say_what_it_is(doctor):
    path = as_ort(perceptron())
    for command in (["check"], ["infer"], ["repair", "-o", "out.onnx"]):
        assert "only `run` and `diff` take it" in doctor(*command, path).stdout


def test_one_that_is_cut_off_is_unreadable(run):
    path = as_ort(perceptron())
    path.write_bytes(path.read_bytes()[:500])
    assert run(path)["status"] == "unreadable"
