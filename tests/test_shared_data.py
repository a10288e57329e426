"""The acceptance scripts, and `--target` on exported models, where that data is at hand."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, SHARED, check, needs_recent_oracle, needs_shared, session

pytestmark = [pytest.mark.slow, needs_shared, needs_recent_oracle]

# The shape inference tests of ONNX 1.16 (ONNX Project Contributors, Apache-2.0) whose expectation
# is not true of real runs.
DISPUTED = {
    # The items differ in rank, or on an axis that is not joined.
    "concat_from_sequence_axis",
    "concat_from_sequence_neg_axis",
    "concat_from_sequence_unknown_dim_size",
    "concat_from_sequence_unknown_shape",
    # The node is bidirectional, and has weights for one direction.
    "rnn_layout_1",
    # The input's items differ in size, so no one name stands for that size.
    "sequence_map_identity_unknown_dims",
    "sequence_map_slice_outs_unknown_dims",
    # The sizes depend on `axes` or `steps`, which is an input of the model.
    "slice_with_input_shape_axes",
    "slice_with_input_shape_steps",
}


def accept(script, *arguments):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [sys.executable, "-B", SHARED / "acceptance" / script, *arguments]
    return subprocess.run(
        command,
        capture_output=True,
        text=True,
        env=os.environ | {"PATH": path, "PROJECT": str(ROOT)},
        check=False,
    )


@pytest.mark.parametrize("script", ["faults.py", "zoo.py", "bad_files.py", "released.py"])
def test_the_script_holds(folder, script):
    done = accept(script)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "cases", ["alarms", "cures", "errors", "numerics", "silent", "targets", "verdicts"]
)
def test_the_cases_hold(folder, cases):
    done = accept("cases.py", SHARED / "cases" / cases)
    assert done.returncode == 0, done.stdout + done.stderr


def test_conformance_differs_only_in_the_disputed_cases(folder):
    *missed, figure = accept("conformance.py").stdout.splitlines()
    assert "agree" in figure
    assert set(filter(None, missed)) <= DISPUTED


def test_the_target_passes_every_exported_model_that_loads():
    paths = sorted((SHARED / "zoo").glob("*.onnx"))
    assert paths
    assert [p.name for p in paths if session(p) and check(p, target="onnxruntime").errors] == []
