"""One cause is one finding, repeated layers are folded, and the last line has the verdict."""

import json

import numpy as np
import pytest

LAYERS = range(13)


def cached(past="past", factor=1):
    inputs = ", ".join(f"float[{past},4] past_{n}_key" for n in LAYERS)
    outputs = ", ".join(f"float[{past},4] present_{n}_key" for n in LAYERS)
    nodes = " ".join(f"[layer{n}] present_{n}_key = Mul (past_{n}_key, k)" for n in LAYERS)
    return f"g ({inputs}) => ({outputs}) <float k = {{{factor}}}> {{ {nodes} }}"


def flowing(outcome):
    return " ".join(outcome.stdout.split())


@pytest.mark.parametrize("form", ["rich", "markdown"])
def test_inputs_and_outputs_of_repeated_layers_are_one_row(doctor, save, form):
    shown = doctor("infer", save(cached()), "--output-format", form).stdout
    assert "past_{0..12}_key" in shown
    assert "past_3_key" not in shown


def test_all_lists_each_of_them(doctor, save):
    assert "past_3_key" in doctor("infer", save(cached()), "--all").stdout


def test_outputs_that_differ_for_one_cause_are_one_error(doctor, save):
    doctor("run", save(cached(), "a.onnxtxt"), "--save-inputs=in.npz", "--save-outputs=out.npz")
    assert len(np.load("out.npz")) == 13
    outcome = doctor("run", save(cached(factor=3)), "--inputs=in.npz", "--expect=out.npz")
    assert outcome.stdout.count("error[unexpected-output]") == 1
    assert "`present_{1..12}_key`" in flowing(outcome)
    assert "past_{0..12}_key" in outcome.stdout
    assert "present_{0..12}_key" in outcome.stdout
    assert "1 error in 1 model." in outcome.stdout.splitlines()[-1]


def test_errors_that_only_look_alike_stay_apart(doctor, save):
    inputs = ", ".join(f"float[{n}] x{n}" for n in range(2, 6))
    nodes = " ".join(f"y{n} = Add (x2, x{n})" for n in range(3, 6))
    shown = doctor("check", save(f"g ({inputs}) => (y3, y4, y5) {{ {nodes} }}")).stdout
    assert shown.count("error[broadcast]") == 3


def test_a_type_that_a_target_lacks_is_one_finding_for_all_operators(doctor, save):
    path = save("""g (float16[2] x) => (float16[2] y) {
        a = Sub (x, x)  b = Mul (a, a)  c = Mul (b, b)  y = Sqrt (c)
    }""")
    command = ("check", path, "--target=onnxruntime-web:webgl")
    outcome = doctor(*command)
    assert outcome.stdout.count("warning[") == 1
    assert "3 more like it, at 2 Mul and 1 Sqrt" in flowing(outcome)
    assert outcome.stdout.splitlines()[-1] == "4 warnings in 1 model."
    assert doctor(*command, "--all").stdout.count("warning[") == 3
    (entry,) = json.loads(doctor(*command, "--output-format=json").stdout)["models"]
    assert sum(d["severity"] == "warning" for d in entry["diagnostics"]) == 4


def test_diff_names_the_inputs_that_changed_and_how(doctor, save):
    outcome = doctor("diff", save(cached(), "a.onnxtxt"), save(cached("7"), "b.onnxtxt"))
    said = "13 × input changed type, at `past_{0..12}_key`: float32[past, 4] -> float32[7, 4]"
    assert said in flowing(outcome)


def test_diff_shows_the_worst_of_repeated_outputs(doctor, save):
    a, b = save(cached(), "a.onnxtxt"), save(cached(factor=3), "b.onnxtxt")
    lines = doctor("diff", a, b, "--run").stdout.splitlines()
    assert [line.split()[:2] for line in lines if line.startswith("  present")] == [
        ["present_{0..12}_key", "differs"]
    ]
    assert "13 of 13 outputs differ" in lines[-1]


def test_diff_tells_two_values_of_one_name_apart(doctor, save):
    graph = "g (float[2] x) => (float[2] y) {{ {} [last] y = Sub (t, x) }}".format
    a = save(graph("[n] t = Add (x, x)  u = Add (t, t)"), "a.onnxtxt")
    b = save(graph("[first] u = Add (x, x)  [n] t = Add (u, u)"), "b.onnxtxt")
    said = "input 0 is another value of the name `t`; the old one is now `u`"
    assert said in flowing(doctor("diff", a, b))


def test_an_overflow_in_each_of_many_layers_is_one_finding(doctor, save):
    outputs = ", ".join(f"float[2] y{n}" for n in range(4))
    nodes = " ".join(
        f'["/layer.{n}/square"] s{n} = Mul (x{n}, x{n})  y{n} = Sqrt (s{n})' for n in range(4)
    )
    path = save(f"g ({outputs.replace('y', 'x')}) => ({outputs}) {{ {nodes} }}")
    command = "run", path, "--precision=float16", *(f"--input=x{n}=[{n + 3}00,1]" for n in range(4))
    outcome = doctor(*command)
    assert outcome.stdout.count("error[float16-overflow]") == 1
    assert "3 more like it: `/layer.{1..3}/square`" in flowing(outcome)
    assert "next: `onnxdoctor repair --precision float16` keeps" in flowing(outcome)
    assert doctor(*command, "--all").stdout.count("error[float16-overflow]") == 4
