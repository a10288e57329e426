import os
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from onnxdoctor.batch import cache, stamps
from onnxdoctor.batch.task import Task
from onnxdoctor.commands import check as checking
from onnxdoctor.core.settings import Settings
from tests.batch.zoo import BAD, GOOD, LFS, models, start
from tests.support import ROOT, spawn

EXTERNAL = """g (float[2] x) => (float[2] y) <float[2] w = ["location" : "w.bin"]> {
    y = Mul (x, w)
}"""
WITH_EVIDENCE = """g (float[2,3] x, float[4,5] w) => (float[?,?] z) {
    [act] y = Relu (x)
    [project] z = MatMul (y, w)
}"""
CHECK = ("check", "model.onnxtxt", "--cache-dir", "cache", "--output-format", "json")


def settle():
    """Files written within the last tick of the clock are not trusted."""
    time.sleep(1.5 * stamps.TICK / 1e9)


@pytest.fixture(autouse=True)
def fine_clock(monkeypatch):
    monkeypatch.setattr(stamps, "COARSE_TICK", stamps.TICK)


@pytest.fixture
def checked(doctor, monkeypatch):
    """Gives the rules found, and whether they came from the cache."""
    calls, real = [], checking.check
    monkeypatch.setattr(checking, "check", lambda *a, **k: calls.append(a) or real(*a, **k))

    def run(*args):
        settle()
        calls.clear()
        (model,) = models(doctor(*CHECK, *args))
        return [d["rule"] for d in model["diagnostics"]], not calls

    return run


def entries():
    return [path for path in Path("cache/onnxdoctor-check").iterdir() if path.name != ".gitignore"]


def test_a_result_comes_back_whole(save, folder):
    task = Task(str(save(WITH_EVIDENCE)), Settings())
    result = checking.check(task.path, task.settings)
    assert any(operand.marks for operand in result.errors[0].operands)
    store = cache.Cache.at(folder / "cache")
    settle()
    assert store.load(task) is None
    store.store(task, result, time.time_ns())
    assert store.load(task) == replace(result, read=())
    assert store.load(task._replace(settings=replace(task.settings, weights=True))) is None


def test_a_second_run_uses_the_cache_unless_told_not_to(save, checked):
    save(BAD)
    assert checked("--no-cache") == (["transpose-perm"], False)
    assert not Path("cache").exists()
    assert [checked()[1], checked()[1], checked("--no-cache")[1]] == [False, True, False]


@pytest.mark.parametrize("has_change_time", {os.name == "posix", False})
def test_a_change_that_keeps_the_size_and_the_time_is_seen(
    save, checked, monkeypatch, has_change_time
):
    if not has_change_time:
        monkeypatch.setattr(stamps, "HAS_CHANGE_TIME", False)
        monkeypatch.setattr(stamps, "version_of", lambda file: f"{file.st_size} {file.st_mtime_ns}")
    path = save(BAD.replace("0, 0", "1, 0"))
    before = path.stat()
    assert [checked(), checked()] == [([], False), ([], True)]
    save(BAD)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert checked() == (["transpose-perm"], False)


def test_a_change_to_external_data_is_seen(save, checked):
    save(EXTERNAL)
    assert checked("--weights") == (["external-data"], False)
    save(bytes(8), "w.bin")
    assert [checked("--weights"), checked("--weights")] == [([], False)] * 2
    save(b"\xff" * 8, "w.bin")
    assert checked("--weights") == (["non-finite-weight"], False)
    Path("w.bin").unlink()
    assert checked("--weights") == (["external-data"], False)


def test_a_new_link_to_external_data_is_seen(save, checked):
    save(EXTERNAL), save(bytes(8), "w.bin")
    assert checked() == ([], False)
    os.link("w.bin", "twin.bin")
    assert checked() == (["external-data-layout"], False)


def test_options_and_configuration_are_part_of_the_key(save, checked):
    save(BAD)
    assert checked("--ignore", "transpose-perm") == ([], False)
    assert checked() == (["transpose-perm"], False)
    Path("onnxdoctor.toml").write_text('ignore = ["shapes"]')
    assert checked() == ([], False)


def test_a_model_that_changes_while_it_is_checked_is_not_kept(save, checked, monkeypatch):
    save(GOOD)
    counted = checking.check
    with monkeypatch.context() as patch:
        patch.setattr(checking, "check", lambda *a: (counted(*a), save(BAD))[0])
        assert checked() == ([], False)
    assert checked() == (["transpose-perm"], False)


def test_a_file_that_is_no_model_is_not_kept(save, checked):
    save(LFS, "model.onnxtxt")
    assert checked() == checked() == (["unreadable-model"], False)


def test_a_fix_is_never_answered_from_the_cache(save, checked):
    save("g (float[2] x) => (float[2] y) { y = Relu (x)  unused = Abs (x) }")
    assert checked() == (["dead-node"], False)
    assert checked("--fix") == checked() == ([], False)


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda content: content[:-9],
        lambda content: content.replace(b'"error"', b'"info"'),
        lambda _: os.urandom(300),
    ],
    ids=["empty", "cut", "altered", "noise"],
)
def test_a_damaged_entry_is_a_miss_and_is_replaced(save, checked, damage):
    save(BAD)
    checked()
    (entry,) = entries()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [checked(), checked()] == [(["transpose-perm"], False), (["transpose-perm"], True)]


def test_a_cache_that_cannot_be_written_is_skipped(save, checked):
    save(BAD), save(b"in the way", "cache")
    assert checked() == checked() == (["transpose-perm"], False)


def test_old_entries_are_cleared_and_nothing_else(save, checked):
    save(GOOD)
    checked()
    stranger = save(b"mine", "cache/onnxdoctor-check/notes.txt")
    old = [*Path("cache/onnxdoctor-check").iterdir()]
    for path in old:
        os.utime(path, (0, 0))
    checked("--ignore-declared")
    assert {path for path in old if path.exists()} == {stranger, stranger.with_name(".gitignore")}


def test_runs_may_share_a_cache(save, doctor):
    for number in range(12):
        save(BAD if number % 2 else GOOD, f"{number}.onnxtxt")
    arguments = ("check", ".", *CHECK[2:])
    settle()
    reports = [p.communicate() for p in [start(*arguments) for _ in range(3)]]
    expected = doctor(*arguments, "--no-cache").stdout
    assert {(out.decode().replace("\r", ""), err) for out, err in reports} == {(expected, b"")}
    assert doctor(*arguments).stdout == expected
    assert len(entries()) == 12


@pytest.mark.skipif(sys.platform == "win32", reason="its times are too coarse to wait for")
def test_a_hit_needs_no_inference_and_an_edit_to_onnxdoctor_is_a_miss(save):
    shutil.copytree(ROOT / "onnxdoctor", "onnxdoctor")  # `python -m` takes this copy
    save(BAD)
    settle()

    def imports():
        outcome = spawn(*CHECK, env={"PYTHONPROFILEIMPORTTIME": "1"}, text=True)
        assert models(outcome)[0]["status"] == "failed"
        return {line.rpartition("|")[2].strip() for line in outcome.stderr.splitlines()}

    assert "onnxdoctor.inference" in imports()
    assert not {"onnxdoctor.inference", "pebble", "numpy"} & imports()
    with Path("onnxdoctor/inference/engine.py").open("a") as source:
        source.write("\n")
    assert "onnxdoctor.inference" in imports()
