"""Budgets in the configuration."""

import json
from pathlib import Path

import pytest

from onnxdoctor.core.settings import parse_budget

MODEL = """g (float[n,2] x) => (float[n,3] y) <float[2,3] w = {1, 2, 3, 4, 5, 6}> {
    y = MatMul (x, w)
}"""


def check(doctor, budget, *options):
    Path("onnxdoctor.toml").write_text(f"[budget]\n{budget}")
    outcome = doctor("check", "model.onnxtxt", *options, "--output-format=json")
    found = json.loads(outcome.stdout)["models"][0]["diagnostics"]
    return outcome.exit_code, [(d["rule"], d["message"]) for d in found]


@pytest.mark.parametrize(
    ("key", "cost"),
    [("parameters", 6), ("weight-bytes", 24), ("macs", 60), ("peak-activation-bytes", 200)],
)
def test_a_budget_holds_up_to_the_cost_and_no_earlier_result_is_reused(doctor, save, key, cost):
    save(MODEL)
    assert check(doctor, f"{key} = {cost}", "--dim=n=10") == (0, [])
    status, ((rule, message),) = check(doctor, f"{key} = {cost - 1}", "--dim=n=10")
    assert (status, rule) == (1, "over-budget")
    assert f"over the budget of {cost - 1}" in message


def test_a_budget_for_a_formula_is_not_passed_in_silence(doctor, save):
    save(MODEL)
    said = "MACs: the budget of 1.00 G was not checked: it depends on `n`"
    assert check(doctor, 'macs = "1G"') == (0, [("unchecked-budget", said)])


def test_what_was_counted_can_break_a_budget_but_not_meet_it(doctor, save):
    save(MODEL.replace("y = MatMul (x, w)", "p = MatMul (x, w)  y = acme.Secret (p)"))
    options = ("--dim=n=10", "--select=cost")
    assert check(doctor, "macs = 59", *options) == (
        1,
        [("over-budget", "MACs: at least 60, over the budget of 59")],
    )
    assert check(doctor, "macs = 60", *options)[1][0][0] == "unchecked-budget"


def test_amounts():
    given = (25, 1.5e9, 2e20, "25M", "1.5 G", "100 MiB", "2kB", "64 B")
    wanted = [25, 1_500_000_000, 2 * 10**20, 25 * 10**6, 15 * 10**8, 100 << 20, 2000, 64]
    assert [parse_budget(value, "key") for value in given] == wanted


@pytest.mark.parametrize(
    "line", ['macs = "lots"', "macs = -1", "macs = true", "macs = inf", "mac = 1"]
)
def test_a_wrong_budget_is_refused(doctor, save, line):
    Path("onnxdoctor.toml").write_text(f"[budget]\n{line}")
    outcome = doctor("check", save(MODEL))
    assert outcome.exit_code == 2
    assert "`budget.mac" in outcome.stderr
