import numpy as np
import onnx
import pytest

from tests.support import parse

GRAPH = "g (float[N,64] x, float[2] unused) => (y, x) { [mm] m = MatMul (x, w) [act] y = Tanh (m) }"


@pytest.fixture
def model(save):
    model = parse(GRAPH)
    weight = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight / 8, "w"))
    return save(model)


def test_it_agrees_with_onnxruntime_in_float32(doctor, model):
    done = doctor("diff", model, "--backend", "onnxruntime", "--backend", "openvino")
    assert done.exit_code == 0, done.output


def test_it_times_nodes(doctor, model):
    done = doctor("run", model, "--backend", "openvino", "--profile")
    assert done.exit_code == 0, done.output


def test_a_refusal_is_put_at_its_node(doctor, save):
    path = save("g (float[2,2] x) => (y) { a = Neg (x) [det] y = Det (a) }")
    done = doctor("run", path, "--backend", "openvino")
    assert (done.exit_code, "Det `det`" in done.output) == (1, True)
