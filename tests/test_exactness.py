"""The benchmark behind the figures of exactness: it holds on our exports, and it can fail."""

import runpy

import pytest

from onnxdoctor import TensorType
from tests.support import ROOT, needs_recent_oracle

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/exactness.py"))


@pytest.mark.parametrize(
    ("dtype", "shape", "widths", "verdict"),
    [
        ("float32", ("`a b` + 1", 4), (4, 4), "exact"),
        ("float32", (3, "_n"), (4, 4), "named"),
        ("float32", (3, None), (4, 4), "unknown"),
        ("float32", None, (4, 4), "unknown"),
        ("float32", (3, "_n"), (4, 5), "varies"),
        ("float32", (3, 4), (4, 5), "wrong"),
        ("float32", ("`a b`", 4), (4, 4), "wrong"),
        ("float32", (3,), (4, 4), "wrong"),
        ("float16", (3, 4), (4, 4), "wrong"),
    ],
)
def test_a_grade(dtype, shape, widths, verdict):
    runs = [BENCHMARK["Run"]({"a b": 2}, {"y": ("float32", (3, width))}) for width in widths]
    assert BENCHMARK["grade"](TensorType(dtype, shape), "y", runs) == verdict


@needs_recent_oracle
def test_every_shape_in_the_exports_is_exact_or_varies():
    tallies = [BENCHMARK["score"](path) for path in BENCHMARK["EXPORTS"].glob("*.onnx")]
    assert {verdict for tally in tallies for verdict in tally} == {"exact", "varies"}
