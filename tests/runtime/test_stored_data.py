"""`run --test-data`."""

import json
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

from tests.support import parse

DOUBLE = parse("g (float[N] x) => (float[N] y) { [twice] y = Add (x, x) }")


def store(folder, number, x=None, y=None):
    folder = Path(folder, f"test_data_set_{number}")
    folder.mkdir(parents=True)
    for role, values in (("input", x), ("output", y)):
        if values is not None:
            tensor = numpy_helper.from_array(np.array(values, np.float32))
            (folder / f"{role}_0.pb").write_bytes(tensor.SerializeToString())
    return folder


def name_pair(stem, x, y):
    np.savez(f"{stem}.inputs.npz", x=np.float32(x))
    np.savez(f"{stem}.outputs.npz", y=np.float32(y))


def outcomes(entry):
    return [
        (data["name"].removeprefix("test_data_set_"), data["result"]) for data in entry["test_data"]
    ]


def test_every_set_counts_and_one_cause_is_one_finding(run, save):
    for number in (0, 1, 2, 10):
        store(".", number, [number, 1], [2 * number, 2 + (number >= 2)])
    entry = run(save(DOUBLE), "--test-data")
    assert outcomes(entry) == [
        ("0", "matches"),
        ("1", "matches"),
        ("2", "differs"),
        ("10", "differs"),
    ]
    assert (entry["exit"], entry["found"]) == (1, [("unexpected-output", "twice")])
    note = "in 2 of 4 data sets: `test_data_set_2` and `test_data_set_10`"
    assert note in [related["message"] for related in entry["diagnostics"][0]["related"]]
    assert entry["statistics"]["y"]["max"] == 4
    assert run(save(DOUBLE), "--test-data", "--atol", 1)["exit"] == 0


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_model_of_a_zoo_is_held_to_its_own(doctor, save, jobs):
    for name in ("flat/a", "flat/b.v2", "flat/bare", "sets/model", "spoilt/model"):
        save(DOUBLE, f"{name}.onnx")
    name_pair("flat/a", [1], [2])
    name_pair("flat/b.v2", [1], [3])
    store("sets", 0, [1], [2])
    name_pair("sets/model", [2], [4])
    (store("spoilt", 0, [1], [2]) / "output_0.pb").write_bytes(b"\xff\xff")
    store("spoilt", 1, [1], [2])
    done = doctor("run", ".", "--test-data", "-j", jobs, "--output-format", "json")
    found = [(m["status"], outcomes(m)) for m in json.loads(done.stdout)["models"]]
    assert found == [
        ("ok", [("a.inputs.npz", "matches")]),
        ("failed", [("b.v2.inputs.npz", "differs")]),
        ("failed", []),
        ("ok", [("model.inputs.npz", "matches"), ("0", "matches")]),
        ("failed", [("0", "unusable"), ("1", "matches")]),
    ]
    assert done.exit_code == 1


def test_folders_among_several_models_are_not_for_one_that_has_its_own(run, save):
    save(DOUBLE, "other.onnx")
    store(".", 0, [1], [5])
    name_pair("model", [1], [2])
    assert outcomes(run(save(DOUBLE), "--test-data")) == [("model.inputs.npz", "matches")]


@pytest.mark.parametrize("has_inputs", [False, True])
def test_data_that_compares_nothing_is_an_error(doctor, save, has_inputs):
    if has_inputs:
        store(".", 0, [1])
    done = doctor("run", save(DOUBLE), "--test-data")
    assert (done.exit_code, "error[nothing-compared]" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("x", "cause"), [(None, "no input `x` is stored"), ([[1]], "the model wants")]
)
def test_outputs_are_never_held_to_other_inputs_than_their_own(run, save, x, cause):
    store(".", 0, x, [2])
    entry = run(save(DOUBLE), "--test-data")
    assert (entry["found"], outcomes(entry)) == ([("nothing-compared", None)], [("0", "unusable")])
    assert cause in entry["diagnostics"][0]["message"]


def test_a_set_on_which_the_model_fails_is_the_one_that_is_shown(run, save):
    model = parse("g (float[N] x) => (float[2] y) <int64[1] s = {2}> { [r] y = Reshape (x, s) }")
    store(".", 0, [1, 2], [1, 2])
    store(".", 1, [1, 2, 3], [1, 2])
    entry = run(save(model), "--test-data")
    assert outcomes(entry) == [("0", "matches"), ("1", "fails")]
    assert (entry["found"][0], entry["inputs"]["x"]["shape"]) == (("run-failed", "r"), [3])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--input", "x=[1]"), "brings its own inputs"),
        (("--output-file", "test_data_set_0/output_0.pb"), "which is not a report"),
        (("--save-outputs", "test_data_set_0"), "which is read as test data"),
    ],
)
def test_what_does_not_go_with_it(refusal, folder, options, cause):
    store(".", 0, [1], [2])
    assert cause in refusal(DOUBLE, "--test-data", *options)
