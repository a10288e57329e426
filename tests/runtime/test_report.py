from weakref import ref

import numpy as np
import pytest

from onnxdoctor.model.reader import read
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.stepping.stepper import Stepper
from tests.support import parse

CHAIN = """g (float[batch,64] x) => (float[batch,64] y) {
  [first] a = Abs (x)
  [second] b = Neg (a)
  y = Tanh (b)
}"""


def test_the_terminal_shows_what_was_chosen_and_what_came_out(doctor, save):
    text = doctor("run", save(CHAIN), "--trace", "--profile").stdout
    for part in (
        "float32[2, 64]  normal, random",
        "batch = 2",
        "histogram",
        "█",
        "Ran in",
        "p90",
        "Neg `second`",
    ):
        assert part in text
    assert max(map(len, text.splitlines())) <= 80


def test_names_stay_text(doctor, save):
    model = parse(CHAIN)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "\x1b[2J"
    model.graph.node[2].name = model.graph.node[2].output[0] = "[/b]\x1b[31m"
    model.graph.output[0].name = "[/b]\x1b[31m"
    done = doctor("run", save(model), "--trace", "--profile", color=True)
    assert done.exit_code == 0
    assert "[/b]" in done.stdout
    assert "\x1b" not in done.stdout


def test_the_statistics_are_of_the_finite_elements(run):
    graph = "g (float[4] x) => (float[4] y) { y = Identity (x) }"
    found = run(graph, "--input", 'x=[1,5,"NaN","Inf"]')["statistics"]["y"]
    assert found == {"count": 4, "min": 1, "max": 5, "mean": 3, "nan": 1, "inf": 1}


def test_the_json_is_the_same_on_every_run(run):
    assert run(CHAIN) == run(CHAIN)


def test_a_trace_can_be_filtered(run):
    (step,) = run(CHAIN, "--trace", "--filter", "sec*")["trace"]["steps"]
    assert step["inputs"]["a"]["max"] == -step["outputs"]["b"]["min"] > 0


def test_a_walk_lets_go_of_what_is_no_longer_read():
    with Runner(read(parse(CHAIN))) as runner:
        steps = Stepper(runner).steps({"x": np.ones((1, 64), np.float32)})
        first = ref(next(steps).results[0])
        assert first() is not None
        next(steps), next(steps)
        assert first() is None


def test_a_profile_times_each_node(run, backend):
    profile = run(CHAIN, *backend, "--profile", "--runs", 5, "--warmup", 1)["profile"]
    assert (profile["runs"], profile["warmup"]) == (5, 1)
    assert list(profile["seconds"].values()) == sorted(profile["seconds"].values())
    assert {node["name"] for node in profile["nodes"]} == {"first", "second", "#2"}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--rtol", "0.1"), "--rtol goes with --expect"),
        (("--filter", "a"), "--filter goes with --trace"),
        (("--backend", "reference", "--provider", "CPU"), "go with onnxruntime"),
        (("--optimization", "none", "--optimization", "all"), "`onnxdoctor diff` compares two"),
        (("--save-outputs", "y.npy"), "name a .npz, a .json or a folder"),
        (("--save-inputs", "a.npz", "--save-outputs", "a.npz"), "would both write"),
        (("--dim", "bach=2"), "did you mean `batch`"),
    ],
)
def test_wrong_usage(refusal, options, said):
    assert said in refusal(CHAIN, *options)
