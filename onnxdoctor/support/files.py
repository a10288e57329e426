"""Writing a file so that a failure or a kill leaves the old one whole."""

import errno
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from onnxdoctor.support.errors import DoctorError

_DESCRIPTOR = re.compile(r"/(?:dev|proc/\w+)/fd/(\d+)")
_MAX_LINKS = 8
_drafts: set[Path] = set()


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("onnxdoctor", appauthor=False)


def version_of(file: os.stat_result) -> str:
    """Changes when a file is written or replaced."""
    return f"{file.st_ino} {file.st_size} {file.st_mtime_ns} {file.st_ctime_ns}"


def write_atomically(
    path: Path, chunks: Iterable[bytes], *, make_folders: bool = False, read_as: str | None = None
) -> None:
    """`read_as` is for an edit in place: the version of the file that was read."""
    with _writing(path):
        if make_folders:
            path.parent.mkdir(parents=True, exist_ok=True)
        if (stream := _open_stream(path)) is not None:
            with stream:
                stream.writelines(chunks)
        else:
            _replace(path.resolve(), chunks, read_as)


def write_as_it_comes(path: Path, chunks: Iterable[bytes]) -> None:
    """Straight into the file, so that an interruption keeps what was finished."""
    with _writing(path), _open_stream(path) or path.open("wb") as stream:
        for chunk in chunks:
            stream.write(chunk)
            stream.flush()


def require_writable(path: Path) -> None:
    """A rename would get round the flag, and so would the superuser."""
    if path.is_file() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise DoctorError(f"cannot write `{path}`: it is read-only")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Where there is no room in it, the error says so, and blames no model."""
    from tempfile import TemporaryDirectory, gettempdir

    advice = "free some space there, or set TMPDIR to another folder"
    try:
        home, made = gettempdir(), TemporaryDirectory(prefix="onnxdoctor-")
    except OSError as error:
        raise DoctorError(f"cannot make a temporary folder: {error.strerror}; {advice}") from None
    _drafts.add(folder := Path(made.name))
    try:
        yield folder
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        cause = f"cannot write to the temporary folder `{home}`: {error.strerror}"
        raise DoctorError(f"{cause}; {advice}") from None
    finally:
        made.cleanup()
        _drafts.discard(folder)


def discard_drafts() -> None:
    """For a process that is about to end without unwinding."""
    for draft in list(_drafts):
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        require_writable(path)
        yield
    except OSError as error:
        raise DoctorError(f"cannot write `{path}`: {error.strerror or error}") from None


def _open_stream(path: Path) -> IO[bytes] | None:
    """For what must not be replaced: a device, a pipe, or a name such as /dev/stdout."""
    name = path.absolute()
    for _ in range(_MAX_LINKS):
        if descriptor := _DESCRIPTOR.fullmatch(str(name)):  # opening it anew would truncate a log
            return os.fdopen(os.dup(int(descriptor[1])), "wb")
        name = name.parent / name.readlink() if name.is_symlink() else name
    return path.open("wb") if path.exists() and not path.is_file() else None


def _replace(path: Path, chunks: Iterable[bytes], read_as: str | None) -> None:
    if read_as and path.stat().st_nlink > 1:
        raise OSError("it has other hard links, which would keep the old content")
    draft = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.tmp")
    _drafts.add(draft)
    try:
        with draft.open("xb") as stream:
            stream.writelines(chunks)
            stream.flush()
            os.fsync(stream.fileno())
        if path.exists():
            if not _took_owner(path, draft) and read_as:
                raise OSError("it would get another owner")
            shutil.copymode(path, draft)
        if read_as and version_of(path.stat()) != read_as:
            raise OSError("it has changed since it was read")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)


def _took_owner(path: Path, draft: Path) -> bool:
    old, new = path.stat(), draft.stat()
    try:
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.chown(draft, old.st_uid, old.st_gid)
    except PermissionError:
        return False
    return True
