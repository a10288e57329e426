"""No option costs the user a file."""

import json
import os
import re
import signal
import subprocess
import sys
from itertools import combinations, product
from pathlib import Path

import click
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnxdoctor.cli.main import program
from onnxdoctor.cli.paths import Used
from onnxdoctor.support import files
from onnxdoctor.support.errors import DoctorError
from tests.support import parse, spawn

CONTEXT = click.Context(program)
COMMANDS = {name: program.get_command(CONTEXT, name) for name in program.list_commands(CONTEXT)}
STALE = "g (float[2] x) => (float[2] y) <float[3] h> { h = Relu (x) y = Neg (h) }"
FILES = {
    "--inputs": "values.npz",
    "--expect": "expected.npz",
    "--config": "settings.toml",
    "--baseline": "known.json",
    "--custom-ops": "ops.so",
    "--files-from": "list.txt",
    "--input": "x.npy",
    "--samples": "samples/one.npy",
    "--reference": "reference.onnx",
}
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX files and signals")


def options_of(command, *, writes):
    kinds = {max(option.opts, key=len): option.type for option in COMMANDS[command].params}
    if writes:
        return [flag for flag, kind in kinds.items() if isinstance(kind, Used) and kind.writes]
    unlisted = [f for f, kind in kinds.items() if isinstance(kind, Used) and not kind.writes]
    return sorted({*unlisted, *(FILES.keys() & kinds)})


PAIRS = [
    (command, writer, reader)
    for command in COMMANDS.keys() - {"explain"}
    for writer, reader in product(
        options_of(command, writes=True), ["m.onnx", "w.data", *options_of(command, writes=False)]
    )
]


@pytest.fixture
def project(folder):
    model = parse("g (float[300] x) => (float[300] y) { y = Add (x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(300, np.float32), "w"))
    onnx.save(model, "m.onnx", save_as_external_data=True, location="w.data")
    Path("reference.onnx").write_bytes(parse(STALE).SerializeToString())
    x = np.zeros(300, np.float32)
    np.savez("values.npz", x=x)
    np.savez("expected.npz", y=x + 1)
    np.save("x.npy", x)
    Path("samples").mkdir()
    np.save("samples/one.npy", x)
    Path("settings.toml").write_text("ignore = []\n")
    Path("known.json").write_text('{"baseline_version": 1, "models": {}}')
    Path("ops.so").write_bytes(b"a library")
    Path("list.txt").write_text("m.onnx\n")
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_option_that_names_a_file_says_how_it_is_used():
    plain = {
        option.name
        for command in COMMANDS.values()
        for option in command.params
        if isinstance(option.type, click.Path | click.File) and not isinstance(option.type, Used)
    }
    assert plain == {"paths", "path", "files_from", "cache_dir"}


@pytest.mark.parametrize(("command", "writer", "reader"), sorted(PAIRS))
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_no_output_replaces_a_file_that_is_read(doctor, project, command, writer, reader, link):
    victim = FILES[reader] if reader.startswith("--") else reader
    target = f"other{Path(victim).suffix}" if link else victim
    if link:
        link(victim, target)
    value = {"--input": f"x={victim}", "--samples": "samples"}.get(reader, victim)
    given = [reader, value] if reader.startswith("--") else []
    needed = dict.fromkeys(("reduce", "repair"), ["-o", "small.onnx"] * (writer != "--output"))
    needed["diff"] = ["m.onnx", "--run"]
    fixing = ["--fix"] * (command == "check" and writer == "--output")
    if fixing and reader == "m.onnx":
        return  # that is how to ask for a repair in place
    before = contents(project)
    done = doctor(command, "m.onnx", *needed.get(command, []), *fixing, *given, writer, target)
    assert contents(project) == before
    assert done.exit_code == 2
    assert re.search("would overwrite|not a baseline|exclude each other", done.stderr)


@pytest.mark.parametrize(
    ("command", "first", "second"),
    [(c, *pair) for c in sorted(COMMANDS) for pair in combinations(options_of(c, writes=True), 2)],
)
def test_two_outputs_cannot_share_a_path(doctor, project, command, first, second):
    extra = {"check": ["--fix"], "reduce": ["-o", "small.onnx"] * (first != "--output")}
    done = doctor(command, "m.onnx", *extra.get(command, []), first, "a.npz", second, "./a.npz")
    assert "would both write" in done.stderr
    assert not Path("a.npz").exists()


def test_a_wildcard_after_the_option_costs_no_model(doctor, save):
    first, second = save(parse(STALE), "a.onnx"), save(parse(STALE), "b.onnx")
    assert "overwrite the model" in doctor("check", "--output-file", first, second).stderr
    assert onnx.load(first) == parse(STALE)


def test_a_dash_is_standard_output(doctor, project):
    assert "No faults" in doctor("check", "m.onnx", "--output-file", "-").stdout
    assert not Path("-").exists()


@posix_only
def test_a_log_is_appended_to(project):
    Path("log").write_text("earlier\n")
    with Path("log").open("ab") as log:
        arguments = ["-m", "onnxdoctor", "check", "m.onnx", "--output-file", "/dev/stdout"]
        subprocess.run([sys.executable, *arguments], stdout=log, check=True)
    assert Path("log").read_text().startswith("earlier\nNo faults")


@pytest.mark.parametrize(
    ("obstacle", "reason"),
    [
        (lambda: Path("a.onnx").chmod(0o444), "read-only"),
        (lambda: os.link("a.onnx", "x"), "hard link"),
    ],
)
def test_a_model_that_cannot_be_rewritten_does_not_end_the_batch(doctor, save, obstacle, reason):
    save(parse(STALE), "a.onnx"), save(parse(STALE), "b.onnx")
    obstacle()
    done = doctor("check", "a.onnx", "b.onnx", "--fix", "--output-format", "json")
    first, second = json.loads(done.stdout)["models"]
    (refusal,) = (d for d in first["diagnostics"] if d["rule"] == "not-written")
    assert reason in refusal["message"]
    assert (done.exit_code, second["diagnostics"]) == (2, [])
    assert onnx.load("a.onnx") == parse(STALE) != onnx.load("b.onnx")


def test_a_file_that_was_exported_again_meanwhile_stays(folder):
    path = Path("m.onnx")
    path.write_bytes(b"first")
    version = files.version_of(path.stat())

    def chunks():
        path.write_bytes(b"exported again")
        yield b"fixed"

    with pytest.raises(DoctorError, match="changed since it was read"):
        files.write_atomically(path, chunks(), read_as=version)
    assert contents(folder) == {"m.onnx": b"exported again"}


@posix_only
def test_termination_leaves_no_draft(folder):
    script = """
import os, signal, sys
from onnxdoctor.cli import main
real = os.fsync
os.fsync = lambda file: (os.kill(os.getpid(), signal.SIGTERM), real(file))
sys.argv[1:] = ["explain", "dead-node", "--output-file", "page.txt"]
main.main()
"""
    done = subprocess.run([sys.executable, "-c", script], check=False)
    assert done.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM)
    assert contents(folder) == {}


def test_shards_that_write_one_baseline_keep_each_others_entries(save):
    for index in range(8):
        save(STALE, f"m{index}.onnxtxt")
    command = [sys.executable, "-m", "onnxdoctor", "check", ".", "--write-baseline", "known.json"]
    shards = [subprocess.Popen([*command, "--shard", f"{n}/3"]) for n in (1, 2, 3)]
    assert [shard.wait() for shard in shards] == [0, 0, 0]
    assert len(json.loads(Path("known.json").read_text())["models"]) == 8


def test_a_baseline_keeps_the_rules_that_were_not_selected(doctor, save):
    path = save(STALE)
    doctor("check", path, "--write-baseline", "known.json")
    before = Path("known.json").read_text()
    doctor("check", path, "--write-baseline", "known.json", "--select", "dead-node")
    assert "declared-type" in before
    assert Path("known.json").read_text() == before


def test_the_cache_sees_a_change_through_a_memory_map(doctor, project):
    weights = np.memmap("w.data", np.float32, "r+")
    weights[0] = 2
    assert doctor("check", "m.onnx", "--weights").exit_code == 0
    weights[0] = np.nan
    assert "non-finite-weight" in doctor("check", "m.onnx", "--weights").stdout


@pytest.mark.parametrize(("added", "is_flagged"), [(["m.onnx"], True), (["."], False)])
def test_data_that_git_does_not_track(doctor, project, added, is_flagged):
    for arguments in (["init", "-q"], ["add", *added]):
        subprocess.run(["git", *arguments], check=True)
    assert ("untracked-data" in doctor("check", "m.onnx", "--tracked").stdout) == is_flagged


@posix_only
def test_a_closed_standard_output_keeps_the_exit_status(project):
    done = spawn("check", "m.onnx", preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_stream_in_cp1252_gets_plain_frames(save):
    path = save("g (float[2] x, float[3] z) => (float[2] y) { y = Add (x, z) }")
    text = spawn("check", path, env={"PYTHONIOENCODING": "cp1252"}).stdout.decode("cp1252")
    assert "---" in text
    assert "\\u" not in text


@posix_only
def test_a_folder_whose_name_is_not_utf8(doctor, project):
    odd = Path(os.fsdecode(b"caf\xe9"))
    odd.mkdir()
    for name in ("m.onnx", "w.data"):
        Path(name).rename(odd / name)
    assert doctor("run", odd / "m.onnx", "--output-format", "json").exit_code == 0
