"""The operator tests in the onnx wheel: about 2,200 valid models, with their real outputs."""

import numpy as np
import onnx
import pytest

from onnxdoctor import SequenceType, TensorType
from tests.support import check, infer

pytestmark = pytest.mark.slow


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def contradicts(inferred, real):
    real = as_array(real)
    if isinstance(inferred, SequenceType):
        wrong_length = isinstance(inferred.length, int) and inferred.length != len(real)
        return wrong_length or any(contradicts(inferred.elem, item) for item in real)
    if not isinstance(inferred, TensorType):
        return False
    real = np.asarray(real)
    dtype = "string" if real.dtype.kind in "OUS" else real.dtype.name
    if inferred.dtype not in (None, dtype):
        return True
    if inferred.shape is None:
        return False
    pairs = zip(inferred.shape, real.shape, strict=False)
    return len(inferred.shape) != real.ndim or any(isinstance(a, int) and a != b for a, b in pairs)


def with_constant_inputs(case):
    """Small inputs become constants, so that shape operands are put to use."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.ir_version = max(model.ir_version, 4)
    for declared, value in zip(list(model.graph.input), case.data_sets[0][0], strict=False):
        array = as_array(value)
        if (
            isinstance(array, np.ndarray | np.generic)
            and array.size <= 32
            and declared.type.HasField("tensor_type")
        ):
            model.graph.initializer.append(
                onnx.numpy_helper.from_array(np.asarray(array), declared.name)
            )
            model.graph.input.remove(declared)
    return model


def test_no_valid_model_gets_an_error(operator_cases):
    assert len(operator_cases) > 1000
    found = {case.name: [d.message for d in check(case.model).errors] for case in operator_cases}
    assert {name: messages for name, messages in found.items() if messages} == {}


@pytest.mark.parametrize(
    "prepare", [lambda case: case.model, with_constant_inputs], ids=["as-is", "constants"]
)
def test_no_output_type_is_wrong(operator_cases, prepare):
    wrong, exact, total = {}, 0, 0
    for case in operator_cases:
        result = infer(prepare(case), ignore_declared=True)
        if result.errors:
            wrong[case.name] = result.errors[0].message
        for name, real in zip(result.outputs, case.data_sets[0][1], strict=True):
            inferred = result.values[name]
            if contradicts(inferred, real):
                wrong[case.name] = f"{inferred}, not {np.shape(as_array(real))}"
            total += 1
            exact += isinstance(inferred, TensorType) and inferred.shape == np.shape(as_array(real))
    assert wrong == {}
    assert exact > 0.75 * total
