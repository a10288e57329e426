"""Execution is the oracle: whatever is inferred must hold in every run that succeeds.

Run long with `pytest tests/inference/test_soundness.py --hypothesis-profile long`.
"""

import re
import warnings
from random import Random

import numpy as np
import onnx
import onnx.printer
from hypothesis import given
from hypothesis import strategies as st
from onnx.reference import ReferenceEvaluator

from onnxdoctor import TensorType
from tests.inference.chains import SYMBOLS, Chain
from tests.support import infer, needs_recent_oracle, session

pytestmark = needs_recent_oracle

SIZES = (
    (2, 3, 5),
    (7, 5, 3),
    (1, 1, 1),
    (1, 2, 4),
    (4, 4, 4),
    (3, 1, 2),
    (0, 3, 2),
    (2, 0, 1),
    (5, 2, 0),
)
GRAPHS_PER_EXAMPLE = 8
MAX_ELEMENTS = 20_000  # for the reference evaluator, which is slow


def value_of(expression, sizes):
    """None where it depends on a size that data decides."""
    if not isinstance(expression, str):
        return expression
    if re.search(r"\b_", expression):
        return None
    functions = {"min": min, "max": max, "broadcast": lambda a, b: b if a == 1 else a}
    return eval(expression, {"__builtins__": functions}, sizes)


def successful_runs(model):
    """Neither backend alone is an oracle, so a run counts where both give the same shapes."""
    try:
        runtime, reference = session(model), ReferenceEvaluator(model)
    except Exception:  # noqa: BLE001
        return
    for numbers in SIZES:
        sizes = dict(zip(SYMBOLS, numbers, strict=True))
        shapes = {
            i.name: [sizes.get(d.dim_param, d.dim_value) for d in i.type.tensor_type.shape.dim]
            for i in model.graph.input
        }
        feeds = {
            name: np.random.default_rng(0).standard_normal(shape, np.float32)
            for name, shape in shapes.items()
        }
        try:
            warnings.simplefilter("ignore")  # pytest restores the filters
            if any(node.op_type == "Einsum" for node in model.graph.node):
                seen = [*feeds.values(), *reference.run(None, feeds)]
                if not all(map(np.size, seen)):  # onnxruntime dies of an empty operand
                    continue
            outputs = runtime.run(None, feeds)
            if max(map(np.size, outputs)) > MAX_ELEMENTS:
                continue
            second = reference.run(None, feeds)
        except Exception:  # noqa: BLE001
            continue
        if list(map(np.shape, outputs)) == list(map(np.shape, second)):
            yield sizes, dict(zip((o.name for o in model.graph.output), outputs, strict=True))


def is_a_stated_exception(model, sizes, outputs):
    """Reshaping a tensor with no elements, or pooling down to none: see docs/export.md."""
    empty = 0 in sizes.values() or any(np.size(value) == 0 for value in outputs.values())
    return empty and any(n.op_type == "Reshape" or "Pool" in n.op_type for n in model.graph.node)


def verify(seed):
    """Gives the number of sizes that were compared."""
    model = Chain(Random(seed)).model()
    result, compared = infer(model), 0
    for sizes, outputs in successful_runs(model):
        if is_a_stated_exception(model, sizes, outputs):
            continue
        context = f"seed {seed} at {sizes}\n{onnx.printer.to_text(model.graph)}"
        # A run that does not enter a subgraph says nothing about the nodes in it.
        alarms = [d.message for d in result.errors if d.location.graph == "main"]
        assert not alarms, f"{alarms[0]}: {context}"
        for expression, _ in result.constraints:
            assert value_of(expression, sizes), f"{expression} is broken: {context}"
        for name, real in outputs.items():
            inferred = result.values[name]
            if isinstance(inferred, TensorType) and inferred.shape is not None:
                said = [value_of(size, sizes) for size in inferred.shape]
                filled = tuple(b if a is None else a for a, b in zip(said, real.shape, strict=True))
                assert (inferred.dtype, filled) == (real.dtype.name, real.shape), (
                    f"{name} is {inferred}: {context}"
                )
                compared += len(said) - said.count(None)
    return compared


@given(st.integers(0, 2**40))
def test_what_is_inferred_holds_in_every_run(base):
    for offset in range(GRAPHS_PER_EXAMPLE):
        verify(base * GRAPHS_PER_EXAMPLE + offset)


def test_the_generated_graphs_do_run():
    assert sum(verify(seed) > 0 for seed in range(40)) >= 20
