import json
from pathlib import Path

import numpy as np
import pytest

from onnxdoctor.comparison.judge import compare
from onnxdoctor.comparison.policy import Policy
from onnxdoctor.core.valuetypes import TensorType
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.values import OptionalValue, SequenceValue

ONES = np.ones((2, 3), np.float32)
DIVIDE = "g (float[2] x) => (float[2] y, float[2] z) { [div] y = Div (x, x) z = Neg (x) }"


def empty(dtype):
    return SequenceValue(TensorType(dtype))


@pytest.mark.parametrize(
    ("actual", "expected", "aspect"),
    [
        (ONES, SequenceValue(None, (ONES,)), "kind"),
        (ONES, np.ones(5), "dtype"),
        (ONES, ONES[:1], "shape"),
        (ONES[:0], ONES[:0].T, "shape"),
        (ONES[:0], ONES[:0], None),
        (empty("float32"), empty("float64"), "dtype"),
        (empty("float64"), empty("float64"), None),
        (empty("float32"), SequenceValue(None, (ONES,)), "length"),
        (OptionalValue(TensorType("float32")), OptionalValue(None, ONES), "length"),
        (np.array([2**62]), np.array([2**62 + 1]), "values"),
        (np.array([-(2**63)]), np.array([2**63 - 1]), "values"),
        (np.array([np.nan, np.inf]), np.array([np.nan, np.inf]), None),
        (np.array([np.inf]), np.array([-np.inf]), "values"),
        (np.array([1.0]), np.array([np.inf]), "values"),
        (np.array([np.nan]), np.array([0.0]), "values"),
        (np.array(["a"], object), np.array(["b"], object), "values"),
        (np.float16([1.004]), np.float16([1]), None),
        (np.float32([1.004]), np.float32([1]), "values"),
    ],
)
def test_the_first_aspect_that_differs(actual, expected, aspect):
    assert compare(actual, expected).aspect == aspect


def test_the_worst_element_is_the_one_furthest_past_its_tolerance():
    found = compare(np.float32([[1010, 1], [0, 2]]), np.float32([[1000, 1], [0, 1]]))
    assert found.detail == "2 of 4 elements differ; at [1, 1] it is 2, not 1"
    assert (found.max_abs_error, found.max_rel_error) == (10, 1)
    assert compare(ONES + 1, ONES, Policy(tolerance=Tolerance(atol=1))).match


@pytest.mark.parametrize(
    ("expected", "rules"),
    [
        ({"y": [1, "NaN"], "z": [-2, 0]}, []),
        ({"y": [1, 1], "z": [-2, 0]}, ["non-finite-output", "unexpected-output"]),
        ({"y": [1, "NaN"], "z": [-2, 0], "w": 1}, ["unexpected-output"]),
        ({"y": [1, "NaN"], "z": [[-2, 0]]}, ["unexpected-output"]),
        ({"y": [1, "NaN"]}, ["not-watched"]),
        ({"other": [1]}, ["non-finite-output", "nothing-compared"]),
        ({}, ["non-finite-output", "nothing-compared"]),
    ],
)
def test_expect(run, expected, rules):
    Path("expected.json").write_text(json.dumps(expected))
    entry = run(DIVIDE, "--input", "x=[2,0]", "--expect", "expected.json")
    assert sorted(rule for rule, _ in entry["found"]) == rules
    assert entry["exit"] == (rules not in ([], ["not-watched"]))


def test_an_empty_file_or_folder_is_no_pass(run):
    Path("empty.npz").touch()
    Path("empty").mkdir()
    for path in ("empty.npz", "empty"):
        assert run(DIVIDE, "--expect", path)["found"] == [("nothing-compared", None)]


@pytest.mark.parametrize(("shift", "match"), [(1.0005, True), (1.005, False)])
def test_expect_and_diff_judge_two_arrays_alike(run, doctor, save, shift, match):
    graph = "g () => (float[3] y) <float[3] w = {%s, 100, 100}> { y = Identity (w) }"
    np.savez("out.npz", y=np.float32([1, 100, 100]))
    expected = run(graph % shift, "--expect", "out.npz")["expected"]
    pair = save(graph % 1, "a.onnxtxt"), save(graph % shift, "b.onnxtxt")
    outputs = json.loads(doctor("diff", *pair, "--run", "--output-format", "json").stdout)[
        "outputs"
    ]
    outputs["y"]["reason"] = expected["y"]["reason"]  # that of `diff` names the side
    assert (outputs, outputs["y"]["match"]) == (expected, match)
