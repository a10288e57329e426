"""The project as others install it: as a wheel, and as a hook through the real pre-commit."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from zipfile import ZipFile

import pytest

from onnxdoctor.cli.main import COMMANDS
from tests.batch.zoo import BAD, GOOD, LFS
from tests.support import ROOT

PARTS = "onnxdoctor completions man pyproject.toml README.md LICENSE .pre-commit-hooks.yaml"


@pytest.fixture
def project(tmp_path_factory):
    """A copy, so that nothing is built or staged in the checkout."""
    copy = tmp_path_factory.mktemp("project")
    for part in PARTS.split():
        if (ROOT / part).is_dir():
            shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / part, copy)
    return copy


def test_the_wheel_puts_its_files_where_shells_and_man_look(project):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.run(build, cwd=project, check=True, capture_output=True)
    with ZipFile(next(project.glob("dist/*.whl"))) as wheel:
        shared = {name.partition(".data/data/share/")[2] for name in wheel.namelist()} - {""}
    assert shared == {
        "bash-completion/completions/onnxdoctor",
        "zsh/site-functions/_onnxdoctor",
        "fish/vendor_completions.d/onnxdoctor.fish",
        "man/man1/onnxdoctor.1",
        *(f"man/man1/onnxdoctor-{name}.1" for name in COMMANDS),
    }


@pytest.mark.skipif(shutil.which("git") is None, reason="git is not installed")
@pytest.mark.slow
def test_the_hook_stops_a_commit_of_faulty_models(project, save, tmp_path_factory):
    environment = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"} | {
        "PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("pre-commit")),
        # pre-commit installs the project, but borrows the libraries: the test needs no network.
        "PYTHONPATH": os.pathsep.join({sysconfig.get_path(p) for p in ("purelib", "platlib")}),
        "PIP_NO_INDEX": "1",
        "PIP_NO_DEPS": "1",
        "PIP_IGNORE_INSTALLED": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # which is how pip spells "no isolation"
        "PIP_COMPILE": "0",
        "COLUMNS": "80",
    }

    def run(*command, cwd=None):
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)

    save(GOOD, "good.onnxtxt"), save(BAD, "bad.ONNXTXT"), save(LFS, "pointer.onnx")
    save(BAD, "old/excused.onnxtxt"), save(b"no model", "notes.txt")
    Path("onnxdoctor.toml").write_text('exclude = ["old"]')
    for repository in (project, None):
        run("git", "init", cwd=repository).check_returncode()
        run("git", "add", ".", cwd=repository).check_returncode()
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    run("git", *author, "commit", "--no-gpg-sign", "-m", "test", cwd=project).check_returncode()

    trial = run(sys.executable, "-m", "pre_commit", "try-repo", project, "onnxdoctor-check")
    assert trial.returncode == 1, trial.stdout
    for said in ("transpose-perm", "git lfs pull", "2 errors in 3 models"):
        assert said in trial.stdout
