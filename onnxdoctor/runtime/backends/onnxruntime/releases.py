"""Fetches other releases of onnxruntime, each into a Python environment that uv makes."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from onnxdoctor.model.release_table import Release
from onnxdoctor.runtime.worker import fetching
from onnxdoctor.support.errors import DoctorError

OLDEST = Release(1, 15)  # the first with wheels for Python 3.11, which the worker's code needs
NUMPY_2_SINCE = Release(1, 19)
# Each entry says that the releases before the key have no wheels for a Python newer than the value.
_PYTHONS = {Release(1, 17): "3.11", Release(1, 20): "3.12", Release(1, 24): "3.13"}
_PIP_SETTINGS = {"index-url": "UV_DEFAULT_INDEX", "cert": "SSL_CERT_FILE"}


def _folder(release: str) -> Path:
    return fetching.home(f"onnxruntime-{release}")


def python_of(release: str) -> Path:
    return _python_in(_folder(release))


def _python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def is_fetched(release: str) -> bool:
    """Whether the release's Python exists. It is a link, which breaks if its target is removed."""
    return python_of(release).exists()


def fetch(release: str) -> None:
    what, number = f"onnxruntime {release}", Release.parse(release)
    if number < OLDEST:
        raise DoctorError(f"{what} cannot be run: the oldest release that can is {OLDEST}")

    def fill(folder: Path) -> None:
        from uv import find_uv_bin

        uv, settings = find_uv_bin(), _settings_of_pip()
        python = _base_python(number)
        fetching.install(
            what, [uv, "venv", "--no-project", "--python", python, "."], folder, settings
        )
        wanted = f"onnxruntime=={release}" + ("" if release.count(".") > 1 else ".*")
        # numpy 1.26.1 is the first that reads the pickles of numpy 2.
        numpy = "numpy>=2" if number >= NUMPY_2_SINCE else "numpy>=1.26.1,<2"
        options = [
            "--python",
            str(_python_in(folder)),
            "--only-binary",
            ":all:",
            "--compile-bytecode",
        ]
        fetching.install(
            what, [uv, "pip", "install", *options, wanted, numpy, "onnx>=1.19"], folder, settings
        )

    described = f"{what} with numpy and onnx, from your Python package index,"
    fetching.fetch(described, _folder(release), lambda: is_fetched(release), fill)


def _base_python(release: Release) -> str:
    """Returns the running Python if the release has wheels for it, and otherwise the version number
    of an older one, which uv finds or downloads."""
    newest = next((python for since, python in _PYTHONS.items() if release < since), None)
    return newest if newest and sys.version_info[:2] > Release.parse(newest) else sys.executable


def _settings_of_pip() -> dict[str, str]:
    """Returns pip's index and certificate settings as environment variables for uv.

    uv does not read pip's configuration, which is where users most often set a mirror.
    """
    pip = shutil.which("pip")
    asked = subprocess.run([pip, "config", "list"], capture_output=True, text=True) if pip else None
    pairs = (line.partition("=") for line in (asked.stdout.splitlines() if asked else ()))
    known = {key: value.strip("'") for key, _, value in pairs}
    found = {
        variable: value
        for option, variable in _PIP_SETTINGS.items()
        for section in ("global", "install", ":env:")  # a later one wins, as in pip
        if (value := known.get(f"{section}.{option}"))
    }
    if own := os.environ.get("PIP_INDEX_URL"):
        found["UV_DEFAULT_INDEX"] = own
    if "UV_INDEX_URL" in os.environ:
        found.pop("UV_DEFAULT_INDEX", None)
    return found
