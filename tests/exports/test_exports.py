"""What real exporters write: the healthy models are quiet, and each slip is found at its node."""

import json
from pathlib import Path

import pytest

from tests.support import needs_recent_oracle

MODELS = sorted(Path(__file__).with_name("models").glob("*.onnx"))
SLIPS = {
    "layout": ("rows", "LSTM"),
    "length": ("baked-in-size", "Reshape"),
    "label": ("output-shape", "Transpose"),
    "dropout": ("training-mode", "Dropout"),
    "softmax": ("rows", "Softmax"),
    "centred": ("rows", "ReduceMean"),
    "unused": ("effect", "Mul"),
    "count": ("fragile-count", "TopK"),
    "unmasked": ("padding", "Softmax"),
    "pooling": ("padding", "ReduceMean"),
    "offset": ("rigid-cache", "Range"),
    "absolute": ("left-padding", "Range"),
    "acausal": ("causal", "Softmax"),
    "infinite": ("infinite-mask", "Where"),
    "state": ("baked-in-size", "Expand"),
    "statistics": ("training-mode", "BatchNormalization"),
    "view": ("baked-in-size", "Reshape"),
}
HELD = {
    "time_major": {"rows"},
    "clip": {"rows"},
    "encoder": {"rows", "padding", "effect"},
    "encoder_float16": {"rows", "padding"},
    "cross": {"rows", "padding"},
    "decoder": {"repeat", "sizes", "rows", "padding", "left-padding", "cache", "causal", "effect"},
    "window": {"cache", "causal"},
    "streaming": {"rows"},
    "vision": {"rows", "sizes"},
}

pytestmark = needs_recent_oracle


def test_every_slip_has_a_model():
    assert {path.name.split(".")[1] for path in MODELS} == {"healthy", *SLIPS}


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_an_export(doctor, path):
    kind, slip, _ = path.stem.split(".")
    (entry,) = json.loads(doctor("run", path, "--output-format", "json").stdout)["models"]
    alarms = [d for d in entry["diagnostics"] if d["severity"] != "info"]
    found = [(d["rule"], d["location"]["op_type"]) for d in alarms]
    if slip == "healthy":
        assert found == []
        assert HELD.get(kind, set()) <= {
            n for n, p in entry["probes"].items() if p["status"] == "held"
        }
    else:
        assert SLIPS[slip] in found
        assert {operator for _, operator in found} == {SLIPS[slip][1]}
