"""The Python interface."""

import pickle

import pytest

import onnxdoctor
from tests.support import parse

MODEL = parse("g (float[N,3] x) => (float[?,?] y) { [swap] y = Transpose <perm = [1, 1]> (x) }")


def test_a_path_bytes_and_a_proto_give_the_same(save):
    path, before = save(MODEL), MODEL.SerializeToString()
    results = [onnxdoctor.check(source) for source in (path, str(path), before, MODEL)]
    assert {result.diagnostics for result in results} == {results[0].diagnostics}
    assert (results[0].status, results[0].errors[0].location.node) == (
        onnxdoctor.Status.FAILED,
        "swap",
    )
    assert MODEL.SerializeToString() == before


def test_a_result_is_plain_data():
    result = onnxdoctor.infer(MODEL, dims={"N": 4})
    assert result.values["x"] == onnxdoctor.TensorType("float32", (4, 3))
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize(
    "options", [{"dims": {"M": 1}}, {"dims": {"N": -1}}, {"select": ["nothing"]}]
)
def test_wrong_usage_raises(options):
    with pytest.raises(onnxdoctor.DoctorError):
        onnxdoctor.check(MODEL, **options)


def test_every_public_name_exists():
    assert all(getattr(onnxdoctor, name) for name in onnxdoctor.__all__)


SCHEMA = """
import onnx.defs
T = onnx.defs.OpSchema
onnx.defs.register_schema(T("Own", "leaky", 1, inputs=[T.FormalParameter("x", "tensor(float)")],
                            outputs=[T.FormalParameter("y", "tensor(float)")]))
"""


def test_custom_operators_are_known_only_to_the_call_that_names_them(save):
    model = parse(
        """<ir_version: 10, opset_import: ["" : 21, "leaky" : 1]>
        g (int64[2] x) => (float[2] y, float[2] z) { y = leaky.Own (x) z = leaky.Bug (x) }"""
    )
    shape_function = (
        "from onnxdoctor.extend import op\nop('Bug', domain='leaky')(lambda _, x: 1 // 0)"
    )
    file = save((SCHEMA + shape_function).encode(), "ops.py")
    for _ in range(2):
        found = onnxdoctor.check(model, custom_ops=file).diagnostics
        assert [d.rule for d in found] == ["type-constraint", "internal-error"]
        assert "ZeroDivisionError" in found[1].message
        assert [d.rule for d in onnxdoctor.check(model).diagnostics] == ["not-checked"] * 2
