"""Other programs' conventions, and options that must do what they say."""

import os

import pytest
from onnx import TensorProto

from onnxdoctor.cli import paths
from onnxdoctor.reduce.user_test import split_command
from tests.support import check, parse

GOOD = "g (float[2] x) => (float[2] y) { y = Neg (x) }"


def test_a_windows_command_keeps_its_backslashes():
    words = split_command(r'C:\tools\try.exe "my models\a.onnx"', windows=True)
    assert words == [r"C:\tools\try.exe", r"my models\a.onnx"]


def test_on_windows_only_paths_are_expanded(doctor, save, monkeypatch):
    monkeypatch.setattr(paths, "ON_WINDOWS", True)
    save(GOOD, "a.onnxtxt"), save(GOOD, "b.onnxtxt"), save(GOOD, "old.onnxtxt")
    done = doctor("check", "*.onnxtxt", "--exclude", "o*.onnxtxt", "--force-exclude")
    assert done.stdout.startswith("No faults in 2 models.")


@pytest.mark.skipif(os.name == "nt", reason="no file can have that name there")
def test_a_location_with_a_drive_letter_is_flagged(save):
    model = parse("g (float[2] x) => (float[2] y) { y = Add (x, w) }")
    weight = model.graph.initializer.add(name="w", dims=[2], data_type=TensorProto.FLOAT)
    weight.data_location = TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="a:w.bin")
    save(bytes(8), "a:w.bin")
    (found,) = check(save(model)).diagnostics
    assert "another drive" in found.message


@pytest.mark.parametrize("moved", [[], ["new.onnx"], ["new.onnx", "similarity index 100%\n"]])
def test_git_may_give_seven_eight_or_nine_arguments(doctor, save, moved):
    side = [save(parse(GOOD)), "abc123", "100644"]
    done = doctor("diff", "--", "m.onnx", *side, *side, *moved)
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, "No change.")


def test_git_may_hand_over_a_link(doctor, save):
    old, new = save(b"v1.onnx", "old"), save(b"v2.onnx", "new")
    done = doctor("diff", "--", "m.onnx", old, "a1", "120000", new, "b2", "120000")
    assert done.stdout == "m.onnx: a link to `v1.onnx` -> a link to `v2.onnx`\n"


def test_the_default_timeout_is_enforced_when_it_is_given(doctor, save, monkeypatch):
    asked = []
    monkeypatch.setattr("onnxdoctor.batch.examiner.Examiner._start", lambda _: asked.append(1) / 0)
    doctor("check", save(GOOD), "--no-cache")
    assert not asked
    doctor("check", save(GOOD), "--no-cache", "--timeout", 120)
    assert asked


def test_a_constant_that_wrapped_is_more_than_a_change_of_type(doctor, save):
    model = "g ({0}[2] x) => ({0}[2] y) <{0} big = {{{1}}}> {{ y = Min (x, big) }}"
    a = save(model.format("int64", 2**63 - 1), "a.onnxtxt")
    b = save(model.format("int32", -1), "b.onnxtxt")
    assert "wrapped round to -1" in doctor("diff", a, b, "--output-format", "concise").stdout
