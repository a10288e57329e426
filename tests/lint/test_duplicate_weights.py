"""Weights that are stored twice."""

import numpy as np
import onnx
import pytest
from onnx.numpy_helper import from_array

from onnxdoctor.commands.common import subject_of
from onnxdoctor.core.settings import Settings
from onnxdoctor.lint.rules.cost import duplicate_weight
from onnxdoctor.model import reader, writer
from tests.support import check, parse, session

TABLE = np.random.default_rng(0).normal(size=(48, 48)).astype(np.float32)  # it stays on disk
PLAIN = """g (int64[n] ids, bool c) => (float[n,48] y) { h = Gather (a, ids)  y = MatMul (h, b) }"""
BRANCHED = """g (int64[n] ids, bool c) => (float[n,48] y) {
    y = If (c) <
        then_branch = t () => (float[n,48] p) { p = Gather (a, ids) },
        else_branch = e () => (float[n,48] q) { r = Gather (b, ids)  q = Neg (r) }
    >
}"""


def model_with(a, b, layout="initializers"):
    model = parse(BRANCHED if layout == "branches" else PLAIN)
    tensors = [from_array(b, "b"), from_array(a, "a")]
    if layout == "branches":
        for attribute, tensor in zip(model.graph.node[0].attribute, tensors[::-1], strict=True):
            attribute.g.initializer.append(tensor)
    elif layout == "constants":
        for tensor in tensors:
            model.graph.node.insert(
                0, onnx.helper.make_node("Constant", [], [tensor.name], value=tensor)
            )
    else:
        model.graph.initializer.extend(tensors)
    return model


def found(model, **options):
    return [d for d in check(model, **options).diagnostics if d.rule == "duplicate-weight"]


def test_a_copy_is_reported_only_when_weights_are_read():
    model = model_with(TABLE, TABLE)
    assert found(model) == []
    (copy,) = found(model, weights=True)
    assert copy.message == "`a` is stored again as `b`: a copy of 9.0 KiB"
    (flipped,) = found(model_with(TABLE, TABLE.T), weights=True)
    assert "`b`, transposed" in flipped.message


def test_one_other_bit_makes_another_weight():
    other = TABLE.copy()
    other[3, 40] = np.nextafter(other[3, 40], 9)
    assert found(model_with(TABLE, other), weights=True) == []
    assert found(model_with(TABLE, other.T), weights=True) == []


def test_small_tensors_of_ones_are_no_news():
    assert found(model_with(np.ones_like(TABLE), np.ones_like(TABLE)), weights=True) == []


def test_a_copy_that_a_caller_may_feed_has_no_fix():
    model = model_with(TABLE, TABLE)
    model.graph.input.append(onnx.helper.make_tensor_value_info("b", 1, [48, 48]))
    assert [d.fix for d in found(model, weights=True)] == [None]


@pytest.mark.parametrize("layout", ["initializers", "constants", "branches"])
@pytest.mark.parametrize("copy", [TABLE, TABLE.T], ids=["same", "transposed"])
def test_the_fix_halves_the_file_and_changes_no_result(save, folder, layout, copy):
    before, after = save(model_with(TABLE, copy, layout)), folder / "fixed.onnx"
    draft = subject_of(reader.read(before).copy(), Settings())
    duplicate_weight.fix(draft.model, list(duplicate_weight.check(draft)))
    writer.write(draft.model.reindexed(), after)
    onnx.checker.check_model(after, full_check=True)
    assert after.stat().st_size < 0.55 * before.stat().st_size
    for flag in (True, False):
        feeds = {"ids": np.array([3, 7]), "c": np.array(flag)}
        np.testing.assert_array_equal(*(session(path).run(None, feeds) for path in (before, after)))
