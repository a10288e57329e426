"""Against a real cluster on loopback, started as a user would start it."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.batch.zoo import (
    BAD,
    GOOD,
    LFS,
    eventually,
    is_gone,
    start,
    statuses,
    unruly,
    with_unruly_operators,
    written,
)
from tests.support import spawn

pytest.importorskip("distributed")

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def cluster(tmp_path_factory):
    """Its processes work in another folder than the client does."""
    home = tmp_path_factory.mktemp("cluster")
    processes = []

    def dask(*args):
        command = [sys.executable, "-m", "dask", *args, *LOOPBACK, "--scheduler-file", "address"]
        processes.append(psutil.Popen(command, cwd=home, stderr=subprocess.DEVNULL))

    try:
        dask("scheduler", "--port", "0")
        for _ in range(2):
            dask("worker", "--nthreads", "1", "--local-directory", ".")
        eventually(lambda: written(home / "address").rstrip().endswith("}"))
        yield json.loads(written(home / "address"))["address"], processes
    finally:
        for process in processes:
            kill_family(process)


def kill_family(process):
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_report(save, cluster):
    address, (scheduler, *workers) = cluster
    for number in range(30):
        save(BAD if number % 3 else GOOD, f"{number:02}.onnxtxt")
    for name, content in {"05": unruly("Crash"), "09": LFS, "15": unruly("Wait")}.items():
        save(content, f"{name}.onnxtxt")
    job = ("check", ".", *with_unruly_operators(), "--output-format", "json")

    remote = start(*job, "--scheduler", address)
    busy = psutil.Process(int(eventually(lambda: written("waiting"))))
    dask_worker = busy.parent()
    assert dask_worker.parent() in workers
    dask_worker.parent().kill()  # its nanny first, so that the worker stays dead
    dask_worker.kill()
    eventually(lambda: is_gone(busy.pid))
    Path("go").touch()
    report, errors = remote.communicate(timeout=120)

    local = spawn(*job)
    assert (remote.returncode, errors, report) == (1, b"", local.stdout)
    assert [statuses(local)[name] for name in ("05", "09", "15")] == ["crashed", "unreadable", "ok"]

    # Without its scheduler the job cannot be done, and must not wait for ever.
    Path("go").unlink(), Path("waiting").unlink()
    remote = start("check", "15.onnxtxt", *job[2:], "--scheduler", address)
    eventually(lambda: written("waiting"))
    scheduler.kill()
    report, errors = remote.communicate(timeout=120)
    assert (remote.returncode, report) == (2, b"")
    assert errors.decode().strip() == f"error: the cluster at `{address}` was lost"


def test_a_bad_address_is_named(save, doctor):
    outcome = doctor("check", save(GOOD), "--scheduler", "nonsense://127.0.0.1:1")
    assert outcome.exit_code == 2
    assert "cannot reach a Dask scheduler at `nonsense://127.0.0.1:1`" in outcome.stderr


def test_the_extra_is_named_when_it_is_missing(save, doctor, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "onnxdoctor.batch.cluster", raising=False)
    outcome = doctor("check", save(GOOD), "--scheduler", "127.0.0.1:1")
    assert outcome.exit_code == 2
    assert ".[cluster]" in outcome.stderr
