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
