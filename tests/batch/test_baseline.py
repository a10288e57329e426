import json
from pathlib import Path

import pytest

from onnxdoctor.batch.baseline import Baseline
from onnxdoctor.batch.task import Batch
from onnxdoctor.core.results import CheckResult
from onnxdoctor.core.rules.model.crashed import CRASHED
from onnxdoctor.core.settings import Settings
from tests.batch.zoo import BAD, GOOD, LFS, models

NESTED = """g (float[2,3] x, bool c) => (float[?,?] z, float[?,?] w) {
    BEFORE
    z = If (c) <
        then_branch = t () => (float[?,?] a) { INSIDE a = Transpose <perm = [0, 0]> (x) },
        else_branch = e () => (float[?,?] b) { b = Relu (x) }
    >
    w = Transpose <perm = [1, 1]> (x)
}"""

# As the first release wrote it. Every later one must go on reading this very text.
VERSION_1 = """{
  "baseline_version": 1,
  "models": {
    "zoo/named.onnxtxt": [
      {"rule": "transpose-perm", "graph": "main", "op_type": "Transpose", "node": "swap"}
    ],
    "zoo/nested.onnxtxt": [
      {"rule": "transpose-perm", "graph": "main", "op_type": "Transpose", "output": "w"},
      {"rule": "transpose-perm", "graph": "main/#/then_branch", "op_type": "Transpose", "output": "a"}
    ]
  }
}
"""  # noqa: E501


def nested(before="", inside=""):
    return NESTED.replace("BEFORE", before).replace("INSIDE", inside)


@pytest.fixture
def new(save, doctor):
    """A zoo with its baseline. Gives the exit status and the new findings."""
    save(nested(), "zoo/nested.onnxtxt"), save(BAD, "zoo/named.onnxtxt")
    save(GOOD, "zoo/good.onnxtxt")
    Path("base.json").write_text(VERSION_1)

    def findings(*args):
        args = args or ("zoo", "--baseline", "base.json")
        outcome = doctor("check", *args, "--ignore", "hygiene", "--output-format", "json")
        found = [d for model in models(outcome) for d in model["diagnostics"]]
        return outcome.exit_code, [(d["rule"], d["location"]["node"]) for d in found]

    return findings


def test_version_1_is_read(new, doctor):
    assert new() == (0, [])
    said = doctor("check", "zoo", "--baseline", "base.json").stdout
    assert said == "No new faults in 3 models. The baseline hides 3 findings.\n"


def test_it_is_written_sorted_with_a_finding_a_line(new):
    paths = ("zoo/nested.onnxtxt", "zoo")
    assert new(*paths, "--write-baseline", "fresh.json") == (0, [])
    assert Path("fresh.json").read_text() == VERSION_1


def test_unrelated_nodes_change_nothing(new, save):
    save(nested("p = Abs (x)  q = Neg (p)", "r = Abs (x)"), "zoo/nested.onnxtxt")
    assert new() == (0, [])
    new("zoo", "--write-baseline", "fresh.json")
    assert Path("fresh.json").read_text() == VERSION_1


def test_the_same_fault_at_another_node_or_in_another_model_is_new(new, save):
    save(nested("[other] p = Transpose <perm = [1, 1]> (x)"), "zoo/nested.onnxtxt")
    save(BAD, "zoo/good.onnxtxt")
    assert new() == (1, [("transpose-perm", "swap"), ("transpose-perm", "other")])


def test_findings_that_look_alike_are_counted(new, save):
    twin = "[swap] {} = Transpose <perm = [0, 0]> (x)  "
    for count, args in ((2, ("zoo", "--write-baseline", "base.json")), (3, ())):
        extra = "".join(twin.format(f"v{number}") for number in range(1, count))
        save(BAD.replace("[swap]", extra + "[swap]"), "zoo/named.onnxtxt")
        _, found = new(*args)
    assert '"count": 2' in Path("base.json").read_text()
    assert found.count(("transpose-perm", "swap")) == 1


def test_paths_are_relative_to_the_file(new, folder, monkeypatch):
    monkeypatch.chdir("zoo")
    assert new(".", "--baseline", "../base.json") == (0, [])
    assert new(folder / "zoo", "--baseline", "../base.json") == (0, [])


def test_writing_for_some_models_keeps_the_others_that_exist(new, save):
    def recorded():
        new("zoo/good.onnxtxt", "--write-baseline", "base.json")
        return [Path(path).stem for path in json.loads(Path("base.json").read_text())["models"]]

    save(BAD, "zoo/good.onnxtxt")
    assert recorded() == ["good", "named", "nested"]
    save(GOOD, "zoo/good.onnxtxt"), Path("zoo/named.onnxtxt").unlink()
    assert recorded() == ["nested"]


def test_a_known_unreadable_file_passes_the_gate_but_is_not_called_ok(save, doctor):
    save(LFS)
    assert doctor("check", ".", "--write-baseline", "base.json").exit_code == 0
    outcome = doctor("check", ".", "--baseline", "base.json", "--output-format", "json")
    assert (outcome.exit_code, models(outcome)[0]["status"]) == (0, "unreadable")


def test_a_crash_is_never_excused(folder):
    crash = Batch("check", print, CheckResult, ".", 1).lost("a.onnx", CRASHED, "it died", "")
    assert Baseline(folder / "base.json").adopt(crash, Settings()) == crash


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "is not a baseline"),
        ("[" * 100_000, "is not a baseline"),
        ("[]", "no `baseline_version`"),
        ('{"baseline_version": 2}', "of version 2"),
        ('{"baseline_version": 1}', "no table of `models`"),
        ('{"baseline_version": 1, "models": {"a": 3}}', "`a` has no list"),
        ('{"baseline_version": 1, "models": {"a": [{"rule": []}]}}', "is malformed"),
        ('{"baseline_version": 1, "models": {"a": [{"rule": "r", "count": 0}]}}', "is malformed"),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("option", ["--baseline", "--write-baseline"])
def test_another_file_is_refused_and_left_alone(save, doctor, option, content, cause):
    Path("other").write_text(content)
    outcome = doctor("check", save(BAD), option, "other")
    assert (outcome.exit_code, Path("other").read_text()) == (2, content)
    assert cause in outcome.stderr
