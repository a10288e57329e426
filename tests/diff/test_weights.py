import tracemalloc

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from onnxdoctor.diff.static import compare
from onnxdoctor.model.reader import read
from tests.support import parse, spawn

BASE = np.arange(300 * 400, dtype=np.float32).reshape(300, 400)


def model(weight):
    found = parse("g (int64[2] x) => (float[2,?] y) { [pick] y = Gather (w, x) }")
    tensor = numpy_helper.from_array(weight, "w") if isinstance(weight, np.ndarray) else weight
    found.graph.initializer.append(tensor)
    return found


def with_element(array, index, value):
    changed = array.copy()
    changed[index] = value
    return changed


def test_one_element_is_found_with_its_tensor_and_its_node(diff):
    report = diff(model(BASE), model(with_element(BASE, (70, 9), 0)))
    [change] = report["changes"]
    assert (change["level"], change["a"]["value"], change["a"]["node"]) == ("weights", "w", "pick")
    assert change["drift"] == {
        "elements": 120000,
        "changed": 1,
        "largest": 28009,
        "position": [70, 9],
    }
    assert report["status"] == 1


@pytest.mark.parametrize(
    "dtype",
    [np.float32, np.float16, np.int8, np.int64, np.bool_, ml_dtypes.bfloat16, ml_dtypes.int4],
)
def test_the_field_that_holds_the_data_does_not_matter(diff, dtype):
    array = (BASE % 7 - 3).astype(dtype)
    code = numpy_helper.from_array(array).data_type
    typed = helper.make_tensor("w", code, array.shape, array.ravel())
    assert diff(model(array), model(typed))["changes"] == []
    [change] = diff(model(with_element(array, (7, 4), 0)), model(typed))["changes"]
    assert (change["drift"]["changed"], change["drift"]["position"]) == (1, [7, 4])


def test_external_storage_is_no_change_and_missing_data_is_no_pass(doctor, save, folder):
    inline = save(model(BASE), "inline.onnx")
    onnx.save(model(BASE), "outside.onnx", save_as_external_data=True, location="w.bin")
    assert doctor("diff", inline, "outside.onnx").stdout.endswith("No change.\n")
    (folder / "w.bin").unlink()
    done = doctor("diff", inline, "outside.onnx")
    assert done.exit_code == 1
    assert "`w.bin` is missing" in " ".join(done.stdout.split())
    assert "in what could be compared" in done.stdout


def test_nan_equals_itself_and_is_the_largest_change(diff):
    spoiled = with_element(BASE, (1, 2), np.nan)
    assert diff(model(spoiled), model(spoiled))["changes"] == []
    [change] = diff(model(BASE + 1), model(spoiled))["changes"]
    assert (change["drift"]["largest"], change["drift"]["position"]) == (None, [1, 2])


def test_a_conversion_and_a_new_shape_are_told(changes):
    thirds = np.full((5, 5), 1 / 3, np.float32)
    [(*_, converted)] = changes(model(thirds), model(thirds.astype(np.float16)))
    assert "float32 -> float16; 25 of 25 elements changed, by up to 8.14e-05" in converted
    [(*_, reshaped)] = changes(model(thirds), model(thirds[:4]))
    assert reshaped.endswith("float32[5, 5] -> float32[4, 5]")


def test_a_shared_weight_is_one_change_and_another_weight_is_a_rewiring(changes):
    graph = """g (float x) => (float y) <float k = {1}, float m = {2}> {
        [a] p = Add (x, k) [b] q = Mul (p, k) [c] y = Sub (q, m) }"""
    shared = "`k`, read by Add `a` and 1 more node: 1 -> 5"
    assert changes(graph, graph.replace("{1}", "{5}")) == [("weights", "changed", shared)]
    rewired = "Mul `b` was rewired: input 1 is `m`, and was `k`"
    assert changes(graph, graph.replace("(p, k)", "(p, m)")) == [("structure", "changed", rewired)]


def test_unused_tensors_and_long_attributes_are_compared(changes):
    graph = "g (float[9] x) => (float[9] y) %s { [s] y = ai.onnx.ml.Scaler <scale = [%s]> (x) }"
    ones = ", ".join(["1.0"] * 8)
    found = changes(graph % ("", f"{ones}, 1.0"), graph % ("<float u = {1}>", f"{ones}, 1.5"))
    assert [message for *_, message in found] == [
        "Scaler `s`: scale: 1 of 9 entries changed, the first at [8] (1 -> 1.5)",
        "`u`, an unused float32[], was added",
    ]


def test_weights_are_streamed(save):
    large = np.ones((4096, 4096), np.float32)
    paths = save(model(large), "a.onnx"), save(model(with_element(large, (4000, 1), 2)), "b.onnx")
    tracemalloc.start()
    [change] = compare(*map(read, paths)).changes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert change.drift.position == (4000, 1)
    assert peak < large.nbytes / 2


def test_equal_models_are_compared_without_numpy(save):
    path = save(model(BASE))
    done = spawn("diff", path, path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0
    assert b"onnxdoctor.diff.static" in done.stderr
    assert b"numpy" not in done.stderr
