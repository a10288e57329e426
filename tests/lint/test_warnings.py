"""The warnings, and the look-alikes that must stay quiet."""

# Cases and ONNX text read best unwrapped.
# ruff: noqa: E501

import numpy as np
import pytest
from onnx import helper, numpy_helper

from tests.support import check, parse, single


def rules(source, **options):
    return [d.rule for d in check(source, **options).diagnostics]


def weighted(values, operator, dtype=np.float32):
    array = np.array(values, np.float32).astype(dtype)
    model = parse(f"g (float x) => (float[N] y) {{ f = Cast <to = 1> (w) y = {operator} (x, f) }}")
    if array.dtype == np.float32:
        model = parse(f"g (float x) => (float[N] y) {{ y = {operator} (x, w) }}")
    model.graph.initializer.append(numpy_helper.from_array(array, "w"))
    return model


@pytest.mark.parametrize(
    ("values", "operator", "found"),
    [
        ([1, np.nan, 2], "Add", True),
        ([1, np.inf, 2], "Add", True),
        ([1, -np.inf, 2], "Add", True),
        ([0, -np.inf, 0], "Mul", True),
        ([0, -np.inf, 0], "Add", False),
        ([np.inf], "Min", False),
        ([1, 2, 3], "Add", False),
    ],
)
def test_weights_that_are_not_finite(values, operator, found):
    model = weighted(values, operator)
    assert rules(model) == []
    assert rules(model, weights=True) == ["non-finite-weight"] * found


@pytest.mark.parametrize("code", [1, 10, 16, 17])
def test_a_nan_deep_in_a_large_weight_is_found(save, code):
    values = np.ones(3_000_000)
    values[-2] = np.nan
    path = save(weighted(values, "Mul", helper.tensor_dtype_to_np_dtype(code)))
    (found,) = check(path, weights=True).diagnostics
    assert found.message == "`w` has 1 NaN among its 3,000,000 elements"


@pytest.mark.parametrize(
    ("value", "found"),
    [("-1e9", True), ("1e-12", True), ("65504", False), ("0", False), ("-inf", False)],
)
def test_constants_that_float16_cannot_hold(value, found):
    assert (
        rules(single("Cast <to = 10>", f"float = {{{value}}}"), select="float16-range")
        == ["float16-range"] * found
    )


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('File "/home/ada/net/model.py", line 3', True),
        ("C:\\Users\\ada\\net.py(3): forward", True),
        ("https://example.org/data/model.py", False),
        ("/model/encoder/layer.0/Add", False),
        ('File "torch/nn/linear.py", line 3', False),
    ],
)
def test_paths_of_the_exporting_machine(text, found):
    model = single("Abs", "float[2]")
    model.graph.node[0].doc_string = text
    assert rules(model, select="leaked-path") == ["leaked-path"] * found


@pytest.mark.parametrize(("stash", "found"), [(10, True), (1, False)])
def test_an_epsilon_vanishes_only_where_it_is_added_in_float16(stash, found):
    model = single(
        f"LayerNormalization <epsilon = 1e-12, stash_type = {stash}>", "float16[2,4]", "float16[4]"
    )
    assert rules(model, select="float16-range") == ["float16-range"] * found


def test_a_dead_chain_is_reported_once_at_its_end():
    found = check(
        "g (float[2] x) => (float[2] y) { a = Abs (x) b = Exp (a) [end] c = Neg (b) y = Neg (x) }"
    )
    assert [(d.rule, d.location.node) for d in found.diagnostics] == [("dead-node", "end")]


def test_an_input_that_only_a_subgraph_reads_is_in_use():
    assert (
        rules("""g (bool c, float[2] x) => (float[2] y) {
        y = If (c) <then_branch = t () => (a) { a = Abs (x) }, else_branch = e () => (b) { b = Neg (x) }>
    }""")
        == []
    )
