"""A traced size is read from the inputs, so the result is right at other sizes too."""

import numpy as np
import pytest

from tests.support import ROOT, needs_recent_oracle, session

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def windows(x):
    grouped = x.reshape(-1, 2, 2, 2, 2, 3).transpose(0, 1, 3, 2, 4, 5).reshape(-1, 4, 3)
    summed = grouped.cumsum(1).reshape(-1, 2, 2, 2, 2, 3)
    return summed.transpose(0, 1, 3, 2, 4, 5).reshape(-1, 16, 3)


CURABLE = {
    "a flattened batch of one": (
        """g (float[batch,2,3] x) => (float[batch,6] y) <int64[2] t = {1,-1}> {
          y = Reshape (x, t) }""",
        (5, 2, 3),
        lambda x: x.reshape(5, 6),
    ),
    "heads, split and merged in every layer": (
        """g (float[batch,seq,8] x) => (float[batch,seq,8] y)
        <int64[4] split = {2,6,2,4}, int64[3] merge = {2,6,8}> {
          a = Reshape (x, split) b = Transpose <perm = [0,1,3,2]> (a) c = Reshape (b, merge)
          d = Reshape (c, split) e = Transpose <perm = [0,1,3,2]> (d) y = Reshape (e, merge) }""",
        (3, 5, 8),
        lambda x: (
            x.reshape(3, 5, 2, 4).swapaxes(2, 3).reshape(3, 5, 2, 4).swapaxes(2, 3).reshape(x.shape)
        ),
    ),
    "two sizes that were equal, and merged": (
        """g (float[batch,seq,4] x) => (float[batch,seq,4] y)
        <int64[2] rows = {-1,4}, int64[3] back = {3,3,4}> {
          a = Reshape (x, rows) b = Neg (a) c = Reshape (b, back) d = Mul (c, x) y = Abs (d) }""",
        (2, 5, 4),
        lambda x: x * x,
    ),
    "a batch folded into rows, twice": (
        """g (float[batch,4,2] x) => (float[batch,n,2] y) <int64[3] t = {1,-1,2}, int64 one = {1}> {
          a = Reshape (x, t) b = Reshape (x, t) c = CumSum (b, one) y = Add (a, c) }""",
        (3, 4, 2),
        lambda x: x + x.cumsum(1),
    ),
    "windows that mix the batch, and no shape is wrong": (
        """g (float[batch,4,4,3] x) => (float[batch,16,3] y) <int64[6] grid = {-1,2,2,2,2,3},
        int64[3] win = {-1,4,3}, int64[6] back = {1,2,2,2,2,-1}, int64[3] tokens = {-1,16,3},
        int64 one = {1}> {
          a = Reshape (x, grid) b = Transpose <perm = [0,1,3,2,4,5]> (a) c = Reshape (b, win)
          d = CumSum (c, one) e = Reshape (d, back) f = Transpose <perm = [0,1,3,2,4,5]> (e)
          y = Reshape (f, tokens) }""",
        (3, 4, 4, 3),
        windows,
    ),
    "ten seconds of sound": (
        """g (float[1,n] x) => (float[1,1,n] y) <int64[3] t = {1,1,160000}> {
          y = Reshape (x, t) }""",
        (1, 7),
        lambda x: x[None],
    ),
    "a class token": (
        """g (float[batch,3,1] x) => (float[batch,4,1] y)
        <float[1,1,1] token = {7}, int64[3] t = {2,1,1}> {
          first = Expand (token, t) y = Concat <axis = 1> (first, x) }""",
        (5, 3, 1),
        lambda x: np.concatenate([np.full((5, 1, 1), 7), x], 1),
    ),
    "a state of zeros that was folded": (
        """g (float[batch,2] x) => (float[batch,4] y) <float[3,2] state = {0,1,0,1,0,1}> {
          y = Concat <axis = 1> (state, x) }""",
        (5, 2),
        lambda x: np.concatenate([np.tile([0, 1], (5, 1)), x], 1),
    ),
    "positions that were folded": (
        """g (float[2,seq] x) => (float[2,seq] y)
        <int64[4] places = {0,1,2,3}, float[6] table = {1,4,9,16,25,36}> {
          p = Gather (table, places) y = Add (x, p) }""",
        (2, 6),
        lambda x: x + np.arange(1, 7) ** 2,
    ),
    "a causal mask": (
        """g (float[seq,seq] x) => (float[seq,seq] y) <float[3,3] m = {1,0,0,1,1,0,1,1,1}> {
          y = Mul (x, m) }""",
        (5, 5),
        np.tril,
    ),
    "both sides of an image, which were equal": (
        """g (float[1,1,height,width] x) => (float[1,1,height,width] y)
        <int64[4] t = {1,1,8,8}> {
          small = MaxPool <kernel_shape = [2,2], strides = [2,2]> (x)
          y = Resize (small, , , t) }""",
        (1, 1, 4, 6),
        lambda x: x.reshape(2, 2, 3, 2).max((1, 3)).repeat(2, 0).repeat(2, 1)[None, None],
    ),
    "a token of each row, with offsets that were folded away": (
        """g (float[batch,3] x) => (float[batch] y) <int64[1] flat = {3}> {
          all = Reshape (x, flat) at = ArgMax <axis = 1, keepdims = 0> (x)
          y = Gather (all, at) }""",
        (4, 3),
        lambda x: x.max(1),
    ),
    "a token of each row, with the offsets of two": (
        """g (float[batch,3] x) => (float[batch,2] y)
        <int64[1] flat = {6}, int64[2,2] at = {0,2,3,5}> {
          all = Reshape (x, flat) y = Gather (all, at) }""",
        (4, 3),
        lambda x: x[:, [0, 2]],
    ),
    "a mask for each window of each row": (
        """g (float[batch,2,3] x) => (float[n,3] y)
        <int64[2] t = {2,3}, float[2,3] m = {1,2,3,4,5,6}> { w = Reshape (x, t) y = Add (w, m) }""",
        (4, 2, 3),
        lambda x: (x + np.arange(1, 7).reshape(2, 3)).reshape(8, 3),
    ),
    "a Reshape that fails nowhere, before one that does": (
        """g (float[batch,2,3,4] x) => (float[n,8] y)
        <int64[4] heads = {2,-1,3,4}, int64[2] rows = {6,8}> {
          a = Reshape (x, heads) b = Transpose <perm = [0,2,1,3]> (a) y = Reshape (b, rows) }""",
        (5, 2, 3, 4),
        lambda x: x.transpose(0, 2, 1, 3).reshape(15, 8),
    ),
    "a mask with a trailing 1, which was never the length": (
        """g (float[batch,n] x) => (float[batch,n,1] y) <int64[3] t = {2,-1,1}> {
          y = Reshape (x, t) }""",
        (3, 5),
        lambda x: x[..., None],
    ),
    "a Squeeze that takes a batch of one": (
        "g (float[batch,4,1] x) => (float[batch,4] y) { y = Squeeze (x) }",
        (1, 4, 1),
        lambda x: x[..., 0],
    ),
}
# Each has a number that makes no shape wrong, and so may be a constant or a formula.
DIVIDED = """g (float[2,seq,4] x) => (float[2,seq,2,2] y) <int64[4] t = {2,6,2,2}, float n = {6}> {
  a = Reshape (x, t) y = Div (a, n) }"""
AMBIGUOUS = {
    "a length less one": (
        """g (float[seq,2] x) => (float[n,2] y)
        <int64[1] zero = {0}, int64[1] one = {1}, int64[1] five = {5},
        int64[1] end = {9223372036854775807}> {
          a = Slice (x, zero, five) b = Slice (x, one, end) y = Sub (b, a) }""",
        (11, 2),
        lambda x: np.diff(x, axis=0),
    ),
    "the last position, once the length is known": (
        """g (float[2,seq,4] x) => (float[2,2,2] y) <int64[4] t = {2,6,2,2}, int64 last = {5}> {
          a = Reshape (x, t) y = Gather <axis = 1> (a, last) }""",
        (2, 11, 4),
        lambda x: x[:, -1].reshape(2, 2, 2),
    ),
    "a mean": (DIVIDED, (2, 11, 4), lambda x: x.reshape(2, -1, 2, 2) / x.shape[1]),
    "a sixth": (DIVIDED, (2, 11, 4), lambda x: x.reshape(2, -1, 2, 2) / 6),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_outputs_at_one_other_size_choose_among_the_readings(repair, name):
    model, shape, source = AMBIGUOUS[name]
    assert "may be a constant" in (refused := repair(model)).said
    assert (refused.exit, refused.steps) == (1, [])
    np.savez("in.npz", x=(x := floats(*shape)))
    np.savez("out.npz", y=source(x))
    done = repair(model, "--inputs", "in.npz", "--expect", "out.npz")
    x = floats(*(19 if size == 11 else size for size in shape))
    assert done.run(x=x)[0] == pytest.approx(source(x), abs=1e-5)


@pytest.mark.parametrize("name", CURABLE)
def test_it_is_right_at_another_size(repair, name):
    model, shape, source = CURABLE[name]
    done, x = repair(model), floats(*shape)
    assert (done.outcome, done.left) == ("repaired", [])
    assert done.run(x=x)[0] == pytest.approx(source(x), abs=1e-5)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (
            "g (float[batch,seq] x) => (float[batch,seq] y) <float[4] pos = "
            "{0,1,2,3}> { y = Add (x, pos) }",
            "`pos` [4] holds values for the example's `seq` only",
        ),
        (
            """g (float[batch,seq,2] x) => (float[batch,2] y) <int64 at = {5}> {
              y = Gather <axis = 1> (x, at) }""",
            "Outputs at one other size would decide",
        ),
        (
            """g (float[batch,4,n] x) => (float[batch,4] y) <int64[2] t = {1,4}> {
              p = MaxPool <kernel_shape = [6], strides = [6]> (x) m = GlobalAveragePool (p)
              y = Reshape (m, t) }""",
            "and another n than the example's",
        ),
        (
            "g (float[batch,4] x) => (float[batch,4] y) { y = Softmax <axis = 0> (x) }",
            "nothing else says what was meant",
        ),
    ],
)
def test_what_the_graph_does_not_hold_is_not_guessed(repair, model, reason):
    done = repair(model)
    assert (done.exit, done.outcome, done.steps) == (1, "not repaired", [])
    assert reason in done.said


def test_stale_declarations_go_with_the_number(repair):
    done = repair("""g (float[batch,2,3] x) => (float[1,6] y) <int64[2] t = {1,6}, float[1,6] a> {
      a = Reshape (x, t) y = Relu (a) }""")
    sizes = [
        d.dim_param or d.dim_value for d in done.model.graph.output[0].type.tensor_type.shape.dim
    ]
    assert sizes == ["batch", 6]


def test_a_cache_of_one_length_is_opened(repair):
    done = repair("""g (float[1,2,4,3] past_key, float[1,2,n,3] new)
      => (float[1,2,total,3] present_key) {
      present_key = Concat <axis = 2> (past_key, new) }""")
    new = floats(1, 2, 2, 3)
    assert (done.run(past_key=floats(1, 2, 0, 3), new=new)[0] == new).all()


@needs_recent_oracle
@pytest.mark.parametrize("exporter", ["script", "dynamo"])
@pytest.mark.parametrize(("slip", "twin"), [("offset", "absolute"), ("infinite", "healthy")])
def test_a_cured_export_gives_what_its_twin_does(repair, slip, twin, exporter):
    folder = ROOT / "tests/exports/models"
    mask = np.ones((2, 8), np.int64)
    mask[0, :6] = 0  # on the left, and into the new tokens
    past = {name: floats(2, 2, 5, 4) for name in ("past_key", "past_value")}
    feeds = {"input_ids": RANDOM.integers(0, 20, (2, 3)), "attention_mask": mask, **past}
    actual = repair(folder / f"decoder.{slip}.{exporter}.onnx").run(**feeds)[0]
    expected = session(folder / f"decoder.{twin}.{exporter}.onnx").run(None, feeds)[0]
    assert np.isfinite(actual).all()
    assert actual[:, 1:] == pytest.approx(expected[:, 1:], abs=1e-5)


def test_a_result_that_fails_at_another_size_is_not_called_cured(repair):
    done = repair("""g (float[batch,seq] x) => (float[batch] y)
      <int64[1] flat = {-1}, int64[2] last = {0,40}, int64[1] one = {1}> {
      all = Reshape (x, flat) a = Gather (all, last) b = ReduceSum <keepdims = 0> (x, one)
      y = Sub (a, b) }""")
    assert done.exit == 1
