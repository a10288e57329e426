"""The probes' own conduct. `tests/exports` tries each on what real exporters write."""

from pathlib import Path

import numpy as np
import pytest

from onnxdoctor.runtime.execution.runner import Outcome, Runner
from onnxdoctor.runtime.worker.messages import Ending, Failure

MIXED = """g (float[%s,4] x) => (float[%s,4] y) {
    a = Relu (x)  [n] b = Softmax <axis = 0> (a)  y = Neg (b) }"""
ROWS = MIXED % ("batch", "batch")


def test_every_probe_is_listed_with_its_reason(run):
    entry = run(ROWS)
    assert entry["found"] == [("rows", "n")]
    assert {name: probe["status"] for name, probe in entry["probes"].items()} == {
        "repeat": "held",
        "sizes": "held",
        "rows": "failed",
        "padding": "not applicable",
        "left-padding": "not applicable",
        "cache": "not applicable",
        "causal": "not applicable",
        "effect": "held",
    }
    assert all(probe["reason"] for probe in entry["probes"].values())


@pytest.mark.parametrize("options", [["--no-probes"], ["--ignore", "rows"], ["--select", "sizes"]])
def test_a_probe_can_be_turned_off(run, options):
    entry = run(ROWS, *options)
    assert entry["found"] == []
    assert "rows" not in entry.get("probes", {})


@pytest.mark.parametrize(
    ("nodes", "found"),
    [
        ("[n] top = ReduceMax (x)  y = Div (x, top)", [("rows", "n")]),
        (
            "[n] row = Gather (mask, zero)  wide = Unsqueeze (row, one)  y = Mul (x, wide)",
            [("rows", "n")],
        ),
        ("c = Conv <pads = [1, 1]> (t, kernel)  m = Unsqueeze (mask, one)  y = Mul (c, m)", []),
        (
            "kept = Mul (x, column)  sum = ReduceSum (kept, one)  [n] y = Squeeze (sum)",
            [("sizes", "n")],
        ),
    ],
)
def test_slips_that_need_the_right_inputs_to_show(run, nodes, found):
    model = f"""g (float[batch,seq,2] x, float[batch,seq] mask) => (y) <int64 zero = {{0}},
        int64[1] one = {{1}}, int64[1] two = {{2}}, float[1,2,3] kernel = {{1, 2, 3, 4, 5, 6}}> {{
        column = Unsqueeze (mask, two)  t = Transpose <perm = [0, 2, 1]> (x)  {nodes} }}"""
    assert run(model, "--select", "rows,sizes" if found else "padding")["found"] == found


@pytest.mark.parametrize(
    "nodes",
    [
        "real = DequantizeLinear (kernel, scale, zero)  c = Conv <pads = [1, 1]> (t, real)",
        "c = LpPool <kernel_shape = [3], pads = [1, 1]> (t)",
        """q = QuantizeLinear (t, scale, zero)
        r = QLinearConv <pads = [1, 1]> (q, scale, zero, kernel, scale, zero, scale, zero)
        c = DequantizeLinear (r, scale, zero)""",
        """q = QuantizeLinear (t, scale, zero)
        r = ConvInteger <pads = [1, 1]> (q, kernel, zero, zero)  c = Cast <to = 1> (r)""",
    ],
)
def test_any_window_along_the_tokens_may_read_the_padding(run, nodes):
    model = f"""g (float[batch,seq,2] x, float[batch,seq] attention_mask) => (y)
        <int64[1] one = {{1}}, float scale = {{0.05}}, uint8 zero = {{128}},
        uint8[1,2,3] kernel = {{140, 120, 150, 110, 135, 145}}> {{
        t = Transpose <perm = [0, 2, 1]> (x)  {nodes}
        m = Unsqueeze (attention_mask, one)  y = Mul (c, m) }}"""
    entry = run(model, "--select", "padding")
    assert entry["found"] == []
    assert "reads neighbouring positions" in entry["probes"]["padding"]["reason"]


def test_configuration_states_a_role(run):
    unnamed = MIXED % ("items", "items")
    assert run(unnamed)["found"] == []
    Path("onnxdoctor.toml").write_text('[roles]\nbatch = "items"\n')
    assert run(unnamed)["found"] == [("rows", "n")]
    Path("onnxdoctor.toml").write_text('[roles]\nbatch = ""\n')
    assert run(ROWS)["found"] == []


def test_the_inputs_that_show_it_are_saved(run):
    run(ROWS, "--save-inputs", "shown.npz")
    assert np.load("shown.npz")["x"].shape == (3, 4)


def test_a_probe_that_is_cut_short_is_no_pass(run, monkeypatch):
    real = Runner.run

    def tiring(runner, feeds, *rest, **options):
        if len(feeds["x"]) > 2:
            return Outcome({}, failure=Failure(Ending.TIMEOUT, "the time ran out"))
        return real(runner, feeds, *rest, **options)

    monkeypatch.setattr(Runner, "run", tiring)
    entry = run(ROWS)
    assert entry["probes"]["rows"]["status"] == "not checked"
    assert entry["found"] == [("not-checked", None)]


X = np.arange(-3, 3).reshape(2, 3)
SAME = "g (float[2,3] x) => (float[2,3] y) { y = Identity (x) }"
DIVIDED = (
    "g (int64[2,3] x) => (int64[2,3] y) <int64 two = {2}> { [n] q = Div (x, two) y = Neg (q) }"
)
TURNED = """g (float[2,2,2] x) => (float[2,2,2] y) {
    [n] t = Transpose <perm = [0, 2, 1]> (x)  y = Neg (t) }"""
CUBE = np.arange(8, dtype=np.float32).reshape(2, 2, 2)


@pytest.mark.parametrize(
    ("model", "x", "y", "said"),
    [
        (SAME, np.float32(X), np.float32(X) / 255, ["255 times"]),
        (SAME, np.float32(X), np.float32(X) - 0.5, ["shifted by 0.5"]),
        (TURNED, CUBE, -CUBE.transpose(1, 0, 2), ["another order", "`perm` to [1, 0, 2]"]),
        (DIVIDED, X, -(X // 2), ["off by one", "negative operand"]),
    ],
)
def test_a_mismatch_says_what_it_looks_like(run, model, x, y, said):
    np.savez("in.npz", x=x)
    np.savez("out.npz", y=y)
    (found,) = run(model, "--inputs", "in.npz", "--expect", "out.npz")["diagnostics"]
    assert [words for words in said if words not in str(found)] == []
    assert "rtol" not in found["help"]
