"""Plants single faults in working models. Each must give one error, at its node."""

import gzip
import json
from random import Random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.model.reader import read
from onnxdoctor.runtime.inputs.choose import choose
from tests.lint.mutations import MUTATIONS, Site
from tests.support import ROOT, SHARED, check, needs_recent_oracle, needs_shared, session

pytestmark = [pytest.mark.slow, needs_recent_oracle]

TARGET = 0.97


def observe(model, feeds):
    """Every tensor of a real run."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    declared = {output.name for output in model.graph.output}
    names = [name for node in model.graph.node for name in node.output if name]
    exposed.graph.output.extend(
        helper.make_empty_tensor_value_info(n) for n in names if n not in declared
    )
    values = dict(zip(names, session(exposed).run(names, feeds), strict=True)) | feeds
    values |= {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def fails_alone(model, node, arrays):
    """Whether this node, by itself and on its real operands, is refused or fails to run."""
    planted = [tensor for tensor in model.graph.initializer if tensor.name == "planted"]
    feeds = {name: arrays[name] for name in node.input if name in arrays}
    inputs = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in feeds.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    graph = helper.make_graph([node], "alone", inputs, outputs, planted)
    alone = helper.make_model(
        graph,
        ir_version=model.ir_version,
        opset_imports=model.opset_import,
        functions=model.functions,
    )
    try:
        session(alone).run(None, feeds)
    except Exception:  # noqa: BLE001
        return True
    return False


def trials(model, feeds, count, random):
    """For each planted fault that execution confirms, None if it is diagnosed exactly."""
    del model.graph.value_info[:]
    for index, node in enumerate(model.graph.node):
        node.name = f"n{index}"
    arrays = observe(model, feeds)
    constants = {t.name for t in model.graph.initializer}
    constants |= {n.output[0] for n in model.graph.node if n.op_type == "Constant"}
    by_operator = {}  # so that the many Unsqueezes do not crowd out the one Conv
    for index, node in enumerate(model.graph.node):
        if node.op_type != "Constant" and not fails_alone(model, node, arrays):
            by_operator.setdefault(node.op_type, []).append(index)
    shapes = {name: value.shape for name, value in feeds.items()}
    for _ in range(count if by_operator else 0):
        mutant = onnx.ModelProto()
        mutant.CopyFrom(model)
        index, plant = (
            random.choice(random.choice(list(by_operator.values()))),
            random.choice(MUTATIONS),
        )
        site = Site(mutant, index, arrays, constants, random)
        try:
            plant(site)
        except (IndexError, ValueError):  # it does not apply to this node
            continue
        if fails_alone(mutant, site.node, arrays):
            found = check(mutant, input_shapes=shapes).errors
            exact = [d.location.node for d in found] == [site.node.name]
            said = [d.message for d in found[:2]]
            yield None if exact else f"{plant.__name__} on {site.node.op_type}: {said}"


def assert_mostly_exact(outcomes, least):
    missed = list(filter(None, outcomes))
    print(f"{len(outcomes) - len(missed)} of {len(outcomes)} exact", *missed, sep="\n")
    assert len(outcomes) >= least
    assert len(missed) <= (1 - TARGET) * len(outcomes)


def test_faults_planted_in_the_operator_tests(operator_cases):
    random, outcomes, seen = Random(0), [], set()
    for case in operator_cases:
        model = onnx.ModelProto()
        model.CopyFrom(case.model)
        values = case.data_sets[0][0]
        key = model.graph.node[0].op_type
        if (
            key in seen
            or len(model.graph.node) > 1
            or not all(isinstance(v, np.ndarray | np.generic) for v in values)
        ):
            continue
        feeds = {}
        for declared, value in zip(list(model.graph.input), map(np.asarray, values), strict=True):
            if value.dtype.kind == "i" and value.size < 9:  # as an exporter would write it
                model.graph.initializer.append(numpy_helper.from_array(value, declared.name))
                model.graph.input.remove(declared)
            else:
                feeds[declared.name] = value
        model.ir_version = max(model.ir_version, 4)
        try:
            observe(model, feeds)
        except Exception:  # noqa: BLE001 - not a working model on this runtime
            continue
        seen.add(key)
        outcomes += trials(model, feeds, 16, random)
    assert_mostly_exact(outcomes, 500)


def test_faults_planted_in_the_healthy_exports():
    random, outcomes = Random(0), []
    for path in sorted((ROOT / "tests/exports/models").glob("*.healthy.*.onnx")):
        feeds = choose(analyse(read(path))).values
        outcomes += trials(onnx.load(path), feeds, 40, random)
    assert_mostly_exact(outcomes, 300)


@needs_shared
def test_faults_planted_in_exported_models():
    random, outcomes = Random(0), []
    for path in sorted((SHARED / "zoo").glob("*.onnx")):
        truth = json.loads(gzip.decompress(path.with_suffix(".truth.json.gz").read_bytes()))
        feeds = {
            name: np.full(seen["shape"], "a b", object)
            if seen["dtype"] == "string"
            else np.ones(seen["shape"], seen["dtype"])
            for name, seen in truth["runs"][0]["inputs"].items()
        }
        outcomes += trials(onnx.load(path), feeds, 50, random)
    assert_mostly_exact(outcomes, 300)
