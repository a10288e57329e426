"""Downloads a runtime that the user has named, into a folder of its own in the cache."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.files import cache_folder
from onnxdoctor.support.text import printable

INSTALL_TIMEOUT = 1800  # seconds that one installer command may take
MAX_ERROR_LENGTH = 600  # characters of a failed installer's output that are shown


def home(name: str) -> Path:
    return cache_folder() / "runtimes" / name


def fetch(
    what: str, folder: Path, is_whole: Callable[[], bool], fill: Callable[[Path], None]
) -> None:
    """Creates `folder` by calling `fill`, unless `is_whole` says that it is complete already.

    `fill` works in a temporary folder that is then renamed, so a command that is killed leaves no
    half-installed runtime.
    """
    if is_whole():
        return
    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if is_whole():  # another command has fetched it meanwhile
                return
            for stale in (folder, *folder.parent.glob(f".{folder.name}.part-*")):
                shutil.rmtree(stale, ignore_errors=True)
            print(printable(f"Fetching {what} into {folder}"), file=sys.stderr, flush=True)
            draft = Path(tempfile.mkdtemp(prefix=f".{folder.name}.part-", dir=folder.parent))
            try:
                fill(draft)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise DoctorError(f"cannot fetch {what} into `{folder}`: {error.strerror}") from None


def install(
    what: str,
    command: Sequence[str | Path],
    folder: Path,
    settings: Mapping[str, str] | None = None,
) -> None:
    """Runs an installer, and raises DoctorError if it fails.

    It runs in `folder`, so that the configuration of the user's project cannot affect what is
    fetched.
    """
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env={**(settings or {}), **os.environ},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=INSTALL_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise DoctorError(f"cannot fetch {what}: no answer came in {INSTALL_TIMEOUT} s") from None
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).split())[:MAX_ERROR_LENGTH]
        tool = Path(command[0]).stem
        raise DoctorError(f"cannot fetch {what}, so nothing was run. {tool} says: {said}")
