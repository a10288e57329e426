"""Legal graphs that are likely wrong, each beside a healthy twin."""

import pytest

from tests.support import check

DROPOUT = """g (float[4] x) => (float[4] y) <float p = {%s}, bool on = {%d}> {
    [n] y = Dropout (x, p, on) }"""
RANDOM_MASK = """g (float[4] x) => (float[4] y) <float p = {0.5}> {
    [n] noise = RandomUniformLike (x)  kept = Greater (noise, p)
    mask = Cast <to = 1> (kept)  y = Mul (x, mask) }"""
NOISE = "g (float[4] x) => (float[4] y) { noise = RandomNormalLike (x)  y = Add (x, noise) }"
RESHAPE = """g (float[batch,2,4] x) => (float[batch,8] y) <int64[2] to = {%s}> {
    [n] flat = Reshape (x, to)  y = Relu (flat) }"""
TABLE = """g (float[batch,n] x) => (float[batch,n] y) <float[1,%d] table = {%s}> {
    [n] y = Add (x, table) }"""
INDEXED = """g (float[batch,seq,4] x) => (float[batch,4] y) <int64 at = {%d}> {
    [n] y = Gather <axis = 1> (x, at) }"""
UNUSED = "g (float[4] x, float[4] z) => (float[4] y) { lost = Neg (z)  y = Add (x, %s) }"
CONSTANT = """g (float[2] x) => (float[2] y, float[2] z) <float[2] w = {0.5, 2}> {
    y = Neg (x)  [n] z = Mul (w, %s) }"""
COUNT = """g (float[20] x) => (float[?] y, int64[?] i) <float t = {0.3}, int64[1] most = {5}> {
    ok = Greater (x, t)  kept = Compress (x, ok)  count = Shape (kept)  least = Min (most, count)
    [n] y, i = TopK (kept, %s) }"""
SQUEEZE = """g (float[20] x) => (float[?] y) <float t = {0.3}, int64[1] first = {0}> {
    ok = Greater (x, t)  at = NonZero (ok)  [n] flat = Squeeze (%s)  y = Gather (x, flat) }"""
CACHE = """g (float[1,2,%s,8] past_key, float[1,2,n,8] new) => (float[1,2,total,8] present_key) {
    [n] present_key = Concat <axis = 2> (past_key, new) }"""
RESIZE = """g (float[1,1,2,2] x) => (float[1,1,4,4] y) <float[4] by = {1, 1, 2, 2}> {
    [n] y = Resize <mode = "%s"> (x, by) }"""
SOFTMAX = "g (float[2,3,4] x) => (float[2,3,4] y) { [n] y = Softmax <axis = %d> (x) }"


def suspicions(source, opset):
    found = check(source, opset, select=["suspect"]).diagnostics
    return [(d.rule, d.location.node) for d in found]


@pytest.mark.parametrize(
    ("rule", "faulty", "healthy", "opset"),
    [
        ("training-mode", DROPOUT % (0.5, 1), DROPOUT % (0.5, 0), 21),
        ("training-mode", DROPOUT % (0.5, 1), DROPOUT % (0, 1), 21),
        ("training-mode", RANDOM_MASK, NOISE, 21),
        ("baked-in-size", RESHAPE % "1, 8", RESHAPE % "-1, 8", 21),
        ("baked-in-size", RESHAPE % "1, -1", RESHAPE % "0, -1", 21),
        ("baked-in-size", TABLE % (3, "1, 2, 3"), TABLE % (1, "1"), 21),
        ("baked-in-size", INDEXED % 5, INDEXED % -1, 21),
        ("constant-output", CONSTANT % "w", CONSTANT % "x", 21),
        ("fragile-count", COUNT % "most", COUNT % "least", 21),
        ("fragile-count", SQUEEZE % "at", SQUEEZE % "at, first", 21),
        ("rigid-cache", CACHE % 4, CACHE % "past", 21),
        ("old-semantics", RESIZE % "linear", RESIZE % "nearest", 10),
        ("old-semantics", SOFTMAX % 1, SOFTMAX % 2, 11),
    ],
)
def test_the_slip_is_found_at_its_node_and_the_twin_is_quiet(rule, faulty, healthy, opset):
    assert suspicions(faulty, opset) == [(rule, "n")]
    assert suspicions(healthy, opset) == []


def test_an_input_that_reaches_no_output():
    (found,) = check(UNUSED % "x", select=["suspect"]).diagnostics
    assert (found.rule, found.location.value) == ("ineffective-input", "z")
    assert suspicions(UNUSED % "lost", 21) == []


def test_a_safe_fix_does_not_hide_a_traced_size(doctor, save):
    path = save(RESHAPE % "1, 8")
    before = path.read_text()
    assert "baked-in-size" in doctor("check", path, "--fix").stdout
    assert path.read_text() == before


@pytest.mark.parametrize("dims", [{"past": 7}, {"past": 0, "seq": 5}])
def test_pinned_sizes_are_not_taken_for_baked_ones(dims):
    model = """g (float[b,2,seq,4] x, float[b,2,past,4] past_key, float[total,1] mask)
        => (float[b,2,?,4] present_key, float[b,2,?,4] y) {
        present_key = Concat <axis = 2> (past_key, x)
        y = Mul (present_key, mask)
    }"""
    assert [d.rule for d in check(model, dims=dims).diagnostics] == []


def test_a_number_beside_a_minus_one_is_blamed_on_its_own_size():
    model = """g (float[batch,n,4] x, float[batch,n] m) => (y) <int64[3] to = {2, -1, 1}> {
        [n] column = Reshape (m, to)  y = Mul (x, column) }"""
    (found,) = check(model, select=["baked-in-size"]).diagnostics
    assert found.message == "`batch` is declared dynamic, but this Reshape has it as 2"
