"""Times whole processes side by side. POSIX only, since peak memory comes from `wait4`."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

Command = Sequence[str | Path]

PEERS = Path(os.environ.get("PEERS", sys.prefix)).absolute() / "bin"  # where the peers are
DOCTOR = Path(sys.prefix) / "bin" / "onnxdoctor"


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def once(command: Command, statuses: Sequence[int] = (0,)) -> Cost:
    """Paths in the command must be absolute."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    environment["ORT_DISABLE_TELEMETRY"] = "1"
    quiet = subprocess.DEVNULL
    with tempfile.TemporaryDirectory() as scratch:  # some peers write where they stand
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=quiet, stderr=quiet, env=environment, cwd=scratch
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:  # a failure may be quick, and must not count as speed
        sys.exit(f"exit {process.returncode}: {' '.join(map(str, command))}")
    return Cost(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def made(folder: Path, kind: str, size: int, edit: str = "") -> Path:
    """One of models.py. That runs apart, since a child's peak memory starts from its parent's."""
    path = folder / f"{kind}-{size}-{edit}.onnx"
    if not path.exists():
        once([sys.executable, Path(__file__).with_name("models.py"), kind, str(size), path, edit])
    return path


def race(
    commands: Mapping[str, Command],
    rounds: int = 5,
    statuses: Sequence[int] = (0,),
    warmups: int = 1,
) -> dict[str, Cost]:
    """Medians of interleaved runs, after those that warm the bytecode and the file cache."""
    runs = [
        {name: once(c, statuses) for name, c in commands.items()} for _ in range(warmups + rounds)
    ]
    return {
        name: Cost(*map(median, zip(*(run[name] for run in runs[warmups:]), strict=True)))
        for name in commands
    }
