"""`run --expect` against the onnx wheel's operator tests. EVERY_CASE=1 takes all of them."""

import os
import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.runner import Runner as Judge
from onnx.reference import ReferenceEvaluator

from onnxdoctor.commands.run import RunOptions, run
from onnxdoctor.core.settings import Settings
from onnxdoctor.runtime.backend import backend_named
from onnxdoctor.runtime.options import InputSource, Watch
from tests.support import session

pytestmark = pytest.mark.slow

STRIDE = 1 if os.environ.get("EVERY_CASE") else 40


def native(values):
    return [numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v for v in values]


def passes_directly(case, backend):
    inputs, outputs = map(native, case.data_sets[0])
    feeds = {
        declared.name: np.asarray(value) if isinstance(value, np.generic) else value
        for declared, value in zip(case.model.graph.input, inputs, strict=True)
    }
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if backend == "reference":
                found = ReferenceEvaluator(case.model).run(None, feeds)
            else:
                found = session(case.model, optimise=True).run(None, feeds)
            Judge.assert_similar_outputs(outputs, found, case.rtol, case.atol)
    except Exception:  # noqa: BLE001 - whatever the backend raises
        return False
    return True


def write(folder, role, declarations, values):
    """With onnx's own converters, as its test runner does."""
    for number, (declared, value) in enumerate(zip(declarations, values, strict=True)):
        if declared.type.HasField("sequence_type"):
            message = numpy_helper.from_list(value, declared.name)
        elif declared.type.HasField("optional_type"):
            message = numpy_helper.from_optional(value, declared.name)
        else:
            message = numpy_helper.from_array(np.asarray(value), declared.name)
        (folder / f"{role}_{number}.pb").write_bytes(message.SerializeToString())


def other_shape(array):
    return array[..., None]


def other_dtype(array):
    return (
        np.zeros(array.shape, np.int16) if array.dtype.kind in "OU" else array.astype(np.complex128)
    )


def other_value(array):
    if not array.size:
        return None
    spoiled = array.astype(object) if array.dtype.kind == "U" else array.copy()
    last = spoiled.flat[-1]
    spoiled.flat[-1] = (
        f"{last}!" if array.dtype.kind in "OU" else 0 if abs(float(last)) > 0.5 else 1
    )
    return (
        spoiled
        if array.dtype.name != "float8_e8m0fnu"
        else np.where(array == 1, 2, 1).astype(array.dtype)
    )


def spoil(value, how):
    """Its first tensor. None where there is nothing to spoil."""
    if isinstance(value, list):
        first = spoil(value[0], how) if value else None
        return None if first is None else [first, *value[1:]]
    return None if value is None else how(np.asarray(value))


@pytest.mark.parametrize("backend", ["onnxruntime", "reference"])
def test_expect_passes_what_the_backend_passes_and_fails_what_is_spoiled(
    operator_cases, backend, tmp_path
):
    wrong, passed, caught = [], 0, 0
    for case in operator_cases[::STRIDE]:
        if not passes_directly(case, backend):
            continue
        graph, folder = case.model.graph, tmp_path / case.name
        folder.mkdir(exist_ok=True)
        inputs, outputs = map(native, case.data_sets[0])
        write(folder, "input", graph.input, inputs)
        write(folder, "output", graph.output, outputs)
        options = RunOptions(InputSource(folder), backend_named(backend), Watch(expect=folder))
        result = run(case.model, Settings(), options)
        passed += result.ok
        wrong += [f"{case.name}: {error.message}" for error in result.errors]
        for how in (other_shape, other_dtype, other_value):
            if (spoiled := spoil(outputs[0], how)) is not None:
                write(folder, "output", graph.output[:1], [spoiled])
                rules = [error.rule for error in run(case.model, Settings(), options).errors]
                caught += "unexpected-output" in rules
                wrong += [f"{case.name}: {how.__name__} passes"] * (
                    "unexpected-output" not in rules
                )
    print(f"{backend}: {passed} cases pass, {caught} spoiled ones fail")
    assert not wrong, "\n".join(wrong)
    assert passed > len(operator_cases) / STRIDE / 2
