"""The timer's verdicts, on laps that are drawn from a seeded generator and not from a clock."""

import numpy as np
import pytest

from onnxdoctor.comparison import timing
from onnxdoctor.core.speed import Pace, Timing
from onnxdoctor.model import reader
from onnxdoctor.runtime.backend import backend_named
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.runtime.execution.stopwatch import NotTimedError, Stopwatch
from tests.pipeline import folders
from tests.pipeline.test_folders import report
from tests.speed import networks
from tests.support import parse


def busy_laps(random, rounds, ratio):
    """Both drift together, and a third of the laps are interrupted."""
    drift = np.exp(np.cumsum(random.normal(0, 0.05, rounds)))

    def laps(seconds):
        noise = random.lognormal(0, 0.04, rounds) * np.where(random.random(rounds) < 0.3, 2, 1)
        return Timing(tuple(seconds * drift * noise))

    return laps(0.01), laps(0.01 * ratio)


@pytest.mark.parametrize("rounds", [8, 20, 60])
def test_equal_models_are_seldom_told_apart(rounds):
    random = np.random.default_rng(rounds)
    paces = [timing.compared(*busy_laps(random, rounds, 1)).pace for _ in range(500)]
    assert paces.count(Pace.UNCLEAR) >= 498


@pytest.mark.parametrize(("ratio", "pace"), [(1.5, Pace.SLOWER), (0.6, Pace.FASTER)])
def test_a_real_difference_shows_through_the_noise(ratio, pace):
    random = np.random.default_rng(0)
    speeds = [timing.compared(*busy_laps(random, 60, ratio)) for _ in range(100)]
    assert sum(speed.pace is pace for speed in speeds) >= 95
    assert sum(low <= ratio <= high for low, high in (s.interval for s in speeds)) >= 97


def test_a_gap_of_microseconds_is_none_and_a_small_one_raises_no_warning():
    def compared(a, b):
        return timing.compared(Timing((a,) * 8), Timing((b,) * 8))

    assert compared(4e-6, 8e-6).pace is Pace.UNCLEAR
    assert compared(2e-5, 8e-5).pace is Pace.SLOWER
    assert [timing.is_noticeable(compared(2e-5, b)) for b in (8e-5, 2e-4)] == [False, True]


def execution(model, feeds):
    return Execution(reader.read(model), backend_named(), feeds)


def test_the_models_warm_up_and_then_take_turns(monkeypatch):
    asked, loads, laps, load = [], [], Stopwatch.laps, Stopwatch.load
    monkeypatch.setattr(Stopwatch, "load", lambda watch: loads.append(load(watch)))
    monkeypatch.setattr(
        Stopwatch, "laps", lambda w, t: asked.append([n for n, _ in t]) or laps(w, t)
    )
    runs = [execution(networks.perceptron(), networks.feeds((2, 32))[0]) for _ in range(2)]
    a, b = timing.in_turns(runs)
    assert asked[:6] == [[0, 1], [0, 1], [0, 1], [1, 0], [0, 1], [1, 0]]
    assert (
        len(a.laps) == len(b.laps) == len(asked) - timing.WARMUP * len(loads) >= timing.MIN_ROUNDS
    )


def test_a_model_that_fails_is_not_timed():
    with pytest.raises(NotTimedError, match="x"):
        timing.in_turns([execution(networks.perceptron(), {})])


def test_the_memory_is_that_of_the_largest_values():
    def spreading(rows):
        text = f"""g (float[1,1024] x) => (float y) <int64[2] size = {{{rows}, 1024}}> {{
            wide = Expand (x, size)
            y = ReduceSum <keepdims = 0> (wide)
        }}"""
        return execution(parse(text), {"x": np.ones((1, 1024), "f")})

    small, large = timing.in_turns([spreading(1), spreading(10_000)])
    assert small.memory < 5e6 < 40e6 < large.memory < 100e6


def test_diff_gives_the_ratio_and_warns_of_a_slower_second_model(diff, doctor, clock):
    clock(Neg=1)
    quick = "g (float[4] x) => (float[4] y) { y = Abs (x) }"
    slow = "g (float[4] x) => (float[4] y) { a = Neg (x)  b = Neg (a)  y = Abs (b) }"
    found = diff(quick, slow, "--run")
    assert (found["speed"]["seconds"], found["speed"]["verdict"]) == ([0.001, 0.003], "slower")
    assert found["speed"]["ratio"] == pytest.approx(3)
    assert "Neg" in [entry["op_type"] for entry in found["speed"]["operators"]]
    assert [[d["rule"] for d in m["diagnostics"]] for m in found["models"]] == [
        [],
        ["slower-model"],
    ]
    assert found["status"] == 0
    assert "3.00× as long, slower" in doctor("diff", "a.onnxtxt", "b.onnxtxt", "--run").stdout
    assert diff(slow, quick, "--run")["models"][1]["diagnostics"] == []
    assert diff(quick, slow)["speed"] is None


def test_a_generating_folder_is_timed_by_its_tokens(doctor, clock):
    clock()
    folders.translator("m")
    (lead,) = [
        m
        for m in report(doctor, "run", "m", "--text", "a b", "--profile")["models"]
        if "answers" in m
    ]
    assert lead["profile"]["generation"] == pytest.approx(
        {"first_token_seconds": 0.002, "tokens_per_second": 1000}
    )
    speed = report(doctor, "diff", "m", "m", "--text", "a b")["speed"]
    assert speed["generation"] == [lead["profile"]["generation"]] * 2
    assert speed["seconds"] == pytest.approx([0.017, 0.017])
