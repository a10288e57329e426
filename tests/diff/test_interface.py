import pytest

GRAPH = "g (%s) => (%s) { y = Identity (x) z = Abs (x) }"
INPUTS, OUTPUTS = "float[N,4] x", "float[N,4] y, float[N,4] z"


@pytest.mark.parametrize(
    ("inputs", "outputs", "level", "kind", "breaking"),
    [
        ("double[N,4] x", OUTPUTS, "interface", "changed", True),
        ("float[1,4] x", OUTPUTS, "interface", "changed", True),
        ("float[N,M] x", OUTPUTS, "interface", "changed", False),
        ("float[N,N] x", OUTPUTS, "interface", "changed", True),
        ("float[N,4,1] x", OUTPUTS, "interface", "changed", True),
        ("float[batch,4] x", OUTPUTS, "names", "changed", None),
        (INPUTS + ", int64 extra", OUTPUTS, "interface", "added", True),
        (INPUTS + ", optional(int64) extra", OUTPUTS, "interface", "added", False),
        (INPUTS + ", int64 extra = {1}", OUTPUTS, "interface", "added", False),
        (INPUTS, "float[N,4] y", "interface", "removed", True),
        (INPUTS, OUTPUTS + ", float[N,4] x", "interface", "added", False),
        (INPUTS, "float[N,4] z, float[N,4] y", "interface", "changed", True),
        (INPUTS, "float[N,5] y, float[N,4] z", "interface", "changed", True),
        (INPUTS, "float[N,?] y, float[N,4] z", "metadata", "changed", None),
    ],
)
def test_whether_callers_break(diff, inputs, outputs, level, kind, breaking):
    report = diff(GRAPH % (INPUTS, OUTPUTS), GRAPH % (inputs, outputs))
    found = [(c["level"], c["kind"], c.get("breaking")) for c in report["changes"]]
    assert found == [(level, kind, breaking)]
    assert report["status"] == (level == "interface")


def test_a_renamed_input_breaks_callers_and_is_still_fed(diff):
    graph = "g (float[3] x, float[3] k) => (float[3] y) { y = Sub (x, k) }"
    report = diff(graph, graph.replace("x", "image").replace("k", "mean"), "--run")
    assert [(c["message"], c["breaking"]) for c in report["changes"]] == [
        ("the input `x` was renamed to `image`", True),
        ("the input `k` was renamed to `mean`", True),
    ]
    assert report["outputs"]["y"]["match"] is True


def test_the_element_type_of_a_sequence_is_part_of_the_interface(changes):
    graph = "g (seq(float[2]) x) => (int64 y) { y = SequenceLength (x) }"
    message = "the input `x` changed type: sequence<float32[2]> -> sequence<float64[2]>"
    assert changes(graph, graph.replace("float", "double")) == [("interface", "changed", message)]


def test_an_input_that_loses_its_default_breaks_callers(changes):
    graph = "g (float x, float k%s) => (float y) { y = Add (x, k) }"
    lost = ("interface", "changed", "the input `k` lost its default")
    assert changes(graph % " = {1}", graph % "") == [lost]
