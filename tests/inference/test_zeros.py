"""No size, constant or attribute of 0 makes a shape function itself fail."""

from copy import deepcopy

import pytest
from onnx import helper

from tests.inference import test_runtime_faults, test_runtime_operators, test_shapes
from tests.support import infer, single

NODES = [
    *(case[:2] for case in test_shapes.CASES),
    *((f"com.microsoft.{call}", operands) for call, operands, _ in test_runtime_operators.CASES),
    *((f"com.microsoft.{call}", operands) for call, operands in test_runtime_faults.SOUND.values()),
]


def with_zeros(model):
    """The model, with each of its numbers in turn set to 0."""
    for index, declared in enumerate(model.graph.input):
        for axis in range(len(declared.type.tensor_type.shape.dim)):
            changed = deepcopy(model)
            changed.graph.input[index].type.tensor_type.shape.dim[axis].dim_value = 0
            yield changed
    for index, tensor in enumerate(model.graph.initializer):
        for field in ("int32_data", "int64_data", "float_data"):
            for position in range(len(getattr(tensor, field))):
                changed = deepcopy(model)
                getattr(changed.graph.initializer[index], field)[position] = 0
                yield changed
    for index, attribute in enumerate(model.graph.node[0].attribute):
        zeros = {"i": 0, "f": 0.0, "ints": [0] * len(attribute.ints)}
        for field, _ in attribute.ListFields():
            if field.name in zeros:
                changed = deepcopy(model)
                zero = helper.make_attribute(attribute.name, zeros[field.name])
                changed.graph.node[0].attribute[index].CopyFrom(zero)
                yield changed


@pytest.mark.parametrize(("call", "operands"), NODES)
def test_a_zero_is_never_an_internal_error(call, operands):
    for model in with_zeros(single(call, *operands)):
        infer(model)  # which asserts that
