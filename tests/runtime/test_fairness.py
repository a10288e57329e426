"""A model is not blamed for its inputs, and a remedy fits its cause."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.support import parse

NEGATED = "g (float[2] x) => (float[2] y) { y = Neg (x) }"
BRANCHED = """g (float[?,?] x, int64 sr) => (float[?,?] y) <int64 rate = {16000}> {
    is_usual = Equal (sr, rate)
    y = If (is_usual) <
        then_branch = a () => (float[?,?] t) <float[3,1] w = {1, 2, 3}> { t = MatMul (x, w) },
        else_branch = b () => (float[?,?] e) <float[2,1] v = {1, 2}> { e = MatMul (x, v) }> }"""


def test_generated_inputs_follow_the_branch_that_they_select(run):
    entry = run(BRANCHED)
    assert (entry["found"], entry["inputs"]["x"]["shape"][1]) == ([], 3)


@pytest.mark.parametrize("operator", ["Acosh", "Log", "Asin", "Atanh", "Sqrt"])
def test_an_operand_outside_the_domain_is_no_error(run, operator):
    entry = run(f"g (float[50] x) => (float[50] y) {{ y = {operator} (x) }}")
    assert (entry["exit"], entry["found"]) == (0, [("generated-inputs", None)])


def test_many_unnamed_axes_stay_within_a_budget(run):
    inputs = (f"float[unk__{i}a,unk__{i}b,unk__{i}c,unk__{i}d] x{i}" for i in range(24))
    outputs = ", ".join(f"float[?,?,?,?] y{i}" for i in range(24))
    nodes = " ".join(f"y{i} = Neg (x{i})" for i in range(24))
    entry = run(f"g ({', '.join(inputs)}) => ({outputs}) {{ {nodes} }}", "--no-probes")
    assert sum(np.prod(given["shape"]) for given in entry["inputs"].values()) <= 1 << 24


@pytest.mark.parametrize(
    "write",
    [
        lambda x: np.savez("in.npz", x),
        lambda x: np.savez("in.npz", x=x.astype(np.float64)),
        lambda x: np.savez("in.npz", x=x, label=np.array(3)),
    ],
)
def test_arrays_as_people_save_them_run_with_a_note(run, write):
    write(np.float32([1, 2]))
    entry = run(NEGATED, "--inputs", "in.npz", "--save-outputs", "out.npz")
    assert np.load("out.npz")["y"].tolist() == [-1, -2]
    assert len(entry["notes"]) == 1


def test_arrays_without_names_are_ambiguous_for_two_inputs(refusal):
    np.savez("in.npz", np.float32([1]), np.float32([2]))
    model = "g (float[1] a, float[1] b) => (float[1] y) { y = Sub (a, b) }"
    assert "2 arrays with no name" in refusal(model, "--inputs", "in.npz")


def test_a_shape_in_external_data_is_judged_as_the_user_will_load_it(run, folder):
    model = parse("g (float[4] x) => (float[2,2] y) { y = Reshape (x, to) }")
    model.graph.initializer.append(numpy_helper.from_array(np.array([2, 2]), "to"))
    onnx.save(model, "m.onnx", save_as_external_data=True, location="w.data", size_threshold=0)
    assert run(folder / "m.onnx")["exit"] == 1


def test_a_table_that_is_too_short_gets_its_own_remedy(run):
    model = """g (float[n] x) => (float[n] y) <float[3] table = {1, 2, 3}, int64[1] zero = {0}> {
        end = Shape (x)  places = Slice (table, zero, end)  y = Add (x, places) }"""
    (found,) = run(model, "--dim", "n=4")["diagnostics"]
    assert "longer table" in found["help"]
    assert "also with" not in str(found)
