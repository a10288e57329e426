import numpy as np
import pytest

from onnxdoctor.model.reader import read
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.stepping import stretches
from onnxdoctor.runtime.stepping.stepper import StepError, Stepper
from tests.support import parse


def chain(calls, dtype="float"):
    """Each call has `{}` for the value before it."""
    nodes = (f"[n{i}] v{i + 1} = {call.format(f'v{i}')}" for i, call in enumerate(calls))
    header = f"g ({dtype}[N] v0) => (v{len(calls)}) <{dtype} one = {{1}}, int64[1] far = {{9}}>"
    return read(parse(f"{header} {{ {' '.join(nodes)} }}"))


@pytest.fixture
def sessions(monkeypatch):
    """The number of nodes in each session that a walk opens."""
    sizes, run_part = [], Runner.run_part

    def counting(runner, part, *rest):
        sizes.append(len(part.graph.node))
        return run_part(runner, part, *rest)

    monkeypatch.setattr(Runner, "run_part", counting)
    return sizes


def walk(model, given):
    with Runner(model) as runner:
        return [step.results[0].value for step in Stepper(runner).steps({"v0": given})]


def test_many_nodes_take_few_sessions_and_each_has_its_own_result(sessions):
    results = walk(chain(["Add ({}, one)"] * 1000), np.zeros(2, np.float32))
    assert [result.tolist() for result in results] == [[n, n] for n in range(1, 1001)]
    assert len(sessions) < 15


def test_large_values_are_not_all_alive_at_once(sessions, monkeypatch):
    monkeypatch.setattr(stretches, "MAX_BYTES", 3000)
    walk(chain(["Neg ({})"] * 30), np.zeros(250, np.float32))
    assert max(sessions) == 3


def test_a_failure_within_a_stretch_is_at_its_node():
    with pytest.raises(StepError) as raised:
        walk(chain(["Neg ({})"] * 50 + ["Gather ({}, far)", "Neg ({})"]), np.zeros(2, np.float32))
    assert raised.value.step.node.name == "n50"


def test_float16_is_rounded_after_every_node():
    calls = ["Neg ({})"] * 4 + ["Mul ({0}, {0})", "Sqrt ({})"]
    assert walk(chain(calls, "float16"), np.float16([1000]))[-1].tolist() == [np.inf]
