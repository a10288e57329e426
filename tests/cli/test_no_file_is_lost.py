"""Outputs over files of other kinds, data files, scratch folders and folders of samples."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

import numpy as np
import onnx
import psutil
import pytest
from onnx import numpy_helper

from onnxdoctor.model.store import WeightStore
from tests.support import parse, session

RELU = "g (float[n] x) => (float[n] y) { y = Relu (x) }"
IDS = "g (int64[n] ids) => (int64[n] y) { y = Neg (ids) }"
HALF = ("--precision", "float16")


def save_layer(name, factor=1):
    model = parse("g (float[1,64] x) => (float[1,256] y) { y = MatMul (x, w) }")
    weights = factor * np.random.default_rng(0).normal(size=(64, 256)).astype("f")
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    onnx.save(model, name, save_as_external_data=True, location=f"{Path(name).name}.data")


def answer(path):
    return session(path).run(None, {"x": np.ones((1, 64), "f")})[0]


@pytest.mark.parametrize(
    ("option", "name", "content"),
    [
        ("--output-file", "other.onnx.data", np.float32([1, 2, 3]).tobytes()),
        ("--output-file", "weights", np.float32([1, 2, 3]).tobytes()),
        ("--output-file", "train.py", b"print(1)"),
        ("--output-file", "run", b"#!/bin/sh"),
        ("--output-file", "README.md", b"# Mine"),
        ("--output-file", "config.json", b'{"layers": 2}'),
        ("--output-file", "known.json", b'{"baseline_version": 1}'),
        ("--output-file", "index.html", b"<!doctype html><title>Mine</title>"),
        ("--save-outputs", "config.json", b'{"layers": 2}'),
        ("--save-inputs", "report.json", b'{"schema_version": 1}'),
    ],
)
def test_a_file_of_another_kind_is_kept(doctor, save, option, name, content):
    Path(name).write_bytes(content)
    done = doctor("run", save(parse(RELU)), option, name)
    assert (done.exit_code, Path(name).read_bytes()) == (2, content)
    assert f"would overwrite `{name}`" in done.stderr


@pytest.mark.parametrize("command", [["repair"], ["infer"], ["reduce"], ["check", "--fix"]])
@pytest.mark.parametrize("name", ["train.py", "notes.txt", "other.onnx.data"])
def test_a_model_replaces_only_a_model(doctor, save, command, name):
    Path(name).write_text("print(1)")
    assert doctor(*command, save(parse(RELU)), "-o", name).exit_code == 2
    assert Path(name).read_text() == "print(1)"


@pytest.mark.parametrize(
    "form", ["rich", "json", "jsonl", "markdown", "sarif", "junit", "github", "gitlab", "html"]
)
def test_an_earlier_report_is_replaced(doctor, save, form):
    path = save(parse("g (float[2] x) => (float[3] y) { y = Relu (x) }"))
    options = "--output-format", form, "--output-file", "report.out"
    assert [doctor("check", path, *options).exit_code for _ in range(2)] == [1, 1]


def test_saved_values_are_replaced(doctor, save):
    options = "--save-outputs", "y.json", "--save-inputs", "x.npz", "--no-probes"
    assert [doctor("run", save(parse(RELU)), *options).exit_code for _ in range(2)] == [0, 0]


def test_a_second_repair_leaves_one_data_file(doctor, folder):
    for factor in (1, 2, 3):
        save_layer(f"m{factor}.onnx", factor)
        assert doctor("repair", f"m{factor}.onnx", "-o", "out.onnx", *HALF).exit_code == 0
        assert sorted(path.name for path in Path().glob("out*")) == ["out.onnx", "out.onnx.data"]
        assert answer("out.onnx") == pytest.approx(answer(f"m{factor}.onnx"), abs=0.1)


def test_data_that_a_copy_of_the_earlier_output_needs_is_kept(doctor, folder):
    for factor in (1, 2):
        save_layer(f"m{factor}.onnx", factor)
        assert doctor("repair", f"m{factor}.onnx", "-o", "out.onnx", *HALF).exit_code == 0
        Path(f"copy{factor}.onnx").write_bytes(Path("out.onnx").read_bytes())
    for factor in (1, 2):
        assert answer(f"copy{factor}.onnx") == pytest.approx(answer(f"m{factor}.onnx"), abs=0.1)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
@pytest.mark.parametrize("options", [HALF, ()])
def test_a_model_that_is_written_through_a_link_loads_by_both_names(doctor, folder, options):
    save_layer("m.onnx")
    Path("store").mkdir()
    Path("links").mkdir()
    Path("links/out.onnx").symlink_to("../store/real.onnx")
    assert doctor("repair", "m.onnx", "-o", "links/out.onnx", *options).exit_code == 0
    for name in ("links/out.onnx", "store/real.onnx"):
        assert answer(name) == pytest.approx(answer("m.onnx"), abs=0.1)


def test_a_full_temporary_folder_is_not_blamed_on_the_model(doctor, folder, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    save_layer("m.onnx")
    monkeypatch.setattr(WeightStore, "add", full)
    done = doctor("repair", "m.onnx", "-o", "out.onnx", *HALF)
    assert done.exit_code == 2
    assert "temporary folder" in done.stderr
    assert "TMPDIR" in done.stderr


@pytest.mark.skipif(os.name == "nt", reason="it has no such signals")
@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_a_signal_leaves_nothing_in_the_temporary_folder(save, folder, name):
    endless = """g (float[1] x) => (float[1] y) <bool yes = {1}> {
      y = Loop (, yes, x) <body = b (int64 i, bool c, float[1] s) => (bool d, float[1] t) {
        d = Identity (c) t = Neg (s) }> }"""
    (scratch := Path("scratch").absolute()).mkdir()
    command = [sys.executable, "-m", "onnxdoctor", "repair", save(parse(endless)), "-o", "out.onnx"]
    # A test run under nohup would hand down an ignored SIGHUP.
    before = signal.signal(number := getattr(signal, name), signal.SIG_DFL)
    process = psutil.Popen(
        command, env=os.environ | {"TMPDIR": str(scratch)}, stdout=subprocess.DEVNULL
    )
    signal.signal(number, before)
    while not any(scratch.glob("onnxdoctor-*")):
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(number)
    assert process.wait(30) == 128 + number
    assert [*scratch.glob("onnxdoctor-*")] == []


@pytest.mark.parametrize(
    "command", [["run"], ["diff", "m.onnx", "--run"], ["repair", "-o", "o.onnx"]]
)
def test_a_folder_of_samples_may_hold_other_things(doctor, save, command):
    Path("s/__pycache__").mkdir(parents=True)
    Path("s/labels.json").write_text('{"0": "cat"}')
    Path("s/third.pt").write_bytes(b"PK")
    np.savez("s/first.npz", ids=np.int32([1, 2]))
    np.savez("s/first.expected.npz", y=np.int64([-1, -2]))
    Path("s/second.json").write_text('{"ids": [3]}')
    save(parse(IDS), "m.onnx")
    done = doctor(command[0], "m.onnx", *command[1:], "--samples", "s", "--output-format", "json")
    assert done.exit_code == 0, done.output
    assert "`__pycache__`, `first.expected.npz`, `labels.json` and `third.pt`" in done.stdout


def test_an_integer_that_does_not_fit_is_not_converted(doctor, save):
    np.savez("in.npz", ids=np.int64([2**40]))
    done = doctor("run", save(parse(IDS.replace("int64", "int32"))), "--inputs", "in.npz")
    assert done.exit_code == 2


def test_a_folder_of_pytorch_files_says_how_to_save_them(doctor, save):
    Path("s").mkdir()
    Path("s/a.pt").write_bytes(b"PK")
    assert "numpy.savez" in doctor("run", save(parse(IDS)), "--samples", "s").stderr


@pytest.mark.parametrize("command", [["check", "--diff"], ["reduce", "-o", "out.onnx"], ["check"]])
@pytest.mark.parametrize("name", ["a\n::error::b\r::error::c", f"{'a' * 60} ::error::b ##[error]c"])
def test_a_name_cannot_be_a_command_to_ci(doctor, save, command, name):
    model = parse("g (float[2] x) => (float[2] y) { s = Abs (x) y = Transpose <perm = [1]> (x) }")
    for node in model.graph.node:
        node.name = name
    lines = doctor(command[0], save(model), *command[1:]).stdout.splitlines()
    assert any("error::b" in line for line in lines)
    assert [line for line in lines if line.strip().startswith("::") or "##[" in line] == []


def test_a_missing_provider_names_the_builds_that_clash(monkeypatch):
    from onnxdoctor.runtime.backends.onnxruntime.session import OrtSession
    from onnxdoctor.support.errors import DoctorError

    builds = {"onnxruntime": ["onnxruntime-gpu", "onnxruntime"]}
    monkeypatch.setattr(metadata, "packages_distributions", lambda: builds)
    with pytest.raises(DoctorError, match="and then `pip install onnxruntime-gpu`"):
        OrtSession(None, {"provider": "NoSuchProvider"})


def test_one_hot_with_many_float_indices_runs(doctor, save):
    model = parse("g (float[2] v) => (float[?,3] y) <float d = {3}> { y = OneHot (i, d, v) }", 10)
    model.graph.initializer.append(numpy_helper.from_array(np.ones(100_000, "f"), "i"))
    assert doctor("run", save(model)).exit_code == 0


@pytest.mark.parametrize(
    "graph",
    [
        "g (float[n,4] x) => (float[n,1000] y) { y = Relu (x) }",
        "g (float[n,4] x) => (int64[n,4] y) { y = Relu (x) }",
        "g (float[n,4] x) => (float[1,4] y) { y = Relu (x) }",
        "g (float[2] x) => (float[2] y) <float[2] bias = {1, 2}> { y = Relu (x) }",
        "g (float[2] x) => (float[2] y) <float[2] b = {1, 2}> { y = Relu (x) head = Add (y, b) }",
    ],
)
def test_the_only_sign_of_a_missing_part_goes_only_when_asked(doctor, save, graph):
    def left(*options):
        report = json.loads(doctor(*options, "--output-format", "json").stdout)
        return [found["rule"] for found in report["models"][0]["diagnostics"]]

    path = save(parse(graph))
    found = left("check", path)
    assert len(found) == 1
    if doctor("repair", path, "-o", "out.onnx").exit_code == 0:
        assert left("check", "out.onnx") == found
    assert left("check", path, "--fix") == found
    assert left("check", path, "--fix", "--unsafe-fixes") == []


def test_a_missing_runtime_is_no_fault_of_the_model(monkeypatch):
    from onnxdoctor.runtime.backends import onnxruntime
    from onnxdoctor.support.errors import DoctorError

    monkeypatch.setattr(onnxruntime, "find_spec", lambda _: None)
    with pytest.raises(DoctorError, match="onnxruntime is not installed"):
        onnxruntime.BACKEND.open(None)
