import json
import os
import signal
import sys
from pathlib import Path

import pytest

from onnxdoctor.batch import dispatcher
from onnxdoctor.batch.examiner import Examiner
from onnxdoctor.batch.task import Batch, Task
from onnxdoctor.commands.check import check
from onnxdoctor.core.results import CheckResult
from onnxdoctor.core.settings import Settings
from tests.batch.zoo import (
    BAD,
    GOOD,
    LFS,
    eventually,
    is_gone,
    models,
    start,
    statuses,
    unruly,
    with_unruly_operators,
    written,
)
from tests.support import spawn

JSON = ("--output-format", "json")
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


def test_a_crash_or_a_hang_costs_one_model(save):
    graphs = {"a": unruly("Crash"), "b": GOOD, "c": unruly("Hang"), "d": BAD, "e": LFS}
    for name, graph in (graphs | {"f": unruly("Exit"), "g": GOOD}).items():
        save(graph, f"{name}.onnxtxt")
    outcome = spawn("check", ".", *with_unruly_operators(), "-j", 2, "--timeout", 3, *JSON)
    assert (outcome.returncode, outcome.stderr) == (1, b"")
    assert list(statuses(outcome).values()) == (
        ["crashed", "ok", "timeout", "failed", "unreadable", "crashed", "ok"]
    )
    messages = [model["diagnostics"][0]["message"] for model in models(outcome)[:3:2]]
    assert "SIGABRT" in messages[0] or sys.platform == "win32"
    assert "3 s" in messages[1]
    eventually(lambda: all(is_gone(int(pid)) for pid in written("hanging").split()))


def test_a_model_over_the_memory_limit_is_stopped(save):
    save(unruly("Hog"), "a.onnxtxt"), save(GOOD, "b.onnxtxt")
    outcome = spawn("infer", ".", *with_unruly_operators(), "-j1", "--memory-limit=300M", *JSON)
    hog, good = models(outcome)
    assert (hog["status"], hog["values"], good["status"]) == ("crashed", {}, "ok")
    assert "more than 300.0 MiB" in hog["diagnostics"][0]["message"]


def test_workers_are_reused(save):
    for number in range(10):
        save(unruly("Note"), f"{number}.onnxtxt")
    assert spawn("check", ".", *with_unruly_operators(), "-j", 2).returncode == 0
    pids = written("pids").split()
    assert len(pids) >= 10
    assert len(set(pids)) <= 2


def test_workers_give_the_report_of_one_process(save, doctor, monkeypatch):
    for number in range(12):
        save(BAD if number % 3 else GOOD, f"{number}.onnxtxt")
    monkeypatch.setattr(dispatcher, "WINDOW", 4)
    shared_out = doctor("infer", ".", "-j", 2, *JSON)
    monkeypatch.setattr(dispatcher.Dispatcher, "_start", None)  # a few small files need no pool
    assert doctor("infer", ".", *JSON).stdout == shared_out.stdout
    assert len(models(shared_out)) == 12


def test_wrong_usage_in_a_worker_ends_the_job(save, doctor):
    outcome = doctor("infer", save(GOOD), "--why", "absent", "--timeout", 60)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert "no value named `absent`" in outcome.stderr


def test_a_file_removed_midway_costs_one_model(save, folder):
    tasks = [Task("gone.onnx", Settings()), Task(str(save(GOOD)), Settings())]
    batch = dispatcher.Dispatcher(
        Batch("check", check, CheckResult, str(folder), 60), in_process=True
    )
    assert [result.status for result in batch.results(tasks)] == ["unreadable", "ok"]


def test_a_container_s_quota_bounds_the_workers(save, monkeypatch):
    monkeypatch.setattr(dispatcher, "CPU_QUOTA", save(b"50000 100000", "cpu.max"))
    assert dispatcher.cores() == 1
    save(b"max 100000", "cpu.max")
    assert 1 <= dispatcher.cores() <= os.cpu_count()


@posix
def test_a_worker_killed_between_models_costs_none(save, folder):
    task = Task(str(save(GOOD)), Settings())
    worker = Examiner(Batch("check", check, CheckResult, str(folder), 60))
    try:
        assert worker.examine(task).ok
        os.kill(worker._worker.pid, signal.SIGKILL)
        eventually(lambda: not worker._worker.is_alive)
        assert worker.examine(task).ok
    finally:
        worker.close()


@posix
@pytest.mark.parametrize(
    ("name", "status", "kept"),
    [("SIGINT", 130, "ac"), ("SIGTERM", 143, "ac"), ("SIGKILL", -9, "a")],
)
def test_an_interrupted_batch_keeps_its_lines_and_leaves_no_process(save, name, status, kept):
    for stem, graph in {"a": GOOD, "b": unruly("Hang"), "c": BAD, "d": unruly("Wait")}.items():
        save(graph, f"{stem}.onnxtxt")
    report = ("--output-format", "jsonl", "--output-file", "report")
    process = start("check", ".", *with_unruly_operators(), "-j2", *report, start_new_session=True)
    try:
        eventually(lambda: written("hanging") and written("waiting") and written("report"))
        family = process.children(recursive=True)
    finally:
        os.killpg(process.pid, getattr(signal, name))  # as a terminal sends it
    _, errors = process.communicate(timeout=60)
    assert process.returncode == status
    assert b"Traceback" not in errors
    lines = Path("report").read_text().splitlines()
    assert "".join(json.loads(line)["path"][0] for line in lines) == kept
    eventually(lambda: all(is_gone(member.pid) for member in family))


@posix
def test_a_terminal_gets_a_progress_bar(save):
    import pexpect

    save(BAD, "a.onnxtxt"), save(unruly("Wait"), "b.onnxtxt"), save(GOOD, "c.onnxtxt")
    arguments = ["-m", "onnxdoctor", "check", ".", "-j2", *with_unruly_operators()]
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1", "TTY_INTERACTIVE": "1"}
    with pexpect.spawn(sys.executable, arguments, env=environment, timeout=60) as terminal:
        terminal.expect_exact("2/3 models")
        Path("go").touch()
        terminal.expect_exact("\x1b[?25h")  # the cursor is back
        terminal.expect_exact("1 error in 3 models")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 1
