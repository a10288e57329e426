"""The cache of fetched runtimes, with a stand-in for the installer."""

import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

from onnxdoctor import DoctorError
from onnxdoctor.runtime.backends.onnxruntime import releases
from onnxdoctor.runtime.worker import fetching

MODEL = "g (float[2] x) => (float[2] y) { y = Neg (x) }"
# It notes that it has begun, and fills the folder once the file `go` is there.
FETCH = """
import time
from pathlib import Path
from onnxdoctor.runtime.worker.fetching import fetch

def fill(folder):
    (folder / "half").touch()
    with open("begun", "a") as log:
        log.write("x")
    while not Path("go").exists():
        time.sleep(0.01)
    (folder / "whole").touch()

home = Path("cache/runtime")
fetch("it", home, (home / "whole").exists, fill)
"""


def begin():
    return subprocess.Popen([sys.executable, "-c", FETCH], stderr=subprocess.PIPE, text=True)


def await_begun():
    deadline = time.monotonic() + 60
    while not Path("begun").exists() and time.monotonic() < deadline:
        time.sleep(0.01)


def test_two_commands_at_once_fetch_once(folder):
    first, second = begin(), begin()
    await_begun()
    Path("go").touch()
    said = sorted(process.communicate()[1] for process in (first, second))
    assert said == ["", f"Fetching it into {Path('cache/runtime')}\n"]
    assert Path("begun").read_text() == "x"


def test_a_command_that_is_killed_leaves_a_cache_that_works(folder):
    with begin() as killed:
        await_begun()
        killed.kill()
    assert not Path("cache/runtime").exists()
    Path("go").touch()
    with begin() as again:
        assert again.wait() == 0
    assert [path.name for path in Path("cache").iterdir() if path.is_dir()] == ["runtime"]


def test_an_installer_that_fails_is_quoted_and_leaves_nothing(folder):
    def fill(draft):
        fetching.install("it", [sys.executable, "-c", "raise SystemExit('no network')"], draft)

    with pytest.raises(DoctorError, match=r"cannot fetch it.*no network"):
        fetching.fetch("it", Path("cache/runtime"), lambda: False, fill)
    assert not [path for path in Path("cache").iterdir() if path.is_dir()]


def test_pips_index_is_used_unless_uv_has_its_own(monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://mirror.invalid/simple")
    monkeypatch.delenv("UV_INDEX_URL", raising=False)
    assert releases._settings_of_pip()["UV_DEFAULT_INDEX"] == "https://mirror.invalid/simple"
    monkeypatch.setenv("UV_INDEX_URL", "https://other.invalid/simple")
    assert "UV_DEFAULT_INDEX" not in releases._settings_of_pip()


@pytest.mark.parametrize(
    ("backend", "said"),
    [
        ("onnxruntime-web", "needs Node.js"),
        ("onnxruntime==1.4", "oldest release"),
        ("onnxruntime==../x", "is not a release"),
        ("reference==1.2", "takes no release"),
        ("onnxruntime_web", "did you mean `onnxruntime-web`"),
    ],
)
def test_a_backend_that_cannot_be_had_is_no_pass(doctor, save, monkeypatch, backend, said):
    monkeypatch.setenv("PATH", "")
    done = doctor("run", save(MODEL), "--backend", backend)
    assert (done.exit_code, done.stdout) == (2, "")
    assert said in " ".join(done.stderr.split())


def test_a_target_in_a_configuration_fetches_nothing(doctor, save, monkeypatch):
    monkeypatch.setattr(fetching, "fetch", lambda *_: pytest.fail("it was fetched"))
    save(b'target = ["onnxruntime==1.22", "web"]', "onnxdoctor.toml")
    said = " ".join(doctor("repair", save(MODEL), "-o", "out.onnx").stdout.split())
    assert "onnxruntime-web 1.31 (wasm) was predicted, not run" in said


@pytest.mark.skipif(find_spec("openvino") is not None, reason="OpenVINO is installed")
def test_openvino_is_not_fetched_but_named(refusal):
    assert "pip install openvino" in refusal(MODEL, "--backend", "openvino")
