"""The sizes that a model really accepts."""

# Cases and ONNX text read best unwrapped.
# ruff: noqa: E501

import pytest

from tests.support import check, errors, infer, single

POSITIONS = """g (float[batch,seq] x) => (float[batch,seq] y) <int64[1] zero = {0}, int64[1] one = {1}> {
    table = RandomNormal <shape = [1, 512]> ()
    length = Shape <start = 1> (x)
    positions = Slice (table, zero, length, one)
    [add] y = Add (x, positions)
}"""


def constraints(source, **options):
    return [(expr, at.node) for expr, at in infer(source, **options).constraints]


def warnings(source):
    return [(d.location.node, d.message) for d in check(source, select="baked-in-size").diagnostics]


def test_a_table_of_positions_limits_the_length():
    assert constraints(POSITIONS) == [("seq <= 512", "add")]
    assert errors(POSITIONS, dims={"seq": 512}) == []
    assert errors(POSITIONS, dims={"seq": 513}) == [("broadcast", "add")]
    assert errors(POSITIONS, input_shapes={"x": [1, 513]}) == [("broadcast", "add")]


def test_a_range_of_positions_limits_it_too():
    assert constraints("""g (float[seq] x, float[64,8] table) => (y) <int64 zero = {0}, int64 one = {1}> {
        length = Size (x)
        positions = Range (zero, length, one)
        [embed] y = Gather (table, positions)
    }""") == [("seq <= 64", "embed")]


@pytest.mark.parametrize("merge", ["Concat <axis = 1>", "Add"])
def test_halving_and_doubling_three_times_needs_a_multiple_of_eight(merge):
    down = "".join(
        f"d{i + 1} = MaxPool <kernel_shape = [2], strides = [2]> (d{i})\n" for i in range(3)
    )
    up = "".join(
        f"r{i} = Resize ({'d3' if i == 2 else f'u{i + 1}'}, , "
        f"twice) [skip{i}] u{i} = {merge} (r{i}, d{i})\n"
        for i in (2, 1, 0)
    )
    model = f"g (float[1,2,height] d0) => (u0) <float[3] twice = {{1, 1, 2}}> {{ {down} {up} }}"
    assert [expr for expr, _ in constraints(model)] == ["height >= 8", "height % 8 == 0"]
    assert constraints(model)[1][1] == "skip2"
    assert errors(model, dims={"height": 24}) == []
    assert [node for _, node in errors(model, dims={"height": 20})] == ["skip2"]


def test_a_mask_must_cover_the_cache_and_the_new_tokens():
    assert constraints("""g (float[B,past] old, float[B,seq] new, float[B,total] mask) => (y) {
        keys = Concat <axis = 1> (old, new)
        [mask] y = Concat <axis = 0> (keys, mask)
    }""") == [("total == past + seq", "mask")]


def test_a_constraint_simplifies_later_sizes():
    result = infer(single("Concat <axis = 0>", "float[2,N]", "float[3,M]"))
    assert (result.values["o0"].shape, result.constraints[0].expr) == ((5, "N"), "N == M")


def test_a_traced_reshape_bakes_the_batch_in():
    model = single("Reshape", "float[batch,4,4]", [1, 16])
    assert warnings(model) == [
        ("n", "`batch` is declared dynamic, but this Reshape works only where it is 1")
    ]
    assert constraints(model) == [("batch == 1", "n")]
    assert errors(model) == []
    assert errors(model, dims={"batch": 2}) == [("reshape", "n")]


def test_a_length_is_baked_in_though_an_empty_batch_would_pass():
    ((_, message),) = warnings(single("Reshape", "float[batch,seq,4]", [0, 28]))
    assert message.startswith("`seq`")
    assert message.endswith("it is 7")


def test_a_size_that_works_only_by_broadcasting_is_baked_in():
    ((node, message),) = warnings(single("Add", "float[N]", "float[5]"))
    assert (node, message.partition("only ")[2]) == ("n", "where it is 5, or 1 by broadcasting")


def test_two_needs_that_conflict_are_an_error_that_names_the_first():
    (found,) = check("""g (float[N] x, float[3] a, float[4] b) => (p, q) {
        [first] p = MatMul (x, a)
        [second] q = MatMul (x, b)
    }""").errors
    assert (found.location.node, found.related[0].message) == (
        "second",
        "MatMul `first` needs N == 3",
    )


def test_a_need_inside_a_branch_holds_only_there():
    result = infer("""g (bool c, float[N] x, float[3] a) => (y, z) {
        y = If (c) <then_branch = t () => (p) { p = MatMul (x, a) },
                    else_branch = e () => (q) { q = ReduceSum <keepdims = 0> (x) }>
        z = Abs (x)
    }""")
    assert (result.constraints, result.values["z"].shape) == ((), ("N",))
